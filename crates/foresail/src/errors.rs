//! Errors in the words of the command line. The libraries say which setting is at fault, and name no flag.

use foresail_workspace::Error;
use foresail_yaml::Origin;

/// A fault of the command line that clap can't see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct UsageError(pub String);

/// An error and its causes, on one line.
pub(crate) fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    let worded = chain.map(|error| error.downcast_ref().map_or_else(|| error.to_string(), with_flags));
    worded.collect::<Vec<_>>().join(": ")
}

fn with_flags(error: &Error) -> String {
    const LIST: &str = "`foresail list` shows what there is";
    match error {
        Error::EntryOutside { .. } => format!("{error}; give its root with `--repo`"),
        Error::RemoteEntry(_) => "with `--url`, ENTRY is a path in the repository".to_owned(),
        Error::NoMatch { pattern, meant: None } => format!("`--only {pattern}` matches nothing; {LIST}"),
        Error::NoMatch { pattern, meant: Some(meant) } => {
            format!("`--only {pattern}` matches nothing; did you mean `{meant}`?")
        }
        Error::NoRelease { meant: None, .. } => format!("{error}; {LIST}"),
        Error::ChartDirUnreadable(path, _) => format!("`--chart-dir {}`", path.display()),
        Error::ChartDirNoFolder(path) => format!("`--chart-dir {}` is no folder", path.display()),
        Error::StandInUnreadable(path, _) => format!("can't read `--stand-in {}`", path.display()),
        Error::GitSecretUnreadable(path, _) => format!("can't read `--git-secret {}`", path.display()),
        Error::CloneFailed(_) => "can't clone `--url`".to_owned(),
        Error::NotInGit(_) => format!("{error}; compare two folders with `--base-dir`"),
        Error::NoForkPoint { is_shallow: true, .. } => {
            format!("{error}; run `git fetch --unshallow`, or name a commit with `--base`")
        }
        Error::NoDefaultBranch | Error::NoForkPoint { .. } => format!("{error}; name a commit with `--base`"),
        Error::NothingToCompare => format!("{error}; give the other run's diff with `--from`"),
        Error::Exists(_) => format!("{error}; replace it with `--force`"),
        Error::Output(_) => "can't write to standard output".to_owned(),
        Error::Forge(foresail_forge::Error::NoJob { system, .. }) => {
            format!("{error}; outside {system}, use `foresail diff`")
        }
        _ => error.to_string(),
    }
}

/// An error of `template` or `kustomize`, with its place.
pub(crate) fn located(error: impl std::fmt::Display, origin: Option<&Origin>) -> anyhow::Error {
    match origin {
        Some(origin) => anyhow::anyhow!("{}:{}:{}: {error}", origin.file.name(), origin.line, origin.column),
        None => anyhow::anyhow!("{error}"),
    }
}
