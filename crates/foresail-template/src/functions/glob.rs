//! The two kinds of file patterns that Helm has.

use std::ops::RangeInclusive;
use std::str::Chars;

use crate::error::Result;
use crate::{Error, ErrorKind};

/// How deep `{…}` may nest.
const MAX_NESTING: usize = 32;

/// A pattern of Go's `filepath.Match`, in which `*` and `?` stop at `/`.
pub struct PathPattern {
    glob: Glob,
    /// Its text after the last special character, which rules out most paths at once.
    ending: String,
}

impl PathPattern {
    /// `None` if the pattern is malformed.
    pub fn parse(pattern: &str) -> Option<Self> {
        let ending = pattern.rsplit(['*', '?', ']', '\\']).next().unwrap_or_default().into();
        Some(Self { glob: Glob(parse(&mut pattern.chars(), Dialect::Path, 0).ok()?.0), ending })
    }

    /// Whether the whole of `path` fits.
    pub fn matches(&self, path: &str) -> bool {
        path.ends_with(&self.ending) && self.glob.matches(path)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Path,
    /// Also `**` and `{a,b}`; a class is negated by `!`.
    Files,
}

enum Fault {
    Malformed,
    TooDeep,
}

enum Part {
    One { ranges: Vec<RangeInclusive<char>>, negated: bool },
    Many { crosses_folders: bool },
    Either(Vec<Vec<Part>>),
}

pub(super) struct Glob(Vec<Part>);

impl Glob {
    /// A pattern of `.Files.Glob`, unless it is malformed.
    pub(super) fn for_files(pattern: &str) -> Result<Option<Self>> {
        match parse(&mut pattern.chars(), Dialect::Files, 0) {
            Ok((parts, _)) => Ok(Some(Self(parts))),
            Err(Fault::Malformed) => Ok(None),
            Err(Fault::TooDeep) => Err(Error::of(
                ErrorKind::Limit,
                format_args!("the braces of a file pattern nest past the limit of {MAX_NESTING} levels"),
            )),
        }
    }

    pub(super) fn matches(&self, path: &str) -> bool {
        let path: Vec<char> = path.chars().collect();
        let mut reached = vec![false; path.len() + 1];
        reached[0] = true;
        advance(&self.0, &path, &mut reached);
        reached[path.len()]
    }
}

/// Moves each position that the pattern has reached in `path` past `parts`. All go at once, so nothing backtracks.
fn advance(parts: &[Part], path: &[char], reached: &mut [bool]) {
    for part in parts {
        match part {
            Part::One { ranges, negated } => {
                for (at, rune) in path.iter().enumerate().rev() {
                    reached[at + 1] = reached[at] && ranges.iter().any(|range| range.contains(rune)) != *negated;
                }
                reached[0] = false;
            }
            Part::Many { crosses_folders } => {
                for (at, &rune) in path.iter().enumerate() {
                    reached[at + 1] |= reached[at] && (*crosses_folders || rune != '/');
                }
            }
            Part::Either(choices) => {
                let before = reached.to_vec();
                reached.fill(false);
                for choice in choices {
                    let mut after = before.clone();
                    advance(choice, path, &mut after);
                    reached.iter_mut().zip(after).for_each(|(reached, after)| *reached |= after);
                }
            }
        }
        if !reached.contains(&true) {
            return;
        }
    }
}

/// The parts up to the end, or up to the `,` or `}` that is returned with them.
fn parse(pattern: &mut Chars<'_>, dialect: Dialect, nesting: usize) -> Result<(Vec<Part>, Option<char>), Fault> {
    let literal = |rune| Part::One { ranges: vec![rune..=rune], negated: false };
    let mut parts = Vec::new();
    while let Some(rune) = pattern.next() {
        parts.push(match rune {
            ',' | '}' if nesting > 0 => return Ok((parts, Some(rune))),
            '*' => Part::Many { crosses_folders: dialect == Dialect::Files && pattern.as_str().starts_with('*') },
            '?' => Part::One { ranges: vec!['/'..='/'], negated: true },
            '[' => parse_class(pattern, dialect).ok_or(Fault::Malformed)?,
            '\\' => literal(pattern.next().ok_or(Fault::Malformed)?),
            '{' if nesting == MAX_NESTING => return Err(Fault::TooDeep),
            '{' if dialect == Dialect::Files => {
                let mut choices = Vec::new();
                loop {
                    let (choice, end) = parse(pattern, dialect, nesting + 1)?;
                    choices.push(choice);
                    if end != Some(',') {
                        break Part::Either(choices);
                    }
                }
            }
            _ => literal(rune),
        });
    }
    Ok((parts, None))
}

fn parse_class(pattern: &mut Chars<'_>, dialect: Dialect) -> Option<Part> {
    let eat = |pattern: &mut Chars<'_>, rune| pattern.as_str().starts_with(rune) && pattern.next().is_some();
    let member = |pattern: &mut Chars<'_>| match pattern.next()? {
        '\\' => pattern.next(),
        ']' => None,
        '-' if dialect == Dialect::Path => None,
        rune => Some(rune),
    };
    let negated = eat(pattern, if dialect == Dialect::Path { '^' } else { '!' });
    let mut ranges = Vec::new();
    loop {
        let first = member(pattern)?;
        // In `.Files.Glob` a class is one range, or else a list in which `-` is itself.
        let is_range = (dialect == Dialect::Path || ranges.is_empty()) && eat(pattern, '-');
        ranges.push(first..=if is_range { member(pattern)? } else { first });
        if eat(pattern, ']') {
            return Some(Part::One { ranges, negated });
        }
        if is_range && dialect == Dialect::Files {
            return None;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn braces_may_nest_to_the_limit() {
        let nested = |levels| Glob::for_files(&format!("{}a{}", "{".repeat(levels), "}".repeat(levels)));
        assert!(nested(32).unwrap().is_some_and(|glob| glob.matches("a") && !glob.matches("b")));
        assert_eq!(nested(33).err().map(|error| error.kind()), Some(ErrorKind::Limit));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_pattern_gives_an_answer(pattern in r"[aé/*?\[\]{},!^\\-]{0,8}", path in r"[aé/\]-]{0,4}") {
            Glob::for_files(&pattern)?.map(|glob| glob.matches(&path));
            if let Some(parsed) = PathPattern::parse(&pattern) {
                prop_assert_eq!(parsed.matches(&path), parsed.glob.matches(&path));
            }
        }
    }
}
