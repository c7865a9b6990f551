use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use clap::{Args, ValueEnum};
use foresail_engine::ChartSummary;
use foresail_flux::{Kind, ObjectKey};
use foresail_workspace::{Item, Listing, Subject};
use foresail_yaml::Maskable;
use serde::Serialize;

use crate::exit::{self, Outcome};
use crate::flags::{Entries, RepositoryFlags};
use crate::output::{self, SCHEMA, diagnostics, table};

/// List clusters, Kustomizations and releases
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail list
  foresail list clusters/prod --format mermaid      who applies what, and what waits for what

No chart is downloaded, so a version is shown as it is asked for.")]
pub(crate) struct Arguments {
    #[command(flatten)]
    entries: Entries,
    /// How to print
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    #[command(flatten)]
    repository: RepositoryFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
    Mermaid,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let workspace = arguments.repository.open(arguments.entries.entries)?;
    let listing = workspace.list()?;
    match arguments.format {
        Format::Table => output::print(as_table(&listing.items)),
        Format::Json => output::print_json(&Document::of(&listing)),
        Format::Mermaid => output::print(as_mermaid(&listing.clusters, &listing.items)),
    }?;
    exit::finish(workspace);
    Ok(Outcome::reporting(&listing.summary))
}

fn as_table(items: &[Item]) -> String {
    let row = |item: &Item| {
        let subject = match &item.subject {
            Subject::Path(path) => path.clone(),
            Subject::Chart { chart, .. } => format!("{} {}", chart.name, chart.version),
        };
        let note = item.obstacle().unwrap_or_default().to_owned();
        [item.cluster.clone(), item.key.kind.to_string(), item.key.id.to_string(), subject, note]
    };
    table::render(["CLUSTER", "KIND", "NAME", "PATH OR CHART", "NOTE"], items.iter().map(row))
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    clusters: &'a [String],
    kustomizations: Vec<Record<'a>>,
    releases: Vec<Record<'a>>,
    diagnostics: Vec<diagnostics::Record<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    cluster: &'a str,
    namespace: &'a str,
    name: &'a str,
    #[serde(flatten)]
    details: Details<'a>,
    owner: Option<String>,
    depends_on: Vec<String>,
    suspended: bool,
    message: String,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Details<'a> {
    Kustomization { kind: &'static str, path: &'a str },
    Release(ReleaseFields<'a>),
}

/// What `list` and `build` both say of a release.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ReleaseFields<'a> {
    release_name: &'a str,
    target_namespace: &'a str,
    chart: Chart<'a>,
}

#[derive(Serialize)]
pub(super) struct Chart<'a> {
    pub name: &'a str,
    pub version: &'a str,
}

impl<'a> ReleaseFields<'a> {
    pub(super) fn new(chart: &'a ChartSummary, release_name: &'a Maskable, target_namespace: &'a Maskable) -> Self {
        let chart = Chart { name: chart.name.shown(), version: chart.version.shown() };
        Self { release_name: release_name.shown(), target_namespace: target_namespace.shown(), chart }
    }
}

impl<'a> Document<'a> {
    fn of(listing: &'a Listing) -> Self {
        let records = listing.items.iter().map(|item| Record {
            cluster: &item.cluster,
            namespace: &item.key.id.namespace,
            name: &item.key.id.name,
            details: match &item.subject {
                Subject::Path(path) => Details::Kustomization { kind: item.key.kind.as_str(), path },
                Subject::Chart { chart, release_name, target_namespace } => {
                    Details::Release(ReleaseFields::new(chart, release_name, target_namespace))
                }
            },
            owner: item.owner.as_ref().map(|owner| format!("{}/{}", owner.kind, owner.id)),
            depends_on: item.depends_on().map(|key| key.id.to_string()).collect(),
            suspended: item.is_suspended(),
            message: item.status.message().unwrap_or_default(),
        });
        let (releases, kustomizations) = records.partition(|record| matches!(record.details, Details::Release(_)));
        let diagnostics = diagnostics::records(&listing.summary.diagnostics);
        Self { schema: SCHEMA, clusters: &listing.clusters, kustomizations, releases, diagnostics }
    }
}

/// A line leads to what is applied, and a dotted one to what is waited for.
fn as_mermaid(clusters: &[String], items: &[Item]) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " /._-".contains(c);
    let escaped = |c: char| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) };
    let label = |text: &str| text.chars().map(escaped).collect::<String>();
    let number: BTreeMap<(&str, &ObjectKey), usize> =
        items.iter().enumerate().map(|(at, item)| ((item.cluster.as_str(), &*item.key), at)).collect();
    let mut text = "flowchart LR\n".to_owned();
    for (index, cluster) in clusters.iter().enumerate() {
        let _ = writeln!(text, "  subgraph c{index}[\"{}\"]", label(cluster));
        for (at, item) in items.iter().enumerate().filter(|(_, item)| item.cluster == *cluster) {
            let (open, close) = if item.key.kind == Kind::HelmRelease { ("([", "])") } else { ("[", "]") };
            let _ = writeln!(text, "    n{at}{open}\"{}\"{close}", label(&item.key.id.to_string()));
            if let Some(owner) = item.owner.as_deref().and_then(|owner| number.get(&(cluster.as_str(), owner))) {
                let _ = writeln!(text, "    n{owner} --> n{at}");
            }
            for awaited in item.depends_on().filter_map(|key| number.get(&(cluster.as_str(), &key)).copied()) {
                let _ = writeln!(text, "    n{at} -.-> n{awaited}");
            }
        }
        text.push_str("  end\n");
    }
    text
}
