//! Why a call could not be carried out.

use std::path::PathBuf;

use crate::pattern::Pattern;
use crate::summary::Summary;
use crate::text::did_you_mean;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a call could not be carried out. No message names a flag: the variants say which setting is at fault.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The call had found problems before it was stopped, and they may be the reason.
    #[error("{cause}")]
    Stopped {
        /// What it had found.
        summary: Box<Summary>,
        /// What stopped it.
        cause: Box<Self>,
    },
    /// `foresail.yaml` or a file of stand-ins is not valid.
    #[error("{file}{}: {message}", line.map(|line| format!(":{line}")).unwrap_or_default())]
    InvalidFile {
        /// Its name.
        file: String,
        /// The line, from 1.
        line: Option<usize>,
        /// What is wrong there.
        message: String,
    },
    /// One of [`Settings::entries`](crate::Settings::entries) is not in the repository.
    #[error("`{}` is outside the repository at `{}`", entry.display(), root.display())]
    EntryOutside {
        /// As it was given.
        entry: PathBuf,
        /// The repository's root.
        root: PathBuf,
    },
    /// The entry of a remote repository is no path in one.
    #[error("the entry is a path in the repository")]
    RemoteEntry(#[source] foresail_tree::Error),
    /// The call is for one cluster, and the repository has these.
    #[error("name the one cluster to apply; the repository has: {}", .0.join(", "))]
    WhichCluster(Vec<String>),
    /// One of [`Settings::only`](crate::Settings::only) matches no release and no Kustomization.
    #[error("`{pattern}` matches nothing{}", did_you_mean(meant.as_ref()))]
    NoMatch {
        /// Which.
        pattern: Pattern,
        /// The name that was probably meant.
        meant: Option<String>,
    },
    /// No cluster has the release that is to be explained.
    #[error("there is no HelmRelease `{pattern}`{}", did_you_mean(meant.as_ref()))]
    NoRelease {
        /// As it was asked for.
        pattern: Pattern,
        /// The name that was probably meant.
        meant: Option<String>,
    },
    /// One of [`Settings::chart_dirs`](crate::Settings::chart_dirs) can't be opened.
    #[error("can't open the folder of charts `{}`", .0.display())]
    ChartDirUnreadable(PathBuf, #[source] foresail_tree::Error),
    /// One of them is something else than a folder.
    #[error("`{}` is no folder", .0.display())]
    ChartDirNoFolder(PathBuf),
    /// One of [`Settings::stand_ins`](crate::Settings::stand_ins) can't be read.
    #[error("can't read the stand-ins in `{}`", .0.display())]
    StandInUnreadable(PathBuf, #[source] std::io::Error),
    /// [`Remote::secret_folder`](crate::Remote::secret_folder) can't be read.
    #[error("can't read the Secret in `{}`", .0.display())]
    GitSecretUnreadable(PathBuf, #[source] std::io::Error),
    /// A [`Remote`](crate::Remote) can't be cloned. Its address may hold a password, and the cause shows it without.
    #[error("can't clone the repository")]
    CloneFailed(#[source] foresail_flux::fetch::FetchError),
    /// A commit is asked for, and the repository at this root has no git.
    #[error("`{}` is not in a git repository", .0.display())]
    NotInGit(PathBuf),
    /// The base is to be found from the default branch, and none is known.
    #[error("this clone shows no default branch")]
    NoDefaultBranch,
    /// The head's history does not meet that of the default branch.
    #[error("the head has no commit in common with `{branch}`")]
    NoForkPoint {
        /// The default branch.
        branch: String,
        /// Whether the clone lacks part of its history.
        is_shallow: bool,
    },
    /// A finished run has no two commits to compare; only its saved diff can be reviewed.
    #[error("a finished run has no change to compare")]
    NothingToCompare,
    /// A file that is to be written exists, with other content.
    #[error("`{}` exists", .0.display())]
    Exists(PathBuf),
    /// What takes the result, such as a pipe, has failed.
    #[error("can't write the result")]
    Output(#[source] std::io::Error),
    /// The state of the repository or of the machine does not allow it.
    #[error("{0}")]
    Refused(String),
    /// A step failed.
    #[error("{step}")]
    Failed {
        /// Which.
        step: String,
        /// Why.
        source: Cause,
    },
    /// A file of the repository can't be read.
    #[error(transparent)]
    Tree(#[from] foresail_tree::Error),
    /// Its git can't be read or written.
    #[error(transparent)]
    Git(#[from] foresail_source::GitError),
    /// No HTTP client can be made.
    #[error(transparent)]
    Fetch(#[from] foresail_flux::fetch::FetchError),
    /// The system would not give the threads.
    #[error(transparent)]
    Start(#[from] foresail_engine::StartError),
    /// The forge or the CI system did not do what was asked.
    #[error(transparent)]
    Forge(#[from] foresail_forge::Error),
}

impl Error {
    /// Whether the caller has asked for something that makes no sense, whatever the repository holds.
    pub fn is_wrong_usage(&self) -> bool {
        matches!(self, Self::EntryOutside { .. } | Self::RemoteEntry(_) | Self::WhichCluster(_))
    }

    pub(crate) fn failed(step: impl Into<String>, source: impl Into<Cause>) -> Self {
        Self::Failed { step: step.into(), source: source.into() }
    }

    pub(crate) fn unwritable(path: &std::path::Path, source: impl Into<Cause>) -> Self {
        Self::failed(format!("can't write `{}`", path.display()), source)
    }

    pub(crate) fn invalid_yaml(file: &str, error: &foresail_yaml::Error) -> Self {
        Self::InvalidFile { file: file.to_owned(), line: Some(error.line() as usize), message: error.to_string() }
    }

    pub(crate) fn after(self, summary: Summary) -> Self {
        Self::Stopped { summary: Box::new(summary), cause: Box::new(self) }
    }

    /// The message, with those of its causes.
    pub(crate) fn with_causes(&self) -> String {
        let chain = std::iter::successors(Some(self as &dyn std::error::Error), |error| error.source());
        chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
    }
}
