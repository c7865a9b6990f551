//! Where flags, `foresail.yaml` and the environment meet, and become an engine at work on a repository.

pub(crate) mod checkout;
pub(crate) mod difference;
pub(crate) mod idle;
pub(crate) mod selection;
mod settings;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use foresail_engine::{ClusterGraph, Comparison, Engine, Options, Thoroughness};
use foresail_kube::ObjectId;
use foresail_source::Client;
use foresail_tree::{EntryKind, HostTree, Tree, TreePath};

use self::checkout::{Checkout, State};
use self::selection::Selection;
use crate::config::Config;
use crate::flags::RepositoryFlags;
use crate::output::progress;
use crate::output::timings::Timings;

/// What a command needs of the engine, beyond what the flags say.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    /// The values that no template reads.
    pub unread_values: bool,
    /// Random values and the time from the system, if secrets are shown.
    pub real_randomness: bool,
    /// Which objects hold a placeholder or a seeded value.
    pub made_up: bool,
    /// The result goes to a real cluster, so what `foresail.yaml` sets for previews doesn't hold.
    pub is_live: bool,
}

impl Needs {
    pub(crate) fn for_reconcile() -> Self {
        Self { is_live: true, ..Self::default() }
    }
}

pub(crate) struct Run {
    pub flags: RepositoryFlags,
    pub engine: Engine,
    pub client: Client,
    pub selection: Selection,
    pub timings: Timings,
    /// The entry folders that the command line names.
    pub named: Vec<TreePath>,
    needs: Needs,
}

impl Run {
    /// A run on the work tree.
    pub(crate) fn on_work_tree(
        flags: RepositoryFlags,
        entries: &[PathBuf],
        needs: Needs,
    ) -> Result<(Self, State, Checkout)> {
        let checkout = Checkout::open(flags.repo.as_deref())?;
        let state = checkout.work_state()?;
        let run = Self::start(flags, entries, &checkout, &state.config, needs)?;
        Ok((run, state, checkout))
    }

    /// `trusted` is the configuration whose guards hold: for a diff, that of the base.
    pub(crate) fn start(
        flags: RepositoryFlags,
        entries: &[PathBuf],
        checkout: &Checkout,
        trusted: &Config,
        needs: Needs,
    ) -> Result<Self> {
        let timings = Timings::start(flags.timings);
        let named = entries.iter().map(|entry| checkout.locate(entry)).collect::<Result<BTreeSet<_>>>()?;
        let mut fetching = flags.download_options();
        fetching.offline |= trusted.offline && !needs.is_live;
        fetching.policy.allowed_hosts = trusted.allowed_hosts.clone();
        fetching.policy.repository_root = Some(checkout.root.clone());
        fetching.progress = Some(progress::listener());
        let client = Client::new(fetching);
        let mut options = Options::default();
        options.jobs = flags.jobs.or(trusted.jobs.map(u16::from)).unwrap_or(0).into();
        options.show_secrets = flags.show_secrets;
        options.repeatable = !needs.real_randomness;
        options.mark_made_up = needs.made_up;
        options.track_reads = needs.unread_values;
        options.chart_dirs = flags.chart_dir.iter().map(|path| chart_dir(path)).collect::<Result<_>>()?;
        let engine = Engine::new(options, Arc::new(client.clone()))?;
        let selection = Selection::new(flags.only.clone(), flags.shard);
        Ok(Self { flags, engine, client, selection, timings, named: named.into_iter().collect(), needs })
    }

    /// The entry folders of the clusters to work on, sorted.
    pub(crate) fn entries(&self, state: &State) -> Result<Vec<TreePath>> {
        let entries = self.chosen_entries(state)?;
        self.overlooked(state, &entries)?.iter().for_each(idle::warn_of_overlooked);
        idle::warn_of_settings(state, Some(&entries[..]).filter(|_| self.named.is_empty()));
        Ok(entries)
    }

