use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use foresail_flux::{Kind, ObjectKey};
use foresail_workspace::text::one_line;
use foresail_workspace::{Built, Notation, Owner, Pieces, Summary, Workspace};
use foresail_yaml::Node;
use serde::Serialize;

use super::list::ReleaseFields;
use crate::exit::{self, Outcome};
use crate::flags::{Entries, RepositoryFlags};
use crate::output::{self, SCHEMA, diagnostics};

/// Print every final resource
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail build                                    every cluster that is found
  foresail build clusters/prod --only 'shop/*'
  foresail build --offline --format json
  foresail build --output rendered                  one file for each resource")]
pub(crate) struct Arguments {
    #[command(flatten)]
    entries: Entries,
    /// How to print
    #[arg(long, value_enum, default_value = "yaml")]
    format: Format,
    /// Write one file for each resource below DIR instead
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    repository: RepositoryFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Yaml,
    Json,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let workspace = arguments.repository.open(arguments.entries.entries)?;
    let summary = match (&arguments.output, arguments.format) {
        (Some(folder), Format::Yaml) => workspace.build_into(folder, Notation::Yaml)?,
        (Some(folder), Format::Json) => workspace.build_into(folder, Notation::Json)?,
        (None, Format::Yaml) => {
            workspace.build(Notation::Yaml, as_yaml, |texts| output::print_all(texts.iter().flat_map(Pieces::iter)))?
        }
        (None, Format::Json) => print_json(&workspace)?,
    };
    let outcome = Outcome::reporting(&summary);
    exit::finish(workspace);
    Ok(outcome)
}

fn as_yaml(built: Built<'_>) -> Pieces {
    let source = one_line(&format!("{}, {}", built.cluster, built.key())).replace(['\u{2028}', '\u{2029}'], " ");
    let lead = format!("---\n# Source: {source}\n");
    let mut text = Pieces::default();
    built.write_resources(&mut text, |_| &lead);
    text
}

/// A record of the JSON, but for its `resources`.
#[derive(Serialize)]
struct Heading<'a> {
    cluster: &'a str,
    namespace: &'a str,
    name: &'a str,
    status: &'static str,
    message: String,
    #[serde(flatten)]
    details: Details<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Details<'a> {
    Kustomization {
        kind: &'static str,
    },
    Release {
        #[serde(flatten)]
        fields: ReleaseFields<'a>,
        extensions: Vec<&'static str>,
        values: Node,
    },
}

struct Record {
    cluster: String,
    key: ObjectKey,
    text: Pieces,
}

/// Resources are most of the output, and many share their text, so they are joined on and not serialised again.
fn as_json(built: Built<'_>) -> Record {
    let cluster = built.cluster.to_string();
    let key = built.key();
    let details = match built.owner {
        Owner::Kustomization(_) => Details::Kustomization { kind: key.kind.as_str() },
        Owner::Release(release) => Details::Release {
            fields: ReleaseFields::new(&release.chart, &release.release_name, &release.target_namespace),
            extensions: release.extensions.iter().map(|extension| extension.as_str()).collect(),
            values: built.shown(&release.values).into_inner(),
        },
    };
    let heading = Heading {
        cluster: &cluster,
        namespace: &key.id.namespace,
        name: &key.id.name,
        status: built.status().as_str(),
        message: built.status().message().unwrap_or_default(),
        details,
    };
    let mut open = serde_json::to_string(&heading).expect("nodes have only text for keys");
    open.pop();
    let mut text = Pieces::default();
    text.push(&(open + ",\"resources\":["));
    built.write_resources(&mut text, |index| if index == 0 { "\n    " } else { ",\n    " });
    text.push("]}");
    Record { cluster, key, text }
}

/// JSON is sorted, so it can't be printed before everything is known.
fn print_json(workspace: &Workspace) -> Result<Summary> {
    let mut records = Vec::new();
    let summary = workspace.build(Notation::Json, as_json, |batch| {
        records.extend(batch);
        Ok(())
    })?;
    records.sort_by(|a, b| (&a.cluster, &a.key.id).cmp(&(&b.cluster, &b.key.id)));
    let start = format!("{{\"schema\":{SCHEMA}");
    let end = format!(",\n\"diagnostics\":{}}}\n", serde_json::to_string(&diagnostics::records(&summary.diagnostics))?);
    let mut pieces = vec![start.as_str()];
    for (lead, has_releases) in [(",\n\"kustomizations\":[", false), (",\n\"releases\":[", true)] {
        pieces.push(lead);
        let listed = records.iter().filter(|record| (record.key.kind == Kind::HelmRelease) == has_releases);
        for (index, record) in listed.enumerate() {
            pieces.push(if index == 0 { "\n  " } else { ",\n  " });
            pieces.extend(record.text.iter());
        }
        pieces.push("]");
    }
    pieces.push(&end);
    workspace.settings().timings.stage("print", || output::print_all(pieces))?;
    Ok(summary)
}
