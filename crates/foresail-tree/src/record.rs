use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::{Bytes, EntryKind, Error, Listing, Tree, TreePath};

/// A tree that notes every question put to it, so that work done on it can be proved to hold for another tree.
pub struct Recorder {
    inner: Arc<dyn Tree>,
    questions: Mutex<Vec<(TreePath, Question)>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Question {
    Read,
    List,
    Kind,
}

/// What was asked of a tree: files, listings, and whether something exists.
pub struct Reads {
    tree: Arc<dyn Tree>,
    /// A second tree that is known to give the same answers. A diff has two, and asks once for each cluster.
    twin: OnceLock<Arc<dyn Tree>>,
    questions: Vec<(TreePath, Question)>,
}

impl Recorder {
    /// Starts recording.
    pub fn new(inner: Arc<dyn Tree>) -> Self {
        Self { inner, questions: Mutex::default() }
    }

    /// Stops recording.
    pub fn finish(self) -> Reads {
        let mut questions = self.questions.into_inner().unwrap_or_else(PoisonError::into_inner);
        questions.sort_unstable();
        questions.dedup();
        Reads { tree: self.inner, twin: OnceLock::new(), questions }
    }

    fn note(&self, path: &TreePath, question: Question) -> &dyn Tree {
        self.questions.lock().unwrap_or_else(PoisonError::into_inner).push((path.clone(), question));
        &*self.inner
    }
}

impl Tree for Recorder {
    fn read(&self, path: &TreePath) -> Result<Bytes, Error> {
        self.note(path, Question::Read).read(path)
    }

    fn list(&self, path: &TreePath) -> Result<Listing, Error> {
        self.note(path, Question::List).list(path)
    }

    fn kind(&self, path: &TreePath) -> Result<Option<EntryKind>, Error> {
        self.note(path, Question::Kind).kind(path)
    }

    fn label(&self, path: &TreePath) -> String {
        self.inner.label(path)
    }
}

impl Reads {
    /// Whether `other` gives the same answers. Most reads lie in `folder`, so its id can settle those at once.
    pub fn hold_for(&self, other: &Arc<dyn Tree>, folder: &TreePath) -> bool {
        if self.twin.get().into_iter().chain([&self.tree]).any(|known| Arc::ptr_eq(known, other)) {
            return true;
        }
        let ours = &*self.tree;
        let theirs = &**other;
        let same_folder = same_id(ours, theirs, folder) && ours.label(folder) == theirs.label(folder);
        let hold = self.questions.iter().all(|(path, question)| match question {
            _ if same_folder && path.starts_with(folder) => true,
            Question::Read => ours.label(path) == theirs.label(path) && same_file(ours, theirs, path),
            Question::List => ours.list(path) == theirs.list(path),
            Question::Kind => ours.kind(path) == theirs.kind(path),
        });
        if hold {
            self.twin.get_or_init(|| other.clone());
        }
        hold
    }

    /// The files that were read.
    pub fn files(&self) -> impl Iterator<Item = &TreePath> {
        self.questions.iter().filter(|(_, question)| *question == Question::Read).map(|(path, _)| path)
    }
}

/// Whether two trees hold the same at `path`: the same file, the same folder with all below it, or nothing. What
/// can't be read is not known to be the same.
pub fn same_content(a: &dyn Tree, b: &dyn Tree, path: &TreePath) -> bool {
    if same_id(a, b, path) {
        return true;
    }
    match (a.kind(path), b.kind(path)) {
        (Ok(Some(EntryKind::File)), Ok(Some(EntryKind::File))) => {
            a.read(path).is_ok_and(|ours| b.read(path) == Ok(ours))
        }
        (Ok(Some(EntryKind::Folder)), Ok(Some(EntryKind::Folder))) => match (a.list(path), b.list(path)) {
            (Ok(ours), Ok(theirs)) if ours == theirs => {
                ours.iter().all(|entry| path.join(&entry.name).is_ok_and(|below| same_content(a, b, &below)))
            }
            _ => false,
        },
        (ours, theirs) => ours.is_ok() && ours == theirs,
    }
}

/// The files with a `wanted` name that differ between two trees, or that only one of them has, sorted.
pub fn changed_files(a: &dyn Tree, b: &dyn Tree, wanted: impl Fn(&str) -> bool) -> Vec<TreePath> {
    let mut changed = Vec::new();
    let mut pending = vec![TreePath::root()];
    while let Some(folder) = pending.pop() {
        let [ours, theirs] = [a, b].map(|tree| tree.list(&folder).unwrap_or_default());
        let only_theirs = theirs.iter().filter(|entry| {
            let found = ours.binary_search_by(|own| own.name.cmp(&entry.name));
            !found.is_ok_and(|at| ours[at].kind == entry.kind)
        });
        for entry in ours.iter().chain(only_theirs) {
            let Ok(path) = folder.join(&entry.name) else { continue };
            match entry.kind {
                EntryKind::Folder if !same_id(a, b, &path) => pending.push(path),
                EntryKind::File if wanted(&entry.name) && !same_file(a, b, &path) => changed.push(path),
                _ => {}
            }
        }
    }
    changed.sort();
    changed
}

fn same_id(a: &dyn Tree, b: &dyn Tree, path: &TreePath) -> bool {
    b.content_id(path).is_some_and(|id| a.content_id(path) == Some(id))
}

fn same_file(a: &dyn Tree, b: &dyn Tree, path: &TreePath) -> bool {
    same_id(a, b, path) || a.read(path) == b.read(path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MemoryTree;

    fn tree(text: &str) -> Arc<dyn Tree> {
        Arc::new(MemoryTree::from_text(text).unwrap())
    }

    #[test]
    fn reads_hold_until_an_answer_changes() {
        let files = "-- a/read --\n1\n-- b/listed --\n-- unseen --\n";
        let recorder = Recorder::new(tree(files));
        let path = |text| TreePath::new(text).unwrap();
        recorder.read(&path("a/read")).unwrap();
        recorder.list(&path("b")).unwrap();
        assert_eq!(recorder.kind(&path("a/absent")), Ok(None));
        let reads = recorder.finish();
        let holds = |more: &str| reads.hold_for(&tree(&format!("{files}{more}")), &path("a"));
        assert!(holds("changed\n-- a/other --\n-- b/listed --\nchanged\n"));
        assert!(!holds("-- a/read --\n2\n"));
        assert!(!holds("-- b/new --\n"));
        assert!(!holds("-- a/absent --\n"));
    }
}
