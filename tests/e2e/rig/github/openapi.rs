//! GitHub's own description of its API, from the file that `FORESAIL_OPENAPI` names.

use std::sync::LazyLock;

use serde_json::{Value, json};

static DESCRIPTION: LazyLock<Value> = LazyLock::new(|| {
    let path = std::env::var_os("FORESAIL_OPENAPI").expect("FORESAIL_OPENAPI should name what .ci/fetch-openapi gets");
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
});

/// One method of one path.
pub(super) struct Operation(&'static Value);

impl Operation {
    /// `template` is a path as the description writes it.
    pub(super) fn find(method: &str, template: &str) -> Self {
        let operation = &DESCRIPTION["paths"][template][method.to_lowercase()];
        assert!(operation.is_object(), "GitHub has no {method} {template}");
        Self(operation)
    }

    pub(super) fn check_request(&self, query: &[(String, String)], body: &Value) {
        let parameters = self.0["parameters"].as_array().into_iter().flatten().map(follow);
        let known: Vec<&Value> = parameters.filter(|parameter| parameter["in"] == "query").collect();
        for (name, value) in query {
            let parameter = known
                .iter()
                .find(|parameter| parameter["name"] == *name)
                .unwrap_or_else(|| panic!("no parameter `{name}`"));
            check(&parameter["schema"], &value.parse::<u64>().map_or_else(|_| json!(value), Value::from));
        }
        match self.0.pointer("/requestBody/content/application~1json/schema") {
            Some(schema) => {
                check(schema, body);
                assert_known(schema, body);
            }
            None => assert!(body.is_null(), "this takes no body"),
        }
    }

    /// The description's example with `fields` laid over it, checked against the reply's schema.
    pub(super) fn reply(&self, status: u16, fields: Value) -> Value {
        let content = &follow(&self.0["responses"][status.to_string()])["content"]["application/json"];
        let example = &follow(content["examples"].as_object().unwrap().values().next().unwrap())["value"];
        assert_known(&content["schema"], &fields);
        let reply = match fields {
            Value::Array(items) => items.into_iter().map(|item| overlay(example[0].clone(), item)).collect(),
            fields => overlay(example.clone(), fields),
        };
        let reply = completed(&content["schema"], reply);
        check(&content["schema"], &reply);
        reply
    }
}

fn follow(node: &Value) -> &Value {
    node["$ref"].as_str().map_or(node, |reference| follow(DESCRIPTION.pointer(&reference[1..]).unwrap()))
}

fn overlay(below: Value, above: Value) -> Value {
    match (below, above) {
        (Value::Object(mut below), Value::Object(above)) => {
            for (key, value) in above {
                let merged = overlay(below.remove(&key).unwrap_or_default(), value);
                below.insert(key, merged);
            }
            below.into()
        }
        (_, above) => above,
    }
}

/// Some examples lack fields that their schemas have come to require.
fn completed(schema: &Value, mut value: Value) -> Value {
    let schema = follow(schema);
    match &mut value {
        Value::Array(items) => items.iter_mut().for_each(|item| *item = completed(&schema["items"], item.take())),
        Value::Object(fields) => {
            for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
                let field = follow(&schema["properties"][name]);
                fields.entry(name).or_insert_with(|| match field["type"].as_str() {
                    _ if field["nullable"] == true => Value::Null,
                    _ if field["enum"].is_array() => field["enum"][0].clone(),
                    Some("boolean") => json!(false),
                    Some("integer") => json!(0),
                    _ => json!(""),
                });
            }
            fields.iter_mut().for_each(|(name, field)| *field = completed(&schema["properties"][name], field.take()));
        }
        _ => {}
    }
    value
}

/// The schemas allow any extra field, so a misspelt one would pass.
fn assert_known(schema: &Value, value: &Value) {
    let schema = follow(schema);
    value.as_array().into_iter().flatten().for_each(|item| assert_known(&schema["items"], item));
    for (name, field) in value.as_object().into_iter().flatten() {
        assert!(schema["properties"][name].is_object(), "the description has no field `{name}` here");
        assert_known(&schema["properties"][name], field);
    }
}

fn check(schema: &Value, value: &Value) {
    let validator = jsonschema::options().should_validate_formats(false).build(&as_json_schema(schema)).unwrap();
    let errors: Vec<String> =
        validator.iter_errors(value).map(|error| format!("{}: {error}", error.instance_path())).collect();
    assert!(errors.is_empty(), "{errors:#?}");
}

/// With references written out, and OpenAPI's `nullable` in JSON Schema's words.
fn as_json_schema(schema: &Value) -> Value {
    match follow(schema) {
        Value::Array(items) => items.iter().map(as_json_schema).collect(),
        Value::Object(fields) => {
            let plain: Value = fields.iter().map(|(key, value)| (key.clone(), as_json_schema(value))).collect();
            if fields.get("nullable") == Some(&json!(true)) {
                json!({"anyOf": [{"type": "null"}, plain]})
            } else {
                plain
            }
        }
        other => other.clone(),
    }
}
