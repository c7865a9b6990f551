//! Which problems of the head are the change's own.

use std::collections::{BTreeMap, BTreeSet};

use foresail_flux::{ArtifactGenerator, Kind, Object, ObjectKey, Source};
use foresail_tree::{TreePath, same_content};
use foresail_yaml::Node;

use crate::downloads::server_of;
use crate::graph::ClusterGraph;
use crate::{Code, Diagnostic, Severity, Status, validate, walk};

/// A Kustomization that fails leaves its objects as they are. So where the head lacks an object of the base only for
/// that reason, it is walked again with that object, or the one failure would seem to change all that reads it.
pub(super) fn keep_objects_of_failed(base: &ClusterGraph, head: &mut ClusterGraph) {
    let has_failed = |key: &ObjectKey| {
        let built = head.kustomizations.get(key).and_then(|entry| entry.built.as_ref());
        built.is_some_and(|built| matches!(built.status, Status::Failed(_)))
    };
    let missed: BTreeSet<&ObjectKey> = head.index.given_up().map(|missing| &missing.key).collect();
    if missed.is_empty() || !head.kustomizations.keys().any(has_failed) {
        return;
    }
    let unseen = base.kustomizations().filter(|built| base.lineage(&built.key).any(has_failed));
    let objects =
        unseen.flat_map(|built| &built.resources).filter_map(|object| Some((ObjectKey::of(object)?, object.clone())));
    let kept: BTreeMap<ObjectKey, Node> = objects.filter(|(key, _)| !key.kind.is_owner()).collect();
    if kept.keys().any(|key| missed.contains(key)) {
        *head = walk::walk(&head.inputs, kept);
    }
}

/// Makes skips of the failures that say nothing of their own object.
pub(super) struct Excuses {
    /// The servers that the base names, so that their outage is no fault of the change.
    servers: BTreeSet<String>,
}

impl Excuses {
    pub(super) fn of(base: Option<&ClusterGraph>) -> Self {
        let sources = Kind::all()
            .filter(|kind| kind.is_source())
            .flat_map(|kind| base.into_iter().flat_map(move |base| base.objects(kind)));
        let named = sources.filter_map(|source| Source(source).url()).map(server_of);
        let failures =
            base.into_iter().flat_map(ClusterGraph::kustomizations).filter_map(|built| built.status.reason());
        Self {
            servers: named
                .chain(failures.filter_map(|reason| reason.unreachable_server()))
                .map(str::to_owned)
                .collect(),
        }
    }

    /// Adds the server of a failure that the base has.
    pub(super) fn note(&mut self, status: &Status) {
        self.servers.extend(status.reason().and_then(Diagnostic::unreachable_server).map(str::to_owned));
    }

    pub(super) fn apply(
        &self,
        graph: &ClusterGraph,
        key: &ObjectKey,
        status: &mut Status,
        diagnostics: &mut [Diagnostic],
    ) {
        let Status::Failed(reason) = &*status else { return };
        let excused = if reason.unreachable_server().is_some_and(|server| self.servers.contains(server)) {
            Diagnostic { severity: Severity::Warning, ..Diagnostic::clone(reason) }
        } else if let Some(source) = invalid_source(graph, key) {
            let message = format!("it is not checked, since {} is invalid", graph.gate.key(&source));
            graph.add_context(Diagnostic::new(Severity::Info, Code::NotJudged, message), key)
        } else {
            return;
        };
        diagnostics.iter_mut().filter(|note| **note == **reason).for_each(|note| note.clone_from(&excused));
        *status = Status::ended_by(excused);
    }
}

/// A source of `key`, direct or not, that has an error of its own.
fn invalid_source(graph: &ClusterGraph, key: &ObjectKey) -> Option<ObjectKey> {
    let mut pending = Object(graph.object(key)?).sources();
    let mut seen = BTreeSet::new();
    while let Some(source) = pending.pop() {
        if !seen.insert(source.clone()) {
            continue;
        }
        let makes_it = |(other, generator): &(&ObjectKey, &Node)| {
            source.kind == Kind::ExternalArtifact
                && other.id.namespace == source.id.namespace
                && ArtifactGenerator(generator).artifacts().any(|artifact| artifact.name() == source.id.name)
        };
        pending.extend(graph.index.all(Kind::ArtifactGenerator).filter(makes_it).map(|(other, _)| other.clone()));
        let Some(object) = graph.index.get(&source) else { continue };
        if validate::flux_object(graph.scope(), object, &mut Vec::new()).is_err() {
            return Some(source);
        }
        pending.extend(Object(object).sources());
    }
    None
}

