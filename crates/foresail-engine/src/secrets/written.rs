//! Where people write secrets. This is the one place that decides it, and it goes by structure.
//!
//! A file with a slip in it is exactly the one that a diagnostic or a diff will show. So the rules list what is public
//! in a Secret and take the rest for secret, and they take a misspelt name for the one that was meant.

use foresail_compat::nearest;
use foresail_kube::{api_group, apis};
use foresail_yaml::{MASK, Map, Node, Style, Value, kustomize};

use super::address::mask_credentials;
use crate::nodes::each_scalar;

const DATA_FIELDS: [&str; 2] = ["data", "stringData"];

/// The fields of a Secret beside its data, and those of any object's `metadata`.
const PUBLIC_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "type", "immutable"];
const METADATA_FIELDS: &str = "name namespace generateName labels annotations ownerReferences finalizers uid \
    resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields selfLink";

/// kubectl keeps a whole copy of the object here.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// How many texts deep, one inside the other, documents are looked for. What lies deeper is taken for secret.
const MAX_EMBEDDING: usize = 8;

/// Masks every scalar, and leaves the keys to be seen.
pub(crate) fn mask_scalars(node: &mut Node) {
    each_scalar(node, |scalar| {
        if !scalar.is_null() {
            scalar.set_mask(MASK);
        }
    });
}

/// Masks a file of values that a Secret holds. Its keys stay visible, unless one seems to have swallowed its value.
pub(crate) fn mask_values(node: &mut Node) {
    if node.entries().any(|(key, value)| is_stray_key(key, value)) {
        return node.set_mask(MASK);
    }
    match &mut node.value {
        Value::Map(map) => map.iter_mut().for_each(|(_, child)| mask_values(child)),
        Value::List(items) => items.make_mut().iter_mut().for_each(mask_values),
        _ => mask_scalars(node),
    }
}

/// Masks the data of a Secret, or of what is meant to be one. Any other object is left alone.
pub fn mask_secret_data(object: &mut Node) {
    if !is_secret(object) {
        return;
    }
    let is_whole_secret = names_secret(&object["kind"]) && object.get("metadata").is_some();
    if is_whole_secret && apis::is_built_in_group(api_group(object)) {
        mask_all_but_public(object);
    } else {
        mask_data_fields(object);
    }
}

/// Masks all that is written as a secret in `node`, at any depth: Secrets, patches for them, such documents inside
/// texts, and the credentials of addresses.
///
/// Only a copy that is shown may be masked so. A build would put a decoy in the place of a whole patch or template.
pub(crate) fn mask_written(node: &mut Node) {
    if let Some(masked) = masked(node, Context::default()) {
        *node = masked;
    }
}

/// Whether [`mask_written`] would find anything.
pub(crate) fn holds_written(node: &Node) -> bool {
    masked(node, Context::default()).is_some()
}

/// Whether a text that doesn't parse may hold a Secret's data. This alone goes by words, for want of a structure.
pub(super) fn may_hold_secret(text: &str) -> bool {
    unparsed_may_hold_secret(text, None)
}

