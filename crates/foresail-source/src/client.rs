use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use foresail_flux::fetch::{Artifact, FetchError, Fetcher, KeyServices, Location, Request, SecretData, WrappedKey};
use foresail_runtime::{Memo, lock};

use crate::bucket::Bucket;
use crate::context::Context;
use crate::git::{self, Remotes};
use crate::helm::HelmRepositories;
use crate::oci::Registries;
use crate::workers::Workers;
use crate::{Commit, Options, Policy, Repository, Result, failed, file, key_services};

type Done = Box<dyn FnOnce(Result<Artifact>) + Send>;

/// Gets charts, artifacts and commits from elsewhere.
///
/// A client stands for one run: it asks each question once and keeps the answer, so that both sides of a diff agree on
/// what a range or a branch is. Clones share those answers. Making one costs nothing: the network's runtime, the
/// certificates and the credentials are loaded by the first download.
///
/// [`Fetcher::fetch`] returns at once. The other calls block, and must not be made from async code.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    context: Context,
    helm: HelmRepositories,
    registries: Registries,
    remotes: Remotes,
    workers: Workers,
    data_keys: Memo<(WrappedKey, SecretData), Result<Vec<u8>>>,
    requests: Mutex<HashMap<Request, State>>,
}

enum State {
    Running(Vec<Done>),
    Finished(Result<Artifact>),
}

impl Client {
    /// A client that has asked nothing yet.
    pub fn new(options: Options) -> Self {
        Self(Arc::new(Shared {
            context: Context::new(options),
            helm: HelmRepositories::default(),
            registries: Registries::default(),
            remotes: Remotes::default(),
            workers: Workers::default(),
            data_keys: Memo::default(),
            requests: Mutex::default(),
        }))
    }

    /// Gets `request`, and waits for it.
    pub fn get(&self, request: Request) -> std::result::Result<Artifact, FetchError> {
        let (sender, receiver) = std::sync::mpsc::channel();
        self.fetch(request, Box::new(move |result| _ = sender.send(result)));
        receiver.recv().map_err(failed)?
    }

    /// All tags of an image repository, named as in a pod: `nginx`, `registry.example:5000/team/app`.
    pub fn tags(&self, image: &str) -> std::result::Result<Arc<[String]>, FetchError> {
        self.0.registries.image(&self.0.context, image)?.tags(&self.0.context)
    }

    /// The digest of an image's tag, as `sha256:…`; none if there is no such tag.
    pub fn digest(&self, image: &str, tag: &str) -> std::result::Result<Option<String>, FetchError> {
        let digest = self.0.registries.image(&self.0.context, image)?.digest(&self.0.context, tag)?;
        Ok(digest.map(|digest| digest.to_string()))
    }

    /// When an image was made, in seconds since 1970; none if it doesn't say.
    pub fn created(&self, image: &str, tag: &str) -> std::result::Result<Option<i64>, FetchError> {
        crate::oci::created(&self.0.context, &*self.0.registries.image(&self.0.context, image)?, tag)
    }

    /// Fetches a commit, by its full hash, or a branch from `origin` into `repository`. A shallow clone gets `depth`
    /// commits of its history. `token` goes to `origin`'s host alone.
    pub fn fetch_into(
        &self,
        repository: &Repository,
        revision: &str,
        depth: u32,
        token: Option<&str>,
    ) -> std::result::Result<Commit, FetchError> {
        // The policy is for what manifests name, and `origin` is the user's own.
        let options = Options::clone(&self.0.context.options);
        let policy = Policy {
            allowed_hosts: None,
            allow_local_paths: true,
            repository_root: Some(repository.root().to_owned()),
            ..options.policy.clone()
        };
        git::fetch_from_origin(&Context::new(Options { policy, ..options }), repository, revision, depth, token)
    }

    /// An HTTP client with the same proxies, certificate authorities and timeouts, for another API.
    pub fn http_client(&self) -> std::result::Result<reqwest::Client, FetchError> {
        self.0.context.network.general_client()
    }
}

impl Fetcher for Client {
    fn withhold_addresses(&self) {
        self.0.context.network.is_discreet.store(true, std::sync::atomic::Ordering::SeqCst);
    }

    fn fetch(&self, request: Request, done: Done) {
        let mut requests = lock(&self.0.requests);
        match requests.get_mut(&request) {
            Some(State::Running(waiting)) => waiting.push(done),
            Some(State::Finished(result)) => {
                let result = result.clone();
                drop(requests);
                done(result);
            }
            None => {
                requests.insert(request.clone(), State::Running(vec![done]));
                drop(requests);
                let shared = self.0.clone();
                self.0.workers.run(move || shared.serve(request));
            }
        }
    }
}

impl KeyServices for Client {
    fn decrypt(&self, key: &WrappedKey, secret: &SecretData) -> Result<Vec<u8>> {
        self.0.data_keys.get_or(&(key.clone(), secret.clone()), || key_services::decrypt(&self.0.context, key, secret))
    }
}

impl Shared {
    fn serve(self: Arc<Self>, request: Request) {
        let result = catch_unwind(AssertUnwindSafe(|| self.get(&request)))
            .unwrap_or_else(|_| Err(failed("the download crashed, which is a fault of foresail")));
        let state = lock(&self.requests).insert(request, State::Finished(result.clone()));
        // Temporary folders go with the last client, which must not be this thread's: the process may end first.
        drop(self);
        if let Some(State::Running(waiting)) = state {
            waiting.into_iter().for_each(|done| done(result.clone()));
        }
    }

    fn get(&self, Request { location, access }: &Request) -> Result<Artifact> {
        let context = &self.context;
        match location {
            Location::Chart { url, name, version } => {
                let version = if version.is_empty() { "*" } else { version };
                if url.starts_with("oci://") {
                    self.registries.chart(context, url, name, version, access)
                } else {
                    self.helm.chart(context, url, name, version, access)
                }
            }
            Location::Oci { url, reference, layer_media_type } => {
                self.registries.artifact(context, url, reference, layer_media_type.as_deref(), access)
            }
            Location::Git { url, reference, recurse_submodules } => {
                self.remotes.artifact(context, url, reference, *recurse_submodules, access)
            }
            Location::Tags { url, filter } => self.registries.tags(context, url, filter, access),
            Location::Bucket { url, name, region, prefix } => {
                Bucket { context, name, region: region.as_deref(), access }.get(url, prefix.as_deref())
            }
            Location::File { url } => file::get(context, url, access),
        }
    }
}
