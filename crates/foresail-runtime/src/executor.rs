use std::io;
use std::sync::OnceLock;

use tokio::runtime::{Builder, Runtime};

/// The runtime that drives all transfers, started on first use.
///
/// A pooled connection works only while the runtime that opened it runs, and a look-up of a host's name can't be
/// cancelled. So there is just this one, and it is never shut down.
pub fn runtime() -> Result<&'static Runtime, &'static io::Error> {
    static RUNTIME: OnceLock<io::Result<Runtime>> = OnceLock::new();
    let start = || Builder::new_multi_thread().worker_threads(2).thread_name("network").enable_all().build();
    RUNTIME.get_or_init(start).as_ref()
}
