use foresail_validate::{Cluster, Fault, Hint, Outcome, Request, Unknowns, Versions};
use foresail_yaml::{Node, Path, Segment, json, kustomize};

/// The servers that the vectors were recorded from, in the order of a verdict's letters.
pub(crate) const MINORS: [u64; 5] = [30, 31, 32, 33, 34];

pub(crate) fn documents(text: &str) -> Vec<Node> {
    kustomize::parse_all(text, None).expect("the test's YAML is sound")
}

pub(crate) fn object(text: &str) -> Node {
    documents(text).remove(0)
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../../fixtures/{name}", env!("CARGO_MANIFEST_DIR")))
        .expect("the fixture is there")
}

pub(crate) fn objects(name: &str) -> Vec<Node> {
    documents(&fixture(&format!("validation/{name}.yaml")))
}

pub(crate) fn vectors(name: &str) -> Vec<Node> {
    fixture(&format!("vectors/{name}.jsonl")).lines().map(|line| json::parse(line, None).expect("it is JSON")).collect()
}

pub(crate) fn cluster(versions: Versions, objects: &[Node]) -> Cluster {
    Cluster::new(versions, objects.iter().map(|object| (object, "default")))
}

/// A server with the CRD of the sound objects, and nothing else.
pub(crate) fn cluster_for(versions: Versions, sound: &[Node]) -> Cluster {
    let is_definition = |object: &&Node| object["kind"].as_str() == Some("CustomResourceDefinition");
    Cluster::new(versions, sound.iter().filter(is_definition).map(|object| (object, "default")))
}

pub(crate) fn path_of(steps: &Node) -> Path {
    let step =
        |step: &Node| step.as_str().map_or_else(|| Segment::Index(step.as_i64().unwrap_or(0) as usize), Segment::from);
    steps.items().iter().map(step).collect()
}

/// `edit` is `delete`, `repeat` or another value as JSON.
pub(crate) fn edited(object: &Node, path: &Path, edit: &str) -> Node {
    let mut object = object.clone();
    let mut above = path.clone();
    let last = above.pop().expect("the path is not the root");
    let value = object.at(path).expect("the path leads to a node").clone();
    let parent = object.at_mut(&above).expect("so does its start");
    match (edit, last, parent.as_list_mut()) {
        ("delete", Segment::Index(index), Some(items)) => drop(items.remove(index)),
        ("delete", Segment::Key(key), _) => drop(parent.make_map().remove(&key)),
        ("repeat", _, Some(items)) => items.push(value),
        _ => *object.at_mut(path).expect("it is still there") = json::parse(edit, None).expect("it is JSON"),
    }
    object
}

/// Takes text with `unknown-` in it for a placeholder.
pub(crate) struct Placeholders;

impl Unknowns for Placeholders {
    fn hide(&self, node: &Node) -> bool {
        node.as_str().is_some_and(|text| self.hide_key(text))
    }

    fn hide_key(&self, key: &str) -> bool {
        key.contains("unknown-")
    }
}

pub(crate) fn line(fault: &Fault) -> String {
    let hint = match &fault.hint {
        Some(Hint::Meant(word)) => format!(" (meant: {word})"),
        Some(Hint::Advice(advice)) => format!(" ({advice})"),
        None => String::new(),
    };
    let outcome = if fault.outcome == Outcome::Refused { String::new() } else { format!("{:?}: ", fault.outcome) };
    format!("{outcome}{}{hint}", fault.message)
}

pub(crate) fn said(cluster: &Cluster, request: &Request) -> Vec<String> {
    cluster.create(request).faults.iter().map(line).collect()
}

/// A Deployment whose one container has these fields too.
pub(crate) fn deployment(container: &str) -> Node {
    object(&format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: cart, namespace: shop}}, spec: {{selector: {{matchLabels: {{a: b}}}},
          template: {{metadata: {{labels: {{a: b}}}}, spec: {{containers: [{{name: app, image: app, {container}}}]}}}}}}}}"
    ))
}

/// The CRD of `Probe` in `t.example/v1`, or of another kind.
pub(crate) fn definition(kind: &str, schema: &Node) -> Node {
    object(&format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: probes.t.example}},
          spec: {{group: t.example, scope: Namespaced, names: {{kind: {kind}, plural: probes}},
            versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {}}}}}]}}}}",
        json::to_string(schema)
    ))
}
