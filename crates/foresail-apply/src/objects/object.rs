//! An object as it is to be applied, and the calls that apply it.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foresail_yaml::{MASK, Node};
use serde_json::{Value, json};

use super::secrets::{Secrets, secret_names};
use super::{managers, normalize, wait};
use crate::api::{Api, Reference};
use crate::error::{Error, Result};
use crate::json::{self, map_at, text};
use crate::refusal::Cause;

/// Who applies: the name in `managedFields`, and the Flux controller whose fields it inherits.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Manager {
    pub name: &'static str,
    pub(super) predecessor: &'static str,
    /// Whether objects are [normalized](normalize) first, as kustomize-controller does and Helm doesn't.
    normalizes: bool,
}

impl Manager {
    /// Under any other name, `helm rollback` would meet conflicts.
    pub(crate) const HELM: Self = Self { name: "helm", predecessor: "helm-controller", normalizes: false };
    pub(crate) const FORESAIL: Self = Self { name: "foresail", predecessor: "kustomize-controller", normalizes: true };
}

/// An object as it is to be applied.
#[derive(Debug, Clone)]
pub(crate) struct Object {
    pub reference: Reference,
    pub body: Value,
    /// As it was rendered, with its masks.
    pub source: Node,
    /// Whether it comes from a stored manifest that may hold secrets, which has no masks.
    pub(super) is_opaque: bool,
}

impl Object {
    /// The objects of a document: none if it is empty, and the items of a `List`. `namespace` is the default.
    pub(crate) fn all_in(api: &Api, document: &Node, namespace: &str, is_opaque: bool) -> Result<Vec<Self>> {
        let objects = Self::named_or_not(api, document, namespace, is_opaque)?;
        objects.iter().find(|object| !object.is_named()).map_or(Ok(()), |object| Err(object.lacks("metadata.name")))?;
        Ok(objects)
    }

