//! One request, through its redirects and retries.

use std::io::Read;
use std::time::Duration;

use foresail_flux::fetch::FetchError;
use foresail_runtime::{Backoff, GaveUp, retry};
use reqwest::header::{ACCEPT_ENCODING, AUTHORIZATION};
use reqwest::{Method, RequestBuilder, StatusCode};
use url::Url;

use super::{Call, Network, Reply, runtime, show};
use crate::{Event, Policy, Result, failed};

const MAX_REDIRECTS: usize = 10;
const MAX_TRIES: u32 = 4;
/// Waiting for a silent server is slow, so it gets fewer.
pub(super) const MAX_TRIES_WHEN_SILENT: u32 = 2;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);
/// A whole transfer may take this many times the timeout, so that a trickle ends too.
const TIMEOUTS_PER_TRANSFER: u32 = 20;

/// Why a try failed, and how many tries such a failure deserves in all.
struct Setback {
    cause: String,
    tries: u32,
    retry_after: Option<Duration>,
    is_timeout: bool,
    /// Whether the server is at fault, and not the request.
    is_outage: bool,
}

impl From<FetchError> for Setback {
    fn from(error: FetchError) -> Self {
        let is_outage = matches!(error, FetchError::Unreachable(_));
        Self { cause: error.to_string(), tries: 1, retry_after: None, is_timeout: false, is_outage }
    }
}

impl Network {
    pub(crate) fn send(&self, call: &Call<'_>) -> Result<Reply> {
        let backoff = |setback: &Setback| {
            let usual = Backoff::new(setback.tries, self.options.backoff);
            Some(Backoff { asked_wait: setback.retry_after, longest_wait: MAX_RETRY_AFTER, ..usual })
        };
        let sleep = |setback: &Setback, wait| {
            self.report(Event::Retrying { cause: &setback.cause, wait });
            std::thread::sleep(wait);
            Ok(())
        };
        retry(|| self.follow(call), backoff, sleep).map_err(|GaveUp { error, tries, refused_wait }| {
            let cause = error.cause;
            let kind = if error.is_outage { FetchError::Unreachable } else { FetchError::Failed };
            kind(match refused_wait {
                Some(wait) => format!("{cause}, and asks to wait {} seconds", wait.as_secs()),
                None if tries > 1 => format!("{cause} ({tries} tries)"),
                None => cause,
            })
        })
    }

    /// For a request that may well fail.
    pub(crate) fn send_once(&self, call: &Call<'_>) -> Result<Reply> {
        self.follow(call).map_err(|setback| failed(setback.cause))
    }

    fn follow(&self, call: &Call<'_>) -> std::result::Result<Reply, Setback> {
        let mut url = checked(&self.options.policy, call.url.clone())?;
        for _ in 0..=MAX_REDIRECTS {
            let reply = self.exchange(call, url)?;
            if matches!(reply.status.as_u16(), 408 | 429 | 500 | 502..=504 | 520..=524) {
                let retry_after =
                    reply.header("retry-after").and_then(|text| retry_after(text, jiff::Timestamp::now()));
                let cause = reply.describe();
                return Err(Setback { cause, tries: MAX_TRIES, retry_after, is_timeout: false, is_outage: true });
            }
            match reply.header("location").filter(|_| reply.status.is_redirection()) {
                // A body may hold a credential too.
                Some(_) if call.method == Method::POST || call.is_signed => return Err(failed(reply.describe()).into()),
                Some(location) => url = redirect(&self.options.policy, &reply.url, location)?,
                None => return Ok(reply),
            }
        }
        Err(failed(format!("{} redirects more than {MAX_REDIRECTS} times", show(&call.url))).into())
    }

    fn exchange(&self, call: &Call<'_>, url: Url) -> std::result::Result<Reply, Setback> {
        let client = self.client(call.login.tls_for(&url), call.login.proxy.as_ref())?;
        let mut request =
            client.request(call.method.clone(), url.clone()).timeout(self.options.timeout * TIMEOUTS_PER_TRANSFER);
        for (name, value) in &call.headers {
            request = request.header(name, value);
        }
        let authorization = call.login.authorization_for(&url)?;
        let logged_in = authorization.is_some() || call.is_signed;
        if let Some(authorization) = authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        if call.gzip {
            request = request.header(ACCEPT_ENCODING, "gzip");
        }
        if call.method == Method::POST {
            request = request.body(call.body.clone());
        }
        let mut reply = runtime()?.block_on(async {
            let turn = self.turn(url.authority()).await?;
            let received = receive(request, &url, call.limit).await;
            match &received {
                Err(setback) if setback.is_timeout => turn.note_timeout(url.path()),
                _ => turn.note_answer(),
            }
            received.map(|reply| Reply { logged_in, ..reply })
        })?;
        if call.gzip && !reply.body.is_empty() && reply.header("content-encoding") == Some("gzip") {
            let unpacked = unpack(&reply.body, call.limit);
            reply.body = unpacked
                .map_err(|error| failed(format!("{} is damaged: {error}", show(&url))))?
                .ok_or_else(|| too_large(&url, call.limit))?;
        }
        Ok(reply)
    }
}

