use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use foresail_images::{Inventory, Update};
use foresail_tree::{EntryKind, Overlay, TreePath};

use super::publish::{self, Change};
use super::stock::{self, Reach};
use super::{Common, Registries};
use crate::exit::Outcome;
use crate::output::{counted, note};
use crate::run::checkout::{Checkout, State};
use crate::run::{Needs, Run};

/// Move each automated image to the newest tag that its filter allows, and print those that move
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
    let change = prove(&run, &checkout, &state, updates, &mut inventory)?;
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

/// Resolves the repository with the edits made, and drops those that don't have their effect, until all that are left do.
fn prove(
    run: &Run,
    checkout: &Checkout,
    state: &State,
    mut updates: Vec<Update>,
    inventory: &mut Inventory,
) -> Result<Change> {
    let tree = state.repository.tree();
    // From the disk, where line ends may differ from git's.
    let read = |name: &str| {
        let path = TreePath::new(name)
            .ok()
            .filter(|path| path.as_str() == name && tree.kind(path) == Ok(Some(EntryKind::File)))?;
        fs::read_to_string(checkout.root.join(path.as_str())).ok()
    };
    loop {
        let files = foresail_images::apply(&mut updates, read, &mut inventory.diagnostics);
        if files.is_empty() {
            return Ok(Change { updates, files, after: None });
        }
        let mut edited = Overlay::new(tree.clone());
        for (name, text) in &files {
            let path = TreePath::new(name)?;
            let has_carriage_returns = tree.read(&path)?.contains(&b'\r');
            edited.replace(
                path,
                if has_carriage_returns { text.clone() } else { text.replace("\r\n", "\n") }.into_bytes(),
            );
        }
        let after = checkout.edited(state, Arc::new(edited)).configured()?;
        let (found, _) = stock::take(run, &after, Reach::Everything)?;
        let count = updates.len();
        updates.retain(|update| {
            let refusal = update.fault_in(&found).map(|reason| update.refusal(&reason));
            refusal.map(|refusal| inventory.diagnostics.push(refusal)).is_none()
        });
        if updates.len() == count {
            return Ok(Change { updates, files, after: Some(after) });
        }
    }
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
