use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use foresail_engine::{ClusterGraph, Kustomization, Release, Status};
use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;
use foresail_yaml::{Map, Node, json};

use crate::exit::Outcome;
use crate::flags::{Entries, RepositoryFlags};
use crate::output::files::{self, file_name};
use crate::output::resources::{Notation, Pieces, Writer};
use crate::output::tally::Tally;
use crate::output::{self, diagnostics, one_line};
use crate::run::{Needs, Run};

/// How many releases are held in memory at a time, for each thread.
const BATCH_PER_THREAD: usize = 64;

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
    let needs = Needs { real_randomness: true, made_up: arguments.format == Format::Yaml, ..Needs::default() };
    let (run, state, _) = Run::on_work_tree(arguments.repository, &arguments.entries.entries, needs)?;
    let notation = if arguments.format == Format::Json { Notation::Json } else { Notation::Yaml };
    let mut build = Build { run: &run, writer: Writer::new(notation, run.engine.gate()), tally: Tally::default() };
    let mut lists = JsonLists::default();
    let walked = run.each_cluster(&state, |cluster| match (&arguments.output, notation) {
        (Some(folder), _) => build.write_files(cluster, folder, notation),
        (None, Notation::Yaml) => build.print_yaml(cluster),
        (None, Notation::Json) => build.collect_json(cluster, &mut lists),
    });
    let tally = build.tally;
    if walked.is_ok() && notation == Notation::Json && arguments.output.is_none() {
        run.timings.stage("print", || lists.print(&tally))?;
    }
    let outcome = tally.report(&state);
    run.finish();
    walked.map(|()| outcome)
}

struct Build<'a> {
    run: &'a Run,
    writer: Writer,
    tally: Tally,
}

impl Build<'_> {
    /// Turns each Kustomization and each release into a `T`, and hands them to `sink` a few at a time.
    fn each<T: Send + 'static>(
        &mut self,
        cluster: &mut ClusterGraph,
        of_kustomization: impl Fn(&Writer, &Kustomization) -> T,
        of_release: impl Fn(&Writer, &Release) -> T + Sync,
        mut sink: impl FnMut(Vec<(ObjectKey, T)>) -> Result<()>,
    ) -> Result<()> {
        let (run, writer) = (self.run, &self.writer);
        cluster.prefetch(|id| run.wants(id));
        let mut done = BTreeSet::new();
        loop {
            // A chart can hold more of both.
            let fresh =
                cluster.kustomizations().filter(|built| run.wants(&built.key.id) && done.insert(built.key.clone()));
            run.timings.stage("print", || {
                sink(
                    fresh
                        .map(|built| (cluster.gate().key(&built.key).into_inner(), of_kustomization(writer, built)))
                        .collect(),
                )
            })?;
            let batch: BTreeSet<ObjectId> = cluster
                .unresolved()
                .filter(|id| run.wants(id))
                .take(BATCH_PER_THREAD * run.engine.threads())
                .cloned()
                .collect();
            if batch.is_empty() {
                self.tally.add_cluster(run, cluster);
                return Ok(());
            }
            let finish = |release: Release| {
                run.timings.note(&release);
                (of_release(writer, &release), release.id, release.status, release.diagnostics)
            };
            let mut results = Vec::new();
            for (result, id, status, diagnostics) in
                run.timings.stage("render", || cluster.resolve(|id| batch.contains(id), finish))
            {
                self.tally.add_release(&status, diagnostics);
                results.push((cluster.gate().key(&ObjectKey::new(Kind::HelmRelease, id)).into_inner(), result));
            }
            run.timings.stage("print", || sink(results))?;
        }
    }

    fn print_yaml(&mut self, cluster: &mut ClusterGraph) -> Result<()> {
        let entry = cluster.entry().to_string();
        fn stream<T>(source: String, items: &[T], write: impl Fn(&T, &mut Pieces)) -> Pieces {
            let (mut out, start) = (
                Pieces::default(),
                format!("---\n# Source: {}\n", one_line(&source).replace(['\u{2028}', '\u{2029}'], " ")),
            );
            for item in items {
                out.push(&start);
                write(item, &mut out);
            }
            out
        }
        self.each(
            cluster,
            |writer, built| {
                stream(
                    format!("{entry}, {} {}", built.key.kind, shown_id(writer, &built.object)),
                    &built.resources,
                    |object, out| writer.object(object, out),
                )
            },
            |writer, release| {
                stream(
                    format!("{entry}, HelmRelease {}", shown_id(writer, &release.object)),
                    &release.resources,
                    |resource, out| writer.resource(resource, out),
                )
            },
            |texts| output::print_all(texts.iter().flat_map(|(_, text)| text.iter())),
        )
    }

    fn write_files(&mut self, cluster: &mut ClusterGraph, root: &Path, notation: Notation) -> Result<()> {
        let folder = files::cluster_folder(cluster.entry());

        let file = |writer: &Writer, object: &Node| {
            let mut text = Pieces::default();
            writer.object(object, &mut text);
            text.push(if notation == Notation::Json { "\n" } else { "" });
            let shown = |node: &Node| writer.gate().node(node).as_str().map(str::to_owned);
            let parts = [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]];
            (
                file_name(&parts.into_iter().filter_map(shown).collect::<Vec<_>>().join("_")),
                text.iter().collect::<String>(),
            )
        };
        let (ending, mut taken) = (if notation == Notation::Json { "json" } else { "yaml" }, BTreeSet::new());
        let write = |owners: Vec<(ObjectKey, Vec<(String, String)>)>| {
            for (owner, resources) in owners {
                let folder: PathBuf = folder
                    .join(owner.kind.as_str())
                    .join(file_name(&owner.id.namespace))
                    .join(file_name(&owner.id.name));
                for (name, text) in resources {
                    let numbered = (1..).map(|number| {
                        folder.join(if number == 1 {
                            format!("{name}.{ending}")
                        } else {
                            format!("{name}_{number}.{ending}")
                        })
                    });
                    // Some file systems don't tell upper from lower case.
                    let path = numbered
                        .into_iter()
                        .find(|path| taken.insert(path.to_string_lossy().to_lowercase()))
                        .unwrap_or_default();
                    files::write(root, &path, text.as_bytes())?;
                }
            }
            Ok(())
        };
        self.each(
            cluster,
            |writer, built| built.resources.iter().map(|object| file(writer, object)).collect(),
            |writer, release| release.resources.iter().map(|resource| file(writer, &resource.object)).collect(),
            write,
        )
    }

    fn collect_json(&mut self, cluster: &mut ClusterGraph, lists: &mut JsonLists) -> Result<()> {
        let entry = cluster.entry().to_string();
        let of_kustomization = |writer: &Writer, built: &Kustomization| {
            let mut fields = heading(&entry, &shown_id(writer, &built.object), &built.status);
            fields.insert("kind", built.key.kind.as_str());
            record(writer, fields, &built.resources, |object, out| writer.object(object, out))
        };
        let of_release = |writer: &Writer, release: &Release| {
            let mut fields = heading(&entry, &shown_id(writer, &release.object), &release.status);
            fields.insert("releaseName", release.release_name.shown());
            fields.insert("targetNamespace", release.target_namespace.shown());
            fields.insert(
                "chart",
                Map::from_iter([("name", release.chart.name.shown()), ("version", release.chart.version.shown())]),
            );
            fields.insert("values", release.values.clone());
            fields.insert(
                "extensions",
                release.extensions.iter().map(|extension| extension.as_str().into()).collect::<Vec<Node>>(),
            );
            record(writer, fields, &release.resources, |resource, out| writer.resource(resource, out))
        };
        self.each(cluster, of_kustomization, of_release, |records| {
            for (key, text) in records {
                let list = if key.kind == Kind::HelmRelease { &mut lists.releases } else { &mut lists.kustomizations };
                list.push(((entry.clone(), key.id), text));
            }
            Ok(())
        })
    }
}

