//! Making and changing Flux's objects.

use foresail_kube::ObjectId;
use foresail_yaml::{Map, Node};

use crate::{HelmRelease, Kind, ObjectKey, PostBuild};

/// The Kustomization that stands for a folder which no object describes. It has no origin.
pub fn folder_kustomization(id: &ObjectId, source: &ObjectKey, path: &str) -> Node {
    let metadata = Map::from_iter([("name", id.name.as_str()), ("namespace", &id.namespace)]);
    let source = Map::from_iter([("kind", source.kind.as_str()), ("name", &source.id.name)]);
    let spec = Map::from_iter([("path", Node::from(path)), ("prune", true.into()), ("sourceRef", source.into())]);
    let object = Map::from_iter([
        ("apiVersion", Node::from(format!("{}/v1", Kind::Kustomization.group()))),
        ("kind", Kind::Kustomization.as_str().into()),
        ("metadata", metadata.into()),
        ("spec", spec.into()),
    ]);
    object.into()
}

/// Gives a Kustomization other variables.
pub fn set_post_build(kustomization: &mut Node, post_build: PostBuild) {
    *kustomization.entry("spec").entry("postBuild") = post_build.node().clone();
}

/// Has a HelmRelease take its chart from `path` of `source`, at the interval that it had.
pub fn set_chart(release: &mut Node, source: &ObjectKey, path: &str) {
    let source = Map::from_iter([
        ("kind", source.kind.as_str()),
        ("name", &source.id.name),
        ("namespace", &source.id.namespace),
    ]);
    let mut chart = Map::from_iter([("chart", Node::from(path)), ("sourceRef", source.into())]);
    let interval = HelmRelease(release).chart().interval_node();
    if !interval.is_null() {
        chart.insert("interval", interval.clone());
    }
    let spec = release.entry("spec").make_map();
    spec.remove("chartRef");
    spec.insert("chart", Map::from_iter([("spec", chart)]));
}

/// A HelmRelease's `values`, which are added if it has none.
pub fn values_mut(release: &mut Node) -> &mut Node {
    release.entry("spec").entry("values")
}

/// Asks `keep` for each entry of a HelmRelease's `valuesFrom`, in order, and removes the others.
pub fn retain_values_from(release: &mut Node, mut keep: impl FnMut() -> bool) {
    if let Some(references) = release.entry("spec").get_mut("valuesFrom").and_then(Node::as_list_mut) {
        references.retain(|_| keep());
    }
}
