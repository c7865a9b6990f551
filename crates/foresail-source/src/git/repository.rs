use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use foresail_tree::{Tree, TreePath};
use gix::ObjectId;

use super::commit_tree::{CommitTree, Submodules};
use super::error::{GitError, storage};
use super::store::{self, Store};
use super::work_tree::WorkTree;

/// A git repository on this machine.
#[derive(Clone)]
pub struct Repository {
    pub(super) store: Arc<Store>,
    root: PathBuf,
}

/// A commit of a [`Repository`].
#[derive(Clone)]
pub struct Commit {
    pub(super) store: Arc<Store>,
    pub(super) id: ObjectId,
    pub(super) tree: ObjectId,
    time: i64,
    parents: Vec<ObjectId>,
}

impl Repository {
    /// The repository that `folder` is in.
    pub fn discover(folder: &Path) -> Result<Self, GitError> {
        let absent = || GitError::NotARepository(folder.to_owned());
        let start = fs::canonicalize(folder).map_err(|_| absent())?;
        let is_bare = |folder: &Path| folder.join("HEAD").is_file() && folder.join("objects").is_dir();
        let root =
            start.ancestors().find(|folder| folder.join(".git").exists() || is_bare(folder)).ok_or_else(absent)?;
        let opened = gix::open_opts(root, store::options(gix::open::Options::default())).map_err(storage)?;
        Ok(Self { store: Store::new(opened), root: root.to_owned() })
    }

    /// The top folder of the work tree, with links resolved.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where a file or folder on disk is in the work tree, if it exists and is in it.
    pub fn path_of(&self, path: &Path) -> Option<TreePath> {
        let absolute = fs::canonicalize(path).ok()?;
        let mut names = absolute.strip_prefix(&self.root).ok()?.iter();
        names.try_fold(TreePath::root(), |inside, name| inside.join(name.to_str()?).ok())
    }

    /// The address of the remote `origin`, without any credential.
    pub fn origin_url(&self) -> Option<String> {
        let written = self.store.with(|repository| repository.config_snapshot().string("remote.origin.url"))?;
        let mut url = gix::url::parse(&*written).ok()?;
        url.set_password(None);
        if url.scheme != gix::url::Scheme::Ssh {
            url.set_user(None);
        }
        Some(url.to_bstring().to_string())
    }

    /// The branch that is checked out; none when `HEAD` is detached.
    pub fn current_branch(&self) -> Option<String> {
        self.store.with(|repository| Some(repository.head_name().ok()??.shorten().to_string()))
    }

    /// The branch that `origin/HEAD` names, else the first of `main`, `master` and `trunk` that there is.
    pub fn default_branch(&self) -> Option<String> {
        let named = self.store.with(|repository| {
            let head = repository.find_reference("refs/remotes/origin/HEAD").ok()?;
            let target = head.target().try_name()?.as_bstr().to_string();
            target.strip_prefix("refs/remotes/origin/").map(str::to_owned)
        });
        let usual = ["main", "master", "trunk"].map(str::to_owned);
        named.into_iter().chain(usual).find(|branch| self.branch_tip(branch).is_ok())
    }

    /// The last commit of `branch` as `origin` is known to have it, else of the local branch.
    pub fn branch_tip(&self, branch: &str) -> Result<Commit, GitError> {
        let tip = self.resolve(&format!("refs/remotes/origin/{branch}"));
        tip.or_else(|_| self.resolve(&format!("refs/heads/{branch}")))
            .map_err(|_| GitError::UnknownRevision(branch.to_owned()))
    }

    /// The short names of its branches, remote ones too, and of its tags.
    pub fn reference_names(&self) -> Vec<String> {
        let names = self.store.with(|repository| {
            let references = repository.references().ok()?;
            Some(references.all().ok()?.flatten().map(|reference| reference.name().shorten().to_string()).collect())
        });
        names.unwrap_or_default()
    }

    /// Whether the clone lacks history.
    pub fn is_shallow(&self) -> bool {
        self.store.with(|repository| repository.is_shallow().unwrap_or(false))
    }

