//! Where the caller's settings and `foresail.yaml` meet, and become an engine at work on a repository.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex};

use foresail_diff::{Diff, Edits};
use foresail_engine::{ClusterGraph, ClusterSettings, Diagnostic, Engine, Options, Pair, Thoroughness};
use foresail_kube::ObjectId;
use foresail_source::Client;
use foresail_tree::{EntryKind, HostTree, Tree, TreePath};

use crate::checkout::{Checkout, State};
use crate::cluster_settings::{self, Purpose};
use crate::config::{Config, FILE_NAME};
use crate::error::Error;
use crate::selection::Selection;
use crate::settings::Settings;
use crate::summary::Summary;
use crate::timings::Timings;
use crate::{Result, results, unused_settings};

/// What a call needs of the engine, beyond what the settings say.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    /// The values that no template reads.
    pub unread_values: bool,
    /// Random values and the time from the system, if secrets are shown.
    pub real_randomness: bool,
    /// Which objects hold a placeholder or a seeded value.
    pub made_up: bool,
    /// Masks, even if secrets are to be shown: they are what keeps a secret out of the files that are written.
    pub masks: bool,
    /// What earlier runs have learned of charts and releases, and a place for what this one learns.
    pub stored_results: bool,
    pub purpose: Purpose,
}

/// The engine and the downloads of one call.
pub(crate) struct Session {
    pub settings: Settings,
    pub engine: Engine,
    pub client: Client,
    pub selection: Selection,
    pub timings: Timings,
    /// The entry folders that the caller names.
    pub named: Vec<TreePath>,
    pub is_offline: bool,
    purpose: Purpose,
    warned: Mutex<BTreeSet<String>>,
}

impl Session {
    /// With no `checkout`, as for a clone, no path of this machine is in the repository.
    pub(crate) fn start(
        settings: Settings,
        checkout: Option<&Checkout>,
        trusted: &Config,
        needs: Needs,
    ) -> Result<Self> {
        let named = checkout.iter().flat_map(|checkout| settings.entries.iter().map(|entry| checkout.locate(entry)));
        let named = named.collect::<Result<BTreeSet<_>>>()?;
        let mut downloads = settings.downloads.clone();
        downloads.offline |= trusted.offline && needs.purpose == Purpose::Preview;
        downloads.policy.allowed_hosts = trusted.allowed_hosts.clone();
        downloads.policy.repository_root = checkout.map(|checkout| checkout.root.clone());
        let is_offline = downloads.offline;
        let client = Client::new(downloads);
        let mut options = Options::default();
        options.jobs = settings.jobs.or(trusted.jobs.map(u16::from)).unwrap_or(0).into();
        options.show_secrets = settings.show_secrets && !needs.masks;
        options.repeatable = !needs.real_randomness;
        options.mark_made_up = needs.made_up;
        options.track_reads = needs.unread_values;
        options.memory_budget = settings.memory_budget;
        options.result_store =
            settings.downloads.cache_dir.as_deref().filter(|_| needs.stored_results).and_then(results::store);
        options.chart_dirs = settings.chart_dirs.iter().map(|path| chart_dir(path)).collect::<Result<_>>()?;
        Ok(Self {
            engine: Engine::new(options, Arc::new(client.clone()))?,
            client,
            selection: Selection::new(settings.only.clone(), settings.shard),
            timings: settings.timings.clone(),
            named: named.into_iter().collect(),
            is_offline,
            purpose: needs.purpose,
            warned: Mutex::default(),
            settings,
        })
    }

    /// With no `entry`, the settings that all clusters share.
    pub(crate) fn cluster_settings(&self, state: &State, entry: Option<&TreePath>) -> Result<ClusterSettings> {
        cluster_settings::of(&self.settings, state, entry, self.purpose)
    }

    /// Once, however many states of the repository a call reads.
    pub(crate) fn warn(&self, message: String) {
        if self.warned.lock().is_ok_and(|mut warned| warned.insert(message.clone())) {
            self.settings.warn(&message);
        }
    }

    /// Whether the caller has narrowed it to some clusters or some names.
    pub(crate) fn is_narrowed(&self) -> bool {
        !self.named.is_empty() || !self.settings.only.is_empty()
    }

    /// Counts the cluster's Kustomizations and its own problems. Call it once its releases are resolved.
    pub(crate) fn summarise(&self, cluster: &ClusterGraph, summary: &mut Summary) {
        summary.add_cluster(cluster, |id| self.wants(id));
    }

    /// The entry folders of the clusters to work on, sorted.
    pub(crate) fn entries(&self, state: &State) -> Result<Vec<TreePath>> {
        let entries = self.chosen_entries(state)?;
        for folder in self.overlooked(state, &entries)? {
            self.warn(format!("`{folder}` looks like a cluster, but is passed over; if it is one, list all under `entries` in {FILE_NAME}"));
        }
        for warning in unused_settings::warnings(state, Some(&entries[..]).filter(|_| self.named.is_empty())) {
            self.warn(warning);
        }
        Ok(entries)
    }

