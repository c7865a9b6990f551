//! flux-operator's kinds, which make Flux objects.

pub(crate) mod instance;
pub(crate) mod resource_set;
mod template;
