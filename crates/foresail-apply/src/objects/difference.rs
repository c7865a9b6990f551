//! How an object in the cluster differs from what would be applied.

use foresail_engine::mask_secret_data;
use foresail_yaml::{MASK, Node, Value as Yaml};
use serde_json::Value;

use super::managers;
use super::object::{Manager, Object, mask_secret_names};
use crate::api::Api;
use crate::error::Result;
use crate::json::{self, to_node};

/// One object before and after a run, fit to be shown once it is [redacted](Node::redacted).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ObjectChange {
    /// As it is in the cluster; none if it would be created.
    pub live: Option<Node>,
    /// As it would be; none if it would be deleted.
    pub wanted: Option<Node>,
}

impl Object {
    /// What applying would make of `live`, unless that is what it is already.
    pub(crate) fn drift_from(&self, api: &Api, manager: Manager, live: &Value) -> Result<Option<Value>> {
        // Most objects plainly hold what was applied. Only the server knows that `0.5` is `500m`, or that a key which
        // someone has added is in a map that is applied as a whole.
        if managers::is_alone(live, manager.name) && holds(live, &without_server_fields(&self.body)) {
            return Ok(None);
        }
        Ok(Some(self.try_apply(api, manager)?)
            .filter(|applied| without_server_fields(applied) != without_server_fields(live)))
    }

    /// What a dry run shows for it. It fails if the server would refuse it.
    pub(crate) fn change(
        &self,
        api: &Api,
        manager: Manager,
        live: Option<&Value>,
        had_secrets: bool,
    ) -> Result<Option<ObjectChange>> {
        api.guard().check()?;
        let Some(live) = live else {
            // A real run may make what it lacks first.
            return match self.try_apply(api, manager) {
                Err(error) if !error.is_premature() => Err(error),
                _ => Ok(Some(ObjectChange::creation(self))),
            };
        };
        let wanted = self.try_apply_over(api, manager, live)?;
        Ok((without_server_fields(&wanted) != without_server_fields(live))
            .then(|| ObjectChange::update(self, Some(live), &wanted, had_secrets)))
    }
}

impl ObjectChange {
    pub(crate) fn creation(object: &Object) -> Self {
        Self::update(object, None, &object.body, false)
    }

    pub(crate) fn deletion(api: &Api, live: &Value, had_secrets: bool) -> Self {
        let mut live = to_node(&without_server_fields(live));
        mask_secret_names(api, &mut live);
        if had_secrets {
            mask_unless_in(&mut live, &Node::null());
        }
        mask_secret_data(&mut live);
        Self { live: Some(live), wanted: None }
    }

    /// Nothing says which live fields came from secrets, so with `had_secrets` all that changes is masked.
    pub(crate) fn update(object: &Object, live: Option<&Value>, wanted: &Value, had_secrets: bool) -> Self {
        let shown = |value: &Value| {
            let mut node = to_node(&without_server_fields(value));
            copy_masks(&object.source, &mut node);
            mask_secret_data(&mut node);
            node
        };
        let mut live = live.map(shown);
        let mut wanted = shown(wanted);
        if object.is_opaque {
            mask_unless_in(&mut wanted, &Node::null());
        }
        if let Some(live) = live.as_mut().filter(|_| had_secrets || object.is_opaque) {
            mask_unless_in(live, &wanted);
        }
        Self { live, wanted: Some(wanted) }
    }
}

/// An object without what the server keeps for itself.
pub(crate) fn without_server_fields(object: &Value) -> Value {
    let mut object = object.clone();
    object.as_object_mut().map(|fields| fields.remove("status"));
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        for field in ["managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"] {
            metadata.remove(field);
        }
        // kubectl keeps a whole copy of the object here, secrets included.
        let annotations = metadata.get_mut("annotations").and_then(Value::as_object_mut);
        annotations.map(|all| all.remove("kubectl.kubernetes.io/last-applied-configuration"));
    }
    object
}

/// Whether `live` has all that `wanted` sets.
fn holds(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (Value::Object(_) | Value::Null, Value::Object(fields)) => {
            fields.iter().all(|(key, value)| holds(&live[key], value))
        }
        (Value::Array(_) | Value::Null, Value::Array(items)) => {
            let present = json::items(live);
            present.len() == items.len() && present.iter().zip(items).all(|(live, wanted)| holds(live, wanted))
        }
        _ => live == wanted,
    }
}

