//! Settings and folders that have no effect, which is most often a slip.

use std::collections::BTreeSet;
use std::sync::Mutex;

use foresail_compat::nearest;
use foresail_tree::TreePath;

use super::Run;
use super::checkout::State;
use crate::config::FILE_NAME;
use crate::output::{note, one_line};

const NEAR_NAMES: [&str; 3] = ["foresail.yml", ".foresail.yaml", ".foresail.yml"];

/// `entries` are those of all clusters, if they are known.
pub(super) fn warn_of_settings(state: &State, entries: Option<&[TreePath]>) {
    let tree = state.repository.tree();
    let root = tree.list(&TreePath::root()).unwrap_or_default();
    for file in root.iter().filter(|entry| state.config_text.is_none() && NEAR_NAMES.contains(&entry.name.as_str())) {
        warn(format!("`{}` is not read; if it holds settings, rename it to {FILE_NAME}", file.name));
    }
    for entry in state.config.clusters.keys().map(|entry| &entry.0) {
        let fault = match entries {
            _ if tree.kind(entry) == Ok(None) => "there is no such folder",
            Some(entries) if !entries.contains(entry) => "no cluster starts there",
            _ => continue,
        };
        let meant = suggestion(entry.as_str(), entries.unwrap_or_default().iter().map(TreePath::as_str));
        warn(format!("{FILE_NAME} has settings for `{entry}`, but {fault}{meant}"));
    }
}

pub(super) fn warn_of_overlooked(folder: &TreePath) {
    warn(format!(
        "`{folder}` looks like a cluster, but is passed over; if it is one, list all under `entries` in {FILE_NAME}"
    ));
}

/// Call it when all is resolved.
pub(crate) fn warn_of_mappings(run: &Run, state: &State) {
    if !run.named.is_empty() || !run.flags.only.is_empty() || run.flags.shard.is_some() {
        return;
    }
    let of_clusters = state.config.clusters.values().flat_map(|cluster| cluster.sources.keys());
    for key in state.config.sources.keys().chain(of_clusters).map(|key| &key.0) {
        if !run.engine.has_used_mapping(key) {
            warn(format!("{FILE_NAME} maps `{}/{}`, but nothing uses that source", key.kind, key.id));
        }
    }
}

fn suggestion<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> String {
    nearest(typed, known).map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default()
}

/// Once, however many states of the repository a command reads.
fn warn(message: String) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().is_ok_and(|mut said| said.insert(message.clone())) {
        note(format!("warning: {}", one_line(&message)));
    }
}
