//! Comments, reviews and pull requests on GitHub, and the Actions runner's files.
//!
//! A [`GitHub`] is one repository's API, with retries. It keeps a [`Comment`] up to date, puts [`Note`]s on the lines
//! of a pull request, and opens a [`Proposal`] as one. Its calls block, so make them outside any async runtime.
//! [`actions`] reads the event that started a job and writes what the runner reads.
//!
//! Nothing here knows what a diff is: bodies arrive as finished Markdown.

pub mod actions;
mod client;
mod comment;
mod error;
mod marker;
mod patch;
mod proposal;
mod pulls;
mod retry;
mod review;

pub use client::{Connection, GitHub};
pub use comment::{Comment, MAX_BODY, Posted};
pub use error::Error;
pub use marker::Key;
pub use patch::Side;
pub use proposal::{Proposal, Proposed};
pub use review::Note;

type Result<T> = std::result::Result<T, Error>;
