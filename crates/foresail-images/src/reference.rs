//! Image references.

/// `repository:tag@digest`, taken apart. What is absent is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reference {
    pub repository: String,
    pub tag: String,
    pub digest: String,
}

impl Reference {
    /// None for text that no runtime would take for an image.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (named, digest) = text.split_once('@').unwrap_or((text, ""));
        // A colon before the last slash belongs to the registry's port.
        let (repository, tag) = named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((named, ""));
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/:@+".contains(&byte));
        let is_sound = is_plain && repository.starts_with(char::is_alphanumeric) && !repository.contains("//");
        is_sound.then(|| Self { repository: repository.to_owned(), tag: tag.to_owned(), digest: digest.to_owned() })
    }

    /// What follows the repository.
    pub(crate) fn suffix(&self) -> String {
        [(':', &self.tag), ('@', &self.digest)]
            .iter()
            .filter(|(_, part)| !part.is_empty())
            .map(|(mark, part)| format!("{mark}{part}"))
            .collect()
    }
}

/// A repository without its registry, which charts often replace.
pub(crate) fn without_registry(repository: &str) -> &str {
    let is_host = |first: &str| first.contains(['.', ':']) || first == "localhost";
    let path = repository.split_once('/').filter(|(first, _)| is_host(first)).map_or(repository, |(_, path)| path);
    path.strip_prefix("library/").unwrap_or(path)
}

/// Whether a registry could hold this tag. Anything else must never reach a file.
pub(crate) fn is_tag(text: &str) -> bool {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    text.len() <= 128
        && text.bytes().next().is_some_and(is_word)
        && text.bytes().all(|byte| is_word(byte) || b".-".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_no_tag() {
        let parts = |text| Reference::parse(text).map(|found| [found.repository, found.tag, found.digest]);
        assert_eq!(parts("host:5000/app").unwrap(), ["host:5000/app", "", ""]);
        assert_eq!(parts("host:5000/app:1.10@sha256:ab").unwrap(), ["host:5000/app", "1.10", "sha256:ab"]);
        assert_eq!(
            [parts("https://host/a.png"), parts("/a.png"), parts("two words"), parts("")],
            [None, None, None, None]
        );
    }
}
