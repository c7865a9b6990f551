//! Finding a release, and the part of its values that is asked for.

use std::collections::BTreeSet;

use foresail_engine::{ClusterGraph, Extension, Redacted, Release};
use foresail_kube::ObjectId;
use foresail_yaml::{Map, Node, Note, Path};

use super::explanation::Explanation;
use crate::Result;
use crate::error::Error;
use crate::pattern::Pattern;
use crate::session::Needs;
use crate::summary::Summary;
use crate::workspace::Workspace;

/// What [`Workspace::explain`] is asked.
#[derive(Debug, Clone)]
pub struct ValuesQuery {
    /// The releases.
    pub release: Pattern,
    /// Only what is at or below this path.
    pub path: Option<Path>,
    /// Whether the chart's defaults are included.
    pub with_defaults: bool,
    /// Whether each value gets an [`Explanation`].
    pub with_explanations: bool,
}

/// The result of [`Workspace::explain`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Explained {
    /// Those that match and have a value at the path.
    pub releases: Vec<ReleaseValues>,
    /// The problems of those that match.
    pub summary: Summary,
}

/// The values of one release in one cluster.
#[derive(Debug)]
#[non_exhaustive]
pub struct ReleaseValues {
    /// The cluster's entry folder.
    pub cluster: String,
    /// The HelmRelease.
    pub id: Redacted<ObjectId>,
    /// What is at the path.
    pub values: Redacted<Node>,
    /// One for each leaf, if they are asked for.
    pub explanations: Vec<Explanation>,
}

impl Workspace {
    /// A release's values, as its templates see them, in each cluster that has it.
    pub fn explain(&self, query: &ValuesQuery) -> Result<Explained> {
        let (session, state) = self.on_work_tree(Needs::default())?;
        let mut explained = Explained { releases: Vec::new(), summary: Summary::new(&state.repository) };
        let mut known = BTreeSet::new();
        let mut of_clusters = Summary::new(&state.repository);
        session.each_cluster(&state, |cluster| {
            for release in cluster.resolve(|id| query.release.matches(id), |release| release) {
                explained.releases.extend(query.answer(cluster, &release));
                explained.summary.add_release(&release.status, release.diagnostics);
            }
            known.extend(cluster.planned().map(|release| cluster.gate().id(&release.id).into_inner()));
            session.summarise(cluster, &mut of_clusters);
            Ok(())
        })?;
        if explained.summary.releases.all == 0 {
            let error = Error::NoRelease { pattern: query.release.clone(), meant: query.release.nearest(&known) };
            // The cause may be a Kustomization that failed.
            return Err(error.after(of_clusters));
        }
        Ok(explained)
    }
}

impl ValuesQuery {
    fn answer(&self, cluster: &ClusterGraph, release: &Release) -> Option<ReleaseValues> {
        let gate = cluster.gate();
        let values = self.select(cluster, release)?;
        let mut explanations = Vec::new();
        if self.with_explanations {
            explanations = Explanation::all(&values, &self.path.clone().unwrap_or_default(), &release.object, gate);
        }
        Some(ReleaseValues {
            cluster: cluster.entry().to_string(),
            id: gate.id(&release.id),
            values: gate.node(&values),
            explanations,
        })
    }

    fn select(&self, cluster: &ClusterGraph, release: &Release) -> Option<Node> {
        let is_computed =
            release.extensions.iter().any(|used| matches!(used, Extension::Map | Extension::ExpandValues));
        let needs_chart = self.with_defaults || self.with_explanations || is_computed || self.path.is_some();
        // Why the chart can't be read is among the release's own diagnostics.
        let effective = needs_chart.then(|| cluster.effective_values(&release.id).ok()).flatten();
        let mut own = match &effective {
            Some(effective) if self.with_defaults => effective.clone(),
            Some(effective) => without_defaults(Some(&release.values), effective).unwrap_or_else(|| Map::new().into()),
            None => release.values.clone(),
        };
        cluster.gate().settle_masks(&mut own);
        let Some(path) = &self.path else { return Some(own) };
        let holder = [Some(&own), effective.as_ref()].into_iter().flatten().find(|values| values.at(path).is_some())?;
        // What is below a mask is not to be seen, even by name.
        cluster.gate().node(holder).at(path).and(holder.at(path)).cloned()
    }
}

/// What the release sets and what an extension computes, as the templates see it.
fn without_defaults(given: Option<&Node>, effective: &Node) -> Option<Node> {
    if effective.as_map().is_none() || effective.mask().is_some() || given.is_some_and(|given| given.as_map().is_none())
    {
        let mut is_computed = false;
        effective.for_each_leaf(|_, leaf| is_computed |= leaf.notes().iter().any(|note| *note != Note::ValuesFile));
        return (given.is_some() || is_computed).then(|| effective.clone());
    }
    // Helm deletes what is set to null.
    let mut kept: Map = given.and_then(Node::as_map).cloned().unwrap_or_default();
    for (key, node) in effective.entries() {
        if let Some(node) = without_defaults(given.and_then(|given| given.get(key)), node) {
            kept.insert(key.clone(), node);
        }
    }
    if given.is_none() && kept.is_empty() {
        return None;
    }
    let mut kept = Node::from(kept).with_origin(effective.origin.clone());
    effective.notes().iter().for_each(|note| kept.add_note(note.clone()));
    Some(kept)
}
