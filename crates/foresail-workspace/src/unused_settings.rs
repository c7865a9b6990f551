//! Settings that have no effect, which most often is a typo.

use foresail_compat::nearest;
use foresail_tree::TreePath;

use crate::checkout::State;
use crate::config::FILE_NAME;
use crate::text::did_you_mean;

const NEAR_NAMES: [&str; 3] = ["foresail.yml", ".foresail.yaml", ".foresail.yml"];

/// A warning for each. `entries` are those of all clusters, if they are known.
pub(crate) fn warnings(state: &State, entries: Option<&[TreePath]>) -> Vec<String> {
    let mut warnings = Vec::new();
    let tree = state.repository.tree();
    let root = tree.list(&TreePath::root()).unwrap_or_default();
    for file in root.iter().filter(|entry| state.config_text.is_none() && NEAR_NAMES.contains(&entry.name.as_str())) {
        warnings.push(format!("`{}` is not read; if it holds settings, rename it to {FILE_NAME}", file.name));
    }
    for entry in state.config.clusters.keys().map(|entry| &entry.0) {
        let fault = match entries {
            _ if tree.kind(entry) == Ok(None) => "there is no such folder",
            Some(entries) if !entries.contains(entry) => "no cluster starts there",
            _ => continue,
        };
        let meant = did_you_mean(nearest(entry.as_str(), entries.unwrap_or_default().iter().map(TreePath::as_str)));
        warnings.push(format!("{FILE_NAME} has settings for `{entry}`, but {fault}{meant}"));
    }
    warnings
}
