//! Telling others how a run went: people through a webhook, and Prometheus through its Pushgateway.
//!
//! Nothing here can fail a run: a [`Monitor`] gives an [`Undelivered`], which is for a warning. What is sent holds only
//! texts that the run has masked already. An address often holds a token, so none is ever part of a message.

mod delivery;
mod metrics;
mod news;
mod notification;
mod summary;

use delivery::Delivery;
pub use delivery::Undelivered;
pub use notification::Format;
pub use summary::{Ending, Identity};

use crate::run_log::RunLog;

/// Sends the notifications and the metrics of one installation.
pub struct Monitor {
    http: reqwest::Client,
    identity: Identity,
}

impl Monitor {
    /// One that sends with `http`, and so has its proxies and certificate authorities.
    pub fn new(http: reqwest::Client, identity: Identity) -> Self {
        Self { http, identity }
    }

    /// Sends one message with what has begun to fail and what has recovered, if anything has. What was told is kept
    /// in `log` only once it has arrived, so the next run makes up for a message that is lost.
    ///
    /// With no `format`, Slack's own addresses get Slack's form, and others plain JSON.
    pub fn notify(
        &self,
        url: &str,
        format: Option<Format>,
        ending: Ending,
        log: &mut RunLog,
    ) -> Result<(), Undelivered> {
        let url = delivery::parse(url)?;
        let news = news::since(log.notified(), ending, self.identity.only.is_empty());
        if !news.events.is_empty() {
            let format = format.unwrap_or_else(|| Format::suiting(&url));
            let body = notification::body(format, &self.identity, &log.current.commit, &news.events);
            Delivery { method: reqwest::Method::POST, url, media_type: "application/json", body }.send(&self.http)?;
        }
        log.current.notified = Some(news.notified);
        Ok(())
    }

    /// Pushes the run's metrics to the Pushgateway at `url`.
    pub fn push_metrics(&self, url: &str, ending: Ending, elapsed: std::time::Duration) -> Result<(), Undelivered> {
        let url = metrics::group_url(delivery::parse(url)?, &self.identity);
        // PUT replaces the whole group. POST keeps the metrics that it lacks, such as the time of the last success.
        let method = if ending.is_success() { reqwest::Method::PUT } else { reqwest::Method::POST };
        let body = metrics::body(ending, jiff::Timestamp::now(), elapsed);
        Delivery { method, url, media_type: "text/plain; version=0.0.4", body }.send(&self.http)
    }
}
