//! Where fields are, as keys from an object's root. A comparison uses them to tell which field has changed.

/// The keys that lead to a field. A step into a list is left out.
pub type Keys = &'static [&'static str];

/// `suspend`, of any kind.
pub const SUSPEND: Keys = &["spec", "suspend"];

/// A HelmRelease's template for a HelmChart.
pub const CHART: Keys = &["spec", "chart"];
/// The chart's name or path in that template.
pub const CHART_NAME: Keys = &["spec", "chart", "spec", "chart"];
/// The chart's version in that template.
pub const CHART_VERSION: Keys = &["spec", "chart", "spec", "version"];
/// The `ref` in that template, where it is for an OCIRepository.
pub const CHART_OCI_REF: Keys = &["spec", "chart", "spec", "ref"];
/// The chart's version in a release of Flux v1.
pub const V1_CHART_VERSION: Keys = &["spec", "chart", "version"];
/// A HelmRelease's `chartRef`.
pub const CHART_REF: Keys = &["spec", "chartRef"];
/// A HelmRelease's `releaseName`.
pub const RELEASE_NAME: Keys = &["spec", "releaseName"];
/// A HelmRelease's `targetNamespace`.
pub const TARGET_NAMESPACE: Keys = &["spec", "targetNamespace"];
/// A HelmRelease's `storageNamespace`.
pub const STORAGE_NAMESPACE: Keys = &["spec", "storageNamespace"];
/// How a HelmRelease's failed upgrade is remediated.
pub const UPGRADE_REMEDIATION: Keys = &["spec", "upgrade", "remediation", "strategy"];

/// Whether an upgrade keeps the values of the revision before.
pub const PRESERVE_VALUES: Keys = &["spec", "upgrade", "preserveValues"];
/// A HelmRelease's `values`.
pub const VALUES: Keys = &["spec", "values"];
/// The name in an entry of a HelmRelease's `valuesFrom`.
pub const VALUES_FROM_NAME: Keys = &["spec", "valuesFrom", "name"];
/// The images of a HelmRelease's post-renderers.
pub const POST_RENDERER_IMAGES: Keys = &["spec", "postRenderers", "kustomize", "images"];

/// A Kustomization's `images`.
pub const IMAGES: Keys = &["spec", "images"];
/// A Kustomization's variables.
pub const SUBSTITUTE: Keys = &["spec", "postBuild", "substitute"];

/// A source's `ref`.
pub const SOURCE_REF: Keys = &["spec", "ref"];
/// A HelmChart's `version`.
pub const HELM_CHART_VERSION: Keys = &["spec", "version"];
