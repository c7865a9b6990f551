//! The objects of one cluster that others can refer to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foresail_flux::fetch::SecretData;
use foresail_flux::{Kind, Mark, ObjectKey, Source};
use foresail_kube::ObjectId;
use foresail_yaml::{MASK, Node, Style, Text, Value};

use crate::environment::{Environment, Presence};
use crate::secrets::sops;
use crate::stop::{MissingObject, Need, Step, Stop};
use crate::{Code, Diagnostic};

#[derive(Clone)]
pub(crate) struct Index {
    environment: Arc<dyn Environment>,
    objects: Arc<BTreeMap<ObjectKey, Node>>,
    /// Objects that are known ahead of the walk: the root's first build, and what an earlier pass found too late.
    expected: Arc<BTreeMap<ObjectKey, Node>>,
    /// Why an object that git has doesn't count.
    withheld: Arc<BTreeMap<ObjectKey, String>>,
    beyond_git: BeyondGit,
}

/// What has been learned of objects that git lacks.
#[derive(Clone, Default)]
struct BeyondGit {
    /// The stand-ins of a preview, or what a real cluster has answered.
    found: BTreeMap<ObjectKey, Node>,
    absent: BTreeSet<ObjectKey>,
    /// Why the cluster gave no answer.
    unanswered: BTreeMap<ObjectKey, String>,
    given_up: BTreeSet<MissingObject>,
    assumed_absent: Vec<ObjectKey>,
}

impl Index {
    pub(crate) fn new(
        environment: Arc<dyn Environment>,
        stand_ins: &[Node],
        expected: BTreeMap<ObjectKey, Node>,
    ) -> Self {
        let found = stand_ins.iter().filter_map(|object| Some((ObjectKey::of(object)?, object.clone()))).collect();
        Self {
            environment,
            objects: Arc::default(),
            expected: Arc::new(expected),
            withheld: Arc::default(),
            beyond_git: BeyondGit { found, ..BeyondGit::default() },
        }
    }

    /// A copy that asks the cluster again for what a dependency may have made or changed since the walk.
    pub(crate) fn for_one_release(&self) -> Self {
        // A chart's dependencies are fetched with the credentials of repositories that nothing refers to.
        let credentials: BTreeSet<ObjectKey> =
            self.all(Kind::HelmRepository).flat_map(|(_, repository)| credential_keys(repository)).collect();
        let lasting = self.beyond_git.found.iter().filter(|(key, _)| key.kind.is_flux() || credentials.contains(key));
        let found = lasting.map(|(key, object)| (key.clone(), object.clone())).collect();
        Self { beyond_git: BeyondGit { found, ..BeyondGit::default() }, ..self.clone() }
    }

    /// Asks the environment for an object. It may block.
    pub(crate) fn ask(&mut self, key: &ObjectKey) {
        let learned = &mut self.beyond_git;
        if learned.found.contains_key(key) {
            return;
        }
        match self.environment.object(key) {
            Ok(Presence::Found(object)) => drop(learned.found.insert(key.clone(), object)),
            Ok(Presence::Absent) => drop(learned.absent.insert(key.clone())),
            Ok(Presence::Unknown) => {}
            Err(cause) => drop(learned.unanswered.insert(key.clone(), cause)),
        }
    }

    pub(crate) fn note_unanswered(&mut self, key: ObjectKey, cause: String) {
        self.beyond_git.unanswered.insert(key, cause);
    }

    /// Notes why an object of git's is not added.
    pub(crate) fn withhold(&mut self, key: ObjectKey, reason: String) {
        Arc::make_mut(&mut self.withheld).entry(key).or_insert(reason);
    }

