//! Looking into a release short of rendering it: its effective values.

use foresail_yaml::Node;

use super::job::{ClusterApis, Job};
use super::render::Rendering;
use super::{Plan, RenderMode};
use crate::scope::Scope;
use crate::secrets::decoy::Decoy;
use crate::secrets::trace::mask_differences;
use crate::secrets::written::mask_scalars;
use crate::stop::Step;

type Resolve = fn(&foresail_helm::Chart, &Node, &foresail_helm::Context) -> Result<Node, foresail_helm::Error>;

impl Rendering<'_> {
    pub(super) fn masked_values(&self, resolve: Resolve) -> Step<Node> {
        let work = |job: Job| job.with_context(|context| resolve(&job.prepared.chart, &job.values, context));
        let mut values = work(self.job()).map_err(|failure| self.explain(failure, work))?;
        for kind in Decoy::BOTH {
            match self.with_decoy(kind, work) {
                None => {}
                Some(Ok(decoy)) => mask_differences(&mut values, &decoy, kind),
                Some(Err(_)) => mask_scalars(&mut values),
            }
        }
        Ok(values)
    }
}

impl Plan {
    pub(crate) fn effective_values(&self, scope: Scope, apis: &ClusterApis) -> Step<Node> {
        self.rendering(scope, apis, RenderMode::Preview)?.masked_values(foresail_helm::effective_values)
    }
}
