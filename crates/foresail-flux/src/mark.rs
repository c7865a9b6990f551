//! The labels and annotations that tell a controller to treat an object otherwise.

use std::fmt;

use foresail_kube::Metadata;

/// A label or an annotation with a meaning. It displays as it is written: `key: value`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// A Kustomization doesn't delete it.
    PruneDisabled,
    /// A Kustomization neither applies nor deletes it.
    ReconcileDisabled,
    /// The same.
    SsaIgnore,
    /// A Kustomization makes it, and never updates it.
    SsaIfNotPresent,
    /// A Kustomization adds it to what the cluster has, so it may be only a part of an object.
    SsaMerge,
    /// A Kustomization deletes it and makes it again when it can't be updated.
    Force,
    /// A Kustomization replaces no variable in it.
    SubstituteDisabled,
    /// A Kustomization doesn't decrypt it.
    DecryptDisabled,
    /// helm-controller doesn't look for drift in it.
    DriftDetectionDisabled,
    /// Helm doesn't delete it.
    HelmKeep,
    /// A `ResourceSet` doesn't delete it.
    OperatorPruneDisabled,
    /// A `ResourceSet` doesn't apply it. On one of flux-operator's own objects, it suspends that.
    OperatorReconcileDisabled,
    /// `foresail reconcile` applies it, although it is suspended for Flux.
    HandedOver,
}

impl Mark {
    /// Its key and its value.
    pub fn entry(self) -> (&'static str, &'static str) {
        match self {
            Self::PruneDisabled => ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
            Self::ReconcileDisabled => ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
            Self::SsaIgnore => ("kustomize.toolkit.fluxcd.io/ssa", "Ignore"),
            Self::SsaIfNotPresent => ("kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent"),
            Self::SsaMerge => ("kustomize.toolkit.fluxcd.io/ssa", "Merge"),
            Self::Force => ("kustomize.toolkit.fluxcd.io/force", "enabled"),
            Self::SubstituteDisabled => ("kustomize.toolkit.fluxcd.io/substitute", "disabled"),
            Self::DecryptDisabled => ("kustomize.toolkit.fluxcd.io/decrypt", "disabled"),
            Self::DriftDetectionDisabled => ("helm.toolkit.fluxcd.io/driftDetection", "disabled"),
            Self::HelmKeep => ("helm.sh/resource-policy", "keep"),
            Self::OperatorPruneDisabled => ("fluxcd.controlplane.io/prune", "disabled"),
            Self::OperatorReconcileDisabled => ("fluxcd.controlplane.io/reconcile", "disabled"),
            Self::HandedOver => ("foresail/reconcile", "enabled"),
        }
    }

    /// Whether `object` has it. As a rule it may be a label or an annotation, with its value in any letter case.
    pub fn is_on(self, object: &impl Metadata) -> bool {
        let (key, value) = self.entry();
        let mut found = object.annotation(key).into_iter().chain(object.label(key));
        match self {
            Self::HelmKeep | Self::HandedOver => {
                object.annotation(key).is_some_and(|found| found.trim().eq_ignore_ascii_case(value))
            }
            // Flux compares this one letter for letter.
            Self::SubstituteDisabled => found.any(|found| found == value),
            _ => found.any(|found| found.eq_ignore_ascii_case(value)),
        }
    }

    /// The mark for which a Kustomization doesn't apply `object` at all.
    pub fn excluding(object: &impl Metadata) -> Option<Self> {
        [Self::ReconcileDisabled, Self::SsaIgnore].into_iter().find(|mark| mark.is_on(object))
    }

    /// The mark for which a Kustomization leaves `object` as the cluster has it, once it exists.
    pub fn freezing(object: &impl Metadata) -> Option<Self> {
        Self::excluding(object).or(Some(Self::SsaIfNotPresent).filter(|mark| mark.is_on(object)))
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, value) = self.entry();
        write!(f, "{key}: {value}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_is_found_where_its_controller_looks() {
        let cases = [
            (Mark::SsaIfNotPresent, "annotations", "ifnotpresent", true),
            (Mark::PruneDisabled, "labels", "Disabled", true),
            (Mark::PruneDisabled, "labels", "enabled", false),
            (Mark::HelmKeep, "annotations", " Keep ", true),
            (Mark::HelmKeep, "labels", "keep", false),
        ];
        for (mark, field, value, expected) in cases {
            let text = format!("metadata: {{{field}: {{{}: '{value}'}}}}", mark.entry().0);
            assert_eq!(mark.is_on(&foresail_yaml::helm::parse(&text, None).unwrap()), expected, "{text}");
        }
    }
}
