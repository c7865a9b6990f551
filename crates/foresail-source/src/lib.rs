//! Commits as trees, and fetching from git, Helm repositories, OCI registries and buckets. No program is started but
//! the credential helpers that the user's own Docker settings name.
//!
//! A [`Repository`] is the git repository under review: it gives each [`Commit`], and the work tree, as a tree of
//! files. A [`Client`] gets everything that is elsewhere, within a [`Policy`], and keeps it in a [`Cache`].
//!
//! ```no_run
//! use foresail_source::{Client, Options, Repository};
//! use foresail_tree::TreePath;
//!
//! let repository = Repository::discover(".".as_ref())?;
//! let before = repository.resolve("HEAD~1")?.tree().read(&TreePath::new("apps/cart.yaml")?)?;
//! let tags = Client::new(Options::default()).tags("registry.example/shop/cart")?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bucket;
mod cache;
mod client;
mod cloud;
mod context;
mod credentials;
mod digest;
mod expiring;
mod file;
mod git;
mod helm;

mod key_services;
mod net;
mod oci;
mod options;
mod policy;
mod signature;
mod versions;
mod workers;

use foresail_flux::fetch::FetchError;

pub use self::cache::{Cache, Results, Usage};
pub use self::client::Client;
pub use self::git::{Commit, GitError, Repository};
pub use self::options::{Environment, Event, Options, Progress};
pub use self::policy::Policy;

type Result<T> = std::result::Result<T, FetchError>;

fn failed(cause: impl ToString) -> FetchError {
    FetchError::Failed(cause.to_string())
}

fn unreachable(cause: impl ToString) -> FetchError {
    FetchError::Unreachable(cause.to_string())
}
