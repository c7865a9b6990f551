//! Where a release's chart is, and how it is built.

use foresail_kube::field::text;
use foresail_tree::{Tree, TreePath};
use foresail_yaml::{Node, Text};

use crate::source::{Source, packaged_chart_folder};

/// What a `HelmChart` says, with its source followed.
#[derive(Debug, Clone, Hash)]
pub(super) struct ChartSpec {
    pub source: Source,
    pub path: TreePath,
    /// Whether the chart may also be the one folder below `path`, as in a package.
    pub may_be_wrapped: bool,
    /// Whether it is built from a source's files: its dependencies are fetched, and its variables replaced.
    pub is_from_git: bool,
    /// Whether it is the artifact of an OCIRepository or an ExternalArtifact, whose digest goes into its version.
    pub has_digest: bool,
    /// Whether its version follows its source's commit, as with `reconcileStrategy: Revision`.
    pub follows_revision: bool,
    pub values_files: Vec<Node>,
    pub ignores_missing_values_files: bool,
    /// Where the HelmRepositories with its dependencies' credentials are.
    pub namespace: Text,
}

impl ChartSpec {
    pub(super) fn new(source: Source, path: TreePath) -> Self {
        Self {
            source,
            path,
            may_be_wrapped: false,
            is_from_git: false,
            has_digest: false,
            follows_revision: false,
            values_files: Vec::new(),
            ignores_missing_values_files: false,
            namespace: Text::new(),
        }
    }

    /// Where the chart is in `tree`, which holds its source's files.
    pub(super) fn folder(&self, tree: &dyn Tree) -> TreePath {
        let wrapped = (self.may_be_wrapped && self.path.is_root()).then(|| packaged_chart_folder(tree));
        wrapped.flatten().unwrap_or_else(|| self.path.clone())
    }

    /// Its `valuesFiles`. One that is no path is reported when the chart is read.
    pub(super) fn values_paths(&self) -> impl Iterator<Item = TreePath> {
        self.values_files.iter().filter_map(|file| TreePath::new(text(file)?).ok())
    }

    /// Whether it is a downloaded package that can never be another, dependencies and all.
    pub(super) fn is_pinned_package(&self) -> bool {
        !self.is_from_git && self.source.request().is_some_and(|request| request.location.is_pinned())
    }
}

/// The folder that a dependency's `file://` address names; none for any other address.
pub(super) fn local_dependency(chart: &TreePath, address: &str) -> Option<Result<TreePath, foresail_tree::Error>> {
    address
        .strip_prefix("file://")
        .map(|path| if path.starts_with('/') { TreePath::new(path) } else { chart.join(path) })
}
