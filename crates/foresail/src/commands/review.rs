//! A step of a CI job.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use foresail_forge::Key;
use foresail_workspace::{Commented, FailOn, Review};

use crate::errors::{UsageError, describe};
use crate::exit::{self, Outcome};
use crate::flags::DiffFlags;
use crate::output::report::print_problems;
use crate::output::{note, print};

/// Review a pull request, as a step of GitHub Actions
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail review
  foresail review clusters/prod --comment-key prod --fail-on risky
  foresail review --from shards/*.json

It reads the event and the token from the GITHUB_* variables.")]
pub(crate) struct Arguments {
    /// Post these saved diffs instead of making one
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["entries", "shard"])]
    from: Vec<PathBuf>,
    /// Tells this review's comment from others on the same pull request
    #[arg(long, value_name = "KEY", default_value = "default")]
    comment_key: Key,
    /// The mildest verdict that fails the step [default: `review.failOn` of the base, else broken]
    #[arg(long, value_name = "VERDICT", value_parser = PossibleValuesParser::new(FailOn::NAMES).try_map(|name| name.parse::<FailOn>()))]
    fail_on: Option<FailOn>,
    /// Write the summary, the annotations and the reports, but nothing on the pull request
    #[arg(long)]
    no_comment: bool,
    /// Where to write the reports [default: a folder in $RUNNER_TEMP]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    diff: DiffFlags,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let Arguments { from, comment_key, fail_on, no_comment, output, diff } = arguments;
    if diff.repository.show_secrets {
        return Err(UsageError("a review is published, so it takes no `--show-secrets`".to_owned()).into());
    }
    let ci = foresail_forge::ci_from_env().map_err(foresail_workspace::Error::from)?;
    let (workspace, options) = diff.open()?;
    let review = if from.is_empty() {
        workspace.review(&*ci, options, |error| describe(error))?
    } else {
        workspace.review_saved(&*ci, super::report::read_all(&from)?)?
    };
    print_problems(&review.forecast);
    let reports = review.reports();
    print(&reports.log)?;
    review.publish(&reports, &output.unwrap_or_else(|| ci.scratch_folder().join(format!("foresail-{comment_key}"))))?;

    let mut outcome = Outcome::Fine;
    // A shard sees only a part, and leaves the telling and the judging to the step that merges them.
    if workspace.settings().shard.is_none() {
        let posting = if no_comment { review.annotate() } else { review.post(&comment_key, &reports) };
        print(posting.annotations)?;
        tell(posting.commented?);
        outcome = judge(&review, fail_on);
    }
    drop(review);
    exit::finish(workspace);
    Ok(outcome)
}

fn tell(commented: Commented) {
    let reason = match commented {
        Commented::NotNeeded => return,
        Commented::UpToDate(number) => return note(format!("the comment on pull request {number} is up to date")),
        Commented::NoCredentials(error) => error.to_string(),
        Commented::Forbidden(error) => format!("{error}. That is usual for a fork; the review is in the job's summary"),
        Commented::NoPullRequest => "no open pull request is at that commit".to_owned(),
        Commented::Superseded => "a later run has the last word".to_owned(),
    };
    note(format!("no comment is posted, since {reason}"));
}

fn judge(review: &Review<'_>, fail_on: Option<FailOn>) -> Outcome {
    let verdict = review.forecast.diff.verdict;
    let Some(mildest) = review.failing_verdict(fail_on).filter(|mildest| verdict >= *mildest) else {
        return Outcome::Fine;
    };
    note(format!("the verdict is `{verdict}`, and this step fails from `{mildest}` on"));
    Outcome::Failed
}
