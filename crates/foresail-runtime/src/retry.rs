use std::time::Duration;

/// How a failure that may pass is waited out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Backoff {
    /// How many tries it deserves in all.
    pub tries: u32,
    /// The wait after the first try. Each further one is twice as long.
    pub first_wait: Duration,
    /// What the server has asked for, which takes the place of that.
    pub asked_wait: Option<Duration>,
    /// A longer wait is not made, and ends the tries.
    pub longest_wait: Duration,
}

impl Backoff {
    /// One whose waits only double.
    pub const fn new(tries: u32, first_wait: Duration) -> Self {
        Self { tries, first_wait, asked_wait: None, longest_wait: Duration::MAX }
    }
}

/// Why [`retry`] has no result.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GaveUp<E> {
    /// The last failure.
    pub error: E,
    /// How many tries were made.
    pub tries: u32,
    /// The wait that was too long, if that is the reason.
    pub refused_wait: Option<Duration>,
}

/// Calls `attempt` until it succeeds, or fails in a way for which `backoff` has no further try.
///
/// `sleep` is given each failure that is waited out, and how long. It may end the tries with an error of its own.
pub fn retry<T, E>(
    mut attempt: impl FnMut() -> Result<T, E>,
    backoff: impl Fn(&E) -> Option<Backoff>,
    mut sleep: impl FnMut(&E, Duration) -> Result<(), E>,
) -> Result<T, GaveUp<E>> {
    let mut tries = 0;
    loop {
        tries += 1;
        let error = match attempt() {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let give_up = |error, refused_wait| GaveUp { error, tries, refused_wait };
        let Some(backoff) = backoff(&error) else { return Err(give_up(error, None)) };
        let wait = backoff.asked_wait.unwrap_or(backoff.first_wait.saturating_mul(2u32.saturating_pow(tries - 1)));
        if wait > backoff.longest_wait {
            return Err(give_up(error, Some(wait)));
        }
        if tries >= backoff.tries {
            return Err(give_up(error, None));
        }
        sleep(&error, wait).map_err(|error| give_up(error, None))?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_until_the_tries_or_the_patience_end() {
        let seconds = Duration::from_secs;
        let usual = Backoff::new(4, seconds(1));
        let cases: [(_, &[u64], _); 4] = [
            (None, &[], None),
            (Some(usual), &[1, 2, 4], None),
            (Some(Backoff { asked_wait: Some(seconds(7)), ..usual }), &[7, 7, 7], None),
            (Some(Backoff { longest_wait: seconds(3), ..usual }), &[1, 2], Some(seconds(4))),
        ];
        for (backoff, expected, refused_wait) in cases {
            let mut waits = Vec::new();
            let note = |(): &(), wait: Duration| {
                waits.push(wait.as_secs());
                Ok(())
            };
            let result = retry(|| Err::<(), ()>(()), |()| backoff, note);
            assert_eq!(waits, expected);
            assert_eq!(result, Err(GaveUp { error: (), tries: expected.len() as u32 + 1, refused_wait }));
        }
    }
}
