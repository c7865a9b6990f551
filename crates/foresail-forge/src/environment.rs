//! Which CI system and which forge a run is on.

use crate::ci::Ci;
use crate::forge::{Forge, Pipeline, PipelineOptions};
use crate::{Result, github};

/// The job that this process is a step of.
pub fn ci_from_env() -> Result<Box<dyn Ci>> {
    Ok(Box::new(github::Actions::from_env()?))
}

/// The forge that the environment names, in a job or outside one.
pub fn forge_from_env() -> Box<dyn Forge> {
    Box::new(github::GitHub::from_env())
}

/// The pipeline that reviews a repository's pull requests.
pub fn review_pipeline(options: &PipelineOptions<'_>) -> Pipeline {
    github::workflow(options)
}
