//! Which two commits an event is about.

use anyhow::{Context, Result, bail};
use foresail_github::actions::Event;
use foresail_source::{Client, Commit, Repository};

use crate::run::checkout::Checkout;

/// How much history is fetched, in turn, to find where two commits meet. The last is git's word for all of it.
const DEPTHS: [u32; 3] = [50, 1000, i32::MAX as u32];

pub(super) struct Commits {
    pub base: Commit,
    pub head: Commit,
}

/// The checkout, which by default has one commit, and the means to get more.
struct History<'a> {
    git: &'a Repository,
    client: &'a Client,
    token: Option<String>,
}

impl Commits {
    pub(super) fn of(event: &Event, checkout: &Checkout, client: &Client) -> Result<Self> {
        let git = checkout.git.as_ref().context("there is no git repository here; run `actions/checkout` first")?;
        let history =
            History { git, client, token: std::env::var("GITHUB_TOKEN").ok().filter(|token| !token.is_empty()) };
        let head = match event {
            Event::PullRequest { pull_request, runs_on_base: true, .. } => history.get(&pull_request.head)?,
            Event::WorkflowRun(_) => {
                bail!("`workflow_run` has no change to compare; give the other run's diff with `--from`")
            }
            _ => git.resolve("HEAD")?,
        };
        let parents = head.parents();
        let first_parent = || {
            history.get(parents.first().context("this is the first commit, so there is nothing to compare it with")?)
        };
        let base = match event {
            // The test merge against its first parent is what merging will do, without what others have merged since.
            Event::PullRequest { pull_request, .. } if parents.len() == 2 && head.hash() != pull_request.head => {
                first_parent()?
            }
            Event::PullRequest { base, .. } => history.meeting_point(&history.get(base)?, &head)?,
            Event::MergeGroup { base } => history.get(base)?,
            // After a forced push the old commit may be gone.
            Event::Push { before: Some(before) } => history.get(before).or_else(|_| first_parent())?,
            _ => first_parent()?,
        };
        Ok(Self { base, head })
    }
}

impl History<'_> {
    fn get(&self, hash: &str) -> Result<Commit> {
        self.git.resolve(hash).or_else(|_| self.fetch(hash, 1))
    }

    fn fetch(&self, hash: &str, depth: u32) -> Result<Commit> {
        let fetched = self.client.fetch_into(self.git, hash, depth, self.token.as_deref());
        fetched.with_context(|| {
            format!(
                "can't fetch {hash} from `origin`; check out with `fetch-depth: 0`, or give a token that may read it"
            )
        })
    }

    fn meeting_point(&self, base: &Commit, head: &Commit) -> Result<Commit> {
        let mut depths = DEPTHS.into_iter();
        loop {
            if let Some(found) = self.git.merge_base(base, head)? {
                return Ok(found);
            }
            let depth = depths.next().context("the pull request has no commit in common with its base")?;
            for commit in [base, head] {
                self.fetch(&commit.hash(), depth)?;
            }
        }
    }
}
