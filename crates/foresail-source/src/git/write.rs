//! Making a commit.

use foresail_tree::TreePath;
use gix::index::entry::{Flags, Mode, Stage, Stat};
use gix::objs::tree::EntryKind;

use super::error::{GitError, storage};
use super::repository::{Commit, Repository};

impl Repository {
    /// Commits these files as they are on disk, like `git commit -- FILE…`: whatever else is staged stays staged.
    ///
    /// The author is the one that git is set up with, else `foresail`. No hook runs, and nothing is signed.
    pub fn commit_files(&self, paths: &[TreePath], message: &str) -> Result<Commit, GitError> {
        let work_tree = self.work_tree()?;
        let contents = paths.iter().map(|path| work_tree.read(path)).collect::<Result<Vec<_>, _>>();
        let contents = contents.map_err(GitError::storage)?;
        self.store.with(|repository| {
            if repository.state().is_some() {
                return Err(GitError::storage("a merge or a rebase is under way: finish it first"));
            }
            let files: Vec<_> = paths.iter().zip(contents.iter().map(|content| &**content)).collect();
            commit(repository, &files, message).map_err(storage)
        })?;
        self.resolve("HEAD")
    }
}

fn commit(repository: &gix::Repository, files: &[(&TreePath, &[u8])], message: &str) -> gix::Result<()> {
    let mut index = gix::index::File::clone(&*repository.index_or_empty()?);
    let parent = repository.head()?.id().map(gix::Id::detach);
    let mut tree = repository.edit_tree(repository.head_tree_id_or_empty()?)?;
    for &(path, content) in files {
        let name = path.as_str().into();
        let id = repository.write_blob(content)?.detach();
        // With no size and time on record, git reads the file once, and finds it unchanged.
        let mode = match index.entry_mut_by_path_and_stage(name, Stage::Unconflicted) {
            Some(entry) => {
                entry.id = id;
                entry.stat = Stat::default();
                entry.flags.remove(Flags::INTENT_TO_ADD);
                entry.mode
            }
            None => {
                index.dangerously_push_entry(Stat::default(), id, Flags::empty(), Mode::FILE, name);
                index.sort_entries();
                Mode::FILE
            }
        };
        let kind = if mode == Mode::FILE_EXECUTABLE { EntryKind::BlobExecutable } else { EntryKind::Blob };
        tree.upsert(path.as_str(), kind, id)?;
    }
    let tree = tree.write()?;
    // The index remembers the ids of folders, which are now out of date.
    index.remove_tree();
    index.write(Default::default(), Default::default())?;
    repository.commit("HEAD", message, tree, parent).map(drop)
}
