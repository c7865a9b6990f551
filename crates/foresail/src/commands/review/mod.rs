//! The GitHub Action's step.

mod commits;
mod findings;
mod reports;

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use foresail_diff::{Diff, Location, Problem, Severity, Verdict};
use foresail_github::actions::{self, Event, Job, PullRequest};
use foresail_github::{Comment, Connection, GitHub, Key, Posted};
use foresail_source::Client;

use self::commits::Commits;
use self::findings::Finding;
use self::reports::Reports;
use crate::config::{Config, FailOn};
use crate::exit::{Outcome, UsageError};
use crate::output::report::print_problems;
use crate::output::{note, print};
use crate::run::checkout::{Checkout, State};
use crate::run::difference::{self, DiffFlags};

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
    #[arg(long, value_name = "VERDICT")]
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

/// A diff, with the files that it is about as far as they are at hand.
struct Review {
    diff: Diff,
    /// Its settings are the ones that count.
    base: Option<State>,
    head: Option<State>,
    /// Where the repository's root is in git's, with a final slash; or nothing.
    prefix: String,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    if arguments.diff.repository.show_secrets {
        return Err(UsageError("a review is published, so it takes no `--show-secrets`".to_owned()).into());
    }
    let job = Job::from_env()?;
    // Not the client of the diff: what a repository's settings forbid is no bar to reaching its own GitHub.
    let client = Client::new(foresail_source::Options::from_env());
    let checkout = Checkout::open(arguments.diff.repository.repo.as_deref())?;
    let review = match arguments.from.is_empty() {
        true => Review::make(&job, &client, &checkout, arguments.diff.clone())?,
        false => Review::read(&job, &client, &checkout, &arguments.from)?,
    };
    let reports = Reports::new(&review, &job);
    let folder = arguments.output.clone().unwrap_or_else(|| reports::default_folder(&arguments.comment_key));
    reports.publish(&folder)?;
    // A shard sees only a part, and leaves the telling and the judging to the step that merges them.
    if arguments.diff.repository.shard.is_some() {
        return Ok(Outcome::Fine);
    }

    let mut findings = findings::of(&review);
    let posted = if arguments.no_comment {
        Ok(())
    } else {
        post(&job, &client, &arguments.comment_key, &reports, &mut findings)
    };
    print(actions::annotations(&findings.iter().map(Finding::annotation).collect::<Vec<_>>()))?;
    match posted {
        Err(error) if matches!(error.downcast_ref(), Some(foresail_github::Error::Forbidden { .. })) => {
            note(format!(
                "no comment is posted, since {error}. That is usual for a fork; the review is in the job's summary"
            ));
        }
        other => other?,
    }
    let threshold = arguments.fail_on.or(review.base.as_ref().and_then(|base| base.config.review.fail_on));
    let mildest = match threshold.unwrap_or(FailOn::Broken) {
        FailOn::Never => return Ok(Outcome::Fine),
        FailOn::Broken => Verdict::Broken,
        FailOn::Risky => Verdict::Risky,
        FailOn::Changes => Verdict::Changes,
        FailOn::Routine => Verdict::Routine,
    };
    if review.diff.verdict >= mildest {
        note(format!("the verdict is `{}`, and this step fails from `{mildest}` on", review.diff.verdict));
    }
    Ok(Outcome::failed_if(review.diff.verdict >= mildest))
}

