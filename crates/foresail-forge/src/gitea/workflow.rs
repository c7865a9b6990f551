//! The workflow that reviews pull requests.

use crate::pipeline::{Pipeline, PipelineOptions};

/// `workflows/gitea/review.yml`, of which a packaged crate needs its own copy.
const WORKFLOW: &str = include_str!("review.yml");
const DEPTH: &str = "          fetch-depth: 0\n";
const COMMAND: &str = "foresail\" review";

pub(crate) fn workflow(options: &PipelineOptions<'_>) -> Pipeline {
    let mut text = options.filled_in(WORKFLOW).replace(COMMAND, &format!("{COMMAND}{}", options.shell_words()));
    if options.has_submodules() {
        text = text.replace(DEPTH, &format!("{DEPTH}          submodules: recursive\n"));
    }
    // Each reads only the first of `.forgejo`, `.gitea` and `.github` that has workflows, so ours must not hide those.
    let paths = [".forgejo/workflows/foresail.yml", ".gitea/workflows/foresail.yml", ".github/workflows/foresail.yml"];
    let in_use = |path: &&str| options.root.join(path).parent().is_some_and(std::path::Path::is_dir);
    Pipeline {
        path: paths.into_iter().find(in_use).unwrap_or(paths[1]),
        text,
        forge: "Gitea",
        to_do: options.left_to_do(),
    }
}
