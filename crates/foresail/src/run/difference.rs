//! From two states of the repository to their diff.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use foresail_diff::Diff;
use foresail_engine::Thoroughness;
use foresail_source::Client;

use super::checkout::{Checkout, Snapshot, State};
use super::{Needs, Run};
use crate::config::{Config, Guards};
use crate::flags::RepositoryFlags;
use crate::output::diagnostics;

/// How many registries are asked at once.
const IMAGE_CHECKS: usize = 8;

/// The flags of `diff` and `review`.
#[derive(Args, Clone)]
pub(crate) struct DiffFlags {
    /// The folders that clusters start from [default: those that are found]
    #[arg(value_name = "ENTRY")]
    pub entries: Vec<PathBuf>,
    /// Ask each new image's registry whether it is there
    #[arg(long)]
    pub check_images: bool,
    /// Render every release, also those whose inputs are the same on both sides
    #[arg(long)]
    pub full: bool,
    #[command(flatten)]
    pub repository: RepositoryFlags,
}

/// The base with its settings. If those are broken, the head's stand in, but for the ones that guard or hide.
pub(crate) fn trusted_base(base: Snapshot, head: Option<&Config>) -> State {
    let head = head.cloned().unwrap_or_default();
    base.configured_or(|broken| {
        let Guards { allowed_hosts, offline } = Guards::salvaged(broken);
        Config {
            ignore: Vec::new(),
            review: Default::default(),
            allowed_hosts,
            offline: offline || head.offline,
            ..head
        }
    })
}

/// Compares the two, and prints the head's diagnostics.
pub(crate) fn between(base: &State, head: &State, checkout: &Checkout, flags: DiffFlags) -> Result<Diff> {
    let needs = Needs { unread_values: true, ..Needs::default() };
    let run = Run::start(flags.repository, &flags.entries, checkout, &base.config, needs)?;
    let comparisons =
        run.compare(base, head, if flags.full { Thoroughness::RenderAll } else { Thoroughness::SkipProven })?;
    let mut diff = run.timings.stage("diff", || Diff::of(&comparisons, &base.config.ignore));
    if base.config_text != head.config_text {
        diff.note_changed_settings();
    }
    if let Some(shard) = run.flags.shard {
        diff.note_shard(shard);
    }
    diff.trace_to_edits(&**base.repository.tree(), &**head.repository.tree());
    if flags.check_images {
        let answers = run.timings.stage("check images", || ask_registries(&run.client, &diff));
        let answer = |repository: &str, version: &str| answers[&(repository.to_owned(), version.to_owned())].clone();
        let known = diff.diagnostics.clone();
        diff.check_images(answer);
        crate::output::report::print_problems(diff.diagnostics.iter().filter(|problem| !known.contains(problem)));
    }
    let found: Vec<_> = comparisons.iter().flat_map(|comparison| comparison.diagnostics.clone()).collect();
    diagnostics::print(&found, &**head.repository.tree());
    run.finish();
    Ok(diff)
}

/// Whether each new image is there, or why that is not known.
fn ask_registries(client: &Client, diff: &Diff) -> BTreeMap<(String, String), Result<bool, String>> {
    let images = Vec::from_iter(diff.new_images());
    let ask = |image: &(String, String)| {
        (
            image.clone(),
            client.digest(&image.0, &image.1).map(|digest| digest.is_some()).map_err(|error| error.to_string()),
        )
    };
    std::thread::scope(|scope| {
        let shares = images.chunks(images.len().div_ceil(IMAGE_CHECKS).max(1));
        let askers: Vec<_> =
            shares.map(|share| scope.spawn(move || share.iter().map(ask).collect::<Vec<_>>())).collect();
        askers
            .into_iter()
            .flat_map(|asker| asker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
