//! What GitLab's description of its API says of our requests, as `tests/forges/record_gitlab.py` has recorded it.

use std::sync::LazyLock;

use serde_json::{Value, json};

static RECORD: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let lines = include_str!("../../../../fixtures/vectors/gitlab-api.jsonl").lines();
    lines.map(|line| serde_json::from_str(line).unwrap()).collect()
});

/// One method of one path.
pub(super) struct Operation(&'static Value);

impl Operation {
    /// With what the path has in place of each of its parameters.
    pub(super) fn find(method: &str, path: &str) -> (Self, Vec<String>) {
        let parts: Vec<&str> = path.split('/').collect();
        let fits = |operation: &'static Value| {
            let template = operation["operation"].as_str()?.strip_prefix(method)?.trim_start();
            let pairs: Vec<_> = template.split('/').zip(&parts).collect();
            let is_same = template.split('/').count() == parts.len()
                && pairs.iter().all(|(wanted, part)| wanted.starts_with('{') || wanted == *part);
            let decoded = |part: &str| url::form_urlencoded::parse(part.as_bytes()).next().unwrap().0.into_owned();
            let arguments = pairs.iter().filter(|(wanted, _)| wanted.starts_with('{')).map(|(_, part)| decoded(part));
            is_same.then(|| (Self(operation), arguments.collect()))
        };
        RECORD.iter().find_map(fits).unwrap_or_else(|| panic!("GitLab has no {method} {path}"))
    }

    /// As `GET projects/{id}/merge_requests`.
    pub(super) fn name(&self) -> &'static str {
        self.0["operation"].as_str().unwrap()
    }

    pub(super) fn check_request(&self, query: &[(String, String)], body: &Value) {
        for (name, value) in query {
            let choices = self.0["query"].get(name).unwrap_or_else(|| panic!("no parameter `{name}`"));
            assert!(choices.as_array().is_none_or(|choices| choices.contains(&json!(value))), "{name}={value}");
        }
        check(&self.0["body"], body);
    }

    pub(super) fn check_reply(&self, reply: &Value) {
        for item in reply.as_array().map_or(std::slice::from_ref(reply), Vec::as_slice) {
            check(&self.0["reply"], item);
        }
    }
}

/// The description has no schema for the body of a commit, nor for the reply with a file.
fn check(schema: &Value, value: &Value) {
    if schema.is_object() {
        let validator = jsonschema::validator_for(schema).unwrap();
        let errors: Vec<String> =
            validator.iter_errors(value).map(|error| format!("{}: {error}", error.instance_path())).collect();
        assert!(errors.is_empty(), "{errors:#?}");
    }
}
