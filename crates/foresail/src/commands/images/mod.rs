//! `images list` and `images update`.

mod publish;
mod update;

use std::sync::Arc;

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use foresail_engine::{Code, Release, Severity, Status};
use foresail_images::{Finder, Image, Inventory, Registry, Rendered};
use foresail_source::Client;
use foresail_yaml::{Map, Node, json};

use crate::exit::Outcome;
use crate::flags::{Entries, RepositoryFlags};
use crate::output::tally::Tally;
use crate::output::{self, diagnostics, table};
use crate::run::checkout::State;
use crate::run::{Needs, Run};

/// Find the images in releases' values, and keep them current
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail images list --offline --rendered
  foresail images update --dry-run
  foresail images update --pull-request")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// List each image with its line, its filter and, unless --offline, the newest allowed tag
    List {
        /// Also list the images of all rendered workloads, plain Kustomizations included
        #[arg(long)]
        rendered: bool,
        #[command(flatten)]
        common: Common,
    },
    Update(update::Arguments),
}

#[derive(Args)]
struct Common {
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
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let (rendered, common) = match arguments.action {
        Action::List { rendered, common } => (rendered, common),
        Action::Update(arguments) => return update::run(arguments),
    };
    let (run, state, _) = Run::on_work_tree(common.repository, &common.entries.entries, Needs::default())?;
    let (mut inventory, mut tally) = take_stock(&run, &state, rendered)?;
    if !run.flags.offline && !state.config.offline {
        run.timings.stage("ask registries", || inventory.look_up(&Registries(&run.client), |_| true));
    }
    tally.diagnostics.append(&mut inventory.diagnostics);
    print(&inventory.images.iter().collect::<Vec<_>>(), common.format, &tally)?;
    run.finish();
    Ok(tally.report(&state))
}

fn take_stock(run: &Run, state: &State, with_workloads: bool) -> Result<(Inventory, Tally)> {
    let (mut finder, mut tally) = (Finder::new(&**state.repository.tree()), Tally::default());
    run.each_cluster(state, |cluster| {
        let name = cluster.entry().to_string();
        let summarise = |mut release: Release| {
            (Rendered::of(std::mem::take(&mut release.resources).iter().map(|resource| &resource.object)), release)
        };
        for (rendered, mut release) in run.timings.stage("render", || cluster.resolve(|id| run.wants(id), summarise)) {
            finder.add_release(&name, &release, cluster.effective_values(&release.id).ok().as_ref(), &rendered);
            if with_workloads {
                finder.add_workloads(&name, &release.id, true, &rendered);
            }
            // Its own values still name its images.
            if let Some(failure) = release.diagnostics.last_mut().filter(|last| last.code == Code::FetchFailed) {
                (failure.severity, release.status) = (Severity::Warning, Status::Skipped(failure.message.clone()));
            }
            tally.add_release(&release.status, release.diagnostics);
        }
        for built in cluster.kustomizations().filter(|built| with_workloads && run.wants(&built.key.id)) {
            finder.add_workloads(&name, &built.key.id, false, &Rendered::of(&built.resources));
        }
        finder.add_policies(cluster);
        tally.add_cluster(run, cluster);
        Ok(())
    })?;
    Ok((finder.finish(run.flags.only.is_empty() && run.flags.shard.is_none_or(|shard| shard.index == 0)), tally))
}

fn print(images: &[&Image], format: Format, tally: &Tally) -> Result<()> {
    let row = |image: &&Image| {
        [
            image.cluster.clone(),
            if image.release.is_empty() { String::new() } else { format!("{}/{}", image.namespace, image.release) },
            image.name.clone(),
            image.repository.clone(),
            image.tag.clone(),
            image.latest.clone().unwrap_or_default(),
            format!("{}{}", image.filter(), if image.automated { ", automated" } else { "" }),
            image.origin.as_ref().map(ToString::to_string).unwrap_or_default(),
        ]
    };
    let record = |image: &&Image| {
        let Image { cluster, namespace, release, name, repository, tag, digest, .. } = image;
        let texts = [
            ("cluster", cluster),
            ("namespace", namespace),
            ("release", release),
            ("name", name),
            ("repository", repository),
            ("tag", tag),
            ("digest", digest),
        ];
        let mut fields: Map = texts.into_iter().map(|(key, text)| (key, text.as_str())).collect();
        let optional = |text: Option<String>| text.map(Node::from).unwrap_or_default();
        fields.insert("filter", image.filter());
        fields.insert("automated", image.automated);
        fields.insert("latest", optional(image.latest.clone()));
        fields.insert("path", optional(image.path.as_ref().map(ToString::to_string)));
        fields.insert("file", optional(image.origin.as_ref().map(|origin| origin.file.name().to_owned())));
        fields
            .insert("line", image.origin.as_ref().map(|origin| Node::from(i64::from(origin.line))).unwrap_or_default());
        Node::from(fields)
    };
    output::print(match format {
        Format::Table if images.is_empty() => String::new(),
        Format::Table => table::render(
            ["CLUSTER", "RELEASE", "NAME", "REPOSITORY", "TAG", "LATEST", "FILTER", "SET AT"],
            images.iter().map(row),
        ),
        Format::Json => {
            let list: Vec<Node> = images.iter().map(record).collect();
            let fields = [
                ("schema", Node::from(1)),
                ("images", list.into()),
                ("diagnostics", diagnostics::all_to_json(&tally.diagnostics)),
            ];
            json::to_string_pretty(&Map::from_iter(fields).into()) + "\n"
        }
    })
}

struct Registries<'a>(&'a Client);

impl Registry for Registries<'_> {
    fn tags(&self, repository: &str) -> Result<Arc<[String]>, String> {
        self.0.tags(repository).map_err(|error| error.to_string())
    }

    fn created(&self, repository: &str, tag: &str) -> Result<Option<i64>, String> {
        self.0.created(repository, tag).map_err(|error| error.to_string())
    }

    fn digest(&self, repository: &str, tag: &str) -> Result<Option<String>, String> {
        self.0.digest(repository, tag).map_err(|error| error.to_string())
    }
}
