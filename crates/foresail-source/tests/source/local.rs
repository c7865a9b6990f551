//! The repository under review.

use std::fs;

use foresail_source::{Commit, GitError, Repository};
use foresail_tree::{Tree, TreePath};
use tempfile::TempDir;

pub(crate) struct Checkout {
    pub(crate) folder: TempDir,
    pub(crate) repository: Repository,
}

impl Checkout {
    pub(crate) fn new(config: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        gix::init(folder.path()).unwrap();
        fs::write(folder.path().join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
        fs::write(folder.path().join(".git/config"), format!("[core]\nbare = false\n{config}")).unwrap();
        Self { repository: Repository::discover(folder.path()).unwrap(), folder }
    }

    pub(crate) fn write(&self, name: &str, content: &str) {
        let file = self.folder.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    pub(crate) fn commit(&self, files: &[(&str, &str)]) -> Commit {
        files.iter().for_each(|(name, content)| self.write(name, content));
        let paths: Vec<_> = files.iter().map(|(name, _)| path(name)).collect();
        self.repository.commit_files(&paths, "Change files").unwrap()
    }
}

pub(crate) fn path(text: &str) -> TreePath {
    TreePath::new(text).unwrap()
}

/// Every file, as `path=content`.
pub(crate) fn contents(tree: &dyn Tree) -> Vec<String> {
    let files = tree.files(&TreePath::root()).unwrap();
    files.iter().map(|file| format!("{file}={}", String::from_utf8_lossy(&tree.read(file).unwrap()))).collect()
}

#[test]
fn a_commit_is_a_tree_with_ids() {
    let checkout = Checkout::new("");
    let old = checkout.commit(&[("a/x", "1"), ("a.b", "2"), ("b/y", "3")]).tree();
    let new = checkout.commit(&[("b/y", "4")]).tree();
    assert_eq!(contents(&*new), ["a/x=1", "a.b=2", "b/y=4"]);
    assert_eq!(old.content_id(&path("a")).unwrap(), new.content_id(&path("a")).unwrap());
    assert_ne!(old.content_id(&path("b")), new.content_id(&path("b")));
    assert_eq!(new.read(&path("a")), Err(foresail_tree::Error::NotAFile("a".into())));
    assert_eq!(new.list(&path("a.b")), Err(foresail_tree::Error::NotAFolder("a.b".into())));
    assert_eq!(new.kind(&path("a.b/c/d")), Ok(None));
}

#[test]
fn revisions_are_resolved_from_a_subfolder() {
    let checkout = Checkout::new("[remote \"origin\"]\nurl = https://me:secret@git.example/fleet.git\n");
    assert_eq!(checkout.repository.resolve("HEAD~1").unwrap_err(), GitError::NoCommits);
    let first = checkout.commit(&[("a/x", "1")]);
    let second = checkout.commit(&[("a/x", "2")]);
    checkout.write(".git/refs/remotes/origin/topic", &first.hash());
    let repository = Repository::discover(&checkout.folder.path().join("a")).unwrap();
    assert_eq!(repository.path_of(&checkout.folder.path().join("a")), Some(path("a")));
    for revision in ["HEAD~1", "main^", "HEAD~0^1^0", "topic", &first.hash()[..8]] {
        assert_eq!(repository.resolve(revision).unwrap().hash(), first.hash(), "{revision}");
    }
    for revision in ["HEAD~2", "HEAD^2", "other", ""] {
        assert_eq!(repository.resolve(revision).unwrap_err(), GitError::UnknownRevision(revision.into()));
    }
    assert_eq!(repository.merge_base(&first, &second).unwrap().unwrap().hash(), first.hash());
    assert_eq!((repository.default_branch(), repository.current_branch()), (Some("main".into()), Some("main".into())));
    assert_eq!(repository.origin_url().unwrap(), "https://git.example/fleet.git");
}

#[test]
fn the_work_tree_hides_only_untracked_files_that_are_ignored() {
    let checkout = Checkout::new("");
    checkout.commit(&[("out/kept", "1")]);
    for (name, content) in [(".gitignore", "out/\n*.tmp"), ("out/new", ""), ("only/a.tmp", ""), ("new/file", "2")] {
        checkout.write(name, content);
    }
    let tree = checkout.repository.work_tree().unwrap();
    assert_eq!(contents(&*tree), [".gitignore=out/\n*.tmp", "new/file=2", "out/kept=1"]);
    assert_eq!(tree.kind(&path("only")), Ok(None));
    assert_eq!(tree.read(&path("out/new")), Err(foresail_tree::Error::NotFound("out/new".into())));
}

#[test]
fn line_ends_are_those_that_git_stores() {
    for (config, stored) in [("autocrlf = true", "a=1\n"), ("autocrlf = false", "a=1\r\n")] {
        let checkout = Checkout::new(config);
        assert_eq!(contents(&*checkout.commit(&[("a", "1\r\n")]).tree()), [stored]);
        assert_eq!(contents(&*checkout.repository.work_tree().unwrap()), [stored]);
    }
}
