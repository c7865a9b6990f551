//! One cluster as the walk has found it: its Kustomizations, built, and its releases, ready to be rendered.

mod conflicts;
mod dependencies;
mod waits;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foresail_flux::{Controllers, FluxVersion, Kind, Object, ObjectKey};
use foresail_kube::{ObjectId, ResourceId};
use foresail_tree::TreePath;
use foresail_yaml::Node;

pub(crate) use self::waits::{Group, Waits};
use crate::apis::Apis;
use crate::environment::Environment;
use crate::index::Index;
use crate::kustomization::{Read, Unlisted, Variables};
use crate::nodes::any_text;
use crate::release::{Mentions, Plan};
use crate::scope::Scope;
use crate::secrets::{Gate, sops};
use crate::summary::{Outcome, Summary};
use crate::unknown::Placeholders;
use crate::{ClusterSettings, Code, Diagnostic, Engine, Kustomization, Release, Repository};

/// What applies what in one cluster, and what waits for what. It borrows nothing, and so can be kept.
pub struct ClusterGraph {
    pub(crate) inputs: WalkInputs,
    pub(crate) root: ObjectKey,
    /// The source of the root Kustomization.
    pub(crate) root_source: ObjectKey,
    pub(crate) flux_version: Option<FluxVersion>,
    /// What the repository has Flux forbid. It holds on a real cluster alone.
    pub(crate) controllers: Controllers,
    pub(crate) index: Index,
    pub(crate) placeholders: Placeholders,
    pub(crate) gate: Gate,
    pub(crate) apis: Apis,
    pub(crate) kustomizations: BTreeMap<ObjectKey, KustomizationEntry>,
    pub(crate) releases: BTreeMap<ObjectId, ReleaseEntry>,
    pub(crate) waits: Waits,
    /// Whether charts are downloaded only to see if they may hold Flux objects.
    pub(crate) looks_into_remote_charts: bool,
    /// Those that belong to no Kustomization or release.
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// What a walk starts from.
#[derive(Clone)]
pub(crate) struct WalkInputs {
    pub engine: Engine,
    pub repository: Repository,
    pub entry: TreePath,
    pub settings: Arc<ClusterSettings>,
    pub environment: Arc<dyn Environment>,
}

/// A Kustomization or a `ResourceSet`.
pub(crate) struct KustomizationEntry {
    pub object: Node,
    pub owner: Option<ObjectKey>,
    pub unlisted: Unlisted,
    pub built: Option<Kustomization>,
    pub variables: Option<Arc<Variables>>,
    /// The targets of its patches that select nothing.
    pub unmatched_targets: Vec<Node>,
    pub read: Arc<Read>,
}

pub(crate) struct ReleaseEntry {
    pub object: Node,
    pub owner: ObjectKey,
    pub plan: Option<Plan>,
    /// Whether what its chart renders has been added to the index.
    pub is_indexed: bool,
    /// Whether [`ClusterGraph::resolve`] has handed it out.
    pub is_resolved: bool,
    pub summary: Option<Arc<Summary>>,
    /// What the files of its chart that had to be downloaded spell, or why they can't be had.
    pub remote_mentions: Option<Result<Mentions, Diagnostic>>,
}

impl KustomizationEntry {
    pub(crate) fn new(object: Node, owner: Option<ObjectKey>) -> Self {
        Self {
            object,
            owner,
            unlisted: Unlisted::AllResources,
            built: None,
            variables: None,
            unmatched_targets: Vec::new(),
            read: Arc::default(),
        }
    }
}

impl ReleaseEntry {
    /// What its chart and its values are known to spell.
    pub(crate) fn mentions(&self) -> Mentions {
        match (&self.remote_mentions, &self.plan) {
            (Some(Ok(mentions)), _) => *mentions,
            (_, Some(plan)) if plan.has_chart() => plan.mentions,
            _ => Mentions::default(),
        }
    }

    pub(crate) fn new(object: Node, owner: ObjectKey) -> Self {
        Self { object, owner, plan: None, is_indexed: false, is_resolved: false, summary: None, remote_mentions: None }
    }
}

pub(crate) fn release_key(id: &ObjectId) -> ObjectKey {
    ObjectKey::new(Kind::HelmRelease, id.clone())
}

pub(crate) fn no_such_release(id: &ObjectId) -> Diagnostic {
    Diagnostic::error(Code::UnknownObject, format!("{} is not in this cluster", release_key(id)))
}

impl ClusterGraph {
    /// Its entry folder, which is also its name.
    pub fn entry(&self) -> &TreePath {
        &self.inputs.entry
    }

    /// What is known of it beyond the repository.
    pub fn settings(&self) -> &ClusterSettings {
        &self.inputs.settings
    }

