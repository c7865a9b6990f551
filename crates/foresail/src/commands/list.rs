use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use clap::{Args, ValueEnum};
use foresail_engine::{Redacted, Status};
use foresail_flux::{Kind, Kustomization, Object, ObjectKey};
use foresail_yaml::{Map, Node, json};

use crate::exit::Outcome;
use crate::flags::{Entries, RepositoryFlags};
use crate::output::tally::Tally;
use crate::output::{self, diagnostics, table};
use crate::run::{Needs, Run};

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

/// A Kustomization, a `ResourceSet` or a release.
struct Item {
    cluster: String,
    key: Redacted<ObjectKey>,
    owner: Option<Redacted<ObjectKey>>,
    status: Status,
    object: Redacted<Node>,
    /// The path that it builds, or its chart and version.
    subject: String,
    /// What its JSON record has beyond the common fields.
    details: Map,
}

impl Item {
    fn waits_for(&self) -> impl Iterator<Item = ObjectKey> {
        Object(&self.object).depends_on().into_iter().map(|dependency| dependency.key)
    }

    fn is_suspended(&self) -> bool {
        Object(&self.object).is_suspended()
    }

    /// What keeps it from being applied, as far as that shows without its chart.
    fn obstacle(&self) -> Option<&'static str> {
        let has_reason = self.status.reason().is_some();
        has_reason.then(|| self.status.as_str()).or(self.is_suspended().then_some("suspended"))
    }
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let (run, state, _) = Run::on_work_tree(arguments.repository, &arguments.entries.entries, Needs::default())?;
    let (mut clusters, mut items, mut tally) = (Vec::new(), Vec::new(), Tally::default());
    run.each_cluster(&state, |cluster| {
        let name = cluster.entry().to_string();
        let gate = cluster.gate();
        for built in cluster.kustomizations().filter(|built| run.wants(&built.key.id)) {
            let object = gate.node(&built.object);
            let subject = Kustomization(&object).path_node().as_str().unwrap_or_default().to_owned();
            let details = Map::from_iter([("kind", built.key.kind.as_str()), ("path", &subject)]);
            items.push(Item {
                cluster: name.clone(),
                key: gate.key(&built.key),
                owner: built.owner.as_ref().map(|owner| gate.key(owner)),
                status: built.status.clone(),
                object,
                subject,
                details,
            });
        }
        for release in cluster.planned().filter(|release| run.wants(&release.id)) {
            let mut details = Map::from_iter([
                ("releaseName", release.release_name.shown()),
                ("targetNamespace", release.target_namespace.shown()),
            ]);
            let subject = format!("{} {}", release.chart.name, release.chart.version);
            details.insert(
                "chart",
                Map::from_iter([("name", release.chart.name.shown()), ("version", release.chart.version.shown())]),
            );
            tally.add_release(&release.status, release.diagnostics);
            let key = gate.key(&ObjectKey::new(Kind::HelmRelease, release.id));
            let object = gate.node(&release.object);
            items.push(Item {
                cluster: name.clone(),
                key,
                owner: Some(gate.key(&release.owner)),
                status: release.status,
                object,
                subject,
                details,
            });
        }
        tally.add_cluster(&run, cluster);
        clusters.push(name);
        Ok(())
    })?;
    output::print(match arguments.format {
        Format::Table => as_table(&items),
        Format::Json => as_json(&clusters, &items, &tally),
        Format::Mermaid => as_mermaid(&clusters, &items),
    })?;
    run.finish();
    Ok(tally.report(&state))
}

fn as_table(items: &[Item]) -> String {
    let row = |item: &Item| {
        [
            item.cluster.clone(),
            item.key.kind.to_string(),
            item.key.id.to_string(),
            item.subject.clone(),
            item.obstacle().unwrap_or_default().to_owned(),
        ]
    };
    table::render(["CLUSTER", "KIND", "NAME", "PATH OR CHART", "NOTE"], items.iter().map(row))
}

fn as_json(clusters: &[String], items: &[Item], tally: &Tally) -> String {
    let record = |item: &Item| {
        let mut fields = item.details.clone();
        for (key, text) in [
            ("cluster", item.cluster.as_str()),
            ("namespace", &item.key.id.namespace),
            ("name", &item.key.id.name),
            ("message", &item.status.message().unwrap_or_default()),
        ] {
            fields.insert(key, text);
        }
        fields.insert(
            "owner",
            item.owner.as_ref().map(|owner| Node::from(format!("{}/{}", owner.kind, owner.id))).unwrap_or_default(),
        );
        fields.insert("dependsOn", item.waits_for().map(|key| key.id.to_string().into()).collect::<Vec<Node>>());
        fields.insert("suspended", item.is_suspended());
        Node::from(fields)
    };
    let (releases, kustomizations): (Vec<&Item>, Vec<&Item>) =
        items.iter().partition(|item| item.key.kind == Kind::HelmRelease);
    let document = Map::from_iter([
        ("schema", Node::from(1)),
        ("clusters", clusters.iter().map(|name| name.as_str().into()).collect::<Vec<Node>>().into()),
        ("kustomizations", kustomizations.into_iter().map(record).collect::<Vec<_>>().into()),
        ("releases", releases.into_iter().map(record).collect::<Vec<_>>().into()),
        ("diagnostics", diagnostics::all_to_json(&tally.diagnostics)),
    ]);
    json::to_string_pretty(&document.into()) + "\n"
}

/// A line leads to what is applied, and a dotted one to what is waited for.
fn as_mermaid(clusters: &[String], items: &[Item]) -> String {
    let label =
        |text: &str| -> String {
            text.chars()
                .map(|c| {
                    if c.is_alphanumeric() || " /._-".contains(c) {
                        c.to_string()
                    } else {
                        format!("#{};", u32::from(c))
                    }
                })
                .collect()
        };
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
            for awaited in item.waits_for().filter_map(|key| number.get(&(cluster.as_str(), &key)).copied()) {
                let _ = writeln!(text, "    n{at} -.-> n{awaited}");
            }
        }
        text.push_str("  end\n");
    }
    text
}
