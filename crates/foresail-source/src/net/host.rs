//! Taking turns at a host, and giving up on one that has stopped answering.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foresail_runtime::lock;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const REQUESTS_AT_ONCE: usize = 8;

pub(crate) struct Host {
    turns: Arc<Semaphore>,
    /// How long one request is waited for, with all its tries.
    patience: Duration,
    /// The path of the first request that timed out since the host last answered, and when it was sent.
    unanswered: Mutex<Option<(String, Instant)>>,
}

/// Leave to send one request.
pub(crate) struct Turn {
    host: Arc<Host>,
    start: Instant,
    _permit: OwnedSemaphorePermit,
}

impl Host {
    pub(super) fn new(patience: Duration) -> Self {
        Self { turns: Arc::new(Semaphore::new(REQUESTS_AT_ONCE)), patience, unanswered: Mutex::default() }
    }

    /// Waits until it is busy with few enough of our requests. None once it is given up on.
    pub(super) async fn turn(self: Arc<Self>) -> Option<Turn> {
        let permit = self.turns.clone().acquire_owned().await.ok()?;
        Some(Turn { host: self, start: Instant::now(), _permit: permit })
    }
}

impl Turn {
    pub(crate) fn note_answer(&self) {
        *lock(&self.host.unanswered) = None;
    }

    /// One file that hangs says nothing of the others. But if a second hangs too, and nothing has been answered for as
    /// long as one request is waited for, each further one would only add that wait to the run.
    pub(crate) fn note_timeout(&self, path: &str) {
        let mut unanswered = lock(&self.host.unanswered);
        let (first, since) = unanswered.get_or_insert_with(|| (path.to_owned(), self.start));
        if first != path && since.elapsed() >= self.host.patience {
            self.host.turns.close();
        }
    }
}
