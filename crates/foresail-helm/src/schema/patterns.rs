//! Helm reads a schema's patterns as Go's regular expressions, not as JavaScript's.

use std::collections::BTreeMap;

use foresail_compat::Regex;
use serde_json::Value;

/// Each pattern as its author wrote it, by its translation.
pub(super) struct Patterns(BTreeMap<String, String>);

impl Patterns {
    /// Rewrites the patterns of `schema` for the `regex` crate. `check` sees the schema with numbers in their place,
    /// since the schema of schemas would hold them to JavaScript's syntax.
    pub(super) fn translate<E>(schema: &mut Value, check: impl FnOnce(&Value) -> Result<(), E>) -> Result<Self, E> {
        let mut written = BTreeMap::new();
        rewrite(schema, &mut |pattern| {
            let number = written.len().to_string();
            written.insert(number.clone(), pattern);
            number
        });
        check(schema)?;
        let mut translations = BTreeMap::new();
        rewrite(schema, &mut |number| {
            let pattern = written.remove(&number).unwrap_or(number);
            // One that Go refuses stays as it is, for the validator to refuse if it is used.
            let Ok(translated) = Regex::translate(&pattern) else { return pattern };
            translations.insert(translated.clone(), pattern);
            translated
        });
        Ok(Self(translations))
    }

    /// `message`, with the patterns that it quotes as they were written.
    pub(super) fn restore(&self, message: String) -> String {
        let quoted = |pattern| format!("\"{pattern}\"");
        self.0.iter().fold(message, |message, (ours, theirs)| message.replace(&quoted(ours), &quoted(theirs)))
    }
}

fn rewrite(schema: &mut Value, change: &mut impl FnMut(String) -> String) {
    let Value::Object(keywords) = schema else {
        return schema.as_array_mut().into_iter().flatten().for_each(|inner| rewrite(inner, change));
    };
    if let Some(Value::Object(by_pattern)) = keywords.get_mut("patternProperties") {
        *by_pattern = std::mem::take(by_pattern).into_iter().map(|(pattern, inner)| (change(pattern), inner)).collect();
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("pattern", Value::String(pattern)) => *pattern = change(std::mem::take(pattern)),
            ("const" | "enum" | "default" | "examples", _) => {}
            ("properties" | "patternProperties" | "definitions" | "$defs", Value::Object(named)) => {
                named.values_mut().for_each(|inner| rewrite(inner, change));
            }
            (_, inner) => rewrite(inner, change),
        }
    }
}
