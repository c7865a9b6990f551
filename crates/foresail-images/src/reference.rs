//! Image references.

use foresail_compat::ImageReference;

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
        let ImageReference { repository, tag, digest } = ImageReference::parse(text)?;
        let [tag, digest] = [tag, digest].map(|part| part.unwrap_or_default().to_owned());
        Some(Self { repository: repository.to_owned(), tag, digest })
    }

    /// As a file has it, where a variable may stand in the repository.
    pub(crate) fn parse_written(text: &str) -> Option<Self> {
        let repository = ImageReference::split(text).repository;
        if !repository.contains("${") || repository.matches('{').count() != repository.matches('}').count() {
            return Self::parse(text);
        }
        Some(Self { repository: repository.to_owned(), ..Self::parse(&format!("image{}", &text[repository.len()..]))? })
    }

    /// Whether it is an image of `repository`, perhaps from a mirror, or from a registry that a variable names.
    pub(crate) fn fits(&self, repository: &str) -> bool {
        let behind_variable = self.repository.split_once("}/").filter(|(first, _)| first.starts_with("${"));
        without_registry(&self.repository) == without_registry(repository)
            || behind_variable.is_some_and(|(_, path)| path == without_registry(repository))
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
