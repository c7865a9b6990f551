//! `${source.…}` and `${chart.…}`, and a Kustomization's variables in a chart's files.
//!
//! They are replaced inside parsed strings, so that a hash like `1234e56` stays text.

use foresail_compat::nearest;
use foresail_flux::FluxFeatures;
use foresail_flux::fetch::Revision;
use foresail_yaml::{MASK, Node, Value};

use crate::envsubst::{self, SOURCE_PREFIXES, Syntax};
use crate::kustomization::{Naming, Use, Variables};
use crate::nodes::try_each_scalar;
use crate::secrets::decoy::Decoy;
use crate::stop::{Step, Stop};
use crate::unknown::{Placeholders, Remedy, placeholder};
use crate::{Code, Diagnostic, Severity};

pub(super) const CONTENT_HASH: &str = "chart.contentHash";

const NAMES: [&str; 5] = [
    "source.status.hash",
    "source.status.shortHash",
    "source.status.revision",
    "source.status.lastUpdateTime",
    CONTENT_HASH,
];

const SHORT_HASH_LENGTH: usize = 7;

/// Where the variables stand, which decides what else is replaced.
#[derive(Clone, Copy)]
pub(super) enum Site<'a> {
    /// `spec.values`, where `$${source.…}` is a variable too.
    Release,
    /// A chart's file, where it is an escape.
    Chart,
    /// A chart's file, under `foresail/substitute`.
    ChartWith(&'a Variables),
}

pub(super) struct Replacer<'a> {
    pub revision: &'a dyn Fn() -> Step<Revision>,
    pub content_hash: &'a dyn Fn() -> Step<String>,
    pub decoy: Option<Decoy>,
    pub features: FluxFeatures,
    pub outcome: Outcome,
}

/// What replacing came across.
#[derive(Default)]
pub(super) struct Outcome {
    pub changed_anything: bool,
    pub used_secrets: bool,
    pub notes: Vec<Diagnostic>,
    pub placeholders: Placeholders,
}

impl Replacer<'_> {
    /// Whether anything in `node` changed.
    pub(super) fn replace(&mut self, node: &mut Node, site: Site) -> Step<bool> {
        let mut changed = false;
        try_each_scalar(node, &mut |scalar| {
            let Some(text) = scalar.as_str().filter(|text| text.contains("${")).map(str::to_owned) else {
                return Ok(());
            };
            let replaced = match site {
                Site::ChartWith(variables) => self.evaluate(&text, Some(variables), scalar),
                _ => self.source_variables_only(&text, matches!(site, Site::Chart), scalar),
            };
            let replaced = replaced.map_err(|stop| stop.at(scalar))?;
            changed |= replaced != text;
            scalar.value = Value::String(replaced.into());
            Ok::<(), Stop>(())
        })?;
        self.outcome.changed_anything |= changed;
        Ok(changed)
    }

    fn source_variables_only(&mut self, text: &str, has_escapes: bool, scalar: &mut Node) -> Step<String> {
        let mut result = String::new();
        let mut rest = text;
        while let Some(start) = SOURCE_PREFIXES.iter().filter_map(|prefix| rest.find(&format!("${{{prefix}"))).min() {
            let end = rest[start..].find('}').map_or(rest.len(), |length| start + length + 1);
            let before = &rest[..start];
            let expression = &rest[start..end];
            result.push_str(before.strip_suffix('$').unwrap_or(before));
            if has_escapes && before.ends_with('$') {
                result.push_str(expression);
            } else {
                result.push_str(&self.evaluate(expression, None, scalar)?);
            }
            rest = &rest[end..];
        }
        Ok(result + rest)
    }

    fn evaluate(&mut self, text: &str, variables: Option<&Variables>, scalar: &mut Node) -> Step<String> {
        let mut stop = None;
        let result = envsubst::substitute(text, Syntax::Chart, &mut |name: &str, has_default| {
            let value = match variables.filter(|_| !SOURCE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))) {
                Some(variables) => self.post_build(variables, name, has_default, scalar),
                None => self.source(name).map(Some).inspect(|_| scalar.add_note(format!("${{{name}}}"))),
            };
            value.unwrap_or_else(|failure| {
                stop.get_or_insert(failure);
                None
            })
        });
        let unreadable = |error: envsubst::SyntaxError| {
            Diagnostic::error(
                Code::ChartVariable.or_limit(error.is_limit()),
                format!("a variable can't be read: {error}"),
            )
            .with_hint("write `$${` to keep it as text")
        };
        stop.map_or_else(|| Ok(result.map_err(unreadable)?), Err)
    }

    fn post_build(
        &mut self,
        variables: &Variables,
        name: &str,
        has_default: bool,
        scalar: &mut Node,
    ) -> Step<Option<String>> {
        let (value, outcome) = variables.value(name, has_default, self.decoy);
        if let Some(complaint) = variables.complaint(name, Naming::Named, outcome, self.features) {
            if complaint.severity == Severity::Error {
                return Err(complaint.into());
            }
            self.outcome.notes.push(complaint.at(scalar));
        }
        if outcome == Use::Unknown {
            self.outcome.placeholders.issue(placeholder(name), Remedy::Variable(name.into()));
        }
        if variables.is_secret(name) {
            self.outcome.used_secrets = true;
            scalar.set_mask(MASK);
        }
        scalar.add_note(variables.explain(name));
        Ok(value)
    }

    fn source(&self, name: &str) -> Step<String> {
        match name {
            "source.status.hash" => Ok((self.revision)()?.hash().to_owned()),
            "source.status.shortHash" => Ok((self.revision)()?.hash().chars().take(SHORT_HASH_LENGTH).collect()),
            "source.status.revision" => Ok((self.revision)()?.to_string()),
            "source.status.lastUpdateTime" => {
                let time = jiff::Timestamp::from_second((self.revision)()?.time.unwrap_or(0));
                Ok(time.unwrap_or_default().to_string())
            }
            CONTENT_HASH => (self.content_hash)(),
            _ => {
                let hint = format!("the names are `{}`", NAMES.join("`, `"));
                Err(Diagnostic::error(Code::ChartVariable, format!("`${{{name}}}` is no source variable"))
                    .suggesting_or(nearest(name, NAMES), hint)
                    .into())
            }
        }
    }
}
