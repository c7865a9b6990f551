//! The version in a tag.
//!
//! SemVer doesn't serve here: it takes `-alpine` for a pre-release, can't tell `17` from `17.0.0`, and refuses
//! `release-1.2`, `1.2.3.4` and `2024-01-15`.

use std::cmp::Ordering;

/// The words that mark a pre-release, from the earliest on.
const STAGES: [&str; 8] = ["dev", "snapshot", "nightly", "alpha", "beta", "pre", "preview", "rc"];

/// Git shortens a commit's hash to no fewer digits.
const SHORT_HASH_LENGTH: usize = 7;

/// A packager's revision, the `2` of `3.27-2`, has no more digits.
const MAX_REVISION_LENGTH: usize = 3;

/// A tag such as `v1.2.3-4-alpine`, taken apart.
#[derive(Debug)]
pub(crate) struct TagVersion<'a> {
    /// `v`.
    prefix: &'a str,
    /// `1.2.3`. There is at least one.
    numbers: Vec<u64>,
    /// `-4`, or the rest of a date such as `2024-01-15`.
    revision: Vec<u64>,
    /// `-alpine`.
    suffix: &'a str,
    /// What stands between all its numbers: `..-`.
    separators: String,
    /// Whether it starts with a year.
    is_date: bool,
}

impl<'a> TagVersion<'a> {
    /// None for a tag that is no version, such as `latest`, `pr-812` or `4f2a9c1`.
    pub(crate) fn parse(tag: &'a str) -> Option<Self> {
        let starts_a_number = |&at: &usize| !tag[..at].ends_with(is_digit);
        let mut starts = tag.match_indices(is_digit).map(|(at, _)| at).filter(starts_a_number);
        starts.find_map(|at| Self::after(&tag[..at], &tag[at..]))
    }

    fn after(prefix: &'a str, text: &'a str) -> Option<Self> {
        let (first, mut rest) = split_digits(text);
        let starts_with_year = first.len() == 4 && first.starts_with("20") && rest.starts_with(['.', '-']);
        let mut version = Self {
            prefix,
            numbers: vec![first.parse().ok()?],
            revision: Vec::new(),
            suffix: "",
            separators: String::new(),
            is_date: starts_with_year || is_timestamp(first),
        };
        while let Some(separator @ ('.' | '-' | '_' | 'T')) = rest.chars().next() {
            let (digits, after) = split_digits(&rest[1..]);
            let Ok(number) = digits.parse() else { break };
            // Digits that run on into letters, or too many of them, may be a commit's hash.
            let is_whole = !after.starts_with(|next: char| next.is_ascii_lowercase());
            let is_revision = digits.len() <= MAX_REVISION_LENGTH || is_timestamp(digits);
            let is_time = version.is_date && digits.len() < SHORT_HASH_LENGTH;
            if separator == '.' && version.revision.is_empty() {
                version.numbers.push(number);
            } else if is_whole && (is_revision || is_time) {
                version.revision.push(number);
            } else {
                break;
            }
            version.separators.push(separator);
            rest = after;
        }
        version.suffix = rest;
        // One number may as well count pull requests or be part of a hash, so it must stand apart.
        let stands_apart = rest.is_empty() || rest.starts_with(['-', '_', '.']);
        let is_major = matches!(prefix, "" | "v" | "V") && first.len() < SHORT_HASH_LENGTH;
        let is_long_date = version.is_date && (first.len() > 4 || version.revision.len() > 1);
        let has_several = version.numbers.len() > 1 || (version.is_date && version.revision.len() > 1);
        (has_several || (stands_apart && (is_major || is_long_date))).then_some(version)
    }

    /// Whether it holds a commit's hash, which no other version will share.
    pub(crate) fn names_a_commit(&self) -> bool {
        [self.prefix, self.suffix].iter().flat_map(|text| text.split(['-', '_', '.'])).any(is_hash)
    }

    /// Whether `other` is of the same series: `1.3.0-alpine` is of that of `1.2.3-alpine`.
    pub(crate) fn has_shape_of(&self, other: &Self) -> bool {
        self.suffix == other.suffix && self.counts_like(other)
    }

    /// As [`Self::has_shape_of`], but for the numbers in the suffix: `1.3.0-r0` and `1.2.3-r4`.
    pub(crate) fn resembles(&self, other: &Self) -> bool {
        self.counts_like(other) && words(self.suffix).eq(words(other.suffix))
    }

    fn counts_like(&self, other: &Self) -> bool {
        // Beside `17` or `1.4.0`, a repository may well hold a build's number such as `812`, or `2021.12.16`.
        let lower = self.numbers[0].min(other.numbers[0]);
        let higher = self.numbers[0].max(other.numbers[0]);
        let is_within_reach = higher < 100 || higher <= lower.saturating_mul(10);
        self.prefix == other.prefix
            && self.separators == other.separators
            && self.is_date == other.is_date
            && is_within_reach
    }

