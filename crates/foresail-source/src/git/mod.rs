//! Git repositories, here and elsewhere.

mod commit_tree;
mod error;
mod repository;
mod store;
mod work_tree;
mod write;

pub use error::GitError;
pub use repository::{Commit, Repository};
