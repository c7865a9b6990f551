//! Compares two states of a Flux repository: fields, images and risks.
//!
//! [`Diff::of`] turns the engine's comparisons into a [`Diff`], which is the JSON that `foresail diff` prints and the
//! one input of every report. Every rule reads real values and only redacted ones are kept, so a `Diff` holds no secret
//! and its verdict does not depend on what is masked.
//! It has a [`Change`] for each release and Kustomization that differs, with its [`Field`]s and [`Risk`]s.
//!
//! ```
//! use foresail_diff::Change;
//! use foresail_flux::{Kind, ObjectKey};
//! use foresail_kube::ObjectId;
//!
//! let map = |colour: &str| {
//!     let text = format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{colour: {colour}}}}}");
//!     foresail_yaml::helm::parse(&text, None)
//! };
//! let release = ObjectKey::new(Kind::HelmRelease, ObjectId::new("shop", "cart"));
//! let change = Change::between("prod", &release, Some(&[map("red")?]), Some(&[map("blue")?]));
//! assert_eq!(change.unwrap().resources[0].fields[0].path, "data.colour");
//! # Ok::<(), foresail_yaml::Error>(())
//! ```
//!
//! Nothing here knows how a diff is shown, or where it is sent.

mod assemble;
mod causes;
mod edits;
mod fields;
mod ignore;
mod images;
mod model;
mod objects;
mod problem;
mod resources;
mod risks;
mod routine;
mod saved;
mod subject;
mod upstream;
mod verdict;

pub use edits::Edits;
pub use ignore::IgnoreRule;
pub use model::{
    Cause, Change, ChangeKind, Chart, ChartNote, Cluster, Diff, Edit, Field, Fold, Image, Location, Problem, Resource,
    Risk, RiskCode, Severity, Sides, Status, Verdict,
};
pub use saved::ReadError;
