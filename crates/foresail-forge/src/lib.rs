//! Talks to the CI system that runs a review, and to the forge that hosts the pull request.
//!
//! A [`Ci`] is the job that we are a step of: the [`Event`] that started it, and its outputs, summary and annotations.
//! A [`Forge`] is where the repository lives: its links and the size of its comments. With a
//! token it gives a [`Client`], which keeps one [`Comment`] up to date, puts [`Note`]s on lines, and opens a
//! [`Proposal`] as a pull request. Its calls block, so make them outside any async runtime.
//!
//! ```no_run
//! use foresail_forge::{Comment, Event, ForgeKind};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ci = ForgeKind::from_env().ci()?;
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
//! Another forge is a folder beside `github`, `gitea` and `gitlab`, which `environment.rs` chooses. It implements [`Ci`], [`Forge`] and the
//! few requests of `Api`. Markers, the order of racing runs, finding a line in a patch and retries are shared.
//!
//! Nothing here knows Kubernetes or what a diff is: bodies arrive as finished Markdown.

mod actions;
mod api;
mod ci;
mod client;
mod comment;
mod environment;
mod error;
mod forge;
mod gitea;
pub mod github;
mod gitlab;
pub mod log;
mod marker;
mod notes;
mod patch;
mod pipeline;
mod pull_request;
mod rest;
mod retry;
mod review;

pub use ci::{Annotation, Ci, Event, Level};
pub use client::Client;
pub use comment::{Comment, Posted};
pub use error::Error;
pub use forge::{Forge, ForgeKind};
pub use marker::Key;
pub use notes::Note;
pub use patch::Side;
pub use pipeline::{Pipeline, PipelineOptions, UNKNOWN_ACTION};
pub use pull_request::{ACCEPTED_LABEL, Proposal, Proposed, PullRequest, RunHead};

type Result<T> = std::result::Result<T, Error>;

/// An environment variable. A runner sets an input that was not given to nothing.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
