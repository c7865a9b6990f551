//! What a release needs next: a pure function of its state, which a dry run shares.

use foresail_flux::{HelmRelease, Remediation, Retries};
use jiff::Timestamp;

use super::history::{Failures, Status};
use super::policy::{Action, Removal};
use super::state::State;

/// What the command line asks of a release.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Request {
    Reconcile,
    /// `--retry`: its failures are forgotten.
    Retry,
    /// `--force`: it also gets a new revision if nothing has changed.
    Force,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    /// It is deployed from these inputs.
    Keep,
    /// Render a new revision.
    Deploy(Action),
    /// Finish the latest revision from its stored manifest, so that its random values stay.
    Resume(Action),
    Remediate(Remediation),
    /// Its retries are used up, or the next one is the next run's.
    Stall,
    /// Another program has begun a revision, and may be at work until then.
    Wait(Timestamp),
}

impl Step {
    /// Why it is the next one, for the log.
    pub(super) fn reason(self, state: &State, inputs: &str) -> &'static str {
        match (self, state.deployed()) {
            (Self::Keep, _) => "it is deployed from these inputs",
            (Self::Deploy(Action::Install), _) => "it is not installed",
            (Self::Deploy(_), Some(deployed)) if deployed.inputs == inputs => "a new revision is forced",
            (Self::Deploy(_), Some(_)) => "its inputs differ from those of the deployed revision",
            (Self::Deploy(_), None) => "its latest revision is not one that foresail has deployed",
            (Self::Resume(_), _) => "its latest revision is from these inputs, and was left unfinished",
            (Self::Remediate(_), _) => "its last attempt failed, and its spec asks for a remedy",
            (Self::Stall, _) => "it has failed with these inputs, and has no retry left in this run",
            (Self::Wait(_), _) => "another program has begun a revision",
        }
    }
}

/// How a release stands that another process applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Deployed,
    Failed,
    Open,
}

pub(super) struct Situation<'a> {
    pub state: &'a State,
    pub inputs: &'a str,
    /// Those of the present inputs and spec.
    pub failures: Option<&'a Failures>,
    pub spec: HelmRelease<'a>,
    pub request: Request,
    /// Whether this run has made an attempt or a remedy already.
    pub has_tried: bool,
    pub now: Timestamp,
}

pub(super) fn next(situation: &Situation) -> Step {
    let Situation { state, inputs, failures, spec, has_tried, .. } = *situation;
    let request = if has_tried { Request::Reconcile } else { situation.request };
    if let Some(end) = others_deadline(state, spec).filter(|end| situation.now < *end) {
        return Step::Wait(end);
    }
    if state.deployed().is_some_and(|deployed| deployed.inputs == inputs) {
        return if request == Request::Force { Step::Deploy(Action::Upgrade) } else { Step::Keep };
    }
    let owed = failures.filter(|failures| failures.needs_remediation);
    if let Some(remediation) = owed.and_then(|failures| failures.action.settings(spec).remediation(failures.count)) {
        return Step::Remediate(remediation);
    }
    let current = state.history.current();
    let begun = state.receipt().filter(|receipt| receipt.inputs == inputs && !receipt.is_deployed);
    if let Some((receipt, current)) = begun.zip(current).filter(|(_, current)| current.is_unfinished()) {
        // What was refused is rendered anew on request, in case the cluster has changed what the chart gives.
        let is_refused = current.stamp.as_ref().is_some_and(|stamp| stamp.is_refused);
        let renders_anew = request == Request::Force || (request == Request::Retry && is_refused);
        return if renders_anew { Step::Deploy(receipt.action.rendered_anew()) } else { Step::Resume(receipt.action) };
    }
    let has_no_retry = |failures: &Failures| match failures.action.settings(spec).retries() {
        Retries::AtMost(retries) => failures.count > retries,
        Retries::Unlimited => has_tried,
    };
    match current {
        _ if failures.map_or(has_tried, has_no_retry) => Step::Stall,
        // Also after an install that never ended, as under Flux: its hooks may have made a password that is in use.
        Some(_) => Step::Deploy(Action::Upgrade),
        None => Step::Deploy(Action::Install),
    }
}

/// When the program that has the latest revision pending will have given up. Helm writes no stamp.
fn others_deadline(state: &State, spec: HelmRelease) -> Option<Timestamp> {
    let theirs = state.history.latest().filter(|latest| latest.stamp.is_none())?;
    let timeout = match theirs.status {
        Status::Pending(action) => action.settings(spec).timeout(),
        Status::Uninstalling => Removal::of(spec).options.timeout,
        _ => return None,
    };
    Some(theirs.written?.checked_add(timeout).unwrap_or(Timestamp::MAX))
}

#[cfg(test)]
mod tests {
    use Action::{Install, Upgrade};
    use Step::*;

