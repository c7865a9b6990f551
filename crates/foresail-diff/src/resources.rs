//! Pairs the objects of two sides.

use std::collections::{BTreeMap, BTreeSet};

use foresail_engine::Role;
use foresail_kube::ResourceId;
use foresail_kube::names::without_hash;
use foresail_yaml::{Node, Path, Segment};

use crate::fields::{self, Delta, is_anew};
use crate::objects::{shown_id, text};
use crate::{ChangeKind, Field, Resource};

/// An object, with its real values, and how Helm treats it.
pub(crate) type Object<'a> = (&'a Node, Role);

/// An object that differs, with its real values and its masks spread.
#[derive(Debug)]
pub(crate) struct Changed {
    id: ResourceId,
    pub(crate) old: Option<Node>,
    pub(crate) new: Option<Node>,
    pub(crate) role: Role,
    /// Empty unless both sides have the object.
    pub(crate) deltas: Vec<Delta>,
}

/// The objects that differ, sorted.
pub(crate) fn compare(old: &[Object<'_>], new: &[Object<'_>]) -> Vec<Changed> {
    type Slot<'a> = [Option<Object<'a>>; 2];
    // Hooks may share a name, so each identity counts its objects. What becomes a hook leaves Helm's manifest.
    let mut slots: BTreeMap<(ResourceId, bool, usize), Slot<'_>> = BTreeMap::new();
    for (side, objects) in [old, new].into_iter().enumerate() {
        let mut counts = BTreeMap::new();
        for &object in objects {
            let id = ResourceId::stored(object.0);
            let is_hook = object.1 == Role::Hook;
            let count = counts.entry((id.clone(), is_hook)).and_modify(|count| *count += 1).or_insert(0);
            slots.entry((id, is_hook, *count)).or_default()[side] = Some(object);
        }
    }
    let mut generated: BTreeMap<ResourceId, Vec<Slot<'_>>> = BTreeMap::new();
    let mut pairs = Vec::new();
    // A hook that each revision names anew is told by the template that makes it.
    let template = |object: &Node| Some(object.origin.as_ref()?.file.name().rsplit_once("templates/")?.1.to_owned());
    let renamed = new.iter().filter(|(object, role)| *role == Role::Hook && is_anew(&object["metadata"]["name"]));
    let renamed: BTreeSet<String> = renamed.filter_map(|(object, _)| template(object)).collect();
    for ((id, is_hook, _), slot) in slots {
        let made_by = slot
            .iter()
            .flatten()
            .find_map(|(object, _)| template(object).filter(|name| is_hook && renamed.contains(name)));
        let stem = match made_by {
            Some(name) => Some(ResourceId { name: name.into(), ..id }),
            None => unhashed(id),
        };
        match stem.filter(|_| slot.iter().any(Option::is_none)) {
            Some(stem) => generated.entry(stem).or_default().push(slot),
            None => pairs.push(slot),
        }
    }
    for versions in generated.into_values() {
        match versions[..] {
            [[Some(old), None], [None, Some(new)]] | [[None, Some(new)], [Some(old), None]] => {
                pairs.push([Some(old), Some(new)]);
            }
            _ => pairs.extend(versions),
        }
    }
    let mut changed: Vec<Changed> = pairs.into_iter().filter_map(|[old, new]| Changed::between(old, new)).collect();
    changed.sort_by(|a, b| a.id().cmp(b.id()));
    changed
}

/// The identity of a generated ConfigMap or Secret without kustomize's hash.
fn unhashed(id: ResourceId) -> Option<ResourceId> {
    let name = without_hash(&id.name).filter(|_| matches!(id.built_in_kind(), "ConfigMap" | "Secret"))?.into();
    Some(ResourceId { name, ..id })
}

impl Changed {
    fn between(old: Option<Object<'_>>, new: Option<Object<'_>>) -> Option<Self> {
        let deltas = match old.zip(new) {
            Some((old, new)) => {
                let mut deltas = fields::of_objects(old.0, new.0);
                // Two objects with one identity differ in their namespaces only if the server ignores those.
                deltas.retain(|delta| !delta.is_under(&["metadata", "namespace"]));
                Some(deltas).filter(|deltas| !deltas.is_empty())?
            }
            None => Vec::new(),
        };
        let role = new.or(old)?.1;
        let [old, new] = [old, new].map(|side| side.map(|(object, _)| object.with_masks_spread()));
        Some(Self { id: ResourceId::stored(new.as_ref().or(old.as_ref())?), role, old, new, deltas })
    }

    /// The head's object, or the base's if it is removed.
    pub(crate) fn latest(&self) -> &Node {
        self.new.as_ref().or(self.old.as_ref()).expect("one side has the object")
    }

    pub(crate) fn id(&self) -> &ResourceId {
        &self.id
    }

    /// Both sides, if the cluster's object is updated in place.
    pub(crate) fn updated(&self) -> Option<(&Node, &Node)> {
        let is_renamed = self.deltas.iter().any(|delta| delta.is_under(&["metadata", "name"]));
        self.old.as_ref().zip(self.new.as_ref()).filter(|_| !is_renamed)
    }

    /// The base's object, if the head has none.
    pub(crate) fn removed(&self) -> Option<&Node> {
        self.old.as_ref().filter(|_| self.new.is_none())
    }

    /// What a report lists: the deltas, or the top-level fields of an object that only one side has.
    pub(crate) fn listed(&self) -> Vec<Delta> {
        if self.old.is_some() && self.new.is_some() {
            return self.deltas.clone();
        }
        let mut object = self.latest().clone();
        let schemas = take_schemas(&mut object);
        let top_level =
            object.entries().filter(|(key, node)| !matches!(key.as_str(), "apiVersion" | "kind") && !node.is_null());
        let mut parts: Vec<(Path, Node)> =
            top_level.map(|(key, node)| (Path::from_iter([key]), node.clone())).collect();
        parts.sort_by_key(|(path, _)| (path.segments() != [Segment::from("metadata")], path.clone()));
        let one_sided = |(path, node): (Path, Node)| {
            let shown_path = self.latest().shown_path(&path);
            let delta = match self.new {
                Some(_) => Delta::new(path, None, Some(node)),
                None => Delta::new(path, Some(node), None),
            };
            delta.shown_at(shown_path)
        };
        parts.into_iter().chain(schemas).map(one_sided).collect()
    }

    pub(crate) fn to_resource(&self, fields: Vec<Field>, applied: bool) -> Resource {
        let id = shown_id(self.latest());
        Resource {
            api_version: text(&self.latest()["apiVersion"]).to_string(),
            kind: id.kind.to_string(),
            namespace: Some(id.namespace.to_string()).filter(|namespace| !namespace.is_empty()),
            name: id.name.to_string(),
            change: ChangeKind::between(&self.old, &self.new),
            applied,
            fields,
        }
    }
}

/// Takes a CRD's schemas out of it, so that they can be folded.
fn take_schemas(object: &mut Node) -> Vec<(Path, Node)> {
    if !ResourceId::of(object).is_definition() {
        return Vec::new();
    }
    let versions = object.get_mut("spec").and_then(|spec| spec.get_mut("versions")?.as_list_mut());
    let take = |version: &mut Node| {
        let select = Segment::Select { key: "name".into(), value: text(&version["name"]).shown().into() };
        let path = Path::from_iter(["spec", "versions"]).join(select).join("schema");
        Some((path, version.as_map_mut()?.remove("schema")?))
    };
    versions.into_iter().flat_map(|versions| versions.make_mut()).filter_map(take).collect()
}
