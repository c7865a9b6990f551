//! What kustomize-controller does with a built Kustomization, for a cluster that runs no Flux.

mod apply;
mod inventory;
mod resources;

pub(crate) use apply::Kustomization;
pub(crate) use inventory::{Inventories, Inventory, InventoryEntry};
pub(crate) use resources::{all_objects, is_kept, may_delete, unknown_flux_object};
