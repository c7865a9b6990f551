//! Resolving a few releases at a time, so that memory does not grow with the repository.

use std::collections::BTreeSet;
use std::path::Path;

use foresail_engine::{ClusterGraph, Release};
use foresail_kube::ObjectId;

use super::folder::OwnerFiles;
use super::owner::{Built, Owner};
use super::writer::{Notation, Writer};
use crate::Result;
use crate::session::{Needs, Session};
use crate::summary::Summary;
use crate::workspace::Workspace;

/// How many releases are held in memory at a time, for each thread: at first, and at most. Between the two it is as
/// many of the largest so far as the memory budget has room for.
const FIRST_BATCH_PER_THREAD: usize = 4;
const MAX_BATCH_PER_THREAD: usize = 64;

impl Workspace {
    /// Resolves everything. `convert` gets each Kustomization and each release, the latter on the thread that rendered
    /// it. `sink` gets the results a few at a time, in an order that does not depend on timing.
    pub fn build<T: Send + 'static>(
        &self,
        notation: Notation,
        convert: impl Fn(Built<'_>) -> T + Sync,
        mut sink: impl FnMut(Vec<T>) -> Result<()>,
    ) -> Result<Summary> {
        let needs = Needs { real_randomness: true, made_up: notation == Notation::Yaml, ..Needs::default() };
        let (session, state) = self.on_work_tree(needs)?;
        let writer = Writer::new(notation, session.engine.gate());
        let mut summary = Summary::new(&state.repository);
        let walked = session.each_cluster(&state, |cluster| {
            let entry = cluster.entry().clone();
            let convert = |owner: Owner<'_>| convert(Built { cluster: &entry, owner, writer: &writer });
            build_cluster(&session, cluster, &mut summary, convert, &mut sink)
        });
        match walked {
            Ok(()) => Ok(summary),
            Err(error) => Err(error.after(summary)),
        }
    }

    /// As [`Workspace::build`], into `root/<cluster>/<kind>/<namespace>/<name>/`, with one file for each resource.
    pub fn build_into(&self, root: &Path, notation: Notation) -> Result<Summary> {
        let mut taken = BTreeSet::new();
        self.build(notation, OwnerFiles::of, |owners| {
            owners.into_iter().try_for_each(|files| files.write(root, notation, &mut taken))
        })
    }
}

fn build_cluster<T: Send + 'static>(
    session: &Session,
    cluster: &mut ClusterGraph,
    summary: &mut Summary,
    convert: impl Fn(Owner<'_>) -> T + Sync,
    mut sink: impl FnMut(Vec<T>) -> Result<()>,
) -> Result<()> {
    let timings = &session.timings;
    cluster.prefetch(|id| session.wants(id));
    let mut done = BTreeSet::new();
    let threads = session.engine.threads();
    let mut batch_size = FIRST_BATCH_PER_THREAD * threads;
    let mut largest = 1;
    // A chart can hold more Kustomizations and releases, so both are looked for after each batch.
    loop {
        let fresh =
            cluster.kustomizations().filter(|built| session.wants(&built.key.id) && done.insert(built.key.clone()));
        timings.stage("print", || sink(fresh.map(|built| convert(Owner::Kustomization(built))).collect()))?;
        let unresolved = cluster.unresolved().filter(|id| session.wants(id));
        let batch: BTreeSet<ObjectId> = unresolved.take(batch_size).cloned().collect();
        if batch.is_empty() {
            session.summarise(cluster, summary);
            return Ok(());
        }
        let finish = |release: Release| {
            timings.note(&release);
            (convert(Owner::Release(&release)), release.weight(), release.status, release.diagnostics)
        };
        let mut results = Vec::new();
        for (result, weight, status, diagnostics) in
            timings.stage("render", || cluster.resolve(|id| batch.contains(id), finish))
        {
            summary.add_release(&status, diagnostics);
            results.push(result);
            largest = largest.max(weight);
        }
        batch_size = (session.engine.room_for_releases() / largest).clamp(1, MAX_BATCH_PER_THREAD * threads);
        timings.stage("print", || sink(results))?;
    }
}
