//! The objects of one cluster that others can refer to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foresail_flux::{Mark, Source};
use foresail_yaml::{MASK, Node, Style, Text, Value};

use crate::fetch::SecretData;
use crate::live::Live;
use crate::secrets::sops;
use crate::stop::{Step, Stop};
use crate::{Code, Diagnostic, Kind, ObjectId, ObjectKey};

/// The length of the hash that kustomize puts after a generated name.
const HASH_LENGTH: usize = 10;

/// What an object is wanted for, in the order in which the walk gives up on missing ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Variables,
    Values,
    Source,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reference {
    pub need: Need,
    pub key: ObjectKey,
}

#[derive(Clone, Default)]
pub(crate) struct Index {
    objects: Arc<BTreeMap<ObjectKey, Node>>,
    /// Objects that are known ahead of the walk: the root's first build, and what an earlier pass found too late.
    expected: Arc<BTreeMap<ObjectKey, Node>>,
    /// On a real cluster, what it has answered.
    stand_ins: BTreeMap<ObjectKey, Node>,
    pub live: Option<Arc<dyn Live>>,
    /// Why the cluster gave no answer.
    unanswered: BTreeMap<ObjectKey, String>,
    /// Why an object that git has doesn't count.
    withheld: Arc<BTreeMap<ObjectKey, String>>,
    given_up: BTreeSet<Reference>,
    assumed_absent: Vec<ObjectKey>,
}

impl Index {
    pub(crate) fn new(stand_ins: &[Node], expected: BTreeMap<ObjectKey, Node>) -> Self {
        let stand_ins = stand_ins.iter().filter_map(|object| Some((ObjectKey::of(object)?, object.clone()))).collect();
        Self { stand_ins, expected: Arc::new(expected), ..Self::default() }
    }

    /// A copy that asks the cluster again for what a dependency may have made or changed since the walk.
    pub(crate) fn for_one_release(&self) -> Self {
        let (objects, expected) = (self.objects.clone(), self.expected.clone());
        let sources = self.stand_ins.iter().filter(|(key, _)| key.kind.is_flux());
        let stand_ins = sources.map(|(key, object)| (key.clone(), object.clone()));
        let mut copy =
            Self { objects, expected, stand_ins: stand_ins.collect(), live: self.live.clone(), ..Self::default() };
        copy.withheld = self.withheld.clone();
        // A chart's dependencies are fetched with the credentials of repositories that nothing refers to.
        for key in self.all(Kind::HelmRepository).flat_map(|(_, repository)| credential_keys(repository)) {
            copy.stand_ins.extend(self.stand_ins.get(&key).map(|secret| (key.clone(), secret.clone())));
        }
        copy
    }

    /// Takes the object from a real cluster, if there is one and it has it. It blocks.
    pub(crate) fn ask(&mut self, key: &ObjectKey) {
        match self.live.as_ref().filter(|_| !self.stand_ins.contains_key(key)).map(|live| live.object(key)) {
            Some(Ok(Some(object))) => drop(self.stand_ins.insert(key.clone(), object)),
            Some(Err(cause)) => drop(self.unanswered.insert(key.clone(), cause)),
            Some(Ok(None)) | None => {}
        }
    }

    pub(crate) fn note_unanswered(&mut self, key: ObjectKey, cause: String) {
        self.unanswered.insert(key, cause);
    }

    /// Notes why an object of git's is not added.
    pub(crate) fn withhold(&mut self, key: ObjectKey, reason: String) {
        Arc::make_mut(&mut self.withheld).entry(key).or_insert(reason);
    }

    /// On a real cluster, what would be unknown in a preview is an error.
    pub(crate) fn absent(&self, key: &ObjectKey) -> Diagnostic {
        let message = match self.withheld.get(key) {
            Some(reason) => format!("{key} is not in the cluster, and the one in git doesn't count: {reason}"),
            None => format!("{key} is neither in git nor in the cluster"),
        };
        Diagnostic::error(Code::UnknownObject, message)
    }

    /// Adds an object, unless its key is taken.
    pub(crate) fn insert(&mut self, key: ObjectKey, object: Node) {
        Arc::make_mut(&mut self.objects).entry(key).or_insert(object);
    }

    pub(crate) fn expect(&mut self, key: ObjectKey, object: Node) {
        if self.live.is_none() || !is_encrypted(&object) {
            Arc::make_mut(&mut self.expected).entry(key).or_insert(object);
        }
    }

    /// What is in git beats a stand-in, unless it is encrypted or [only a first version](Self::is_seed).
    pub(crate) fn get(&self, key: &ObjectKey) -> Option<&Node> {
        let in_git = self.objects.get(key).or_else(|| self.expected.get(key));
        match (self.stand_ins.get(key), in_git) {
            (stand_in, Some(seed)) if self.is_seed(key, seed) => {
                let is_absent =
                    !self.unanswered.contains_key(key) && self.given_up.iter().any(|asked| asked.key == *key);
                stand_in.or((is_absent && Mark::SsaIfNotPresent.is_on(seed)).then_some(seed))
            }
            (Some(stand_in), _) if in_git.is_none_or(is_encrypted) => Some(stand_in),
            _ => in_git,
        }
    }

    /// Whether it is data that Flux would not write over a real cluster's, which must therefore be asked first.
    fn is_seed(&self, key: &ObjectKey, in_git: &Node) -> bool {
        self.live.is_some() && !key.kind.is_flux() && is_left_to_cluster(in_git)
    }

