//! The walk: from an entry folder to a [`ClusterGraph`].
//!
//! Objects refer to each other across Kustomizations, in any order, and a chart can render a HelmRelease. Flux copes by
//! trying again until all is there, and so does the walk, in [`rounds`]:
//!
//! 1. Build every Kustomization whose inputs are in the index, and [`register`] what it applies. Repeat.
//! 2. Plan every release whose inputs are there.
//! 3. Look into the [`charts`] that may hold Flux objects or what is still missing. If any does, register it and go to 1.
//! 4. Give up on the missing objects of one [`Need`](crate::stop::Need), and go to 1. The [`Environment`] then says
//!    whether the cluster has them. Variables come first, since a build that goes on with placeholders may yet give the
//!    values or the source that another lacks.
//!
//! One such run is a *pass*. It can learn too late what it needed at the start: an object that it had given up on, the
//! version of Flux, the [`root`]'s own spec, or the flags of its [`controllers`]. The walk then starts over with that as a
//! [`PreviousPass`], until a pass learns nothing new. Nearly every repository needs one.

mod charts;
mod checked;
mod controllers;
mod register;
mod root;
mod rounds;
mod tenancy;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foresail_flux::{Controllers, FluxVersion, Kind, ObjectKey};
use foresail_kube::ObjectId;
use foresail_tree::TreePath;
use foresail_yaml::Node;

use crate::apis::Apis;
use crate::environment::{Environment, Preview};
use crate::graph::{ClusterGraph, Waits, WalkInputs};
use crate::index::Index;
use crate::unknown::Placeholders;
use crate::{ClusterSettings, Engine, Pair, Repository, Status, kustomization};

/// How often the walk starts over because something that it went on without turned up later.
const MAX_PASSES: usize = 6;

/// Grows a graph until nothing is left to build or to plan.
pub(crate) struct Walker<'a> {
    graph: &'a mut ClusterGraph,
    depth: Depth,
    /// What the next pass would do well to know from the start.
    learned: PreviousPass,
    permissions: tenancy::Permissions,
    /// Whether a Kustomization or a release has been added since the graph's `waits` were worked out.
    has_grown: bool,
}

/// How far a walk goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    /// Enough to find clusters.
    Kustomizations,
    Releases,
}

#[derive(Clone, Default, PartialEq)]
struct PreviousPass {
    /// Those that turned up after the walk had gone on without them.
    objects: BTreeMap<ObjectKey, Node>,
    flux_version: Option<FluxVersion>,
    /// The root's own spec, where a `FluxInstance` deeper in the tree gives it.
    root: Option<Node>,
    /// The root's `postBuild` once it has applied itself, where that differs from its file.
    root_post_build: Option<Node>,
    /// The controllers' flags, as far as the root's first build doesn't show them.
    controllers: Controllers,
}

impl Engine {
    /// Builds every Kustomization that `entry` leads to, and plans every release, as a preview.
    pub fn walk(&self, repository: &Repository, entry: &TreePath, settings: &ClusterSettings) -> ClusterGraph {
        self.walk_in(Arc::new(Preview), repository, entry, settings)
    }

    /// Walks the same cluster in two states of the repository, of which one may lack it.
    pub fn walk_both(&self, entry: &TreePath, sides: Pair<(&Repository, ClusterSettings)>) -> Pair<ClusterGraph> {
        // One after the other, the second finds most of its folders read.
        sides.sides().for_each(|(repository, _)| repository.list_ahead(&self.pool));
        let walk = |side: &Option<(&Repository, ClusterSettings)>| {
            side.as_ref().map(|(repository, settings)| self.walk(repository, entry, settings))
        };
        let (base, head) = self.side_by_side(|| walk(&sides.base), || walk(&sides.head));
        Pair { base, head }
    }

    /// As [`Engine::walk`], with `environment` as the source of all that git lacks.
    pub fn walk_in(
        &self,
        environment: Arc<dyn Environment>,
        repository: &Repository,
        entry: &TreePath,
        settings: &ClusterSettings,
    ) -> ClusterGraph {
        walk(&self.walk_inputs(environment, repository, entry, settings), BTreeMap::new())
    }

