//! Shows a diff as text, Markdown, HTML, JSON, JUnit, SARIF or Code Quality, and explains its codes.
//!
//! Every format is a function of a [`foresail_diff::Diff`], which is already redacted, so a saved diff gives the same
//! report as the run that made it. A diff may come from a stranger's pull request: whatever it holds stays text.
//!
//! ```
//! use foresail_diff::Diff;
//! use foresail_report::{Colour, json, text};
//!
//! let diff = Diff::of_changes(Vec::new(), Vec::new());
//! let saved = Diff::from_json(&json(&diff))?;
//! assert_eq!(text(&saved, Colour::Never), text(&diff, Colour::Never));
//! # Ok::<(), foresail_diff::ReadError>(())
//! ```
//!
//! Nothing here reads a repository or prints.

mod codes;
mod escape;
mod findings;
mod html;
pub mod junit;
mod links;
mod markdown;
mod templates;
mod text;
mod view;

pub use codes::Explanation;
pub use findings::Findings;
pub use html::html;
pub use links::Links;
pub use markdown::{Callouts, Markdown, TemplateError};
pub use text::{Colour, text};

/// The diff as JSON, with a final newline.
pub fn json(diff: &foresail_diff::Diff) -> String {
    serde_json::to_string_pretty(diff).expect("a diff has only text for keys") + "\n"
}
