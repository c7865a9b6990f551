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

    /// Whether a container runtime takes its tag and its digest.
    pub fn has_valid_version(self) -> bool {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let is_tag = |tag: &str| {
            tag.len() <= 128 && tag.starts_with(is_word) && tag.chars().all(|c| is_word(c) || c == '.' || c == '-')
        };
        let is_digest = |digest: &str| {
            digest.split_once(':').is_some_and(|(algorithm, hex)| {
                matches!((algorithm, hex.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128))
                    && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
            })
        };
        self.tag.is_none_or(is_tag) && self.digest.is_none_or(is_digest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_a_tag_or_a_whole_digest() {
        let is_valid = |text: &str| ImageReference::split(text).has_valid_version();
        assert!(is_valid("a") && is_valid("a:v1.2-rc_1") && is_valid(&format!("a:1@sha256:{}", "0f".repeat(32))));
        assert_eq!(["a:1.2+build", "a:.1", "a:", "a:1@sha256:abc"].map(is_valid), [false; 4]);
    }

    #[test]
    fn a_port_is_no_tag() {
        let parts = |text| ImageReference::parse(text).map(|found| (found.repository, found.tag, found.digest));
        assert_eq!(parts("host:5000/app"), Some(("host:5000/app", None, None)));
        assert_eq!(parts("host:5000/app:1.10@sha256:ab"), Some(("host:5000/app", Some("1.10"), Some("sha256:ab"))));
        assert_eq!(["https://host/a.png", "/a.png", "two words", ""].map(parts), [None; 4]);
    }
}
