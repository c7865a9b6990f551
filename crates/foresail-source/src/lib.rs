//! Commits as trees, and fetching from git, Helm repositories and OCI registries.
//!
//! A [`Repository`] is the git repository under review: it gives each [`Commit`], and the work tree, as a tree of
//! files. No program is ever started.

mod git;

pub use git::{Commit, GitError, Repository};
