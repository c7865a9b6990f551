//! One run: walk, apply everything in order, prune.

mod admission;
mod events;
mod flux;
mod masking;
mod moves;
mod order;
mod protection;
mod prune;
mod schedule;
mod stored;
mod subject;
mod tasks;
mod walk;
mod wanted;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use flux::Flux;
use foresail_engine::{Cluster, Code, Diagnostic, Kind, ObjectKey, Status};
use order::{Order, Phase};
use schedule::{Turn, Verdict};
use stored::Stored;
pub use subject::Subject;
use tasks::End;
use walk::Walk;

use crate::error::{Error, RunError};
use crate::guard::lock;
use crate::kustomization::Inventories;
use crate::live::LiveCluster;
use crate::release::Context;
use crate::{Api, Effect, Outcome, Progress, Report, Settings};

/// How often a run walks, when what it has applied lets a Kustomization be built that could not be before.
const MAX_WALKS: usize = 8;

/// Who applies something.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Share {
    Own,
    OtherShard,
    Nobody,
}

struct Run<'a> {
    api: &'a Api,
    settings: &'a Settings,
    subject: &'a Subject<'a>,
    walk: &'a Walk<'a>,
    flux: Flux,
    live_sources: admission::LiveSources,
    /// As the run found it.
    stored: Stored,
    inventories: &'a Inventories<'a>,
    wanted: OnceLock<wanted::Wanted>,
    retained: wanted::Retained,
    context: Context<'a>,
    /// The faults that lie between objects.
    diagnostics: Vec<Diagnostic>,
    outcomes: Mutex<BTreeMap<ObjectKey, Outcome>>,
    /// What this process has taken its turn with, and found nothing in the way of. It is known once all turns are over.
    applied: BTreeSet<ObjectKey>,
}

