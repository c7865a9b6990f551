//! Resources as text. A chart's CRDs are most of its output and the same in every release, so they are written once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use foresail_engine::{Gate, Redacted, Resource, Role};
use foresail_yaml::{Map, Node, helm, json};

/// The label of an object that would do harm in a cluster. A label can't hold a space, so the API server refuses it.
const PREVIEW_LABEL: (&str, &str) = ("foresail/preview", "not for applying");

/// Text in pieces, some of them shared.
#[derive(Default)]
pub struct Pieces {
    done: Vec<Arc<String>>,
    open: String,
}

impl Pieces {
    /// Adds text at the end.
    pub fn push(&mut self, text: &str) {
        self.open.push_str(text);
    }

    fn push_shared(&mut self, text: Arc<String>) {
        self.done.extend([Arc::new(std::mem::take(&mut self.open)), text]);
    }

    /// The pieces, in order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.done.iter().map(|piece| piece.as_str()).chain([self.open.as_str()])
    }
}

/// How resources are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    /// As Helm writes it. An object that holds a mask or a placeholder gets a label that the API server refuses.
    Yaml,
    /// Each on one line.
    Json,
}

type Definitions = HashMap<String, Vec<(Map, Arc<String>)>>;

pub(crate) struct Writer {
    pub notation: Notation,
    gate: Gate,
    /// The text of each CRD's `spec`, by the CRD's name.
    definitions: Mutex<Definitions>,
}

impl Writer {
    pub(crate) fn new(notation: Notation, gate: Gate) -> Self {
        Self { notation, gate, definitions: Mutex::default() }
    }

    pub(crate) fn gate(&self) -> &Gate {
        &self.gate
    }

    pub(crate) fn node(&self, node: &Node, out: &mut Pieces) {
        self.write(&self.gate.node(node), out);
    }

    fn write(&self, node: &Redacted<Node>, out: &mut Pieces) {
        match self.notation {
            Notation::Yaml => helm::write_yaml(node, &mut out.open),
            Notation::Json => out.push(&json::to_string_raw(node)),
        }
    }

    /// A Kubernetes object. YAML is what people pipe to `kubectl`, so there one that is not real gets the label.
    pub(crate) fn object(&self, object: &Node, out: &mut Pieces) {
        if !self.needs_label(object) {
            return self.node(object, out);
        }
        // The labels may be masked as a whole, so this one is set on what is shown.
        let mut shown = self.gate.node(object).into_inner();
        let (key, value) = PREVIEW_LABEL;
        *shown.entry("metadata").entry("labels").entry(key) = value.into();
        helm::write_yaml(&shown, &mut out.open);
    }

    fn needs_label(&self, object: &Node) -> bool {
        self.notation == Notation::Yaml && (object.is_made_up() || (!self.gate.shows_secrets() && object.has_secrets()))
    }

    pub(crate) fn resource(&self, resource: &Resource, out: &mut Pieces) {
        let object = &resource.object;
        let is_plain_definition =
            resource.role == Role::Crd && !object.is_made_up() && !object["metadata"].has_secrets();
        let Some(spec) = foresail_kube::definition_spec(object).as_map().filter(|_| is_plain_definition) else {
            return self.object(object, out);
        };
        let part = |keep: fn(&str) -> bool| {
            Node::from(
                object
                    .entries()
                    .filter(|(key, _)| keep(key))
                    .map(|(key, node)| (key.clone(), node.clone()))
                    .collect::<Map>(),
            )
        };
        let before = part(|key| key < "spec");
        let after = part(|key| key > "spec");
        let text = self
            .definition(object["metadata"]["name"].as_str().unwrap_or_default(), spec, || part(|key| key == "spec"));
        self.fields(&before, "{", ",", out);
        out.push_shared(text);
        match after.entries().next() {
            Some(_) => self.fields(&after, ",", "}", out),
            None if self.notation == Notation::Json => out.push("}"),
            None => {}
        }
    }

    /// The entries of a map, in JSON between other punctuation than braces.
    fn fields(&self, map: &Node, start: &str, end: &str, out: &mut Pieces) {
        let at = out.open.len();
        self.node(map, out);
        if self.notation == Notation::Json {
            out.open.replace_range(at..=at, start);
            out.open.pop();
            out.push(end);
        }
    }

    fn definition(&self, name: &str, spec: &Map, alone: impl FnOnce() -> Node) -> Arc<String> {
        let table = || self.definitions.lock().unwrap_or_else(PoisonError::into_inner);
        let known = table().get(name).and_then(|all| all.iter().find(|(known, _)| known.is_shared_with(spec)).cloned());
        known.map(|(_, text)| text).unwrap_or_else(|| {
            let mut out = Pieces::default();
            self.fields(&alone(), "", "", &mut out);
            let text = Arc::new(out.open);
            table().entry(name.to_owned()).or_default().push((spec.clone(), text.clone()));
            text
        })
    }
}
