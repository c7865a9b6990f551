//! `--notify` and `--metrics-push`.

use std::time::Instant;

use anyhow::Result;
use clap::{Args, ValueEnum};
use foresail_apply::monitor::{Ending, Format, Identity, Monitor, Undelivered};
use foresail_apply::{Progress, Report, RunLog};

use super::log::Log;
use crate::errors::describe;

// The addresses are secrets. They are plain text here, since clap would quote one that it couldn't parse.
#[derive(Args)]
pub(super) struct MonitoringFlags {
    /// Post each failure and each recovery to this webhook, once
    #[arg(long, value_name = "URL", env = "FORESAIL_NOTIFY", hide_env_values = true)]
    notify: Option<String>,
    /// The form of a notification [default: slack for hooks.slack.com, else json]
    #[arg(long, value_enum, value_name = "FORM")]
    notify_format: Option<NotifyFormat>,
    /// Push metrics to this Prometheus Pushgateway
    #[arg(long, value_name = "URL", env = "FORESAIL_METRICS_PUSH", hide_env_values = true)]
    metrics_push: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum NotifyFormat {
    Json,
    Slack,
}

/// Whatever goes wrong here is a warning in the log.
pub(super) struct Monitoring<'a> {
    pub flags: &'a MonitoringFlags,
    /// None in a dry run, which tells nobody.
    pub identity: Option<Identity>,
    pub options: foresail_source::Options,
    pub log: Log,
    pub started: Instant,
}

impl Monitoring<'_> {
    pub(super) fn notify(&self, result: Result<&Report, &anyhow::Error>, runs: &mut RunLog) {
        let format = self.flags.notify_format.map(|format| match format {
            NotifyFormat::Json => Format::Json,
            NotifyFormat::Slack => Format::Slack,
        });
        self.send("--notify", self.flags.notify.as_deref(), result, |monitor, url, ending| {
            monitor.notify(url, format, ending, runs)
        });
    }

    pub(super) fn push_metrics(&self, result: Result<&Report, &anyhow::Error>) {
        self.send("--metrics-push", self.flags.metrics_push.as_deref(), result, |monitor, url, ending| {
            monitor.push_metrics(url, ending, self.started.elapsed())
        });
    }

    fn send(
        &self,
        flag: &str,
        url: Option<&str>,
        result: Result<&Report, &anyhow::Error>,
        deliver: impl FnOnce(&Monitor, &str, Ending) -> Result<(), Undelivered>,
    ) {
        let Some((url, identity)) = url.filter(|url| !url.is_empty()).zip(self.identity.clone()) else { return };
        let result = result.map_err(|error| describe(error.as_ref()));
        let ending = match &result {
            Ok(report) => Ending::Reported(report),
            Err(reason) => Ending::Failed(reason),
        };
        let attempt = || -> Result<()> {
            let http = foresail_source::Client::new(self.options.clone()).http_client()?;
            Ok(deliver(&Monitor::new(http, identity), url, ending)?)
        };
        if let Err(error) = attempt() {
            self.log.progress(Progress::Warning(&format!("nothing was sent for `{flag}`: {error}")));
        }
    }
}
