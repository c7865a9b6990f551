//! Names, labels and annotations that the API server would refuse.

use foresail_kube::names::{self, MAX_ANNOTATIONS_SIZE, Rule};
use foresail_kube::{api_group, describe, pods};
use foresail_yaml::{MASK, Node, Value};

use crate::diagnostic::{Code, Diagnostic};
use crate::unknown::Placeholders;

const VALUE_HINT: &str = "use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";
const PLUS_HINT: &str = r#"a chart's version can gain a `+`: pipe it through `replace "+" "_"`"#;

/// The faults of one resource, and of the pod template in it.
pub(super) fn faults(resource: &Node, placeholders: &Placeholders) -> Vec<Diagnostic> {
    let mut checker = Checker { resource, placeholders, faults: Vec::new() };
    checker.names();
    // Masks must not hide a fault, so the real object is checked, and the shown one says which keys may be named.
    let shown = resource.redacted();
    // The server takes any labels for a CronJob's Jobs, whose template is the first.
    let unchecked = usize::from(resource["kind"].as_str() == Some("CronJob"));
    let mut shown_templates = pods::templates(&shown).skip(unchecked);
    for template in pods::templates(resource).skip(unchecked) {
        checker.metadata(&template["metadata"], &shown_templates.next().unwrap_or(&Node::null())["metadata"]);
    }
    checker.metadata(&resource["metadata"], &shown["metadata"]);
    checker.faults
}

struct Checker<'a> {
    resource: &'a Node,
    placeholders: &'a Placeholders,
    faults: Vec<Diagnostic>,
}

impl Checker<'_> {
    /// Whether `text` breaks a rule with any value in its placeholders' place. One letter is the most that could fit.
    fn breaks(&self, text: &str, fits: impl Fn(&str) -> bool) -> bool {
        !fits(text) && !fits(&self.placeholders.replaced(text, |_| "a".to_owned()))
    }

    fn report(&mut self, fault: &str, place: &Node, hint: Option<&str>) {
        let message = format!("the API server would refuse {}: {fault}", describe(self.resource));
        let mut warning = Diagnostic::warning(Code::InvalidMetadata, message).at(place).at(self.resource);
        warning.remedy = hint.map(Into::into);
        self.faults.push(warning.sensitive(self.resource.has_secrets()));
    }

    fn names(&mut self) {
        let own = &self.resource["metadata"];
        let kind = self.resource["kind"].as_str().unwrap_or_default();
        let broken_rule = |name: &str| names::broken_rule(api_group(self.resource), kind, name);
        let name = own["name"].as_str().filter(|name| self.breaks(name, |name| broken_rule(name).is_none()));
        if let Some(rule) = name.and_then(broken_rule) {
            self.report(&format!("its name must {rule}"), &own["name"], None);
        }
        if own["namespace"].as_str().is_some_and(|name| !name.is_empty() && self.breaks(name, names::is_dns_label)) {
            self.report(&format!("its namespace must {}", Rule::DnsLabel), &own["namespace"], None);
        }
    }

    fn metadata(&mut self, metadata: &Node, shown: &Node) {
        for (key, value) in metadata["labels"].entries() {
            let shown_value = shown["labels"].get(key);
            let name = if shown_value.is_some() { key.as_str() } else { MASK };
            match &value.value {
                _ if self.breaks(key, names::is_label_key) => {
                    self.report(&format!("`{name}` can't be a label's key"), value, None);
                }
                Value::Null => {}
                Value::String(text) if !self.breaks(text, names::is_label_value) => {}
                Value::String(_) => {
                    let text = shown_value.and_then(Node::as_str).unwrap_or(MASK);
                    let hint = if text.contains('+') { PLUS_HINT } else { VALUE_HINT };
                    self.report(&format!("the label `{name}` can't hold `{text}`"), value, Some(hint));
                }
                _ => {
                    let fault = format!("the label `{name}` is {}, not text", value.type_name());
                    self.report(&fault, value, Some("quote it"));
                }
            }
        }
        let annotations = &metadata["annotations"];
        for (key, value) in annotations.entries() {
            let name = if shown["annotations"].get(key).is_some() { key.as_str() } else { MASK };
            if self.breaks(key, names::is_annotation_key) {
                self.report(&format!("`{name}` can't be an annotation's key"), value, None);
            } else if value.as_str().is_none() && !value.is_null() {
                let fault = format!("the annotation `{name}` is {}, not text", value.type_name());
                self.report(&fault, value, Some("quote it"));
            }
        }
        if annotations.text_len() > MAX_ANNOTATIONS_SIZE {
            self.report("its annotations are larger than 256 KiB", annotations, None);
        }
    }
}