pub(super) fn is_meant_as(typed: &str, names: &[&'static str]) -> bool {
    nearest(typed, names.iter().copied()).is_some()
}

fn names_secret(kind: &Node) -> bool {
    kind.as_str().is_some_and(|kind| kind.len().abs_diff("Secret".len()) <= 2 && is_meant_as(kind, &["Secret"]))
}

/// No other kind has `stringData`.
fn is_secret(object: &Node) -> bool {
    names_secret(&object["kind"]) || object.entries().any(|(key, _)| key.eq_ignore_ascii_case("stringData"))
}

/// `{password:hunter2}` and `{password: hun,ter2}` both give a key with nothing after it.
fn is_stray_key(key: &str, value: &Node) -> bool {
    let is_odd = || !key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._/".contains(&byte));
    (value.style == Style::Plain && value.as_str() == Some("")) || (value.style == Style::Empty && is_odd())
}

fn mask_entry(key: &str, value: &mut Node) {
    if is_stray_key(key, value) {
        return value.mask_with_key();
    }
    match &mut value.value {
        Value::Map(map) => map.iter_mut().for_each(|(key, child)| mask_entry(key, child)),
        Value::List(items) => items.make_mut().iter_mut().for_each(|item| mask_entry("", item)),
        _ => mask_scalars(value),
    }
}

fn mask_entries(map: &mut Node, is_secret: impl Fn(&str, &Node) -> bool) {
    let Some(map) = map.as_map_mut() else { return };
    map.iter_mut().filter(|(key, value)| is_secret(key, value)).for_each(|(key, value)| mask_entry(key, value));
}

fn mask_data_fields(object: &mut Node) {
    mask_entries(object, |key, _| is_meant_as(key, &DATA_FIELDS));
}

/// Wrong indentation puts a Secret's data, or a key of it, at the top or somewhere in `metadata`. A stray line that is
/// indented joins the value above it, after a space.
fn mask_all_but_public(secret: &mut Node) {
    let is_scalar = |node: &Node| node.scalar_text().is_some();
    let has_space = |node: &Node| node.as_str().is_some_and(|text| text.contains(char::is_whitespace));
    mask_entries(secret, |key, value| {
        !PUBLIC_FIELDS.contains(&key) || has_space(value) || (key != "metadata" && !is_scalar(value))
    });
    let Some(metadata) = secret.get_mut("metadata") else { return };
    mask_entries(metadata, |key, value| has_space(value) || !METADATA_FIELDS.split(' ').any(|field| field == key));
    if let Some(labels) = metadata.get_mut("labels") {
        mask_entries(labels, |_, value| has_space(value));
    }
    for field in ["labels", "annotations"] {
        let Some(map) = metadata.get_mut(field) else { continue };
        let has_swallowed_data = DATA_FIELDS.iter().any(|field| map.get(field).is_some_and(is_blank));
        mask_entries(map, |key, value| has_swallowed_data || key == LAST_APPLIED || !is_scalar(value));
    }
}

fn is_blank(node: &Node) -> bool {
    node.is_null() || node.as_str() == Some("")
}

/// What a patch is applied to, by the `target` beside it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Secrets,
    /// Secrets among others.
    Any,
    Others,
}

impl Target {
    fn of(target: &Node) -> Self {
        let Some(kind) = target.get("kind").filter(|kind| !is_blank(kind)) else { return Self::Any };
        // The kind is a pattern. One that can't be read may have been meant for anything.
        let selects = |candidate: &str| {
            let name = Map::from_iter([("name", "a")]);
            let object = Map::from_iter([("kind", Node::from(candidate)), ("metadata", name.into())]);
            foresail_kustomize::selects(&Map::from_iter([("kind", kind.clone())]).into(), &object.into())
                .unwrap_or(true)
        };
        if !selects("Secret") && !names_secret(kind) {
            Self::Others
        } else if selects("Deployment") {
            Self::Any
        } else {
            Self::Secrets
        }
    }

