//! Which kustomizations build on which files and folders.

use std::collections::{BTreeMap, BTreeSet};

use foresail_tree::{Tree, TreePath};
use rayon::prelude::*;

/// For each file and folder, the folders whose kustomizations list it.
pub(super) struct Overlays(BTreeMap<TreePath, Vec<TreePath>>);

impl Overlays {
    /// Of the kustomizations among `files`. One at the root is taken for a list of everything, and is left out.
    pub(super) fn among(tree: &dyn Tree, files: &[TreePath]) -> Self {
        let folders = files.par_iter().filter(|file| foresail_kustomize::FILE_NAMES.contains(&file.name()));
        let folders = folders.filter_map(TreePath::parent).filter(|folder| !folder.is_root());
        let listings: Vec<_> = folders.map(|folder| (listed_in(tree, &folder), folder)).collect();
        let mut users = BTreeMap::<_, Vec<_>>::new();
        for (listed, folder) in listings {
            listed.into_iter().for_each(|path| users.entry(path).or_default().push(folder.clone()));
        }
        Self(users)
    }

    /// The outermost overlays that build on `file`; without any, its folder.
    pub(super) fn outermost(&self, file: &TreePath) -> BTreeSet<TreePath> {
        let mut pending = self.0.get(file).cloned().unwrap_or_else(|| file.parent().into_iter().collect());
        let (mut seen, mut outermost) = (BTreeSet::new(), BTreeSet::new());
        while let Some(folder) = pending.pop() {
            match self.0.get(&folder) {
                _ if !seen.insert(folder.clone()) => {}
                Some(users) => pending.extend(users.iter().cloned()),
                None => drop(outermost.insert(folder)),
            }
        }
        // Overlays in a ring have no outermost, and the walk is to report them.
        if outermost.is_empty() { file.parent().into_iter().collect() } else { outermost }
    }
}

fn listed_in(tree: &dyn Tree, folder: &TreePath) -> Vec<TreePath> {
    let Ok(Some((_, own))) = foresail_kustomize::find_kustomization(tree, folder) else { return Vec::new() };
    crate::kustomization::listed(folder, &own).collect()
}
