//! `--commit` and `--pull-request`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use foresail_diff::Diff;
use foresail_engine::Thoroughness;
use foresail_github::{Connection, GitHub, MAX_BODY, Proposal};
use foresail_images::Update;
use foresail_report::Markdown;
use foresail_source::Repository;
use foresail_tree::TreePath;

use crate::output::counted;
use crate::run::Run;
use crate::run::checkout::{Checkout, State};

/// Updates that are proved to have their effect.
pub(super) struct Change {
    pub updates: Vec<Update>,
    /// The new text of each file, as on disk.
    pub files: BTreeMap<String, String>,
    /// The repository with them; none if there are none.
    pub after: Option<State>,
}

impl Change {
    /// A commit's subject, and its whole message.
    fn message(&self) -> (String, String) {
        let moves: BTreeSet<String> = self
            .updates
            .iter()
            .map(|update| format!("{} from {} to {}", update.image.repository, update.image.tag, update.tag))
            .collect();
        match Vec::from_iter(&moves)[..] {
            [only] => (format!("Update {only}"), format!("Update {only}\n")),
            _ => {
                let subject = format!("Update {}", counted(moves.len(), "image"));
                (
                    subject.clone(),
                    format!("{subject}\n\n{}", moves.iter().map(|line| format!("- {line}\n")).collect::<String>()),
                )
            }
        }
    }
}

fn git(checkout: &Checkout) -> Result<&Repository> {
    checkout.own_git().with_context(|| format!("`{}` is not the root of a git repository", checkout.root.display()))
}

/// Someone's unfinished work must not ride along.
pub(super) fn check_unmodified(checkout: &Checkout, state: &State, change: &Change) -> Result<()> {
    let committed = git(checkout)?.resolve("HEAD")?.tree();
    for name in change.files.keys() {
        if !foresail_tree::same_content(&*committed, &**state.repository.tree(), &TreePath::new(name)?) {
            bail!("`{name}` has changes that are not committed; commit them first");
        }
    }
    Ok(())
}

/// Gives the commit's hash.
pub(super) fn commit(checkout: &Checkout, change: &Change) -> Result<String> {
    let paths = change.files.keys().map(|name| TreePath::new(name)).collect::<Result<Vec<_>, _>>()?;
    Ok(git(checkout)?.commit_files(&paths, &change.message().1)?.hash())
}

/// Gives the line to print.
pub(super) fn propose(
    run: &Run,
    checkout: &Checkout,
    [before, after]: [&State; 2],
    change: &Change,
    branch: &str,
) -> Result<String> {
    let git = git(checkout)?;
    let base_branch = git
        .current_branch()
        .or_else(|| git.default_branch())
        .context("check out the branch that the pull request is for")?;
    let diff = Diff::of(&run.compare(before, after, Thoroughness::SkipProven)?, &before.config.ignore);
    let mut markdown = Markdown::default();
    markdown.limit = Some(MAX_BODY);
    let body = markdown.render(&diff);
    let stored =
        |name: &String| anyhow::Ok((name.clone(), after.repository.tree().read(&TreePath::new(name)?)?.to_vec()));
    let files = change.files.keys().map(stored).collect::<Result<Vec<_>>>()?;
    let ((title, message), base_commit) = (change.message(), git.resolve("HEAD")?.hash());
    let proposal = Proposal {
        base_branch: &base_branch,
        base_commit: &base_commit,
        branch,
        files: &files,
        message: &message,
        title: &title,
        body: &body,
    };
    let proposed = GitHub::new(run.client.http_client()?, Connection::from_env()?)?.propose(proposal)?;
    let verb = if proposed.is_new {
        "opened"
    } else if proposed.is_pushed {
        "updated"
    } else {
        "there is nothing new for"
    };
    Ok(format!("{verb} pull request {}: {}", proposed.number, proposed.url))
}
