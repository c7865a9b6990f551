//! Names, labels and annotations that the API server would refuse.

use foresail_yaml::{Node, Value};

use crate::object::{api_group, describe};
use crate::{Code, Diagnostic, unknown};

const MAX_ANNOTATIONS_SIZE: usize = 256 << 10;
const LABEL_RULE: &str = "be at most 63 lower-case letters, digits and `-`, with a letter or digit at each end";
const SUBDOMAIN_RULE: &str =
    "be at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end";
const VALUE_HINT: &str = "use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";
const PLUS_HINT: &str = r#"a chart's version can gain a `+`: pipe it through `replace "+" "_"`"#;

/// The faults of one resource, and of the pod template in it.
pub(super) fn faults(resource: &Node) -> Vec<Diagnostic> {
    let mut faults = Vec::new();
    let mut report = |fault: String, place: &Node, hint: Option<&str>| {
        // A placeholder may be what makes a value too long.
        if !place.as_str().is_some_and(|text| text.contains(unknown::PREFIX) && !text.contains('+')) {
            let message = format!("the API server would refuse {}: {fault}", describe(resource));
            let warning = Diagnostic::warning(Code::InvalidMetadata, message).at(place).at(resource);
            faults.push(Diagnostic { hint: hint.map(str::to_owned), ..warning.sensitive(resource.has_secrets()) });
        }
    };
    let own = &resource["metadata"];
    if let Some(rule) = own["name"].as_str().and_then(|name| name_fault(resource, name)) {
        report(format!("its name must {rule}"), &own["name"], None);
    }
    if own["namespace"].as_str().is_some_and(|namespace| !namespace.is_empty() && !is_dns_label(namespace)) {
        report(format!("its namespace must {LABEL_RULE}"), &own["namespace"], None);
    }
    // Other kinds may have a `template` that is not a pod's.
    let is_workload = matches!(api_group(resource), "apps" | "batch");
    let spec = &resource["spec"];
    let templates = [&spec["template"], &spec["jobTemplate"], &spec["jobTemplate"]["spec"]["template"]];
    for metadata in templates.into_iter().filter(|_| is_workload).map(|template| &template["metadata"]).chain([own]) {
        // What is masked whole hides its keys too.
        let holders = [spec, &spec["template"], metadata];
        let is_hidden = !std::ptr::eq(metadata, own) && holders.iter().any(|holder| holder.mask().is_some());
        let visible = |field| {
            Some(&metadata[field]).filter(|map| !is_hidden && map.mask().is_none()).into_iter().flat_map(Node::entries)
        };
        for (key, value) in visible("labels") {
            match &value.value {
                _ if !is_qualified_name(key) => report(format!("`{key}` can't be a label's key"), value, None),
                Value::Null => {}
                Value::String(text) if text.is_empty() || is_name_part(text) => {}
                Value::String(text) => {
                    let hint = if text.contains('+') && value.mask().is_none() { PLUS_HINT } else { VALUE_HINT };
                    report(
                        format!("the label `{key}` can't hold `{}`", value.mask().unwrap_or(text)),
                        value,
                        Some(hint),
                    );
                }
                _ => report(format!("the label `{key}` is {}, not text", value.type_name()), value, Some("quote it")),
            }
        }
        for (key, value) in visible("annotations") {
            if !is_qualified_name(key) && !is_qualified_name(&key.to_lowercase()) {
                report(format!("`{key}` can't be an annotation's key"), value, None);
            } else if value.as_str().is_none() && !value.is_null() {
                report(format!("the annotation `{key}` is {}, not text", value.type_name()), value, Some("quote it"));
            }
        }
        let size: usize =
            visible("annotations").map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum();
        if size > MAX_ANNOTATIONS_SIZE {
            report("its annotations are larger than 256 KiB".to_owned(), &metadata["annotations"], None);
        }
    }
    faults
}

fn name_fault(resource: &Node, name: &str) -> Option<&'static str> {
    let (fits, rule) = match (api_group(resource), resource["kind"].as_str()?) {
        ("", "Namespace" | "Service") | ("apps", "StatefulSet") => (is_dns_label(name), LABEL_RULE),
        ("batch", "CronJob") if name.len() > 52 => (false, "be at most 52 characters"),
        ("batch", "Job") if name.len() > 63 => (false, "be at most 63 characters"),
        ("rbac.authorization.k8s.io" | "certificates.k8s.io" | "apiregistration.k8s.io", _)
        | ("policy", "PodDisruptionBudget")
        | ("storage.k8s.io", "CSIDriver") => {
            (!name.contains(['/', '%']) && !matches!(name, "." | ".."), "hold no `/` or `%`")
        }
        _ => (is_dns_subdomain(name), SUBDOMAIN_RULE),
    };
    (!fits).then_some(rule)
}

fn has_plain_ends(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.ends_with(|c: char| c.is_ascii_alphanumeric())
}

fn is_dns_part(text: &str) -> bool {
    has_plain_ends(text) && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}

fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_dns_part(text)
}

fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_part)
}

fn is_name_part(text: &str) -> bool {
    text.len() <= 63
        && has_plain_ends(text)
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn is_qualified_name(key: &str) -> bool {
    key.split_once('/')
        .map_or_else(|| is_name_part(key), |(prefix, name)| is_dns_subdomain(prefix) && is_name_part(name))
}
