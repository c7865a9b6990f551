//! Resolving everything, for its problems.

use std::collections::{BTreeMap, BTreeSet};

use foresail_diff::Problem;
use foresail_engine::{Code, Diagnostic, Kustomization, Redacted, Release, Severity, Status, Validation};
use foresail_flux::{Kind, ObjectKey};
use foresail_report::junit::{self, Case};

use crate::Result;
use crate::checkout::State;
use crate::session::{Needs, Session};
use crate::summary::Summary;
use crate::workspace::Workspace;

/// The result of [`Workspace::check`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Checked {
    /// The problems.
    pub summary: Summary,
    /// The sources that `foresail.yaml` maps and nothing uses. It is empty unless all was resolved, with no error.
    pub unused_mappings: Vec<ObjectKey>,
    /// How many objects were held to a schema.
    pub checked_objects: usize,
    /// How many objects there are of each kind that has no schema, by `Kind.group`.
    pub kinds_without_schema: BTreeMap<String, usize>,
    cases: Vec<Case>,
}

impl Checked {
    /// JUnit XML, with a case for each release and Kustomization.
    pub fn to_junit(&self) -> String {
        junit::write(self.cases.clone(), &self.problems())
    }

    /// The errors and warnings, for SARIF or Code Quality.
    pub fn findings(&self) -> foresail_report::Findings {
        foresail_report::Findings::of_problems(&self.problems())
    }

    fn problems(&self) -> Vec<Problem> {
        self.summary.diagnostics.iter().map(Problem::from).collect()
    }
}

impl Workspace {
    /// Resolves and validates everything. Faults that leave things buildable, such as two owners of a resource, are errors here.
    pub fn check(&self) -> Result<Checked> {
        let (session, state) =
            self.on_work_tree(Needs { unread_values: true, stored_results: true, ..Needs::default() })?;
        let mut summary = Summary::new(&state.repository);
        let mut cases = Vec::new();
        let mut validation = Validation::default();
        let walked = session.each_cluster(&state, |cluster| {
            let entry = cluster.entry().to_string();
            let first_diagnostic = summary.diagnostics.len();
            let (resolved, mut validated) =
                session.timings.stage("render and validate", || cluster.resolve_and_validate(|id| session.wants(id)));
            resolved.iter().for_each(|release| session.timings.note(release));
            summary.diagnostics.append(&mut validated.diagnostics);
            validation.extend(validated);
            for Release { id, status, diagnostics, .. } in resolved {
                cases.push(case(&entry, &cluster.gate().key(&ObjectKey::new(Kind::HelmRelease, id)), &status));
                summary.add_release(&status, diagnostics);
            }
            let wanted = cluster.kustomizations().filter(|built| session.wants(&built.key.id));
            cases.extend(wanted.map(|built| case(&entry, &cluster.gate().key(&built.key), &built.status)));
            session.summarise(cluster, &mut summary);

            let is_partly_seen = cluster.kustomizations().any(is_out_of_reach);
            for diagnostic in &mut summary.diagnostics[first_diagnostic..] {
                make_strict(diagnostic, is_partly_seen);
            }
            if cluster.kustomizations().all(|built| built.status == Status::Rendered && built.resources.is_empty()) {
                session.warn(format!("there are no Kubernetes objects in `{entry}`"));
            }
            Ok(())
        });
        if let Err(error) = walked {
            return Err(error.after(summary));
        }
        let is_whole = !summary.has_errors() && !session.is_narrowed() && self.settings.shard.is_none();
        let unused_mappings = if is_whole { unused_mappings(&session, &state) } else { Vec::new() };
        Ok(Checked {
            summary,
            unused_mappings,
            checked_objects: validation.checked,
            kinds_without_schema: validation.without_schema,
            cases,
        })
    }
}

/// An error is certain, and that something is missing is not, in a cluster of which a part could not be read.
fn make_strict(diagnostic: &mut Diagnostic, is_partly_seen: bool) {
    if !diagnostic.code.fails_check() {
        return;
    }
    if is_partly_seen && matches!(diagnostic.code, Code::SourceUndefined | Code::DependencyMissing) {
        diagnostic.message += ", unless a Kustomization that is skipped has it";
    } else {
        diagnostic.severity = Severity::Error;
    }
}

fn unused_mappings(session: &Session, state: &State) -> Vec<ObjectKey> {
    let of_clusters = state.config.clusters.values().flat_map(|cluster| cluster.sources.keys());
    let mapped: BTreeSet<_> = state.config.sources.keys().chain(of_clusters).map(|key| &key.0).collect();
    mapped.into_iter().filter(|key| !session.engine.has_used_mapping(key)).cloned().collect()
}

/// Whether it is skipped through no fault of the repository's.
fn is_out_of_reach(built: &Kustomization) -> bool {
    matches!(&built.status, Status::Skipped(reason) if !reason.code.fails_check())
}

fn case(cluster: &str, key: &Redacted<ObjectKey>, status: &Status) -> Case {
    let skipped = status.message().filter(|_| matches!(status, Status::Skipped(_)));
    Case { cluster: cluster.to_owned(), name: key.to_string(), skipped }
}
