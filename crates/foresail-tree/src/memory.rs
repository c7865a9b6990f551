use std::collections::BTreeMap;

use crate::{Bytes, Entry, EntryKind, Error, Listing, Tree, TreePath};

/// Files held in memory: an unpacked archive, or a test's input.
#[derive(Debug, Clone, Default)]
pub struct MemoryTree {
    files: BTreeMap<TreePath, Bytes>,
    labels: BTreeMap<TreePath, String>,
    label_prefix: String,
    folders: BTreeMap<TreePath, BTreeMap<String, EntryKind>>,
}

impl MemoryTree {
    /// Reads a whole tree from one text, in which a line `-- path --` starts each file.
    ///
    /// ```
    /// # use foresail_tree::{MemoryTree, Tree, TreePath};
    /// let tree = MemoryTree::from_text("-- a/b.yaml --\nkey: 1\n-- c --\n")?;
    /// assert_eq!(&*tree.read(&TreePath::new("a/b.yaml")?)?, b"key: 1\n");
    /// # Ok::<(), foresail_tree::Error>(())
    /// ```
    pub fn from_text(text: &str) -> Result<Self, Error> {
        let mut files: Vec<(&str, String)> = Vec::new();
        for line in text.split_inclusive('\n') {
            let header = line.trim_end().strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --"));
            match (header, files.last_mut()) {
                (Some(path), _) => files.push((path, String::new())),
                (None, Some((_, content))) => content.push_str(line),
                (None, None) => {}
            }
        }
        let mut tree = Self::default();
        for (path, content) in files {
            tree.insert(TreePath::new(path)?, content.into_bytes());
        }
        Ok(tree)
    }

    /// Adds or replaces a file, and the folders that lead to it.
    pub fn insert(&mut self, path: TreePath, content: impl Into<Bytes>) {
        let mut child = path.clone();
        let mut kind = EntryKind::File;
        while let Some(parent) = child.parent() {
            self.folders.entry(parent.clone()).or_default().insert(child.name().to_owned(), kind);
            child = parent;
            kind = EntryKind::Folder;
        }
        self.files.insert(path, content.into());
    }

    /// Has diagnostics put `prefix` before each path, to say which archive it is in.
    pub fn with_label_prefix(self, prefix: impl Into<String>) -> Self {
        Self { label_prefix: prefix.into(), ..self }
    }

    /// Adds a copy of a file from elsewhere, which diagnostics go on naming by `label`.
    pub fn insert_copy(&mut self, path: TreePath, content: Bytes, label: String) {
        self.labels.insert(path.clone(), label);
        self.insert(path, content);
    }
}

impl Tree for MemoryTree {
    fn read(&self, path: &TreePath) -> Result<Bytes, Error> {
        match self.files.get(path) {
            Some(content) => Ok(content.clone()),
            None if self.folders.contains_key(path) => Err(Error::NotAFile(self.label(path))),
            None => Err(Error::NotFound(self.label(path))),
        }
    }

    fn list(&self, path: &TreePath) -> Result<Listing, Error> {
        match self.folders.get(path) {
            Some(entries) => Ok(entries.iter().map(|(name, &kind)| Entry { name: name.clone(), kind }).collect()),
            None if path.is_root() => Ok(Listing::default()),
            None if self.files.contains_key(path) => Err(Error::NotAFolder(self.label(path))),
            None => Err(Error::NotFound(self.label(path))),
        }
    }

    fn kind(&self, path: &TreePath) -> Result<Option<EntryKind>, Error> {
        let Some(parent) = path.parent() else { return Ok(Some(EntryKind::Folder)) };
        Ok(self.folders.get(&parent).and_then(|entries| entries.get(path.name())).copied())
    }

    fn label(&self, path: &TreePath) -> String {
        self.labels.get(path).cloned().unwrap_or_else(|| format!("{}{path}", self.label_prefix))
    }
}
