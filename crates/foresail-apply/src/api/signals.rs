//! SIGTERM and SIGINT.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use crate::guard::Guard;
use crate::halt::Halt;

/// How long a halted run may take to end. Kubernetes kills a pod after 30 seconds.
const GRACE: Duration = Duration::from_secs(20);

/// Listens from now on, which needs a runtime to be entered. A download doesn't heed the guard, hence `give_up`.
pub(super) fn watch(guard: Arc<Guard>, give_up: impl FnOnce()) -> io::Result<impl Future<Output = ()>> {
    let mut signals = Signals::new()?;
    Ok(async move {
        signals.next().await;
        guard.halt(Halt::Signal);
        _ = tokio::time::timeout(GRACE, signals.next()).await;
        give_up();
    })
}

#[cfg(unix)]
struct Signals(tokio::signal::unix::Signal, tokio::signal::unix::Signal);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self(signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?))
    }

    async fn next(&mut self) {
        tokio::select! {
            Some(()) = self.0.recv() => {}
            Some(()) = self.1.recv() => {}
            else => std::future::pending().await,
        }
    }
}

#[cfg(not(unix))]
struct Signals;

#[cfg(not(unix))]
impl Signals {
    fn new() -> io::Result<Self> {
        Ok(Self)
    }

    async fn next(&mut self) {
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending().await
        }
    }
}
