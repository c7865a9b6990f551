use std::sync::Arc;

use foresail_flux::fetch::FetchError;

use crate::cloud::Identities;
use crate::credentials::Keychain;
use crate::net::Network;
use crate::{Cache, Event, Options, Result};

/// What every kind of source works with.
pub(crate) struct Context {
    pub(crate) options: Arc<Options>,
    pub(crate) cache: Cache,
    pub(crate) network: Arc<Network>,
    pub(crate) keychain: Keychain,
    pub(crate) identities: Identities,
}

impl Context {
    pub(crate) fn new(options: Options) -> Self {
        let options = Arc::new(options);
        Self {
            cache: options.cache_dir.as_deref().map_or_else(Cache::none, Cache::new),
            network: Arc::new(Network::new(options.clone())),
            keychain: Keychain::new(options.environment.clone()),
            identities: Identities::new(&options),
            options,
        }
    }

    /// Runs one download, if the network may be used, and reports its start and its end.
    pub(crate) fn download<T>(&self, what: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.options.offline {
            tracing::debug!("did not fetch {}: the network is turned off", self.network.shown(what));
            return Err(FetchError::Offline);
        }
        self.network.report(Event::Started { what });
        let result = work();
        self.network.report(Event::Finished { what, ok: result.is_ok() });
        let verb = if result.is_ok() { "fetched" } else { "failed to fetch" };
        tracing::debug!("{verb} {}", self.network.shown(what));
        result
    }

    /// Logs that the cache has made a download needless.
    pub(crate) fn log_cached(&self, what: &str) {
        tracing::debug!("took {} from the download cache", self.network.shown(what));
    }
}
