//! Which CI system and which forge a run is on.

use std::path::Path;

use crate::actions::Actions;
use crate::ci::Ci;
use crate::forge::{Forge, ForgeKind};
use crate::pipeline::{Pipeline, PipelineOptions};
use crate::{Result, gitea, github, gitlab, variable};

impl ForgeKind {
    /// The one whose job this process is a step of. Outside a job, GitHub.
    pub fn from_env() -> Self {
        if variable("GITLAB_CI").is_some() {
            Self::GitLab
        } else if variable("GITEA_ACTIONS").or_else(|| variable("FORGEJO_ACTIONS")).is_some() {
            Self::Gitea
        } else {
            Self::GitHub
        }
    }

    /// The one that a clone is likely to be from, by the address of its `origin` and else by its files.
    pub fn of_clone(root: &Path, origin: Option<&str>) -> Self {
        let host = host_of(origin.unwrap_or_default()).to_lowercase();
        let by_host = [
            ("github", Self::GitHub),
            ("gitlab", Self::GitLab),
            ("gitea", Self::Gitea),
            ("forgejo", Self::Gitea),
            ("codeberg", Self::Gitea),
        ];
        let by_file = [(".gitlab-ci.yml", Self::GitLab), (".gitea", Self::Gitea), (".forgejo", Self::Gitea)];
        let named = by_host.into_iter().find(|(name, _)| host.contains(name));
        let found = named.or_else(|| by_file.into_iter().find(|(name, _)| root.join(name).exists()));
        found.map_or(Self::GitHub, |(_, kind)| kind)
    }

    /// The job that this process is a step of.
    pub fn ci(self) -> Result<Box<dyn Ci>> {
        Ok(match self {
            Self::GitHub => Box::new(Actions::from_env(github::GitHub::from_env().into_host())?),
            Self::Gitea => Box::new(Actions::from_env(gitea::Gitea::from_env().into_host())?),
            Self::GitLab => Box::new(gitlab::Job::from_env()?),
        })
    }

    /// The repository that the environment names, in a job or outside one.
    pub fn forge(self) -> Box<dyn Forge> {
        match self {
            Self::GitHub => Box::new(github::GitHub::from_env()),
            Self::Gitea => Box::new(gitea::Gitea::from_env()),
            Self::GitLab => Box::new(gitlab::GitLab::from_env()),
        }
    }

    /// The pipeline that reviews a repository's pull requests.
    pub fn review_pipeline(self, options: &PipelineOptions<'_>) -> Pipeline {
        match self {
            Self::GitHub => github::workflow(options),
            Self::Gitea => gitea::workflow(options),
            Self::GitLab => gitlab::pipeline(options),
        }
    }
}

/// Beside URLs, git also takes `user@host:path`.
fn host_of(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', ':']).next().unwrap_or_default();
    authority.rsplit('@').next().unwrap_or_default()
}
