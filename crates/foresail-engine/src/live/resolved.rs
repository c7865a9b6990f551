//! One release, as the cluster is at this moment.

use std::sync::mpsc;

use foresail_flux::{Kind, ObjectKey};
use foresail_helm::{Capabilities, Chart, Lookup};
use foresail_kube::ObjectId;
use foresail_yaml::Node;

use super::package::{Package, Template};
use crate::graph::{ClusterGraph, no_such_release, release_key};
use crate::index::Index;
use crate::release::{LivePlan, Output, Plan, Preserved, Target};
use crate::schedule::contained;
use crate::scope::Scope;
use crate::secrets::written::mask_secret_data;
use crate::stop::{Step, Stop};
use crate::{ChartSummary, Code, Diagnostic, Role, Severity};

/// A release whose values and chart are known.
pub struct Resolved<'a> {
    graph: &'a ClusterGraph,
    index: Index,
    plan: LivePlan,
}

impl ClusterGraph {
    /// Reads the values and the chart of release `id` as they are now. It blocks on the cluster and on downloads.
    pub fn resolve_live(&self, id: &ObjectId) -> Result<Resolved<'_>, Box<Diagnostic>> {
        let mut index = self.index.for_one_release();
        let plan = retry_blocking(self, id, &mut index, |scope| LivePlan::new(scope, plan_anew(self, scope, id)?))?;
        Ok(Resolved { graph: self, index, plan })
    }
}

fn plan_anew(graph: &ClusterGraph, scope: Scope, id: &ObjectId) -> Step<Plan> {
    let is_guessed = |owner: &&ObjectKey| owner.kind == Kind::HelmRelease && !graph.has_seen_into(&owner.id);
    if let Some(owner) = graph.owners(&release_key(id)).find(is_guessed) {
        let message = format!("it comes from the chart of {owner}, which calls `lookup`, so its spec is a guess");
        return Err(Diagnostic::error(Code::Lookup, message).into());
    }
    let entry = graph.releases.get(id).ok_or_else(|| no_such_release(id))?;
    Plan::new(scope, &entry.object, &entry.owner, graph.variables_for(entry))
}

/// Does on this thread the waiting that the walk leaves to its scheduler. What would skip a release in a preview fails
/// it here.
fn retry_blocking<T>(
    graph: &ClusterGraph,
    id: &ObjectId,
    index: &mut Index,
    step: impl Fn(Scope) -> Step<T>,
) -> Result<T, Box<Diagnostic>> {
    loop {
        match contained(|| step(Scope { index, ..graph.scope() })) {
            Ok(result) => return Ok(result),
            Err(Stop::Missing(object)) => index.give_up(object),
            Err(Stop::Download(request)) => {
                let (done, finished) = mpsc::channel();
                graph.inputs.engine.downloads.start(*request, Box::new(move || _ = done.send(())));
                _ = finished.recv();
            }
            Err(Stop::Ended(reason)) => {
                let failure = Diagnostic { severity: Severity::Error, ..*reason };
                return Err(graph.add_context(failure, &release_key(id)).into());
            }
        }
    }
}

impl Resolved<'_> {
    /// The HelmRelease, in the fields of Flux v2.
    pub fn object(&self) -> &Node {
        &self.plan.plan.object
    }

    /// The chart, with its final version and defaults.
    pub fn chart(&self) -> &Chart {
        self.plan.chart()
    }

    /// The chart's name and version as they may be shown.
    pub fn summary(&self) -> &ChartSummary {
        &self.plan.summary
    }

    /// What it hands to Helm.
    pub fn values(&self) -> &Node {
        self.plan.values()
    }

    /// Changes when the chart's content or version, the values or the post-renderers do.
    pub fn digest(&self) -> &str {
        &self.plan.digest
    }

    /// Renders a revision with the system's randomness and clock. The thread needs the stack that
    /// [`foresail_helm::render`] asks for. `lookup` must mask the data of Secrets.
    pub fn render(
        &self,
        revision: u32,
        is_upgrade: bool,
        preserved: Option<Preserved>,
        capabilities: Capabilities,
        lookup: &(dyn Lookup + Sync),
    ) -> Result<Package, Box<Diagnostic>> {
        let target = Target::new(revision, is_upgrade, lookup).preserving(preserved.clone());
        let render = |scope: Scope| self.plan.render(scope, capabilities.clone(), &target);
        let output = retry_blocking(self.graph, &self.plan.plan.id, &mut self.index.clone(), render)?;
        Ok(Package { preserved, ..self.package(output) })
    }

    fn package(&self, output: Output) -> Package {
        let mut package = Package { notes: output.notes, ..Package::default() };
        for mut resource in output.resources {
            let object = &mut resource.object;
            let is_secret = Kind::of(object) == Some(Kind::Secret);
            package.has_secrets |= if is_secret { object["metadata"].has_secrets() } else { object.has_secrets() };
            mask_secret_data(object);
            if !self.graph.gate.shows_secrets() {
                self.graph.gate.settle_masks(object);
            }
            let template = output.templates.iter().find(|(origin, _)| Some(origin) == object.origin.as_ref());
            let is_followed =
                ObjectKey::of(object).is_some_and(|key| key.kind.is_flux() && self.index.get(&key).is_some());
            let name = template.map(|(_, name)| name.clone()).unwrap_or_default();
            match resource.role {
                Role::Crd => package.crds.push(resource.object),
                Role::Manifest => package.manifests.push(Template { name, object: resource.object, is_followed }),
                Role::Hook => package.hooks.push(Template { name, object: resource.object, is_followed }),
            }
        }
        let rank = |made: &Template| foresail_helm::install_rank(made.object["kind"].as_str().unwrap_or_default());
        package.manifests.sort_by_key(rank);
        package
    }
}