    /// What look like further clusters, unless the user has said which there are.
    fn overlooked(&self, state: &State, entries: &[TreePath]) -> Result<Vec<TreePath>> {
        if !self.named.is_empty() || !state.config.entries.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.engine.overlooked(&state.repository, &self.settings(state, None)?, entries))
    }

    fn chosen_entries(&self, state: &State) -> Result<Vec<TreePath>> {
        if self.named.is_empty() { self.all_entries(state) } else { Ok(self.named.clone()) }
    }

    /// The entry folders of all clusters, whatever the command line names.
    pub(crate) fn all_entries(&self, state: &State) -> Result<Vec<TreePath>> {
        if !state.config.entries.is_empty() {
            return Ok(state
                .config
                .entries
                .iter()
                .map(|entry| entry.0.clone())
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect());
        }
        let settings = self.settings(state, None)?;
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
            let settings = self.settings(state, Some(entry))?;
            let mut cluster = self.timings.stage("walk", || self.engine.walk(&state.repository, entry, &settings));
            visit(&mut cluster)?;
            self.selection.note(&cluster);
        }
        self.selection.check_matched()
    }

    /// Compares every cluster of either state.
    pub(crate) fn compare(&self, base: &State, head: &State, thoroughness: Thoroughness) -> Result<Vec<Comparison>> {
        let existing = |state: &State, entries: Vec<TreePath>| -> BTreeSet<TreePath> {
            entries
                .into_iter()
                .filter(|entry| state.repository.tree().kind(entry) == Ok(Some(EntryKind::Folder)))
                .collect()
        };
        let wanted = self.entries(head)?;
        let before = existing(base, self.chosen_entries(base).unwrap_or_else(|_| wanted.clone()));
        let mut after = existing(head, wanted.clone());
        if !before.is_subset(&after) {
            // A cluster that only loses its `gotk-sync.yaml` is not removed.
            after.extend(self.overlooked(head, &wanted)?.into_iter().filter(|entry| before.contains(entry)));
        }
        let entries: BTreeSet<&TreePath> = before.iter().chain(&wanted).collect();
        let mut comparisons = Vec::new();
        for (index, entry) in entries.iter().copied().enumerate() {
            self.engine.keep_renders(index + 1 < entries.len());
            // An entry that neither side has is walked all the same, which reports it.
            let is_in_head = after.contains(entry) || !before.contains(entry);
            let head_settings = is_in_head.then(|| self.settings(head, Some(entry))).transpose()?;
            // A base whose settings are broken must not block the change that mends them.
            let base_settings = before
                .contains(entry)
                .then(|| self.settings(base, Some(entry)).or_else(|error| head_settings.clone().ok_or(error)))
                .transpose()?;
            let (old, new) = self.timings.stage("walk", || {
                let old = base_settings.as_ref().map(|settings| self.engine.walk(&base.repository, entry, settings));
                (old, head_settings.as_ref().map(|settings| self.engine.walk(&head.repository, entry, settings)))
            });
            old.iter().chain(&new).for_each(|cluster| self.selection.note(cluster));
            let comparison = self
                .timings
                .stage("compare and render", || foresail_engine::compare(old, new, |id| self.wants(id), thoroughness));
            comparison
                .releases
                .iter()
                .filter_map(|pair| pair.head.as_ref())
                .for_each(|release| self.timings.note(release));
            comparisons.push(comparison);
        }
        self.selection.check_matched()?;
        Ok(comparisons)
    }

    pub(crate) fn wants(&self, id: &ObjectId) -> bool {
        self.selection.wants(id)
    }

    /// Ends the run without freeing its caches, which would only cost time this close to the exit.
    pub(crate) fn finish(self) {
        self.timings.print();
        std::mem::forget(self);
    }
}

fn chart_dir(path: &std::path::Path) -> Result<(Arc<dyn Tree>, TreePath)> {
    let (tree, folder) = HostTree::open(path).with_context(|| format!("`--chart-dir {}`", path.display()))?;
    if tree.kind(&folder)? != Some(EntryKind::Folder) {
        bail!("`--chart-dir {}` is no folder", path.display());
    }
    Ok((Arc::new(tree), folder))
}
