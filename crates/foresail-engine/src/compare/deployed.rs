//! `lookup` in a forecast, where the base stands for the cluster.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foresail_flux::Kind;
use foresail_helm::{DeletePolicy, Lookup};
use foresail_kube::apis::seems_cluster_scoped;
use foresail_kube::{ResourceId, group_of};
use foresail_runtime::lock;
use foresail_yaml::{MASK, Map, Node, Text};

use crate::graph::ClusterGraph;
use crate::nodes::any_text;
use crate::secrets::sops;
use crate::secrets::written::mask_secret_data;
use crate::{Release, Role};

/// What the base's Kustomizations apply, and the stand-ins, by group and kind.
///
/// Which other releases have been rendered varies with the shard and the cache, so their objects are not among them.
pub(super) struct Surroundings<'a>(HashMap<[Text; 2], Vec<&'a Node>>);

impl<'a> Surroundings<'a> {
    pub(super) fn of(base: &'a ClusterGraph) -> Self {
        let mut objects: HashMap<_, Vec<_>> = HashMap::new();
        let applied = base.kustomizations().flat_map(|built| &built.resources);
        // What is encrypted can't be read, so a stand-in for it is all that is known.
        for object in applied.filter(|object| !is_encrypted(object)).chain(&base.inputs.settings.stand_ins) {
            let ResourceId { group, kind, .. } = ResourceId::of(object);
            objects.entry([group, kind]).or_default().push(object);
        }
        Self(objects)
    }
}

fn is_encrypted(object: &Node) -> bool {
    Kind::of(object) == Some(Kind::Secret) && any_text(object, &sops::is_encrypted)
}

/// The cluster as one release sees it.
pub(super) struct Deployed<'a> {
    surroundings: &'a (dyn Fn() -> &'a Surroundings<'a> + Sync),
    /// The revision that is upgraded.
    own: Option<&'a Release>,
    /// The release as a first install. What that makes, and `own` lacks, is known not to exist.
    coming: &'a Release,
    doubts: Mutex<Doubts>,
}

/// Where the answers may differ from a real cluster's.
#[derive(Default)]
pub(super) struct Doubts {
    /// What may exist outside git.
    pub unanswered: BTreeSet<String>,
    /// Whether an object was found without its status, and whatever else controllers add.
    pub has_partial: bool,
}

impl<'a> Deployed<'a> {
    pub(super) fn new(
        surroundings: &'a (dyn Fn() -> &'a Surroundings<'a> + Sync),
        own: Option<&'a Release>,
        coming: &'a Release,
    ) -> Self {
        Self { surroundings, own, coming, doubts: Mutex::default() }
    }

    pub(super) fn take_doubts(&self) -> Doubts {
        std::mem::take(&mut lock(&self.doubts))
    }

    fn own_objects(&self, fits: &impl Fn(&Node) -> bool) -> Vec<Node> {
        let Some(own) = self.own else { return Vec::new() };
        let stays = |object: &Node, role| role != Role::Hook || !DeletePolicy::HookSucceeded.holds_for(object);
        let found = own.resources.iter().filter(|found| fits(&found.object) && stays(&found.object, found.role));
        // A value that the chart made up is no secret, and a chart may need it whole, such as a key to sign with.
        let traced = |object: &'a Node| own.traced_secrets.iter().find(|secret| *secret == object).unwrap_or(object);
        found.map(|found| own.as_marked(traced(&found.object), found.role)).collect()
    }
}

impl Lookup for Deployed<'_> {
    fn lookup(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Result<Option<Node>, String> {
        let group = group_of(api_version);
        let fits = |object: &Node| {
            let id = ResourceId::of(object);
            let is_there = namespace.is_empty() || id.namespace == namespace || seems_cluster_scoped(object);
            id.is(group, kind) && is_there && (name.is_empty() || id.name == name)
        };
        let mut found = self.own_objects(&fits);
        let others = (self.surroundings)().0.get(&[group.into(), kind.into()]).into_iter().flatten();
        found.extend(others.filter(|object| fits(object)).map(|object| {
            let mut object = Node::clone(object);
            mask_secret_data(&mut object);
            object
        }));
        let mut doubts = lock(&self.doubts);
        doubts.has_partial |=
            found.iter().any(|object| !matches!(Kind::of(object), Some(Kind::Secret | Kind::ConfigMap)));
        let mut found = found.into_iter().map(as_stored);
        if name.is_empty() {
            doubts.unanswered.insert(format!("each {kind}"));
            return Ok(Some(Map::from_iter([("items", found.collect::<Node>())]).into()));
        }
        let found = found.next();
        if found.is_none() && !self.coming.resources.iter().any(|resource| fits(&resource.object)) {
            doubts.unanswered.insert(ResourceId::new(api_version, kind, namespace, name).to_string());
        }
        Ok(found)
    }
}

/// The server moves a Secret's `stringData` into its `data`.
fn as_stored(mut object: Node) -> Node {
    if Kind::of(&object) != Some(Kind::Secret) {
        return object;
    }
    let plain = object.make_map().remove("stringData").unwrap_or_default().with_masks_spread();
    for (key, value) in plain.entries() {
        let mut encoded = Node::from(STANDARD.encode(value.scalar_text().unwrap_or_default().as_bytes()));
        if value.has_secrets() {
            encoded.set_mask(MASK);
        }
        object.entry("data").make_map().insert(key.clone(), encoded);
    }
    object
}