impl Review {
    fn make(job: &Job, client: &Client, checkout: &Checkout, mut flags: DiffFlags) -> Result<Self> {
        let commits = Commits::of(&job.event, checkout, client)?;
        let head = checkout.commit(&commits.head).configured();
        let base =
            difference::trusted_base(checkout.commit(&commits.base), head.as_ref().ok().map(|head| &head.config));
        flags.check_images |= base.config.review.check_images;
        let compared = head.and_then(|head| Ok((difference::between(&base, &head, checkout, flags)?, head)));
        let (mut diff, head) = match compared {
            Ok((diff, head)) => (diff, Some(head)),
            Err(error) if error.is::<UsageError>() => return Err(error),
            // The last push's comment must not stay as if it were still true.
            Err(error) => {
                let problem =
                    Problem::new(Severity::Error, "review-failed", &format!("{error:#}"), Location::default());
                print_problems([&problem].into_iter());
                (Diff::of_changes(Vec::new(), vec![problem]), None)
            }
        };
        (diff.commits.old, diff.commits.new) = (Some(commits.base.hash()), Some(commits.head.hash()));
        Ok(Self { diff, base: Some(base), head, prefix: prefix(checkout) })
    }

    /// Saved diffs may come from a fork, so nothing is taken from them but what to show.
    fn read(job: &Job, client: &Client, checkout: &Checkout, files: &[PathBuf]) -> Result<Self> {
        let diff = super::report::read_all(files)?;
        print_problems(diff.diagnostics.iter());
        let nothing = |_: &str| Config::default();
        let (base, head) = match &job.event {
            // This runs on the default branch, so the files on disk are no pull request's.
            Event::WorkflowRun(_) => (Some(checkout.work_tree()?.configured_or(nothing)), None),
            _ if checkout.git.is_none() => (None, None),
            event => match Commits::of(event, checkout, client) {
                Ok(Commits { base, head }) => {
                    [base, head].map(|commit| Some(checkout.commit(&commit).configured_or(nothing))).into()
                }
                Err(error) => {
                    note(format!("warning: the base's settings are not used: {error:#}"));
                    (None, None)
                }
            },
        };
        Ok(Self { diff, base, head, prefix: prefix(checkout) })
    }
}

fn prefix(checkout: &Checkout) -> String {
    let folder = checkout.git.as_ref().and_then(|git| git.path_of(&checkout.root));
    folder.filter(|folder| !folder.is_root()).map(|folder| format!("{folder}/")).unwrap_or_default()
}

/// Updates the comment, and takes out of `findings` those that are now on their lines.
fn post(job: &Job, client: &Client, key: &Key, reports: &Reports<'_>, findings: &mut Vec<Finding>) -> Result<()> {
    if !matches!(job.event, Event::PullRequest { .. } | Event::WorkflowRun(_)) {
        return Ok(());
    }
    let connection = match Connection::from_env() {
        Ok(connection) => connection,
        Err(error) => {
            note(format!("no comment is posted, since {error}"));
            return Ok(());
        }
    };
    let github = GitHub::new(client.http_client()?, connection)?;
    let Some(pull_request) = pull_request(&job.event, &github)? else {
        note("no comment is posted, since no open pull request is at that commit");
        return Ok(());
    };
    let comment = Comment { key, run: job.run, body: &reports.comment, is_news: reports.diff.verdict != Verdict::None };
    match github.post(&pull_request, comment)? {
        Posted::Superseded => {
            note("no comment is posted, since a later run has the last word");
            return Ok(());
        }
        Posted::NotNeeded => {}
        _ => note(format!("the comment on pull request {} is up to date", pull_request.number)),
    }
    let notes: Vec<_> = findings.iter().filter_map(|finding| finding.note.clone()).collect();
    let placed = github.review(&pull_request, key, &notes).unwrap_or_else(|error| {
        note(format!("warning: annotations stand in for comments on lines, since {error}"));
        Vec::new()
    });
    let mut placed = placed.into_iter();
    findings.retain(|finding| finding.note.is_none() || placed.next() != Some(true));
    Ok(())
}

fn pull_request(event: &Event, github: &GitHub) -> Result<Option<PullRequest>> {
    Ok(match event {
        Event::PullRequest { pull_request, .. } => Some(pull_request.clone()),
        Event::WorkflowRun(run) => github.pull_request_of(run)?,
        _ => None,
    })
}
