//! One cluster: its Kustomizations, built, and its releases, ready to be rendered.

mod checks;
mod export;
mod graph;
mod live;
mod rendering;
mod root;
mod rounds;
mod tenancy;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foresail_flux::Lockdown;
use foresail_tree::TreePath;
use foresail_yaml::Node;

use crate::apis::Apis;
use crate::fetch::Revision;
use crate::index::Index;
use crate::kustomization::{Unlisted, Variables};
use crate::live::Live;
use crate::nodes::any_text;
use crate::release::Plan;
use crate::scope::Scope;
use crate::secrets::{Gate, sops};
use crate::unknown::Placeholders;
use crate::{
    ClusterSettings, Diagnostic, Engine, FluxVersion, Kind, Kustomization, ObjectId, ObjectKey, Release, Repository,
    Status, kustomization,
};

/// How often the walk starts over because something that it went on without turned up later.
const MAX_PASSES: usize = 6;

/// A cluster that has been walked.
pub struct Cluster<'a> {
    engine: &'a Engine,
    repository: &'a Repository,
    settings: &'a ClusterSettings,
    entry: TreePath,
    /// Whether charts are rendered to look for objects in them. Finding clusters does without.
    looks_into_charts: bool,
    root: ObjectKey,
    /// The source of the root Kustomization.
    home: ObjectKey,
    flux_version: Option<FluxVersion>,
    /// What the repository has Flux forbid. It holds on a real cluster alone.
    lockdown: Lockdown,
    permissions: tenancy::Permissions,
    /// What this pass has seen that the next would do well to know from the start.
    found: Hindsight,
    index: Index,
    placeholders: Placeholders,
    gate: Gate,
    apis: Apis,
    appliers: BTreeMap<ObjectKey, Applier>,
    releases: BTreeMap<ObjectId, ReleaseEntry>,
    /// For each release, those that it waits for.
    waits: BTreeMap<ObjectId, BTreeSet<ObjectId>>,
    /// How many Kustomizations and releases there were when `waits` was worked out.
    waits_cover: usize,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Default, PartialEq)]
struct Hindsight {
    objects: BTreeMap<ObjectKey, Node>,
    flux_version: Option<FluxVersion>,
    /// The root's own spec, where a `FluxInstance` deeper in the tree gives it.
    root: Option<Node>,
    /// The root's `postBuild` once it has applied itself, where that differs from its file.
    root_post_build: Option<Node>,
    /// The lockdown, as far as the root's first build doesn't show it.
    lockdown: Lockdown,
}

/// A Kustomization or a `ResourceSet`.
struct Applier {
    object: Node,
    owner: Option<ObjectKey>,
    unlisted: Unlisted,
    built: Option<Kustomization>,
    variables: Option<Arc<Variables>>,
    folders: BTreeSet<String>,
}

struct ReleaseEntry {
    object: Node,
    owner: ObjectKey,
    plan: Option<Plan>,
    /// Whether what its chart renders has been added to the index.
    is_absorbed: bool,
    insight: live::Insight,
    /// Whether [`Cluster::resolve`] has handed it out.
    is_resolved: bool,
    /// The CRDs that it installs, once that is known.
    provides: Option<Arc<Apis>>,
    claims: Vec<checks::Claim>,
}

impl Engine {
    /// Builds every Kustomization that `entry` leads to, and plans every release.
    pub fn walk<'a>(
        &'a self,
        repository: &'a Repository,
        entry: &TreePath,
        settings: &'a ClusterSettings,
    ) -> Cluster<'a> {
        self.walk_with(repository, entry, settings, None)
    }

    fn walk_with<'a>(
        &'a self,
        repository: &'a Repository,
        entry: &TreePath,
        settings: &'a ClusterSettings,
        live: Option<Arc<dyn Live>>,
    ) -> Cluster<'a> {
        let mut known = Hindsight::default();
        for _ in 1..MAX_PASSES {
            let cluster = Cluster::pass(self, repository, entry, settings, &known, true, live.clone());
            let learned = cluster.hindsight(&known);
            if learned == known {
                return cluster;
            }
            known = learned;
        }
        Cluster::pass(self, repository, entry, settings, &known, true, live)
    }

    /// The folders that a walk from `entry` reads, and those of the Kustomizations that it can't build.
    pub(crate) fn folders_reached(
        &self,
        repository: &Repository,
        entry: &TreePath,
        settings: &ClusterSettings,
    ) -> Vec<TreePath> {
        let cluster = Cluster::pass(self, repository, entry, settings, &Hindsight::default(), false, None);
        let read = cluster.appliers.values().flat_map(|applier| &applier.folders);
        let read = read.filter_map(|folder| TreePath::new(folder).ok());
        let unbuilt = cluster.kustomizations().filter(|built| built.status != Status::Rendered);
        let read = read.chain(unbuilt.filter_map(|built| kustomization::likely_folder(cluster.scope(), &built.object)));
        // A file at the root that a build happens to use doesn't make the whole repository its own.
        read.filter(|folder| !folder.is_root()).chain([entry.clone()]).collect()
    }
}

