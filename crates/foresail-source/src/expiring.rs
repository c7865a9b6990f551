//! Tokens, which are asked for once and again when they run out.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foresail_runtime::{Memo, lock};

use crate::Result;

/// A token is renewed this long before its end, so that it lasts through the request that it is for.
const MARGIN: Duration = Duration::from_secs(60);

/// A failure holds this long, so that a hundred downloads don't each wait for one service that is down.
const FAILURE_LIFETIME: Duration = Duration::from_secs(30);

struct Kept<T> {
    result: Result<T>,
    since: Instant,
    lifetime: Duration,
}

type Slot<T> = Arc<Mutex<Option<Kept<T>>>>;

pub(crate) struct Expiring<T>(Memo<String, Slot<T>>);

impl<T> Default for Expiring<T> {
    fn default() -> Self {
        Self(Memo::default())
    }
}

impl<T: Clone> Expiring<T> {
    /// The token called `name`. `renew` gives a new one, and how long that lasts.
    pub(crate) fn get(&self, name: &str, renew: impl FnOnce() -> Result<(T, Duration)>) -> Result<T> {
        let slot = self.0.get_or(&name.to_owned(), Slot::default);
        let mut kept = lock(&slot);
        kept.take_if(|kept| kept.since.elapsed() >= kept.lifetime);
        let renewed = || {
            let answer = renew();
            let lifetime = answer.as_ref().map_or(FAILURE_LIFETIME, |(_, lifetime)| lifetime.saturating_sub(MARGIN));
            Kept { result: answer.map(|(token, _)| token), since: Instant::now(), lifetime }
        };
        kept.get_or_insert_with(renewed).result.clone()
    }
}
