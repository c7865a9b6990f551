//! helm-controller's `HelmRelease`.

use std::time::Duration;

use foresail_kube::field::{is_true, text};
use foresail_yaml::{MASK, Node};
use sha2::{Digest, Sha256};

use crate::fetch::CHART_LAYER;
use crate::patches;
use crate::view::{duration, present, view};
use crate::{Action, ActionSpec, ChartSpec, CrdPolicy, DataReference, FluxFeatures, Kind, Object, Reference, TestSpec};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
const DEFAULT_MAX_HISTORY: i64 = 5;
const MAX_NAME_LENGTH: usize = 53;
const NAME_HASH_LENGTH: usize = 12;

/// The fields of `chart.spec` that only one `chart.kind` has.
const HELM_CHART_FIELDS: [&str; 6] =
    ["chart", "ignoreMissingValuesFiles", "reconcileStrategy", "sourceRef", "valuesFiles", "version"];
const OCI_REPOSITORY_FIELDS: [&str; 9] = [
    "certSecretRef",
    "insecure",
    "layerSelector",
    "provider",
    "proxySecretRef",
    "ref",
    "secretRef",
    "serviceAccountName",
    "url",
];

view! {
    /// A `HelmRelease`.
    HelmRelease
}

view! {
    /// An entry of `postRenderers`.
    PostRenderer
}

/// Whether post-renderers see a chart's hooks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum PostRenderStrategy {
    /// Together with the manifests.
    Combined,
    /// In a pass of their own.
    Separate,
    /// Not at all.
    NoHooks,
}

/// What is done about an object that differs from the release's manifest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DriftMode {
    /// Nothing.
    Disabled,
    /// It is reported.
    Warn,
    /// It is put back.
    Enabled,
}

/// A release's `driftDetection`.
#[derive(Debug, Clone, Copy)]
pub struct DriftDetection<'a> {
    /// What is done about drift.
    pub mode: DriftMode,
    ignore: &'a [Node],
}

/// An entry of `driftDetection.ignore`.
#[derive(Debug, Clone, Copy)]
pub struct IgnoreRule<'a>(&'a Node);

impl<'a> DriftDetection<'a> {
    /// What doesn't count as drift.
    pub fn ignore(self) -> impl Iterator<Item = IgnoreRule<'a>> {
        self.ignore.iter().map(IgnoreRule)
    }
}

impl<'a> IgnoreRule<'a> {
    /// Which objects it is for, as kustomize selects them; none for all.
    pub fn target(self) -> Option<&'a Node> {
        Some(&self.0["target"]).filter(|target| !target.is_null())
    }

    /// JSON pointers. An empty one is the whole object.
    pub fn paths(self) -> impl Iterator<Item = &'a str> {
        self.0["paths"].items().iter().filter_map(Node::as_str)
    }
}

