use super::ownership::Claims;
use crate::ledger::Ledger;
use crate::outcome::Progress;
use crate::settings::Settings;

/// What the releases of one run share.
pub(crate) struct Context<'a> {
    pub settings: &'a Settings,
    pub ledger: &'a Ledger<'a>,
    /// The commit that the run applies; empty outside git.
    pub commit: &'a str,
    pub claims: Claims,
    pub progress: &'a (dyn Fn(Progress) + Sync),
    /// Logs why a release gets what it gets, with the secrets masked.
    pub explain: &'a (dyn Fn(&foresail_flux::ObjectKey, &str) + Sync),
}
