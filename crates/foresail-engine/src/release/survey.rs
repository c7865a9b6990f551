//! What must be known of a chart in this repository even if it is never rendered.

use std::sync::Arc;

use foresail_helm::ChartFiles;
use foresail_tree::{EntryKind, Tree, TreePath};
use foresail_yaml::{Node, helm};
use memchr::memmem;

use super::chart_spec::ChartSpec;
use super::stored::{chart_folder, local_dependency};
use crate::cache::Key;
use crate::scope::Scope;
use crate::source::{self, Place};
use crate::stop::{Step, split_pending};

/// How deeply archives in `charts/` are looked into. A deeper one is taken to name Flux, so it is rendered.
const MAX_ARCHIVE_DEPTH: usize = 8;

#[derive(Default)]
pub(super) struct Survey {
    /// The chart's folder and those of its local dependencies.
    pub folders: Vec<TreePath>,
    /// The name and the version, as written.
    pub name: String,
    pub version: String,
    pub names_flux_api: bool,
    pub names_commit: bool,
    /// Whether its version is made of variables.
    pub versions_itself: bool,
}

#[derive(Clone, Copy, Default)]
struct Findings {
    flux_api: bool,
    commit: bool,
}

impl Survey {
    pub(super) fn of(scope: Scope, chart: &ChartSpec) -> Step<Arc<Self>> {
        if !chart.source.reads_repository() && !matches!(chart.source.place, Place::ChartDir(_)) {
            return Ok(Arc::default());
        }
        // A source that can't be opened fails the release when it is rendered.
        let Ok(tree) = split_pending(source::open(scope, &chart.source))? else { return Ok(Arc::default()) };
        let values_files: Vec<TreePath> = chart.values_paths().collect();
        let key = Key::of(&(
            chart.source.content_key(),
            &chart.path,
            chart.may_be_wrapped,
            &values_files,
            scope.has_extensions(),
        ));
        Ok(source::cache(scope, &chart.source).get_or(&key, || Arc::new(Self::read(scope, &*tree, chart))))
    }

    fn read(scope: Scope, tree: &dyn Tree, chart: &ChartSpec) -> Self {
        let root = chart_folder(tree, chart);
        let metadata = descriptor(tree, &root, "Chart.yaml");
        let version = metadata["version"].maskable().to_string();
        let mut survey = Self {
            folders: with_local_dependencies(tree, root),
            name: metadata["name"].maskable().to_string(),
            versions_itself: scope.has_extensions() && crate::envsubst::has_source_variable(&version),
            version,
            ..Self::default()
        };
        for folder in &survey.folders {
            let scan = || scan(tree, folder);
            // By its id, both sides of a diff share the work.
            let found = tree.content_id(folder).map_or_else(scan, |id| scope.engine.cache.get_or(&Key::of(&id), scan));
            survey.names_flux_api |= found.flux_api;
            survey.names_commit |= found.commit;
        }
        survey.names_commit |= chart.values_paths().any(|file| tree.read(&file).is_ok_and(|file| names_commit(&file)));
        survey.names_commit &= scope.has_extensions();
        survey.folders.push(chart.path.clone());
        survey.folders.dedup();
        survey
    }
}

fn descriptor(tree: &dyn Tree, folder: &TreePath, name: &str) -> Node {
    let read = || {
        let bytes = tree.read(&folder.join(name).ok()?).ok()?;
        helm::parse(&foresail_yaml::decode(&bytes, None).ok()?, None).ok()
    };
    read().unwrap_or_default()
}

fn with_local_dependencies(tree: &dyn Tree, root: TreePath) -> Vec<TreePath> {
    let mut folders = vec![root];
    let mut next = 0;
    while let Some(folder) = folders.get(next).cloned() {
        next += 1;
        for file in ["Chart.yaml", "requirements.yaml"] {
            for dependency in descriptor(tree, &folder, file)["dependencies"].items() {
                let found =
                    dependency["repository"].as_str().and_then(|address| local_dependency(&folder, address)?.ok());
                folders.extend(found.filter(|found| !folders.contains(found)));
            }
        }
    }
    folders
}

fn scan(tree: &dyn Tree, folder: &TreePath) -> Findings {
    let mut found = Findings::default();
    let is_archive = tree.kind(folder) == Ok(Some(EntryKind::File));
    for path in if is_archive { vec![folder.clone()] } else { tree.files(folder).unwrap_or_default() } {
        let name = path.strip_prefix(folder).filter(|_| !is_archive).unwrap_or_else(|| path.clone());
        if may_reach_output(name.as_str())
            && let Ok(content) = tree.read(&path)
        {
            found.flux_api = found.flux_api || file_names_flux_api(name.as_str(), &content, 0);
            found.commit |= matches!(path.name(), "Chart.yaml" | "values.yaml") && names_commit(&content);
        }
    }
    found
}

/// The bulk of most charts is CRDs, schemas and prose, where no object hides.
fn may_reach_output(name: &str) -> bool {
    let is_template = name.split('/').any(|folder| folder == "templates");
    is_template
        || !(name.split('/').any(|folder| folder == "crds")
            || name.ends_with(".md")
            || name.ends_with("values.schema.json"))
}

fn file_names_flux_api(name: &str, content: &[u8], depth: usize) -> bool {
    if !name.ends_with(".tgz") {
        return names_flux_api(content);
    }
    depth == MAX_ARCHIVE_DEPTH
        || ChartFiles::from_archive(content, name).is_ok_and(|files| {
            files
                .iter()
                .any(|file| may_reach_output(&file.name) && file_names_flux_api(&file.name, &file.content, depth + 1))
        })
}

pub(super) fn names_flux_api(text: &[u8]) -> bool {
    memmem::find_iter(text, b"fluxcd.").any(|at| {
        let rest = &text[at + "fluxcd.".len()..];
        let rest = rest.strip_prefix(b"controlplane.").unwrap_or(rest);
        // What follows a label's prefix is a word, and what follows a group is a version or a template.
        rest.strip_prefix(b"io/")
            .is_some_and(|after| after.first().is_none_or(|next| *next == b'v' || !next.is_ascii_alphabetic()))
    })
}

pub(super) fn names_commit(text: &[u8]) -> bool {
    memmem::find(text, b"${source.").is_some()
}
