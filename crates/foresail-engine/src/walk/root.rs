//! The root Kustomization: the one that the entry folder holds for itself, or one that stands for the folder.

use foresail_flux::{self as flux, FluxVersion, Kind, ObjectKey, PostBuild};
use foresail_kube::ObjectId;
use foresail_tree::TreePath;
use foresail_yaml::Node;

use super::{PreviousPass, Walker};
use crate::SourceMapping;
use crate::environment::{Presence, Preview};
use crate::graph::KustomizationEntry;
use crate::kustomization::{self, Unlisted};
use crate::operator::instance;
use crate::scope::Scope;
use crate::stop::{Need, Stop};

impl Walker<'_> {
    /// Builds the entry folder with no spec, to learn the root's own, and queues the root.
    pub(super) fn find_root(&mut self, previous: &PreviousPass) {
        let unlisted = if self.graph.entry().is_root() { Unlisted::PickResources } else { Unlisted::AllResources };
        let objects = self.build_entry_folder(unlisted);
        self.set_up_controllers(&objects, &previous.controllers);
        self.graph.flux_version = self.graph.flux_version.or_else(|| objects.iter().find_map(FluxVersion::shown_by));

        let own = self.own_root(&objects, previous);
        let graph = &mut *self.graph;
        if let Some(own) = &own {
            graph.root.id = ObjectId::of(own);
            if let Some(source) = flux::Kustomization(own).source_ref().key() {
                graph.root_source = source;
            }
        }
        // The root may read its own output.
        for object in objects {
            if let Some(key) = ObjectKey::of(&object).filter(|key| !key.kind.is_flux() || *key == graph.root_source) {
                graph.index.expect(key, object);
            }
        }
        if graph.index.get(&graph.root_source).is_none() {
            graph.index.assume_absent(graph.root_source.clone());
            if own.is_none() {
                self.yield_root_source();
            }
        }
        let root = match own {
            Some(own) => KustomizationEntry::new(own, None),
            None => KustomizationEntry { unlisted, ..KustomizationEntry::new(self.implicit_root(), None) },
        };
        self.graph.kustomizations.insert(self.graph.root.clone(), root);
    }

    /// A failure here is met again, and reported, when the root is built for good.
    fn build_entry_folder(&self, unlisted: Unlisted) -> Vec<Node> {
        let implicit = self.implicit_root();
        // The keys are named by the spec that is being looked for, so nothing can be decrypted yet.
        let scope = Scope { environment: &Preview, ..self.graph.scope() };
        let built = scope.engine.run(|| kustomization::build(scope, &implicit, unlisted, &mut Vec::new()));
        let mut objects = built.map(|built| built.resources).unwrap_or_default();
        let instances = objects.iter().filter(|object| Kind::of(object) == Some(Kind::FluxInstance));
        objects.extend(instances.flat_map(instance::sync_objects).collect::<Vec<_>>());
        objects
    }

    fn own_root(&self, objects: &[Node], previous: &PreviousPass) -> Option<Node> {
        let kustomizations = || objects.iter().filter(|object| Kind::of(object) == Some(Kind::Kustomization));
        let by_name = kustomizations().find(|object| ObjectId::of(object) == self.graph.root.id);
        let by_path = || kustomizations().find(|object| self.names_entry(object));
        let mut own = by_name.or_else(by_path).or(previous.root.as_ref())?.clone();
        if let Some(post_build) = &previous.root_post_build {
            flux::set_post_build(&mut own, PostBuild(post_build));
        }
        Some(own)
    }

    /// An implicit root reads this repository, but others who name its source mean the one in the cluster. If there is
    /// one, the root's source gets a name that nothing else can have.
    fn yield_root_source(&mut self) {
        let graph = &mut *self.graph;
        if graph.inputs.settings.sources.contains_key(&graph.root_source) {
            return;
        }
        graph.index.ask(&graph.root_source);
        let is_taken = matches!(
            graph.index.require(Need::Source, &graph.root_source),
            Ok(Presence::Found(_)) | Err(Stop::Ended(_))
        );
        if is_taken {
            graph.root_source.id.name = "(this repository)".into();
        }
    }

    /// The root substitutes in its own spec too, so one of its variables can be made of others.
    pub(super) fn self_applied_post_build(&self) -> Option<Node> {
        let root = self.graph.kustomizations.get(&self.graph.root)?.built.as_ref()?;
        let written = flux::Kustomization(&root.object);
        // A namesake that builds something else is another spec, whose variables don't go with this one's path.
        let is_itself = |object: &&Node| {
            ObjectKey::of(object).as_ref() == Some(&root.key) && flux::Kustomization(object).has_same_location(written)
        };
        let before = written.post_build();
        let after = flux::Kustomization(root.resources.iter().find(is_itself)?).post_build();
        (before.substitute_node() != after.substitute_node() && !before.node().is_null()).then(|| after.node().clone())
    }

    /// `path: ./` is common in other repositories' Kustomizations too, so at the root it proves nothing alone.
    pub(super) fn names_entry(&self, object: &Node) -> bool {
        let kustomization = flux::Kustomization(object);
        let is_bootstrap = || {
            kustomization.source_ref().id().name == "flux-system"
                || object.origin.as_ref().is_some_and(|origin| origin.file.name().ends_with("gotk-sync.yaml"))
        };
        let entry = self.graph.entry();
        TreePath::new(kustomization.path()).as_ref() == Ok(entry) && (!entry.is_root() || is_bootstrap())
    }

    fn implicit_root(&self) -> Node {
        let graph = &*self.graph;
        // The entry is a path of the repository; a mapped source starts further down.
        let inside = match graph.inputs.settings.sources.get(&graph.root_source) {
            Some(SourceMapping::Folder(folder)) => graph.entry().strip_prefix(folder),
            _ => None,
        };
        let path = inside.as_ref().unwrap_or(graph.entry());
        flux::folder_kustomization(&graph.root.id, &graph.root_source, &path.to_string())
    }
}
