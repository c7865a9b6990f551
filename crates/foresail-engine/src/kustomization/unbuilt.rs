//! What can be told of a Kustomization that can't be built.

use foresail_tree::{Tree, TreePath, same_content};

use super::generate::listed;

/// `folder`, and all that the kustomizations in it build on.
pub(crate) fn likely_reads(tree: &dyn Tree, folder: TreePath) -> Vec<TreePath> {
    let mut pending = vec![folder];
    let mut seen = Vec::<TreePath>::new();
    while let Some(path) = pending.pop() {
        if seen.iter().any(|folder| path.starts_with(folder)) {
            continue;
        }
        let files = tree.files(&path).unwrap_or_default();
        let own = files.iter().filter(|file| foresail_kustomize::FILE_NAMES.contains(&file.name()));
        for folder in own.filter_map(TreePath::parent) {
            if let Ok(Some((_, kustomization))) = foresail_kustomize::find_kustomization(tree, &folder) {
                pending.extend(listed(&folder, &kustomization));
            }
        }
        seen.push(path);
    }
    seen
}

/// Whether anything differs at or below one of `paths`.
pub(crate) fn files_differ(base: &dyn Tree, head: &dyn Tree, paths: &[TreePath]) -> bool {
    paths.iter().any(|path| !same_content(base, head, path))
}