    use super::*;
    use crate::release::entry::Entry;
    use crate::release::history::Address;
    use crate::release::history::tests::history;
    use crate::release::provenance::Provenance;

    /// A release whose records say `records`, and for which foresail has stored `ledger`.
    fn state(records: &str, ledger: &str) -> State {
        let entry = Entry::from_stamps(&Address::default(), &Provenance::default(), &history(ledger));
        State::new(&Address::default(), &Provenance::default(), history(records), Some(entry))
    }

    /// With one retry of an upgrade, and `seconds` after the records were written.
    fn step(state: &State, failures: Option<Failures>, request: Request, has_tried: bool, seconds: i64) -> Step {
        let release =
            foresail_yaml::helm::parse("spec: {timeout: 5m, upgrade: {remediation: {retries: 1}}}", None).unwrap();
        let now = Timestamp::from_second(seconds).unwrap();
        let failures = failures.as_ref();
        next(&Situation { state, inputs: "new", failures, spec: HelmRelease(&release), request, has_tried, now })
    }

    #[test]
    fn every_state_has_its_step() {
        let failed = |action, count, needs_remediation| {
            Some(Failures { count, action, needs_remediation, ..Failures::default() })
        };
        let cases = [
            ("", None, Deploy(Install)),
            ("uninstalled:new", None, Deploy(Install)),
            ("deployed:new", None, Keep),
            ("deployed:old", None, Deploy(Upgrade)),
            ("superseded:new deployed", None, Deploy(Upgrade)),
            ("deployed:new failed:old", None, Deploy(Upgrade)),
            ("failed:old", None, Deploy(Upgrade)),
            ("uninstalling:new", None, Deploy(Upgrade)),
            ("pending-install:new", None, Resume(Install)),
            ("pending-install:old", None, Deploy(Upgrade)),
            ("pending-install", None, Deploy(Upgrade)),
            ("superseded:old pending-upgrade:new", None, Resume(Upgrade)),
            ("deployed:old failed:new!", None, Resume(Upgrade)),
            ("deployed:old pending-upgrade", None, Deploy(Upgrade)),
            ("failed:new", failed(Install, 1, false), Stall),
            ("deployed:old pending-upgrade:new", failed(Upgrade, 1, true), Remediate(Remediation::Rollback)),
            (
                "deployed:old failed:new pending-rollback:old",
                failed(Upgrade, 1, true),
                Remediate(Remediation::Rollback),
            ),
            ("superseded:old failed:new deployed:old", failed(Upgrade, 1, false), Deploy(Upgrade)),
            ("superseded:old failed:new deployed:old", failed(Upgrade, 2, false), Stall),
        ];
        for (words, failures, expected) in cases {
            assert_eq!(step(&state(words, words), failures, Request::Reconcile, false, 3600), expected, "{words}");
        }
    }

    #[test]
    fn records_that_the_ledger_does_not_bear_out_are_followed_by_a_revision_from_git() {
        let cases = [
            ("pending-install:new", "deployed:new", Deploy(Upgrade)),
            ("failed:new!", "deployed:new", Deploy(Upgrade)),
            ("deployed:new pending-upgrade:new", "deployed:new", Deploy(Upgrade)),
            ("deployed:old deployed:new", "deployed:old", Deploy(Upgrade)),
            ("deployed:new", "deployed:old", Deploy(Upgrade)),
            ("pending-install:new", "", Deploy(Upgrade)),
            // A kill between the ledger's write and the record's, and the other way round.
            ("", "pending-install:new", Deploy(Install)),
            ("deployed:new", "pending-install:new", Keep),
        ];
        for (records, ledger, expected) in cases {
            assert_eq!(step(&state(records, ledger), None, Request::Reconcile, false, 0), expected, "{records}");
        }
    }

    #[test]
    fn a_revision_that_helm_has_pending_is_left_alone_until_its_timeout() {
        let wait = Wait(Timestamp::from_second(300).unwrap());
        for words in
            ["pending-install", "deployed:new pending-upgrade", "deployed:old pending-rollback", "uninstalling"]
        {
            let steps = [299, 300].map(|seconds| step(&state(words, words), None, Request::Force, false, seconds));
            assert_eq!(steps, [wait, Deploy(Upgrade)], "{words}");
        }
    }

    #[test]
    fn a_request_counts_once() {
        let cases = [
            ("deployed:new", Request::Force, false, Deploy(Upgrade)),
            ("deployed:new", Request::Force, true, Keep),
            ("deployed:new", Request::Retry, false, Keep),
            ("pending-install:new", Request::Retry, false, Resume(Install)),
            ("pending-install:new", Request::Force, false, Deploy(Install)),
            ("failed:new", Request::Retry, true, Stall),
        ];
        for (words, request, has_tried, expected) in cases {
            assert_eq!(step(&state(words, words), None, request, has_tried, 0), expected, "{words} {request:?}");
        }
    }
}