    /// The object; none once it has been given up on; until then, a wait.
    pub(crate) fn require(&self, need: Need, key: &ObjectKey) -> Step<Option<&Node>> {
        if let Some(object) = self.get(key) {
            return Ok(Some(object));
        }
        if let Some(cause) = self.unanswered.get(key) {
            return Err(Diagnostic::error(Code::UnknownObject, cause).into());
        }
        let reference = Reference { need, key: key.clone() };
        if self.given_up.contains(&reference) { Ok(None) } else { Err(Stop::Missing(reference)) }
    }

    pub(crate) fn give_up(&mut self, reference: Reference) {
        self.ask(&reference.key);
        self.given_up.insert(reference);
    }

    pub(crate) fn has_given_up(&self) -> bool {
        !self.given_up.is_empty()
    }

    pub(crate) fn all(&self, kind: Kind) -> impl Iterator<Item = (&ObjectKey, &Node)> {
        let first = ObjectKey::new(kind, crate::ObjectId::new("", ""));
        self.objects.range(first..).take_while(move |(key, _)| key.kind == kind)
    }

    /// The object that may be meant by `key`, if that is absent: a near name in its namespace, that name with a
    /// generator's hash, or that name in another namespace.
    pub(crate) fn nearest(&self, key: &ObjectKey) -> Option<&ObjectId> {
        if self.get(key).is_some() {
            return None;
        }
        let ObjectId { namespace, name } = &key.id;
        let is_named_openly =
            |object: &Node| ["name", "namespace"].iter().all(|field| !object["metadata"][*field].has_secrets());
        let all = || self.all(key.kind).map(|(other, object)| (&other.id, object));
        let beside: Vec<&ObjectId> = all()
            .filter(|(id, object)| id.namespace == *namespace && is_named_openly(object))
            .map(|(id, _)| id)
            .collect();
        let near = crate::nearest(name, beside.iter().map(|id| id.name.as_str()));
        let is_hashed = |other: &str| {
            other.rsplit_once('-').is_some_and(|(stem, hash)| stem == name.as_str() && hash.len() == HASH_LENGTH)
        };
        let here =
            beside.iter().find(|id| Some(id.name.as_str()) == near).or(beside.iter().find(|id| is_hashed(&id.name)));
        here.copied()
            .or_else(|| all().find(|(id, object)| id.name == *name && is_named_openly(object)).map(|(id, _)| id))
    }

    /// Notes that the walk went on without `key`, though it did not wait for it.
    pub(crate) fn assume_absent(&mut self, key: ObjectKey) {
        self.assumed_absent.push(key);
    }

    /// The objects that were gone without and turned up after all, and the present form of those in `earlier`.
    pub(crate) fn found_late(&self, earlier: &BTreeMap<ObjectKey, Node>) -> BTreeMap<ObjectKey, Node> {
        let keys =
            self.given_up.iter().map(|reference| &reference.key).chain(&self.assumed_absent).chain(earlier.keys());
        keys.filter_map(|key| Some((key.clone(), self.objects.get(key).or(earlier.get(key))?.clone()))).collect()
    }
}

/// The Secrets that a source names.
pub(crate) fn credential_keys(source: &Node) -> impl Iterator<Item = ObjectKey> {
    Source(source).secret_ref().into_iter().chain(Source(source).cert_secret_ref())
}

/// Whether it is marked so that Flux never changes the cluster's copy.
pub(crate) fn is_left_to_cluster(object: &Node) -> bool {
    Mark::freezing(object).is_some()
}

fn is_encrypted(object: &Node) -> bool {
    data(object).values().any(|datum| datum.as_str().is_some_and(sops::is_encrypted))
}

/// The text under each key of a ConfigMap or a Secret. A Secret's is decoded and masked.
pub(crate) fn data(object: &Node) -> BTreeMap<Text, Node> {
    let entries = |field| object[field].entries().map(|(key, node)| (key.clone(), as_text(node)));
    if Kind::of(object) != Some(Kind::Secret) {
        return entries("data").collect();
    }
    let mut data: BTreeMap<Text, Node> = entries("data").map(|(key, node)| (key, decoded(node))).collect();
    data.extend(entries("stringData"));
    data.values_mut().for_each(|node| node.set_mask(MASK));
    data
}

pub(crate) fn credentials(secret: &Node) -> Option<SecretData> {
    let bytes = |(key, node): (Text, Node)| (key.to_string(), node.as_str().unwrap_or_default().as_bytes().to_vec());
    (!is_encrypted(secret)).then(|| data(secret).into_iter().map(bytes).collect())
}

/// Substitution can turn a ConfigMap's `"${N}"` into a number; what was meant is its text.
fn as_text(node: &Node) -> Node {
    let mut text = node.clone();
    match &node.value {
        Value::String(_) => {}
        Value::Null => text.value = Value::String(Text::new()),
        _ => text.value = Value::String(node.scalar_text().unwrap_or_default().as_ref().into()),
    }
    text
}

fn decoded(mut node: Node) -> Node {
    let encoded: String = node.as_str().unwrap_or_default().split(['\r', '\n']).collect();
    if let Ok(bytes) = STANDARD.decode(encoded) {
        node.value = Value::String(String::from_utf8_lossy(&bytes).as_ref().into());
        if node.style != Style::File {
            node.style = Style::None;
        }
    }
    node
}
