//! Asking of each rendered object what the API server would say, and whether what it names is there.

mod change;
mod order;
mod owner;
mod record;
mod references;
mod server;
mod trace;

use std::collections::BTreeMap;

use foresail_flux::ObjectKey;
use foresail_kube::{ObjectId, ResourceId, describe};
use foresail_validate::{Cause, Fault, Outcome};
use foresail_yaml::{Node, Segment};

pub(crate) use self::change::{Judgement, Side, judge_change};
use self::owner::State;
use crate::diagnostic::Topic;
use crate::{ClusterGraph, Diagnostic, Release, Severity};

/// What came of validating a cluster.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Validation {
    /// The problems.
    pub diagnostics: Vec<Diagnostic>,
    /// How many objects were held to a schema.
    pub checked: usize,
    /// How many objects there are of each kind that has no schema, by `Kind.group`.
    pub without_schema: BTreeMap<String, usize>,
}

impl Validation {
    /// Adds another cluster's.
    pub fn extend(&mut self, other: Self) {
        self.diagnostics.extend(other.diagnostics);
        self.checked += other.checked;
        for (kind, count) in other.without_schema {
            *self.without_schema.entry(kind).or_default() += count;
        }
    }
}

/// What `force` does to an object whose update the server refuses.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Recreation {
    /// Why the update is refused.
    pub reason: String,
    /// Whether the server takes the object as a new one.
    pub comes_back: bool,
}

/// A problem with one object of one owner.
struct Finding {
    owner: ObjectKey,
    object: ResourceId,
    diagnostic: Diagnostic,
    essence: Essence,
}

/// What makes two findings about one object the same, before and after a change.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Essence {
    /// The server's. An item that is added to a list moves the others, so its path has no positions.
    Fault {
        outcome: Outcome,
        cause: Cause,
        path: Vec<Segment>,
        /// The message, or the value where the message has a position.
        detail: Option<String>,
    },
    Message(String),
}

impl Essence {
    /// Itself, and what it is where it is less certain, as for an object that is not sent again.
    fn with_doubted(self) -> impl Iterator<Item = Self> {
        let mut doubted = self.clone();
        if let Self::Fault { outcome: outcome @ Outcome::Refused, .. } = &mut doubted {
            *outcome = Outcome::MayBeRefused;
        }
        [self, doubted].into_iter()
    }
}

impl Finding {
    fn new(owner: &ObjectKey, object: &Node, diagnostic: Diagnostic) -> Self {
        let diagnostic = diagnostic.sensitive(object.has_secrets()).about(Some(Topic::Resource(describe(object))));
        let essence = Essence::Message(diagnostic.message.clone());
        Self { owner: owner.clone(), object: ResourceId::of(object), diagnostic, essence }
    }

    fn of_fault(owner: &ObjectKey, object: &Node, fault: &Fault, diagnostic: Diagnostic) -> Self {
        let finding = Self::new(owner, object, diagnostic);
        let segments = fault.path.segments();
        let detail = if segments.iter().any(|segment| matches!(segment, Segment::Index(_))) {
            object.at(&fault.path).and_then(Node::scalar_text).map(String::from)
        } else {
            Some(fault.message.clone())
        };
        let essence = Essence::Fault {
            outcome: fault.outcome,
            cause: fault.cause,
            path: segments.iter().filter(|segment| !matches!(segment, Segment::Index(_))).cloned().collect(),
            detail,
        };
        Self { essence, ..finding }
    }
}

impl ClusterGraph {
    /// Resolves the `wanted` releases, and validates what they and the `wanted` Kustomizations apply. CRDs, namespaces,
    /// policies and what is referred to may come from any Kustomization, from these releases and from stand-ins.
    ///
    /// That takes holding all these releases at once. If they pass the memory budget, that is the one problem, and some
    /// come back without their resources.
    pub fn resolve_and_validate(&mut self, wanted: impl Fn(&ObjectId) -> bool) -> (Vec<Release>, Validation) {
        let room = self.inputs.engine.budget.room();
        let releases = self.resolve(&wanted, |release| {
            if room.take(release.weight()) { release } else { Release { resources: Vec::new(), ..release } }
        });
        let validation = if room.is_exceeded() {
            Validation {
                diagnostics: vec![self.about_cluster(self.inputs.engine.budget.exceeded())],
                ..Validation::default()
            }
        } else {
            self.validate(&releases, wanted)
        };
        (releases, validation)
    }

    fn validate(&self, releases: &[Release], wanted: impl Fn(&ObjectId) -> bool) -> Validation {
        let state = State::new(self, releases.iter());
        let mut validation = Validation::default();
        for site in state.sites() {
            let judged = server::judge(&site, None, |owner| wanted(&owner.key.id), |_| true);
            // With no change to blame, the cluster has most likely had the CRD for long.
            let mut late = order::findings(&site);
            late.iter_mut().for_each(|finding| finding.diagnostic.severity = Severity::Info);
            let findings = judged.findings.into_iter().chain(late).chain(references::findings(&site, None));
            let shown = findings
                .filter(|finding| wanted(&finding.owner.id))
                .map(|finding| self.add_context(finding.diagnostic, &finding.owner));
            validation.extend(Validation {
                diagnostics: shown.collect(),
                checked: judged.checked,
                without_schema: judged.without_schema,
            });
        }
        validation
    }
}
