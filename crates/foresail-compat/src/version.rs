use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

const MAX_LENGTH: usize = 256;

/// A semantic version. Comparisons pass over the metadata and the spelling.
#[derive(Debug, Clone)]
pub struct Version {
    numbers: [u64; 3],
    prerelease: String,
    metadata: String,
    original: String,
}

/// A text that is no version.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a semantic version")]
pub struct VersionError(String);

impl Version {
    /// Reads a version leniently: `v1.2`, `1` and `01.2.3` are all versions.
    pub fn parse(text: &str) -> Result<Self, VersionError> {
        Self::read(text).map(|(version, _)| version).ok_or_else(|| VersionError(text.to_owned()))
    }

    /// Reads a tag or a chart version as Flux does when it looks for a range: strictly, but for a leading `v`.
    pub fn parse_complete(text: &str) -> Result<Self, VersionError> {
        match Self::read(text) {
            Some((version, true)) => Ok(version),
            _ => Err(VersionError(text.to_owned())),
        }
    }

    /// The version, and whether its three numbers were all there and plain.
    fn read(text: &str) -> Option<(Self, bool)> {
        if text.len() > MAX_LENGTH {
            return None;
        }
        let (core, prerelease, metadata) = split(text)?;
        if prerelease.split('.').any(|part| is_number(part) && is_padded(part)) {
            return None;
        }
        let mut numbers = [0; 3];
        let mut plain = 0;
        for (index, part) in core.split('.').enumerate() {
            *numbers.get_mut(index)? = part.parse().ok().filter(|_| is_number(part))?;
            plain += usize::from(!is_padded(part));
        }
        let prerelease = prerelease.to_owned();
        let metadata = metadata.to_owned();
        let original = text.to_owned();
        Some((Self { numbers, prerelease, metadata, original }, plain == 3))
    }

    /// The first number.
    pub fn major(&self) -> u64 {
        self.numbers[0]
    }

    /// The second number.
    pub fn minor(&self) -> u64 {
        self.numbers[1]
    }

    /// The third number.
    pub fn patch(&self) -> u64 {
        self.numbers[2]
    }

    /// What follows `-`; empty for a release.
    pub fn prerelease(&self) -> &str {
        &self.prerelease
    }

    /// What follows `+`, if anything.
    pub fn metadata(&self) -> &str {
        &self.metadata
    }

    /// The text that was read. `Display` gives the canonical one.
    pub fn original(&self) -> &str {
        &self.original
    }

    /// The next major release.
    pub fn inc_major(&self) -> Self {
        self.derive([self.major().wrapping_add(1), 0, 0], "", "")
    }

    /// The next minor release.
    pub fn inc_minor(&self) -> Self {
        self.derive([self.major(), self.minor().wrapping_add(1), 0], "", "")
    }

    /// The next patch release, which for a pre-release is the one that it leads up to.
    pub fn inc_patch(&self) -> Self {
        let patch = self.patch().wrapping_add(self.prerelease.is_empty().into());
        self.derive([self.major(), self.minor(), patch], "", "")
    }

    /// This version with another pre-release, or with none.
    pub fn with_prerelease(&self, prerelease: &str) -> Result<Self, VersionError> {
        self.derive(self.numbers, prerelease, &self.metadata).checked()
    }

    /// This version with other metadata, or with none.
    pub fn with_metadata(&self, metadata: &str) -> Result<Self, VersionError> {
        self.derive(self.numbers, &self.prerelease, metadata).checked()
    }

    fn checked(self) -> Result<Self, VersionError> {
        match Self::parse(&self.original)? {
            read if read.prerelease == self.prerelease => Ok(self),
            _ => Err(VersionError(self.original)),
        }
    }

    fn derive(&self, numbers: [u64; 3], prerelease: &str, metadata: &str) -> Self {
        let mut next =
            Self { numbers, prerelease: prerelease.to_owned(), metadata: metadata.to_owned(), original: String::new() };
        next.original = format!("{}{next}", if self.original.starts_with('v') { "v" } else { "" });
        next
    }
}

/// Cuts `v1.2-pre+meta` into its three parts, and checks the characters of the last two.
pub(crate) fn split(text: &str) -> Option<(&str, &str, &str)> {
    fn cut(text: &str, mark: char) -> Option<(&str, &str)> {
        let Some((before, suffix)) = text.split_once(mark) else { return Some((text, "")) };
        let is_word = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        suffix.split('.').all(is_word).then_some((before, suffix))
    }
    let (rest, metadata) = cut(text.strip_prefix('v').unwrap_or(text), '+')?;
    let (core, prerelease) = cut(rest, '-')?;
    Some((core, prerelease, metadata))
}

fn is_number(part: &str) -> bool {
    !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_padded(number: &str) -> bool {
    number.len() > 1 && number.starts_with('0')
}

/// Numbers sort before words, and a release after all of its pre-releases.
fn compare_prereleases(left: &str, right: &str) -> Ordering {
    fn parts(text: &str) -> impl Iterator<Item = Result<u64, &str>> {
        text.split('.').map(|part| part.parse().map_err(|_| part))
    }
    left.is_empty().cmp(&right.is_empty()).then_with(|| parts(left).cmp(parts(right)))
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.numbers.cmp(&other.numbers).then_with(|| compare_prereleases(&self.prerelease, &other.prerelease))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl Hash for Version {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.numbers, &self.prerelease).hash(state);
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major(), self.minor(), self.patch())?;
        for (mark, suffix) in [('-', &self.prerelease), ('+', &self.metadata)] {
            if !suffix.is_empty() {
                write!(f, "{mark}{suffix}")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_readings_differ_in_what_they_take() {
        for (text, taken) in [("1.2.3-a+b", 2), ("v1.2.3", 2), ("1.2", 1), ("1.02.3", 1), ("1.2.3.4", 0), ("+1", 0)] {
            let results = [Version::parse, Version::parse_complete].map(|f| f(text).is_ok());
            assert_eq!(results, [taken > 0, taken > 1], "{text}");
        }
    }

    #[test]
    fn derived_versions_keep_the_prefix() {
        let version = Version::parse("v1.2.3-rc.1+b").unwrap();
        assert_eq!(version.inc_patch().original(), "v1.2.3");
        assert_eq!(version.inc_patch().inc_patch().to_string(), "1.2.4");
        assert_eq!(version.inc_minor().original(), "v1.3.0");
        assert_eq!(version.inc_major().original(), "v2.0.0");
        assert_eq!(version.with_metadata("c").unwrap().to_string(), "1.2.3-rc.1+c");
        assert!(version.with_metadata("a_b").is_err());
        assert!(version.inc_patch().with_prerelease("a+b").is_err());
    }
}