async fn receive(request: RequestBuilder, url: &Url, limit: u64) -> std::result::Result<Reply, Setback> {
    let mut response = request.send().await.map_err(|error| setback(url, "can't reach", &error))?;
    let status = response.status();
    let mut body = Vec::new();
    if status.is_success() && status != StatusCode::NO_CONTENT {
        let announced = response.content_length().unwrap_or(0);
        if announced > limit {
            return Err(too_large(url, limit).into());
        }
        body.reserve(announced as usize);
        while let Some(chunk) = response.chunk().await.map_err(|error| setback(url, "was cut off from", &error))? {
            if (body.len() + chunk.len()) as u64 > limit {
                return Err(too_large(url, limit).into());
            }
            body.extend_from_slice(&chunk);
        }
    }
    Ok(Reply { url: url.clone(), status, headers: response.headers().clone(), body, logged_in: false })
}

fn too_large(url: &Url, limit: u64) -> FetchError {
    failed(format!("{} is larger than the limit of {} MiB", show(url), limit >> 20))
}

/// `None` if it unpacks to more than `limit` bytes.
fn unpack(packed: &[u8], limit: u64) -> std::io::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    let size = flate2::read::MultiGzDecoder::new(packed).take(limit + 1).read_to_end(&mut body)?;
    Ok((size as u64 <= limit).then_some(body))
}

/// `url` if it may be asked, less its user and password: only a `Login` says where a credential goes.
fn checked(policy: &Policy, mut url: Url) -> Result<Url> {
    policy.check_url(&url)?;
    _ = (url.set_username(""), url.set_password(None));
    Ok(url)
}

fn redirect(policy: &Policy, from: &Url, location: &str) -> Result<Url> {
    let target = from.join(location).map_err(failed).and_then(|target| checked(policy, target));
    target.map_err(|error| failed(format!("{} redirects, but {error}", show(from))))
}

fn setback(url: &Url, what: &str, error: &reqwest::Error) -> Setback {
    let url = show(url);
    let cause = root_cause(error);
    let (cause, tries) = if error.is_timeout() {
        (format!("{url} timed out"), MAX_TRIES_WHEN_SILENT)
    } else {
        // Another try changes nothing for an address that the policy forbids, an unknown host or a bad certificate.
        let lasting = causes(error).any(|cause| cause.is::<FetchError>() || is_about_a_certificate(cause));
        (format!("{what} {url}: {cause}"), if lasting { 1 } else { MAX_TRIES })
    };
    let is_forbidden = causes(error).any(|cause| matches!(cause.downcast_ref(), Some(FetchError::Failed(_))));
    Setback { cause, tries, retry_after: None, is_timeout: error.is_timeout(), is_outage: !is_forbidden }
}

/// rustls' error arrives inside `io::Error`s, whose `source` passes over what they wrap.
fn is_about_a_certificate(cause: &(dyn std::error::Error + 'static)) -> bool {
    match cause.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref) {
        Some(wrapped) => is_about_a_certificate(wrapped),
        None => matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_))),
    }
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(std::error::Error::source(error), |cause| cause.source())
}

/// reqwest's own text is left out, since it quotes the address with its query.
fn root_cause(error: &reqwest::Error) -> String {
    causes(error).last().map_or_else(|| "the request failed".to_owned(), ToString::to_string)
}

/// Seconds, or a date.
fn retry_after(text: &str, now: jiff::Timestamp) -> Option<Duration> {
    text.trim().parse().map(Duration::from_secs).ok().or_else(|| {
        let then = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(then.duration_since(now).try_into().unwrap_or_default())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_is_held_to_the_policy() {
        let from = Url::parse("https://charts.example/a/index.yaml").unwrap();
        let follow = |location| redirect(&Policy::default(), &from, location).map(String::from);
        assert_eq!(follow("../b").unwrap(), "https://charts.example/b");
        assert_eq!(follow("https://me:secret@other.example/").unwrap(), "https://other.example/");
        assert!(follow("http://169.254.0.1/").unwrap_err().to_string().contains("link-local"));
        assert!(follow("file:///index.yaml").is_err());
    }

    #[test]
    fn the_timeouts_are_those_of_the_manual() {
        let timeout = crate::Options::default().timeout;
        assert_eq!((timeout, timeout * TIMEOUTS_PER_TRANSFER), (Duration::from_secs(30), Duration::from_mins(10)));
    }

    #[test]
    fn a_compressed_answer_may_unpack_to_the_limit() {
        let mut packed = Vec::new();
        flate2::read::GzEncoder::new(&[0; 1000][..], flate2::Compression::fast()).read_to_end(&mut packed).unwrap();
        assert_eq!([1000, 999].map(|limit| unpack(&packed, limit).unwrap()), [Some(vec![0; 1000]), None]);
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2026-01-02T03:04:05Z".parse().unwrap();
        for (text, seconds) in [("7", 7), ("Fri, 02 Jan 2026 03:04:15 GMT", 10), ("Fri, 02 Jan 2026 03:00:00 GMT", 0)] {
            assert_eq!(retry_after(text, now), Some(Duration::from_secs(seconds)));
        }
        assert_eq!(retry_after("soon", now), None);
    }
}
