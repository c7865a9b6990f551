//! Talks to the CI system that runs a review, and to the forge that hosts the pull request.
//!
//! A [`Ci`] is the job that we are a step of: the [`Event`] that started it, and its outputs, summary and annotations.
//! A [`Forge`] is where the repository lives: its links, the size of its comments and its Markdown [`Dialect`]. With a
//! token it gives a [`Client`], which keeps one [`Comment`] up to date, puts [`Note`]s on lines, and opens a
//! [`Proposal`] as a pull request. Its calls block, so make them outside any async runtime.
//!
//! ```no_run
//! use foresail_forge::{Comment, Event, ci_from_env};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ci = ci_from_env()?;
//! if let Event::PullRequest { pull_request, .. } = ci.event() {
//!     let client = ci.forge().connect(reqwest::Client::new())?;
//!     let comment = Comment { key: &"prod".parse()?, run: ci.run(), body: "Nothing changes.", is_news: true };
//!     client.post(pull_request, comment)?;
//! }
//! ci.set_outputs(&[("verdict", "none".to_owned())])?;
//! # Ok(())
//! # }
//! ```
//!
//! Another forge is a folder beside `github`, which `environment.rs` chooses. It implements [`Ci`], [`Forge`] and the
//! few requests of `Api`. Markers, the order of racing runs, finding a line in a patch and retries are shared.
//!
//! Nothing here knows Kubernetes or what a diff is: bodies arrive as finished Markdown.

mod api;
mod ci;
mod client;
mod comment;
mod environment;
mod error;
mod forge;
pub mod github;
pub mod log;
mod marker;
mod notes;
mod patch;
mod pull_request;
mod retry;

pub use ci::{Annotation, Ci, Event, Level};
pub use client::Client;
pub use comment::{Comment, Posted};
pub use environment::{ci_from_env, forge_from_env, review_pipeline};
pub use error::Error;
pub use forge::{Dialect, Forge, Pipeline, PipelineOptions, UNKNOWN_ACTION};
pub use marker::Key;
pub use notes::Note;
pub use patch::Side;
pub use pull_request::{Proposal, Proposed, PullRequest, RunHead};

type Result<T> = std::result::Result<T, Error>;

/// An environment variable. A runner sets an input that was not given to nothing.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
