//! Kustomization builds and patches, with the results of kustomize 5.8.1.
//!
//! [`build`] reads a folder of a [`Tree`](foresail_tree::Tree) and gives its resources as nodes that still know where
//! each value was written and what it replaced. [`transform`] and [`normalize`] do the same for resources in memory.
//! Nothing here reads outside the tree, runs a program or knows of Flux; remote bases come through [`Remote`].
//!
//! ```
//! use foresail_kustomize::{Options, build, to_yaml};
//! use foresail_tree::{MemoryTree, TreePath};
//!
//! let tree = MemoryTree::from_text("-- kustomization.yaml --\nconfigMapGenerator: [{name: app, literals: [a=b]}]\n")?;
//! let resources = build(&tree, &TreePath::root(), &Options::default())?;
//! assert!(to_yaml(&resources).contains("name: app-4h2mbtbbt6"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build;
mod config;
mod error;
mod generate;
mod gvk;
mod id;
mod label_selector;
mod limits;
mod options;
mod patch;
mod pattern;
mod remote;
mod replacement;
mod resource;
mod resources;
mod scalar;
mod schema;
mod selector;
mod setting;
mod transform;

pub use build::{FILE_NAMES, build, build_with, find_kustomization, normalize, to_yaml, transform};
pub use error::{Error, ErrorKind};
pub use options::{Decrypt, Options, Order, Parse};
pub use remote::{Remote, RemoteRef};
pub use schema::{is_cluster_scoped, merge_key};
pub use selector::selects;
