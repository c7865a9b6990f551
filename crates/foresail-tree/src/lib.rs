//! A read-only tree of files that can't be left.
//!
//! Everything that foresail reads from a repository, a chart or an artifact goes through [`Tree`], addressed by a
//! [`TreePath`], which can't name anything above the root. A tree may be a folder ([`DirTree`]), a commit, or an
//! unpacked archive ([`MemoryTree`]); [`SubTree`] narrows one to a folder.
//!
//! ```
//! use foresail_tree::{MemoryTree, Tree, TreePath};
//!
//! let tree = MemoryTree::from_text("-- apps/cart.yaml --\nkind: HelmRelease\n")?;
//! let apps = TreePath::new("apps")?;
//! assert_eq!(&*tree.read(&apps.join("cart.yaml")?)?, b"kind: HelmRelease\n");
//! assert!(apps.join("../..").is_err());
//! # Ok::<(), foresail_tree::Error>(())
//! ```

mod archive;
mod dir;
mod error;
mod host;
mod memory;
mod overlay;
mod path;
mod record;
mod sub;
mod tree;

pub use archive::{Limits, UnpackError};
pub use dir::DirTree;
pub use error::{Error, MAX_FILE_SIZE};
pub use host::HostTree;
pub use memory::MemoryTree;
pub use overlay::Overlay;
pub use path::TreePath;
pub use record::{Reads, Recorder, changed_files, same_content};
pub use sub::SubTree;
pub use tree::{Bytes, ContentId, Entry, EntryKind, Listing, Tree};
