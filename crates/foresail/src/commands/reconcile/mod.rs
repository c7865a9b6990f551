mod log;
mod remote;
mod summary;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use foresail_apply::{AgeKeys, Api, Report, Settings, Shard, Subject};
use foresail_engine::ObjectId;
use foresail_tree::TreePath;

use self::log::Log;
use crate::exit::{Outcome, UsageError};
use crate::flags::RepositoryFlags;
use crate::run::checkout::State;
use crate::run::{Needs, Run};

/// Apply one cluster's releases, by KUBECONFIG or the pod's account
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail reconcile clusters/prod --dry-run        what would change in the cluster
  foresail reconcile clusters/prod --url https://git.example.com/fleet --ref main --all --prune

Releases are stored as Helm stores them. Flux needn't be installed, and what it manages is left alone.")]
pub(crate) struct Arguments {
    /// The folder that the cluster starts from [default: the one that is found]
    entry: Option<PathBuf>,
    /// Clone this git repository, instead of reading the one on disk
    #[arg(long, value_name = "GIT_URL", conflicts_with = "repo")]
    url: Option<String>,
    /// The branch, tag or commit to clone [default: the repository's HEAD]
    #[arg(long = "ref", value_name = "REF", requires = "url")]
    reference: Option<String>,
    /// A mounted Secret with the keys of a GitRepository's secretRef, to clone with
    #[arg(long, value_name = "DIR", requires = "url")]
    git_secret: Option<PathBuf>,
    /// Clone its submodules too
    #[arg(long, requires = "url")]
    recurse_submodules: bool,
    /// Show what would change in the cluster, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Also apply the Kustomizations' own resources, for a cluster that runs no Flux
    #[arg(long)]
    all: bool,
    /// Delete what this installation made and git no longer has
    #[arg(long)]
    prune: bool,
    /// Prune nothing if more than this share would go at once
    #[arg(long, value_name = "PERCENT", default_value_t = 50, value_parser = clap::value_parser!(u8).range(0..=100))]
    prune_limit: u8,
    /// Adopt objects that belong to another release
    #[arg(long)]
    take_ownership: bool,
    /// Try again the releases whose retries are used up
    #[arg(long)]
    retry: bool,
    /// Fail what refers to a source or a dependency in another namespace
    #[arg(long)]
    no_cross_namespace_refs: bool,
    /// Impersonate this account, in its own namespace, for whatever names none
    #[arg(long, value_name = "NAME", value_parser = name)]
    default_service_account: Option<String>,
    /// Age keys for SOPS files, beside those of decryption.secretRef and SOPS_AGE_KEY
    #[arg(long, value_name = "FILE", env = "SOPS_AGE_KEY_FILE")]
    age_key_file: Option<PathBuf>,
    /// How many releases to apply at once
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=256))]
    concurrency: u16,
    /// The installation's name: its runs take turns, and prune only what it made
    #[arg(long, value_name = "NAME", default_value = "foresail", value_parser = name)]
    name: String,
    /// Keep the Lease and the inventories here [default: the pod's or the context's namespace]
    #[arg(long, value_name = "NAMESPACE", value_parser = name)]
    lease_namespace: Option<String>,
    /// How long the Lease outlives a run that has crashed
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = lease_duration)]
    lease_duration: Duration,
    /// How long to wait for another run to end
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    lease_wait: Duration,
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// How to log, on standard error
    #[arg(long, value_enum, default_value = "text")]
    log_format: Format,
    #[command(flatten)]
    repository: RepositoryFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

/// The repository that a run applies.
struct Source {
    run: Run,
    state: State,
    /// The entry that the command line names, if the run doesn't know it.
    entry: Option<TreePath>,
    /// Without a cache, a clone lives in this client's temporary folder.
    _cloner: Option<foresail_source::Client>,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let (flags, log) = (&arguments.repository, Log::open(arguments.log_format, arguments.dry_run));
    if !(flags.vars.is_empty()
        && flags.stand_ins.is_empty()
        && flags.kube_version.is_none()
        && flags.api_versions.is_empty())
    {
        let guesses = "`--var`, `--stand-in`, `--kube-version` and `--api-versions` are for previews";
        return Err(UsageError(format!("{guesses}; `reconcile` asks the cluster")).into());
    }
    if flags.show_secrets && !arguments.dry_run {
        return Err(
            UsageError("`--show-secrets` needs `--dry-run`: a run writes its messages to the cluster".into()).into()
        );
    }
    let (settings, api) = (arguments.settings()?, Api::connect()?);
    let give_up = move || {
        log.give_up();
        std::process::exit(Outcome::Failed as i32)
    };
    api.halt_on_signals(give_up).context("can't listen for signals")?;
    let (source, entry, report) =
        foresail_apply::with_lease(&api, &settings, &|progress| log.progress(progress), || {
            arguments.apply(&api, &settings, log)
        })??;
    log.end(&report, api.requests());
    let printed = summary::print(&arguments, &source.state, &entry, &report);
    source.run.finish();
    // A closed pipe must not pass a failure off as a success.
    if report.is_success() { printed.map(|()| Outcome::Fine) } else { Ok(Outcome::Failed) }
}

