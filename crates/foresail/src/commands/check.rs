use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use foresail_forge::log::defuse_json;
use foresail_workspace::text::counted;
use serde::Serialize;

use crate::exit::{self, Outcome};
use crate::flags::{Entries, RepositoryFlags};
use crate::output::{self, SCHEMA, diagnostics, note, warn};

/// Resolve and validate everything, and print only the problems
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail check
  foresail check clusters/prod --junit results.xml

Stricter than `build`: what the API server would refuse, two owners of a resource, and a missing namespace or dependency are errors.")]
pub(crate) struct Arguments {
    #[command(flatten)]
    entries: Entries,
    /// How to print the problems
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Also write JUnit XML here, with a case for each release and Kustomization
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    repository: RepositoryFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    CodeQuality,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a, D> {
    schema: u32,
    diagnostics: D,
    checked_objects: usize,
    kinds_without_schema: &'a BTreeMap<String, usize>,
}

/// How many kinds without a schema are named.
const MAX_KINDS_SHOWN: usize = 8;

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let workspace = arguments.repository.open(arguments.entries.entries)?;
    let checked = workspace.check()?;
    let outcome = Outcome::reporting(&checked.summary);
    match arguments.format {
        Format::Text => {}
        Format::Json => output::print_json(&Document {
            schema: SCHEMA,
            diagnostics: diagnostics::records(&checked.summary.diagnostics),
            checked_objects: checked.checked_objects,
            kinds_without_schema: &checked.kinds_without_schema,
        })?,
        Format::Sarif => output::print(defuse_json(&checked.findings().sarif()))?,
        Format::CodeQuality => output::print(defuse_json(&checked.findings().code_quality()))?,
    }
    if let Some(path) = &arguments.junit {
        std::fs::write(path, checked.to_junit()).with_context(|| format!("can't write `{}`", path.display()))?;
    }
    for key in &checked.unused_mappings {
        warn(&format!("foresail.yaml maps `{}/{}`, but nothing uses that source", key.kind, key.id));
    }
    note(coverage(checked.checked_objects, &checked.kinds_without_schema));
    if outcome == Outcome::Fine {
        let kustomizations = counted(checked.summary.kustomizations.all, "Kustomization");
        note(format!("no errors in {kustomizations} and {}", counted(checked.summary.releases.all, "release")));
    }
    exit::finish(workspace);
    Ok(outcome)
}

fn coverage(checked: usize, without_schema: &BTreeMap<String, usize>) -> String {
    let validated = format!("validated {}", counted(checked, "object"));
    if without_schema.is_empty() {
        return validated;
    }
    let mut kinds: Vec<String> = without_schema.keys().take(MAX_KINDS_SHOWN).cloned().collect();
    if without_schema.len() > MAX_KINDS_SHOWN {
        kinds.push(format!("and {} more", without_schema.len() - MAX_KINDS_SHOWN));
    }
    let others = without_schema.values().sum::<usize>();
    format!(
        "{validated}, and not {others} that no CRD describes ({}); give their CRDs with `--stand-in FILE`",
        kinds.join(", ")
    )
}
