//! Typed views of Flux's objects, and the rules that its controllers follow. It reads no file and starts no thread.
//!
//! A view, such as [`HelmRelease`], [`Kustomization`] or [`Source`], borrows a [`Node`](foresail_yaml::Node). Its
//! methods have the names of Flux's fields and give Flux's defaults. Nothing is copied, so every node keeps the line
//! that it came from and its mask: a method that ends in `_node` gives the field as written, for a diagnostic to
//! point at, and so does each view's `node`. A view checks nothing, and takes a field of the wrong type for absent.
//!
//! What several kinds have in common is read through [`Object`]. A [`Mark`] is a label or an annotation that tells a
//! controller to act otherwise. [`prune`] says what becomes of an object that leaves git, [`DataLossLeave`] whether
//! data may go with it, and [`FluxFeatures`] what differs between versions of Flux.
//!
//! [`v1`] turns a release of Flux v1 into today's, and [`fetch`] says how a source's files are asked for.
//!
//! To read a new field, add a method to the view of its kind, and list it in `tests/fields.rs`.
//!
//! ```
//! use foresail_flux::{HelmRelease, Kind};
//!
//! let node = foresail_yaml::helm::parse(
//!     "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: cart, namespace: apps},
//!       spec: {targetNamespace: shop, dependsOn: [{name: db}]}}",
//!     None,
//! )?;
//! let release = HelmRelease(&node);
//! assert_eq!(Kind::of(&node), Some(Kind::HelmRelease));
//! assert_eq!(release.release_name(), "shop-cart");
//! assert_eq!(release.timeout().as_secs(), 300);
//! assert_eq!(release.object().depends_on()[0].key.to_string(), "HelmRelease apps/db");
//! # Ok::<(), foresail_yaml::Error>(())
//! ```

mod action;
mod chart;
mod controllers;
mod edit;
mod features;
pub mod fetch;
mod generator;
mod health;
mod image;
mod inputs;
mod kind;
mod kustomization;
mod leave;

mod mark;
mod object;
mod operator;
mod patches;
pub mod paths;
pub mod prune;
mod reference;
mod release;

mod source;
mod unsupported;
pub mod v1;
mod view;

pub use action::{Action, ActionSpec, CrdPolicy, DeletionPropagation, Remediation, Retries, TestSpec};
pub use chart::ChartSpec;
pub use controllers::{ControllerFlags, Controllers, FeatureGate};
pub use edit::{folder_kustomization, retain_values_from, set_chart, set_post_build, values_mut};
pub use features::{FluxFeatures, FluxVersion};
pub use fetch::{GitReference, OciReference};
pub use generator::{Artifact, ArtifactGenerator, CopyOperation, CopyStrategy};
pub use health::HealthCheckExprs;
pub use image::{ImagePolicy, ImagePolicyChoice, ImageRepository, SortOrder};
pub use inputs::{ChecksumFrom, TagFilter};
pub use kind::{Kind, ObjectKey, is_flux_group};
pub use kustomization::{DeletionPolicy, HealthCheck, Kustomization, PostBuild};
pub use leave::DataLossLeave;
pub use mark::Mark;
pub use object::{Dependency, KubeConfig, Object};
pub use operator::{FluxInstance, InputProvider, InputReference, ResourceGroup, ResourceSet, SyncSpec};
pub use reference::{DataReference, Reference};
pub use release::{DriftDetection, DriftMode, HelmRelease, IgnoreRule, PostRenderStrategy, PostRenderer};
pub use source::{Include, Source, Verify};
pub use unsupported::UnsupportedField;
