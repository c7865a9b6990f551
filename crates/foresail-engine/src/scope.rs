//! What a step can see of its cluster.

use foresail_flux::Lockdown;
use foresail_tree::TreePath;

use crate::index::Index;
use crate::live::Live;
use crate::unknown::Placeholders;
use crate::{ClusterSettings, Engine, FluxVersion, ObjectKey, Repository};

#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub engine: &'a Engine,
    pub repository: &'a Repository,
    pub settings: &'a ClusterSettings,
    pub entry: &'a TreePath,
    pub index: &'a Index,
    /// The source of the root Kustomization.
    pub home: &'a ObjectKey,
    pub flux_version: Option<FluxVersion>,
    pub lockdown: &'a Lockdown,
    /// Those that the walk has issued so far.
    pub placeholders: &'a Placeholders,
    /// None in a preview.
    pub live: Option<&'a dyn Live>,
}

impl Scope<'_> {
    pub(crate) fn is_flux_2_9(&self) -> bool {
        self.flux_version.is_some_and(|version| version.minor >= 9)
    }

    /// Whether equal plans with equal APIs give equal results here and in `other`.
    pub(crate) fn renders_like(&self, other: &Scope) -> bool {
        self.settings.kube_version() == other.settings.kube_version()
            && self.is_flux_2_9() == other.is_flux_2_9()
            && self.has_extensions() == other.has_extensions()
    }

    pub(crate) fn has_extensions(&self) -> bool {
        !self.settings.stock_flux
    }

    pub(crate) fn masks_secrets(&self) -> bool {
        !self.engine.options.show_secrets
    }
}
