use std::path::PathBuf;

/// Why a git repository could not be read or written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GitError {
    /// Neither this folder nor one above it is a repository.
    #[error("`{}` is not in a git repository", .0.display())]
    NotARepository(PathBuf),
    /// `HEAD` names a branch that has no commit.
    #[error("the repository has no commits yet")]
    NoCommits,
    /// Nothing has this name.
    #[error("there is no branch, tag or commit `{0}` in this clone")]
    UnknownRevision(String),
    /// The commit is known by its hash, but was never fetched.
    #[error("`{revision}` is not in this clone, which may be shallow: run `git fetch origin {hash}`")]
    NotFetched {
        /// What was asked for.
        revision: String,
        /// The commit that is missing.
        hash: String,
    },
    /// The repository is damaged, or can't be read or written.
    #[error("git: {0}")]
    Storage(String),
}

impl GitError {
    pub(crate) fn storage(error: impl std::fmt::Display) -> Self {
        Self::Storage(error.to_string())
    }
}

/// What went wrong and why, on one line.
pub(crate) fn explain(error: &gix::Error) -> String {
    let mut causes: Vec<_> = error.iter_errors().map(ToString::to_string).collect();
    causes.dedup();
    causes.join(": ")
}

pub(crate) fn storage(error: gix::Error) -> GitError {
    GitError::Storage(explain(&error))
}
