//! Names, labels, annotations and selectors.

use foresail_kube::names::{self, MAX_ANNOTATIONS_SIZE};

use crate::answer::Hint;
use crate::field::Field;
use crate::form;

/// The metadata of an object of any kind.
pub(crate) fn object(metadata: Field, group: &str, kind: &str) {
    let name = metadata.get("name");
    if let Some(rule) = name.filled_text().and_then(|name| names::broken_rule(group, kind, name)) {
        name.must(rule.to_string());
    }
    if metadata.get("generateName").is_zero() {
        name.required();
    }
    template(metadata);
    let finalizers = metadata.get("finalizers").all_are(form::LABEL_KEY);
    // The core kinds keep the plain names for Kubernetes' own finalizers.
    for finalizer in finalizers.items().filter(|_| group.is_empty()) {
        own_finalizer(finalizer);
    }
    metadata.each("ownerReferences", |owner| {
        for field in ["apiVersion", "kind", "name", "uid"] {
            owner.get(field).required();
        }
    });
}

pub(super) fn own_finalizer(finalizer: Field) {
    let is_standard = |text: &str| matches!(text, "kubernetes" | "orphan" | "foregroundDeletion");
    if finalizer.filled_text().is_some_and(|text| !text.contains('/') && !is_standard(text)) {
        finalizer.must("have a domain, as in `example.com/name`");
    }
}

pub(crate) fn namespace(namespace: Field) {
    namespace.is(form::DNS_LABEL);
}

/// The metadata of a template, which has no name of its own.
pub(crate) fn template(metadata: Field) {
    labels(metadata.get("labels"));
    let annotations = metadata.get("annotations").keys_are(form::ANY_CASE_LABEL_KEY);
    if annotations.node.text_len() > MAX_ANNOTATIONS_SIZE {
        annotations.refuse("are larger than 256 KiB");
    }
}

pub(super) fn labels(labels: Field) {
    for (_, value) in labels.keys_are(form::LABEL_KEY).entries() {
        if value.text().is_some_and(|text| !names::is_label_value(text)) {
            let is_version = !value.has_secrets() && value.text().is_some_and(|text| text.contains('+'));
            let advice = r#"a chart's version can gain a `+`: pipe it through `replace "+" "_"`"#;
            value.must_with(form::LABEL_VALUE.rule, is_version.then(|| Hint::Advice(advice.to_owned())));
        }
    }
}

pub(super) fn selector(selector: Field) {
    labels(selector.get("matchLabels"));
    selector.each("matchExpressions", |expression| {
        expression.get("key").required().is(form::LABEL_KEY);
        let operator = expression.get("operator").required().one_of(&["In", "NotIn", "Exists", "DoesNotExist"]);
        values_for(operator, expression.get("values"));
        expression.each("values", |value| _ = value.is(form::LABEL_VALUE));
    });
}

/// Whether a requirement has values depends on its operator.
pub(super) fn values_for(operator: Field, values: Field) {
    match operator.text() {
        Some("In" | "NotIn") => _ = values.required(),
        Some("Exists" | "DoesNotExist") => values.forbidden("with the operators `Exists` and `DoesNotExist`"),
        _ => {}
    }
}

/// A workload's selector must select the pods that it makes.
pub(super) fn selects_template(selector: Field, labels: Field) {
    if labels.has_unknown_key() {
        return;
    }
    equal_labels(selector.get("matchLabels"), labels);
    selector.each("matchExpressions", |expression| {
        let Some(key) = expression.get("key").text() else { return };
        let label = labels.key(key);
        let is_listed = expression.node["values"].items().contains(label.node);
        let is_met = match expression.get("operator").text() {
            _ if expression.has_unknowns() || label.is_unknown() => true,
            Some("In") => is_listed,
            Some("NotIn") => !is_listed,
            Some("Exists") => label.is_set(),
            Some("DoesNotExist") => label.is_unset(),
            _ => true,
        };
        if !is_met {
            expression.refuse(format!("doesn't match {}", labels.name()));
        }
    });
}

pub(super) fn equal_labels(wanted: Field, labels: Field) {
    for (key, value) in wanted.known_entries().filter(|_| !labels.has_unknown_key()) {
        let label = labels.key(key);
        if label.is_unset() {
            value.refuse(format!("asks for a label that {} lacks", labels.name()));
        } else if value.text().is_some_and(|text| label.differs(text)) {
            label.must(format!("be {}, as {} asks", value.quoted(), wanted.name()));
        }
    }
}
