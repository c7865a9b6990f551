use std::collections::{HashSet, VecDeque};

use foresail_yaml::{Node, Origin, Text, kustomize};

use crate::config::{FieldSpec, FieldSpecs, Missing, Visitor};
use crate::error::{At, ErrorKind, Result, invalid, mismatch};
use crate::id::Id;
use crate::scalar::{as_texts, is_text, reads_as_text, text_of};
use crate::schema::Schemas;
use crate::transform::shared::Shared;

/// A resource on its way through a build.
#[derive(Clone)]
pub(crate) struct Resource {
    pub(crate) node: Node,
    /// Kept current by [`Resources::edit`](crate::resources::Resources::edit).
    pub(crate) id: Id,
    pub(crate) history: History,
    /// The `vars` that take their value from it.
    pub(crate) variables: Vec<Text>,
    pub(crate) shared: Vec<Shared>,
    /// Whether kustomize has passed it through JSON, which forgets quotes.
    pub(crate) was_json: bool,
    /// The keys that a generator wrote without quotes, and that therefore are no text.
    bare_keys: Vec<Text>,
}

/// What kustomize keeps in a resource's annotations during a build.
#[derive(Clone, Default)]
pub(crate) struct History {
    /// Its ids before each change, oldest first.
    pub(crate) earlier: Vec<Id>,
    pub(crate) prefixes: Vec<Text>,
    pub(crate) suffixes: Vec<Text>,
    pub(crate) is_generated: bool,
    pub(crate) needs_hash: bool,
}

impl History {
    pub(crate) fn is_empty(&self) -> bool {
        self.earlier.is_empty() && !self.is_generated && !self.needs_hash
    }
}

impl Resource {
    pub(crate) fn new(node: Node, schemas: &Schemas) -> Self {
        let needs_hash = node["metadata"]["annotations"][NEEDS_HASH].as_str() == Some("enabled");
        let history = History { needs_hash, ..History::default() };
        Self {
            id: Id::of(&node, schemas),
            node,
            history,
            variables: Vec::new(),
            shared: Vec::new(),
            was_json: false,
            bare_keys: Vec::new(),
        }
    }

