use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use foresail_workspace::text::one_line;
use foresail_workspace::{Assignment, Explanation, Pattern, ReleaseValues, ValuesQuery};
use foresail_yaml::{Node, Path, helm, json};
use serde::Serialize;

use crate::exit::{self, Outcome};
use crate::flags::{Entries, RepositoryFlags};
use crate::output::{self, SCHEMA};

/// The longest value that an explanation in text shows whole.
const MAX_SHOWN: usize = 100;

/// Print a release's effective values, and where each came from
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail values shop/cart clusters/prod
  foresail values shop/cart --explain --path image.tag      why is this value what it is?
  foresail values shop/cart --all --format json")]
pub(crate) struct Arguments {
    /// The HelmRelease
    #[arg(value_name = "NAMESPACE/NAME")]
    release: Pattern,
    #[command(flatten)]
    entries: Entries,
    /// Say which line set each value, what it overrode, and what is behind it
    #[arg(long)]
    explain: bool,
    /// Include the chart's defaults
    #[arg(long)]
    all: bool,
    /// Only what is at or below this path, such as image.tag or args[0]
    #[arg(long, value_name = "PATH")]
    path: Option<Path>,
    /// How to print
    #[arg(long, value_enum, default_value = "yaml")]
    format: Format,
    #[command(flatten)]
    repository: RepositoryFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    #[value(alias = "text")]
    Yaml,
    Json,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let workspace = arguments.repository.open(arguments.entries.entries)?;
    let query = ValuesQuery {
        release: arguments.release,
        path: arguments.path,
        with_defaults: arguments.all,
        with_explanations: arguments.explain,
    };
    let explained = workspace.explain(&query)?;
    let releases = &explained.releases;
    if arguments.format == Format::Json && arguments.explain {
        output::print_json(&Document { schema: SCHEMA, releases: releases.iter().map(Release::of).collect() })?;
    } else {
        for release in releases {
            if arguments.format == Format::Yaml && releases.len() > 1 {
                output::print(format!(
                    "---\n# {}\n",
                    one_line(&format!("{}, HelmRelease {}", release.cluster, release.id))
                ))?;
            }
            output::print(match arguments.format {
                Format::Json => json::to_string_pretty(&release.values) + "\n",
                Format::Yaml if arguments.explain => release.explanations.iter().map(as_text).collect(),
                Format::Yaml => helm::to_yaml(&release.values),
            })?;
        }
    }
    let outcome = Outcome::reporting(&explained.summary);
    exit::finish(workspace);
    if let Some(path) = query.path.filter(|_| releases.is_empty()) {
        bail!("neither the release nor its chart has a value at `{path}`");
    }
    Ok(outcome)
}

fn as_text(explanation: &Explanation) -> String {
    let value = |assignment: &Assignment| {
        let mut value = one_line(&json::to_string_raw(&assignment.value));
        if let Some((cut, _)) = value.char_indices().nth(MAX_SHOWN) {
            value.replace_range(cut.., "…");
        }
        value
    };
    let source = |Assignment { origin, layer, notes, .. }: &Assignment| {
        let place = origin.as_ref().map(|origin| format!(" at {}:{}", one_line(origin.file.name()), origin.line));
        let notes: String = notes.iter().map(|note| format!("    {}\n", one_line(note))).collect();
        format!("{}{}\n{notes}", layer.as_str(), place.unwrap_or_default())
    };
    let Explanation { path, assignment, overridden, .. } = explanation;
    let mut text = format!("{}: {}\n  set by {}", one_line(&path.to_string()), value(assignment), source(assignment));
    text.extend(overridden.iter().map(|earlier| format!("  overrides {} from {}", value(earlier), source(earlier))));
    text
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    releases: Vec<Release<'a>>,
}

#[derive(Serialize)]
struct Release<'a> {
    cluster: &'a str,
    namespace: &'a str,
    name: &'a str,
    values: Vec<Leaf<'a>>,
}

#[derive(Serialize)]
struct Leaf<'a> {
    path: String,
    #[serde(flatten)]
    setting: Setting<'a>,
    overrides: Vec<Setting<'a>>,
}

#[derive(Serialize)]
struct Setting<'a> {
    value: &'a Node,
    source: &'static str,
    file: Option<&'a str>,
    line: Option<u32>,
    notes: &'a [String],
}

impl<'a> Release<'a> {
    fn of(release: &'a ReleaseValues) -> Self {
        let setting = |assignment: &'a Assignment| Setting {
            value: &assignment.value,
            source: assignment.layer.as_str(),
            file: assignment.origin.as_ref().map(|origin| origin.file.name()),
            line: assignment.origin.as_ref().map(|origin| origin.line),
            notes: &assignment.notes,
        };
        let leaves = release.explanations.iter().map(|explanation| Leaf {
            path: explanation.path.to_string(),
            setting: setting(&explanation.assignment),
            overrides: explanation.overridden.iter().map(setting).collect(),
        });
        Self {
            cluster: &release.cluster,
            namespace: &release.id.namespace,
            name: &release.id.name,
            values: leaves.collect(),
        }
    }
}
