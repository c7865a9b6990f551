//! One release on a real cluster. It goes through the same plan, chart and job as in a preview.

use foresail_helm::{Capabilities, Chart};
use foresail_yaml::{Node, json};

use super::chart::Prepared;
use super::job::{ClusterApis, Output};
use super::target::Target;
use super::{Plan, RenderMode};
use crate::apis::Apis;
use crate::scope::Scope;
use crate::stop::Step;
use crate::{ChartSummary, Code, Diagnostic, digest};

/// A plan whose chart has been read, and in which nothing is unknown.
pub(crate) struct LivePlan {
    pub plan: Plan,
    pub summary: ChartSummary,
    pub digest: String,
    prepared: Prepared,
}

impl LivePlan {
    pub(crate) fn new(scope: Scope, plan: Plan) -> Step<Self> {
        let apis = ClusterApis::new(scope.settings.kube_version(), &Apis::default(), [])?;
        let rendering = plan.rendering(scope, &apis, RenderMode::Preview)?;
        if rendering.has_unknowns() {
            return Err(Diagnostic::error(Code::UnknownObject, "it needs a value that can't be known").into());
        }
        let mut release = plan.outline();
        rendering.describe(&mut release);
        let prepared = rendering.prepared;
        Ok(Self { digest: stored_digest(scope, &plan, &prepared), summary: release.chart, plan, prepared })
    }

    pub(crate) fn chart(&self) -> &Chart {
        &self.prepared.chart
    }

    pub(crate) fn values(&self) -> &Node {
        &self.prepared.values
    }

    pub(crate) fn render(&self, scope: Scope, capabilities: Capabilities, target: &Target) -> Step<Output> {
        let apis = ClusterApis::live(capabilities);
        Ok(self.plan.rendering(scope, &apis, RenderMode::Revision(target))?.output(&mut Vec::new())?)
    }
}

/// Covers all that a render depends on, but for the cluster: its APIs, and what `lookup` finds. Clusters store it, and a
/// release is upgraded when it differs, so what goes into it must never change.
fn stored_digest(scope: Scope, plan: &Plan, prepared: &Prepared) -> String {
    let release = plan.release();
    let switches = [scope.has_extensions(), plan.opted_in.expand_values];
    let parts = [
        ("files", prepared.loaded.digest(&prepared.stored, &prepared.rewrites).to_owned()),
        ("version", prepared.chart.metadata().version.to_string()),
        ("defaults", prepared.defaults.as_ref().map(json::to_string).unwrap_or_default()),
        ("values", json::to_string(&prepared.values)),
        ("postRenderers", json::to_string(release.post_renderers_node())),
        ("postRenderStrategy", json::to_string(release.post_render_strategy_node())),
        ("commonMetadata", json::to_string(release.object().common_metadata_node())),
        ("names", format!("{} {} {}", plan.id, release.release_name(), release.release_namespace())),
        ("switches", switches.map(|switch| switch.to_string()).join(" ")),
    ];
    digest::of_files(parts)
}
