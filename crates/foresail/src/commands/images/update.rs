use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;

use super::proof::Proof;
use super::publish;
use super::stock::{self, Reach};
use super::{Common, Registries};
use crate::exit::Outcome;
use crate::output::{counted, note};
use crate::run::{Needs, Run};

/// Move each automated image to a higher version, or the newest tag that its filter allows, and print those that move
#[derive(Args)]
pub(super) struct Arguments {
    /// Change nothing
    #[arg(long)]
    dry_run: bool,
    /// Commit the edited files
    #[arg(long, conflicts_with_all = ["dry_run", "pull_request"])]
    commit: bool,
    /// Leave the files, and open or update a pull request on GITHUB_REPOSITORY, as GITHUB_TOKEN
    #[arg(long, conflicts_with_all = ["dry_run", "show_secrets"])]
    pull_request: bool,
    /// The pull request's branch
    #[arg(long, value_name = "NAME", default_value = "foresail/images", requires = "pull_request")]
    branch: String,
    #[command(flatten)]
    common: Common,
}

pub(super) fn run(arguments: Arguments) -> Result<Outcome> {
    let Common { entries, format, repository } = arguments.common;
    // Masks are what tells a secret from the rest.
    let flags = crate::flags::RepositoryFlags { show_secrets: false, ..repository };
    let (run, state, checkout) = Run::on_work_tree(flags, &entries.entries, Needs::default())?;
    let (mut inventory, mut tally) = stock::take(&run, &state, Reach::Everything)?;
    let registries = Registries(&run.client);
    run.timings.stage("ask registries", || inventory.look_up(&registries, |image| image.automated));
    let updates = inventory.updates(&registries);
    let change = Proof { run: &run, checkout: &checkout, state: &state }.prove(updates, &mut inventory)?;
    tally.diagnostics.append(&mut inventory.diagnostics);
    let outcome = tally.report(&state);

    if arguments.commit || arguments.pull_request {
        publish::check_unmodified(&checkout, &state, &change)?;
    }
    if !arguments.dry_run && !arguments.pull_request {
        write_all(&checkout.root, &change.files)?;
    }
    super::print(&change.updates.iter().map(|update| &update.image).collect::<Vec<_>>(), format, &tally)?;
    let extent = format!("{} in {}", counted(change.updates.len(), "image"), counted(change.files.len(), "file"));
    note(match &change.after {
        None => "no image is updated".to_owned(),
        Some(_) if arguments.dry_run => format!("would update {extent}"),
        Some(after) if arguments.pull_request => {
            publish::propose(&run, &checkout, [&state, after], &change, &arguments.branch)?
        }
        Some(_) if arguments.commit => format!("updated {extent}, in commit {}", publish::commit(&checkout, &change)?),
        Some(_) => format!("updated {extent}"),
    });
    run.finish();
    Ok(outcome)
}

/// Every file is written beside itself before any is put in place, so that a full disk leaves all as they were.
fn write_all(root: &Path, files: &BTreeMap<String, String>) -> Result<()> {
    let stage = |(name, text): (&String, &String)| {
        let path = root.join(name);
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(root))?;
            file.write_all(text.as_bytes())?;
            file.as_file().set_permissions(fs::metadata(&path)?.permissions())?;
            file.as_file().sync_all().map(|()| file)
        };
        write().map(|file| (file, path.clone())).with_context(|| format!("can't write `{name}`"))
    };
    for (file, path) in files.iter().map(stage).collect::<Result<Vec<_>>>()? {
        file.persist(&path).with_context(|| format!("can't replace `{}`", path.display()))?;
    }
    Ok(())
}
