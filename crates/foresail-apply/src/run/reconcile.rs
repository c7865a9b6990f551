//! The outline of a run.

use std::collections::BTreeSet;
use std::sync::Arc;

use foresail_engine::{ClusterGraph, Code, Diagnostic, Status};
use foresail_flux::{Kind, ObjectKey};

use super::admission::Admission;
use super::handovers::Renders;
use super::pass::Pass;
use super::redactor::Redactor;
use super::results::Results;
use super::subject::Subject;
use super::walk::Walk;
use super::{bookkeeping, observe, pruning, survey, turns};
use crate::api::Api;
use crate::error::{Error, Result, RunError};
use crate::installation::Installation;
use crate::kustomization::Inventories;
use crate::ledger::Ledger;
use crate::live::LiveCluster;
use crate::outcome::{Effect, Progress, Report};
use crate::plan::{self, Renames, Share};
use crate::release::Context;
use crate::run_log::RunLog;
use crate::settings::Settings;

/// How often a run walks, when what it has applied lets a Kustomization be built that could not be before.
const MAX_WALKS: usize = 8;

/// Makes the cluster as git says. It must be called within [`with_lease`](crate::with_lease), which gives `log`.
///
/// An error means that the cluster could not be read, or that [`Subject::check_names`] objects.
/// What goes wrong with one release is in the report.
pub fn reconcile(
    api: &Api,
    settings: &Settings,
    subject: Subject,
    log: &mut RunLog,
    progress: &(dyn Fn(Progress) + Sync),
) -> std::result::Result<Report, RunError> {
    let redactor = Redactor::new(api);
    let masked = |news: Progress| match news {
        Progress::Step(key, step) => progress(Progress::Step(&redactor.key(key), &redactor.text(step))),
        Progress::Warning(warning) => progress(Progress::Warning(&redactor.text(warning))),
        news => progress(news),
    };
    let repository = subject.repository.identity().unwrap_or_default();
    let installation =
        Installation::new(settings.namespace(api), &settings.name, &repository, &subject.entry.to_string());
    log.current.installation = Some(installation.clone());
    log.current.commit = subject.repository.revision().hash().to_owned();
    let report = walk_and_apply(api, settings, subject, &installation, &redactor, &masked).map_err(RunError)?;
    log.current.is_success = report.is_success();
    Ok(report)
}

