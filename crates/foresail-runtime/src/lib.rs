//! How foresail waits: for a server, for another try, and for work that another thread has begun. It knows nothing of
//! what is waited for.
//!
//! All of foresail is blocking code on plain threads. Only transfers are async, and they run on the one `runtime`,
//! which needs the feature `tokio`. [`retry`] repeats what fails for a passing reason, and a [`Memo`] does a piece of
//! work once for all threads.
//!
//! ```
//! use std::time::Duration;
//!
//! use foresail_runtime::{Backoff, retry};
//!
//! let mut answers = [Err(503), Ok("ready")].into_iter();
//! let backoff = Backoff::new(3, Duration::from_millis(1));
//! let answer = retry(
//!     || answers.next().unwrap_or(Err(404)),
//!     |status| (*status == 503).then_some(backoff),
//!     |_status, wait| Ok(std::thread::sleep(wait)),
//! );
//! assert_eq!(answer, Ok("ready"));
//! ```

#[cfg(feature = "tokio")]
mod executor;
mod memo;
mod retry;

#[cfg(feature = "tokio")]
pub use executor::runtime;
pub use memo::{Memo, lock};
pub use retry::{Backoff, GaveUp, retry};
