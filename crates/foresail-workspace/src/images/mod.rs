//! The images in releases' values, and keeping them current.

mod inventory;
mod proof;
mod update;

pub use inventory::Images;
pub use update::Updates;
