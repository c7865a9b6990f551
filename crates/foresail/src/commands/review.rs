//! A step of a CI job.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use foresail_forge::{ForgeKind, Key};
use foresail_workspace::{FailOn, Judgement};

use crate::errors::{UsageError, describe};
use crate::exit::{self, Outcome};
use crate::flags::DiffFlags;
use crate::output::report::print_problems;
use crate::output::{note, print};

/// Review a pull request, as a step of a CI job on GitHub, Gitea, Forgejo or GitLab
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail review
  foresail review clusters/prod --comment-key prod --fail-on risky
  foresail review --from shards/*.json

It reads the event and the token from the job's variables.")]
pub(crate) struct Arguments {
    /// github, gitea, forgejo or gitlab [default: that of the CI job]
    #[arg(long)]
    forge: Option<ForgeKind>,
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
    /// Where to write the reports [default: a folder in $RUNNER_TEMP, else in the temporary folder]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    diff: DiffFlags,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let Arguments { forge, from, comment_key, fail_on, no_comment, output, diff } = arguments;
    if diff.repository.show_secrets {
        return Err(UsageError("a review is published, so it takes no `--show-secrets`".to_owned()).into());
    }
    let ci = forge.unwrap_or_else(ForgeKind::from_env).ci().map_err(foresail_workspace::Error::from)?;
    let (workspace, options) = diff.open()?;
    let mut review = if from.is_empty() {
        workspace.review(&*ci, options, |error| describe(error))?
    } else {
        workspace.review_saved(&*ci, super::report::read_all(&from)?)?
    };
    // A shard sees only a part, and leaves the judging and the telling to the step that merges them.
    let judgement = workspace.settings().shard.is_none().then(|| review.judge(fail_on));
    print_problems(&review.forecast);
    let reports = review.reports();
    print(&reports.log)?;
    review.publish(&reports, &output.unwrap_or_else(|| ci.scratch_folder().join(format!("foresail-{comment_key}"))))?;

    if let Some(judgement) = judgement {
        let posting = if no_comment { review.annotate() } else { review.post(&comment_key, &reports) };
        print(posting.annotations)?;
        posting.commented?.remark().into_iter().for_each(note);
        if judgement != Judgement::Passes {
            note(judgement.to_string());
        }
    }
    drop(review);
    exit::finish(workspace);
    Ok(if let Some(Judgement::Fails { .. }) = judgement { Outcome::Failed } else { Outcome::Fine })
}
