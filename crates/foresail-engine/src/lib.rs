//! Walks a Flux repository and resolves its Kustomizations and HelmReleases.
//!
//! An [`Engine`] holds the threads and whatever can be shared between clusters and between the two sides of a diff.
//! [`Engine::discover`] finds the clusters of a [`Repository`], and [`Engine::walk`] builds one's Kustomizations and
//! plans its releases. The resulting [`ClusterGraph`] renders the releases that it is asked for, and [`compare`] renders
//! those whose inputs differ between two.
//!
//! Nothing here knows the network or a terminal. Downloads come through a [`Fetcher`](foresail_flux::fetch::Fetcher),
//! what only a cluster knows comes through an [`Environment`], and problems come back as [`Diagnostic`]s.
//!
//! ```
//! use std::sync::Arc;
//!
//! use foresail_engine::{ClusterSettings, Engine, Options, Repository, Status};
//! use foresail_flux::fetch::Offline;
//! use foresail_tree::{MemoryTree, TreePath};
//!
//! let files = MemoryTree::from_text(
//!     "-- clusters/prod/cart.yaml --
//! apiVersion: helm.toolkit.fluxcd.io/v2
//! kind: HelmRelease
//! metadata: {name: cart, namespace: flux-system}
//! spec:
//!   interval: 10m
//!   chart: {spec: {chart: charts/cart, sourceRef: {kind: GitRepository, name: flux-system}}}
//! -- charts/cart/Chart.yaml --
//! {apiVersion: v2, name: cart, version: 1.0.0}
//! -- charts/cart/templates/account.yaml --
//! {apiVersion: v1, kind: ServiceAccount, metadata: {name: {{ .Release.Name }} }}
//! ",
//! )?;
//! let engine = Engine::new(Options::default(), Arc::new(Offline))?;
//! let entry = TreePath::new("clusters/prod")?;
//! let mut cluster = engine.walk(&Repository::new(Arc::new(files)), &entry, &ClusterSettings::default());
//! let releases = cluster.resolve(|_| true, |release| release);
//! assert_eq!(releases[0].status, Status::Rendered);
//! assert_eq!(releases[0].resources[0].object["metadata"]["name"].as_str(), Some("cart"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod apis;
mod batch;
mod budget;
mod cache;
mod compare;
mod diagnostic;
mod digest;
mod discover;
mod downloads;
mod engine;
mod environment;
mod envsubst;
mod graph;
mod index;
mod inspect;
mod kustomization;
pub mod live;
mod model;
mod nodes;
mod operator;
mod release;
mod repository;
mod resolve;
mod rollout;
mod schedule;
mod scope;
mod secrets;
mod settings;
mod shard;
mod source;
mod stop;
mod summary;
mod unknown;
mod validate;
mod volume;
mod walk;

pub use cache::ResultStore;
pub use compare::{Comparison, Pair, Thoroughness, compare};
pub use diagnostic::{Code, Diagnostic, Severity};
pub use engine::{Engine, StartError};
pub use environment::{Decrypted, Environment, Presence};
pub use graph::ClusterGraph;
pub use model::{ChartSummary, Extension, Hold, Kustomization, Release, Resource, Role, Rollout, Status};
pub use release::{Export, Preserved};
pub use repository::Repository;
pub use rollout::Rename;
pub use secrets::written::mask_secret_data;
pub use secrets::{Gate, Redacted};
pub use settings::{Applier, ClusterSettings, Options, SourceMapping};
pub use shard::Shard;
pub use validate::pass::{Recreation, Validation};
