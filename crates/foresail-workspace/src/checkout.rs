//! The repository on this machine, and its states: the work tree, a commit, another folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foresail_engine::Repository;
use foresail_flux::fetch::Revision;
use foresail_source::{Commit, GitError};
use foresail_tree::{DirTree, SubTree, Tree, TreePath};

use crate::Result;
use crate::config::Config;
use crate::error::Error;

pub(crate) struct Checkout {
    /// The folder that `spec.path` starts at, with links resolved.
    pub root: PathBuf,
    /// The git repository that holds it, perhaps further up.
    pub git: Option<foresail_source::Repository>,
}

/// One state of the repository.
pub(crate) struct State {
    pub repository: Repository,
    pub config: Config,
    /// The text of `foresail.yaml`, if there is one.
    pub config_text: Option<String>,
}

/// A state whose `foresail.yaml` has not been read yet.
pub(crate) struct Snapshot(pub Repository);

impl Snapshot {
    pub(crate) fn configured(self) -> Result<State> {
        let config_text = Config::text(&**self.0.tree())?;
        let config = Config::parse(config_text.as_deref().unwrap_or_default())?;
        Ok(State { repository: self.0, config, config_text })
    }

    /// For the base of a diff: a broken `foresail.yaml` must not block the change that mends it.
    pub(crate) fn configured_or(self, fallback: impl FnOnce(&str) -> Config) -> State {
        let config_text = Config::text(&**self.0.tree()).unwrap_or_default();
        let text = config_text.as_deref().unwrap_or_default();
        let config = Config::parse(text).unwrap_or_else(|_| fallback(text));
        State { repository: self.0, config, config_text }
    }
}

impl Checkout {
    pub(crate) fn open(repo: Option<&Path>) -> Result<Self> {
        let start = folder(repo.unwrap_or(Path::new(".")))?;
        let git = match foresail_source::Repository::discover(&start) {
            Err(GitError::NotARepository(_)) => None,
            found => Some(found?),
        };
        let root = git.as_ref().filter(|_| repo.is_none()).map_or(start, |git| git.root().to_owned());
        Ok(Self { root, git })
    }

    /// The git repository, if its root is ours. A folder further down is a tree of its own.
    pub(crate) fn own_git(&self) -> Option<&foresail_source::Repository> {
        self.git.as_ref().filter(|git| git.root() == self.root)
    }

    pub(crate) fn work_state(&self) -> Result<State> {
        self.work_tree()?.configured()
    }

    /// The files on disk. In git they count as the commit that is checked out.
    pub(crate) fn work_tree(&self) -> Result<Snapshot> {
        let Some(git) = self.own_git() else {
            let tree = self.among_submodules().unwrap_or_else(|| Arc::new(DirTree::new(&self.root)));
            return Ok(Snapshot(Repository::new(tree)));
        };
        let head = match git.resolve("HEAD") {
            Err(GitError::NoCommits) => None,
            found => Some(found?),
        };
        Ok(self.snapshot(git.work_tree()?, head.as_ref()))
    }

    /// A folder further down in a repository that has submodules, which only git can tell from other folders.
    fn among_submodules(&self) -> Option<Arc<dyn Tree>> {
        let git = self.git.as_ref().filter(|git| git.root().join(".gitmodules").is_file())?;
        let whole = git.work_tree().ok()?;
        let folder = git.path_of(&self.root)?;
        whole.kind(&folder).ok()?.map(|_| Arc::new(SubTree::rerooted(whole.clone(), folder)) as _)
    }

    pub(crate) fn commit(&self, commit: &Commit) -> Snapshot {
        match self.git.as_ref().and_then(|git| git.path_of(&self.root)).filter(|folder| !folder.is_root()) {
            Some(folder) => Snapshot(Repository::new(Arc::new(SubTree::rerooted(commit.tree(), folder)))),
            None => self.snapshot(commit.tree(), Some(commit)),
        }
    }

    /// Another folder, as a state of this same repository.
    pub(crate) fn folder(&self, path: &Path) -> Result<Snapshot> {
        let Snapshot(other) = Self::open(Some(path))?.work_tree()?;
        Ok(Snapshot(self.with_origin(other)))
    }

    /// `state` with other files in it.
    pub(crate) fn edited(&self, state: &State, tree: Arc<dyn Tree>) -> Snapshot {
        Snapshot(self.with_origin(Repository::new(tree).with_revision(state.repository.revision().clone())))
    }

    fn snapshot(&self, tree: Arc<dyn Tree>, commit: Option<&Commit>) -> Snapshot {
        let repository = self.with_origin(Repository::new(tree));
        Snapshot(match commit {
            Some(commit) => repository.with_revision(Revision {
                name: None,
                digest: format!("sha1:{}", commit.hash()),
                time: Some(commit.time()),
            }),
            None => repository,
        })
    }

    fn with_origin(&self, repository: Repository) -> Repository {
        match self.own_git() {
            Some(git) => repository.with_origin(git.origin_url(), git.default_branch()),
            None => repository,
        }
    }

    pub(crate) fn locate(&self, entry: &Path) -> Result<TreePath> {
        let inside = |path: &Path| {
            Some(path.canonicalize().ok()?.strip_prefix(&self.root).ok()?.to_string_lossy().replace('\\', "/"))
        };
        let here = inside(Path::new(".")).filter(|_| !self.root.join(entry).exists());
        let path = match inside(entry) {
            Some(path) => TreePath::new(&path).ok(),
            None if entry.is_absolute() => {
                entry.strip_prefix(&self.root).ok().and_then(|path| TreePath::new(&path.to_string_lossy()).ok())
            }
            None => TreePath::new(&format!("{}/{}", here.unwrap_or_default(), entry.to_string_lossy())).ok(),
        };
        path.ok_or_else(|| Error::EntryOutside { entry: entry.to_owned(), root: self.root.clone() })
    }
}

fn folder(path: &Path) -> Result<PathBuf> {
    let found = path.canonicalize();
    let found = found.map_err(|error| Error::failed(format!("can't open the folder `{}`", path.display()), error))?;
    if !found.is_dir() {
        return Err(Error::Refused(format!("`{}` is no folder", path.display())));
    }
    Ok(found)
}
