//! Checks, builds, diffs, explains, exports and updates a Flux repository, and gives the results as data.
//!
//! [`Settings`] are what the caller chooses. A [`Workspace`] is a repository on this machine under those settings. Each
//! of its calls reads the files as they are then, `foresail.yaml` among them, so one workspace can serve an editor.
//!
//! | call | gives |
//! |---|---|
//! | [`Workspace::check`] | every problem, with the faults that leave things buildable as errors |
//! | [`Workspace::build`] | every final resource |
//! | [`Workspace::list`] | clusters, Kustomizations and releases, with no chart read |
//! | [`Workspace::diff`] | what a change will do |
//! | [`Workspace::review`] | the same for a CI job's event, with the means to post it |
//! | [`Workspace::explain`] | a release's values, and what set each |
//! | [`Workspace::export`] | plain charts for stock Flux |
//! | [`Workspace::images`], [`Workspace::update`] | the images in values, and the edits that are proved to move them |
//!
//! A fault in the repository is a diagnostic in the call's [`Summary`]. An [`Error`] means that the call could not be
//! carried out.
//!
//! ```
//! use foresail_workspace::{Settings, Workspace};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("kustomization.yaml"), "resources: [absent.yaml]")?;
//!
//! let workspace = Workspace::open(Settings { root: Some(folder.path().into()), ..Settings::default() })?;
//! let summary = workspace.check()?.summary;
//! assert!(summary.has_errors());
//! assert_eq!(summary.diagnostics[0].origin.as_ref().map(|origin| origin.file.name()), Some("kustomization.yaml"));
//! # Ok(())
//! # }
//! ```
//!
//! Nothing here knows a terminal, or prints.

mod build;
mod check;
mod checkout;
mod cluster_settings;
mod config;
mod diff;
mod error;
mod export;
mod files;
mod images;
mod init;
mod list;
mod live;
mod pattern;
mod results;
mod review;
mod selection;
mod session;
mod settings;
mod summary;
pub mod text;
mod timings;
mod unused_settings;
mod values;
mod workspace;

pub use build::{Built, Notation, Owner, Pieces};
pub use check::Checked;
pub use config::{FailOn, config_schema, parse_flux_version, parse_kube_version};
pub use diff::{Base, DiffOptions, Forecast};
pub use error::Error;
pub use export::Exported;
pub use images::{Images, Updates};
pub use init::Initialised;
pub use list::{Item, Listing, Subject};
pub use live::{LiveSource, Remote};
pub use pattern::Pattern;
pub use review::{Commented, Judgement, Posting, Reports, Review};
pub use settings::{Settings, WarningListener};
pub use summary::{Counts, Summary};
pub use timings::Timings;
pub use values::{Assignment, Explained, Explanation, Layer, ReleaseValues, ValuesQuery};
pub use workspace::Workspace;

type Result<T> = std::result::Result<T, Error>;
