//! flux-operator's kinds, which make Flux objects.

mod checksum;
pub(crate) mod instance;
pub(crate) mod resource_set;
mod tags;
mod template;
