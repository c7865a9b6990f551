//! `--prune-limit`.
//!
//! A run installs before it prunes, and a refusal lasts over many runs. New releases would soon make the share of the
//! removed ones look small. So when too many leave git at once, each is stored with how many there were in all, and
//! its share is judged by that total from then on.

use std::collections::BTreeSet;

use crate::error::{Error, Result};

pub(super) fn exceeds(removed: usize, all: usize, limit: u8) -> bool {
    removed.min(all) * 100 > all * usize::from(limit) && (removed > 1 || limit == 0)
}

/// `removed` has, for each thing that would go, the total that was stored with it. The share is judged as it is now,
/// and as it was at each of those times.
pub(super) fn check(removed: &[Option<usize>], all: usize, limit: u8, what: &str) -> Result<()> {
    let totals = || removed.iter().map(|then| then.map_or(all, |then| then.min(all)));
    for total in totals().collect::<BTreeSet<_>>() {
        let count = totals().filter(|other| *other <= total).count();
        if exceeds(count, total, limit) {
            return Err(Error::Invalid(format!(
                "{count} of {total} {what} would go, more than the `--prune-limit` of {limit}%, so nothing is pruned"
            )));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn newcomers_do_not_dilute_a_share() {
        let cases: [(&[Option<usize>], _, _, _); 8] = [
            (&[None, None], 4, 50, true),
            (&[None, None], 3, 50, false),
            (&[Some(2), Some(2)], 100, 50, false),
            (&[Some(2), Some(2), None], 100, 100, true),
            (&[Some(2), None, None], 100, 50, true),
            (&[Some(9), Some(9)], 3, 50, false),
            (&[None], 1, 1, true),
            (&[None], 100, 0, false),
        ];
        for (removed, all, limit, expected) in cases {
            assert_eq!(check(removed, all, limit, "").is_ok(), expected, "{removed:?} of {all} at {limit}");
        }
    }
}
