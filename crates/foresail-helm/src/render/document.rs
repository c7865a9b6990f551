//! From a template's output to documents.

use foresail_yaml::{MAX_VALUES, Node, Origin, Text, kustomize};

use super::TemplateFile;
use crate::error::Result;
use crate::{Error, ErrorKind};

/// How many documents the templates of a release may give.
const MAX_DOCUMENTS: usize = 100_000;

/// The kinds that Helm installs first, in its order. The others follow by name.
const INSTALL_ORDER: [&str; 38] = [
    "PriorityClass",
    "Namespace",
    "NetworkPolicy",
    "ResourceQuota",
    "LimitRange",
    "PodSecurityPolicy",
    "PodDisruptionBudget",
    "ServiceAccount",
    "Secret",
    "SecretList",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleList",
    "ClusterRoleBinding",
    "ClusterRoleBindingList",
    "Role",
    "RoleList",
    "RoleBinding",
    "RoleBindingList",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "StatefulSet",
    "Job",
    "CronJob",
    "IngressClass",
    "Ingress",
    "APIService",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];

/// Where a kind comes in Helm's order of installation. All kinds that Helm doesn't list share the last rank.
pub fn install_rank(kind: &str) -> usize {
    INSTALL_ORDER.iter().position(|known| *known == kind).unwrap_or(INSTALL_ORDER.len())
}

/// One YAML document of a template's output.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Document {
    /// Helm's name for the template: `parent/charts/sub/templates/a.yaml`.
    pub template: Text,
    /// The start of the template's file.
    pub origin: Origin,
    /// The text, exactly as Helm keeps it. Helm writes a newline after it.
    pub text: String,
    /// Its `kind`, if any.
    pub kind: Text,
    /// Its `metadata.name`, if any.
    pub name: Text,
    /// The object as kustomize reads it, without origins. It is null if the document is only comments.
    pub node: Node,
    /// Why kustomize, and so Flux, would refuse the document although Helm takes it: a repeated key, say.
    pub refusal: Option<String>,
}

/// What the documents of a release have come to so far.
#[derive(Default)]
pub(super) struct Tally {
    documents: usize,
    values: usize,
}

impl Tally {
    fn add(&mut self, values: usize) -> Result<(), Fault> {
        self.documents += 1;
        self.values += values;
        for (what, amount, limit) in [("documents", self.documents, MAX_DOCUMENTS), ("values", self.values, MAX_VALUES)]
        {
            if amount > limit {
                return Err(Fault::Limit(format!(
                    "the release's templates give more than the limit of {limit} {what}"
                )));
            }
        }
        Ok(())
    }
}

enum Fault {
    Invalid(String),
    Limit(String),
}

impl Document {
    pub(super) fn all_in(
        file: &TemplateFile<'_>,
        output: &[u8],
        context: &crate::Context,
        tally: &mut Tally,
    ) -> Result<Vec<Self>> {
        let failure = |fault| {
            let error = match fault {
                Fault::Invalid(cause) => {
                    Error::new(ErrorKind::Manifest, format_args!("YAML parse error on {}: {cause}", file.name))
                }
                Fault::Limit(cause) => Error::new(ErrorKind::Limit, format_args!("{}: {cause}", file.name)),
            };
            error.at(Some(&file.source.origin()))
        };
        let output = str::from_utf8(output).map_err(|error| {
            let line = 1 + memchr::memchr_iter(b'\n', &output[..error.valid_up_to()]).count();
            failure(Fault::Invalid(format!("line {line} of the output is not UTF-8")))
        })?;
        split(output, context.keeps_blank_lines).map(|piece| Self::parse(file, piece, tally).map_err(failure)).collect()
    }

