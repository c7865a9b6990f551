//! The pipeline that reviews a repository's pull requests.

use std::path::Path;

use foresail_forge::{ForgeKind, Pipeline, PipelineOptions};

use crate::error::Error;
use crate::session::Needs;
use crate::text::one_line;
use crate::workspace::Workspace;
use crate::{Result, files};

/// The result of [`Workspace::init`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Initialised {
    /// What was written.
    pub pipeline: Pipeline,
    /// The clusters that it will review.
    pub clusters: Vec<String>,
    /// Whether it lies in a git repository, outside which no forge will find it.
    pub is_in_git: bool,
}

impl Workspace {
    /// Writes the pipeline of `forge`, or of the forge that the clone is from, with the action at `action`. One that
    /// differs is an [`Error::Exists`], unless it `may_replace`.
    pub fn init(&self, forge: Option<ForgeKind>, action: &str, may_replace: bool) -> Result<Initialised> {
        let (session, state) = self.on_work_tree(Needs::default())?;
        let root = &self.checkout.root;
        let clusters: Vec<String> = session.entries(&state)?.iter().map(ToString::to_string).collect();
        if let Some(missing) = clusters.iter().find(|cluster| !root.join(cluster).is_dir()) {
            return Err(Error::Refused(format!("there is no folder `{missing}` in `{}`", root.display())));
        }
        let top = self.checkout.git.as_ref().map_or(root.as_path(), |git| git.root());
        let folder = root.strip_prefix(top).ok().filter(|folder| *folder != Path::new(""));
        let arguments = Vec::from_iter(folder.map(|folder| one_line(&format!("--repo={}", folder.display()))));
        let entries: Vec<String> = session.named.iter().map(|entry| one_line(&entry.to_string())).collect();
        let origin = self.checkout.git.as_ref().and_then(|git| git.origin_url());
        let forge = forge.unwrap_or_else(|| ForgeKind::of_clone(top, origin.as_deref()));
        let pipeline = forge.review_pipeline(&PipelineOptions {
            root: top,
            action: &one_line(action),
            entries: &entries,
            arguments: &arguments,
        });

        let path = top.join(pipeline.path);
        if !may_replace && std::fs::read(&path).is_ok_and(|existing| existing != pipeline.text.as_bytes()) {
            return Err(Error::Exists(path));
        }
        files::write(top, Path::new(pipeline.path), pipeline.text.as_bytes())
            .map_err(|error| Error::failed("can't write the workflow", error))?;
        Ok(Initialised { pipeline, clusters, is_in_git: self.checkout.git.is_some() })
    }
}
