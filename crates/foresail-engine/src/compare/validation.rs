//! Validating a change, with those unchanged releases that it is about.

use std::collections::{BTreeMap, BTreeSet};

use foresail_kube::ObjectId;

use super::Pair;
use super::releases::{Differences, Finder, OverBudget};
use crate::Release;
use crate::graph::ClusterGraph;
use crate::validate::pass::{Judgement, Side, judge_change};

/// The releases are chosen by their summaries alone, so the answer doesn't depend on what else has been rendered.
pub(super) fn judge(
    graphs: &mut Pair<ClusterGraph>,
    found: &Differences,
    wanted: &dyn Fn(&ObjectId) -> bool,
) -> Result<Judgement, OverBudget> {
    let mut others: BTreeMap<ObjectId, Pair<Release>> = BTreeMap::new();
    let mut taken: BTreeSet<ObjectId> = found.releases.keys().cloned().collect();
    loop {
        let pairs = || found.releases.values().chain(others.values());
        let base = graphs
            .base
            .as_ref()
            .map(|graph| Side { graph, releases: pairs().filter_map(|pair| pair.base.as_ref()).collect() });
        let Some(head) = &graphs.head else { return Ok(Judgement::default()) };
        let judgement = judge_change(
            base,
            Side { graph: head, releases: pairs().filter_map(|pair| pair.head.as_ref()).collect() },
            wanted,
        );
        let interest = &judgement.interest;
        let rest = head.releases.iter().filter(|(id, entry)| !taken.contains(id) && entry.plan.is_some());
        let policies = rest.clone().filter(|(_, entry)| interest.has_requests && entry.mentions().admission_policy);
        let mut more: BTreeSet<ObjectId> = policies.map(|(id, _)| id.clone()).collect();
        let rest: BTreeSet<ObjectId> = rest.filter(|_| !interest.is_empty()).map(|(id, _)| id.clone()).collect();
        if let Some(head) = &mut graphs.head {
            head.summarize_lacking(&rest);
            let is_about = |id: &ObjectId| {
                head.summary(id).is_some_and(|summary| summary.objects.iter().any(|object| interest.is_in(&object.id)))
            };
            more.extend(rest.into_iter().filter(is_about));
        }
        if more.is_empty() {
            return Ok(judgement);
        }
        Finder::new(graphs).render(&more, &mut others)?;
        taken.extend(more);
    }
}
