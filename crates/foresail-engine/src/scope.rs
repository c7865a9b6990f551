//! What a step can see of its cluster.

use foresail_flux::{FluxFeatures, FluxVersion, Lockdown, ObjectKey};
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
    pub lockdown: &'a Lockdown,
    /// Those that the walk has issued so far.
    pub placeholders: &'a Placeholders,
}

impl Scope<'_> {
    pub(crate) fn features(&self) -> FluxFeatures {
        FluxFeatures::of(self.flux_version)
    }

    /// Whether equal plans with equal APIs give equal results here and in `other`.
    pub(crate) fn renders_like(&self, other: &Scope) -> bool {
        self.settings.kube_version() == other.settings.kube_version()
            && self.features() == other.features()
            && self.has_extensions() == other.has_extensions()
    }

    pub(crate) fn has_extensions(&self) -> bool {
        !self.settings.stock_flux
    }

    pub(crate) fn masks_secrets(&self) -> bool {
        !self.engine.options.show_secrets
    }
}
