//! The `foresail/…` annotations of a HelmRelease.

use std::sync::Arc;

use foresail_compat::nearest;
use foresail_flux::HelmRelease;
use foresail_yaml::Node;

use crate::kustomization::Variables;
use crate::nodes::any_text;
use crate::{Code, Diagnostic, Extension};

/// An annotation, and the value that turns it on.
type Switch = (&'static str, &'static str);

const SUBSTITUTE: Switch = ("foresail/substitute", "enabled");
const VERSIONING: Switch = ("foresail/versioning", "content");
const EXPAND: Switch = ("foresail/expand-values", "true");
const ALL: [Switch; 4] = [SUBSTITUTE, VERSIONING, EXPAND, ("foresail/reconcile", "enabled")];

/// The extensions that the HelmRelease itself turns on.
#[derive(Clone, Default, Hash)]
pub(super) struct OptIns {
    /// The owning Kustomization's variables, if they apply to the chart's files.
    pub substitute: Option<Arc<Variables>>,
    pub content_version: bool,
    pub expand_values: bool,
    /// Whether `spec.values` holds source variables.
    pub inline_variables: bool,
}

impl OptIns {
    pub(super) fn of(release: HelmRelease, variables: Option<&Arc<Variables>>) -> Self {
        let has = |(key, value): Switch| {
            release.node()["metadata"]["annotations"][key].scalar_text().is_some_and(|found| found == value)
        };
        Self {
            substitute: has(SUBSTITUTE).then(|| variables.cloned().unwrap_or_default()),
            content_version: has(VERSIONING),
            expand_values: has(EXPAND),
            inline_variables: any_text(release.values(), &crate::envsubst::has_source_variable),
        }
    }

    pub(super) fn extensions(&self) -> impl Iterator<Item = Extension> {
        let all = [
            (self.inline_variables, Extension::ChartVariables),
            (self.content_version, Extension::ContentVersion),
            (self.expand_values, Extension::ExpandValues),
        ];
        all.into_iter().filter_map(|(is_on, extension)| is_on.then_some(extension))
    }
}

/// Annotations that look like ours and do nothing.
pub(super) fn typos(object: &Node) -> impl Iterator<Item = Diagnostic> {
    object["metadata"]["annotations"].entries().filter(|(key, _)| key.starts_with("foresail/")).filter_map(
        |(key, node)| {
            let value = node.scalar_text().unwrap_or_default();
            let message = format!("the annotation `{key}` has no effect as it is written");
            let warning = Diagnostic::warning(Code::Unsupported, message).at(node);
            match ALL.into_iter().find(|(known, _)| *known == key.as_str()) {
                Some((_, on)) if [on, "disabled", "false"].contains(&&*value) => None,
                Some((_, on)) => Some(warning.with_hint(format!("the value that turns it on is `{on}`"))),
                None => Some(warning.suggesting(Some(nearest(key, ALL.map(|(known, _)| known))?))),
            }
        },
    )
}
