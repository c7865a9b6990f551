//! The review of a pull request, as a step of a CI job.

mod commits;
mod findings;
mod judgement;
mod open;
mod post;
mod reports;

pub use judgement::Judgement;
pub use open::Review;
pub use post::{Commented, Posting};
pub use reports::Reports;
pub(crate) use reports::markdown_for;
