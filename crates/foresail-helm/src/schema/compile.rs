use std::collections::BTreeSet;

use jsonschema::{Draft, PatternOptions, PatternSyntax, Registry, RegistryBuilder, ValidationError, Validator};
use serde_json::Value;

use super::instance::Nodes;
use super::patterns::Patterns;
use crate::error::Result;
use crate::{ChartFile, Error, ErrorKind};

/// What a schema is called, unless it has an `$id`.
const ADDRESS: &str = "file:///values.schema.json";

/// How many `$ref`s a schema may have. Compiling a chain of them takes quadratic time.
const MAX_REFERENCES: usize = 10_000;

/// A compiled `values.schema.json`.
pub(crate) struct Schema {
    pub(super) validator: Validator<Nodes>,
    /// The documents that it refers to and that Helm would fetch. Anything passes for them here.
    pub(super) unfetched: BTreeSet<String>,
    pub(super) patterns: Patterns,
}

impl Schema {
    pub(crate) fn compile(file: &ChartFile) -> Result<Self> {
        let invalid = |cause: &dyn std::fmt::Display| Error::chart(format_args!("cannot use {}: {cause}", file.label));
        let mut schema: Value = serde_json::from_slice(&file.content).map_err(|error| {
            invalid(&error)
                .at(Some(&file.origin().offset(error.line().saturating_sub(1), error.column().saturating_sub(1))))
        })?;
        let draft = take_draft(&mut schema);
        let mut references =
            References { base: schema["$id"].as_str().unwrap_or_default().into(), ..References::default() };
        references.collect_ids(&schema);
        references.drop_remote(&mut schema);
        if references.count > MAX_REFERENCES {
            let message = format_args!("{} has more than the limit of {MAX_REFERENCES} `$ref`s", file.label);
            return Err(Error::new(ErrorKind::Limit, message).at(Some(&file.origin())));
        }
        let refused = |cause: &dyn std::fmt::Display| invalid(cause).at(Some(&file.origin()));
        let refused_at =
            |error: ValidationError<'_>| refused(&format_args!("{error} (at `{}`)", error.instance_path()));
        let patterns = Patterns::translate(&mut schema, |schema| check_form(draft, schema).map_err(refused_at))?;
        // By way of a reference, since the validator would check the form of its own root once more.
        let registry = Registry::new().draft(draft).add(ADDRESS, &schema).and_then(RegistryBuilder::prepare);
        let registry = registry.map_err(|error| refused(&error))?;
        let options = jsonschema::options_for::<Nodes>()
            .with_registry(&registry)
            .with_draft(draft)
            .should_validate_formats(draft < Draft::Draft201909)
            .with_pattern_options(PatternOptions::regex().syntax(PatternSyntax::Engine))
            .offline();
        let validator = options.build(&serde_json::json!({ "$ref": ADDRESS })).map_err(refused_at)?;
        Ok(Self { validator, unfetched: references.unfetched, patterns })
    }
}

fn check_form(draft: Draft, schema: &Value) -> Result<(), ValidationError<'_>> {
    match draft {
        Draft::Draft4 => jsonschema::draft4::meta::validate(schema),
        Draft::Draft6 => jsonschema::draft6::meta::validate(schema),
        Draft::Draft7 => jsonschema::draft7::meta::validate(schema),
        Draft::Draft201909 => jsonschema::draft201909::meta::validate(schema),
        _ => jsonschema::draft202012::meta::validate(schema),
    }
}

/// Helm takes each draft's address with either scheme, and the newest draft for `http://json-schema.org/schema#`.
fn take_draft(schema: &mut Value) -> Draft {
    let named = schema.as_object_mut().and_then(|keys| keys.remove("$schema"));
    let drafts = [
        ("draft-04", Draft::Draft4),
        ("draft-06", Draft::Draft6),
        ("draft-07", Draft::Draft7),
        ("2019-09", Draft::Draft201909),
    ];
    let address = named.as_ref().and_then(Value::as_str).unwrap_or_default();
    drafts.into_iter().find(|(name, _)| address.contains(name)).map_or(Draft::Draft202012, |(_, draft)| draft)
}

#[derive(Default)]
struct References {
    base: String,
    /// The names that the schema gives to itself and its parts.
    ids: Vec<String>,
    count: usize,
    unfetched: BTreeSet<String>,
}

impl References {
    fn collect_ids(&mut self, schema: &Value) {
        match schema {
            Value::Object(keys) => {
                self.ids.extend(keys.get("$id").and_then(Value::as_str).map(|id| id.trim_end_matches('#').to_owned()));
                keys.values().for_each(|inner| self.collect_ids(inner));
            }
            Value::Array(items) => items.iter().for_each(|inner| self.collect_ids(inner)),
            _ => {}
        }
    }

    fn is_remote(&self, document: &str) -> bool {
        let is_absolute =
            |address: &str| ["http://", "https://", "urn:"].iter().any(|scheme| address.starts_with(scheme));
        let name = document.trim_start_matches(['.', '/']);
        let is_inside =
            name.is_empty() || self.ids.iter().any(|id| id.ends_with(name)) || name.contains("//json-schema.org/draft");
        !is_inside && (is_absolute(document) || is_absolute(&self.base))
    }

    fn drop_remote(&mut self, schema: &mut Value) {
        match schema {
            Value::Object(keys) => {
                let document = keys.get("$ref").and_then(Value::as_str).and_then(|target| target.split('#').next());
                self.count += usize::from(document.is_some());
                if let Some(document) = document.filter(|document| self.is_remote(document)) {
                    self.unfetched.insert(document.to_owned());
                    keys.remove("$ref");
                }
                keys.values_mut().for_each(|inner| self.drop_remote(inner));
            }
            Value::Array(items) => items.iter_mut().for_each(|inner| self.drop_remote(inner)),
            _ => {}
        }
    }
}
