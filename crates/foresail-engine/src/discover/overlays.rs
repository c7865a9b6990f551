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

    /// The overlays that nothing builds on, in a repository whose root can't be built as one, since it would then
    /// hold a base beside what is made from it.
    pub(super) fn without_flux(&self, tree: &dyn Tree) -> Option<Vec<TreePath>> {
        let kustomization = |folder: &TreePath| foresail_kustomize::find_kustomization(tree, folder).ok().flatten();
        let is_borrowed = |(listed, users): (&TreePath, &Vec<TreePath>)| {
            users.iter().any(|user| !listed.starts_with(user)) && kustomization(listed).is_some()
        };
        if kustomization(&TreePath::root()).is_some() || !self.0.iter().any(is_borrowed) {
            return None;
        }
        let is_component =
            |folder| kustomization(folder).is_some_and(|(_, own)| own["kind"].as_str() == Some("Component"));
        let folders: BTreeSet<&TreePath> = self.0.values().flatten().collect();
        let tops = folders
            .into_iter()
            .filter(|folder| !self.0.contains_key(folder) && !is_base(folder) && !is_component(folder));
        Some(tops.cloned().collect::<Vec<_>>()).filter(|tops| !tops.is_empty())
    }

    /// If `file` is in a base, the nearest overlays of it that are none.
    pub(super) fn of_base(&self, file: &TreePath) -> BTreeSet<TreePath> {
        let Some(folder) = file.parent().filter(is_base) else { return BTreeSet::new() };
        let mut pending = vec![file.clone(), folder];
        let mut seen = BTreeSet::new();
        while let Some(base) = pending.pop() {
            let users = self.0.get(&base).into_iter().flatten().filter(|user| seen.insert((*user).clone()));
            pending.extend(users.filter(|user| is_base(user)).cloned());
        }
        seen.into_iter().filter(|folder| !is_base(folder)).collect()
    }
}

/// Only its name tells a base from a cluster that another borrows from.
pub(super) fn is_base(folder: &TreePath) -> bool {
    folder.as_str().split('/').any(|name| matches!(name, "base" | "bases" | "common" | "shared"))
}

pub(super) fn listed_in(tree: &dyn Tree, folder: &TreePath) -> Vec<TreePath> {
    let Ok(Some((_, own))) = foresail_kustomize::find_kustomization(tree, folder) else { return Vec::new() };
    crate::kustomization::listed(folder, &own).collect()
}