impl<'a> Cluster<'a> {
    fn pass(
        engine: &'a Engine,
        repository: &'a Repository,
        entry: &TreePath,
        settings: &'a ClusterSettings,
        known: &Hindsight,
        looks_into_charts: bool,
        live: Option<Arc<dyn Live>>,
    ) -> Self {
        let bootstrap = ObjectId::new("flux-system", "flux-system");
        let mut cluster = Self {
            engine,
            repository,
            settings,
            entry: entry.clone(),
            looks_into_charts,
            root: ObjectKey::new(Kind::Kustomization, bootstrap.clone()),
            home: ObjectKey::new(Kind::GitRepository, bootstrap),
            flux_version: settings.flux_version.or(known.flux_version),
            lockdown: Lockdown::default(),
            permissions: BTreeMap::new(),
            found: Hindsight::default(),
            index: Index::new(&settings.stand_ins, known.objects.clone()),
            placeholders: Placeholders::default(),
            gate: engine.gate(),
            apis: Apis::default(),
            appliers: BTreeMap::new(),
            releases: BTreeMap::new(),
            waits: BTreeMap::new(),
            waits_cover: 0,
            diagnostics: Vec::new(),
        };
        cluster.index.live = live;
        cluster.apis = Apis::built_in(cluster.kube_minor());
        settings.api_versions.iter().for_each(|name| cluster.apis.add_name(name));
        settings.stand_ins.iter().for_each(|object| cluster.apis.add_object(object));
        repository.list_ahead(&engine.pool);
        cluster.find_root(known);
        cluster.settle();
        cluster
    }

    fn hindsight(&self, known: &Hindsight) -> Hindsight {
        let found_version = self.found.flux_version.filter(|_| self.settings.flux_version.is_none());
        let lockdown = self.found.lockdown.clone().or(known.lockdown.clone());
        Hindsight {
            // Under another lockdown, other objects count.
            objects: if lockdown == known.lockdown { self.index.found_late(&known.objects) } else { BTreeMap::new() },
            lockdown,
            flux_version: found_version.filter(|found| Some(*found) != self.flux_version).or(known.flux_version),
            root: self.found.root.clone().or(known.root.clone()),
            root_post_build: self.self_applied_post_build().or(known.root_post_build.clone()),
        }
    }

