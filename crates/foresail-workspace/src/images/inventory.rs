//! Resolving the repository to find its images.

use std::sync::Arc;

use foresail_engine::{Code, Release, Severity, Shard, Status};
use foresail_images::{Finder, Image, Inventory, Registry, Rendered};
use foresail_kube::ObjectId;
use foresail_source::Client;

use crate::Result;
use crate::checkout::State;
use crate::session::{Needs, Session};
use crate::summary::Summary;
use crate::workspace::Workspace;

/// The result of [`Workspace::images`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Images {
    /// Each with its line, its filter and, unless the network is off, the newest tag that it allows.
    pub images: Vec<Image>,
    /// The problems.
    pub summary: Summary,
}

impl Workspace {
    /// The images in values or marked for updates; `with_workloads`, also those of all that is rendered.
    pub fn images(&self, with_workloads: bool) -> Result<Images> {
        let (session, state) = self.on_work_tree(Needs::default())?;
        let (mut inventory, mut summary) = collect(&session, &state, Reach::Selection { with_workloads })?;
        if !session.is_offline {
            session.timings.stage("ask registries", || inventory.look_up(&Registries(&session.client), |_| true));
        }
        summary.diagnostics.append(&mut inventory.diagnostics);
        Ok(Images { images: inventory.images, summary })
    }
}

/// What is resolved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// What the settings select.
    Selection { with_workloads: bool },
    /// The rest too, since a line that is edited may feed any of it.
    Everything,
}

/// The images of what the settings select.
pub(super) fn collect(session: &Session, state: &State, reach: Reach) -> Result<(Inventory, Summary)> {
    let mut finder = Finder::new(&**state.repository.tree());
    let mut summary = Summary::new(&state.repository);
    let with_workloads = reach == Reach::Selection { with_workloads: true };
    let selected = session.entries(state)?;
    let is_selected = |cluster: &str| selected.iter().any(|entry| entry.to_string() == cluster);
    let mut entries = selected.clone();
    if reach == Reach::Everything && !session.named.is_empty() {
        entries.extend(session.all_entries(state)?.into_iter().filter(|entry| !selected.contains(entry)));
    }
    session.each_of(&entries, state, |cluster| {
        let name = cluster.entry().to_string();
        let is_reached = |id: &ObjectId| reach == Reach::Everything || session.wants(id);
        for (rendered, release) in session.timings.stage("render", || cluster.resolve(is_reached, reduce)) {
            finder.add_release(&name, &release, cluster.effective_values(&release.id).ok().as_ref(), &rendered);
            if with_workloads {
                finder.add_workloads(&name, &release.id, true, &rendered);
            }
            if is_selected(&name) && session.wants(&release.id) {
                summary.add_release(&release.status, release.diagnostics);
            }
        }
        for built in cluster.kustomizations().filter(|_| with_workloads) {
            finder.add_workloads(&name, &built.key.id, false, &Rendered::of(&built.resources));
        }
        finder.add_cluster(cluster);
        if is_selected(&name) {
            session.summarise(cluster, &mut summary);
        }
        Ok(())
    })?;
    let wants_unapplied = !session.is_narrowed() && session.settings.shard.is_none_or(Shard::is_first);
    let inventory =
        finder.finish(|cluster, owner| owner.map_or(wants_unapplied, |id| is_selected(cluster) && session.wants(id)));
    Ok((inventory, summary))
}

/// Keeps of a release's resources only their images.
fn reduce(mut release: Release) -> (Rendered, Release) {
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

pub(super) struct Registries<'a>(pub &'a Client);

impl Registry for Registries<'_> {
    fn tags(&self, repository: &str) -> std::result::Result<Arc<[String]>, String> {
        self.0.tags(repository).map_err(|error| error.to_string())
    }

    fn created(&self, repository: &str, tag: &str) -> std::result::Result<Option<i64>, String> {
        self.0.created(repository, tag).map_err(|error| error.to_string())
    }

    fn digest(&self, repository: &str, tag: &str) -> std::result::Result<Option<String>, String> {
        self.0.digest(repository, tag).map_err(|error| error.to_string())
    }
}
