//! Whether the line that a diagnostic points at may be quoted.

use foresail_tree::{Tree, TreePath};
use foresail_yaml::{Node, kustomize};

use super::address::mask_credentials;
use super::gate::Redacted;
use super::written::{holds_written, is_meant_as, may_hold_secret};
use crate::diagnostic::{Code, Diagnostic};

/// The longest line that is quoted.
const MAX_LINE: usize = 400;

impl Diagnostic {
    /// The line of `tree` that it points at, unless that line's document may hold a secret.
    pub fn quoted_line(&self, tree: &dyn Tree) -> Option<Redacted<String>> {
        let origin = self.origin.as_ref().filter(|_| !self.sensitive)?;
        let name = origin.file.name();
        let is_source = [".yaml", ".yml", ".tpl", "NOTES.txt", "Kustomization"].iter().any(|end| name.ends_with(end));
        let path = TreePath::new(name).ok().filter(|_| is_source)?;
        let bytes = tree.read(&path).ok()?;
        let text = foresail_yaml::decode(&bytes, None).ok()?;
        let lines: Vec<&str> = text.lines().collect();
        let at = origin.line.checked_sub(1)? as usize;
        let line = lines.get(at).filter(|line| line.len() <= MAX_LINE && mask_credentials(line).is_none())?;
        let is_separator = |line: &&str| line.starts_with("---");
        let start = lines[..at].iter().rposition(is_separator).map_or(0, |separator| separator + 1);
        let end = lines[at..].iter().position(is_separator).map_or(lines.len(), |length| at + length);
        let file = File::of(tree, &path);
        let document = lines[start..end].join("\n");
        let is_public = match kustomize::parse_all(&document, None) {
            Ok(parsed) if file != File::OfChart => parsed.iter().all(|node| is_public(node, file, self.code)),
            Ok(parsed) if parsed.iter().any(holds_written) => false,
            _ => (file != File::Other || names_its_kind(&document)) && !may_hold_secret(&document),
        };
        is_public.then(|| Redacted(line.trim_end().to_owned()))
    }
}

/// What a file is, as far as its place says.
#[derive(Clone, Copy, PartialEq, Eq)]
enum File {
    Kustomization,
    /// A template may parse as YAML by chance, so its words count too.
    OfChart,
    Other,
}

impl File {
    fn of(tree: &dyn Tree, path: &TreePath) -> Self {
        let is_chart =
            |folder: TreePath| folder.join("Chart.yaml").is_ok_and(|file| matches!(tree.kind(&file), Ok(Some(_))));
        if foresail_kustomize::FILE_NAMES.contains(&path.name()) {
            Self::Kustomization
        } else if std::iter::successors(path.parent(), TreePath::parent).any(is_chart) {
            Self::OfChart
        } else {
            Self::Other
        }
    }
}

fn is_public(document: &Node, file: File, code: Code) -> bool {
    let has = |names: &[&'static str]| document.entries().any(|(key, _)| is_meant_as(key, names));
    let kind = document["kind"].as_str();
    // A patch for a Secret may name any kind, or one with a slip in it.
    let may_have_secret_data =
        kind.is_some_and(|kind| is_meant_as(kind, &["Secret"])) || (has(&["data"]) && kind != Some("ConfigMap"));
    // kustomize reads a file before anyone knows that it feeds a Secret. Later, its nodes have masks that say so.
    let may_feed_secret = kind.is_none() && file == File::Other && matches!(code, Code::KustomizeFailed | Code::Limit);
    !(may_have_secret_data || may_feed_secret || has(&["secretGenerator", "literals"]) || holds_written(document))
}

/// A text that doesn't say what it is may be the content of a Secret.
fn names_its_kind(document: &str) -> bool {
    document.contains("apiVersion") && document.contains("kind")
}
