//! `values.schema.json`.

mod compile;
mod fuel;
mod instance;
mod patterns;
mod violation;

use foresail_yaml::{Node, Path, Segment, Text};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;

pub(crate) use self::compile::Schema;
pub use self::violation::Violation;
use crate::error::Result;
use crate::values::Resolved;
use crate::{ChartFile, Error, ErrorKind};

/// How many violations an error's message spells out.
const MAX_SHOWN: usize = 10;

/// How many steps it may take to check values against one schema.
const MAX_STEPS: usize = 2_000_000;

/// How many steps it may take to list the violations, each of which takes memory.
const MAX_STEPS_TO_LIST: usize = 100_000;

/// How many steps all the schemas of a release may take.
const MAX_STEPS_IN_ALL: usize = 10_000_000;

/// Checks each chart's final values against its own schema.
pub(crate) fn validate(resolved: &Resolved<'_>, placeholders: &[Text], warnings: &mut Vec<String>) -> Result<()> {
    let mut violations = Vec::new();
    let mut spent = 0;
    for (keys, chart) in resolved.charts.all() {
        // The release has failed already, and each violation takes memory.
        if violations.len() > MAX_STEPS_TO_LIST {
            break;
        }
        let Some(schema) = chart.chart.compiled_schema()? else { continue };
        for address in &schema.unfetched {
            warnings.push(format!(
                "the schema of {} refers to {address}, which is not fetched: that part is not checked",
                chart.name
            ));
        }
        let values = keys.iter().fold(&resolved.values, |values, key| &values[key]);
        let too_long = |work: &str, limit: usize| {
            let message =
                format_args!("{work} the schema of {} takes more than the limit of {limit} steps", chart.name);
            Error::new(ErrorKind::Limit, message).at(chart.chart.schema().map(ChartFile::origin).as_ref())
        };
        let is_valid = fuel::bounded(MAX_STEPS, &mut spent, || schema.validator.is_valid(values));
        if spent > MAX_STEPS_IN_ALL {
            return Err(too_long("checking the values against each schema up to", MAX_STEPS_IN_ALL));
        }
        if is_valid.ok_or_else(|| too_long("checking the values against", MAX_STEPS))? {
            continue;
        }
        let errors =
            fuel::bounded(MAX_STEPS_TO_LIST, &mut spent, || schema.validator.iter_errors(values).collect::<Vec<_>>());
        let errors = errors.ok_or_else(|| too_long("listing how the values break", MAX_STEPS_TO_LIST))?;
        let found =
            errors.iter().filter_map(|error| describe(error, &chart.name, keys.iter().collect(), values, placeholders));
        violations.extend(found.map(|each| Violation { message: schema.patterns.restore(each.message), ..each }));
    }
    let Some(origin) = violations.first().map(|first| first.origin.clone()) else { return Ok(()) };
    let mut shown: Vec<_> = violations.iter().take(MAX_SHOWN).map(Violation::to_string).collect();
    if violations.len() > MAX_SHOWN {
        shown.push(format!("and {} more", violations.len() - MAX_SHOWN));
    }
    let message = format!("values don't meet the specifications of the schema: {}", shown.join("; "));
    Err(Error::new(ErrorKind::Schema(violations), message).at(origin.as_ref()))
}

/// `None` if a placeholder may be the cause.
fn describe(
    error: &ValidationError<'_>,
    chart: &Text,
    mut path: Path,
    values: &Node,
    placeholders: &[Text],
) -> Option<Violation> {
    let mut node = values;
    let mut is_secret = values.mask().is_some();
    for step in error.instance_path().as_str().split('/').skip(1) {
        let key = step.replace("~1", "/").replace("~0", "~");
        let item = key.parse().ok().and_then(|index: usize| Some((Segment::from(index), node.as_list()?.get(index)?)));
        let segment;
        (segment, node) = item.unwrap_or_else(|| (key.as_str().into(), &node[&key]));
        path.push(segment);
        is_secret |= node.mask().is_some();
    }
    let is_scalar = node.scalar_text().is_some();
    let is_about_parts =
        matches!(error.kind(), ValidationErrorKind::AnyOf { .. } | ValidationErrorKind::OneOfNotValid { .. });
    let mut has_placeholder = false;
    if is_scalar || is_about_parts {
        node.for_each_leaf(|_, leaf| {
            has_placeholder |=
                leaf.as_str().is_some_and(|text| placeholders.iter().any(|word| text.contains(word.as_str())));
        });
    }
    let culprit = match error.kind() {
        ValidationErrorKind::AdditionalProperties { unexpected } => unexpected.first().and_then(|key| node.get(key)),
        _ => None,
    };
    let message = if is_scalar && !is_secret { error.to_string() } else { error.masked_with("the value").to_string() };
    (!has_placeholder).then(|| Violation {
        chart: chart.clone(),
        path,
        message,
        origin: culprit.unwrap_or(node).origin.clone(),
    })
}