    fn parse(file: &TemplateFile<'_>, piece: &str, tally: &mut Tally) -> Result<Self, Fault> {
        let mut text = [piece, "\n"].concat();
        let read = kustomize::parse_lenient(&text, None).map_err(|error| {
            let line = error.line();
            let shown = piece.lines().nth(line.saturating_sub(1) as usize).map(key_of).filter(|key| !key.is_empty());
            let cause = format!(
                "line {line} of a rendered document{}: {error}",
                shown.map(|key| format!(" (`{key}: …`)")).unwrap_or_default()
            );
            if error.is_limit() { Fault::Limit(cause) } else { Fault::Invalid(cause) }
        })?;
        tally.add(read.values)?;
        text.pop();
        let node = read.documents.into_iter().next().unwrap_or_default();
        let metadata = &node["metadata"];
        for (what, map) in
            [("the document", &node), ("`metadata`", metadata), ("`annotations`", &metadata["annotations"])]
        {
            if !map.is_null() && map.as_map().is_none() {
                return Err(Fault::Invalid(format!("{what} must be a map, but is {}", map.type_name())));
            }
        }
        let scalar = |key: &str, node: &Node| match node.scalar_text() {
            _ if node.is_null() => Ok(Text::new()),
            Some(text) => Ok(Text::from(&*text)),
            None => Err(Fault::Invalid(format!("`{key}` must be text, but is {}", node.type_name()))),
        };
        scalar("apiVersion", &node["apiVersion"])?;
        for (key, annotation) in metadata["annotations"].entries().filter(|(_, node)| node.as_str().is_none()) {
            scalar(key, annotation)?;
        }
        let kind = scalar("kind", &node["kind"])?;
        let name = scalar("metadata.name", &metadata["name"])?;
        let refusal = read.refusal.map(|error| error.to_string()).or_else(|| shared_anchor(&kind, &text));
        Ok(Self { template: file.name.clone(), origin: file.source.origin(), text, kind, name, node, refusal })
    }

    pub(super) fn order(&self) -> (usize, Text) {
        (install_rank(&self.kind), self.kind.clone())
    }
}

/// Helm hands a post-renderer each item of a list as a document of its own, where an alias has lost its anchor.
fn shared_anchor(kind: &str, text: &str) -> Option<String> {
    /// What an alias stands for has the place of its anchor.
    fn starts_before(node: &Node, start: &Option<Origin>) -> bool {
        let mut children = node.items().iter().chain(node.entries().map(|(_, child)| child));
        node.origin < *start || children.any(|child| starts_before(child, start))
    }
    if !matches!(kind, "List" | "ResourceList") || !text.contains('*') {
        return None;
    }
    let list = kustomize::parse_all(text, Some(&Origin::start_of(""))).ok()?.into_iter().next()?;
    let items = list["items"].items();
    let earlier = std::iter::once(&list["items"]).chain(items);
    let is_borrowing =
        |(item, earlier): (&Node, &Node)| item.origin <= earlier.origin || starts_before(item, &item.origin);
    let index = items.iter().zip(earlier).position(is_borrowing)?;
    Some(format!("item {} of its list has an alias whose anchor is outside that item", index + 1))
}

/// The key that a line starts with. Its value may be a secret.
fn key_of(line: &str) -> &str {
    line.split_once(": ")
        .map_or("", |(key, _)| key.trim_start_matches([' ', '-']))
        .split([' ', '"'])
        .next()
        .unwrap_or_default()
}

/// Cuts at each `---` that starts a line. The white space around a cut goes; the last piece keeps its tail, and so do
/// all if `keeps_tails`.
pub(super) fn split(text: &str, keeps_tails: bool) -> impl Iterator<Item = &str> {
    const SPACE: [char; 5] = [' ', '\t', '\n', '\r', '\x0c'];
    let text = text.trim_start();
    let mut rest = Some(text.strip_prefix("---").map_or(text, |after| after.trim_start_matches(SPACE)));
    let pieces = std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some(cut) = memchr::memmem::find(text.as_bytes(), b"\n---") else { return Some(text) };
        rest = Some(text[cut + 4..].trim_start_matches(SPACE));
        Some(if keeps_tails { &text[..=cut] } else { text[..cut].trim_end_matches(SPACE) })
    });
    pieces.map(str::trim_start).filter(|piece| !piece.is_empty())
}
