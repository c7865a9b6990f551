//! `foresail.yaml`. A pull request can edit it, so nothing here shows a secret or reaches outside the repository.

mod guards;
mod maps;
mod scalars;
mod settings;

pub(crate) use guards::Guards;
pub(crate) use scalars::DataKind;
pub(crate) use scalars::SourceKey;
pub use scalars::{parse_flux_version, parse_kube_version};
pub(crate) use settings::AppliedBy;
pub(crate) use settings::{Config, FILE_NAME};
pub use settings::{FailOn, config_schema};
