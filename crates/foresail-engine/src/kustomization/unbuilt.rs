//! What can be told of a Kustomization that can't be built.

use std::collections::BTreeSet;

use foresail_tree::{Tree, TreePath, same_content};

use super::generate::listed;

/// Whether `folder` differs, or anything that the kustomizations in it build on.
pub(crate) fn files_differ(base: &dyn Tree, head: &dyn Tree, folder: TreePath) -> bool {
    let mut pending = vec![folder];
    let mut seen = BTreeSet::<TreePath>::new();
    while let Some(path) = pending.pop() {
        if seen.iter().any(|folder| path.strip_prefix(folder).is_some()) {
            continue;
        }
        if !same_content(base, head, &path) {
            return true;
        }
        let files = head.files(&path).unwrap_or_default();
        let own = files.iter().filter(|file| foresail_kustomize::FILE_NAMES.contains(&file.name()));
        for folder in own.filter_map(TreePath::parent) {
            if let Ok(Some((_, kustomization))) = foresail_kustomize::find_kustomization(head, &folder) {
                pending.extend(listed(&folder, &kustomization));
            }
        }
        seen.insert(path);
    }
    false
}
