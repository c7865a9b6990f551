//! The job that reviews merge requests.

use crate::pipeline::{Pipeline, PipelineOptions};

/// `workflows/gitlab/review.yml`, of which a packaged crate needs its own copy.
const JOB: &str = include_str!("review.yml");
const DEPTH: &str = "    GIT_DEPTH: \"0\"\n";
const COMMAND: &str = "--output foresail-report";
const MAIN_FILE: &str = ".gitlab-ci.yml";
const OWN_FILE: &str = ".gitlab/foresail.yml";

pub(crate) fn pipeline(options: &PipelineOptions<'_>) -> Pipeline {
    let mut text = options.filled_in(JOB).replace(COMMAND, &format!("{COMMAND}{}", options.shell_words()));
    if options.has_submodules() {
        text = text.replace(DEPTH, &format!("{DEPTH}    GIT_SUBMODULE_STRATEGY: recursive\n"));
    }
    let mut to_do = options.left_to_do();
    to_do.push("set the CI/CD variable GITLAB_TOKEN to a token with the role Reporter and the scope `api`".to_owned());
    // A project has one pipeline file, and the jobs that are in it already must stay.
    let main = std::fs::read_to_string(options.root.join(MAIN_FILE));
    if main.is_ok_and(|main| main.lines().next() != JOB.lines().next()) {
        to_do.push(format!("in {MAIN_FILE}, add `local: {OWN_FILE}` to `include`"));
        return Pipeline { path: OWN_FILE, text, forge: "GitLab", to_do };
    }
    Pipeline { path: MAIN_FILE, text, forge: "GitLab", to_do }
}
