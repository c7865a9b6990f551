//! The Actions runner: the event that started the job, and the files and commands that it reads.

mod event;
mod runner;

pub use event::{Event, Job, PullRequest, RunHead};
pub use runner::{Annotation, Level, MAX_SUMMARY, add_summary, annotations, inert, set_outputs};

/// An environment variable. The runner sets an input that was not given to nothing.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
