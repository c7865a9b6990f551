//! The forge.

use crate::Result;
use crate::client::Client;

/// One repository on a forge. Only [`Forge::connect`] needs a token.
pub trait Forge {
    /// The most bytes of Markdown in a comment or a description, with room left for a marker.
    fn body_limit(&self) -> usize;

    /// The address under which a commit's files are shown, with no final slash.
    fn files_url(&self, commit: &str) -> Option<String>;

    /// Its API, by way of `http`, whose proxies and certificate authorities then apply.
    fn connect(&self, http: reqwest::Client) -> Result<Client>;
}

/// A kind of forge, with its CI system.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ForgeKind {
    /// GitHub and its Enterprise Server.
    GitHub,
    /// Gitea and Forgejo.
    Gitea,
    /// GitLab.
    GitLab,
}

impl std::str::FromStr for ForgeKind {
    type Err = &'static str;

    fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
        match name {
            "github" => Ok(Self::GitHub),
            "gitea" | "forgejo" => Ok(Self::Gitea),
            "gitlab" => Ok(Self::GitLab),
            _ => Err("the forges are github, gitea, forgejo and gitlab"),
        }
    }
}