/// Marks those of the head's `problems` that the base has too, and gives the base's errors that are gone.
pub(super) fn compare(
    graphs: Option<(&ClusterGraph, &ClusterGraph)>,
    earlier: Vec<Diagnostic>,
    problems: &mut [Diagnostic],
) -> Vec<Diagnostic> {
    let failures = graphs.iter().flat_map(|(base, _)| base.kustomizations()).filter_map(|built| built.status.reason());
    let unbuilt: BTreeSet<&[String]> =
        failures.filter(|reason| reason.severity == Severity::Error).map(|reason| &reason.chain[..]).collect();
    // A source that is made by hand stays so when one more object uses it.
    let is_of_source = |problem: &Diagnostic| matches!(problem.code, Code::SourceAssumed | Code::SourceUndefined);
    // A shard has only some of the base's problems, so these are taken from its walk.
    let mut by_hand = BTreeSet::new();
    if let Some((base, _)) = graphs {
        let of_kustomizations = base.kustomizations().flat_map(|built| &built.diagnostics);
        let all = of_kustomizations.chain(base.plans().flat_map(|plan| plan.diagnostics()));
        by_hand.extend(all.filter(|problem| is_of_source(problem)).map(|problem| &problem.message));
    }
    let mut unmatched: BTreeMap<_, Vec<Diagnostic>> = BTreeMap::new();
    earlier.into_iter().for_each(|problem| unmatched.entry(essence(&problem)).or_default().push(problem));
    // A build that stops at its first error hides all else, so what is in a file that is untouched was there before.
    let was_hidden = |problem: &Diagnostic| {
        let file = problem.origin.as_ref().and_then(|origin| TreePath::new(origin.file.name()).ok());
        let is_untouched = |((base, head), file): ((&ClusterGraph, &ClusterGraph), TreePath)| {
            let [before, after] = [base, head].map(|graph| &**graph.inputs.repository.tree());
            matches!(after.kind(&file), Ok(Some(_))) && same_content(before, after, &file)
        };
        (1..=problem.chain.len()).any(|length| unbuilt.contains(&problem.chain[..length]))
            && graphs.zip(file).is_some_and(is_untouched)
    };
    for problem in problems.iter_mut().filter(|problem| !problem.is_fault_of_clone) {
        problem.is_old |= unmatched.get_mut(&essence(problem)).and_then(Vec::pop).is_some()
            || (is_of_source(problem) && by_hand.contains(&problem.message))
            || was_hidden(problem);
    }
    let stops = |problem: &&Diagnostic| {
        problem.severity == Severity::Error || matches!(problem.code, Code::Offline | Code::FetchFailed)
    };
    let stopped: BTreeSet<&[String]> = problems.iter().filter(stops).map(|problem| &problem.chain[..]).collect();
    let is_out_of_sight =
        |problem: &Diagnostic| (1..=problem.chain.len()).any(|length| stopped.contains(&problem.chain[..length]));
    let gone = unmatched.into_values().flatten();
    gone.filter(|problem| {
        problem.severity == Severity::Error && !problem.is_fault_of_clone && !is_out_of_sight(problem)
    })
    .collect()
}

/// What stays the same of a problem when lines move and the commit changes.
fn essence(problem: &Diagnostic) -> (Severity, Code, Option<String>, String) {
    const SHORTEST_HASH: usize = 7;
    let mut message = String::new();
    for piece in problem.message.split_inclusive(|c: char| !c.is_ascii_alphanumeric()) {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let is_place = (message.ends_with(':') || message.ends_with("line ") || message.ends_with("column "))
            && word.bytes().all(|byte| byte.is_ascii_digit());
        let is_hash = word.len() >= SHORTEST_HASH && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        message.push_str(if is_place || is_hash { &piece[word.len()..] } else { piece });
    }
    (problem.severity, problem.code, problem.chain.last().cloned(), message)
}
