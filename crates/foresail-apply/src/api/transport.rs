//! One request to the API server, tried again while its failure looks transient.

use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use foresail_runtime::{Backoff, retry};
use http::{HeaderValue, header};
use kube::core::Status;
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::error::{Error, Result};
use crate::guard::Guard;
use crate::refusal::Cause;

const TRIES: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// Above the API server's own limit of a minute, so that its explanation arrives first.
const TIMEOUT: Duration = Duration::from_secs(70);
const USER_AGENT: &str = concat!("foresail/", env!("CARGO_PKG_VERSION"));

pub(super) struct Transport {
    client: kube::Client,
    runtime: &'static Runtime,
    pub guard: Arc<Guard>,
    requests: AtomicU64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    /// It leaves the cluster as it is.
    None,
    /// It needs the Lease.
    Write,
    /// It is about the Lease: tried once, and given up after this long.
    Lease(Duration),
}

pub(super) struct Call<'a> {
    pub request: http::Request<Vec<u8>>,
    pub effect: Effect,
    pub user: Option<&'a str>,
    /// What a message calls it.
    pub attempt: String,
}

/// Of one try.
struct Failure {
    error: Error,
    /// How long the server asks to be left alone.
    retry_after: Option<Duration>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, retry_after: None }
    }
}

impl Transport {
    pub(super) fn connect() -> Result<Self> {
        #[expect(deprecated, reason = "the other provider needs cmake to build")]
        drop(rustls::crypto::ring::default_provider().install_default());
        let runtime = runtime()?;
        let client = runtime.block_on(async {
            let mut config = configuration().await?;
            // A write that is tried again must pass the guard again.
            config.default_retry = false;
            kube::Client::try_from(config).map_err(|error| Error::Configuration(error.to_string()))
        })?;
        Ok(Self::new(client, runtime))
    }

    pub(super) fn of_client(client: kube::Client) -> Result<Self> {
        Ok(Self::new(client, runtime()?))
    }

    fn new(client: kube::Client, runtime: &'static Runtime) -> Self {
        Self { client, runtime, guard: Arc::default(), requests: AtomicU64::new(0) }
    }

    pub(super) fn namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub(super) fn requests(&self) -> u64 {
        self.requests.load(Ordering::Relaxed)
    }

    pub(super) fn halt_on_signals(&self, give_up: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        let _entered = self.runtime.enter();
        self.runtime.spawn(super::signals::watch(self.guard.clone(), give_up)?);
        Ok(())
    }

    pub(super) fn send(&self, call: &Call) -> Result<Value> {
        let (tries, timeout) = if let Effect::Lease(timeout) = call.effect { (1, timeout) } else { (TRIES, TIMEOUT) };
        let attempt = || {
            if call.effect == Effect::Write {
                self.guard.check_exclusive()?;
            }
            self.runtime.block_on(async {
                let late = |_| Error::Unreachable(format!("no answer within {timeout:?}"));
                tokio::time::timeout(timeout, self.exchange(call)).await.map_err(late)?
            })
        };
        let backoff = |failure: &Failure| {
            let asked_wait = failure.retry_after.map(|wait| wait.min(LONGEST_PAUSE));
            is_worth_repeating(&failure.error).then_some(Backoff { asked_wait, ..Backoff::new(tries, FIRST_PAUSE) })
        };
        retry(attempt, backoff, |_, wait| Ok(self.guard.sleep(wait)?)).map_err(|gave_up| gave_up.error.error)
    }

    async fn exchange(&self, call: &Call<'_>) -> std::result::Result<Value, Failure> {
        let request = call.request().map_err(|error| Error::Invalid(format!("can't {}: {error}", call.attempt)))?;
        self.requests.fetch_add(1, Ordering::Relaxed);
        let (head, body) = self.client.send(request).await.map_err(unreachable)?.into_parts();
        let seconds = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());

        let body = serde_json::from_slice::<Value>(&body.collect_bytes().await.map_err(unreachable)?);
        if head.status.is_success() {
            return Ok(body.map_err(|_| Error::Unreachable("its answer is not JSON".into()))?);
        }
        // What a proxy answers in the server's place is no `Status`.
        let status: Status = body.and_then(serde_json::from_value).unwrap_or_default();
        let code = head.status.as_u16();
        let error = Error::Refused {
            attempt: call.attempt.clone(),
            code,
            cause: Cause::of(code, &status),
            message: if status.message.is_empty() { head.status.to_string() } else { status.message },
        };
        Err(Failure { error, retry_after: seconds.map(Duration::from_secs) })
    }
}

fn runtime() -> Result<&'static Runtime> {
    foresail_runtime::runtime().map_err(|error| Error::Configuration(error.to_string()))
}

/// A `KUBECONFIG` that can't be read must not fall back on the pod's own cluster.
async fn configuration() -> Result<kube::Config> {
    let config = match std::env::var_os("KUBECONFIG").filter(|path| !path.is_empty()) {
        Some(_) => kube::Config::from_kubeconfig(&Default::default()).await.map_err(|error| error.to_string()),
        None => kube::Config::infer().await.map_err(|error| error.to_string()),
    };
    // What follows the first line may quote the file, tokens included.
    config.map_err(|message| Error::Configuration(message.lines().next().unwrap_or_default().to_owned()))
}

impl Call<'_> {
    fn request(&self) -> http::Result<http::Request<kube::client::Body>> {
        let mut request = self.request.clone().map(Into::into);
        let headers = request.headers_mut();
        headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("application/json"));
        headers.insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
        if let Some(user) = self.user {
            headers.insert("impersonate-user", user.try_into()?);
        }
        Ok(request)
    }
}

fn is_worth_repeating(error: &Error) -> bool {
    error.is_transient() && !matches!(error, Error::Halted(_)) && error.refusal_cause() != Some(Cause::AlreadyExists)
}

fn unreachable(error: kube::Error) -> Error {
    let deepest = std::iter::successors(error.source(), |&cause| cause.source()).last();
    Error::Unreachable(deepest.map_or_else(|| error.to_string(), ToString::to_string))
}
