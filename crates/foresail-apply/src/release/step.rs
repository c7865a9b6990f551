//! What a release needs next. This is all the judgement there is, and a dry run shares it.

use super::history::{Failures, History, Status};
use super::policy::{Action, Policy, Remedy, Retries};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    /// It is deployed from these inputs.
    Keep,
    /// Render a new revision.
    Deploy(Action),
    /// Finish the latest revision from its stored manifest, so that its random values stay.
    Resume(Action),
    Remediate(Remedy),
    /// Its retries are used up.
    Stall,
}

/// `failures` are those of the present inputs and spec.
pub(super) fn next(history: &History, inputs: &str, failures: Option<&Failures>, policy: Policy) -> Step {
    let current = history.current();
    let ours = current.filter(|current| current.is_made_from(inputs));
    if ours.is_some_and(|ours| ours.status == Status::Deployed) {
        return Step::Keep;
    }
    let owed = failures.filter(|failures| failures.owes_remedy);
    if let Some(remedy) = owed.and_then(|failures| policy.remedy(failures.action, failures.count)) {
        return Step::Remediate(remedy);
    }
    if let Some(action) = ours.and_then(|ours| ours.unfinished()) {
        return Step::Resume(action);
    }
    let is_used_up = |failures: &Failures| match policy.retries(failures.action) {
        Retries::AtMost(retries) => failures.count > retries,
        Retries::Unlimited => false,
    };
    match current {
        _ if failures.is_some_and(is_used_up) => Step::Stall,
        // Also after an install that never ended, as under Flux: its hooks may have made a password that is in use.
        Some(_) => Step::Deploy(Action::Upgrade),
        None => Step::Deploy(Action::Install),
    }
}

/// `step` under `--retry`. What was refused is rendered anew, in case the cluster has changed what the chart gives.
pub(super) fn retried(step: Step, history: &History) -> Step {
    let is_refused = history.latest().and_then(|latest| latest.stamp.as_ref()).is_some_and(|stamp| stamp.is_refused);
    match step {
        Step::Resume(action) if is_refused && action != Action::Rollback => Step::Deploy(action),
        step => step,
    }
}

#[cfg(test)]
mod tests {
    use Action::{Install, Upgrade};
    use Step::*;

    use super::*;
    use crate::release::history::tests::history;

    #[test]
    fn every_state_has_its_step() {
        let spec = foresail_yaml::helm::parse("upgrade: {remediation: {retries: 1}}", None).unwrap();
        let failed = |action, count, owes_remedy| Some(Failures { count, action, owes_remedy, ..Failures::default() });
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
            ("deployed:old pending-upgrade:new", failed(Upgrade, 1, true), Remediate(Remedy::Rollback)),
            ("deployed:old failed:new pending-rollback:old", failed(Upgrade, 1, true), Remediate(Remedy::Rollback)),
            ("superseded:old failed:new deployed:old", failed(Upgrade, 1, false), Deploy(Upgrade)),
            ("superseded:old failed:new deployed:old", failed(Upgrade, 2, false), Stall),
        ];
        for (words, failures, expected) in cases {
            assert_eq!(next(&history(words), "new", failures.as_ref(), Policy(&spec)), expected, "{words}");
        }
    }
}
