//! What applied something, as it is stored: by the time that matters, git may have none of it.

use foresail_engine::{Kind, ObjectId, ObjectKey};
use serde::{Deserialize, Serialize};

/// A Kustomization, a `ResourceSet`, or a HelmRelease whose chart holds Flux objects. The default deletes nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Link {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// Whether it deletes what it no longer holds.
    pub prunes: bool,
    /// Whether what it holds is deleted with it.
    pub cascades: bool,
    /// Whether it asks its own owner to keep it.
    pub is_marked: bool,
}

impl Link {
    pub(crate) fn key(&self) -> Option<ObjectKey> {
        Some(ObjectKey::new(Kind::named(&self.kind)?, ObjectId::new(&self.namespace, &self.name)))
    }
}

/// The position of the nearest of `owners` that git still has.
pub(crate) fn survivor(owners: &[Link], is_in_git: impl Fn(&ObjectKey) -> bool) -> Option<usize> {
    owners.iter().position(|owner| owner.key().is_some_and(|key| is_in_git(&key)))
}

/// Whether Flux would delete something that has left git. The nearest owner that is still there must drop the topmost
/// that is gone, and each of those must take the next with it.
pub(crate) fn deletion_reaches(owners: &[Link], is_in_git: impl Fn(&ObjectKey) -> bool) -> bool {
    survivor(owners, is_in_git)
        .is_some_and(|at| owners[at].prunes && owners[..at].iter().all(|gone| gone.cascades && !gone.is_marked))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Owners, nearest first. Each is `gone` or `here`, and may have `+prunes`, `+cascades` and `+marked`.
    #[test]
    fn a_deletion_stops_at_the_first_owner_that_keeps() {
        let link = |word: &str| Link {
            kind: "Kustomization".into(),
            namespace: String::new(),
            name: word[..4].into(),
            prunes: word.contains("+prunes"),
            cascades: word.contains("+cascades"),
            is_marked: word.contains("+marked"),
        };
        let cases = [
            ("here+prunes", true),
            ("here+cascades", false),
            ("here+prunes+marked gone here", true),
            ("gone+cascades gone+cascades here+prunes", true),
            ("gone+prunes here+prunes", false),
            ("gone+cascades+marked here+prunes", false),
            ("gone+cascades gone here+prunes", false),
            ("gone+cascades here here+prunes", false),
            ("gone+prunes+cascades", false),
            ("", false),
        ];
        for (words, expected) in cases {
            let owners: Vec<Link> = words.split_whitespace().map(link).collect();
            assert_eq!(deletion_reaches(&owners, |key| key.id.name == "here"), expected, "{words}");
        }
    }
}
