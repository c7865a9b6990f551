//! Choosing a version as Flux does.

use foresail_compat::{Constraint, Version};

use crate::{Result, failed};

const SUGGESTIONS: usize = 5;

/// Whether `wanted` names one version, and so needs no list to choose from.
pub(crate) fn is_pinned(wanted: &str) -> bool {
    Version::parse_complete(wanted.trim_start_matches('=').trim()).is_ok()
}

/// The index of the version whose text is `wanted`, else of the highest in that range: the last among equals.
pub(crate) fn choose(wanted: &str, versions: &[impl AsRef<str>]) -> Result<usize> {
    if let Some(exact) = versions.iter().rposition(|version| version.as_ref() == wanted) {
        return Ok(exact);
    }
    let range = Constraint::parse(wanted).map_err(|_| failed(format!("`{wanted}` is not a version or a range")))?;
    let highest = candidates(versions).filter(|(version, _)| range.matches(version)).max();
    highest
        .map(|(_, index)| index)
        .ok_or_else(|| failed(format!("no version matches `{wanted}`{}", nearest(wanted, versions))))
}

fn candidates(versions: &[impl AsRef<str>]) -> impl Iterator<Item = (Version, usize)> {
    versions.iter().enumerate().filter_map(|(index, text)| Some((Version::parse_complete(text.as_ref()).ok()?, index)))
}

/// The end of a message: the versions around the first one that `wanted` mentions, if there are any.
pub(crate) fn nearest(wanted: &str, versions: &[impl AsRef<str>]) -> String {
    let mut versions: Vec<_> = candidates(versions).map(|(version, _)| version).collect();
    versions.sort();
    versions.dedup();
    let mut numbers = wanted.split(|c: char| !c.is_ascii_digit() && c != '.');
    let aim = numbers.find_map(|number| Version::parse(number.trim_end_matches('.')).ok());
    let place = aim.map_or(versions.len(), |aim| versions.partition_point(|version| *version < aim));
    let first = place.saturating_sub(SUGGESTIONS.div_ceil(2)).min(versions.len().saturating_sub(SUGGESTIONS));
    let nearest: Vec<_> = versions.iter().skip(first).take(SUGGESTIONS).map(Version::original).collect();
    if nearest.is_empty() { String::new() } else { format!("; the nearest are {}", nearest.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_text_wins_and_then_the_highest() {
        let versions = ["1.2", "1.2.9", "v1.10.0", "2.0.0-rc.1", "1.2.9+later", "3.0"];
        for (wanted, chosen) in [("1.2", "1.2"), ("1.2.x", "1.2.9+later"), ("*", "v1.10.0"), ("1.10.0", "v1.10.0")] {
            assert_eq!(versions[choose(wanted, &versions).unwrap()], chosen);
        }
    }

    #[test]
    fn a_miss_lists_the_neighbours() {
        let versions: Vec<_> = (1..20).map(|minor| format!("1.{minor}.0")).collect();
        let message = |wanted| choose(wanted, &versions).unwrap_err().to_string();
        assert!(message("~1.9.5").ends_with("the nearest are 1.7.0, 1.8.0, 1.9.0, 1.10.0, 1.11.0"));
        assert!(message("2.x").ends_with("the nearest are 1.15.0, 1.16.0, 1.17.0, 1.18.0, 1.19.0"));
    }
}
