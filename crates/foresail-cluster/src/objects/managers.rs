//! Taking over the fields that an earlier applier set.
//!
//! Server-side apply removes a field only if the same manager applied it. What Helm 3 or a Flux controller set would
//! stay for ever, unless their entries in `managedFields` are folded into ours first.

use serde_json::{Value, json};

use crate::json::{items, map_at, text};

/// The `managedFields` in which `manager` has applied all that it and `predecessor` set; none if they are so already.
pub(super) fn folded(live: &Value, manager: &str, predecessor: &str) -> Option<Vec<Value>> {
    let entries = items(&live["metadata"]["managedFields"]);
    let is_inherited = |entry: &&Value| {
        [manager, predecessor].contains(&text(&entry["manager"])) && text(&entry["subresource"]).is_empty()
    };
    let inherited: Vec<&Value> = entries.iter().filter(is_inherited).collect();
    let latest = inherited.iter().max_by_key(|entry| text(&entry["time"]))?;
    let mut ours = (*latest).clone();
    (ours["manager"], ours["operation"]) = (json!(manager), json!("Apply"));
    // A path of another API version that names nothing in this one is passed over by the server.
    inherited.iter().for_each(|entry| unite(map_at(&mut ours, "fieldsV1"), &entry["fieldsV1"]));
    if live["kind"] == "Secret"
        && let Some(keys) = ours["fieldsV1"].as_object_mut().and_then(|fields| fields.remove("f:stringData"))
    {
        unite(map_at(&mut ours["fieldsV1"], "f:data"), &keys);
    }
    let others = entries.iter().filter(|entry| !is_inherited(entry)).cloned();
    (inherited != [&ours]).then(|| [ours].into_iter().chain(others).collect())
}

fn unite(fields: &mut Value, more: &Value) {
    for (key, below) in more.as_object().into_iter().flatten() {
        unite(map_at(fields, key), below);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(manager: &str, operation: &str, fields: Value) -> Value {
        json!({"manager": manager, "operation": operation, "fieldsV1": fields})
    }

    fn fold(kind: &str, entries: &[Value]) -> Option<Vec<Value>> {
        folded(&json!({"kind": kind, "metadata": {"managedFields": entries}}), "helm", "helm-controller")
    }

    #[test]
    fn earlier_appliers_become_one_and_strangers_stay() {
        let stranger = entry("kubectl", "Update", json!({"f:data": {"f:c": {}}}));
        let entries = [
            entry("helm", "Update", json!({"f:data": {"f:a": {}}})),
            stranger.clone(),
            entry("helm-controller", "Apply", json!({"f:data": {"f:b": {}}})),
        ];
        let expected = vec![entry("helm", "Apply", json!({"f:data": {"f:a": {}, "f:b": {}}})), stranger];
        assert_eq!(fold("ConfigMap", &entries), Some(expected.clone()));
        assert_eq!(fold("ConfigMap", &expected), None);
    }

    #[test]
    fn string_data_is_owned_as_the_data_that_it_became() {
        let folded = fold("Secret", &[entry("helm", "Apply", json!({"f:stringData": {"f:a": {}}}))]);
        assert_eq!(folded, Some(vec![entry("helm", "Apply", json!({"f:data": {"f:a": {}}}))]));
    }
}
