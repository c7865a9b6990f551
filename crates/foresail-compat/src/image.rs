//! Image references, as container runtimes take them apart.

/// `repository:tag@digest`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ImageReference<'a> {
    /// With its registry, if that is written.
    pub repository: &'a str,
    /// What follows the `:`.
    pub tag: Option<&'a str>,
    /// What follows the `@`.
    pub digest: Option<&'a str>,
}

impl<'a> ImageReference<'a> {
    /// Takes any text apart.
    pub fn split(text: &'a str) -> Self {
        let (named, digest) = text.split_once('@').map_or((text, None), |(named, digest)| (named, Some(digest)));
        // A colon before the last slash belongs to the registry's port.
        match named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
            Some((repository, tag)) => Self { repository, tag: Some(tag), digest },
            None => Self { repository: named, tag: None, digest },
        }
    }

    /// None for text that no runtime would take for an image, such as a pattern or an address.
    pub fn parse(text: &'a str) -> Option<Self> {
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/:@+".contains(&byte));
        (is_plain && text.starts_with(char::is_alphanumeric) && !text.contains("//")).then(|| Self::split(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_no_tag() {
        let parts = |text| ImageReference::parse(text).map(|found| (found.repository, found.tag, found.digest));
        assert_eq!(parts("host:5000/app"), Some(("host:5000/app", None, None)));
        assert_eq!(parts("host:5000/app:1.10@sha256:ab"), Some(("host:5000/app", Some("1.10"), Some("sha256:ab"))));
        assert_eq!(["https://host/a.png", "/a.png", "two words", ""].map(parts), [None; 4]);
    }
}
