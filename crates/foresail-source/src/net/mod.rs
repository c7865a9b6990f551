//! HTTP, with the policy checked at each hop.
//!
//! Calls block: a source is written as plain code on a worker thread, and only the transfers run on tokio.

mod clients;
mod document;
mod host;
mod message;
mod send;
mod tls;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use foresail_compat::without_credentials;
use foresail_runtime::Memo;
use tokio::runtime::Runtime;

use url::Url;

pub(crate) use clients::resolve;
pub(crate) use document::{revalidate, stored};
pub(crate) use host::Turn;
pub(crate) use message::{Call, MAX_TOKEN_REPLY, Reply};
pub(crate) use tls::Tls;

use self::host::Host;
use crate::{Event, Options, Result, failed, unreachable};

const WITHHELD: &str = "an address that may be secret";

/// The connections of one run.
pub(crate) struct Network {
    options: Arc<Options>,
    /// By the certificates and the proxy of a source.
    clients: Memo<(Tls, Option<Url>), Result<reqwest::Client>>,
    hosts: Memo<String, Arc<Host>>,
    /// Whether events must name no address.
    pub(crate) is_discreet: AtomicBool,
}

impl Network {
    pub(crate) fn new(options: Arc<Options>) -> Self {
        Self { options, clients: Memo::default(), hosts: Memo::default(), is_discreet: AtomicBool::new(false) }
    }

    /// `address`, which holds no credential, unless a secret may have been substituted into it.
    pub(crate) fn shown<'a>(&self, address: &'a str) -> &'a str {
        if self.is_discreet.load(Ordering::SeqCst) { WITHHELD } else { address }
    }

    pub(crate) fn report(&self, event: Event<'_>) {
        if let Some(listener) = &self.options.progress {
            listener(match event {
                _ if !self.is_discreet.load(Ordering::SeqCst) => event,
                Event::Started { .. } => Event::Started { what: WITHHELD },
                Event::Finished { ok, .. } => Event::Finished { what: WITHHELD, ok },
                Event::Retrying { wait, .. } => Event::Retrying { cause: WITHHELD, wait },
            });
        }
    }

    /// Waits for a turn at `authority`, which is a host and its port.
    pub(crate) async fn turn(&self, authority: &str) -> Result<Turn> {
        let patience = self.options.timeout * send::MAX_TRIES_WHEN_SILENT;
        let host = self.hosts.get_or(&authority.to_owned(), || Arc::new(Host::new(patience)));
        host.turn().await.ok_or_else(|| unreachable(format!("{authority} has timed out too often, and is given up on")))
    }
}

pub(crate) fn runtime() -> Result<&'static Runtime> {
    foresail_runtime::runtime().map_err(|error| failed(format!("can't start networking: {error}")))
}

pub(crate) fn parse_url(text: &str) -> Result<Url> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(failed(format!("`{}` is not an http:// or https:// address", without_credentials(text)))),
    }
}

/// An address for people to read: without its user, password and query, which may all be secret.
pub(crate) fn show(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
