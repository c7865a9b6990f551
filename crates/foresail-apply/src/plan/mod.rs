//! What a run is to note and to delete, as pure functions of what git has ([`Desired`]) and what the cluster has
//! ([`Observed`]).
//!
//! # Pruning
//!
//! Only what the ledger or an inventory lists can be pruned. When it is, git no longer has it, and may have lost its
//! owners too. So each entry carries its chain of owners as git last had them, and every run brings those up to date
//! before it applies anything (`upkeep`). A mark that says "keep" thus counts even if it could not be applied.
//!
//! After the releases and Kustomizations have had their turns, four questions are asked in order.
//!
//! 1. *Has git let it go?* (`candidates`) Flux's rule, [`foresail_flux::prune::fate`], is asked of the chain. Whatever
//!    is suspended, is Flux's, or lies below something that the walk couldn't see into, is no candidate.
//! 2. *Can the walk be believed?* (`prune::check_walk`, `limit`) If a Kustomization has failed, or too much would go
//!    at once, what looks like a removal may be a mistake, and nothing at all is pruned.
//! 3. *Is it time?* The nearest owner that git still has must have been applied by this run, so that whatever replaces
//!    the candidate is in place.
//! 4. *Would something be lost?* The candidates' objects are read from the cluster ([`Findings`]). One that moves to
//!    another owner is spared. One that holds data needs leave, or else its owner is blocked, with all below it.
//!
//! What is left becomes a list of [`Action`]s. Releases are uninstalled before any Kustomization's objects are
//! deleted, since their hooks may need those.

mod candidates;
mod desired;
mod flux;
mod limit;
mod observed;
mod prune;
mod rename;
#[cfg(test)]
mod tests;
mod upkeep;

pub(crate) use candidates::{Candidates, Turns, left_behind, only_in_records, stale_objects};
pub(crate) use desired::{Declared, DeclaredRelease, Desired, Share, SkipReason};
pub(crate) use flux::Flux;
pub(crate) use observed::Observed;
pub(crate) use prune::{Action, Findings, Found, Sweep, check_uninstallable, check_walk, deletable, prune};
pub(crate) use rename::Renames;
pub(crate) use upkeep::{Write, upkeep};