    /// Which is the higher. Equal where the tags don't say, as between `1.2-alpine` and `1.2-slim`.
    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        let by_revision = || {
            // `1.0.0-1` comes before `1.0.0` in SemVer, and after it in a distribution's packages.
            let is_telling = !self.revision.is_empty() && !other.revision.is_empty();
            if is_telling { compare_numbers(&self.revision, &other.revision) } else { Ordering::Equal }
        };
        let by_suffix = || {
            let is_telling =
                words(self.suffix).eq(words(other.suffix)) && !self.names_a_commit() && !other.names_a_commit();
            if is_telling { numbers_in(self.suffix).cmp(numbers_in(other.suffix)) } else { Ordering::Equal }
        };
        compare_numbers(&self.numbers, &other.numbers)
            .then_with(by_revision)
            .then_with(|| self.stage().cmp(&other.stage()))
            .then_with(by_suffix)
    }

    /// A release comes after all of [`STAGES`].
    fn stage(&self) -> usize {
        let stage = |word: &str| STAGES.iter().position(|stage| stage.eq_ignore_ascii_case(word));
        words(self.suffix).find_map(stage).unwrap_or(STAGES.len())
    }
}

/// A `glob:` filter for tags like `tag`: its numbers and hashes may be any.
pub(crate) fn glob_like(tag: &str) -> String {
    let mut glob = String::from("glob:");
    for part in tag.split_inclusive(['-', '_', '.']) {
        let word = part.trim_end_matches(['-', '_', '.']);
        let start = if is_hash(word) { Some(0) } else { word.find(is_digit) };
        match start {
            Some(at) => glob.extend([&word[..at], "*", &part[word.len()..]]),
            None => glob.push_str(part),
        }
    }
    glob
}

fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.find(|character| !is_digit(character)).unwrap_or(text.len()))
}

/// `202401`, `20240115` and so on down to the second, or the seconds since 1970.
fn is_timestamp(digits: &str) -> bool {
    let has_month = digits.get(4..6).is_some_and(|month| ("01"..="12").contains(&month));
    let is_calendar = digits.starts_with("20") && has_month && digits.len().is_multiple_of(2);
    is_calendar || (digits.len() == 10 && digits.starts_with('1'))
}

/// `git describe` puts a `g` before it.
fn is_hash(word: &str) -> bool {
    let digits = word.strip_prefix('g').unwrap_or(word);
    digits.len() >= SHORT_HASH_LENGTH && digits.bytes().all(|byte| byte.is_ascii_hexdigit()) && !is_timestamp(digits)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_ascii_alphabetic()).filter(|word| !word.is_empty())
}

fn numbers_in(text: &str) -> impl Iterator<Item = u64> {
    text.split(|character| !is_digit(character)).filter_map(|digits| digits.parse().ok())
}

/// A missing number is 0.
fn compare_numbers(a: &[u64], b: &[u64]) -> Ordering {
    let padded = |numbers: &[u64], at: usize| numbers.get(at).copied().unwrap_or(0);
    let mut orders = (0..a.len().max(b.len())).map(|at| padded(a, at).cmp(&padded(b, at)));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(tag: &str) -> TagVersion<'_> {
        TagVersion::parse(tag).unwrap_or_else(|| panic!("`{tag}` should be a version"))
    }

    #[test]
    fn what_is_no_version() {
        for tag in ["", "latest", "pr-812", "pr-812-debug", "4f2a9c1", "1234567", "sha-93456789", "main-f-9", "8u392"] {
            assert!(TagVersion::parse(tag).is_none(), "{tag}");
        }
    }

    #[test]
    fn each_row_rises() {
        for row in [
            "1.9 1.10 v1.10.1 13.20 17 17.2",
            "1.0.0-alpha.2 1.0.0-beta.1 1.0.0-rc9 1.0.0-rc10 1.0.0 1.0.1rc1 1.0.1",
            "3.27-2 3.27-9 3.27-10 3.28-1",
            "7.2.4-debian-11-r9 7.2.4-debian-12-r2 7.2.4-debian-12-r10",
            "k8s-1.9.0 k8s-1.10.0",
            "RELEASE.2023-12-31T23-00-00Z RELEASE.2024-01-15T09-00-00Z RELEASE.2024-01-15T10-00-00Z",
            "bookworm-20231231-slim bookworm-20240115-slim",
        ] {
            let tags: Vec<&str> = row.split(' ').collect();
            for pair in tags.windows(2) {
                assert_eq!(version(pair[0]).compare(&version(pair[1])), Ordering::Less, "{pair:?}");
            }
        }
    }

    #[test]
    fn hashes_and_flavours_have_no_order() {
        for (a, b) in [("1.2-9abcdef", "1.2-1abcdef"), ("1.2-7654321", "1.2-1234567"), ("1.2-slim", "1.2-alpine")] {
            assert_eq!(version(a).compare(&version(b)), Ordering::Equal, "{a} {b}");
        }
    }

    #[test]
    fn a_glob_is_suggested() {
        assert_eq!(glob_like("main-4f2a9c1"), "glob:main-*");
        assert_eq!(glob_like("7.2.4-debian-12-r2"), "glob:*.*.*-debian-*-r*");
    }
}