/// The item of `list` that stands for `item`, which is at `index` of its own.
fn counterpart<'a>(list: &'a Node, item: &Node, index: usize) -> Option<&'a Node> {
    match item.get("name") {
        Some(name) => list.items().iter().find(|other| other["name"] == *name),
        None => list.items().get(index),
    }
}

fn copy_masks(source: &Node, target: &mut Node) {
    if !source.has_secrets() {
        return;
    }
    if source.has_secret_key() {
        return target.mask_with_key();
    }
    if let Some(mask) = source.mask() {
        // A mask that shows some lines fits only the text that it was made for.
        return target.set_mask(if source == target { mask } else { MASK });
    }
    match &mut target.value {
        Yaml::Map(map) => map.iter_mut().for_each(|(key, child)| copy_masks(&source[key.as_str()], child)),
        Yaml::List(items) => {
            for (index, item) in items.make_mut().iter_mut().enumerate() {
                // The server may have put other items between ours.
                match counterpart(source, item, index).filter(|_| item.get("name").is_some()) {
                    Some(own) => copy_masks(own, item),
                    None if source.items().iter().any(|own| own == item && !own.has_secrets()) => {}
                    None => source.items().iter().for_each(|own| copy_masks(own, item)),
                }
            }
        }
        _ => target.set_mask(MASK),
    }
}

/// Masks each value of `object` that `public` doesn't show in the same place, but for what names it.
fn mask_unless_in(object: &mut Node, public: &Node) {
    fn mask(node: &mut Node, public: &Node) {
        match &mut node.value {
            _ if public.mask().is_some() => node.set_mask(MASK),
            Yaml::Map(map) => map.iter_mut().for_each(|(key, child)| mask(child, &public[key.as_str()])),
            Yaml::List(items) => {
                for (index, item) in items.make_mut().iter_mut().enumerate() {
                    mask(item, counterpart(public, item, index).unwrap_or(&Node::null()));
                }
            }
            value if *value == public.value => {}
            _ => node.set_mask(MASK),
        }
    }
    let before = object.clone();
    mask(object, public);
    for field in ["apiVersion", "kind"] {
        *object.entry(field) = before[field].clone();
    }
    for (field, name) in before["metadata"].entries().filter(|(key, _)| matches!(key.as_str(), "name" | "namespace")) {
        *object.entry("metadata").entry(field) = name.clone();
    }
}

#[cfg(test)]
mod tests {
    use foresail_yaml::helm;
    use serde_json::json;

    use super::*;
    use crate::api::Reference;

    #[test]
    fn defaults_and_others_fields_are_no_difference() {
        let live = json!({"a": [{"b": 1, "c": 2}], "d": 3});
        assert!(holds(&live, &json!({"a": [{"b": 1}], "e": {}, "f": null, "g": []})));
        assert!(!holds(&live, &json!({"a": [{"b": 2}]})));
        assert!(!holds(&live, &json!({"a": []})));
    }

    #[test]
    fn live_secrets_are_masked_where_they_are_and_where_they_were() {
        let mut source =
            helm::parse("{kind: Pod, env: [{name: A, value: new}, {name: B, value: open}]}", None).unwrap();
        source.entry("env").as_list_mut().unwrap().make_mut()[0].entry("value").set_mask(MASK);
        let body = json::from_node(&source);
        let object = Object { reference: Reference::of(&body), body, source, is_opaque: false };
        let live = json!({"kind": "Pod", "env": [{"name": "B", "value": "was-secret"}, {"name": "A", "value": "old"}]});
        let shown = |had_secrets| {
            let change = ObjectChange::update(&object, Some(&live), &object.body, had_secrets);
            [change.live, change.wanted].map(|side| json::from_node(&side.unwrap().redacted())["env"].to_string())
        };
        let wanted = r#"[{"name":"A","value":"***"},{"name":"B","value":"open"}]"#;
        assert_eq!(shown(false), [r#"[{"name":"B","value":"was-secret"},{"name":"A","value":"***"}]"#, wanted]);
        assert_eq!(shown(true), [r#"[{"name":"B","value":"***"},{"name":"A","value":"***"}]"#, wanted]);
    }
}
