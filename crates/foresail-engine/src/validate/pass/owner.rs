//! Who sends what to which API server, and how.

use std::collections::BTreeMap;

use foresail_flux::{Action, HelmRelease, Kind, KubeConfig, Mark, Object, ObjectKey, v1};
use foresail_validate::{Cluster, Method, Versions};
use foresail_yaml::Node;

use crate::graph::release_key;
use crate::unknown::Placeholders;
use crate::validate::hidden::Hidden;
use crate::{ClusterGraph, Kustomization, Release, Role, Status};

/// A Kustomization, a `ResourceSet` or a release that has been rendered.
pub(super) struct Owner<'a> {
    pub key: ObjectKey,
    pub object: &'a Node,
    pub release: Option<&'a Release>,
    pub resources: Vec<(&'a Node, Role)>,
    pub method: Method,
    /// Where an object with no namespace goes. A Kustomization has no such place.
    pub default_namespace: Option<&'a str>,
}

impl<'a> Owner<'a> {
    fn of_kustomization(built: &'a Kustomization) -> Self {
        let applied = built.resources.iter().filter(|resource| Mark::excluding(*resource).is_none());
        // A root that no object describes may have a `targetNamespace` that we can't see.
        let is_spec_known = built.key.kind == Kind::Kustomization && built.object.origin.is_some();
        Self {
            key: built.key.clone(),
            object: &built.object,
            release: None,
            resources: applied.map(|resource| (resource, Role::Manifest)).collect(),
            method: Method::TypedApply,
            default_namespace: if is_spec_known { None } else { Some("default") },
        }
    }

    fn of_release(release: &'a Release, has_helm_4: bool) -> Self {
        let view = HelmRelease(&release.object);
        let runs_hooks = [Action::Install, Action::Upgrade].into_iter().any(|action| view.action(action).runs_hooks());
        let sent = release.resources.iter().filter(|resource| resource.role != Role::Hook || runs_hooks);
        let is_server_side = has_helm_4 && view.applies_server_side() && v1::Release::of(&release.object).is_none();
        Self {
            key: release_key(&release.id),
            object: &release.object,
            release: Some(release),
            resources: sent.map(|resource| (&resource.object, resource.role)).collect(),
            method: if is_server_side { Method::Apply } else { Method::Create },
            default_namespace: Some(release.target_namespace.expose()),
        }
    }

    /// Whether the cluster gets `object` with this change, or only with some later one.
    pub(super) fn sends(&self, object: &Node) -> bool {
        match self.release.map(|release| &release.rollout.sent) {
            Some(sent) => sent.as_ref().is_none_or(|sent| sent.iter().any(|resource| resource.object == *object)),
            None => !Object(self.object).is_paused(),
        }
    }

    /// Each object, with the namespace that it is taken to be in if it names none.
    pub(super) fn objects(&self) -> impl Iterator<Item = (&'a Node, &'a str)> + Clone {
        self.resources.iter().map(|(object, _)| (*object, self.default_namespace.unwrap_or_default()))
    }
}

/// All that one state of a repository is known to apply.
pub(super) struct State<'a> {
    pub graph: &'a ClusterGraph,
    pub owners: Vec<Owner<'a>>,
    placeholders: Placeholders,
}

/// One API server: the cluster's own, or one that a `kubeConfig` leads to.
pub(super) struct Site<'a> {
    pub graph: &'a ClusterGraph,
    pub destination: Option<KubeConfig<'a>>,
    pub owners: Vec<&'a Owner<'a>>,
    pub stand_ins: &'a [Node],
    pub hidden: Hidden<'a>,
    pub server: Cluster,
}

impl<'a> State<'a> {
    pub(super) fn new(graph: &'a ClusterGraph, releases: impl Iterator<Item = &'a Release>) -> Self {
        let built = graph.kustomizations().filter(|built| built.status == Status::Rendered);
        let mut owners: Vec<Owner> = built.map(Owner::of_kustomization).collect();
        let has_helm_4 = !graph.scope().features().helm_3_defaults;
        let mut placeholders = graph.placeholders.clone();
        for release in releases.filter(|release| release.status == Status::Rendered) {
            placeholders.extend(&release.placeholders);
            owners.push(Owner::of_release(release, has_helm_4));
        }
        Self { graph, owners, placeholders }
    }

    pub(super) fn sites(&self) -> Vec<Site<'_>> {
        let graph = self.graph;
        let settings = &graph.inputs.settings;
        let mut by_destination: BTreeMap<_, Vec<&Owner>> = BTreeMap::new();
        for owner in &self.owners {
            let destination = graph.lineage(&owner.key).find_map(|key| Object(graph.object(key)?).kube_config());
            by_destination.entry(destination).or_default().push(owner);
        }
        let mut sites = Vec::new();
        for (destination, owners) in by_destination {
            let is_own = destination.is_none();
            let stand_ins = if is_own { &settings.stand_ins[..] } else { &[] };
            let is_stated = is_own && settings.kube_version.is_some();
            let versions = if is_stated { Versions::only(settings.kube_minor()) } else { Versions::ANY };
            let flux = graph.flux_version.filter(|_| is_own).map(|version| version.minor.into());
            let server = Cluster::new(versions, objects(&owners, stand_ins)).with_flux(flux);
            sites.push(Site { graph, destination, owners, stand_ins, hidden: Hidden(&self.placeholders), server });
        }
        sites
    }
}

/// What these owners apply, and what is said to be there without them.
pub(super) fn objects<'a>(
    owners: &[&'a Owner<'a>],
    stand_ins: &'a [Node],
) -> impl Iterator<Item = (&'a Node, &'a str)> + Clone {
    owners.iter().flat_map(|owner| owner.objects()).chain(stand_ins.iter().map(|object| (object, "default")))
}
