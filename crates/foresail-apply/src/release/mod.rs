//! What helm-controller does with one HelmRelease.
//!
//! A release has two sets of books. Helm's records ([`History`], [`Storage`]) lie in a namespace where tenants may
//! write. Its [`Entry`] in the ledger says which revisions foresail stored, with a seal over each. Together they are
//! its [`State`], from which `step::next` works out what to do, and [`reconcile`] does it until the release is
//! deployed or has failed.
//!
//! A record alone never has anything created, changed or deleted:
//!
//! - what is applied or run from a record must match its seal, or else it is rendered anew from git, or refused;
//! - an object that a record lists is deleted only if it bears the release's mark in the cluster. The mark is made of
//!   the names that git or the ledger gives, not of those in the record.

mod context;
mod drift;
mod entry;
mod handle;
mod history;
mod hooks;
mod leftovers;
mod manifest;
mod ownership;
mod policy;
mod preflight;
mod prerequisites;
mod provenance;
mod reconcile;
mod record;
mod remediation;
mod render;
mod revise;
mod rollout;
mod seal;
mod state;
mod step;
mod storage;
mod uninstall;

pub(crate) use context::Context;
pub(crate) use entry::Entry;
#[cfg(test)]
pub(crate) use entry::Receipt;
pub(crate) use handle::{Handovers, Release};
pub(crate) use history::{Address, History};
#[cfg(test)]
pub(crate) use history::{Failures, Stamp, tests::history};
pub(crate) use leftovers::marked_objects;
pub(crate) use ownership::{Owner, check_unowned, disown};
pub(crate) use policy::{Action, Removal};
pub(crate) use preflight::check_installable;
pub(crate) use provenance::Provenance;
pub(crate) use reconcile::{preview_new, reconcile, standing};
pub(crate) use render::Renderer;
pub(crate) use revise::Job;
pub(crate) use state::State;
pub(crate) use step::{Request, Standing};
pub(crate) use storage::{Storage, histories};
pub(crate) use uninstall::uninstall;
