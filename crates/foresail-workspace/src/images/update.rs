//! Updates that are proved to have their effect, and the ways to deliver them.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;

use foresail_engine::Thoroughness;
use foresail_forge::{Forge, Proposal, Proposed};
use foresail_images::{Image, Update};
use foresail_source::Repository;
use foresail_tree::TreePath;

use super::inventory::{self, Reach, Registries};
use super::proof::{Change, Proof};
use crate::Result;
use crate::checkout::{Checkout, State};
use crate::error::Error;
use crate::review::markdown_for;
use crate::session::{Needs, Session};
use crate::summary::Summary;
use crate::text::counted;
use crate::workspace::Workspace;

/// The result of [`Workspace::update`]: edits of the repository's files, of which none is made yet.
pub struct Updates<'a> {
    /// The problems, with a refusal for each image that is left as it is.
    pub summary: Summary,
    checkout: &'a Checkout,
    session: Session,
    before: State,
    change: Change,
}

impl Workspace {
    /// Finds each automated image's next tag, and proves on a copy of the repository that the edits have their effect.
    pub fn update(&self) -> Result<Updates<'_>> {
        let (session, before) = self.on_work_tree(Needs { masks: true, ..Needs::default() })?;
        let (mut inventory, mut summary) = inventory::collect(&session, &before, Reach::Everything)?;
        let registries = Registries(&session.client);
        session.timings.stage("ask registries", || inventory.look_up(&registries, |image| image.automated));
        let updates = inventory.updates(&registries);
        let proof = Proof { session: &session, checkout: &self.checkout, state: &before };
        let change = proof.prove(updates, &mut inventory)?;
        summary.diagnostics.append(&mut inventory.diagnostics);
        Ok(Updates { summary, checkout: &self.checkout, session, before, change })
    }
}

impl Updates<'_> {
    /// The images that move.
    pub fn images(&self) -> impl ExactSizeIterator<Item = &Image> {
        self.change.updates.iter().map(|update| &update.image)
    }

    /// The files that are edited.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &str> {
        self.change.files.keys().map(String::as_str)
    }

    /// Fails if one of the files has changes that are not committed, which must not ride along in a commit.
    pub fn check_committed(&self) -> Result<()> {
        let committed = self.git()?.resolve("HEAD")?.tree();
        for name in self.files() {
            if !foresail_tree::same_content(&*committed, &**self.before.repository.tree(), &TreePath::new(name)?) {
                return Err(Error::Refused(format!("`{name}` has changes that are not committed; commit them first")));
            }
        }
        Ok(())
    }

    /// Edits the files. Each is written beside itself before any is put in place, so that a full disk leaves all as
    /// they were.
    pub fn write(&self) -> Result<()> {
        let root = &self.checkout.root;
        let mut staged = Vec::new();
        for (name, text) in &self.change.files {
            let path = root.join(name);
            let stage = || {
                let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(root))?;
                file.write_all(text.as_bytes())?;
                file.as_file().set_permissions(fs::metadata(&path)?.permissions())?;
                file.as_file().sync_all().map(|()| file)
            };
            staged.push((stage().map_err(|error| Error::unwritable(name.as_ref(), error))?, path));
        }
        for (file, path) in staged {
            file.persist(&path).map_err(|error| Error::failed(format!("can't replace `{}`", path.display()), error))?;
        }
        Ok(())
    }

    /// Commits the files once they are written, and gives the commit's hash.
    pub fn commit(&self) -> Result<String> {
        let paths = self.files().map(TreePath::new).collect::<std::result::Result<Vec<_>, _>>()?;
        Ok(self.git()?.commit_files(&paths, &CommitMessage::of(&self.change.updates).whole)?.hash())
    }

    /// Opens or updates a pull request from `branch`, with the diff as its description. None if no image moves.
    pub fn propose(&self, forge: &dyn Forge, branch: &str) -> Result<Option<Proposed>> {
        let Some(after) = &self.change.after else { return Ok(None) };
        let git = self.git()?;
        let base_branch = git.current_branch().or_else(|| git.default_branch());
        let base_branch = base_branch
            .ok_or_else(|| Error::Refused("check out the branch that the pull request is for".to_owned()))?;
        let (diff, _) = self.session.compare(&self.before, after, Thoroughness::SkipProven)?;
        let stored = |name: &str| Ok((name.to_owned(), after.repository.tree().read(&TreePath::new(name)?)?.to_vec()));
        let message = CommitMessage::of(&self.change.updates);
        let proposal = Proposal {
            base_branch: &base_branch,
            base_commit: &git.resolve("HEAD")?.hash(),
            branch,
            files: &self.files().map(stored).collect::<Result<Vec<_>>>()?,
            message: &message.whole,
            title: &message.subject,
            body: &markdown_for(forge).render(&diff),
        };
        Ok(Some(forge.connect(self.session.client.http_client()?)?.propose(proposal)?))
    }

    fn git(&self) -> Result<&Repository> {
        let root = self.checkout.root.display();
        self.checkout.own_git().ok_or_else(|| Error::Refused(format!("`{root}` is not the root of a git repository")))
    }
}

struct CommitMessage {
    subject: String,
    whole: String,
}

impl CommitMessage {
    fn of(updates: &[Update]) -> Self {
        let described =
            |update: &Update| format!("{} from {} to {}", update.image.repository, update.image.tag, update.tag);
        let moves: BTreeSet<String> = updates.iter().map(described).collect();
        if let [only] = Vec::from_iter(&moves)[..] {
            return Self { subject: format!("Update {only}"), whole: format!("Update {only}\n") };
        }
        let subject = format!("Update {}", counted(moves.len(), "image"));
        let list: String = moves.iter().map(|line| format!("- {line}\n")).collect();
        Self { whole: format!("{subject}\n\n{list}"), subject }
    }
}
