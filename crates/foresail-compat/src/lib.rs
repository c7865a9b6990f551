//! What Go's libraries do, where Helm, kustomize and Flux let it show.
//!
//! [`Regex`] reads the syntax of Go's `regexp`. [`Version`] and [`Constraint`] answer as `Masterminds/semver` 3.5
//! does, which differs from Cargo's rules. [`Duration`] is read and printed as by Go's `time`.
//! [`ImageReference`] and [`fits_wildcard`] are the two small notations that several crates share.

mod constraint;
mod duration;
mod image;
mod regex;
mod version;
mod wildcard;

pub use constraint::{Constraint, ConstraintError};
pub use duration::{Duration, DurationError};
pub use image::ImageReference;
pub use regex::{Regex, RegexError, Text, quote_meta};
pub use version::{Version, VersionError};
pub use wildcard::fits_wildcard;
