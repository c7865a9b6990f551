//! What becomes of an object that leaves git. The forecast and `reconcile` both ask here.
//!
//! An object has a chain of owners: the Kustomization, `ResourceSet` or HelmRelease that applied it, the one that
//! applied that, and so on. Some of them may have left git with it. A deletion starts at the nearest owner that git
//! still has, which must prune. It passes down through each owner that is gone, which must not be marked to be kept,
//! and must take its own objects with it. It ends at the object, which must not be marked either.
//!
//! [`fate`] follows the chain, and [`keep_mark`] looks at the object at its end.

use foresail_kube::Metadata;
use foresail_yaml::Node;

use crate::{DeletionPolicy, Kind, Kustomization, Mark, Object};

/// All that pruning needs to know of an owner. It is plain facts, so that it can be stored for when git has lost them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Owner {
    /// Whether git still has it.
    pub is_in_git: bool,
    /// Whether it deletes what it no longer holds: [`prunes`].
    pub prunes: bool,
    /// Whether what it holds is deleted with it: [`on_deletion`].
    pub cascades: bool,
    /// Whether it asks its own owner to keep it: [`keep_mark`].
    pub is_marked: bool,
}

/// What becomes of an object that has left git. A number is a position in the chain of owners.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// It is deleted, unless it has a [`keep_mark`].
    Deleted,
    /// It stays, since git has none of its owners.
    NoOwnerLeft,
    /// It stays, since this owner, which git still has, doesn't prune.
    NotPruned(usize),
    /// It stays, since this owner is marked to be kept.
    OwnerKept(usize),
    /// It stays, since this owner is deleted without its objects.
    NotCascaded(usize),
}

/// What becomes of an owner's objects when it is itself deleted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnDeletion {
    /// They are deleted.
    Cascades,
    /// They stay, since it is suspended.
    Suspended,
    /// They stay, since it has `deletionPolicy: Orphan`.
    Orphans,
    /// They stay, since it doesn't prune and has no policy that says otherwise.
    DoesNotPrune,
}

/// The fate of an object with these owners, the nearest first.
pub fn fate(owners: &[Owner]) -> Fate {
    let Some(survivor) = owners.iter().position(|owner| owner.is_in_git) else { return Fate::NoOwnerLeft };
    if !owners[survivor].prunes {
        return Fate::NotPruned(survivor);
    }
    for (position, gone) in owners[..survivor].iter().enumerate().rev() {
        if gone.is_marked {
            return Fate::OwnerKept(position);
        }
        if !gone.cascades {
            return Fate::NotCascaded(position);
        }
    }
    Fate::Deleted
}

/// Whether an owner deletes what it no longer holds. Only a Kustomization has the choice.
pub fn prunes(owner: &Node) -> bool {
    match Kind::of(owner) {
        Some(Kind::HelmRelease | Kind::ResourceSet) => true,
        _ => Kustomization(owner).prune(),
    }
}

/// What becomes of an owner's objects when it is itself deleted.
pub fn on_deletion(owner: &Node) -> OnDeletion {
    if Object(owner).is_paused() {
        return OnDeletion::Suspended;
    }
    match Kustomization(owner).deletion_policy() {
        DeletionPolicy::Orphan => OnDeletion::Orphans,
        DeletionPolicy::MirrorPrune if !prunes(owner) => OnDeletion::DoesNotPrune,
        _ => OnDeletion::Cascades,
    }
}

/// The marks that keep an owner of this kind from deleting an object. The first is the one to advise.
pub fn keep_marks(owner: Kind) -> &'static [Mark] {
    match owner {
        Kind::HelmRelease => &[Mark::HelmKeep],
        Kind::ResourceSet => &[Mark::OperatorPruneDisabled],
        _ => &[Mark::PruneDisabled, Mark::ReconcileDisabled, Mark::SsaIgnore],
    }
}

/// The mark on `object` that keeps an owner of this kind from deleting it.
pub fn keep_mark(owner: Kind, object: &impl Metadata) -> Option<Mark> {
    keep_marks(owner).iter().copied().find(|mark| mark.is_on(object))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Owners, nearest first. Each is `gone` or `here`, and may have `+prunes`, `+cascades` and `+marked`.
    #[test]
    fn a_deletion_stops_at_the_first_owner_that_keeps() {
        let owner = |word: &str| Owner {
            is_in_git: word.starts_with("here"),
            prunes: word.contains("+prunes"),
            cascades: word.contains("+cascades"),
            is_marked: word.contains("+marked"),
        };
        let cases = [
            ("here+prunes", Fate::Deleted),
            ("here+cascades", Fate::NotPruned(0)),
            ("here+prunes+marked gone here", Fate::Deleted),
            ("gone+cascades gone+cascades here+prunes", Fate::Deleted),
            ("gone+prunes here+prunes", Fate::NotCascaded(0)),
            ("gone+cascades+marked here+prunes", Fate::OwnerKept(0)),
            ("gone gone here+prunes", Fate::NotCascaded(1)),
            ("gone+cascades here here+prunes", Fate::NotPruned(1)),
            ("gone+prunes+cascades", Fate::NoOwnerLeft),
            ("", Fate::NoOwnerLeft),
        ];
        for (words, expected) in cases {
            assert_eq!(fate(&words.split_whitespace().map(owner).collect::<Vec<_>>()), expected, "{words}");
        }
    }

    #[test]
    fn an_owner_deletes_only_as_it_is_told() {
        let handed_over = "metadata: {annotations: {foresail/reconcile: enabled}}, spec: {suspend: true}";
        let cases = [
            (Kind::Kustomization, "spec: {}", false, OnDeletion::DoesNotPrune),
            (Kind::Kustomization, "spec: {prune: true}", true, OnDeletion::Cascades),
            (Kind::Kustomization, "spec: {prune: false, deletionPolicy: Delete}", false, OnDeletion::Cascades),
            (Kind::Kustomization, "spec: {prune: true, deletionPolicy: Orphan}", true, OnDeletion::Orphans),
            (Kind::ResourceSet, "spec: {}", true, OnDeletion::Cascades),
            (Kind::HelmRelease, "spec: {suspend: true}", true, OnDeletion::Suspended),
            (Kind::HelmRelease, handed_over, true, OnDeletion::Cascades),
        ];
        for (kind, rest, is_pruning, expected) in cases {
            let text = format!("{{apiVersion: {}/v1, kind: {kind}, {rest}}}", kind.group());
            let owner = foresail_yaml::helm::parse(&text, None).unwrap();
            assert_eq!(prunes(&owner), is_pruning, "{text}");
            assert_eq!(on_deletion(&owner), expected, "{text}");
        }
    }
}
