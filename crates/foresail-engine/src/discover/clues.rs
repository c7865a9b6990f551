//! What the files of a repository say about where clusters are.

use foresail_flux::{FluxInstance, Kind, Kustomization};
use foresail_kube::field::text;
use foresail_tree::{EntryKind, Tree, TreePath};
use foresail_yaml::kustomize::Lenient;
use foresail_yaml::{Node, Origin};

use crate::kustomization::{is_yaml, parse};
use crate::validate::flux_kind_meant;
use crate::{ClusterSettings, Engine, SourceMapping};

/// What one file says.
#[derive(Default)]
pub(super) struct Clues {
    /// The folders that it bootstraps.
    pub named: Vec<TreePath>,
    pub has_kustomization: bool,
}

/// The YAML files that are in no chart.
pub(super) fn manifests(tree: &dyn Tree) -> Vec<TreePath> {
    let mut files = Vec::new();
    let mut pending = vec![TreePath::root()];
    while let Some(folder) = pending.pop() {
        let entries = tree.list(&folder).unwrap_or_default();
        if !folder.is_root() && entries.iter().any(|entry| entry.name == "Chart.yaml") {
            continue;
        }
        for entry in entries.iter() {
            match entry.kind {
                EntryKind::Folder => pending.extend(folder.join(&entry.name)),
                EntryKind::File if is_yaml(&entry.name) => files.extend(folder.join(&entry.name)),
                _ => {}
            }
        }
    }
    files
}

pub(super) fn clues(engine: &Engine, tree: &dyn Tree, file: &TreePath, settings: &ClusterSettings) -> Clues {
    let bytes = tree.read(file).unwrap_or_default();
    let content = foresail_yaml::decode(&bytes, None).unwrap_or_default();
    // Most files say nothing, and parsing them all would take as long as the walk. These words only decide which are parsed.
    let is_sync = file.name() == "gotk-sync.yaml";
    let mentions_kustomization = content.contains("kustomize.toolkit.fluxcd.io/v");
    let may_misspell_one = || content.contains("ustomiz") && content.contains("sourceRef") && content.contains("prune");
    if !is_sync && !mentions_kustomization && !may_misspell_one() && !content.contains("FluxInstance") {
        return Clues::default();
    }
    let documents = parse(engine, &content, &Origin::start_of(tree.label(file))).and_then(Lenient::strict);
    let of_kind = |kind| documents.iter().flatten().filter(move |document| Kind::of(document) == Some(kind));
    let existing = |path: &Node| {
        let path = TreePath::new(text(path).unwrap_or(".")).ok()?;
        let mapped = settings.sources.values().filter_map(|mapping| match mapping {
            SourceMapping::Folder(folder) => Some(folder.append(&path)),
            SourceMapping::Mirror(_) => None,
        });
        std::iter::once(path.clone()).chain(mapped).find(|path| tree.kind(path) == Ok(Some(EntryKind::Folder)))
    };
    let syncs = of_kind(Kind::FluxInstance).filter_map(|instance| FluxInstance(instance).sync());
    let mut named: Vec<TreePath> = syncs.filter_map(|sync| existing(sync.path)).collect();
    if is_sync {
        let own = of_kind(Kind::Kustomization).find_map(|root| existing(Kustomization(root).path_node()));
        named.push(own.or_else(|| file.parent()?.parent()).unwrap_or_default());
    }
    // A broken file or a misspelt kind still marks its folder, so that the walk gets to report it.
    let is_kustomization = |found: &Node| {
        !Kustomization(found).source_ref().node().is_null() && flux_kind_meant(found) == Some(Kind::Kustomization)
    };
    let has_kustomization = documents.as_ref().map_or(mentions_kustomization, |all| all.iter().any(is_kustomization));
    Clues { named, has_kustomization }
}