    /// What look like further clusters, unless the user has said which there are.
    fn overlooked(&self, state: &State, entries: &[TreePath]) -> Result<Vec<TreePath>> {
        if !self.named.is_empty() || !state.config.entries.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.engine.overlooked(&state.repository, &self.cluster_settings(state, None)?, entries))
    }

    fn chosen_entries(&self, state: &State) -> Result<Vec<TreePath>> {
        if self.named.is_empty() { self.all_entries(state) } else { Ok(self.named.clone()) }
    }

    /// The entry folders of all clusters, whatever the caller names.
    pub(crate) fn all_entries(&self, state: &State) -> Result<Vec<TreePath>> {
        if !state.config.entries.is_empty() {
            let sorted: BTreeSet<TreePath> = state.config.entries.iter().map(|entry| entry.0.clone()).collect();
            return Ok(sorted.into_iter().collect());
        }
        let settings = self.cluster_settings(state, None)?;
        Ok(self.timings.stage("find clusters", || self.engine.discover(&state.repository, &settings)))
    }

    /// Walks each cluster in turn and hands it to `visit`.
    pub(crate) fn each_cluster(&self, state: &State, visit: impl FnMut(&mut ClusterGraph) -> Result<()>) -> Result<()> {
        self.each_of(&self.entries(state)?, state, visit)
    }

    pub(crate) fn each_of(
        &self,
        entries: &[TreePath],
        state: &State,
        mut visit: impl FnMut(&mut ClusterGraph) -> Result<()>,
    ) -> Result<()> {
        for (index, entry) in entries.iter().enumerate() {
            self.engine.keep_renders(index + 1 < entries.len());
            let settings = self.cluster_settings(state, Some(entry))?;
            tracing::debug!("walking the cluster {entry}");
            let mut cluster = self.timings.stage("walk", || self.engine.walk(&state.repository, entry, &settings));
            visit(&mut cluster)?;
            self.selection.note(&cluster);
        }
        self.selection.check_matched()
    }

    /// Compares every cluster of either state, and lets go of each before the next. With the diff come the problems of
    /// the head in full.
    pub(crate) fn compare(
        &self,
        base: &State,
        head: &State,
        thoroughness: Thoroughness,
    ) -> Result<(Diff, Vec<Diagnostic>)> {
        let existing = |state: &State, entries: Vec<TreePath>| -> BTreeSet<TreePath> {
            entries
                .into_iter()
                .filter(|entry| state.repository.tree().kind(entry) == Ok(Some(EntryKind::Folder)))
                .collect()
        };
        let (before, wanted) = self.engine.side_by_side(|| self.chosen_entries(base), || self.entries(head));
        let wanted = wanted?;
        let before = existing(base, before.unwrap_or_else(|_| wanted.clone()));
        let mut after = existing(head, wanted.clone());
        if !before.is_subset(&after) {
            // A cluster that only loses its `gotk-sync.yaml` is not removed.
            after.extend(self.overlooked(head, &wanted)?.into_iter().filter(|entry| before.contains(entry)));
        }
        let entries: BTreeSet<&TreePath> = before.iter().chain(&wanted).collect();
        let edits = Edits::between(base.repository.tree().clone(), head.repository.tree().clone());
        // A cluster that is not compared may read any file.
        let mut unread = if self.named.is_empty() { edits.manifests().to_vec() } else { Vec::new() };
        unread.retain(|file| !head.config.names_as_stand_in(file));
        let mut diffs = Vec::new();
        let mut diagnostics = Vec::new();
        for (index, entry) in entries.iter().copied().enumerate() {
            self.engine.keep_renders(index + 1 < entries.len());
            tracing::debug!("comparing the cluster {entry}");
            // An entry that neither side has is walked all the same, which reports it.
            let is_in_head = after.contains(entry) || !before.contains(entry);
            let head_settings = is_in_head.then(|| self.cluster_settings(head, Some(entry))).transpose()?;
            // A base whose settings are broken must not block the change that mends them.
            let base_settings = before
                .contains(entry)
                .then(|| self.cluster_settings(base, Some(entry)).or_else(|error| head_settings.clone().ok_or(error)))
                .transpose()?;
            let sides = Pair {
                base: base_settings.map(|settings| (&base.repository, settings)),
                head: head_settings.map(|settings| (&head.repository, settings)),
            };
            let Pair { base: old, head: new } = self.timings.stage("walk", || self.engine.walk_both(entry, sides));
            old.iter().chain(&new).for_each(|cluster| self.selection.note(cluster));
            let comparison = self
                .timings
                .stage("compare and render", || foresail_engine::compare(old, new, |id| self.wants(id), thoroughness));
            comparison
                .releases
                .iter()
                .filter_map(|pair| pair.head.as_ref())
                .for_each(|release| self.timings.note(release));
            diffs.push(self.timings.stage("diff", || Diff::of(&comparison, &edits, &base.config.ignore)));
            unread.retain(|file| !comparison.may_read(file));
            diagnostics.extend(comparison.diagnostics);
        }
        self.selection.check_matched()?;
        let mut diff = Diff::of_clusters(diffs);
        diff.add_problems(unread.iter().filter_map(|file| edits.not_deployed(file)));
        Ok((diff, diagnostics))
    }

    pub(crate) fn wants(&self, id: &ObjectId) -> bool {
        self.selection.wants(id)
    }
}

fn chart_dir(path: &Path) -> Result<(Arc<dyn Tree>, TreePath)> {
    let (tree, folder) = HostTree::open(path).map_err(|error| Error::ChartDirUnreadable(path.to_owned(), error))?;
    if tree.kind(&folder)? != Some(EntryKind::Folder) {
        return Err(Error::ChartDirNoFolder(path.to_owned()));
    }
    Ok((Arc::new(tree), folder))
}
