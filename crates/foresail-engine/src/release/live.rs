//! One release on a real cluster. It goes through the same plan, chart and job as in a preview.

use std::collections::HashMap;
use std::sync::{Mutex, mpsc};

use foresail_helm::{Capabilities, Chart, Lookup};
use foresail_yaml::{Node, json};

use super::chart::Prepared;
use super::job::{Output, Served};
use super::{Occasion, Plan};
use crate::index::Index;
use crate::live::{Package, Template};
use crate::memo::lock;
use crate::schedule::contained;
use crate::scope::Scope;
use crate::secrets::decoy::Decoy;
use crate::secrets::written::mask_secret_data;
use crate::stop::{Step, Stop};
use crate::{ChartSummary, Cluster, Code, Diagnostic, Kind, ObjectId, ObjectKey, Role, digest};

/// A release whose values and chart are known.
pub struct Resolved<'a> {
    cluster: &'a Cluster<'a>,
    index: Index,
    plan: Plan,
    prepared: Prepared,
    summary: ChartSummary,
    digest: String,
}

/// The revision that a job renders.
pub(crate) struct Target<'a> {
    pub(super) revision: u32,
    pub(super) is_upgrade: bool,
    lookup: &'a (dyn Lookup + Sync),
    /// A decoy's job must see the objects that the real one saw.
    found: Mutex<HashMap<[String; 4], Option<Node>>>,
}

/// `lookup` for one job.
pub(super) struct Lookups<'a>(pub &'a Target<'a>, pub Option<Decoy>);

impl Target<'_> {
    pub(super) fn has_read_secrets(&self) -> bool {
        lock(&self.found).values().flatten().any(Node::has_secrets)
    }
}

impl Lookup for Lookups<'_> {
    fn lookup(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Result<Option<Node>, String> {
        let (Self(target, decoy), question) = (self, [api_version, kind, namespace, name].map(str::to_owned));
        let known = lock(&target.found).get(&question).cloned();
        if let Some(decoy) = decoy {
            return Ok(known.flatten().map(|object| decoy.of_object(&object)));
        }
        let found = known.map_or_else(|| target.lookup.lookup(api_version, kind, namespace, name), Ok)?;
        lock(&target.found).insert(question, found.clone());
        Ok(found)
    }
}

impl<'a> Cluster<'a> {
    /// Reads the values and the chart of release `id` as they are now. It blocks on the cluster and on downloads.
    pub fn resolve_live(&'a self, id: &ObjectId) -> Result<Resolved<'a>, Box<Diagnostic>> {
        let mut index = self.scope().index.for_one_release();
        let resolve = |scope: Scope| {
            let plan = self.plan_anew(scope, id)?;
            let served = Served::new(scope.settings.kube_version(), &Default::default(), &[])?;
            let (rendering, mut release) = (plan.rendering(scope, &served, Occasion::default())?, plan.outline());
            if rendering.has_unknowns() {
                return Err(Diagnostic::error(Code::UnknownObject, "it needs a value that can't be known").into());
            }
            rendering.describe(&mut release);
            let (digest, prepared) = (digest_of(scope, &plan, &rendering.prepared), rendering.prepared);
            Ok((plan, prepared, release.chart, digest))
        };
        let (plan, prepared, summary, digest) = self.insist(id, &mut index, resolve)?;
        Ok(Resolved { cluster: self, index, plan, prepared, summary, digest })
    }

    /// Does on this thread the waiting that the walk leaves to its scheduler.
    fn insist<T>(
        &self,
        id: &ObjectId,
        index: &mut Index,
        step: impl Fn(Scope) -> Step<T>,
    ) -> Result<T, Box<Diagnostic>> {
        loop {
            match contained(|| step(Scope { index, ..self.scope() })) {
                Ok(result) => return Ok(result),
                Err(Stop::Missing(reference)) => index.give_up(reference),
                Err(Stop::Download(request)) => {
                    let (done, finished) = mpsc::channel();
                    self.scope().engine.downloads.start(*request, Box::new(move || _ = done.send(())));
                    _ = finished.recv();
                }
                Err(Stop::Ended(reason)) => return Err(self.of_release(id, *reason).into()),
            }
        }
    }
}

/// Covers all that a render depends on, but for the cluster: its APIs, and what `lookup` finds.
fn digest_of(scope: Scope, plan: &Plan, prepared: &Prepared) -> String {
    let spec = &plan.object["spec"];
    let switches = [scope.has_extensions(), plan.opted_in.expand_values];
    let parts = [
        ("files", prepared.loaded.digest(&prepared.stored, &prepared.rewrites).to_owned()),
        ("version", prepared.chart.metadata().version.to_string()),
        ("defaults", prepared.defaults.as_ref().map(json::to_string).unwrap_or_default()),
        ("values", json::to_string(&prepared.values)),
        ("postRenderers", json::to_string(&spec["postRenderers"])),
        ("postRenderStrategy", json::to_string(&spec["postRenderStrategy"])),
        ("commonMetadata", json::to_string(&spec["commonMetadata"])),
        ("names", format!("{} {} {}", plan.id, plan.names.release, plan.names.target_namespace)),
        ("switches", switches.map(|switch| switch.to_string()).join(" ")),
    ];
    digest::of_files(parts)
}

impl Resolved<'_> {
    /// The HelmRelease.
    pub fn object(&self) -> &Node {
        &self.plan.object
    }

    /// The chart, with its final version and defaults.
    pub fn chart(&self) -> &Chart {
        &self.prepared.chart
    }

    /// The chart's name and version as they may be shown.
    pub fn summary(&self) -> &ChartSummary {
        &self.summary
    }

    /// What it hands to Helm.
    pub fn values(&self) -> &Node {
        &self.prepared.values
    }

    /// Changes when the chart's content or version, the values or the post-renderers do.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Renders a revision with the system's randomness and clock. The thread needs the stack that
    /// [`foresail_helm::render`] asks for. `lookup` must mask the data of Secrets.
    pub fn render(
        &self,
        revision: u32,
        is_upgrade: bool,
        capabilities: Capabilities,
        lookup: &(dyn Lookup + Sync),
    ) -> Result<Package, Box<Diagnostic>> {
        let target = Target { revision, is_upgrade, lookup, found: Mutex::default() };
        let (served, occasion) =
            (Served::live(capabilities), Occasion { target: Some(&target), ..Occasion::default() });
        let render = |scope: Scope| Ok(self.plan.rendering(scope, &served, occasion)?.output(&mut Vec::new())?);
        Ok(self.package(self.cluster.insist(&self.plan.id, &mut self.index.clone(), render)?))
    }

    fn package(&self, output: Output) -> Package {
        let mut package = Package { notes: output.notes, ..Package::default() };
        for mut resource in output.resources {
            let object = &mut resource.object;
            let is_secret = Kind::of(object) == Some(Kind::Secret);
            package.has_secrets |= if is_secret { object["metadata"].has_secrets() } else { object.has_secrets() };
            mask_secret_data(object);
            if !self.cluster.gate().shows_secrets() {
                self.cluster.gate().settle_masks(object);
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
        package
            .manifests
            .sort_by_key(|made| foresail_helm::install_rank(made.object["kind"].as_str().unwrap_or_default()));
        package
    }
}
