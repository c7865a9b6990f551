//! The file that makes a CI system review pull requests.

use std::path::Path;

/// How a pipeline names the action until its owner says where that is.
pub const UNKNOWN_ACTION: &str = "owner/foresail@v1";
/// The repository of that action, which also has the releases.
const UNKNOWN_REPOSITORY: &str = "owner/foresail";

/// What a pipeline that reviews pull requests is made from. Each text is one line.
#[derive(Debug, Clone, Copy)]
pub struct PipelineOptions<'a> {
    /// The root of the git repository, whose files say where the pipeline goes.
    pub root: &'a Path,
    /// Where the action is; [`UNKNOWN_ACTION`] if that is not known.
    pub action: &'a str,
    /// The clusters to review; none for those that are found on each run.
    pub entries: &'a [String],
    /// Further arguments of `foresail review`.
    pub arguments: &'a [String],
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
    /// What its owner has still to do.
    pub to_do: Vec<String>,
}

impl PipelineOptions<'_> {
    pub(crate) fn has_submodules(&self) -> bool {
        self.root.join(".gitmodules").is_file()
    }

    /// A file of `workflows/`, with foresail's own repository filled in.
    pub(crate) fn filled_in(&self, template: &str) -> String {
        let repository = self.action.split('@').next().unwrap_or_default();
        let fill = |line: &str| {
            if line.contains(UNKNOWN_ACTION) {
                line.replace(UNKNOWN_ACTION, self.action)
            } else {
                line.replace(UNKNOWN_REPOSITORY, repository)
            }
        };
        template.lines().filter(|line| !line.starts_with("# Copy this")).map(|line| fill(line) + "\n").collect()
    }

    pub(crate) fn left_to_do(&self) -> Vec<String> {
        let account = format!("in it, replace `owner` in `{UNKNOWN_REPOSITORY}` with the account that hosts foresail");
        Vec::from_iter((self.action == UNKNOWN_ACTION).then_some(account))
    }

    /// The arguments and the entries for a shell, each after a space.
    pub(crate) fn shell_words(&self) -> String {
        let quoted = |word: &String| {
            if word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./=".contains(&byte)) {
                return format!(" {word}");
            }
            // A runner evaluates `${{` before the shell sees the script.
            format!(" '{}'", word.replace('\'', r"'\''").replace("${{", "$''{{"))
        };
        let entry = |entry: &String| if entry.starts_with('-') { format!("./{entry}") } else { entry.clone() };
        self.arguments.iter().cloned().chain(self.entries.iter().map(entry)).map(|word| quoted(&word)).collect()
    }
}
