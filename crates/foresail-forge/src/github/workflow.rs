//! The workflow that reviews pull requests.

use crate::pipeline::{Pipeline, PipelineOptions};

/// `workflows/github/review.yml`, of which a packaged crate needs its own copy.
const WORKFLOW: &str = include_str!("review.yml");
const CHECKOUT: &str = "      - uses: actions/checkout@v7\n";
/// The base may pin a submodule to an older commit, which a shallow clone lacks.
const WITH_SUBMODULES: &str = "        with:\n          submodules: recursive\n          fetch-depth: 0\n";

pub(crate) fn workflow(options: &PipelineOptions<'_>) -> Pipeline {
    let mut text = options.filled_in(WORKFLOW);
    if options.has_submodules() {
        text = text.replace(CHECKOUT, &format!("{CHECKOUT}{WITH_SUBMODULES}"));
    }
    if !options.entries.is_empty() || !options.arguments.is_empty() {
        text += "        with:\n";
    }
    for (input, items) in [("paths", options.entries), ("args", options.arguments)] {
        if !items.is_empty() {
            text += &format!("          {input}: |\n");
            text.extend(items.iter().map(|item| format!("            {item}\n")));
        }
    }
    Pipeline { path: ".github/workflows/foresail.yml", text, forge: "GitHub", to_do: options.left_to_do() }
}
