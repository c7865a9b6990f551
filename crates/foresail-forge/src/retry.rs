//! When to ask again.

use std::time::Duration;

use foresail_runtime::{Backoff, retry};
use http::HeaderMap;

use crate::error::Error;

/// How often a request is sent.
const ATTEMPTS: u32 = 5;
/// A limit that lasts longer than this is not waited out.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// Why one attempt failed.
pub(crate) enum Failure {
    /// It may pass. The text says what happened.
    Transient(Setback, String),
    Final(Error),
}

/// Makes `attempt` until it succeeds, fails for good, or has been made often enough. Errors name it as `request`.
pub(crate) fn retrying<T>(request: &str, attempt: impl FnMut() -> Result<T, Failure>) -> Result<T, Error> {
    let backoff = |failure: &Failure| match failure {
        Failure::Transient(setback, _) => Some(setback.backoff()),
        Failure::Final(_) => None,
    };
    let sleep = |_: &Failure, wait| {
        std::thread::sleep(wait);
        Ok(())
    };
    retry(attempt, backoff, sleep).map_err(|gave_up| match gave_up.error {
        Failure::Transient(_, cause) => Error::Unavailable { request: request.to_owned(), cause },
        Failure::Final(error) => error,
    })
}

/// As [`retrying`], for a request that must not arrive twice. After an uncertain failure, `find` looks whether it did.
pub(crate) fn creating<T>(
    request: &str,
    attempt: impl Fn() -> Result<T, Failure>,
    find: impl Fn() -> Result<Option<T>, Error>,
) -> Result<T, Error> {
    let mut may_exist = false;
    retrying(request, || {
        if may_exist && let Some(found) = find().map_err(Failure::Final)? {
            return Ok(found);
        }
        let result = attempt();
        may_exist |= matches!(result, Err(Failure::Transient(Setback::Uncertain, _)));
        result
    })
}

/// A failure that may pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Setback {
    /// A rate limit, which ends after this long if the forge says. The request was not carried out.
    Limited(Option<Duration>),
    /// A server error, or no answer. The request may have been carried out.
    Uncertain,
}

impl Setback {
    /// `now` is in seconds since 1970.
    pub(crate) fn of_reply(status: u16, headers: &HeaderMap, message: &str, now: u64) -> Option<Self> {
        let number = |name: &str| headers.get(name)?.to_str().ok()?.trim().parse::<u64>().ok();
        let is_spent = number("x-ratelimit-remaining") == Some(0);
        let until_reset =
            number("x-ratelimit-reset").filter(|_| is_spent).map(|reset| reset.saturating_sub(now).saturating_add(1));
        let told = number("retry-after").or(until_reset).map(Duration::from_secs);
        match status {
            429 => Some(Self::Limited(told)),
            403 if told.is_some() || is_spent || message.to_lowercase().contains("rate limit") => {
                Some(Self::Limited(told))
            }
            500..=599 => Some(Self::Uncertain),
            _ => None,
        }
    }

    fn backoff(self) -> Backoff {
        let backoff =
            |first_wait, asked_wait| Backoff { tries: ATTEMPTS, first_wait, asked_wait, longest_wait: LONGEST_WAIT };
        match self {
            Self::Limited(told) => backoff(Duration::from_secs(60), told),
            Self::Uncertain => backoff(Duration::from_millis(500), None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(status: u16, headers: &[(&'static str, &str)], message: &str) -> Vec<f32> {
        let headers: HeaderMap =
            headers.iter().map(|(name, value)| (http::HeaderName::from_static(name), value.parse().unwrap())).collect();
        let setback = Setback::of_reply(status, &headers, message, 1000);
        let mut waits = Vec::new();
        let note = |(): &(), wait: Duration| {
            waits.push(wait.as_secs_f32());
            Ok(())
        };
        assert!(retry(|| Err::<(), ()>(()), |()| setback.map(Setback::backoff), note).is_err());
        waits
    }

    #[test]
    fn each_kind_of_failure_has_its_waits() {
        let spent = |reset| [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", reset)];
        assert_eq!(waits(502, &[], ""), [0.5, 1.0, 2.0, 4.0]);
        assert_eq!(waits(429, &[("retry-after", "7")], ""), [7.0; 4]);
        assert_eq!(waits(403, &spent("1030"), ""), [31.0; 4]);
        assert!(waits(403, &spent("4000"), "").is_empty());
        assert_eq!(waits(403, &[], "You have exceeded a secondary rate limit"), [60.0, 120.0, 240.0]);
        assert!(
            waits(403, &[("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", "1030")], "Resource not accessible")
                .is_empty()
        );
        assert!(waits(422, &[], "").is_empty());
    }
}
