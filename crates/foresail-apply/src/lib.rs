//! Applies a cluster's releases as helm-controller would, and stores them as Helm does.
//!
//! An [`Api`] is the connection. [`with_lease`] makes a run the only one, and inside it [`reconcile`] walks a
//! [`Subject`] with the engine's live mode, applies what has changed and gives a [`Report`]. Without the Lease the
//! connection refuses every write, which is how a dry run is kept dry.
//!
//! All calls block. Each release has a thread of its own, on which it is resolved, rendered and applied once those that
//! it waits for are. The crate knows nothing of git or a terminal.

mod api;
mod error;
mod guard;
mod json;
mod kustomization;
mod lease;
mod lineage;
mod live;
mod objects;
mod outcome;
mod release;
mod run;
mod settings;
mod sops;
#[cfg(test)]
mod stored_formats;

pub use api::Api;
pub use error::RunError;
pub use guard::Halt;
pub use lease::with_lease;
pub use objects::difference::ObjectChange;
pub use outcome::{Effect, Outcome, Progress, Report};
pub use run::{Subject, reconcile};
pub use settings::{Settings, Shard};
pub use sops::AgeKeys;

/// 32 hex digits of a SHA-256.
fn digest(text: &str) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(text)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
