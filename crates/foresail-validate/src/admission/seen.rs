//! An object as a policy sees it: written out by Go, after the server's own admission.

use base64::prelude::{BASE64_STANDARD, Engine};
use foresail_yaml::{Map, Node, Value, json};

use crate::field::is_zero;
use crate::schema::{ANY, Schema, Type};

/// The booleans and numbers that Go leaves out when they are zero. The others are pointers, or are required.
const OMITTED_ZEROS: [&str; 16] = [
    "globalDefault",
    "healthCheckNodePort",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPort",
    "initialDelaySeconds",
    "minReadySeconds",
    "nodePort",
    "number",
    "paused",
    "publishNotReadyAddresses",
    "readOnly",
    "stdin",
    "stdinOnce",
    "tty",
];

/// The strings that are kept when they are empty.
const KEPT_EMPTY: [&str; 3] = ["service", "storageClassName", "type"];

/// `schema` is that of a built-in kind. An object of any other kind is kept as it is.
pub(crate) fn as_seen(stored: &Node, schema: Option<&Schema>, namespace: Option<&str>) -> Node {
    let mut seen = schema.map_or_else(|| stored.clone(), |schema| written(stored, schema));
    match namespace {
        Some(namespace) => *seen.entry("metadata").entry("namespace") = namespace.into(),
        None => drop(seen.entry("metadata").make_map().remove("namespace")),
    }
    match schema.map(|schema| schema.name) {
        Some("core.v1.Pod") => admit_pod(seen.entry("spec")),
        Some("core.v1.Secret") => {
            for (key, text) in seen.make_map().remove("stringData").unwrap_or_default().entries() {
                let mut encoded = text.clone();
                encoded.value = Value::String(BASE64_STANDARD.encode(text.as_str().unwrap_or_default()).into());
                *seen.entry("data").entry(key) = encoded;
            }
        }
        Some("batch.v1.Job") if is_zero(&seen["metadata"]["labels"]) => {
            *seen.entry("metadata").entry("labels") =
                seen["spec"]["template"]["metadata"]["labels"].clone().make_map().clone().into();
        }
        Some("core.v1.Namespace") => {
            let name = seen["metadata"]["name"].clone();
            *seen.entry("metadata").entry("labels").entry("kubernetes.io/metadata.name") = name;
        }
        _ => {}
    }
    seen
}

fn written(node: &Node, schema: &Schema) -> Node {
    let schema = schema.resolved();
    let is_omitted = |key: &str, child: &Node| {
        let Some(property) = schema.properties.get(key).map(Schema::resolved).filter(|_| is_zero(child)) else {
            return false;
        };
        match property.of {
            Type::Object => property.values.is_some(),
            Type::Array => true,
            Type::String => !KEPT_EMPTY.contains(&key),
            _ => OMITTED_ZEROS.contains(&key),
        }
    };
    let mut copy = node.clone();
    match &node.value {
        Value::Map(map) => {
            let kept = map.iter().filter(|(key, child)| !is_omitted(key, child));
            copy.value = Value::Map(
                kept.map(|(key, child)| (key.clone(), written(child, schema.below(key).unwrap_or(&ANY)))).collect(),
            );
        }
        Value::List(items) => copy.value = Value::List(items.iter().map(|item| written(item, schema.item())).collect()),
        Value::Int(_) | Value::Float(_) if schema.of == Type::Quantity => {
            copy.value = Value::String(json::to_string(node).into())
        }
        _ => {}
    }
    copy
}

/// What the admission plugins that are on by default add to a Pod.
fn admit_pod(spec: &mut Node) {
    const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
    let parsed = |text: &str| json::parse(text, None).expect("it is part of the source");
    let push = |holder: &mut Node, list: &str, item: Node| {
        *holder.entry(list) = holder[list].items().iter().cloned().chain([item]).collect();
    };
    for field in
        ["serviceAccountName", "serviceAccount"].into_iter().filter(|field| spec[field].is_null()).collect::<Vec<_>>()
    {
        *spec.entry(field) = "default".into();
    }
    for key in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let covers = |toleration: &Node| {
            toleration["key"].as_str().is_none_or(|own| own == key)
                && toleration["effect"].as_str().is_none_or(|own| own == "NoExecute")
        };
        if !spec["tolerations"].items().iter().any(covers) {
            let toleration =
                format!(r#"{{"key":"{key}","operator":"Exists","effect":"NoExecute","tolerationSeconds":300}}"#);
            push(spec, "tolerations", parsed(&toleration));
        }
    }
    if spec["automountServiceAccountToken"].as_bool() == Some(false) {
        return;
    }
    push(spec, "volumes", parsed(r#"{"name":"kube-api-access-00000","projected":{"defaultMode":420,"sources":[]}}"#));
    for list in ["containers", "initContainers"] {
        for container in
            spec.get_mut(list).and_then(Node::as_list_mut).map(|items| items.make_mut()).unwrap_or_default()
        {
            if !container["volumeMounts"].items().iter().any(|mount| mount["mountPath"].as_str() == Some(TOKEN_PATH)) {
                let mount = format!(r#"{{"name":"kube-api-access-00000","mountPath":"{TOKEN_PATH}","readOnly":true}}"#);
                push(container, "volumeMounts", parsed(&mount));
            }
        }
    }
}

/// The Pod that a controller makes from a workload's template.
pub(crate) fn pod_from(template: &Node, workload: &Node) -> Node {
    let mut pod = Node::from(Map::new());
    *pod.entry("apiVersion") = "v1".into();
    *pod.entry("kind") = "Pod".into();
    *pod.entry("metadata") = template["metadata"].clone();
    *pod.entry("metadata").entry("name") = workload["metadata"]["name"].clone();
    *pod.entry("spec") = template["spec"].clone();
    pod
}
