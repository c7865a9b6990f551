//! A review in each of its forms.

use std::path::Path;

use foresail_diff::{Severity, Verdict};
use foresail_forge::{Forge, log};
use foresail_report::{Colour, Findings, Links, Markdown};

use super::open::Review;
use crate::Result;
use crate::error::Error;

/// A review as texts.
#[derive(Debug)]
#[non_exhaustive]
pub struct Reports {
    /// Markdown that fits a comment.
    pub comment: String,
    /// What to print to the job's log.
    pub log: String,
    links: Links,
}

/// Markdown that fits a comment or a description on `forge`.
pub(crate) fn markdown_for(forge: &dyn Forge) -> Markdown {
    let mut markdown = Markdown::default();
    markdown.limit = Some(forge.body_limit());
    markdown
}

impl Review<'_> {
    /// The comment, by the base's template if it has one, and the log.
    pub fn reports(&self) -> Reports {
        let diff = &self.forecast.diff;
        let mut markdown = markdown_for(self.ci.forge());
        markdown.links.base_files = self.files_url(diff.commits.old.as_deref());
        markdown.links.head_files = self.files_url(diff.commits.new.as_deref());
        markdown.links.full_report = self.ci.run_url();
        let own = self.by_own_template(&markdown).unwrap_or_else(|error| {
            // The template is the base's, so the pull request that mends it must get through.
            self.workspace.settings.warn(&format!("the built-in template is used: {}", error.with_causes()));
            None
        });
        Reports {
            comment: own.unwrap_or_else(|| markdown.render(diff)),
            log: self.ci.quoted_for_log(&foresail_report::text(diff, Colour::Always)),
            links: markdown.links,
        }
    }

    /// Writes all that needs no token: the files in `folder`, the step's outputs and the job's summary.
    pub fn publish(&self, reports: &Reports, folder: &Path) -> Result<()> {
        let diff = &self.forecast.diff;
        let risks = diff.changes.iter().flat_map(|change| &change.risks).filter(|risk| risk.severity != Severity::Info);
        let folder = std::fs::create_dir_all(folder)
            .and_then(|()| std::path::absolute(folder))
            .map_err(|error| Error::failed(format!("can't make the folder `{}`", folder.display()), error))?;
        let mut outputs = vec![
            ("verdict", diff.verdict.to_string()),
            // What could not be compared may well have changed.
            ("changed", (!diff.changes.is_empty() || diff.verdict == Verdict::Broken).to_string()),
            ("risks", risks.count().to_string()),
            ("accepted", diff.accepted.to_string()),
            ("reports", folder.display().to_string()),
        ];
        let findings = Findings::of_diff(diff).under(&self.prefix());
        // A later step may print these.
        for (output, name, content) in [
            ("json", "diff.json", log::defuse_json(&foresail_report::json(diff))),
            ("html", "report.html", log::defuse_html(&foresail_report::html(diff, &reports.links))),
            ("markdown", "comment.md", reports.comment.clone()),
            ("junit", "junit.xml", foresail_report::junit::of_diff(diff)),
            ("sarif", "findings.sarif", log::defuse_json(&findings.sarif())),
            ("code-quality", "code-quality.json", log::defuse_json(&findings.code_quality())),
        ] {
            let path = folder.join(name);
            std::fs::write(&path, content).map_err(|error| Error::unwritable(&path, error))?;
            outputs.push((output, path.display().to_string()));
        }
        self.ci.set_outputs(&outputs)?;
        let Some(limit) = self.ci.summary_limit() else { return Ok(()) };
        let mut summary = Markdown::default();
        summary.limit = Some(limit);
        summary.links = reports.links.clone();
        Ok(self.ci.add_summary(&summary.render(diff))?)
    }

    fn files_url(&self, commit: Option<&str>) -> Option<String> {
        // A saved diff may have anything here.
        let commit = commit.filter(|hash| hash.chars().all(|c| c.is_ascii_hexdigit()))?;
        let folder = self.prefix().replace(' ', "%20");
        Some(format!("{}/{folder}", self.ci.forge().files_url(commit)?).trim_end_matches('/').to_owned())
    }

    fn by_own_template(&self, markdown: &Markdown) -> Result<Option<String>> {
        let Some(base) = &self.base else { return Ok(None) };
        let Some(path) = base.config.review.template.as_ref().map(|path| &path.0) else { return Ok(None) };
        let template = base.repository.tree().read(path)?;
        let comment = markdown.render_with(&self.forecast.diff, path.as_str(), &String::from_utf8_lossy(&template));
        comment.map(Some).map_err(|error| Error::Refused(error.to_string()))
    }
}
