//! `moved`: an object that its old owner deletes after the new one has taken it.
//!
//! A Kustomization looks whose labels an object has before it prunes it, and another Kustomization replaces those. Helm
//! doesn't look, and leaves a Kustomization's labels as they are. `reconcile` hands objects over.

use foresail_flux::{Kind, prune};

use crate::objects::{describe, enumerate};
use crate::resources::Changed;
use crate::subject::Subject;
use crate::{Risk, RiskCode};

/// `moves` are the objects that `subject` deletes, each with its new owner.
pub(super) fn check(subject: &Subject<'_>, moves: &[(&Changed, &Subject<'_>)], risks: &mut Vec<Risk>) {
    let is_release = |owner: &Subject<'_>| owner.key.kind == Kind::HelmRelease;
    let comes_after =
        |other: &Subject<'_>| other.latest().view().depends_on().iter().any(|dependency| dependency.key == subject.key);
    let may_lose = |other: &Subject<'_>| {
        other.key != subject.key
            && (is_release(subject) || is_release(other))
            && !(subject.is_reconciled() && other.is_reconciled())
            && !comes_after(other)
    };
    let lost: Vec<_> = moves.iter().filter(|(_, other)| may_lose(other)).collect();
    for alike in lost.chunk_by(|a, b| a.1.key == b.1.key) {
        let (first, other) = alike[0];
        let names = enumerate(alike.iter().map(|(resource, _)| describe(resource.latest())));
        let message = format!(
            "{} takes over {names}. If it is reconciled first, this {} then deletes what it has taken. First merge the annotation `{}`.",
            other.key,
            subject.key.kind,
            prune::keep_marks(subject.key.kind)[0]
        );
        risks.push(Risk::new(RiskCode::Moved, message, subject.blame(first, None)));
    }
}
