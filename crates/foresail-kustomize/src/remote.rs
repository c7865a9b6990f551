//! kustomize's ways to name a file or a base somewhere else.

use std::fmt;
use std::sync::Arc;

use foresail_compat::without_credentials;
use foresail_tree::{Tree, TreePath};

/// Fetches what a kustomization names by URL.
pub trait Remote {
    /// A tree that holds it, and where in that tree it is: the file, or the folder `path` of the repository.
    /// A remote base can read nothing outside this tree.
    fn get(&self, reference: &RemoteRef) -> Result<(Arc<dyn Tree>, TreePath), String>;
}

/// Something that a kustomization names by URL. It prints without any user name or password.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum RemoteRef {
    /// One file, over HTTP or HTTPS.
    File {
        /// The URL as written.
        url: String,
    },
    /// A folder of a git repository.
    Git {
        /// What to clone: `https://…`, `http://…`, `ssh://…`, `user@host:…` or `file://…`.
        url: String,
        /// A branch, a tag or a commit; the default branch if there is none.
        reference: Option<String>,
        /// The folder within the repository.
        path: TreePath,
        /// Whether submodules are wanted.
        submodules: bool,
    },
}

impl RemoteRef {
    pub(crate) fn file(text: &str) -> Option<Self> {
        (text.starts_with("https://") || text.starts_with("http://")).then(|| Self::File { url: text.into() })
    }

    /// What an item of `resources` may name, in the order to try. kustomize tries every HTTP URL as a file first;
    /// here the plain cases are told apart without a request.
    pub(crate) fn candidates(text: &str) -> Vec<Self> {
        let (location, query) = text.split_once('?').unwrap_or((text, ""));
        match (Self::file(text), Self::git(text)) {
            (Some(file), Some(_)) if [".yaml", ".yml", ".json"].iter().any(|end| location.ends_with(end)) => vec![file],
            (Some(_), Some(git)) if is_plainly_git(location, query) => vec![git],
            (file, git) => file.into_iter().chain(git).collect(),
        }
    }

    pub(crate) fn git(text: &str) -> Option<Self> {
        let (location, query) = text.split_once('?').unwrap_or((text, ""));
        let (host, rest) = split_host(strip_prefix_ignoring_case(location, "git::").unwrap_or(location))?;
        let (repository, path) = split_repository(rest, host == "file://")?;
        Some(Self::Git {
            url: format!("{host}{repository}"),
            reference: parameter(query, "ref").or_else(|| parameter(query, "version")),
            path: TreePath::new(path).ok()?,
            submodules: !matches!(
                parameter(query, "submodules").as_deref(),
                Some("0" | "f" | "F" | "false" | "False" | "FALSE")
            ),
        })
    }
}

impl fmt::Display for RemoteRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (url, path, reference) = match self {
            Self::File { url } => return f.write_str(&without_credentials(url)),
            Self::Git { url, path, reference, .. } => (url, path, reference),
        };
        f.write_str(&without_credentials(&if path.is_root() { url.clone() } else { format!("{url}//{path}") }))?;
        reference.iter().try_for_each(|reference| write!(f, "?ref={reference}"))
    }
}

fn is_plainly_git(location: &str, query: &str) -> bool {
    let rest = location.split_once("://").map_or(location, |(_, rest)| rest);
    parameter(query, "ref").is_some()
        || rest.ends_with(".git")
        || ["//", ".git/", "/_git/"].iter().any(|mark| rest.contains(mark))
}

fn strip_prefix_ignoring_case<'t>(text: &'t str, prefix: &str) -> Option<&'t str> {
    text.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix)).map(|(_, rest)| rest)
}

/// All up to the repository's path, and the rest.
fn split_host(text: &str) -> Option<(String, &str)> {
    let mut schemes = ["https://", "http://", "ssh://", "file://", ""].into_iter();
    let (scheme, rest) = schemes.find_map(|scheme| Some((scheme, strip_prefix_ignoring_case(text, scheme)?)))?;
    if scheme == "file://" {
        return Some((scheme.into(), rest));
    }
    let is_user = |user: &str| {
        user.starts_with(|c: char| c.is_ascii_alphabetic())
            && user.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let (user, rest) = rest.split_at(rest.find('@').filter(|&at| is_user(&rest[..at])).map_or(0, |at| at + 1));
    if let Some(path) = strip_prefix_ignoring_case(rest, "github.com").and_then(|rest| rest.strip_prefix(['/', ':'])) {
        let is_ssh = scheme == "ssh://" || !user.is_empty();
        return Some((if is_ssh { format!("{user}github.com:") } else { "https://github.com/".into() }, path));
    }
    let end = match (scheme, user) {
        ("", "") => return None,
        ("", _) => rest.find(['/', ':'])?,
        _ => rest.find('/')?,
    };
    // A password with a `/` in it leaves a port that is no number. Cut apart, it could no longer be hidden.
    let port = rest[..end].rsplit(['@', ']']).next()?.split_once(':').map_or("", |(_, port)| port);
    if scheme.starts_with("http") && !port.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    Some((format!("{scheme}{user}{}", &rest[..=end]), &rest[end + 1..]))
}

/// The repository, and the folder in it. With no mark between them, a repository has two parts: `owner/name`.
fn split_repository(text: &str, is_local: bool) -> Option<(&str, &str)> {
    let next_slash = |from: usize| text[from..].find('/').map_or(text.len(), |offset| from + offset);
    let end = match (text.find("_git/"), text.find("//"), text.find(".git")) {
        (Some(azure), _, _) => next_slash(azure + "_git/".len()),
        (_, Some(slashes), _) => slashes,
        (_, _, Some(suffix)) => suffix + ".git".len(),
        _ if is_local => text.len(),
        _ => next_slash(text.find('/')? + 1),
    };
    (end > 0).then(|| text.split_at(end))
}

fn parameter(query: &str, name: &str) -> Option<String> {
    let value = query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?.replace('+', " ");
    let mut pieces = value.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok().filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_password_is_shown(
            scheme in "(git::)?https?://",
            password in "SECRET([/:#?%.]{1,2}SECRET){0,4}|SECRET([/:@]SECRET){0,4}",
            rest in r"(host|github)\.com(:8)?(/o|/r|\.git|//|/_git|/a\.yaml){0,4}(\?ref=v1|\?key=SECRET)?",
        ) {
            for reference in RemoteRef::candidates(&format!("{scheme}me:{password}@{rest}")) {
                prop_assert!(!reference.to_string().contains("SECRET"), "{reference}");
            }
        }

        #[test]
        fn any_text_is_read_or_passed_over(text in r"(https://|ssh://|file://|git::|github\.com|\.git|_git/|ref=|[aé/:@?%&\]]){0,9}") {
            prop_assert!(RemoteRef::candidates(&text).iter().all(|reference| !reference.to_string().is_empty()));
        }
    }
}
