//! A release's effective values, and where each came from.

mod explanation;
mod query;

pub use explanation::{Assignment, Explanation, Layer};
pub use query::{Explained, ReleaseValues, ValuesQuery};