/// Makes the cluster as git says. Unless it is a dry run, it must be called within [`with_lease`](crate::with_lease).
///
/// An error means that the cluster could not be read, or that [`Subject::check_names`] objects.
/// What goes wrong with one release is in the report.
pub fn reconcile(
    api: &Api,
    settings: &Settings,
    subject: Subject,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Report, RunError> {
    let masked = |news: Progress| match news {
        Progress::Step(key, step) => progress(Progress::Step(key, &api.secret_names().hide(step))),
        news => progress(news),
    };
    walk_and_apply(api, settings, subject, &masked).map_err(RunError)
}

fn walk_and_apply(
    api: &Api,
    settings: &Settings,
    mut subject: Subject,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Report, Error> {
    let kube_version = api.version()?;
    let known = &mut subject.settings;
    (known.vars, known.stand_ins, known.kube_version) = (BTreeMap::new(), Vec::new(), Some(kube_version.clone()));
    known.default_service_account.clone_from(&settings.default_service_account);
    known.api_versions = api.discovery()?.names.iter().cloned().collect();
    let origin = subject.repository.identity().unwrap_or_default();
    let installation = format!("{}/{} {origin} {}", settings.namespace(api), settings.name, subject.entry);
    let inventories = Inventories { api, settings, installation: &installation };
    let mut stored = Stored::read(&inventories)?;
    let umbrellas = stored.umbrellas(&installation);
    let live = Arc::new(LiveCluster { api: api.clone(), keys: settings.age_keys.clone(), umbrellas });
    let walk = || subject.engine.walk_live(subject.repository, subject.entry, &subject.settings, live.clone());

    let (mut cluster, mut outcomes, mut walks) = (walk(), BTreeMap::new(), 1);
    loop {
        let (walked, lacking) = (Walk::of(&cluster), starved(&cluster));
        let check_names =
            || (subject.check_names)(&walked.keys().map(|key| key.id.clone()).collect()).map_err(Error::Invalid);
        // A name may be in what can't be built yet. It is then checked before pruning.
        if lacking.is_empty() {
            check_names()?;
        }
        let mut run = Run {
            api,
            settings,
            subject: &subject,
            walk: &walked,
            flux: Flux::read(api)?,
            live_sources: Mutex::default(),
            stored,
            inventories: &inventories,
            wanted: OnceLock::new(),
            retained: Mutex::default(),
            context: Context { settings, kube_version: kube_version.clone(), claims: Default::default(), progress },
            diagnostics: cluster.diagnostics(),
            outcomes: Mutex::new(outcomes),
            applied: BTreeSet::new(),
        };
        run.learn_secret_names();
        run.note_protection();
        run.applied = run.apply();
        // A Secret that a release or its operator has just made may be what a Kustomization lacked.
        let may_get_further = walks < MAX_WALKS && run.has_changed_anything() && !lacking.is_empty();
        let Some(next) = may_get_further.then(walk).filter(|next| starved(next) != lacking) else {
            return check_names().map(|()| run.finish());
        };
        outcomes = std::mem::take(&mut *lock(&run.outcomes));
        outcomes.retain(|key, outcome| {
            !matches!(outcome.effect, Effect::Blocked | Effect::Skipped) && !lacking.contains(key)
        });
        (cluster, stored, walks) = (next, Stored::read(&inventories)?, walks + 1);
    }
}

/// The Kustomizations that lack an object.
fn starved(cluster: &Cluster) -> Vec<ObjectKey> {
    let lacks = |reason: &Diagnostic| matches!(reason.code, Code::UnknownObject | Code::SopsUndecrypted);
    let failed = cluster.kustomizations().filter(|built| built.status != Status::Rendered);
    failed.filter(|built| built.diagnostics.last().is_some_and(lacks)).map(|built| built.key.clone()).collect()
}

impl Run<'_> {
    fn share(&self, key: &ObjectKey) -> Share {
        let is_in_shard =
            if key.kind == Kind::HelmRelease { (self.subject.is_in_shard)(&key.id) } else { self.leads() };
        match (self.subject.is_named)(&key.id) {
            true if is_in_shard => Share::Own,
            true => Share::OtherShard,
            false => Share::Nobody,
        }
    }

    fn leads(&self) -> bool {
        self.settings.shard.is_none_or(|shard| shard.index == 0)
    }

    fn apply(&self) -> BTreeSet<ObjectKey> {
        let order = Order::of(self.walk);
        let needed = order.needed(|key| self.share(key) == Share::Own);
        self.walk.cluster.prefetch(|id| {
            let key = ObjectKey::new(Kind::HelmRelease, id.clone());
            self.share(&key) == Share::Own && self.flux.restraint(self.walk, &key).is_none() && self.admit(&key).is_ok()
        });
        let earlier = lock(&self.outcomes).clone();
        let verdicts = schedule::run(&order.waits_for, self.settings.concurrency, |turn| {
            match earlier.get(order.tasks[turn.task].0) {
                _ if !needed[turn.task] => Some(Ok(())),
                Some(outcome) => Some(verdict(outcome, !outcome.effect.is_failure())),
                None => self.task(&order, turn),
            }
        });
        let passed = order.tasks.iter().zip(&verdicts).filter(|(_, verdict)| **verdict == Some(Ok(())));
        let applied = passed
            .filter(|((key, phase), _)| *phase == Phase::Apply && self.share(key) == Share::Own)
            .map(|((key, _), _)| (*key).clone())
            .collect();
        for ((key, _), verdict) in order.tasks.iter().zip(verdicts).filter(|((key, _), _)| self.is_reported(key)) {
            let reason =
                verdict.map_or(Some("it is in a cycle of `dependsOn`, or waits for one".to_owned()), Result::err);
            if let Some(reason) = reason.filter(|_| !lock(&self.outcomes).contains_key(*key)) {
                self.conclude(Outcome::new(key, Effect::Failed, reason));
            }
        }
        applied
    }

    fn task(&self, order: &Order, turn: &Turn) -> Option<Verdict> {
        let ((key, phase), started) = (order.tasks[turn.task], Instant::now());
        let (mut outcome, is_ready) = match self.take_turn(key, phase, turn) {
            End::Later => return None,
            End::Passed => return Some(Ok(())),
            End::Done(outcome, is_ready) => (outcome, is_ready),
        };
        outcome.elapsed = started.elapsed();
        if outcome.effect.is_change() && order.is_awaited(turn.task) {
            // Its operator may have installed CRDs.
            self.api.forget_discovery();
        }
        let verdict = match &turn.obstacle {
            Some(obstacle) if outcome.effect == Effect::Blocked => Err(obstacle.clone()),
            _ => verdict(&outcome, is_ready),
        };
        // A Kustomization that can't be built hides releases, so that is told even where only releases are applied.
        let is_told = self.is_reported(key) || (self.share(key) == Share::Own && outcome.effect == Effect::Failed);
        if is_told && (phase == Phase::Apply || turn.obstacle.is_none()) {
            self.conclude(outcome);
        }
        Some(verdict)
    }

    fn is_reported(&self, key: &ObjectKey) -> bool {
        self.share(key) == Share::Own && (key.kind == Kind::HelmRelease || self.settings.all)
    }

    fn conclude(&self, mut outcome: Outcome) {
        self.mask(&mut outcome);
        (self.context.progress)(Progress::Finished(&outcome));
        if !self.settings.dry_run {
            events::record(self.api, &outcome);
        }
        let mut outcomes = lock(&self.outcomes);
        // A Kustomization is applied, checked and pruned, and the last of those to do something names the result.
        if let Some(earlier) = outcomes.remove(&outcome.key) {
            outcome.changes.splice(0..0, earlier.changes);
            outcome.elapsed += earlier.elapsed;
            if earlier.effect.is_failure() {
                (outcome.effect, outcome.message) = (earlier.effect, earlier.message);
            }
        }
        outcomes.insert(outcome.key.clone(), outcome);
    }

    fn has_changed_anything(&self) -> bool {
        let is_running = !self.settings.dry_run && self.api.guard().check().is_ok();
        is_running && lock(&self.outcomes).values().any(|outcome| outcome.effect.is_change())
    }

    fn finish(&self) -> Report {
        let halt = || if let Err(Error::Halted(halt)) = self.api.guard().check() { Some(halt) } else { None };
        let prunes = self.settings.prune && self.leads() && halt().is_none();
        let prune_refusal = prunes.then(|| self.prune()).and_then(Result::err);
        let prune_refusal = prune_refusal.map(|error| self.api.secret_names().hide(&error.to_string()));
        // The reason why a Kustomization failed is its outcome's message already.
        let built = self
            .walk
            .built
            .values()
            .filter(|built| built.status == Status::Rendered && self.share(&built.key) == Share::Own);
        let mut diagnostics: Vec<Diagnostic> =
            built.flat_map(|built| built.diagnostics.clone()).chain(self.diagnostics.clone()).collect();
        diagnostics.sort();
        diagnostics.dedup();
        let outcomes = std::mem::take(&mut *lock(&self.outcomes)).into_values().collect();
        Report { outcomes, diagnostics, prune_refusal, halt: halt() }
    }
}

fn verdict(outcome: &Outcome, is_ready: bool) -> Verdict {
    let key = &outcome.key;
    match outcome.effect {
        _ if is_ready => Ok(()),
        Effect::Failed => Err(format!("it waits for {key}, which failed")),
        Effect::Skipped => Err(format!("it waits for {key}, which is not deployed and was skipped")),
        _ => Err(format!("it waits for {key}: {}", outcome.message)),
    }
}
