//! Applies a cluster's releases as helm-controller would, and stores them as Helm does. It knows nothing of git or of
//! a terminal.
//!
//! An [`Api`] is the connection. [`with_lease`] makes a run the only one, and inside it [`reconcile`] applies a
//! [`Subject`] and gives a [`Report`]. Without the Lease the connection refuses every write, which is how a dry run is
//! kept dry. [`status`], [`suspend`] and [`resume`] need no repository. All calls block.
//!
//! ```no_run
//! use foresail_apply::{Api, Report, RunError, Settings, Subject, reconcile, with_lease};
//!
//! fn apply(subject: Subject) -> Result<Report, RunError> {
//!     let api = Api::connect()?;
//!     let settings = Settings::default();
//!     with_lease(&api, &settings, &|_| {}, |log| reconcile(&api, &settings, subject, log, &|_| {}))?
//! }
//! ```
//!
//! Two rules hold throughout.
//!
//! - **Authority comes from git, or from the ledger** (`ledger`). Helm's records lie where tenants may write, so
//!   nothing is created, changed or deleted on their word alone (`release`).
//! - **Data goes only by leave** (`leave`).
//!
//! A run observes, plans and executes. `run` does the reading and the writing. What to do is decided by pure functions
//! over plain data, which are tested with no server: `plan` for the ledger's upkeep and for pruning, and
//! `release::step` for one release.

mod api;
mod condition;
mod digest;
mod error;
mod guard;
mod halt;
mod installation;
mod json;
mod kustomization;
mod lease;
mod leave;
mod ledger;
mod lineage;
mod live;
pub mod monitor;
mod objects;
mod outcome;
mod plan;
mod refusal;
mod release;
mod run;
mod run_log;
mod settings;
mod sops;
mod status;
#[cfg(test)]
mod stored_formats;

pub use api::Api;
pub use error::RunError;
pub use halt::Halt;
pub use lease::with_lease;
pub use objects::difference::ObjectChange;
pub use outcome::{Effect, Outcome, Progress, Report};
pub use run::{Subject, reconcile};
pub use run_log::{LastRun, RunLog};
pub use settings::Settings;
pub use sops::AgeKeys;
pub use status::{Status, StatusItem, Switched, resume, status, suspend};
