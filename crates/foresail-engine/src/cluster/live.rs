//! What a walk of a real cluster does otherwise than a preview's.

use std::sync::Arc;

use foresail_tree::TreePath;

use super::Cluster;
use crate::index::Need;
use crate::live::{Live, Names};
use crate::release::Plan;
use crate::scope::Scope;
use crate::stop::{Step, Stop};
use crate::{ClusterSettings, Code, Diagnostic, Engine, Kind, ObjectId, ObjectKey, Repository, Severity};

/// What the walk saw in a chart that may hold Flux objects. It renders such a chart with no `lookup`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Insight {
    Unseen,
    Clear,
    UsedLookup,
    Failed,
}

impl Engine {
    /// As [`Engine::walk`], with `live` as the source of all that git lacks. `settings` should hold no variables and no
    /// stand-ins.
    pub fn walk_live<'a>(
        &'a self,
        repository: &'a Repository,
        entry: &TreePath,
        settings: &'a ClusterSettings,
        live: Arc<dyn Live>,
    ) -> Cluster<'a> {
        self.walk_with(repository, entry, settings, Some(live))
    }
}

impl Cluster<'_> {
    /// Whether the walk knows every Flux object that the chart of release `id` holds.
    pub fn has_seen_into(&self, id: &ObjectId) -> bool {
        let is_planned = self.plan(id).is_some_and(Plan::has_chart);
        is_planned && self.releases.get(id).is_some_and(|entry| entry.insight == Insight::Clear)
    }

    /// The real names of release `id`.
    pub fn names(&self, id: &ObjectId) -> Option<Names<'_>> {
        let names = &self.plan(id)?.names;
        Some(Names {
            release: &names.release,
            target_namespace: &names.target_namespace,
            storage_namespace: &names.storage_namespace,
        })
    }

    pub(super) fn has_held_flux_objects(&self, plan: &Plan) -> bool {
        plan.has_chart() && self.index.live.as_ref().is_some_and(|live| live.has_held_flux_objects(&plan.id))
    }

    pub(crate) fn plan_anew(&self, scope: Scope, id: &ObjectId) -> Step<Plan> {
        let key = ObjectKey::new(Kind::HelmRelease, id.clone());
        let is_guessed = |owner: &&ObjectKey| owner.kind == Kind::HelmRelease && !self.has_seen_into(&owner.id);
        if let Some(owner) = self.owners(&key).find(is_guessed) {
            let message = format!("it comes from the chart of {owner}, which calls `lookup`, so its spec is a guess");
            return Err(Diagnostic::error(Code::Lookup, message).into());
        }
        let absent = || Diagnostic::error(Code::UnknownObject, format!("{key} is not in this cluster"));
        self.plan_of(scope, self.releases.get(id).ok_or_else(absent)?)
    }

    /// What would skip a release in a preview fails it here.
    pub(crate) fn of_release(&self, id: &ObjectId, reason: Diagnostic) -> Diagnostic {
        let (key, reason) =
            (ObjectKey::new(Kind::HelmRelease, id.clone()), Diagnostic { severity: Severity::Error, ..reason });
        let situated =
            self.releases.get(id).and_then(|entry| self.situate(vec![reason.clone()], &key, &entry.object).pop());
        situated.unwrap_or(reason)
    }

    /// A made-up root reads this repository, but others who name its source mean the one in the cluster, if it has one.
    pub(super) fn prefer_live_home(&mut self) -> bool {
        self.index.ask(&self.home);
        let is_absent = matches!(self.index.require(Need::Source, &self.home), Ok(None) | Err(Stop::Missing(_)));
        let is_live = self.index.live.is_some() && !is_absent && !self.settings.sources.contains_key(&self.home);
        if is_live {
            self.home.id.name = "(this repository)".into();
        }
        is_live
    }
}