    pub(crate) fn scope(&self) -> Scope<'_> {
        Scope {
            engine: self.engine,
            repository: self.repository,
            settings: self.settings,
            entry: &self.entry,
            index: &self.index,
            home: &self.home,
            flux_version: self.flux_version,
            lockdown: &self.lockdown,
            placeholders: &self.placeholders,
            live: self.index.live.as_deref(),
        }
    }

    /// Its entry folder, which is also its name.
    pub fn entry(&self) -> &TreePath {
        &self.entry
    }

    /// What all that is shown of it must pass.
    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// The minor version of its Kubernetes.
    pub fn kube_minor(&self) -> u64 {
        foresail_compat::Version::parse(self.settings.kube_version()).map_or(0, |version| version.minor())
    }

    /// Its Kustomizations and `ResourceSet`s, sorted.
    pub fn kustomizations(&self) -> impl Iterator<Item = &Kustomization> {
        self.appliers.values().filter_map(|applier| applier.built.as_ref())
    }

    /// Its releases as planned: with their values, but with no chart read. Charts may add more when they are rendered.
    pub fn planned(&self) -> impl Iterator<Item = Release> {
        self.plans().map(|plan| self.finish(plan.unrendered()))
    }

    pub(crate) fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.releases.values().filter_map(|entry| entry.plan.as_ref())
    }

    pub(crate) fn plan(&self, id: &ObjectId) -> Option<&Plan> {
        self.releases.get(id)?.plan.as_ref()
    }

    pub(crate) fn apis(&self) -> &Apis {
        &self.apis
    }

    pub(crate) fn provided_by(&self, id: &ObjectId) -> Option<&Apis> {
        self.releases.get(id)?.provides.as_deref().filter(|apis| !apis.is_empty())
    }

    pub(crate) fn revision(&self) -> &Revision {
        self.repository.revision()
    }

    /// Its objects of `kind`, sorted.
    pub fn objects(&self, kind: Kind) -> impl Iterator<Item = &Node> {
        self.index.all(kind).map(|(_, object)| object)
    }

    /// The releases that `id` waits for, through its own `dependsOn` and that of the Kustomizations above it.
    pub fn waits_for(&self, id: &ObjectId) -> impl Iterator<Item = &ObjectId> {
        self.waits.get(id).into_iter().flatten()
    }

    /// What applies `key`, and what applies that, up to the root.
    pub fn owners(&self, key: &ObjectKey) -> impl Iterator<Item = &ObjectKey> {
        std::iter::successors(self.owner(key), |owner| self.owner(owner))
    }

    fn owner(&self, key: &ObjectKey) -> Option<&ObjectKey> {
        match key.kind {
            Kind::HelmRelease => self.releases.get(&key.id).map(|entry| &entry.owner),
            _ => self.appliers.get(key)?.owner.as_ref(),
        }
    }

    /// The problems that lie between objects, such as two owners. Those of releases count once they are resolved.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let between = [self.dependency_faults(), self.shared_records(), self.contested_resources()];
        let mut all: Vec<Diagnostic> = between
            .into_iter()
            .flatten()
            .chain(self.diagnostics.clone())
            .map(|fault| self.gate.diagnostic(fault, &Node::null()))
            .collect();
        all.iter_mut()
            .filter(|diagnostic| diagnostic.chain.is_empty())
            .for_each(|diagnostic| diagnostic.chain.push(self.entry.to_string()));
        all.sort();
        all.dedup();
        all
    }

    /// Says how the walk got to `key`, and takes the secrets of `object` out.
    fn situate(&self, diagnostics: Vec<Diagnostic>, key: &ObjectKey, object: &Node) -> Vec<Diagnostic> {
        let chain = || {
            let owners: Vec<&ObjectKey> = self.owners(key).filter(|owner| **owner != self.root).collect();
            std::iter::once(self.entry.to_string())
                .chain(owners.into_iter().rev().chain([key]).map(|key| self.gate.key(key).to_string()))
                .collect()
        };
        let situated = |diagnostic: Diagnostic| {
            self.gate.diagnostic(Diagnostic { chain: chain(), ..diagnostic.at(object) }, object)
        };
        diagnostics.into_iter().map(situated).collect()
    }

    /// Readies a copy of an object for those who will show it.
    fn hand_out(&self, object: &mut Node) {
        let is_ciphertext = |text: &str| sops::is_encrypted(text);
        if self.engine.options.mark_made_up
            && (self.placeholders.are_in(object) || (object.has_secrets() && any_text(object, &is_ciphertext)))
        {
            object.mark_made_up();
        }
        if !self.gate.shows_secrets() {
            self.gate.settle_masks(object);
        }
    }

    /// The last diagnostic of what did not render is the reason.
    fn finish(&self, mut release: Release) -> Release {
        let key = ObjectKey::new(Kind::HelmRelease, release.id.clone());
        release.diagnostics = self.situate(release.diagnostics, &key, &release.object);
        release.status = release.status.restated(release.diagnostics.last());
        let rendered = release.resources.iter_mut().map(|resource| &mut resource.object);
        rendered.chain([&mut release.object]).chain([&mut release.values]).for_each(|object| self.hand_out(object));
        release
    }
}
