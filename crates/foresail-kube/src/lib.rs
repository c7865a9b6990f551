//! What Kubernetes makes of an object, with no client. It knows nothing of Flux or Helm.
//!
//! A [`ResourceId`] says which object of a cluster a manifest stands for, and [`Metadata`] reads its labels and
//! annotations. The modules hold one family of rules each: which [`apis`] are built in and which kinds have no
//! namespace, which [`names`] are valid, where [`pods`] are described, which [`routes`] are served, which fields are [`immutable`], and which
//! objects hold [`data`].
//!
//! ```
//! use foresail_kube::{Quantity, ResourceId, data};
//!
//! let claim = foresail_yaml::helm::parse(
//!     "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}}",
//!     None,
//! )?;
//! assert_eq!(ResourceId::of(&claim).to_string(), "PersistentVolumeClaim shop/data");
//! assert_eq!(data::Holders::default().of(&claim), Some(data::Holder::Claim));
//! assert!(Quantity::parse("1Gi") > Quantity::parse("1000M"));
//! # Ok::<(), foresail_yaml::Error>(())
//! ```

pub mod apis;
pub mod data;
pub mod field;
mod identity;
pub mod immutable;
mod metadata;
pub mod names;
pub mod pods;
mod quantity;
pub mod routes;

pub use identity::{ObjectId, ResourceId, api_group, definition_spec, describe, group_of};
pub use metadata::{Metadata, selects};
pub use quantity::Quantity;
