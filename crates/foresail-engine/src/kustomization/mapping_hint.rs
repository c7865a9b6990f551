//! Offers the `sources` line for a source that seems to be made from a folder of this repository.

use foresail_flux::{Kind, Kustomization, ObjectKey};
use foresail_kube::field::text;
use foresail_tree::{EntryKind, Tree, TreePath};
use foresail_yaml::Node;

use crate::scope::Scope;
use crate::source::{Place, Resolver};
use crate::{Code, Diagnostic};

/// The hint for a Kustomization whose source could not be read.
pub(super) fn offer_mapping(scope: Scope, kustomization: Kustomization, failure: &Diagnostic) -> Option<Diagnostic> {
    if !matches!(failure.code, Code::Offline | Code::FetchFailed | Code::SourceUndefined | Code::SourceUnsupported) {
        return None;
    }
    let (key, folder) = mappable(scope, kustomization)?;
    let message = format!("the paths of {key} all exist under `{folder}` here");
    let line = format!("{}/{}: {{path: {folder}}}", key.kind, key.id);
    let hint = format!("if it is made from that folder, add `{line}` to `sources` in foresail.yaml");
    let defined_at = scope.index.get(&key).unwrap_or(kustomization.source_ref().node());
    Some(Diagnostic::warning(Code::SourceMappable, message).at(defined_at).with_hint(hint))
}

/// The folder of this repository that a Kustomization builds, or would if its source were mapped.
pub(crate) fn likely_folder(scope: Scope, object: &Node) -> Option<TreePath> {
    let kustomization = Kustomization(object);
    let source = Resolver::new(scope, &mut Vec::new()).files(kustomization.source_ref());
    let path = path_of(kustomization)?;
    match source.map(|source| source.place) {
        Ok(Place::Here { folder, .. }) => Some(folder.append(&path)),
        // Another repository may well have a `clusters/prod` too.
        _ => Some(mappable(scope, kustomization)?.1.append(&path)).filter(|guess| !is_in_clusters(guess)),
    }
}

/// Whether it is where Flux's guides put clusters.
pub(crate) fn is_in_clusters(folder: &TreePath) -> bool {
    folder.as_str().split('/').any(|name| name == "clusters")
}

fn path_of(kustomization: Kustomization) -> Option<TreePath> {
    TreePath::new(text(kustomization.path_node())?).ok()
}

/// A Kustomization's source, and the folder that it seems to be made from.
fn mappable(scope: Scope, kustomization: Kustomization) -> Option<(ObjectKey, TreePath)> {
    let key = kustomization
        .source_ref()
        .key()
        .filter(|key| key != scope.root_source && !scope.settings.sources.contains_key(key))?;
    let all = scope.index.all(Kind::Kustomization).map(|(_, object)| Kustomization(object));
    let paths: Vec<TreePath> =
        all.filter(|user| user.source_ref().key().as_ref() == Some(&key)).filter_map(path_of).collect();
    let folder = folder_holding(&**scope.repository.tree(), &paths)?;
    // A tenant's `./prod` is not our `clusters/prod`.
    let is_all_ours = paths.iter().all(|path| scope.entry.strip_prefix(&folder.append(path)).is_some());
    (!is_all_ours).then_some((key, folder))
}

/// The shallowest folder, at most three deep, under which all of `paths` are folders.
fn folder_holding(tree: &dyn Tree, paths: &[TreePath]) -> Option<TreePath> {
    let is_folder = |path: &TreePath| tree.kind(path) == Ok(Some(EntryKind::Folder));
    let children = |folder: &TreePath| -> Vec<TreePath> {
        tree.list(folder).unwrap_or_default().iter().filter_map(|entry| folder.join(&entry.name).ok()).collect()
    };
    paths.iter().find(|path| !path.is_root())?;
    std::iter::successors(Some(vec![TreePath::root()]), |level| {
        Some(level.iter().flat_map(children).filter(is_folder).collect())
    })
    .take(4)
    .flatten()
    .find(|folder| paths.iter().all(|path| is_folder(&folder.append(path))))
}
