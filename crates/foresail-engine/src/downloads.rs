//! Asks the [`Fetcher`] for each thing once, and never blocks.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use foresail_flux::fetch::{Artifact, FetchError, Fetcher, Request};
use foresail_runtime::lock;

use crate::diagnostic::Topic;
use crate::stop::{Step, Stop};
use crate::{Code, Diagnostic};

/// The host and the port of an address of any form.
pub(crate) fn server_of(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    rest.split('/').next().and_then(|authority| authority.rsplit('@').next()).unwrap_or_default()
}

type Waiter = Box<dyn FnOnce() + Send>;

enum Download {
    Running(Vec<Waiter>),
    Done(Result<Artifact, FetchError>),
}

#[derive(Clone)]
pub(crate) struct Downloads {
    fetcher: Arc<dyn Fetcher>,
    table: Arc<Mutex<HashMap<Request, Download>>>,
}

impl Downloads {
    pub(crate) fn new(fetcher: Arc<dyn Fetcher>) -> Self {
        Self { fetcher, table: Arc::default() }
    }

    pub(crate) fn withhold_addresses(&self) {
        self.fetcher.withhold_addresses();
    }

    /// The artifact if it has arrived. `name` is how a failure names it.
    pub(crate) fn get(&self, request: &Request, name: &str) -> Step<Artifact> {
        match lock(&self.table).get(request) {
            Some(Download::Done(Ok(artifact))) => Ok(artifact.clone()),
            Some(Download::Done(Err(error @ FetchError::Offline))) => {
                Err(Diagnostic::warning(Code::Offline, format!("{name} can't be read: {error}")).into())
            }
            Some(Download::Done(Err(error))) => {
                let failure = Diagnostic::error(Code::FetchFailed, format!("{name} can't be read: {error}"));
                let is_outage = matches!(error, FetchError::Unreachable(_));
                Err(failure
                    .about(is_outage.then(|| Topic::Outage(server_of(request.location.url()).to_owned())))
                    .into())
            }
            Some(Download::Running(_)) | None => Err(Stop::Download(Box::new(request.clone()))),
        }
    }

    /// Starts a download that will be needed.
    pub(crate) fn prefetch(&self, request: &Request) {
        self.start(request.clone(), Box::new(|| {}));
    }

    /// Starts the download unless it has been started, and calls `waiter` once it is over.
    pub(crate) fn start(&self, request: Request, waiter: Waiter) {
        let mut table = lock(&self.table);
        match table.get_mut(&request) {
            Some(Download::Running(waiters)) => waiters.push(waiter),
            Some(Download::Done(_)) => {
                drop(table);
                waiter();
            }
            None => {
                table.insert(request.clone(), Download::Running(vec![waiter]));
                drop(table);
                let table = self.table.clone();
                let key = request.clone();
                let finish = move |result| {
                    let before = lock(&table).insert(key, Download::Done(result));
                    if let Some(Download::Running(waiters)) = before {
                        waiters.into_iter().for_each(|waiter| waiter());
                    }
                };
                self.fetcher.fetch(request, Box::new(finish));
            }
        }
    }
}
