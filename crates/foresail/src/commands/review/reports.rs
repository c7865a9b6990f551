//! A review in each of its forms.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foresail_diff::{Diff, Severity, Verdict};
use foresail_github::actions::{self, Job, MAX_SUMMARY};
use foresail_github::{Key, MAX_BODY};
use foresail_report::{Colour, Links, Markdown};

use super::Review;
use crate::output::{note, print};

pub(super) struct Reports<'a> {
    pub diff: &'a Diff,
    pub comment: String,
    links: Links,
}

impl<'a> Reports<'a> {
    pub(super) fn new(review: &'a Review, job: &Job) -> Self {
        let files = |commit: &Option<String>| {
            // A saved diff may have anything here.
            let commit = commit.as_ref().filter(|hash| hash.chars().all(|c| c.is_ascii_hexdigit()))?;
            let folder = review.prefix.replace(' ', "%20");
            Some(format!("{}/blob/{commit}/{folder}", job.repository_url.as_ref()?).trim_end_matches('/').to_owned())
        };
        let mut links = Links::default();
        (links.base_files, links.head_files) = (files(&review.diff.commits.old), files(&review.diff.commits.new));
        links.full_report = job.run_url();
        let markdown = within(MAX_BODY, &links);
        let own = by_own_template(review, &markdown).unwrap_or_else(|error| {
            // The template is the base's, so the pull request that mends it must get through.
            note(format!("warning: the built-in template is used: {error:#}"));
            None
        });
        Self { diff: &review.diff, comment: own.unwrap_or_else(|| markdown.render(&review.diff)), links }
    }

    /// Writes all that needs no token: the log, the files, the step's outputs and the job's summary.
    pub(super) fn publish(&self, folder: &Path) -> Result<()> {
        let diff = self.diff;
        let text = foresail_report::defuse_workflow_commands(&foresail_report::text(diff, Colour::Always));
        print(actions::inert(&text))?;

        let risks = diff.changes.iter().flat_map(|change| &change.risks).filter(|risk| risk.severity != Severity::Info);
        let mut outputs = vec![
            ("verdict", diff.verdict.to_string()),
            // What could not be compared may well have changed.
            ("changed", (!diff.changes.is_empty() || diff.verdict == Verdict::Broken).to_string()),
            ("risks", risks.count().to_string()),
        ];
        std::fs::create_dir_all(folder).with_context(|| format!("can't make the folder `{}`", folder.display()))?;
        let folder = std::path::absolute(folder)?;
        outputs.push(("reports", folder.display().to_string()));
        for (output, name, content) in [
            ("json", "diff.json", foresail_report::json(diff)),
            ("html", "report.html", foresail_report::html(diff, &self.links)),
            ("markdown", "comment.md", self.comment.clone()),
            ("junit", "junit.xml", foresail_report::junit::of_diff(diff)),
        ] {
            let path = folder.join(name);
            std::fs::write(&path, content).with_context(|| format!("can't write `{}`", path.display()))?;
            outputs.push((output, path.display().to_string()));
        }
        actions::set_outputs(&outputs)?;
        // The step's own script may add a line.
        Ok(actions::add_summary(&within(MAX_SUMMARY - 1024, &self.links).render(diff))?)
    }
}

pub(super) fn default_folder(key: &Key) -> PathBuf {
    let scratch = std::env::var_os("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from);
    scratch.join(format!("foresail-{key}"))
}

fn within(limit: usize, links: &Links) -> Markdown {
    let mut markdown = Markdown::default();
    (markdown.limit, markdown.links) = (Some(limit), links.clone());
    markdown
}

fn by_own_template(review: &Review, markdown: &Markdown) -> Result<Option<String>> {
    let Some((base, path)) =
        review.base.as_ref().and_then(|base| Some((base, &base.config.review.template.as_ref()?.0)))
    else {
        return Ok(None);
    };
    let template = base.repository.tree().read(path)?;
    Ok(Some(markdown.render_with(&review.diff, path.as_str(), &String::from_utf8_lossy(&template))?))
}
