//! Taking over the fields that an earlier applier set.
//!
//! Server-side apply removes a field only if the same manager applied it. What Helm 3 or a Flux controller set would
//! stay for ever, unless their entries in `managedFields` are folded into ours first.

use serde_json::{Value, json};

use crate::json::{items, map_at, text};

/// The `managedFields` in which `manager` has applied all that it and `predecessor` set; none if they are so already.
pub(super) fn folded(live: &Value, manager: &str, predecessor: &str) -> Option<Vec<Value>> {
    let entries = items(&live["metadata"]["managedFields"]);
    let is_inherited = |entry: &&Value| is_of(entry, [manager, predecessor]);
    let inherited: Vec<&Value> = entries.iter().filter(is_inherited).collect();
    let latest = inherited.iter().max_by_key(|entry| text(&entry["time"]))?;
    let mut ours = (*latest).clone();
    ours["manager"] = json!(manager);
    ours["operation"] = json!("Apply");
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

/// Whether nobody but `manager` has set anything outside the status.
pub(super) fn is_alone(live: &Value, manager: &str) -> bool {
    let entries = items(&live["metadata"]["managedFields"]);
    !entries.is_empty() && entries.iter().all(|entry| entry["subresource"] == "status" || is_applied_by(entry, manager))
}

/// Takes out of `tried`, the result of a dry run over `live`, what a real one would remove once the entries are
/// [`folded`]. Returns whether there was any.
pub(super) fn drop_inherited(tried: &mut Value, live: &Value, manager: &str, predecessor: &str) -> bool {
    let Some(entries) = folded(live, manager, predecessor) else { return false };
    let mut kept = json!({});
    let before = tried.clone();
    let stays = |entry: &&Value| is_applied_by(entry, manager) || !is_of(entry, [manager, predecessor]);
    items(&before["metadata"]["managedFields"])
        .iter()
        .filter(stays)
        .for_each(|entry| unite(&mut kept, &entry["fieldsV1"]));
    remove(tried, &entries[0]["fieldsV1"], &kept);
    *tried != before
}

fn is_of(entry: &Value, managers: [&str; 2]) -> bool {
    managers.contains(&text(&entry["manager"])) && text(&entry["subresource"]).is_empty()
}

fn is_applied_by(entry: &Value, manager: &str) -> bool {
    entry["manager"] == manager && entry["operation"] == "Apply"
}

/// Both sets are in the form of `fieldsV1`: `f:` names a field, `k:` an item by its keys, `v:` an item by its value,
/// and `.` says that the parent is itself in the set.
fn remove(value: &mut Value, fields: &Value, kept: &Value) {
    for (step, below) in fields.as_object().into_iter().flatten() {
        let is_member = below.as_object().is_some_and(|steps| steps.is_empty() || steps.contains_key("."));
        let stays = |child: &mut Value| {
            remove(child, below, &kept[step]);
            !is_member || !kept[step].is_null()
        };
        match (step.split_once(':'), &mut *value) {
            (Some(("f", name)), Value::Object(map)) => map.retain(|key, child| key != name || stays(child)),
            (Some((by @ ("k" | "v"), wanted)), Value::Array(list)) => {
                let wanted: Value = serde_json::from_str(wanted).unwrap_or_default();
                let is_meant = |item: &Value| match wanted.as_object().filter(|_| by == "k") {
                    Some(keys) => keys.iter().all(|(key, value)| item[key] == *value),
                    None => *item == wanted,
                };
                list.retain_mut(|item| !is_meant(item) || stays(item));
            }
            _ => {}
        }
    }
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
    fn a_dry_run_loses_what_only_an_earlier_applier_set() {
        let item = json!({".": {}, "f:name": {}});
        let a = r#"k:{"name":"a"}"#;
        let b = r#"k:{"name":"b"}"#;
        let helm3 = json!({"f:data": {".": {}, "f:old": {}, "f:shared": {}, "f:k": {}}, "f:env": {a: item, b: item}});
        let mut entries =
            vec![entry("helm", "Update", helm3), entry("kubectl", "Apply", json!({"f:data": {"f:shared": {}}}))];
        let live = json!({"metadata": {"managedFields": entries}});
        entries.push(entry("helm", "Apply", json!({"f:data": {"f:k": {}}, "f:env": {a: item}})));
        let data = json!({"old": 1, "shared": 1, "k": 1});
        let env = json!([{"name": "a"}, {"name": "b"}]);
        let mut tried = json!({"metadata": {"managedFields": entries}, "data": data, "env": env});
        assert!(drop_inherited(&mut tried, &live, "helm", "helm-controller"));
        assert_eq!([&tried["data"], &tried["env"]], [&json!({"shared": 1, "k": 1}), &json!([{"name": "a"}])]);
    }

    #[test]
    fn string_data_is_owned_as_the_data_that_it_became() {
        let folded = fold("Secret", &[entry("helm", "Apply", json!({"f:stringData": {"f:a": {}}}))]);
        assert_eq!(folded, Some(vec![entry("helm", "Apply", json!({"f:data": {"f:a": {}}}))]));
    }
}