/// The namespace and name of a release or a Kustomization, into which a secret may have been substituted.
fn shown_id(writer: &Writer, object: &Node) -> ObjectId {
    ObjectId::referenced(&writer.gate().node(&object["metadata"]), "default")
}

/// The fields that every record starts with.
fn heading(cluster: &str, id: &ObjectId, status: &Status) -> Map {
    let texts = [("cluster", cluster), ("namespace", &id.namespace), ("name", &id.name), ("status", status.as_str())];
    let mut fields = Map::from_iter(texts);
    fields.insert("message", status.message().unwrap_or_default());
    fields
}

/// A JSON object of `fields` and `resources`, with a line for each resource.
fn record<T>(writer: &Writer, fields: Map, resources: &[T], write: impl Fn(&T, &mut Pieces)) -> Pieces {
    let mut out = Pieces::default();
    for (index, (key, value)) in fields.iter().enumerate() {
        out.push(&format!("{}\"{key}\":", if index == 0 { "{" } else { "," }));
        writer.node(value, &mut out);
    }
    out.push(",\"resources\":[");
    for (index, resource) in resources.iter().enumerate() {
        out.push(if index == 0 { "\n    " } else { ",\n    " });
        write(resource, &mut out);
    }
    out.push("]}");
    out
}

type Records = Vec<((String, ObjectId), Pieces)>;

/// JSON is sorted, so it can't be printed before everything is known.
#[derive(Default)]
struct JsonLists {
    kustomizations: Records,
    releases: Records,
}

impl JsonLists {
    fn print(mut self, tally: &Tally) -> Result<()> {
        let diagnostics = json::to_string_raw(&diagnostics::all_to_json(&tally.diagnostics));
        let mut pieces = vec!["{\"schema\":1"];
        for (start, records) in
            [(",\n\"kustomizations\":[", &mut self.kustomizations), (",\n\"releases\":[", &mut self.releases)]
        {
            records.sort_by(|(a, _), (b, _)| a.cmp(b));
            pieces.push(start);
            for (index, (_, record)) in records.iter().enumerate() {
                pieces.push(if index == 0 { "\n  " } else { ",\n  " });
                pieces.extend(record.iter());
            }
            pieces.push("]");
        }
        output::print_all(pieces.into_iter().chain([",\n\"diagnostics\":", &diagnostics, "}\n"]))
    }
}