    /// Whether a patch for this target writes a secret if it writes to the top-level `field`.
    fn has_secret_at(self, field: &str) -> bool {
        match self {
            Self::Secrets => !PUBLIC_FIELDS.contains(&field),
            Self::Any => is_meant_as(field, &DATA_FIELDS),
            Self::Others => false,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Context {
    /// Set within a patch that has a `target`.
    target: Option<Target>,
    /// Whether a text here is YAML or a template for it, even if it doesn't parse.
    expects_yaml: bool,
    /// How many texts enclose this place.
    embedding: usize,
}

/// A masked copy; none if there is nothing to mask, so that such parts stay shared.
fn masked(node: &Node, context: Context) -> Option<Node> {
    if node.mask() == Some(MASK) {
        return None;
    }
    match &node.value {
        Value::String(text) => masked_text(node, text, context),
        Value::List(items) => {
            let mut copy = None;
            for (index, item) in items.iter().enumerate() {
                if let Some(item) = masked(item, context) {
                    copy.get_or_insert_with(|| node.clone()).as_list_mut()?.make_mut()[index] = item;
                }
            }
            copy
        }
        Value::Map(map) => masked_map(node, map, context),
        _ => None,
    }
}

fn masked_map(node: &Node, map: &Map, context: Context) -> Option<Node> {
    // A schema describes `stringData`, and holds none.
    if node["kind"].as_str() == Some("CustomResourceDefinition") {
        return None;
    }
    let mut copy = masked_by_shape(node, context);
    let target = map.get("target");
    for (key, child) in map.iter() {
        let target = target.filter(|_| is_meant_as(key, &["patch"])).map(Target::of);
        let expects_yaml = target.is_some() || matches!(key.as_str(), "patch" | "resourcesTemplate");
        let child = copy.as_ref().map_or(child, |copy| &copy[key.as_str()]);
        if let Some(child) = masked(child, Context { target, expects_yaml, ..context }) {
            *copy.get_or_insert_with(|| node.clone()).entry(key) = child;
        }
    }
    copy
}

/// A masked copy of a map that is a Secret, a merge patch for one, or an operation of a JSON patch on one's data.
fn masked_by_shape(node: &Node, context: Context) -> Option<Node> {
    let is_operation = node.get("op").is_some() || (context.target.is_some() && node.get("path").is_some());
    if !is_operation && context.target.is_none() && !is_secret(node) {
        return None;
    }
    let mut copy = node.clone();
    if is_operation {
        let field = node["path"].as_str().unwrap_or_default().trim_start_matches('/').split('/').next();
        if context.target.unwrap_or(Target::Any).has_secret_at(field.unwrap_or_default()) {
            mask_entries(&mut copy, |key, _| !matches!(key, "op" | "path" | "from"));
        }
    } else {
        match context.target {
            Some(Target::Secrets) => mask_all_but_public(&mut copy),
            Some(Target::Any) => mask_data_fields(&mut copy),
            Some(Target::Others) | None => {}
        }
        mask_secret_data(&mut copy);
    }
    copy.has_secrets().then_some(copy)
}

fn masked_text(node: &Node, text: &str, context: Context) -> Option<Node> {
    let shown = node.mask().unwrap_or(text);
    let without_documents = masked_documents(text, shown, context);
    let mask = mask_credentials(without_documents.as_deref().unwrap_or(shown)).or(without_documents)?;
    let mut copy = node.clone();
    copy.set_mask(mask);
    Some(copy)
}

/// `shown`, which is `text` with some lines masked, with each YAML document masked that holds a secret.
fn masked_documents(text: &str, shown: &str, context: Context) -> Option<String> {
    // Parsing every text would be slow, and a document with a secret can't do without these.
    let names_data = || text.contains("data") || text.contains("Data");
    let is_worth_parsing = context.expects_yaml
        || (names_data() && ["tringData", "tringdata", "Secret", "/data"].iter().any(|part| text.contains(part)));
    if !is_worth_parsing {
        return None;
    }
    let lines: Vec<(&str, &str)> = text.split('\n').zip(shown.split('\n')).collect();
    let mut masked = Vec::new();
    let mut secret_documents = 0;
    let mut documents = 0;
    for document in lines.chunk_by(|_, (next, _)| !next.starts_with("---")) {
        let is_secret = holds_secret(&document.iter().map(|(line, _)| *line).collect::<Vec<_>>().join("\n"), context);
        documents += 1;
        secret_documents += usize::from(is_secret);
        for (line, shown) in document {
            masked.push(if is_secret && !matches!(line.trim(), "" | "---") { MASK } else { shown });
        }
    }
    match secret_documents {
        0 => None,
        _ if secret_documents == documents => Some(MASK.to_owned()),
        _ => Some(masked.join("\n")),
    }
}

fn holds_secret(document: &str, context: Context) -> bool {
    if context.embedding == MAX_EMBEDDING {
        return true;
    }
    let inside = Context { expects_yaml: false, embedding: context.embedding + 1, ..context };
    let parsed = kustomize::parse_all(document, None).ok();
    // Prose and a broken line both parse as one scalar.
    match parsed.filter(|all| all.iter().all(|node| node.is_null() || node.scalar_text().is_none())) {
        Some(all) => {
            all.iter().any(|node| masked(node, inside).is_some_and(|masked| is_masked_whole_somewhere(&masked)))
        }
        None => context.expects_yaml && unparsed_may_hold_secret(document, context.target),
    }
}

/// The credential of an address is masked where it stands, and needn't take its document with it.
fn is_masked_whole_somewhere(node: &Node) -> bool {
    let mut found = false;
    node.for_each_leaf(|_, leaf| found |= leaf.mask().is_some_and(|mask| mask.lines().any(|line| line == MASK)));
    found
}

fn unparsed_may_hold_secret(text: &str, target: Option<Target>) -> bool {
    let text = text.replace("\\n", " ");
    let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let has =
        |names: &[&'static str]| words.iter().any(|word| names.iter().any(|name| word.eq_ignore_ascii_case(name)));
    let is_of_kind_secret = |line: &str| {
        line.strip_prefix("kind")
            .is_some_and(|rest| names_secret(&rest.trim_matches([':', ' ', '"', '\'', '\r']).into()))
    };
    let may_be_for_secret = match target {
        Some(Target::Secrets) => return true,
        Some(Target::Any) => true,
        Some(Target::Others) => has(&["Secret"]),
        None => has(&["Secret", "patch", "patches", "op"]),
    };
    has(&["stringData", "secretGenerator", "literals"])
        || text.lines().any(is_of_kind_secret)
        || (may_be_for_secret && has(&["data"]))
}

#[cfg(test)]
mod tests {
    use foresail_yaml::json;

    use super::*;

    fn shown(yaml: &str) -> String {
        let mut node = kustomize::parse_all(yaml, None).unwrap().remove(0);
        mask_written(&mut node);
        json::to_string(&node.redacted())
    }

    #[test]
    fn a_secret_is_masked_whatever_slip_it_has() {
        for body in [
            "kind: Secret\nstringdata: {k: hunter2}",
            "kind: Secret\ndtaa: {k: hunter2}",
            "kind: Secret\nstringData:\nk: hunter2",
            "kind: Secret\nstringData: k hunter2",
            "kind: Secret\nstringData: {k:hunter2}",
            "kind: Secret\nstringData: {k: a,hunter2}",
            "kind: Secret\nstringData: [k=hunter2]",
            "kind: Secret\ntype: {data: {k: hunter2}}",
            "  data: {k: hunter2}\nkind: Secret",
            "  labels:\n    data: {k: hunter2}\nkind: Secret",
            "  annotations:\n    data:\n    k: hunter2\nkind: Secret",
            "kind: secret\ndata: {k: hunter2}",
            "kind: Secerts\ndata: {k: hunter2}",
            "kind: ConfigMap\nstringData: {k: hunter2}",
        ] {
            let shown = shown(&format!("apiVersion: v1\nmetadata:\n  name: visible\n{body}\n"));
            assert!(!shown.contains("hunter2") && shown.contains("visible"), "{body}: {shown}");
        }
    }

    #[test]
    fn a_key_that_was_typed_is_named() {
        let secret = "{kind: Secret, metadata: {name: a}, type: b, stringData: {'not valid!': c}}";
        let expected = r#"{"kind":"Secret","metadata":{"name":"a"},"stringData":{"not valid!":"***"},"type":"b"}"#;
        assert_eq!(shown(secret), expected);
    }

    #[test]
    fn a_secret_is_masked_wherever_it_is_embedded() {
        for yaml in [
            "values: {extraObjects: [{kind: Secret, data: {k: hunter2}}]}",
            "extraDeploy: ['{kind: Secret, data: {k: hunter2}}']",
            "{target: {kind: 'Sec.*'}, patch: '[{op: add, path: /data/k, value: hunter2}]'}",
            "{target: {kind: '[Ss]ecrets?'}, patch: '[{op: add, path: /dtaa/k, value: hunter2}]'}",
            "{target: {kind: '(Secret'}, patch: '[{op: add, path: /data/k, value: hunter2}]'}",
            "{target: {kind: secret}, patch: '[{op: add, pth: /data/k, value: hunter2}]'}",
            "{target: {kind: Secret}, pach: '[{op: add, path: /data/k, value: \"hunter2}]'}",
            "{traget: {kind: Secret}, patch: [{op: add, path: /data/k, value: hunter2}]}",
            "{target: {name: a}, patch: '{kind: Any, data: {k: hunter2}}'}",
            "resourcesTemplate: \"<<- if true >>\\nkind: Secret\\ndata:\\n  k: hunter2\\n<<- end >>\"",
            "spec: {url: 'https://bob:hunter2@host'}",
        ] {
            assert!(!shown(yaml).contains("hunter2"), "{yaml}");
        }
    }

    #[test]
    fn what_only_names_a_secret_is_shown() {
        for yaml in [
            "valuesFrom: [{kind: Secret, name: a}]",
            "{kind: ExternalSecret, spec: {target: {name: a}, data: [{secretKey: b}]}}",
            "{apiVersion: aws.example/v1, kind: Secret, metadata: {name: a}, spec: {region: b}}",
            "{target: {kind: ConfigMap}, patch: '[{op: add, path: /data/k, value: Secret}]'}",
            "{target: {kind: Secret}, patch: '[{op: add, path: /metadata/labels/a, value: b}]'}",
            "{target: {kind: Secret}, patch: '[{op: remove, path: /data/k}]'}",
            "script: 'kubectl get Secret a -o jsonpath={.data}'",
        ] {
            assert!(!shown(yaml).contains(MASK), "{yaml}");
        }
    }
}