    /// What all that is shown of it must pass.
    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// The minor version of its Kubernetes.
    pub fn kube_minor(&self) -> u64 {
        self.inputs.settings.kube_minor()
    }

    /// Its Kustomizations and `ResourceSet`s, sorted.
    pub fn kustomizations(&self) -> impl Iterator<Item = &Kustomization> {
        self.kustomizations.values().filter_map(|entry| entry.built.as_ref())
    }

    /// Its releases as planned: with their values, but with no chart read. Charts may add more when they are rendered.
    pub fn planned(&self) -> impl Iterator<Item = Release> {
        self.plans().map(|plan| self.finish(plan.unrendered()))
    }

    /// Its objects of `kind`, sorted.
    pub fn objects(&self, kind: Kind) -> impl Iterator<Item = &Node> {
        self.index.all(kind).map(|(_, object)| object)
    }

    /// The releases that `id` waits for, through its own `dependsOn` and that of the Kustomizations above it.
    pub fn waits_for(&self, id: &ObjectId) -> impl Iterator<Item = &ObjectId> {
        self.waits.group(id).into_iter().flat_map(|group| self.waits.members(group))
    }

    /// What applies `key`, and what applies that, up to the root.
    pub fn owners(&self, key: &ObjectKey) -> impl Iterator<Item = &ObjectKey> {
        std::iter::successors(self.owner(key), |owner| self.owner(owner))
    }

    /// Whether the walk knows every Flux object that the chart of release `id` holds.
    pub fn has_seen_into(&self, id: &ObjectId) -> bool {
        let is_planned = self.plan(id).is_some_and(Plan::has_chart);
        is_planned && self.summary(id).is_some_and(|summary| summary.outcome == Outcome::Complete)
    }

    /// The account, in its own namespace, that the Kustomization or release `key` is applied with; none for the run's
    /// own. The root has the run's own unless it names one.
    pub fn service_account(&self, key: &ObjectKey) -> Option<&str> {
        // The controllers' flags don't bind flux-operator, whose sets beside the root are the platform's own. A set
        // elsewhere may be a tenant's, and must be no way round the lockdown.
        let is_platforms = key.kind == Kind::ResourceSet && key.id.namespace == self.root.id.namespace;
        let default = if is_platforms {
            self.inputs.settings.default_service_account.as_deref()
        } else {
            self.default_service_account(key.kind)
        };
        Object(self.object(key)?).service_account_name().or(default.filter(|_| *key != self.root))
    }

    /// The account of an object of `kind` that names none: the caller's choice, or else the repository's.
    pub fn default_service_account(&self, kind: Kind) -> Option<&str> {
        let own = self.inputs.settings.default_service_account.as_deref();
        own.or(self.controllers.of(kind).default_service_account.as_deref())
    }

    /// The problems that lie between objects, such as two owners. Those of releases count once they are resolved.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let mut all = self.structural_faults();
        all.extend(self.conflicts(|release, _| release.is_resolved));
        all.sort();
        all
    }

    /// The faults in what applies what, and in what waits for what.
    pub(crate) fn structural_faults(&self) -> Vec<Diagnostic> {
        self.readied(dependencies::faults(self).into_iter().chain(self.diagnostics.iter().cloned()))
    }

    /// The objects that get in each other's way, where one of a summarized release counts if `is_counted`.
    pub(crate) fn conflicts(&self, is_counted: impl Fn(&ReleaseEntry, &ResourceId) -> bool) -> Vec<Diagnostic> {
        self.readied(
            conflicts::shared_records(self).into_iter().chain(conflicts::contested_resources(self, is_counted)),
        )
    }

    fn readied(&self, faults: impl Iterator<Item = Diagnostic>) -> Vec<Diagnostic> {
        Vec::from_iter(faults.map(|fault| self.about_cluster(fault)).collect::<BTreeSet<_>>())
    }

    /// Readies a diagnostic that belongs to no one object for those who will show it.
    pub(crate) fn about_cluster(&self, diagnostic: Diagnostic) -> Diagnostic {
        let mut diagnostic = self.gate.diagnostic(diagnostic, &Node::null());
        if diagnostic.chain.is_empty() {
            diagnostic.chain.push(self.entry().to_string());
        }
        diagnostic
    }

