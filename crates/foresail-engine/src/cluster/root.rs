//! The root Kustomization: the one that the entry folder holds for itself, or a made-up one.

use foresail_tree::TreePath;
use foresail_yaml::{Map, Node};

use super::{Applier, Cluster, Hindsight};
use crate::kustomization::{self, Unlisted};
use crate::object::text;
use crate::operator::instance;
use crate::scope::Scope;
use crate::{Kind, ObjectId, ObjectKey};

impl Cluster<'_> {
    /// Builds the entry folder with no spec, to learn the root's own, and queues the root.
    pub(super) fn find_root(&mut self, known: &Hindsight) {
        let mut implicit = self.implicit_root();
        let unlisted = if self.entry.is_root() { Unlisted::PickResources } else { Unlisted::AllResources };
        // A failure here is met again, and reported, when the root is built for good.
        // Nor is anything decrypted yet: the keys are named by the spec that is looked for.
        let scope = Scope { live: None, ..self.scope() };
        let first = self.engine.run_all(&[()], |()| kustomization::build(scope, &implicit, unlisted, &mut Vec::new()));
        let mut objects: Vec<Node> = first.into_iter().flatten().flat_map(|built| built.resources).collect();
        let instances = objects.iter().filter(|object| Kind::of(object) == Some(Kind::FluxInstance));
        objects.extend(instances.flat_map(instance::sync_objects).collect::<Vec<_>>());

        self.lock_down(&objects, &known.lockdown);
        self.flux_version = self.flux_version.or_else(|| objects.iter().find_map(instance::flux_version));
        let kustomizations = || objects.iter().filter(|object| Kind::of(object) == Some(Kind::Kustomization));
        let own = kustomizations().find(|object| ObjectId::of(object) == self.root.id);
        let own = own.or_else(|| kustomizations().find(|object| self.names_entry(object)));
        let mut own = own.or(known.root.as_ref()).cloned();
        if let Some(own) = &mut own {
            if let Some(post_build) = &known.root_post_build {
                *own.entry("spec").entry("postBuild") = post_build.clone();
            }
            self.root.id = ObjectId::of(own);
            self.home =
                ObjectKey::referenced(&own["spec"]["sourceRef"], &self.root.id.namespace).unwrap_or(self.home.clone());
        }
        // The root may read its own output.
        for object in objects {
            if let Some(key) = ObjectKey::of(&object).filter(|key| !key.kind.is_flux() || *key == self.home) {
                self.index.expect(key, object);
            }
        }
        if self.index.get(&self.home).is_none() {
            self.index.assume_absent(self.home.clone());
            if own.is_none() && self.prefer_live_home() {
                implicit = self.implicit_root();
            }
        }
        let root = match own {
            Some(own) => Applier::new(own, None),
            None => Applier { unlisted, ..Applier::new(implicit, None) },
        };
        self.appliers.insert(self.root.clone(), root);
    }

    /// The root substitutes in its own spec too, so one of its variables can be made of others.
    pub(super) fn self_applied_post_build(&self) -> Option<Node> {
        let root = self.appliers.get(&self.root)?.built.as_ref()?;
        // A namesake that builds something else is another spec, whose variables don't go with this one's path.
        let is_itself = |object: &&Node| {
            ObjectKey::of(object).as_ref() == Some(&self.root)
                && ["path", "sourceRef"].into_iter().all(|field| object["spec"][field] == root.object["spec"][field])
        };
        let applied = root.resources.iter().find(is_itself)?;
        let [before, after] = [&root.object, applied].map(|object| &object["spec"]["postBuild"]);
        (before["substitute"] != after["substitute"] && !before.is_null()).then(|| after.clone())
    }

    /// `path: ./` is common in other repositories' Kustomizations too, so at the root it proves nothing alone.
    pub(super) fn names_entry(&self, kustomization: &Node) -> bool {
        let spec = &kustomization["spec"];
        let is_bootstrap = || {
            text(&spec["sourceRef"]["name"]) == Some("flux-system")
                || kustomization.origin.as_ref().is_some_and(|origin| origin.file.name().ends_with("gotk-sync.yaml"))
        };
        TreePath::new(text(&spec["path"]).unwrap_or(".")).as_ref() == Ok(&self.entry)
            && (!self.entry.is_root() || is_bootstrap())
    }

    fn implicit_root(&self) -> Node {
        let map = |fields: Vec<(&str, Node)>| Node::from(fields.into_iter().collect::<Map>());
        let ObjectId { namespace, name } = self.root.id.clone();
        // The entry is a path of the repository; a mapped source starts further down.
        let inside = match self.settings.sources.get(&self.home) {
            Some(crate::SourceMapping::Folder(folder)) => self.entry.strip_prefix(folder),
            _ => None,
        };
        let source = map(vec![("kind", self.home.kind.as_str().into()), ("name", self.home.id.name.clone().into())]);
        let path = inside.unwrap_or(self.entry.clone()).to_string();
        map(vec![
            ("apiVersion", format!("{}/v1", Kind::Kustomization.group()).into()),
            ("kind", Kind::Kustomization.as_str().into()),
            ("metadata", map(vec![("name", name.into()), ("namespace", namespace.into())])),
            ("spec", map(vec![("path", path.into()), ("prune", true.into()), ("sourceRef", source)])),
        ])
    }
}