    /// The commit that `revision` names, as for `git rev-parse`. A branch that only `origin` has is found too.
    pub fn resolve(&self, revision: &str) -> Result<Commit, GitError> {
        let unknown = || GitError::UnknownRevision(revision.to_owned());
        // Parents are followed by hand: git denies that a shallow commit has any, even once they are fetched.
        let (name, steps) = split_steps(revision);
        let mut commit = self.commit(revision, self.look_up(name)?.ok_or_else(unknown)?)?;
        for (times, parent) in steps {
            for _ in 0..times {
                commit = self.commit(revision, *commit.parents.get(parent).ok_or_else(unknown)?)?;
            }
        }
        Ok(commit)
    }

    fn look_up(&self, name: &str) -> Result<Option<ObjectId>, GitError> {
        self.store.with(|repository| {
            if matches!(name, "HEAD" | "@") && repository.head().map_err(storage)?.is_unborn() {
                return Err(GitError::NoCommits);
            }
            let parse = |name: &str| Some(repository.rev_parse_single(name).ok()?.detach());
            let full_hash = ObjectId::from_hex(name.as_bytes()).ok();
            Ok(full_hash.or_else(|| parse(name)).or_else(|| parse(&format!("refs/remotes/origin/{name}"))))
        })
    }

    fn commit(&self, revision: &str, id: ObjectId) -> Result<Commit, GitError> {
        Commit::find(&self.store, id)?
            .ok_or_else(|| GitError::NotFetched { revision: revision.to_owned(), hash: id.to_string() })
    }

    /// The best common ancestor, if the clone holds one.
    pub fn merge_base(&self, one: &Commit, other: &Commit) -> Result<Option<Commit>, GitError> {
        let base = self.store.with(|repository| Ok(repository.merge_base(one.id, other.id)?.map(gix::Id::detach)));
        base.map_err(storage)?.map_or(Ok(None), |id| Commit::find(&self.store, id))
    }

    /// The files on disk as `git add --all` would store them: without what is ignored, and with git's line ends.
    pub fn work_tree(&self) -> Result<Arc<dyn Tree>, GitError> {
        Ok(Arc::new(WorkTree::new(self.store.clone())?))
    }
}

/// Cuts the final `~N` and `^N` off a revision. Each step says how often to go to which parent.
fn split_steps(mut revision: &str) -> (&str, Vec<(usize, usize)>) {
    let mut steps = Vec::new();
    while let Some(at) = revision.rfind(['~', '^']) {
        let digits = &revision[at + 1..];
        let Ok(count) = (if digits.is_empty() { Ok(1) } else { digits.parse::<usize>() }) else { break };
        steps.push(if revision[at..].starts_with('~') || count == 0 { (count, 0) } else { (1, count - 1) });
        revision = &revision[..at];
    }
    steps.reverse();
    (revision, steps)
}

impl Commit {
    /// The commit that `id` is, or that the tag `id` leads to; none if the object is absent.
    pub(super) fn find(store: &Arc<Store>, id: ObjectId) -> Result<Option<Self>, GitError> {
        let found = store.with(|repository| {
            let Some(object) = repository.try_find_object(id)? else { return Ok(None) };
            let commit = object.peel_to_commit()?;
            let tree = commit.tree_id()?.detach();
            let time = commit.time()?.seconds;
            let parents = commit.parent_ids().map(gix::Id::detach).collect();
            Ok(Some(Self { store: store.clone(), id: commit.id, tree, time, parents }))
        });
        found.map_err(storage)
    }

    /// Its full hash.
    pub fn hash(&self) -> String {
        self.id.to_string()
    }

    /// When it was committed, in seconds since 1970.
    pub fn time(&self) -> i64 {
        self.time
    }

    /// The hashes of its parents, also of those that a shallow clone lacks.
    pub fn parents(&self) -> Vec<String> {
        self.parents.iter().map(ToString::to_string).collect()
    }

    /// Its files. A submodule is filled from its checked-out repository if that has the commit, and is else empty.
    pub fn tree(&self) -> Arc<dyn Tree> {
        let checked_out = self.store.work_dir().map(|root| Submodules::CheckedOut(root.to_owned()));
        let submodules = checked_out.unwrap_or_else(|| Submodules::Fetched(HashMap::new()));
        Arc::new(CommitTree::new(self.store.clone(), self.tree, submodules, String::new()))
    }
}

impl fmt::Debug for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Repository").field(&self.root).finish()
    }
}

impl fmt::Debug for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Commit").field(&self.hash()).finish()
    }
}
