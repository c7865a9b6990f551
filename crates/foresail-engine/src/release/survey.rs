//! What must be known of a chart in this repository even if it is never rendered.

use std::sync::Arc;

use foresail_tree::{ContentId, EntryKind, Tree, TreePath};
use foresail_yaml::{Node, helm};

use super::chart_spec::{ChartSpec, local_dependency};
use super::mentions::{Mentions, may_reach_output, names_commit};
use crate::cache::{Key, Weigh};
use crate::digest::Digest;
use crate::scope::Scope;
use crate::source::{self, Place};
use crate::stop::{Step, split_pending};

#[derive(Default)]
pub(super) struct Survey {
    pub content: Content,
    /// The name and the version, as written.
    pub name: String,
    pub version: String,
    pub mentions: Mentions,
    /// Whether its version is made of variables.
    pub versions_itself: bool,
    /// Whether it names no dependency that may have to be downloaded.
    pub is_self_contained: bool,
}

/// The files of a chart, with those of its local dependencies and its `valuesFiles`.
#[derive(Clone, Copy, Default, Hash)]
pub(super) enum Content {
    /// They are all downloaded, and a run gets one answer to each request.
    #[default]
    Remote,
    Local(Digest),
    /// Some can't be read, and so are not known to be the same anywhere else.
    Unreadable,
}

impl Survey {
    pub(super) fn of(scope: Scope, chart: &ChartSpec) -> Step<Arc<Self>> {
        if !chart.source.reads_repository() && !matches!(chart.source.place, Place::ChartDir(_)) {
            return Ok(Arc::default());
        }
        let values_files: Vec<TreePath> = chart.values_paths().collect();
        let inputs = (&chart.source, &chart.path, chart.may_be_wrapped, values_files, scope.has_extensions());
        scope.engine.cache.get_or_try(&Key::of(&(scope.repository.serial, inputs)), || {
            // A source that can't be opened fails the release when it is rendered.
            Ok(Arc::new(match split_pending(source::open(scope, &chart.source))? {
                Ok(tree) => Self::read(scope, &*tree, chart),
                Err(_) => Self { content: Content::Unreadable, ..Self::default() },
            }))
        })
    }

    fn read(scope: Scope, tree: &dyn Tree, chart: &ChartSpec) -> Self {
        let root = chart.folder(tree);
        let metadata = descriptor(tree, &root, "Chart.yaml");
        let version = metadata["version"].maskable().to_string();
        let (folders, is_self_contained) = with_local_dependencies(tree, root);
        let mut mentions = Mentions::default();
        let mut digests = Vec::new();
        for folder in &folders {
            let digest = digest(tree, folder);
            mentions = mentions.or(digest.map(|digest| scan_once(scope, tree, folder, digest)).unwrap_or_default());
            digests.push(digest);
        }
        for file in chart.values_paths() {
            let content = tree.read(&file).unwrap_or_default();
            mentions = mentions.or(Mentions { commit: names_commit(&content), ..Mentions::in_text(&content) });
            digests.push(digest(tree, &file));
        }
        mentions.commit &= scope.has_extensions();
        let digests: Option<Vec<Digest>> = digests.into_iter().collect();
        Self {
            content: digests.map_or(Content::Unreadable, |digests| Content::Local(Digest::of(&digests))),
            name: metadata["name"].maskable().to_string(),
            versions_itself: scope.has_extensions() && crate::envsubst::has_source_variable(&version),
            version,
            mentions,
            is_self_contained,
        }
    }
}

impl Weigh for Survey {
    fn weight(&self) -> usize {
        0
    }
}

fn descriptor(tree: &dyn Tree, folder: &TreePath, name: &str) -> Node {
    let read = || {
        let bytes = tree.read(&folder.join(name).ok()?).ok()?;
        helm::parse(&foresail_yaml::decode(&bytes, None).ok()?, None).ok()
    };
    read().unwrap_or_default()
}

/// The chart's folder and those of its local dependencies, and whether they name no other dependency.
fn with_local_dependencies(tree: &dyn Tree, root: TreePath) -> (Vec<TreePath>, bool) {
    let mut folders = vec![root];
    let mut is_self_contained = true;
    let mut next = 0;
    while let Some(folder) = folders.get(next).cloned() {
        next += 1;
        for file in ["Chart.yaml", "requirements.yaml"] {
            for dependency in descriptor(tree, &folder, file)["dependencies"].items() {
                let address = dependency["repository"].as_str().unwrap_or_default();
                match local_dependency(&folder, address) {
                    Some(found) => folders.extend(found.ok().filter(|found| !folders.contains(found))),
                    None => is_self_contained &= address.is_empty() || is_vendored(tree, &folder, dependency),
                }
            }
        }
    }
    (folders, is_self_contained)
}

/// Only the plain case: a folder of the dependency's name, whose chart has that name and a version that fits.
fn is_vendored(tree: &dyn Tree, chart: &TreePath, dependency: &Node) -> bool {
    let name = dependency["name"].as_str().unwrap_or_default();
    let Ok(folder) = chart.join("charts").and_then(|charts| charts.join(name)) else { return false };
    let found = descriptor(tree, &folder, "Chart.yaml");
    let fits = || {
        let range = foresail_compat::Constraint::parse(&dependency["version"].scalar_text()?).ok()?;
        Some(range.matches(&foresail_compat::Version::parse(&found["version"].scalar_text()?).ok()?))
    };
    found["name"].as_str() == Some(name) && fits() == Some(true)
}

/// The files at or below `path`; none if it is absent.
fn files(tree: &dyn Tree, path: &TreePath) -> Result<Vec<TreePath>, foresail_tree::Error> {
    match tree.kind(path)? {
        Some(EntryKind::Folder) => tree.files(path),
        Some(EntryKind::File) => Ok(vec![path.clone()]),
        Some(EntryKind::Symlink) | None => Ok(Vec::new()),
    }
}

/// It goes by each file's id, so that a commit, a work tree and a plain folder agree on it.
fn digest(tree: &dyn Tree, path: &TreePath) -> Option<Digest> {
    let identified = |file: TreePath| Some((ContentId::of_file(tree, &file).ok()?, tree.label(&file), file));
    let files: Vec<_> = files(tree, path).ok()?.into_iter().map(identified).collect::<Option<_>>()?;
    Some(Digest::of(&(path, files)))
}

fn scan_once(scope: Scope, tree: &dyn Tree, folder: &TreePath, content: Digest) -> Mentions {
    let key = Key::of(&content);
    if let Some(known) = scope.engine.cache.load(&key) {
        return *known;
    }
    let scan = |path: &TreePath| {
        let inside = path.strip_prefix(folder).filter(|inside| !inside.is_root());
        let name = inside.as_ref().map_or(path.name(), TreePath::as_str);
        may_reach_output(name).then(|| Mentions::in_file(name, &tree.read(path).unwrap_or_default()))
    };
    let found = files(tree, folder).unwrap_or_default().iter().filter_map(scan).fold(Mentions::default(), Mentions::or);
    scope.engine.cache.save(&key, Arc::new(found));
    found
}
