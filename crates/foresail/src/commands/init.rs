use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;

use crate::exit::Outcome;
use crate::flags::RepositoryFlags;
use crate::output::{counted, files, note, one_line};
use crate::run::{Needs, Run};

/// `workflows/github/review.yml`, of which a packaged crate needs its own copy.
const WORKFLOW: &str = include_str!("init.yml");
const FILE: &str = ".github/workflows/foresail.yml";
/// How the workflows name the action. A released binary knows the repository that it came from.
const PLACEHOLDER: &str = "owner/foresail@v1";
const CHECKOUT: &str = "      - uses: actions/checkout@v4\n";
/// The base may pin a submodule to an older commit, which a shallow clone lacks.
const WITH_SUBMODULES: &str = "        with:\n          submodules: recursive\n          fetch-depth: 0\n";

/// Write the workflow that reviews this repository's pull requests
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail init
  foresail init clusters/prod --action acme/foresail@v1")]
pub(crate) struct Arguments {
    /// The folders that clusters start from [default: those that are found on each run]
    #[arg(value_name = "ENTRY")]
    entries: Vec<PathBuf>,
    /// The repository's root [default: the enclosing git work tree, else the current folder]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// Where the action is
    #[arg(long, value_name = "OWNER/REPO@REF", default_value = option_env!("FORESAIL_ACTION").unwrap_or(PLACEHOLDER))]
    action: String,
    /// Replace the workflow if it exists
    #[arg(long)]
    force: bool,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let flags = RepositoryFlags { repo: arguments.repo, offline: true, ..RepositoryFlags::default() };
    let (run, state, checkout) = Run::on_work_tree(flags, &arguments.entries, Needs::default())?;
    let clusters: Vec<String> = run.entries(&state)?.iter().map(ToString::to_string).collect();
    if let Some(missing) = clusters.iter().find(|cluster| !checkout.root.join(cluster).is_dir()) {
        bail!("there is no folder `{missing}` in `{}`", checkout.root.display());
    }
    let top = checkout.git.as_ref().map_or(checkout.root.as_path(), |git| git.root());
    let folder = checkout.root.strip_prefix(top).ok().filter(|folder| *folder != Path::new(""));
    let paths = if arguments.entries.is_empty() { &[][..] } else { &clusters };
    let text = workflow(&arguments.action, paths, folder, top.join(".gitmodules").is_file());

    let path = top.join(FILE);
    if !arguments.force && std::fs::read(&path).is_ok_and(|existing| existing != text.as_bytes()) {
        bail!("`{}` exists; replace it with `--force`", path.display());
    }
    files::write(top, Path::new(FILE), text.as_bytes()).context("can't write the workflow")?;
    note(format!(
        "wrote {FILE}, which will review {}: {}",
        counted(clusters.len(), "cluster"),
        one_line(&clusters.join(", "))
    ));
    if checkout.git.is_none() {
        note("warning: this is no git repository, and GitHub reads workflows only at the root of one");
    }
    if arguments.action == PLACEHOLDER {
        note(format!("in it, replace `owner` in `{PLACEHOLDER}` with the account that hosts foresail"));
    }
    Ok(Outcome::Fine)
}

fn workflow(action: &str, paths: &[String], folder: Option<&Path>, has_submodules: bool) -> String {
    let lines = WORKFLOW.lines().filter(|line| !line.starts_with("# Copy this"));
    let mut text: String = lines.map(|line| line.replace(PLACEHOLDER, &one_line(action)) + "\n").collect();
    if has_submodules {
        text = text.replace(CHECKOUT, &format!("{CHECKOUT}{WITH_SUBMODULES}"));
    }
    let args: Vec<String> = folder.iter().map(|folder| format!("--repo={}", folder.display())).collect();
    for (index, (input, items)) in
        [("paths", paths), ("args", &args)].into_iter().filter(|(_, items)| !items.is_empty()).enumerate()
    {
        text += if index == 0 { "        with:\n" } else { "" };
        text += &format!("          {input}: |\n");
        items.iter().for_each(|item| text += &format!("            {}\n", one_line(item)));
    }
    text
}