    /// The folders that a walk from `entry` reads, and those of the Kustomizations that it can't build.
    pub(crate) fn folders_reached(
        &self,
        repository: &Repository,
        entry: &TreePath,
        settings: &ClusterSettings,
    ) -> Vec<TreePath> {
        let inputs = self.walk_inputs(Arc::new(Preview), repository, entry, settings);
        let (graph, _) = pass(&inputs, &PreviousPass::default(), Depth::Kustomizations);
        let reads = || graph.kustomizations.values().map(|entry| &entry.read);
        let of_files = reads().flat_map(|read| &read.files).filter_map(|file| Some(file.rsplit_once('/')?.0));
        let folders: BTreeSet<&str> = reads().filter_map(|read| read.folder.as_deref()).chain(of_files).collect();
        let read = folders.into_iter().filter_map(|folder| TreePath::new(folder).ok());
        let unbuilt = graph.kustomizations().filter(|built| built.status != Status::Rendered);
        let unbuilt = unbuilt.filter_map(|built| kustomization::likely_folder(graph.scope(), &built.object));
        // A file at the root that a build happens to use doesn't make the whole repository its own.
        read.chain(unbuilt).filter(|folder| !folder.is_root()).chain([entry.clone()]).collect()
    }

    fn walk_inputs(
        &self,
        environment: Arc<dyn Environment>,
        repository: &Repository,
        entry: &TreePath,
        settings: &ClusterSettings,
    ) -> WalkInputs {
        repository.list_ahead(&self.pool);
        WalkInputs {
            engine: self.clone(),
            repository: repository.clone(),
            entry: entry.clone(),
            settings: Arc::new(settings.clone()),
            environment,
        }
    }
}

/// `expected` are objects that count as if git had them.
pub(crate) fn walk(inputs: &WalkInputs, expected: BTreeMap<ObjectKey, Node>) -> ClusterGraph {
    let mut previous = PreviousPass { objects: expected, ..PreviousPass::default() };
    for _ in 1..MAX_PASSES {
        let (graph, learned) = pass(inputs, &previous, Depth::Releases);
        if learned == previous {
            return graph;
        }
        tracing::debug!("walking {} again, with what was found too late", inputs.entry);
        previous = learned;
    }
    pass(inputs, &previous, Depth::Releases).0
}

/// The graph, and all that this pass and the earlier ones have learned.
fn pass(inputs: &WalkInputs, previous: &PreviousPass, depth: Depth) -> (ClusterGraph, PreviousPass) {
    let mut graph = empty_graph(inputs, previous);
    let mut walker = Walker { depth, ..Walker::new(&mut graph) };
    walker.find_root(previous);
    walker.complete();
    let learned = walker.all_learned(previous);
    (graph, learned)
}

fn empty_graph(inputs: &WalkInputs, previous: &PreviousPass) -> ClusterGraph {
    let settings = &inputs.settings;
    let mut apis = Apis::built_in(settings.kube_minor());
    settings.api_versions.iter().for_each(|name| apis.add_name(name));
    settings.stand_ins.iter().for_each(|object| apis.add_object(object));
    let bootstrap = ObjectId::new("flux-system", "flux-system");
    ClusterGraph {
        inputs: inputs.clone(),
        root: ObjectKey::new(Kind::Kustomization, bootstrap.clone()),
        root_source: ObjectKey::new(Kind::GitRepository, bootstrap),
        flux_version: settings.flux_version.or(previous.flux_version),
        controllers: Controllers::default(),
        index: Index::new(inputs.environment.clone(), &settings.stand_ins, previous.objects.clone()),
        placeholders: Placeholders::default(),
        gate: inputs.engine.gate(),
        apis,
        kustomizations: BTreeMap::new(),
        releases: BTreeMap::new(),
        waits: Waits::default(),
        looks_into_remote_charts: false,
        diagnostics: Vec::new(),
    }
}

impl<'a> Walker<'a> {
    pub(crate) fn new(graph: &'a mut ClusterGraph) -> Self {
        Self {
            graph,
            depth: Depth::Releases,
            learned: PreviousPass::default(),
            permissions: BTreeMap::new(),
            has_grown: false,
        }
    }

    fn is_live(&self) -> bool {
        self.graph.inputs.environment.is_live()
    }

    fn all_learned(self, previous: &PreviousPass) -> PreviousPass {
        let root_post_build = self.self_applied_post_build().or(previous.root_post_build.clone());
        let Self { graph, learned, .. } = self;
        let is_news =
            |found: &FluxVersion| graph.inputs.settings.flux_version.is_none() && Some(*found) != graph.flux_version;
        let controllers = learned.controllers.or(previous.controllers.clone());
        // Under another lockdown, other objects count.
        let objects = if controllers == previous.controllers {
            graph.index.found_late(&previous.objects)
        } else {
            BTreeMap::new()
        };
        PreviousPass {
            objects,
            flux_version: learned.flux_version.filter(is_news).or(previous.flux_version),
            root: learned.root.or(previous.root.clone()),
            root_post_build,
            controllers,
        }
    }
}
