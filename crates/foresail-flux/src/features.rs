//! What differs between versions of Flux.

use foresail_kube::Metadata;
use foresail_yaml::Node;

use crate::{Controllers, FeatureGate, FluxInstance, Kind};

/// A minor version of Flux 2.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FluxVersion {
    /// The 8 of 2.8.
    pub minor: u32,
}

impl FluxVersion {
    /// The newest whose behaviour is known.
    pub const NEWEST: Self = Self { minor: 10 };

    /// Reads `2.9`, `v2.9.1` or `2.9.x`. A range that spans minor versions gives none.
    pub fn parse(text: &str) -> Option<Self> {
        let minor = text.trim_start_matches('v').strip_prefix("2.")?.split('.').next()?;
        minor.parse().ok().map(|minor| Self { minor })
    }

    /// The version that an object shows: a `FluxInstance`'s, or that of the components that `flux bootstrap` wrote.
    pub fn shown_by(object: &Node) -> Option<Self> {
        match object["kind"].as_str()? {
            "FluxInstance" => Self::newest_in(&FluxInstance(object).version_node().scalar_text()?),
            "Namespace" | "Deployment" if object.label("app.kubernetes.io/part-of") == Some("flux") => {
                Self::parse(&object["metadata"]["labels"]["app.kubernetes.io/version"].scalar_text()?)
            }
            _ => None,
        }
    }

    /// flux-operator installs the newest version that a range such as `2.x` allows.
    fn newest_in(range: &str) -> Option<Self> {
        Self::parse(range).or_else(|| {
            let range = foresail_compat::Constraint::parse(range).ok()?;
            let allows = |minor: &u32| {
                let mut ends = [0, 99].into_iter().map(|patch| format!("2.{minor}.{patch}"));
                ends.any(|end| foresail_compat::Version::parse(&end).is_ok_and(|end| range.matches(&end)))
            };
            (0..=Self::NEWEST.minor).rev().find(allows).map(|minor| Self { minor })
        })
    }
}

/// The behaviours that depend on the version of Flux and on its feature gates. The default is that of 2.8.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct FluxFeatures {
    /// A variable that is not set and has no default fails the Kustomization, instead of becoming empty.
    pub strict_substitution: bool,
    /// Post-renderers see a chart's hooks, unless the release says otherwise.
    pub post_render_hooks: bool,
    /// An entry of a Kustomization's `images` is merged into that of `kustomization.yaml`, instead of replacing it.
    pub merges_images: bool,
    /// An entry of `valuesFrom` can be `literal`.
    pub literal_values: bool,
    /// Templates have the functions of Helm 4.3.
    pub helm_4_3_functions: bool,
    /// The blank lines at the end of a chart's document stay, as in Helm 4.3. A `|+` scalar shows them.
    pub keeps_blank_lines: bool,
    /// Releases are applied on the client's side, as by Helm 3.
    pub helm_3_defaults: bool,
    /// The version of a chart from an OCIRepository or an ExternalArtifact gets no digest.
    pub ignores_chart_digests: bool,
    /// A release with no strategy is tried again without end, and is never remediated.
    pub retries_by_default: bool,
}

impl FluxFeatures {
    /// An unknown version behaves as 2.8, but accepts whatever a later one does.
    pub fn of(version: Option<FluxVersion>, controllers: &Controllers) -> Self {
        let since = |minor| version.is_some_and(|version| version.minor >= minor);
        let helm_has = |gate| controllers.of(Kind::HelmRelease).gate(gate) == Some(true);
        let is_strict = controllers.of(Kind::Kustomization).gate(FeatureGate::StrictPostBuildSubstitutions);
        let helm_3_defaults = helm_has(FeatureGate::UseHelm3Defaults) || (version.is_some() && !since(8));
        Self {
            strict_substitution: is_strict.unwrap_or(since(9)),
            post_render_hooks: since(9) && !helm_3_defaults,
            merges_images: since(9),
            literal_values: since(9),
            helm_4_3_functions: since(10) || version.is_none(),
            keeps_blank_lines: since(10),
            helm_3_defaults,
            ignores_chart_digests: helm_has(FeatureGate::DisableChartDigestTracking),
            retries_by_default: helm_has(FeatureGate::DefaultToRetryOnFailure),
        }
    }

    /// Writes into a HelmRelease the defaults that a gate has changed, so that its view gives them.
    pub fn fill_in(self, release: &mut Node) {
        for action in ["install", "upgrade"] {
            if self.retries_by_default && release["spec"][action]["strategy"].is_null() {
                *release.entry("spec").entry(action).entry("strategy").entry("name") = "RetryOnFailure".into();
            }
        }
    }
}

impl Controllers {
    /// Whether the controller of `kind` is sure to refuse an ExternalArtifact. Its gate is off by default up to 2.9.
    pub fn refuses_external_artifacts(&self, kind: Kind, version: Option<FluxVersion>) -> bool {
        let flags = self.of(kind);
        let is_off_by_default = flags.is_in_git && version.is_some_and(|version| version.minor <= 9);
        flags.gate(FeatureGate::ExternalArtifact).map_or(is_off_by_default, |is_on| !is_on)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instance_installs_the_newest_that_its_range_allows() {
        let cases =
            [("2.7.x", Some(7)), ("2.x", Some(10)), (">=2.4 <2.8", Some(7)), ("v2.11.0", Some(11)), ("3.x", None)];
        for (range, minor) in cases {
            assert_eq!(FluxVersion::newest_in(range).map(|version| version.minor), minor, "{range}");
        }
    }
}
