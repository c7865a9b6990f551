//! Every final resource.

mod batches;
mod folder;
mod owner;
mod writer;

pub use owner::{Built, Owner};
pub use writer::{Notation, Pieces};
