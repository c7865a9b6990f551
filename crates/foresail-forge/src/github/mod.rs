//! GitHub and its Actions.

mod actions;
mod api;
mod proposal;
mod pulls;
mod repository;
mod requests;
mod runner;
mod workflow;

pub(crate) use actions::Actions;
pub use repository::GitHub;
pub(crate) use workflow::workflow;
