//! What Go's libraries do, where Helm, kustomize and Flux let it show.
//!
//! [`Regex`] reads the syntax of Go's `regexp`. [`Version`] and [`Constraint`] answer as `Masterminds/semver` 3.5
//! does, which differs from Cargo's rules. [`Duration`] is read and printed as by Go's `time`.
//! [`clean_path`] is Go's `path.Clean`. The rest are small things that several crates share: [`ImageReference`],
//! [`fits_wildcard`], [`nearest`] and [`without_credentials`].
//!
//! ```
//! use foresail_compat::{Constraint, Duration, Version};
//!
//! // With no operator, Cargo would read this as `^1.2`.
//! assert!(!Constraint::parse("1.2")?.matches(&Version::parse("v1.3.0")?));
//! assert_eq!(Duration::parse("90s")?.to_string(), "1m30s");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod address;
mod constraint;
mod duration;
mod image;
mod nearest;
mod path;
mod regex;
mod version;
mod wildcard;

pub use address::without_credentials;
pub use constraint::{Constraint, ConstraintError};
pub use duration::{Duration, DurationError};
pub use image::ImageReference;
pub use nearest::nearest;
pub use path::clean_path;
pub use regex::{Regex, RegexError, Text, quote_meta};
pub use version::{Version, VersionError};
pub use wildcard::fits_wildcard;
