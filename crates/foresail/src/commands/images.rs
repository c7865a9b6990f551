//! `images list` and `images update`.

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use foresail_forge::ForgeKind;
use foresail_images::Image;
use foresail_workspace::text::counted;
use foresail_workspace::{Summary, Updates};
use serde::Serialize;

use crate::exit::{self, Outcome};
use crate::flags::{Entries, RepositoryFlags};
use crate::output::{self, SCHEMA, diagnostics, note, table};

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
    Update(UpdateFlags),
}

/// Move each automated image to a higher version, or the newest tag that its filter allows, and print those that move
#[derive(Args)]
struct UpdateFlags {
    /// Change nothing
    #[arg(long)]
    dry_run: bool,
    /// Commit the edited files
    #[arg(long, conflicts_with_all = ["dry_run", "pull_request"])]
    commit: bool,
    /// Leave the files, and open or update a pull request on the forge that the environment names
    #[arg(long, conflicts_with_all = ["dry_run", "show_secrets"])]
    pull_request: bool,
    /// The pull request's branch
    #[arg(long, value_name = "NAME", default_value = "foresail/images", requires = "pull_request")]
    branch: String,
    /// github, gitea, forgejo or gitlab [default: that of the CI job, else github]
    #[arg(long, requires = "pull_request")]
    forge: Option<ForgeKind>,
    #[command(flatten)]
    common: Common,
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
    match arguments.action {
        Action::List { rendered, common } => list(rendered, common),
        Action::Update(flags) => update(flags),
    }
}

fn list(rendered: bool, common: Common) -> Result<Outcome> {
    let workspace = common.repository.open(common.entries.entries)?;
    let found = workspace.images(rendered)?;
    print(found.images.iter(), common.format, &found.summary)?;
    if found.images.is_empty() {
        note(if rendered { "no images" } else { "no images in values or marked; `--rendered` lists all" });
    }
    exit::finish(workspace);
    Ok(Outcome::reporting(&found.summary))
}

fn update(UpdateFlags { dry_run, commit, pull_request, branch, forge, common }: UpdateFlags) -> Result<Outcome> {
    let workspace = common.repository.open(common.entries.entries)?;
    let updates = workspace.update()?;
    let outcome = Outcome::reporting(&updates.summary);
    if commit || pull_request {
        updates.check_committed()?;
    }
    if !dry_run && !pull_request {
        updates.write()?;
    }
    print(updates.images(), common.format, &updates.summary)?;
    let extent = format!("{} in {}", counted(updates.images().len(), "image"), counted(updates.files().len(), "file"));
    if updates.files().len() == 0 {
        note("no image is updated");
    } else if dry_run {
        note(format!("would update {extent}"));
    } else if pull_request {
        propose(&updates, forge.unwrap_or_else(ForgeKind::from_env), &branch)?;
    } else if commit {
        note(format!("updated {extent}, in commit {}", updates.commit()?));
    } else {
        note(format!("updated {extent}"));
    }
    drop(updates);
    exit::finish(workspace);
    Ok(outcome)
}

fn propose(updates: &Updates<'_>, forge: ForgeKind, branch: &str) -> Result<()> {
    if let Some(proposed) = updates.propose(&*forge.forge(), branch)? {
        let verb = match (proposed.is_new, proposed.is_pushed) {
            (true, _) => "opened",
            (false, true) => "updated",
            (false, false) => "there is nothing new for",
        };
        note(format!("{verb} pull request {}: {}", proposed.number, proposed.url));
    }
    Ok(())
}

fn print<'a>(images: impl ExactSizeIterator<Item = &'a Image>, format: Format, summary: &Summary) -> Result<()> {
    const HEADER: [&str; 8] = ["CLUSTER", "RELEASE", "NAME", "REPOSITORY", "TAG", "LATEST", "FILTER", "SET AT"];
    match format {
        Format::Table if images.len() == 0 => Ok(()),
        Format::Table => output::print(table::render(HEADER, images.map(row))),
        Format::Json => output::print_json(&Document {
            schema: SCHEMA,
            images: images.map(record).collect(),
            diagnostics: diagnostics::records(&summary.diagnostics),
        }),
    }
}

fn row(image: &Image) -> [String; 8] {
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
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    images: Vec<Record<'a>>,
    diagnostics: Vec<diagnostics::Record<'a>>,
}

#[derive(Serialize)]
struct Record<'a> {
    cluster: &'a str,
    namespace: &'a str,
    release: &'a str,
    name: &'a str,
    repository: &'a str,
    tag: &'a str,
    digest: &'a str,
    filter: &'a str,
    automated: bool,
    latest: Option<&'a str>,
    path: Option<String>,
    file: Option<&'a str>,
    line: Option<u32>,
}

fn record(image: &Image) -> Record<'_> {
    Record {
        cluster: &image.cluster,
        namespace: &image.namespace,
        release: &image.release,
        name: &image.name,
        repository: &image.repository,
        tag: &image.tag,
        digest: &image.digest,
        filter: image.filter(),
        automated: image.automated,
        latest: image.latest.as_deref(),
        path: image.path.as_ref().map(ToString::to_string),
        file: image.origin.as_ref().map(|origin| origin.file.name()),
        line: image.origin.as_ref().map(|origin| origin.line),
    }
}
