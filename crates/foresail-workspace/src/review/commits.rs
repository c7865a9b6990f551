//! Which two commits an event is about.

use foresail_forge::{Ci, Event};
use foresail_source::{Client, Commit, Repository};

use crate::Result;
use crate::checkout::Checkout;
use crate::error::Error;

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
    ci: &'a dyn Ci,
}

impl Commits {
    pub(super) fn of(ci: &dyn Ci, checkout: &Checkout, client: &Client) -> Result<Self> {
        let no_git = || Error::Refused(format!("there is no git repository here; {}", ci.how_to_check_out()));
        let git = checkout.git.as_ref().ok_or_else(no_git)?;
        let history = History { git, client, ci };
        let event = ci.event();
        let head = match event {
            Event::PullRequest { pull_request, runs_on_base: true, .. } => history.get(&pull_request.head)?,
            Event::RunFinished(_) => return Err(Error::NothingToCompare),
            _ => git.resolve("HEAD")?,
        };
        let parents = head.parents();
        let first_parent = || {
            let none = || Error::Refused("this is the first commit, so there is nothing to compare it with".to_owned());
            history.get(parents.first().ok_or_else(none)?)
        };
        let base = match event {
            // The test merge against its first parent is what merging will do, without what others have merged since.
            Event::PullRequest { pull_request, .. } if parents.len() == 2 && head.hash() != pull_request.head => {
                first_parent()?
            }
            Event::PullRequest { base, .. } => history.meeting_point(&history.get(base)?, &head)?,
            Event::MergeGroup { base, .. } => history.get(base)?,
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
        let fetched = self.client.fetch_into(self.git, hash, depth, self.ci.git_token().as_deref());
        let advice = self.ci.how_to_fetch_history();
        fetched.map_err(|error| Error::failed(format!("can't fetch {hash} from `origin`; {advice}"), error))
    }

    fn meeting_point(&self, base: &Commit, head: &Commit) -> Result<Commit> {
        let mut depths = DEPTHS.into_iter();
        loop {
            if let Some(found) = self.git.merge_base(base, head)? {
                return Ok(found);
            }
            let Some(depth) = depths.next() else {
                return Err(Error::Refused("the pull request has no commit in common with its base".to_owned()));
            };
            for commit in [base, head] {
                self.fetch(&commit.hash(), depth)?;
            }
        }
    }
}
