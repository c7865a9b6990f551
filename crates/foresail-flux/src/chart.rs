//! source-controller's `HelmChart`.

use foresail_kube::field::{is_true, text};
use foresail_yaml::Node;

use crate::{Kind, Object, Reference, Verify};

/// The `spec` of a `HelmChart`, or of the template for one in a HelmRelease.
#[derive(Debug, Clone, Copy)]
pub struct ChartSpec<'a> {
    node: &'a Node,
    namespace: &'a str,
}

impl<'a> ChartSpec<'a> {
    pub(crate) fn new(node: &'a Node, namespace: &'a str) -> Self {
        Self { node, namespace }
    }

    /// That of a `HelmChart` object.
    pub fn of(helm_chart: &'a Node) -> Self {
        let object = Object(helm_chart);
        Self::new(object.spec(), object.namespace())
    }

    /// The node that it views.
    pub fn node(self) -> &'a Node {
        self.node
    }

    /// Where the chart comes from.
    pub fn source_ref(self) -> Reference<'a> {
        Reference::new(&self.node["sourceRef"], self.namespace)
    }

    /// Whether it is built from the files of a source, and not downloaded from a HelmRepository.
    pub fn is_from_files(self) -> bool {
        self.source_ref().kind() != Some(Kind::HelmRepository)
    }

    /// The chart's name in a HelmRepository, or its path in another source.
    pub fn chart(self) -> &'a str {
        self.chart_node().as_str().unwrap_or_default()
    }

    /// `chart` as written.
    pub fn chart_node(self) -> &'a Node {
        &self.node["chart"]
    }

    /// A version or a range. Only a HelmRepository heeds it.
    pub fn version(self) -> &'a str {
        text(self.version_node()).unwrap_or("*")
    }

    /// `version` as written.
    pub fn version_node(self) -> &'a Node {
        &self.node["version"]
    }

    /// Whether each revision of the source is a new chart (`reconcileStrategy: Revision`), and not each version.
    pub fn follows_revision(self) -> bool {
        self.is_from_files() && text(&self.node["reconcileStrategy"]) == Some("Revision")
    }

    /// The paths of the files that replace the chart's `values.yaml`. The older `valuesFile` comes first.
    pub fn values_files(self) -> impl Iterator<Item = &'a Node> {
        let older = self.node.get("valuesFile").filter(|file| text(file).is_some());
        older.into_iter().chain(self.node["valuesFiles"].items())
    }

    /// Whether one of those may be absent.
    pub fn ignore_missing_values_files(self) -> bool {
        is_true(&self.node["ignoreMissingValuesFiles"])
    }

    /// How its signature is checked, if it is. The keys are beside the HelmChart, which is beside its source.
    pub fn verify(self) -> Option<Verify<'a>> {
        Verify::of(self.node, text(&self.node["sourceRef"]["namespace"]).unwrap_or(self.namespace))
    }

    /// `interval` as written.
    pub fn interval_node(self) -> &'a Node {
        &self.node["interval"]
    }
}