impl Arguments {
    fn apply(&self, api: &Api, settings: &Settings, log: Log) -> Result<(Source, TreePath, Report)> {
        let mut source = self.source()?;
        // They are ignored, so one that can't be read is no obstacle.
        source.state.config.stand_ins.clear();
        source.state.config.clusters.values_mut().for_each(|cluster| cluster.stand_ins.clear());
        let (Source { run, state, .. }, entry) = (&source, source.entry()?);
        log.start(&entry, state.repository.revision().hash());
        let RepositoryFlags { only, shard, .. } = &self.repository;
        let is_named = |id: &ObjectId| only.is_empty() || only.iter().any(|pattern| pattern.matches(id));
        let is_in_shard = |id: &ObjectId| shard.is_none_or(|shard| shard.holds(id));
        let check_names = |known: &BTreeSet<ObjectId>| match only
            .iter()
            .find(|pattern| !known.iter().any(|id| pattern.matches(id)))
        {
            Some(pattern) => Err(format!("`--only {pattern}` matches nothing; {}", pattern.suggestion(known))),
            None => Ok(()),
        };
        let mut subject = Subject::new(&run.engine, &state.repository, &entry, run.settings(state, Some(&entry))?);
        (subject.is_named, subject.is_in_shard, subject.check_names) = (&is_named, &is_in_shard, &check_names);
        let report = foresail_apply::reconcile(api, settings, subject, &|progress| log.progress(progress))?;
        Ok((source, entry, report))
    }

    fn source(&self) -> Result<Source> {
        if let Some(url) = &self.url {
            return remote::clone(self, url);
        }
        let (run, state, _) =
            Run::on_work_tree(self.repository.clone(), self.entry.as_slice(), Needs::for_reconcile())?;
        Ok(Source { run, state, entry: None, _cloner: None })
    }

    fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        (settings.name, settings.namespace) = (self.name.clone(), self.lease_namespace.clone());
        (settings.dry_run, settings.all, settings.retry) = (self.dry_run, self.all, self.retry);
        (settings.prune, settings.prune_limit) = (self.prune, self.prune_limit);
        (settings.lease_duration, settings.lease_wait) = (self.lease_duration, self.lease_wait);
        settings.take_ownership = self.take_ownership;
        settings.no_cross_namespace_refs = self.no_cross_namespace_refs;
        settings.default_service_account.clone_from(&self.default_service_account);
        settings.concurrency = self.concurrency.into();
        settings.shard = self.repository.shard.and_then(|shard| Shard::new(shard.index, shard.count));
        settings.age_keys = self.age_keys()?;
        Ok(settings)
    }

    fn age_keys(&self) -> Result<AgeKeys> {
        let mut keys = AgeKeys::default();
        keys.add(&std::env::var("SOPS_AGE_KEY").unwrap_or_default());
        if let Some(file) = &self.age_key_file {
            let text = std::fs::read_to_string(file)
                .with_context(|| format!("can't read the age keys in `{}`", file.display()))?;
            if keys.add(&text) == 0 {
                bail!("`{}` holds no age key; one starts with `AGE-SECRET-KEY-1`", file.display());
            }
        }
        Ok(keys)
    }
}

impl Source {
    fn entry(&self) -> Result<TreePath> {
        let entries = self.entry.clone().map_or_else(|| self.run.entries(&self.state), |entry| Ok(vec![entry]))?;
        if let [entry] = &entries[..] {
            return Ok(entry.clone());
        }
        let names: Vec<String> = entries.iter().map(ToString::to_string).collect();
        Err(UsageError(format!("name the one cluster to apply; the repository has: {}", names.join(", "))).into())
    }
}

fn name(text: &str) -> Result<String, &'static str> {
    let is_plain = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    let is_valid = is_plain && (1..=63).contains(&text.len()) && text.trim_matches('-') == text;
    is_valid.then(|| text.to_owned()).ok_or("use up to 63 lower-case letters, digits and inner hyphens")
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    foresail_compat::Duration::parse(text)
        .map(foresail_compat::Duration::to_std)
        .map_err(|_| "write it as in 90s or 5m")
}

fn lease_duration(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?)
        .filter(|duration| (1..=86_400).contains(&duration.as_secs()))
        .ok_or("it must be from 1s to 24h")
}
