//! Finding a repository's clusters with no configuration.

mod clues;
mod overlays;
mod reach;

use std::collections::{BTreeMap, BTreeSet};

use foresail_tree::{Tree, TreePath};
use rayon::prelude::*;

use self::clues::{Clues, clues, manifests};
use self::overlays::{Overlays, listed_in};
use self::reach::{Candidate, Reach};
use crate::kustomization::is_yaml;
use crate::{ClusterSettings, Engine, Repository};

impl Engine {
    /// The entry folders of the clusters in `repository`, sorted. There is always at least one.
    pub fn discover(&self, repository: &Repository, settings: &ClusterSettings) -> Vec<TreePath> {
        repository.list_ahead(&self.pool);
        let tree = &**repository.tree();
        let files = manifests(tree);
        let found = self.clues_of(repository, &files, settings);
        for hidden in [false, true] {
            let found = found.iter().filter(|(file, _)| is_hidden(file) == hidden);
            let named: BTreeSet<TreePath> = found.flat_map(|(_, clues)| clues.named.clone()).collect();
            if !named.is_empty() {
                return named.into_iter().collect();
            }
        }
        let source = crate::source::as_flux_sees(repository.tree().clone());
        let is_in_use = |path: &TreePath| !is_hidden(path) && source.kind(path) != Ok(None);
        let files: Vec<TreePath> = files.into_iter().filter(is_in_use).collect();
        let overlays = self.pool.install(|| Overlays::among(tree, &files));
        if found.is_empty()
            && let Some(entries) = overlays.without_flux(tree)
        {
            return entries;
        }
        let holders = found.iter().filter_map(|(file, _)| Some((file.parent()?, Candidate::Holder)));
        let overlays =
            found.iter().flat_map(|(file, _)| overlays.of_base(file)).map(|folder| (folder, Candidate::Overlay));
        let candidates = overlays.chain(holders).collect();
        let unreached = self.unreached(repository, settings, candidates, is_in_use);
        if unreached.is_empty() { vec![TreePath::root()] } else { unreached }
    }

    /// The folders beside `entries` that hold Flux Kustomizations or borrow from an entry, and that no entry reaches:
    /// most likely clusters that [`Engine::discover`] has no rule for.
    pub fn overlooked(
        &self,
        repository: &Repository,
        settings: &ClusterSettings,
        entries: &[TreePath],
    ) -> Vec<TreePath> {
        let below = |folder: TreePath| {
            let listing = repository.tree().list(&folder).unwrap_or_default();
            listing.iter().filter_map(|entry| folder.join(&entry.name).ok()).collect::<Vec<_>>()
        };
        let parents: BTreeSet<TreePath> = entries.iter().filter_map(TreePath::parent).collect();
        let siblings = parents.into_iter().flat_map(below).filter(|path| !entries.contains(path) && !is_hidden(path));
        let siblings: Vec<TreePath> = siblings.collect();
        let files: Vec<TreePath> =
            siblings.iter().cloned().flat_map(below).filter(|file| is_yaml(file.name())).collect();
        let borrows = |sibling: &TreePath| {
            let is_in_entry = |path: &TreePath| entries.iter().any(|entry| path.starts_with(entry));
            sibling.parent().is_some_and(|parent| !parent.is_root())
                && listed_in(&**repository.tree(), sibling).iter().any(is_in_entry)
        };
        let holders = self.clues_of(repository, &files, settings).into_iter().filter_map(|(file, _)| file.parent());
        let mut folders: BTreeSet<TreePath> = holders.chain(siblings.into_iter().filter(borrows)).collect();
        for entry in entries {
            if !folders.is_empty() {
                let reach = Reach::of(self, repository, entry.clone(), Candidate::Holder, settings);
                folders.retain(|folder| !reach.covers(folder));
            }
        }
        folders.into_iter().collect()
    }

    /// Only of the files that say anything.
    fn clues_of(
        &self,
        repository: &Repository,
        files: &[TreePath],
        settings: &ClusterSettings,
    ) -> Vec<(TreePath, Clues)> {
        let read = |file: &TreePath| {
            let clues = clues(self, &**repository.tree(), file, settings);
            (clues.has_kustomization || !clues.named.is_empty()).then(|| (file.clone(), clues))
        };
        self.pool.install(|| files.par_iter().filter_map(read).collect())
    }

    /// What is not in use counts only if there is nothing else, or if it reaches something that is.
    fn unreached(
        &self,
        repository: &Repository,
        settings: &ClusterSettings,
        candidates: BTreeMap<TreePath, Candidate>,
        is_in_use: impl Fn(&TreePath) -> bool,
    ) -> Vec<TreePath> {
        if candidates.len() < 2 {
            return candidates.into_keys().collect();
        }
        let mut candidates = Vec::from_iter(candidates);
        // A shallow folder is the likelier root, and once it is walked, what it reaches needs no walk.
        candidates.sort_by_cached_key(|(folder, _)| (!is_in_use(folder), folder.as_str().split('/').count()));
        let is_any_in_use = is_in_use(&candidates[0].0);
        let mut roots: Vec<Reach> = Vec::new();
        for (candidate, sort) in candidates {
            if !roots.iter().any(|root| root.covers(&candidate)) {
                let reach = Reach::of(self, repository, candidate, sort, settings);
                let count = roots.len();
                roots.retain(|root| !reach.covers(&root.entry));
                if roots.len() < count || !is_any_in_use || is_in_use(&reach.entry) {
                    roots.push(reach);
                }
            }
        }
        let is_spare = |root: &&Reach| roots.iter().any(|other| other.leaves_unused(&root.entry));
        let entries: BTreeSet<&TreePath> =
            roots.iter().filter(|root| !is_spare(root)).map(|root| &root.entry).collect();
        entries.into_iter().cloned().collect()
    }
}

/// A repository keeps what it has retired in a folder such as `.archive`.
fn is_hidden(path: &TreePath) -> bool {
    path.as_str().split('/').any(|name| name.starts_with('.'))
}