impl<'a> HelmRelease<'a> {
    /// What it has in common with other kinds.
    pub fn object(self) -> Object<'a> {
        Object(self.0)
    }

    fn field(self, name: &str) -> &'a Node {
        &self.object().spec()[name]
    }

    /// What Helm calls it. A name of more than 53 characters is cut, and ends in a hash of the whole.
    pub fn release_name(self) -> String {
        let id = self.object().id();
        let name = match (text(self.release_name_node()), text(self.target_namespace_node())) {
            (Some(given), _) => given.to_owned(),
            (None, Some(target)) => format!("{target}-{}", id.name),
            (None, None) => id.name.to_string(),
        };
        shortened(name)
    }

    /// `releaseName` as written.
    pub fn release_name_node(self) -> &'a Node {
        self.field("releaseName")
    }

    /// The namespace that it is installed in.
    pub fn release_namespace(self) -> &'a str {
        text(self.target_namespace_node()).unwrap_or(self.object().namespace())
    }

    /// `targetNamespace` as written.
    pub fn target_namespace_node(self) -> &'a Node {
        self.field("targetNamespace")
    }

    /// The namespace of Helm's records.
    pub fn storage_namespace(self) -> &'a str {
        text(self.storage_namespace_node()).unwrap_or(self.object().namespace())
    }

    /// `storageNamespace` as written.
    pub fn storage_namespace_node(self) -> &'a Node {
        self.field("storageNamespace")
    }

    /// Whether its name or any of its namespaces is made from a secret.
    pub fn has_secret_names(self) -> bool {
        let metadata = &self.0["metadata"];
        let fields = [self.release_name_node(), self.target_namespace_node(), self.storage_namespace_node()];
        [&metadata["name"], &metadata["namespace"]].into_iter().chain(fields).any(Node::has_secrets)
    }

    /// Of an object in a cluster: the name of the release that helm-controller last made.
    pub fn observed_release_name(self) -> Option<&'a str> {
        text(&self.0["status"]["history"].items().first()?["name"])
    }

    /// Of an object in a cluster: where helm-controller keeps its records.
    pub fn observed_storage_namespace(self) -> Option<&'a str> {
        text(&self.0["status"]["storageNamespace"])
    }

    /// The HelmChart that it has Flux make. Its fields are all absent if it has a [`Self::chart_ref`].
    pub fn chart(self) -> ChartSpec<'a> {
        ChartSpec::new(&self.chart_node()["spec"], self.object().namespace())
    }

    /// `chart` as written.
    pub fn chart_node(self) -> &'a Node {
        self.field("chart")
    }

    /// `chartRef` as written.
    pub fn chart_ref_node(self) -> &'a Node {
        self.field("chartRef")
    }

    /// The source that is its chart.
    pub fn chart_ref(self) -> Option<Reference<'a>> {
        present(self.field("chartRef")).map(|node| Reference::new(node, self.object().namespace()))
    }

    /// The OCIRepository that helm-controller makes of `chart`, if that has `kind: OCIRepository`.
    pub fn inline_source(self) -> Option<Node> {
        let key = self.object().inline_source_key()?;
        let mut source = Node::null().with_origin(self.chart_node().origin.clone());
        *source.entry("apiVersion") = format!("{}/v1", key.kind.group()).into();
        *source.entry("kind") = key.kind.as_str().into();
        *source.entry("metadata").entry("namespace") = key.id.namespace.into();
        *source.entry("metadata").entry("name") = key.id.name.into();
        if self.0["metadata"]["name"].has_secrets() || self.0["metadata"]["namespace"].has_secrets() {
            source.entry("metadata").make_map().iter_mut().for_each(|(_, name)| name.set_mask(MASK));
        }
        let spec = source.entry("spec");
        spec.clone_from(&self.chart_node()["spec"]);
        if spec["layerSelector"].is_null() {
            *spec.entry("layerSelector").entry("mediaType") = CHART_LAYER.into();
        }
        Some(source)
    }

    /// What its CRD demands of `chart` and `chartRef` beyond their types: the end of a sentence, and where it is.
    pub fn chart_fault(self) -> Option<(String, &'a Node)> {
        let chart = self.chart_node();
        if chart.is_null() == self.chart_ref_node().is_null() {
            return Some(("must have exactly one of `chart` and `chartRef`".to_owned(), self.chart_ref_node()));
        }
        let spec = present(&chart["spec"])?;
        let (kind, required, foreign): (_, &[_], &[_]) = match self.object().inline_source_key() {
            Some(_) => (Kind::OCIRepository, &["url"], &HELM_CHART_FIELDS),
            None => (Kind::HelmChart, &["chart", "sourceRef"], &OCI_REPOSITORY_FIELDS),
        };
        if let Some(field) = foreign.iter().find(|field| !spec[**field].is_null()) {
            return Some((
                format!("sets `chart.spec.{field}`, which a chart of kind {kind} doesn't have"),
                &spec[*field],
            ));
        }
        let lacking = required.iter().find(|field| spec[**field].is_null())?;
        Some((format!("lacks `spec.chart.spec.{lacking}`, which is required"), spec))
    }

    /// The field that names its chart, in whichever way it does.
    pub fn chart_name_node(self) -> &'a Node {
        let places = [self.chart().chart_node(), self.field("chartRef"), self.chart_node()];
        places.into_iter().find_map(present).unwrap_or(self.object().spec())
    }

    /// The values that are written out. They win over [`Self::values_from`].
    pub fn values(self) -> &'a Node {
        self.field("values")
    }

    /// The objects that hold more values. A later one wins.
    pub fn values_from(self) -> impl Iterator<Item = DataReference<'a>> {
        self.field("valuesFrom").items().iter().map(DataReference)
    }

    /// What edits the chart's output, in order.
    pub fn post_renderers(self) -> impl Iterator<Item = PostRenderer<'a>> {
        self.post_renderers_node().items().iter().map(PostRenderer)
    }

    /// `postRenderers` as written.
    pub fn post_renderers_node(self) -> &'a Node {
        self.field("postRenderers")
    }

    /// Whether post-renderers see hooks.
    pub fn post_render_strategy(self, features: FluxFeatures) -> PostRenderStrategy {
        match text(self.post_render_strategy_node()) {
            Some("nohooks") => PostRenderStrategy::NoHooks,
            Some("separate") => PostRenderStrategy::Separate,
            None if !features.post_render_hooks => PostRenderStrategy::NoHooks,
            _ => PostRenderStrategy::Combined,
        }
    }

    /// `postRenderStrategy` as written.
    pub fn post_render_strategy_node(self) -> &'a Node {
        self.field("postRenderStrategy")
    }

    /// How long an action may take, unless it has a timeout of its own.
    pub fn timeout(self) -> Duration {
        duration(self.field("timeout")).unwrap_or(DEFAULT_TIMEOUT)
    }

    /// How many records are kept; none if there is no limit.
    pub fn max_history(self) -> Option<usize> {
        let limit = self.field("maxHistory").as_i64().unwrap_or(DEFAULT_MAX_HISTORY);
        usize::try_from(limit).ok().filter(|limit| *limit > 0)
    }

    /// The settings of `install`, `upgrade`, `rollback` or `uninstall`.
    pub fn action(self, action: Action) -> ActionSpec<'a> {
        ActionSpec::new(action, self.object().spec(), self.timeout())
    }

    /// The settings of `test`.
    pub fn test(self) -> TestSpec<'a> {
        TestSpec::new(self.field("test"), self.timeout())
    }

    /// Whether an install makes the namespace. Flux does that only for a `targetNamespace`.
    pub fn creates_namespace(self) -> bool {
        is_true(&self.field("install")["createNamespace"]) && text(self.target_namespace_node()).is_some()
    }

    /// Whether it leaves Helm 4 to apply on the server's side, as that does by default.
    pub fn applies_server_side(self) -> bool {
        match text(&self.field("upgrade")["serverSideApply"]) {
            Some("enabled") => true,
            Some("disabled") => false,
            _ => self.field("install")["serverSideApply"].as_bool() != Some(false),
        }
    }

    /// Whether an install skips the chart's `crds/`, and `upgrade` doesn't ask for them.
    pub fn skips_crds(self) -> bool {
        let is_asked_for = text(&self.field("upgrade")["crds"]).is_some_and(|policy| policy != "Skip");
        self.action(Action::Install).crds() == CrdPolicy::Skip && !is_asked_for
    }

    /// Whether a chart of another name is an upgrade. By default the release is uninstalled first.
    pub fn upgrades_renamed_chart(self) -> bool {
        text(&self.field("upgrade")["chartNameChangeStrategy"]) == Some("InPlaceUpdate")
    }

    /// How the cluster is compared with the release's manifest.
    pub fn drift_detection(self) -> DriftDetection<'a> {
        let settings = self.field("driftDetection");
        let mode = match text(&settings["mode"]) {
            Some("enabled") => DriftMode::Enabled,
            Some("warn") => DriftMode::Warn,
            _ => DriftMode::Disabled,
        };
        DriftDetection { mode, ignore: settings["ignore"].items() }
    }
}

