use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail};
use clap::{Args, ValueEnum};
use foresail_engine::{ClusterGraph, Extension, Gate, Release};
use foresail_yaml::{Map, Node, Path, helm, json};

use crate::exit::Outcome;
use crate::flags::{Entries, RepositoryFlags};
use crate::output::explanation::Explanation;
use crate::output::tally::Tally;
use crate::output::{self, one_line};
use crate::run::selection::Pattern;
use crate::run::{Needs, Run};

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

struct Found {
    cluster: String,
    gate: Gate,
    release: Release,
    /// What is at `--path`.
    values: Node,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let (run, state, _) =
        Run::on_work_tree(arguments.repository.clone(), &arguments.entries.entries, Needs::default())?;
    let (mut found, mut known, mut tally, mut elsewhere) =
        (Vec::new(), BTreeSet::new(), Tally::default(), Tally::default());
    let mut has_release = false;
    run.each_cluster(&state, |cluster| {
        for release in cluster.resolve(|id| arguments.release.matches(id), |release| release) {
            has_release = true;
            tally.add_release(&release.status, release.diagnostics.clone());
            let values = arguments.select(cluster, &release);
            found.extend(values.map(|values| Found {
                cluster: cluster.entry().to_string(),
                gate: cluster.gate().clone(),
                release,
                values,
            }));
        }
        known.extend(cluster.planned().map(|release| cluster.gate().id(&release.id).into_inner()));
        elsewhere.add_cluster(&run, cluster);
        Ok(())
    })?;
    if !has_release {
        // The cause may be a Kustomization that failed.
        elsewhere.report(&state);
        bail!("there is no HelmRelease `{}`; {}", arguments.release, arguments.release.suggestion(&known));
    }
    output::print(arguments.render(&found))?;
    let outcome = tally.report(&state);
    run.finish();
    match arguments.path.filter(|_| found.is_empty()) {
        Some(path) => Err(anyhow!("neither the release nor its chart has a value at `{path}`")),
        None => Ok(outcome),
    }
}

impl Arguments {
    fn select(&self, cluster: &ClusterGraph, release: &Release) -> Option<Node> {
        let is_computed =
            release.extensions.iter().any(|used| matches!(used, Extension::Map | Extension::ExpandValues));
        let needs_chart = self.all || self.explain || is_computed || self.path.is_some();
        // Why the chart can't be read is among the release's own diagnostics.
        let effective = needs_chart.then(|| cluster.effective_values(&release.id).ok()).flatten();
        let mut own = match &effective {
            Some(effective) if self.all => effective.clone(),
            Some(effective) => without_defaults(Some(&release.values), effective).unwrap_or_else(|| Map::new().into()),
            None => release.values.clone(),
        };
        cluster.gate().settle_masks(&mut own);
        let Some(path) = &self.path else { return Some(own) };
        let holder = [Some(&own), effective.as_ref()].into_iter().flatten().find(|values| values.at(path).is_some())?;
        // What is below a mask is not to be seen, even by name.
        cluster.gate().node(holder).at(path).and(holder.at(path)).cloned()
    }

    fn render(&self, found: &[Found]) -> String {
        let shown = |found: &Found| found.gate.node(&found.values);
        let explained = |found: &Found| {
            Explanation::all(&found.values, &self.path.clone().unwrap_or_default(), &found.release.object, &found.gate)
        };
        let heading = |one: &Found| match found.len() {
            1 => String::new(),
            _ => format!(
                "---\n# {}\n",
                one_line(&format!("{}, HelmRelease {}", one.cluster, one.gate.id(&one.release.id)))
            ),
        };
        match (self.format, self.explain) {
            (Format::Yaml, false) => found.iter().map(|found| heading(found) + &helm::to_yaml(&shown(found))).collect(),
            (Format::Yaml, true) => found
                .iter()
                .map(|found| heading(found) + &explained(found).iter().map(Explanation::to_text).collect::<String>())
                .collect(),
            (Format::Json, false) => found.iter().map(|found| json::to_string_pretty(&shown(found)) + "\n").collect(),
            (Format::Json, true) => {
                let record = |found: &Found| {
                    let id = found.gate.id(&found.release.id);
                    let mut fields = Map::from_iter([
                        ("cluster", found.cluster.as_str()),
                        ("namespace", &id.namespace),
                        ("name", &id.name),
                    ]);
                    fields.insert("values", explained(found).iter().map(Explanation::to_json).collect::<Vec<_>>());
                    Node::from(fields)
                };
                let releases: Vec<Node> = found.iter().map(record).collect();
                json::to_string_pretty(
                    &Map::from_iter([("schema", Node::from(1)), ("releases", releases.into())]).into(),
                ) + "\n"
            }
        }
    }
}

/// What the release sets and what an extension computes, as the templates see it.
fn without_defaults(given: Option<&Node>, effective: &Node) -> Option<Node> {
    if effective.as_map().is_none() || effective.mask().is_some() || given.is_some_and(|given| given.as_map().is_none())
    {
        let mut is_computed = false;
        effective.for_each_leaf(|_, leaf| {
            is_computed |= leaf.notes().iter().any(|note| *note != foresail_yaml::Note::ValuesFile)
        });
        return (given.is_some() || is_computed).then(|| effective.clone());
    }
    // Helm deletes what is set to null.
    let mut kept: Map = given.and_then(Node::as_map).cloned().unwrap_or_default();
    for (key, node) in effective.entries() {
        if let Some(node) = without_defaults(given.and_then(|given| given.get(key)), node) {
            kept.insert(key.clone(), node);
        }
    }
    if given.is_none() && kept.is_empty() {
        return None;
    }
    let mut kept = Node::from(kept).with_origin(effective.origin.clone());
    effective.notes().iter().for_each(|note| kept.add_note(note.clone()));
    Some(kept)
}
