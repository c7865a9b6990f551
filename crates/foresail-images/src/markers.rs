//! Flux v2's `# {"$imagepolicy": "namespace:name"}` comments.

use std::collections::BTreeMap;
use std::sync::Arc;

use foresail_engine::{ClusterGraph, Code, Diagnostic};
use foresail_flux::{ImagePolicy, ImageRepository, Kind};
use foresail_kube::ObjectId;
use foresail_tree::{Tree, TreePath};
use foresail_yaml::{Node, Origin, json, kustomize};

use crate::image::Part;
use crate::policy::Policy;
use crate::scalar::text_of;

const KEY: &str = "$imagepolicy";

/// A marked scalar.
pub(crate) struct Marker {
    pub policy: ObjectId,
    pub part: Part,
    pub node: Node,
    pub origin: Origin,
    /// Whether it stands in a Secret.
    pub is_secret: bool,
}

/// An `ImagePolicy` with the image of its `ImageRepository`.
pub(crate) type Rule = Result<(String, Arc<Policy>), Box<Diagnostic>>;

/// The markers of every YAML file.
pub(crate) fn all(tree: &dyn Tree, problems: &mut Vec<Diagnostic>) -> Vec<Marker> {
    let mut markers = Vec::new();
    let files = tree.files(&TreePath::root()).unwrap_or_default();
    for path in files.iter().filter(|path| path.name().ends_with(".yaml") || path.name().ends_with(".yml")) {
        let bytes = tree.read(path).unwrap_or_default();
        let Some(text) = foresail_yaml::decode(&bytes, None).ok().filter(|text| text.contains(KEY)) else { continue };
        let lines: Vec<&str> = text.lines().collect();
        // A file that doesn't parse is reported by whatever builds it.
        for document in kustomize::parse_all(&text, Some(&Origin::start_of(tree.label(path)))).unwrap_or_default() {
            let is_secret = Kind::of(&document) == Some(Kind::Secret) || document.get("sops").is_some();
            collect(&document, &lines, is_secret, &mut markers, problems);
        }
    }
    // A comment belongs to the last scalar of its line.
    markers.sort_by(|a, b| b.origin.cmp(&a.origin));
    markers.dedup_by(|a, b| line_of(&a.origin) == line_of(&b.origin));
    markers.reverse();
    problems.dedup_by(|a, b| a.origin.as_ref().map(line_of) == b.origin.as_ref().map(line_of));
    markers
}

pub(crate) fn line_of(origin: &Origin) -> (&str, u32) {
    (origin.file.name(), origin.line)
}

fn collect(document: &Node, lines: &[&str], is_secret: bool, found: &mut Vec<Marker>, problems: &mut Vec<Diagnostic>) {
    document.for_each_leaf(|_, node| {
        // An inline patch, or a values file in a ConfigMap.
        if let Some(embedded) = node.as_str().filter(|text| text.contains(KEY)) {
            let documents = kustomize::parse_all(embedded, node.embedded_origin().as_ref()).unwrap_or_default();
            let documents = documents.iter().filter(|inner| inner.as_str().is_none());
            return documents.for_each(|inner| collect(inner, lines, is_secret, found, problems));
        }
        let Some(origin) = node.origin.clone().filter(|_| !text_of(node).is_empty()) else { return };
        let line = lines.get(origin.line as usize - 1).and_then(|line| split_comment(line));
        let Some((before, comment)) = line.filter(|(_, comment)| comment.contains(KEY)) else { return };
        match read(node, before, comment) {
            Ok((policy, part)) => found.push(Marker { policy, part, node: node.clone(), origin, is_secret }),
            Err(mut problem) => {
                problem.sensitive = is_secret;
                problems.push(problem.at(node));
            }
        }
    });
}

fn split_comment(line: &str) -> Option<(&str, &str)> {
    let (at, _) = line.rmatch_indices('#').find(|(at, _)| line[..*at].ends_with([' ', '\t']))?;
    Some((&line[..at], &line[at + 1..]))
}

/// What the `comment` says of `node`, which stands in the text `before` it.
fn read(node: &Node, before: &str, comment: &str) -> Result<(ObjectId, Part), Box<Diagnostic>> {
    let before = before.trim_end().trim_end_matches(',');
    if before.ends_with([']', '}']) && !before.ends_with(&text_of(node)) {
        let problem =
            Diagnostic::warning(Code::ImageInvalid, "this image marker follows a list or a map, and marks nothing");
        return Err(problem.with_hint("put the value and its marker on a line of their own").into());
    }
    let setter = json::parse(comment.trim(), None).map(|object| text_of(&object[KEY])).unwrap_or_default();
    Ok(match setter.split(':').collect::<Vec<_>>()[..] {
        [namespace, name, "name"] => (ObjectId::new(namespace, name), Part::Name),
        [namespace, name] => (ObjectId::new(namespace, name), Part::Suffix),
        [namespace, name, "tag"] => (ObjectId::new(namespace, name), Part::Tag),
        [namespace, name, "digest"] => (ObjectId::new(namespace, name), Part::Digest),
        _ => {
            let hint =
                r#"write it as `# {"$imagepolicy": "namespace:name"}`, with `:name`, `:tag` or `:digest` for a part"#;
            return Err(Diagnostic::error(Code::ImageInvalid, "this image marker is malformed").with_hint(hint).into());
        }
    })
}

pub(crate) fn rules(cluster: &ClusterGraph) -> BTreeMap<ObjectId, Rule> {
    let rule = |object: &Node| {
        let policy = ImagePolicy(object);
        let id = ObjectId::of(object);
        let invalid = |cause: String| {
            Box::new(
                Diagnostic::error(Code::ImageInvalid, format!("ImagePolicy {id} can't be used: {cause}")).at(object),
            )
        };
        let wanted = policy.image_repository_ref();
        let repository = cluster.objects(Kind::ImageRepository).find(|repository| ObjectId::of(repository) == wanted);
        let repository =
            ImageRepository(repository.ok_or_else(|| invalid(format!("ImageRepository {wanted} is not in git")))?);
        if repository.image_node().has_secrets() || policy.object().spec().has_secrets() {
            return Err(invalid("it depends on a secret".to_owned()));
        }
        Ok((text_of(repository.image_node()), Arc::new(Policy::of_objects(policy, repository).map_err(invalid)?)))
    };
    cluster.objects(Kind::ImagePolicy).map(|object| (ObjectId::of(object), rule(object))).collect()
}