    pub(crate) fn original_id(&self) -> &Id {
        self.history.earlier.first().unwrap_or(&self.id)
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &Id> {
        self.history.earlier.iter().chain([&self.id])
    }

    /// Notes the current id before a change, so that references to it can follow.
    pub(crate) fn remember_id(&mut self) {
        if self.history.earlier.last() != Some(&self.id) {
            self.history.earlier.push(Id { namespace: self.id.scope().into(), ..self.id.clone() });
        }
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<Text> {
        self.node["metadata"]["annotations"].get(key).map(text_of)
    }

    /// Builds the annotations anew from their text, as kustomize does whenever it sets them as a whole.
    pub(crate) fn rewrite_annotations(&mut self) {
        tidy_metadata(&mut self.node, "annotations", |_| false);
        self.shared.iter_mut().for_each(|shared| shared.release("metadata/annotations"));
    }

    fn generated_entries(&self) -> impl Iterator<Item = (&Text, &Node)> {
        [&self.node["data"], &self.node["binaryData"], &self.node["metadata"]["labels"]]
            .into_iter()
            .flat_map(Node::entries)
    }

    /// Notes that a generator has written all its keys anew.
    pub(crate) fn note_generated_keys(&mut self) {
        self.bare_keys =
            self.generated_entries().map(|(key, _)| key).filter(|key| !reads_as_text(key)).cloned().collect();
    }

    /// kustomize fails on a key such as `8080` only when it makes JSON of the resource, so an overlay can still drop it.
    pub(crate) fn check_generated_keys(&self) -> Result<()> {
        if self.bare_keys.is_empty() {
            return Ok(());
        }
        let bare: HashSet<_> = self.bare_keys.iter().collect();
        self.generated_entries().find(|(key, _)| bare.contains(key)).map_or(Ok(()), |(key, value)| {
            let key = if value.has_secret_key() { foresail_yaml::MASK } else { key };
            Err(invalid(format!("kustomize can't generate the key `{key}`, which doesn't read as text; rename it"))
                .at(value))
        })
    }

    /// A copy to take fields from, with the masks of [`Options::mask_secrets`](crate::Options::mask_secrets).
    pub(crate) fn as_source(&self, mask_secrets: Option<fn(&mut Node)>) -> Self {
        let mut source = self.clone();
        if let Some(mask) = mask_secrets {
            mask(&mut source.node);
        }
        source
    }

    /// Calls `visit` for each field that `spec` names, if the resource is of its kind.
    pub(crate) fn visit(&mut self, spec: &FieldSpec, missing: Missing, visit: &mut Visitor) -> Result<()> {
        if self.id.gvk.fits(&spec.gvk) { spec.visit_node(&mut self.node, missing, visit) } else { Ok(()) }
    }

    pub(crate) fn visit_all(&mut self, specs: &FieldSpecs, missing: Missing, visit: &mut Visitor) -> Result<()> {
        specs.0.iter().try_for_each(|spec| self.visit(spec, missing, visit))
    }

    pub(crate) fn annotations_mut(&mut self) -> &mut foresail_yaml::Map {
        self.node.entry("metadata").entry("annotations").make_map()
    }
}

const NEEDS_HASH: &str = "internal.config.kubernetes.io/needsHashSuffix";

/// Whether kustomize uses this annotation for itself, and so takes it out of the result.
pub(crate) fn is_internal_annotation(key: &str) -> bool {
    const INTERNAL: &str = "previousKinds previousNames previousNamespaces prefixes suffixes allowNameChange \
        allowKindChange refBy generatorBehavior needsHashSuffix path index seqindent id \
        annotations-migration-resource-id helm-generated";
    match key.strip_prefix("internal.config.kubernetes.io/") {
        Some(name) => INTERNAL.split(' ').any(|internal| internal == name),
        None => matches!(key, "config.kubernetes.io/path" | "config.kubernetes.io/index" | "config.k8s.io/id"),
    }
}

/// Makes text of the values of `metadata.<field>`, drops the unwanted ones, and drops the field if that empties it.
pub(crate) fn tidy_metadata(node: &mut Node, field: &str, is_unwanted: impl Fn(&str) -> bool) {
    let Some(found) = node["metadata"].get(field) else { return };
    if found.entries().next().is_some() && found.entries().all(|(key, value)| is_text(value) && !is_unwanted(key)) {
        return;
    }
    let mut texts = as_texts(found);
    texts.retain(|key, _| !is_unwanted(key));
    let metadata = node.entry("metadata").make_map();
    if texts.is_empty() {
        metadata.remove(field);
    } else {
        *metadata.entry(field).make_map() = texts;
    }
}

pub(crate) fn parse_objects(text: &str, start: Option<&Origin>) -> Result<Vec<Node>> {
    objects(kustomize::parse_all(text, start)?)
}

/// The Kubernetes objects among `documents`. The items of a `List` come after the other documents.
pub(crate) fn objects(documents: Vec<Node>) -> Result<Vec<Node>> {
    let mut objects = Vec::with_capacity(documents.len());
    let mut pending = VecDeque::from(documents);
    while let Some(document) = pending.pop_front() {
        if is_nothing(&document) {
            continue;
        }
        check_object(&document)?;
        match document.get("items").filter(|_| is_list(&document)) {
            Some(items) if items.is_null() || items.as_list().is_some() => {
                pending.extend(items.items().iter().cloned())
            }
            Some(items) => return Err(mismatch("items", "a list", items).at(items)),
            None => objects.push(document),
        }
    }
    Ok(objects)
}

/// Whether it is null, `{}` or `[]`.
pub(crate) fn is_nothing(node: &Node) -> bool {
    node.is_null() || node.as_map().is_some_and(|map| map.is_empty()) || node.as_list().is_some_and(<[_]>::is_empty)
}

fn is_list(document: &Node) -> bool {
    document["kind"].as_str().is_some_and(|kind| kind.ends_with("List"))
}

pub(crate) fn check_object(document: &Node) -> Result<()> {
    let is_missing = |node: &Node| node.is_null() || text_of(node).is_empty();
    if is_missing(&document["kind"]) {
        Err(ErrorKind::NotAResource("kind")).at(document)
    } else if is_missing(&document["metadata"]["name"]) && !is_list(document) {
        Err(ErrorKind::NotAResource("metadata.name")).at(document)
    } else {
        Ok(())
    }
}
