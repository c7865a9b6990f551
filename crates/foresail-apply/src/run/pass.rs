use super::admission::Admission;
use super::handovers::Renders;
use super::results::Results;
use super::walk::Walk;
use crate::api::Api;
use crate::kustomization::Inventories;
use crate::plan::{Desired, Observed, Renames};
use crate::release::Context;
use crate::settings::Settings;

/// What the turns and the pruning of one walk have to work with.
pub(super) struct Pass<'a> {
    /// With the run's own account.
    pub api: &'a Api,
    pub settings: &'a Settings,
    pub walk: &'a Walk<'a>,
    pub desired: &'a Desired,
    pub observed: &'a Observed,
    pub renames: Renames<'a>,
    pub admission: &'a Admission<'a>,
    pub renders: Renders<'a>,
    pub inventories: &'a Inventories<'a>,
    pub context: Context<'a>,
    pub results: &'a Results<'a>,
}
