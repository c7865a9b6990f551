//! `images list` and `images update`.

mod proof;
mod publish;
mod stock;
mod update;

use std::sync::Arc;

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use foresail_images::{Image, Registry};
use foresail_source::Client;
use foresail_yaml::{Map, Node, json};

use self::stock::Reach;
use crate::exit::Outcome;
use crate::flags::{Entries, RepositoryFlags};
use crate::output::tally::Tally;
use crate::output::{self, diagnostics, table};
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
    let (mut inventory, mut tally) = stock::take(&run, &state, Reach::Selection { with_workloads: rendered })?;
    if !run.flags.offline && !state.config.offline {
        run.timings.stage("ask registries", || inventory.look_up(&Registries(&run.client), |_| true));
    }
    tally.diagnostics.append(&mut inventory.diagnostics);
    print(&inventory.images.iter().collect::<Vec<_>>(), common.format, &tally)?;
    if inventory.images.is_empty() {
        output::note(if rendered { "no images" } else { "no images in values or marked; `--rendered` lists all" });
    }
    run.finish();
    Ok(tally.report(&state))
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
