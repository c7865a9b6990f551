//! Walks a Flux repository and resolves its Kustomizations and HelmReleases.
//!
//! An [`Engine`] holds the threads and whatever can be shared between clusters and between the two sides of a diff.
//! [`Engine::discover`] finds the clusters of a [`Repository`], and [`Engine::walk`] builds one's Kustomizations and
//! plans its releases. The resulting [`Cluster`] renders the releases that it is asked for, and [`compare`] renders
//! those whose inputs differ between two.
//!
//! Nothing here knows the network or a terminal: downloads come through [`fetch::Fetcher`], and problems come back as
//! [`Diagnostic`]s.

mod apis;
mod cluster;
mod compare;
mod diagnostic;
mod digest;
mod discover;
mod downloads;
mod engine;
mod envsubst;
pub mod fetch;
mod index;
mod kustomization;
pub mod live;
mod memo;
mod model;
mod nodes;
mod object;
mod operator;
mod patches;
mod release;
mod repository;
mod schedule;
mod scope;
mod secrets;
mod settings;
mod source;
mod stop;
mod unknown;
mod validate;
mod volume;

pub use apis::removed_in;
pub use cluster::Cluster;
pub use compare::{Comparison, Pair, Thoroughness, compare};
pub use diagnostic::{Code, Diagnostic, Severity, nearest};
pub use engine::{Engine, StartError};
pub use model::{ChartSummary, Extension, Kustomization, Release, Resource, Role, Status};
pub use object::{Kind, ObjectId, ObjectKey, api_group};
pub use release::Export;
pub use repository::Repository;
pub use secrets::{Gate, Redacted};
pub use settings::{ClusterSettings, FluxVersion, Options, SourceMapping};
