//! Keeps secrets out of output.
//!
//! A secret is never taken out of a node. The node gets a *mask*, the text to show in its place, so that rules and
//! `reconcile` work on real values and nothing but what is shown depends on masking. That takes three steps:
//!
//! 1. [`written`] decides from structure alone where people write secrets: a Secret's data, a patch for one, the
//!    password in an address.
//! 2. Searching output for a secret would miss `upper` and `sha256sum`, and a secret `true` would match everywhere. So
//!    a step that is given masked input runs again on a [`decoy`], and [`trace`] masks what differs.
//! 3. The [`Gate`] turns masks into text. Only it makes a [`Redacted`], and only that is printed.

mod address;
pub(crate) mod decoy;
mod gate;
mod quote;
pub(crate) mod sops;
pub(crate) mod trace;
pub(crate) mod vocabulary;
pub(crate) mod written;

pub use gate::{Gate, Redacted};
