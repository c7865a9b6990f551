//! From a job's event, or from saved diffs, to what is to be told.

use foresail_diff::{Diff, Location, Problem, Severity};
use foresail_forge::{Ci, Event};
use foresail_source::Client;

use super::commits::Commits;
use crate::Result;
use crate::checkout::State;
use crate::config::Config;
use crate::diff::{DiffOptions, Forecast, trusted_base};
use crate::error::Error;
use crate::workspace::Workspace;

/// A diff in a CI job, with the files that it is about as far as they are at hand.
pub struct Review<'a> {
    /// The diff.
    pub forecast: Forecast,
    pub(super) workspace: &'a Workspace,
    pub(super) ci: &'a dyn Ci,
    /// Not the client of the diff: what a repository's settings forbid is no bar to reaching its own forge.
    pub(super) client: Client,
    /// Its settings are the ones that count.
    pub(super) base: Option<State>,
    pub(super) head: Option<State>,
}

impl Workspace {
    /// Compares the two commits that the job's event is about, and fetches them if the checkout lacks them.
    ///
    /// The last push's comment must not stay as if it were still true, so a head that can't be compared gives a broken
    /// diff, whose one problem has the words of `describe`.
    pub fn review<'a>(
        &'a self,
        ci: &'a dyn Ci,
        mut options: DiffOptions,
        describe: impl FnOnce(&Error) -> String,
    ) -> Result<Review<'a>> {
        let client = forge_client();
        let commits = Commits::of(ci, &self.checkout, &client)?;
        let head = self.checkout.commit(&commits.head).configured();
        let base = trusted_base(self.checkout.commit(&commits.base), head.as_ref().ok().map(|head| &head.config));
        options.check_images |= base.config.review.check_images;
        let (mut forecast, head) = match head.and_then(|head| Ok((self.compare(&base, &head, options)?, head))) {
            Ok((forecast, head)) => (forecast, Some(head)),
            Err(error) if error.is_wrong_usage() => return Err(error),
            Err(error) => {
                let problem =
                    Problem::new(Severity::Error, Problem::REVIEW_FAILED, &describe(&error), Location::default());
                (Diff::of_changes(Vec::new(), vec![problem]).into(), None)
            }
        };
        forecast.diff.commits.old = Some(commits.base.hash());
        forecast.diff.commits.new = Some(commits.head.hash());
        Ok(Review { forecast, workspace: self, ci, client, base: Some(base), head })
    }

    /// The review of a diff that another job has made. It may come from a fork, so it says only what to show.
    pub fn review_saved<'a>(&'a self, ci: &'a dyn Ci, mut diff: Diff) -> Result<Review<'a>> {
        diff.accepted = false;
        let mut review =
            Review { forecast: diff.into(), workspace: self, ci, client: forge_client(), base: None, head: None };
        let nothing = |_: &str| Config::default();
        if let Event::RunFinished(_) = ci.event() {
            // This runs on the default branch, so the files on disk are no pull request's.
            review.base = Some(self.checkout.work_tree()?.configured_or(nothing));
        } else if self.checkout.git.is_some() {
            match Commits::of(ci, &self.checkout, &review.client) {
                Ok(Commits { base, head }) => {
                    review.base = Some(self.checkout.commit(&base).configured_or(nothing));
                    review.head = Some(self.checkout.commit(&head).configured_or(nothing));
                }
                Err(error) => self.settings.warn(&format!("the base's settings are not used: {}", error.with_causes())),
            }
        }
        Ok(review)
    }
}

fn forge_client() -> Client {
    Client::new(foresail_source::Options::from_env())
}

impl Review<'_> {
    pub(super) fn connect(&self) -> Result<foresail_forge::Client> {
        Ok(self.ci.forge().connect(self.client.http_client()?)?)
    }

    /// Where the repository's root is in git's, with a final slash; or nothing.
    pub(super) fn prefix(&self) -> String {
        let checkout = &self.workspace.checkout;
        let folder = checkout.git.as_ref().and_then(|git| git.path_of(&checkout.root));
        folder.filter(|folder| !folder.is_root()).map(|folder| format!("{folder}/")).unwrap_or_default()
    }
}
