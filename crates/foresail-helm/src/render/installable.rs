//! What Helm checks before it runs any template.

use foresail_yaml::{Origin, Text};

use crate::chart::is_in_range;
use crate::error::Result;
use crate::{Chart, Context, Error, ErrorKind};

/// The longest name that Helm gives a release.
const MAX_RELEASE_NAME: usize = 53;

pub(super) fn check_installable(chart: &Chart, context: &Context<'_>) -> Result<()> {
    let metadata = chart.metadata();
    let name = &context.release.name;
    let kube = &context.capabilities.kube_version;
    let is_label = |label: &str| {
        label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
            && !label.is_empty()
            && label.trim_matches('-') == label
    };
    let is_present = |name: &Text| chart.subcharts().iter().any(|subchart| subchart.metadata().name == *name);
    let missing: Vec<_> = metadata.declared().iter().filter(|dependency| !is_present(&dependency.name)).collect();
    let incompatible =
        |origin: &Option<Origin>, message: &str| Err(Error::new(ErrorKind::Incompatible, message).at(origin.as_ref()));
    if name.len() > MAX_RELEASE_NAME || !name.split('.').all(is_label) {
        let rule = format!(
            "up to {MAX_RELEASE_NAME} lower-case letters, digits, `-` and `.`, with a letter or digit at each end"
        );
        Err(Error::new(ErrorKind::Incompatible, format_args!("invalid release name {name:?}: it must be {rule}")))
    } else if metadata.is_library() {
        incompatible(&metadata.origins.chart_type, "library charts are not installable")
    } else if let Some(first) = missing.first() {
        let names: Vec<_> = missing.iter().map(|dependency| dependency.name.to_string()).collect();
        let message = format!("found in Chart.yaml, but missing in charts/ directory: {}", names.join(", "));
        Err(Error::new(ErrorKind::MissingDependencies(names), message).at(first.origin.as_ref()))
    } else if !metadata.kube_version.is_empty() && !is_in_range(&metadata.kube_version, &kube.plain) {
        incompatible(
            &metadata.origins.kube_version,
            &format!(
                "chart requires kubeVersion: {} which is incompatible with Kubernetes {}",
                metadata.kube_version, kube.full
            ),
        )
    } else {
        Ok(())
    }
}