    /// The failure of what needs an object that is [`Presence::Absent`].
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
        // On a real cluster, the walk will come to its decrypted form.
        if !self.environment.is_live() || !is_encrypted(&object) {
            Arc::make_mut(&mut self.expected).entry(key).or_insert(object);
        }
    }

    /// What is in git beats a stand-in, unless it is encrypted or [only a first version](Self::is_seed).
    pub(crate) fn get(&self, key: &ObjectKey) -> Option<&Node> {
        let in_git = self.objects.get(key).or_else(|| self.expected.get(key));
        match (self.beyond_git.found.get(key), in_git) {
            (found, Some(seed)) if self.is_seed(key, seed) => {
                let is_created = self.beyond_git.absent.contains(key)
                    && !self.beyond_git.unanswered.contains_key(key)
                    && Mark::SsaIfNotPresent.is_on(seed);
                found.or(is_created.then_some(seed))
            }
            (Some(found), _) if in_git.is_none_or(is_encrypted) => Some(found),
            _ => in_git,
        }
    }

    /// Whether it is data that Flux would not write over a real cluster's, which must therefore be asked first.
    fn is_seed(&self, key: &ObjectKey, in_git: &Node) -> bool {
        self.environment.is_live() && !key.kind.is_flux() && Mark::freezing(in_git).is_some()
    }

    /// Git may yet turn out to have the object, so this is a wait until the walk has given up on it.
    pub(crate) fn require(&self, need: Need, key: &ObjectKey) -> Step<Presence<&Node>> {
        if let Some(object) = self.get(key) {
            return Ok(Presence::Found(object));
        }
        if let Some(cause) = self.beyond_git.unanswered.get(key) {
            return Err(Diagnostic::error(Code::UnknownObject, cause).into());
        }
        let missing = MissingObject { need, key: key.clone() };
        if !self.beyond_git.given_up.contains(&missing) {
            return Err(Stop::Missing(missing));
        }
        Ok(if self.beyond_git.absent.contains(key) { Presence::Absent } else { Presence::Unknown })
    }

    pub(crate) fn give_up(&mut self, missing: MissingObject) {
        self.ask(&missing.key);
        self.beyond_git.given_up.insert(missing);
    }

    pub(crate) fn given_up(&self) -> impl Iterator<Item = &MissingObject> {
        self.beyond_git.given_up.iter()
    }

    pub(crate) fn all(&self, kind: Kind) -> impl Iterator<Item = (&ObjectKey, &Node)> {
        let first = ObjectKey::new(kind, ObjectId::new("", ""));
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
        let near = foresail_compat::nearest(name, beside.iter().map(|id| id.name.as_str()));
        let is_hashed = |other: &str| foresail_kube::names::without_hash(other) == Some(name.as_str());
        let here =
            beside.iter().find(|id| Some(id.name.as_str()) == near).or(beside.iter().find(|id| is_hashed(&id.name)));
        here.copied()
            .or_else(|| all().find(|(id, object)| id.name == *name && is_named_openly(object)).map(|(id, _)| id))
    }

    /// Notes that the walk went on without `key`, though it did not wait for it.
    pub(crate) fn assume_absent(&mut self, key: ObjectKey) {
        self.beyond_git.assumed_absent.push(key);
    }

    /// The objects that were gone without and turned up after all, and the present form of those in `earlier`.
    pub(crate) fn found_late(&self, earlier: &BTreeMap<ObjectKey, Node>) -> BTreeMap<ObjectKey, Node> {
        let given_up = self.beyond_git.given_up.iter().map(|missing| &missing.key);
        let keys = given_up.chain(&self.beyond_git.assumed_absent).chain(earlier.keys());
        keys.filter_map(|key| Some((key.clone(), self.objects.get(key).or(earlier.get(key))?.clone()))).collect()
    }
}

/// The Secrets that a source names.
pub(crate) fn credential_keys(source: &Node) -> impl Iterator<Item = ObjectKey> {
    let source = Source(source);
    [source.secret_ref(), source.cert_secret_ref(), source.proxy_secret_ref()].into_iter().flatten()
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

/// The data of a ConfigMap or a Secret as bytes, since a key or a certificate needn't be text.
pub(crate) fn bytes_by_key(object: &Node) -> BTreeMap<String, Vec<u8>> {
    let [encoded, plain] =
        if Kind::of(object) == Some(Kind::ConfigMap) { ["binaryData", "data"] } else { ["data", "stringData"] };
    let text = |node: &Node| as_text(node).as_str().unwrap_or_default().as_bytes().to_vec();
    let encoded = object[encoded].entries().map(|(key, node)| (key, from_base64(node).unwrap_or_else(|| text(node))));
    let plain = object[plain].entries().map(|(key, node)| (key, text(node)));
    encoded.chain(plain).map(|(key, bytes)| (key.to_string(), bytes)).collect()
}

/// A Secret's data. None if it is encrypted.
pub(crate) fn credentials(secret: &Node) -> Option<SecretData> {
    (!is_encrypted(secret)).then(|| bytes_by_key(secret).into_iter().collect())
}

fn from_base64(node: &Node) -> Option<Vec<u8>> {
    STANDARD.decode(node.scalar_text()?.replace(['\r', '\n'], "")).ok()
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
    if let Some(bytes) = from_base64(&node) {
        node.value = Value::String(String::from_utf8_lossy(&bytes).as_ref().into());
        if node.style != Style::File {
            node.style = Style::None;
        }
    }
    node
}