    pub(crate) fn scope(&self) -> Scope<'_> {
        Scope {
            engine: &self.inputs.engine,
            repository: &self.inputs.repository,
            settings: &self.inputs.settings,
            environment: &*self.inputs.environment,
            entry: &self.inputs.entry,
            index: &self.index,
            root_source: &self.root_source,
            flux_version: self.flux_version,
            controllers: &self.controllers,
            placeholders: &self.placeholders,
        }
    }

    /// The scope of an object that `owner` applies. On another cluster, Flux is set up in ways that git doesn't show here.
    pub(crate) fn scope_under(&self, owner: Option<&ObjectKey>) -> Scope<'_> {
        static UNKNOWN: std::sync::LazyLock<Controllers> = std::sync::LazyLock::new(Controllers::default);
        match owner.filter(|owner| self.applies_elsewhere(owner)) {
            Some(_) => Scope { controllers: &UNKNOWN, ..self.scope() },
            None => self.scope(),
        }
    }

    /// The flags that the repository gives the controller of `kind`.
    pub fn controller_of(&self, kind: Kind) -> &foresail_flux::ControllerFlags {
        self.controllers.of(kind)
    }

    /// Whether what `owner` applies goes to another cluster.
    pub(crate) fn applies_elsewhere(&self, owner: &ObjectKey) -> bool {
        self.lineage(owner).filter_map(|key| self.object(key)).any(|object| Object(object).kube_config().is_some())
    }

    pub(crate) fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.releases.values().filter_map(|entry| entry.plan.as_ref())
    }

    pub(crate) fn plan(&self, id: &ObjectId) -> Option<&Plan> {
        self.releases.get(id)?.plan.as_ref()
    }

    pub(crate) fn summary(&self, id: &ObjectId) -> Option<&Summary> {
        self.releases.get(id)?.summary.as_deref()
    }

    pub(crate) fn note_summaries(&mut self, summaries: BTreeMap<ObjectId, Arc<Summary>>) {
        for (id, summary) in summaries {
            if let Some(entry) = self.releases.get_mut(&id) {
                entry.summary = Some(summary);
            }
        }
    }

    /// The variables of the nearest Kustomization above a release.
    pub(crate) fn variables_for(&self, release: &ReleaseEntry) -> Option<&Arc<Variables>> {
        let nearest = self.lineage(&release.owner).find(|owner| owner.kind == Kind::Kustomization)?;
        self.kustomizations.get(nearest)?.variables.as_ref()
    }

    /// A Kustomization, a `ResourceSet` or a HelmRelease.
    pub(crate) fn object(&self, key: &ObjectKey) -> Option<&Node> {
        match key.kind {
            Kind::HelmRelease => self.releases.get(&key.id).map(|entry| &entry.object),
            _ => self.kustomizations.get(key).map(|entry| &entry.object),
        }
    }

    /// `key` and its [owners](Self::owners).
    pub(crate) fn lineage<'a>(&'a self, key: &'a ObjectKey) -> impl Iterator<Item = &'a ObjectKey> {
        std::iter::once(key).chain(self.owners(key))
    }

    fn owner(&self, key: &ObjectKey) -> Option<&ObjectKey> {
        match key.kind {
            Kind::HelmRelease => self.releases.get(&key.id).map(|entry| &entry.owner),
            _ => self.kustomizations.get(key)?.owner.as_ref(),
        }
    }

    /// Says how the walk got to `key`, which `diagnostic` is about, and takes the secrets of that object out.
    pub(crate) fn add_context(&self, diagnostic: Diagnostic, key: &ObjectKey) -> Diagnostic {
        let owners = self.owners(key).filter(|owner| **owner != self.root);
        let mut chain: Vec<String> =
            [key].into_iter().chain(owners).map(|key| self.gate.key(key).to_string()).collect();
        chain.push(self.entry().to_string());
        chain.reverse();
        let object = self.object(key).cloned().unwrap_or_default();
        self.gate.diagnostic(Diagnostic { chain, ..diagnostic.at(&object) }, &object)
    }

    /// Readies a copy of an object for those who will show it.
    pub(crate) fn prepare_for_output(&self, object: &mut Node) {
        if self.is_made_up(object) {
            object.mark_made_up();
        }
        if !self.gate.shows_secrets() {
            self.gate.settle_masks(object);
        }
    }

    /// The same for `shown`, which is `real` with masks on what is written as a secret.
    pub(crate) fn prepare_masked_for_output(&self, real: &Node, shown: &mut Node) {
        if self.is_made_up(real) {
            shown.mark_made_up();
        }
        self.gate.mask_hashed_names(shown);
    }

    fn is_made_up(&self, object: &Node) -> bool {
        self.inputs.engine.options.mark_made_up
            && (self.placeholders.are_in(object) || (object.has_secrets() && any_text(object, &sops::is_encrypted)))
    }

    /// Readies a release for those who will show it.
    pub(crate) fn finish(&self, mut release: Release) -> Release {
        let key = release_key(&release.id);
        release.diagnostics = release.diagnostics.into_iter().map(|note| self.add_context(note, &key)).collect();
        release.status = release.status.map_reason(|reason| self.add_context(reason, &key));
        let rendered = release.resources.iter_mut().map(|resource| &mut resource.object);
        for object in rendered.chain([&mut release.object, &mut release.values]) {
            self.prepare_for_output(object);
        }
        release
    }
}
