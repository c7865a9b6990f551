//! The forge.

use crate::Result;
use crate::client::Client;

/// How a pipeline names the action until its owner says where that is.
pub const UNKNOWN_ACTION: &str = "owner/foresail@v1";

/// One repository on a forge. Only [`Forge::connect`] needs a token.
pub trait Forge {
    /// The most bytes of Markdown in a comment or a description, with room left for a marker.
    fn body_limit(&self) -> usize;

    /// How its Markdown differs from that of others.
    fn dialect(&self) -> Dialect;

    /// The address under which a commit's files are shown, with no final slash.
    fn files_url(&self, commit: &str) -> Option<String>;

    /// Its API, by way of `http`, whose proxies and certificate authorities then apply.
    fn connect(&self, http: reqwest::Client) -> Result<Client>;
}

/// What a forge's Markdown has beyond CommonMark and tables.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dialect {
    /// The first line of a block quote that is shown as an error.
    pub error_callout: &'static str,
    /// The same for a warning.
    pub warning_callout: &'static str,
}

/// What a pipeline that reviews pull requests is made from. Each text is one line.
#[derive(Debug, Clone, Copy, Default)]
pub struct PipelineOptions<'a> {
    /// Where the action is; [`UNKNOWN_ACTION`] if that is not known.
    pub action: &'a str,
    /// The clusters to review; none for those that are found on each run.
    pub entries: &'a [String],
    /// Further arguments of `foresail review`.
    pub arguments: &'a [String],
    /// Whether the repository has submodules.
    pub has_submodules: bool,
}

/// The file that makes a CI system review pull requests.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pipeline {
    /// Where it goes, from the root of the git repository.
    pub path: &'static str,
    /// Its content.
    pub text: String,
    /// The name of the forge that reads it.
    pub forge: &'static str,
    /// What its owner has still to fill in.
    pub to_do: Option<String>,
}
