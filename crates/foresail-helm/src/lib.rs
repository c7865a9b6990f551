//! Helm charts: loading, values, schemas and rendering, as Helm 4.2 does them.
//!
//! [`ChartFiles`] are read from a tree or an archive, and loaded into a [`Chart`], which is shared between releases and
//! threads. [`render`] takes it with a release's values and a [`Context`], and gives the [`Rendered`] documents.
//! [`effective_values`] stops before the templates. The crate knows nothing of Flux, the network or the disk.
//!
//! ```
//! use foresail_helm::{Capabilities, Chart, ChartFiles, Context, Entropy, Release, render, set};
//! use foresail_tree::{MemoryTree, TreePath};
//!
//! let tree = MemoryTree::from_text(
//!     "-- Chart.yaml --\nname: app\nversion: 1.0.0\n\
//!      -- templates/map.yaml --\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}-{{ .Values.tier }}}\n",
//! )?;
//! let chart = Chart::load(ChartFiles::read(&tree, &TreePath::root())?)?;
//! let mut values = foresail_yaml::Node::null();
//! set::apply(&mut values, set::Kind::Typed, "tier=web")?;
//! let capabilities = Capabilities::offline(None)?;
//! let context = Context::new(Release::install("shop", "default"), &capabilities, Entropy::System);
//! assert_eq!(render(&chart, &values, &context)?.manifests[0].name, "shop-web");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod capabilities;
mod chart;
mod context;
mod error;
mod extension;
mod render;
mod schema;
pub mod set;
mod values;

pub use capabilities::{Capabilities, DEFAULT_KUBE_VERSION};
pub use chart::{Chart, ChartFile, ChartFiles, Dependency, Extensions, Import, Maintainer, Metadata};
pub use context::{Context, Lookup, Release};
pub use error::{Error, ErrorKind};
pub use extension::stock_values;
pub use foresail_template::{Entropy, Limits};
pub use foresail_yaml::helm::merge_values;
pub use render::{
    CrdFile, DeletePolicy, Document, Hook, HookEvent, PrintOptions, Rendered, Unknowns, install_rank,
    may_rest_on_unknowns, render,
};
pub use schema::Violation;
pub use values::{UnreadValue, effective_values};
