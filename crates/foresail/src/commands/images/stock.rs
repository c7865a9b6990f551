//! Resolving the repository to find its images.

use anyhow::Result;
use foresail_engine::{Code, Release, Severity, Status};
use foresail_images::{Finder, Inventory, Rendered};
use foresail_kube::ObjectId;

use crate::output::tally::Tally;
use crate::run::Run;
use crate::run::checkout::State;

/// What is resolved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// What the command line selects.
    Selection { with_workloads: bool },
    /// The rest too, since a line that is edited may feed any of it.
    Everything,
}

/// The images of what the command line selects.
pub(super) fn take(run: &Run, state: &State, reach: Reach) -> Result<(Inventory, Tally)> {
    let (mut finder, mut tally) = (Finder::new(&**state.repository.tree()), Tally::default());
    let with_workloads = reach == Reach::Selection { with_workloads: true };
    let selected = run.entries(state)?;
    let is_selected = |cluster: &str| selected.iter().any(|entry| entry.to_string() == cluster);
    let mut entries = selected.clone();
    if reach == Reach::Everything && !run.named.is_empty() {
        entries.extend(run.all_entries(state)?.into_iter().filter(|entry| !selected.contains(entry)));
    }
    run.each_of(&entries, state, |cluster| {
        let name = cluster.entry().to_string();
        let is_reached = |id: &ObjectId| reach == Reach::Everything || run.wants(id);
        for (rendered, release) in run.timings.stage("render", || cluster.resolve(is_reached, summarise)) {
            finder.add_release(&name, &release, cluster.effective_values(&release.id).ok().as_ref(), &rendered);
            if with_workloads {
                finder.add_workloads(&name, &release.id, true, &rendered);
            }
            if is_selected(&name) && run.wants(&release.id) {
                tally.add_release(&release.status, release.diagnostics);
            }
        }
        for built in cluster.kustomizations().filter(|_| with_workloads) {
            finder.add_workloads(&name, &built.key.id, false, &Rendered::of(&built.resources));
        }
        finder.add_cluster(cluster);
        if is_selected(&name) {
            tally.add_cluster(run, cluster);
        }
        Ok(())
    })?;
    let wants_unapplied =
        run.named.is_empty() && run.flags.only.is_empty() && run.flags.shard.is_none_or(|shard| shard.index == 0);
    let inventory =
        finder.finish(|cluster, owner| owner.map_or(wants_unapplied, |id| is_selected(cluster) && run.wants(id)));
    Ok((inventory, tally))
}

fn summarise(mut release: Release) -> (Rendered, Release) {
    // Its own values still name its images.
    if let Some(failure) = release.status.reason().filter(|reason| reason.code == Code::FetchFailed).cloned() {
        let mut warning = failure.clone();
        warning.severity = Severity::Warning;
        release.diagnostics.retain(|other| *other != failure);
        release.diagnostics.push(warning.clone());
        release.status = Status::ended_by(warning);
    }
    (Rendered::of(std::mem::take(&mut release.resources).iter().map(|resource| &resource.object)), release)
}