    /// As [`Self::all_in`], but `generateName` does for a name.
    pub(crate) fn named_or_not(api: &Api, document: &Node, namespace: &str, is_opaque: bool) -> Result<Vec<Self>> {
        let is_list = document["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
        match document.get("items") {
            _ if document.is_null() => Ok(Vec::new()),
            Some(list) if is_list => {
                let lists = list.items().iter().map(|item| Self::named_or_not(api, item, namespace, is_opaque));
                Ok(lists.collect::<Result<Vec<_>>>()?.concat())
            }
            _ => Ok(vec![Self::new(api, document, namespace, is_opaque)?]),
        }
    }

    fn new(api: &Api, source: &Node, namespace: &str, is_opaque: bool) -> Result<Self> {
        let body = json::from_node(source);
        let mut object = Self { reference: Reference::of(&body), body, source: source.clone(), is_opaque };
        secret_names(source).into_iter().for_each(|name| api.secret_names().add(name));
        if is_opaque {
            mask_secret_names(api, &mut object.source);
        }
        let Reference { api_version, kind, name, .. } = &object.reference;
        let name = if name.is_empty() { text(&object.body["metadata"]["generateName"]) } else { name };
        for (field, value) in [("apiVersion", api_version.as_str()), ("kind", kind), ("metadata.name", name)] {
            if value.is_empty() {
                return Err(object.lacks(field));
            }
        }
        // A kind that isn't served yet is taken to be namespaced; the server drops a namespace that it has no use for.
        let discovery = api.discovery()?;
        let served = discovery.in_any_version(object.reference.group(), kind);
        if served.is_some_and(|served| !served.is_namespaced) {
            object.reference.namespace.clear();
            object.body["metadata"].as_object_mut().map(|metadata| metadata.remove("namespace"));
        } else if object.reference.namespace.is_empty() {
            object.reference.namespace = namespace.to_owned();
            object.body["metadata"]["namespace"] = json!(namespace);
        }
        if object.reference.is("", "Secret") {
            encode_string_data(&mut object.body);
        }
        Ok(object)
    }

    fn lacks(&self, field: &str) -> Error {
        let place = self.source.origin.as_ref().map(|origin| format!(", at {origin}")).unwrap_or_default();
        Error::Invalid(format!("an object has no `{field}`{place}"))
    }

    /// One that isn't gets a new name each time that it is applied, and can't be found again.
    pub(crate) fn is_named(&self) -> bool {
        !self.reference.name.is_empty()
    }

    /// Whether the server names it, and `made` is of its kind and in its namespace.
    pub(crate) fn could_become(&self, made: &Reference) -> bool {
        !self.is_named()
            && made.is(self.reference.group(), &self.reference.kind)
            && made.namespace == self.reference.namespace
    }

    /// Whether `live` was made from it. The server keeps an object's `generateName` beside the name that it gives.
    pub(crate) fn has_become(&self, live: &Value) -> bool {
        let is_alike = |pointer: &&str| live.pointer(pointer) == self.body.pointer(pointer);
        self.could_become(&Reference::of(live))
            && ["/metadata/generateName", "/metadata/annotations/helm.sh~1hook"].iter().all(is_alike)
    }

    /// Whether it is the CRD of `kind`.
    pub(crate) fn defines(&self, kind: &str) -> bool {
        self.reference.is_definition() && text(&self.body["spec"]["names"]["kind"]) == kind
    }

    /// Sets a label or an annotation.
    pub(crate) fn mark(&mut self, field: &str, key: &str, value: &str) {
        map_at(&mut self.body["metadata"], field)[key] = json!(value);
    }

    /// The object in the cluster. None can exist of a kind that isn't served.
    pub(crate) fn live(&self, api: &Api) -> Result<Option<Value>> {
        if self.is_named() {
            api.get_in_any_version(&self.reference).map_err(|error| self.scrub(error))
        } else {
            Ok(None)
        }
    }

    /// Applies it over `live`, and returns what the server made of it.
    pub(crate) fn apply(&self, api: &Api, manager: Manager, live: Option<&Value>) -> Result<Value> {
        api.guard().check()?;
        let applied =
            wait::until_kind_is_served(api, &self.reference.api_version, &self.reference.kind).and_then(|()| {
                live.map_or(Ok(()), |live| self.inherit_fields(api, manager, live))?;
                let write = if self.is_named() { Api::apply } else { Api::create };
                self.send(api, manager, |body| write(api, body, manager.name))
            });
        let applied = applied.map_err(|error| self.scrub(error))?;
        if self.source["metadata"]["generateName"].mask().is_some() {
            api.secret_names().add(text(&applied["metadata"]["name"]));
        }
        if self.reference.is_definition() || self.reference.kind == "APIService" {
            api.forget_discovery();
        }
        Ok(applied)
    }

    /// What the server would make of it.
    pub(crate) fn try_apply(&self, api: &Api, manager: Manager) -> Result<Value> {
        self.send(api, manager, |body| api.try_apply(body, manager.name)).map_err(|error| self.scrub(error))
    }

    /// What [`Self::apply`] would make of `live`, which also loses the fields that only an earlier applier set.
    pub(super) fn try_apply_over(&self, api: &Api, manager: Manager, live: &Value) -> Result<Value> {
        let mut tried = self.try_apply(api, manager)?;
        if managers::drop_inherited(&mut tried, live, manager.name, manager.predecessor) {
            // Some of those fields were defaults, which the server fills in again.
            tried = api.try_replace(&tried).unwrap_or(tried);
        }
        Ok(tried)
    }

    fn send(&self, api: &Api, manager: Manager, write: impl Fn(&Value) -> Result<Value>) -> Result<Value> {
        if !manager.normalizes {
            return write(&self.body);
        }
        let body = normalize::without_invalid_ca_bundle(&self.body);
        match write(&body) {
            // A schema is large, so it is read only once the server has found fault with an object.
            Err(error) if error.is_malformed() => match normalize::without_unknown_fields(api, &body)? {
                Some(known) => write(&known),
                None => Err(error),
            },
            answer => answer,
        }
    }

    fn inherit_fields(&self, api: &Api, manager: Manager, seen: &Value) -> Result<()> {
        let fold = |live: &Value| managers::folded(live, manager.name, manager.predecessor);
        // What was seen may be minutes old by now.
        let Some(live) = fold(seen).map(|_| self.live(api)).transpose()?.flatten() else { return Ok(()) };
        // With no `resourceVersion`: a controller that keeps writing the status would always be first.
        let patch = |entries| json!({"metadata": {"uid": live["metadata"]["uid"], "managedFields": entries}});
        fold(&live).map(|entries| api.merge(&self.reference, &patch(entries), manager.name)).transpose().map(drop)
    }

    fn secrets(&self) -> Secrets {
        if self.is_opaque { Secrets::assumed(&self.source) } else { Secrets::of(&self.source) }
    }

    /// Takes the object's secrets out of an error about it.
    pub(crate) fn scrub(&self, error: Error) -> Error {
        let Error::Refused { attempt, code, cause, message } = error else { return error };
        let Reference { kind, namespace, name, .. } = &self.reference;
        let message = match cause {
            Cause::NoRight => self.secrets().without_texts_in(&message),
            _ => self.secrets().scrub(&message, &[kind, namespace, name]),
        };
        Error::Refused { attempt: Secrets::of(&self.source).without_texts_in(&attempt), code, cause, message }
    }

    /// Its kind and name, as a message may show them.
    pub(crate) fn describe(&self) -> String {
        let (metadata, Reference { api_version, kind, namespace, name }) = (&self.source["metadata"], &self.reference);
        let namespace = metadata["namespace"].mask().unwrap_or(namespace);
        let name = metadata["name"].mask().unwrap_or(name);
        Reference::new(api_version, kind, namespace, name).to_string()
    }
}

/// For an object that was stored or read without its masks.
pub(super) fn mask_secret_names(api: &Api, object: &mut Node) {
    for field in ["name", "namespace"] {
        if object["metadata"][field].as_str().is_some_and(|name| api.secret_names().has(name)) {
            object.entry("metadata").entry(field).set_mask(MASK);
        }
    }
}

/// A key that is applied as `stringData` would stay in `data` once it is no longer applied.
fn encode_string_data(secret: &mut Value) {
    let Some(plain) = secret["stringData"].as_object().cloned() else { return };
    // Anything but text is left for the server to refuse.
    if plain.values().all(|value| value.is_string() || value.is_null()) {
        plain.iter().for_each(|(key, value)| map_at(secret, "data")[key] = json!(STANDARD.encode(text(value))));
        secret.as_object_mut().map(|fields| fields.remove("stringData"));
    }
}

/// Deletes the object that was seen as `live`, and not one that has taken its name since.
pub(crate) fn delete(api: &Api, live: &Value, propagation: &str) -> Result<()> {
    api.guard().check()?;
    api.delete(&Reference::of(live), live["metadata"]["uid"].as_str(), propagation)
}
