//! What a step can see of its cluster.

use foresail_flux::{Controllers, FluxFeatures, FluxVersion, ObjectKey};
use foresail_tree::TreePath;

use crate::environment::Environment;
use crate::index::Index;
use crate::unknown::Placeholders;
use crate::{ClusterSettings, Engine, Repository};

#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub engine: &'a Engine,
    pub repository: &'a Repository,
    pub settings: &'a ClusterSettings,
    pub environment: &'a dyn Environment,
    pub entry: &'a TreePath,
    pub index: &'a Index,
    /// The source of the root Kustomization.
    pub root_source: &'a ObjectKey,
    pub flux_version: Option<FluxVersion>,
    pub controllers: &'a Controllers,
    /// Those that the walk has issued so far.
    pub placeholders: &'a Placeholders,
}

impl Scope<'_> {
    pub(crate) fn features(&self) -> FluxFeatures {
        FluxFeatures::of(self.flux_version, self.controllers)
    }

    pub(crate) fn has_extensions(&self) -> bool {
        !self.settings.stock_flux
    }

    /// Whether templates draw on a fixed seed and clock, and not on the system's.
    pub(crate) fn is_repeatable(&self) -> bool {
        !self.environment.is_live() && (self.masks_secrets() || self.engine.options.repeatable)
    }

    pub(crate) fn masks_secrets(&self) -> bool {
        !self.engine.options.show_secrets
    }
}
