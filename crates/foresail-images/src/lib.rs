//! Finds the images in releases' values, picks newer tags, and edits the lines that set them.
//!
//! A [`Finder`] is shown a repository's releases and gives an [`Inventory`] of [`Image`]s. [`Inventory::look_up`] asks
//! a [`Registry`] for the newest tag that each one's policy allows, [`Inventory::updates`] picks those that may move,
//! and [`apply`] gives the files with those edits made. Nothing here knows the network, or writes to a disk.
//!
//! ```
//! use foresail_images::{Finder, Image, Registry};
//!
//! /// `finder` has been shown the releases.
//! fn with_another_tag(finder: Finder, registry: &dyn Registry) -> Vec<Image> {
//!     let mut inventory = finder.finish(|_cluster, _release| true);
//!     inventory.look_up(registry, |_image| true);
//!     inventory.images.into_iter().filter(|image| image.latest.as_ref().is_some_and(|tag| *tag != image.tag)).collect()
//! }
//! ```

mod annotations;
mod edit;
mod finder;
mod image;
mod lookup;
mod marked;
mod markers;
mod policy;
mod reference;
mod rendered;
mod scalar;
mod shapes;
mod trace;
mod update;
mod version;

pub use finder::{Finder, Inventory};
pub use image::Image;
pub use lookup::Registry;
pub use rendered::Rendered;
pub use update::{Update, apply};