fn walk_and_apply(
    api: &Api,
    settings: &Settings,
    mut subject: Subject,
    installation: &Installation,
    redactor: &Redactor,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Report> {
    let kube_version = api.version()?;
    subject.settings.vars.clear();
    subject.settings.stand_ins.clear();
    subject.settings.kube_version = Some(kube_version.clone());
    subject.settings.api_versions = api.discovery()?.names.iter().cloned().collect();
    subject.settings.default_service_account.clone_from(&settings.default_service_account);
    let commit = subject.repository.revision().hash();
    let ledger = Ledger::new(api, settings);
    let inventories = Inventories::new(api, settings, installation);
    let observe = || observe::read(api, settings, installation, &ledger, &inventories);
    let mut reading = observe()?;
    let results = Results::new(api, settings, redactor, progress);
    let explain = |key: &ObjectKey, reason: &str| tracing::debug!("{}: {}", redactor.key(key), redactor.text(reason));
    let umbrellas = observe::umbrellas(&reading.observed, installation);
    let live = Arc::new(LiveCluster {
        api: api.clone(),
        keys: settings.age_keys.clone(),
        key_services: subject.key_services.clone(),
        umbrellas,
    });
    let walk_git = || subject.engine.walk_in(live.clone(), subject.repository, subject.entry, &subject.settings);

    let mut cluster = walk_git();
    let mut walks = 1;
    loop {
        let walk = Walk::of(api, &cluster);
        let lacking = missing_inputs(&cluster);
        // A name may be in what can't be built yet. It is then checked before pruning.
        if lacking.is_empty() {
            check_names(&subject, &walk)?;
        }
        let desired = survey::desired(api, settings, &subject, installation, &walk, &reading.observed);
        check_forced(settings, &desired)?;
        let mut observed = reading.complete(settings, &walk, &desired);
        observe::learn_secret_names(api, &walk, &desired, &observed);
        let entered = observed.entries_of(installation).map(|entry| entry.provenance.key());
        redactor.learn(cluster.gate().clone(), entered.filter(|key| !desired.has(key)).collect());
        let writes = plan::upkeep(&desired, &mut observed, settings);
        let admission = Admission::new(settings, &walk);
        let pass = Pass {
            api,
            settings,
            walk: &walk,
            desired: &desired,
            observed: &observed,
            renames: Renames::of(&desired, &observed),
            admission: &admission,
            renders: Renders::new(api, &kube_version, &walk, &desired, &observed, &admission),
            inventories: &inventories,
            context: Context {
                settings,
                ledger: &ledger,
                commit,
                claims: Default::default(),
                progress,
                explain: &explain,
            },
            results: &results,
        };
        bookkeeping::write(&pass, &writes);
        let applied = turns::take_all(&pass);

        // A Secret that a release or its operator has just made may be what a Kustomization lacked.
        let is_running = !settings.dry_run && api.guard().check().is_ok();
        let has_changed_anything = !results.keys_with(Effect::is_change).is_empty();
        let may_get_further = walks < MAX_WALKS && is_running && has_changed_anything && !lacking.is_empty();
        let Some(next) = may_get_further.then(walk_git).filter(|next| missing_inputs(next) != lacking) else {
            check_names(&subject, &walk)?;
            return Ok(finish(&pass, redactor, applied));
        };
        results.reopen(&lacking);
        drop(pass);
        cluster = next;
        reading = observe()?;
        walks += 1;
    }
}

/// The Kustomizations that can't be built for lack of an object.
fn missing_inputs(cluster: &ClusterGraph) -> Vec<ObjectKey> {
    let lacks = |reason: &Diagnostic| matches!(reason.code, Code::UnknownObject | Code::SopsUndecrypted);
    let failed = cluster.kustomizations().filter(|built| built.status.reason().is_some_and(lacks));
    failed.map(|built| built.key.clone()).collect()
}

fn check_names(subject: &Subject, walk: &Walk) -> Result<()> {
    (subject.check_names)(&walk.keys().map(|key| key.id.clone()).collect()).map_err(Error::Invalid)
}

fn check_forced(settings: &Settings, desired: &plan::Desired) -> Result<()> {
    let named =
        desired.declared.iter().filter(|(key, own)| key.kind == Kind::HelmRelease && own.share != Share::Nobody);
    match named.count() {
        count if settings.force && count != 1 => {
            Err(Error::Invalid(format!("`--force` is for one release, and `--only` names {count}")))
        }
        _ => Ok(()),
    }
}

fn finish(pass: &Pass, redactor: &Redactor, applied: BTreeSet<ObjectKey>) -> Report {
    let halt = || if let Err(Error::Halted(halt)) = pass.api.guard().check() { Some(halt) } else { None };
    let mut prune_refusal = None;
    if pass.settings.prune && pass.settings.leads() && halt().is_none() {
        prune_refusal = pruning::run(pass, applied).err().map(|error| redactor.text(&error.to_string()));
    }
    let mut outcomes = pass.results.take();
    bookkeeping::record_conditions(pass, redactor, &outcomes);
    outcomes.iter_mut().for_each(|outcome| outcome.key = redactor.key(&outcome.key));

    // The reason why a Kustomization failed is its outcome's message already.
    let built = pass.walk.built.values().filter(|built| built.status == Status::Rendered);
    let own = built.filter(|built| pass.desired.share(&built.key) == Share::Own);
    let mut diagnostics: Vec<Diagnostic> = own.flat_map(|built| built.diagnostics.clone()).collect();
    diagnostics.extend(pass.walk.cluster.diagnostics());
    diagnostics.sort();
    diagnostics.dedup();
    Report { outcomes, diagnostics, prune_refusal, halt: halt() }
}