impl<'a> PostRenderer<'a> {
    /// Its patches of every sort, as entries of kustomize's `patches`.
    pub fn patches(self) -> Vec<Node> {
        patches::of(&self.0["kustomize"])
    }

    /// Entries of kustomize's `images`.
    pub fn images(self) -> &'a [Node] {
        self.0["kustomize"]["images"].items()
    }
}

fn shortened(name: String) -> String {
    match name.get(..MAX_NAME_LENGTH - NAME_HASH_LENGTH - 1) {
        Some(start) if name.len() > MAX_NAME_LENGTH => {
            let hash = Sha256::digest(&name);
            let hash: String = hash.iter().take(NAME_HASH_LENGTH / 2).map(|byte| format!("{byte:02x}")).collect();
            format!("{start}-{hash}")
        }
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_named_as_by_helm_controller() {
        let name = |spec: &str| {
            let text = format!("{{metadata: {{name: cart, namespace: apps}}, spec: {{{spec}}}}}");
            HelmRelease(&foresail_yaml::helm::parse(&text, None).unwrap()).release_name()
        };
        assert_eq!(name(""), "cart");
        assert_eq!(name("targetNamespace: shop"), "shop-cart");
        assert_eq!(name("targetNamespace: shop, releaseName: basket"), "basket");
        assert_eq!(name(&format!("targetNamespace: {}", "a".repeat(48))).len(), 53);
        assert_eq!(name(&format!("targetNamespace: {}", "a".repeat(49))), format!("{}-a98ced3c33b6", "a".repeat(40)));
    }
}
