//! Git repositories, here and elsewhere.

mod commit_tree;
mod error;
mod loose;
mod remote;
mod repository;
mod store;
mod work_tree;
mod write;

pub use error::GitError;
pub(crate) use remote::{Remotes, fetch_from_origin};
pub use repository::{Commit, Repository};
