//! Resources as text. A chart's CRDs are most of its output and the same in every release, so they are written once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use foresail_engine::{Resource, Role};
use foresail_yaml::{Map, Node, helm, json};

/// Text in pieces, some of them shared.
#[derive(Default)]
pub(crate) struct Pieces {
    done: Vec<Arc<String>>,
    open: String,
}

impl Pieces {
    pub(crate) fn push(&mut self, text: &str) {
        self.open.push_str(text);
    }

    fn push_shared(&mut self, text: Arc<String>) {
        self.done.extend([Arc::new(std::mem::take(&mut self.open)), text]);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.done.iter().map(|piece| piece.as_str()).chain([self.open.as_str()])
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Notation {
    Yaml,
    Json,
}

type Definitions = HashMap<String, Vec<(Map, Arc<String>)>>;

pub(crate) struct Writer {
    notation: Notation,
    shows_secrets: bool,
    /// The text of each CRD's `spec`, by the CRD's name.
    definitions: Mutex<Definitions>,
}

impl Writer {
    pub(crate) fn new(notation: Notation, shows_secrets: bool) -> Self {
        Self { notation, shows_secrets, definitions: Mutex::default() }
    }

    pub(crate) fn node(&self, node: &Node, out: &mut Pieces) {
        let redacted = (!self.shows_secrets && node.has_secrets()).then(|| node.redacted());
        let node = redacted.as_ref().unwrap_or(node);
        match self.notation {
            Notation::Yaml => helm::write_yaml(node, &mut out.open),
            Notation::Json => out.push(&json::to_string_raw(node)),
        }
    }

    pub(crate) fn resource(&self, resource: &Resource, out: &mut Pieces) {
        let object = &resource.object;
        let Some(spec) = object["spec"].as_map().filter(|_| resource.role == Role::Crd) else {
            return self.node(object, out);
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
        let (before, after) = (part(|key| key < "spec"), part(|key| key > "spec"));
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
