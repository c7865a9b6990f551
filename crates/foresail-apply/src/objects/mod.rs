//! Applying, comparing and awaiting single objects, be they a release's or a Kustomization's.

pub(crate) mod difference;
pub(crate) mod health;
mod managers;
mod normalize;
mod object;
pub(crate) mod readiness;
mod recreation;
mod scaling;
mod secrets;
pub(crate) mod wait;

pub(crate) use object::{Manager, Object, delete};
pub(crate) use scaling::scaled_down;
pub(crate) use secrets::secret_names;
