use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use foresail_engine::{Code, Diagnostic, Export, Release, Status};
use foresail_kube::ObjectId;
use foresail_tree::TreePath;
use foresail_yaml::helm;

use crate::exit::Outcome;
use crate::flags::{Entries, RepositoryFlags};
use crate::output::files::{self, file_name};
use crate::output::tally::Tally;
use crate::output::{self, counted, one_line};
use crate::run::{Needs, Run};

/// The first line of an exported `Chart.yaml` and HelmRelease. Nothing is replaced that lacks it.
const HEADER: &str = "# Written by `foresail export`, which replaces it.";

/// Write plain charts and HelmReleases, for stock Flux, of the releases that use an extension
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail export --output exported

It writes DIR/charts/<cluster>/<namespace>/<name>/ and DIR/releases/<cluster>/<namespace>/<name>.yaml, and replaces
only what it wrote before. Variables and references stay as they are typed, and no secret is ever written.")]
pub(crate) struct Arguments {
    #[command(flatten)]
    entries: Entries,
    /// The folder to write to. Outside the repository, it is taken to be the root of another
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    repository: RepositoryFlags,
}

/// An export, and where it goes below `--output`.
struct Placed {
    export: Export,
    /// The cluster and the release, as a diagnostic names them.
    chain: Vec<String>,
    chart: PathBuf,
    file: PathBuf,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    // Masks are what tells a secret from the rest.
    let flags = RepositoryFlags { show_secrets: false, ..arguments.repository };
    let (run, state, checkout) = Run::on_work_tree(flags, &arguments.entries.entries, Needs::default())?;
    let root = &arguments.output;
    let absolute = fs::create_dir_all(root)
        .and_then(|()| root.canonicalize())
        .with_context(|| format!("can't make `{}`", root.display()))?;
    let mut tally = Tally::default();
    // One cluster's export may lie where another's input does, so nothing is written until all is read.
    let mut all = Vec::new();
    run.each_cluster(&state, |cluster| {
        let mut ids = Vec::new();
        for release in cluster.resolve(|id| run.wants(id), without_resources) {
            // One whose templates need what only the cluster has is skipped, but can be exported all the same.
            if !release.extensions.is_empty() && !matches!(release.status, Status::Failed(_)) {
                ids.push(release.id);
            }
            tally.add_release(&release.status, release.diagnostics);
        }
        for (id, export) in ids.iter().zip(cluster.export(&ids)) {
            match export {
                Ok(export) => all.push(Placed::new(export, cluster.entry(), id)),
                // The reason for a skip, such as a chart that can't be had, comes again.
                Err(refusal) if tally.diagnostics.contains(&refusal) => {}
                Err(refusal) => tally.diagnostics.push(*refusal),
            }
        }
        tally.add_cluster(&run, cluster);
        Ok(())
    })?;

    let inputs: BTreeSet<PathBuf> =
        all.iter().flat_map(|placed| &placed.export.inputs).map(|name| checkout.root.join(name)).collect();
    let in_repository = absolute.strip_prefix(&checkout.root).unwrap_or(Path::new(""));
    let mut count = 0;
    for placed in all {
        if let Some(refusal) = placed.obstacle(&absolute, &inputs) {
            tally.diagnostics.push(refusal);
            continue;
        }
        placed.write(root, in_repository)?;
        output::print(one_line(&root.join(placed.file).to_string_lossy()) + "\n")?;
        count += 1;
    }
    let outcome = tally.report(&state);
    output::note(format!("exported {}", counted(count, "release")));
    run.finish();
    Ok(outcome)
}

impl Placed {
    fn new(export: Export, cluster: &TreePath, id: &ObjectId) -> Self {
        let place = files::cluster_folder(cluster).join(file_name(&id.namespace));
        Self {
            export,
            chain: vec![cluster.to_string(), format!("HelmRelease {id}")],
            chart: Path::new("charts").join(&place).join(file_name(&id.name)),
            file: Path::new("releases").join(&place).join(file_name(&id.name) + ".yaml"),
        }
    }

    /// Why writing it below `root` would destroy something.
    fn obstacle(&self, root: &Path, inputs: &BTreeSet<PathBuf>) -> Option<Diagnostic> {
        let obstacle = |place: &Path, with_header: PathBuf| {
            let target = root.join(place);
            let is_empty = !target.exists() || fs::read_dir(&target).is_ok_and(|mut all| all.next().is_none());
            let is_ours = fs::read(root.join(with_header)).is_ok_and(|text| text.starts_with(HEADER.as_bytes()));
            let (cause, hint) = if inputs.range(target.clone()..).next().is_some_and(|input| input.starts_with(&target))
            {
                ("is an input of this export", "choose another `--output`")
            } else if !is_empty && !is_ours {
                ("was not written by `export`", "remove it, or choose another `--output`")
            } else {
                return None;
            };
            let message = format!("it can't be exported: that would replace `{}`, which {cause}", place.display());
            let mut refusal = Diagnostic::error(Code::ExportImpossible, message).with_hint(hint);
            refusal.chain.clone_from(&self.chain);
            Some(refusal)
        };
        obstacle(&self.chart, self.chart.join("Chart.yaml")).or_else(|| obstacle(&self.file, self.file.clone()))
    }

    fn write(&self, root: &Path, in_repository: &Path) -> Result<()> {
        let with_header = |content: &[u8]| [HEADER.as_bytes(), b"\n", content].concat();
        let metadata = self.chart.join("Chart.yaml");
        // A template left from an earlier export would still be rendered, so the folder is replaced whole. Writing
        // there first shows that no link leads to it.
        files::write(root, &metadata, &with_header(b""))?;
        let folder = root.join(&self.chart);
        fs::remove_dir_all(&folder).with_context(|| format!("can't replace `{}`", folder.display()))?;
        let content = self.export.chart.get("Chart.yaml").map(|file| with_header(&file.content));
        files::write(root, &metadata, &content.unwrap_or_default())?;
        for file in self.export.chart.iter().filter(|file| file.name != "Chart.yaml") {
            files::write(root, &self.chart.join(TreePath::new(&file.name)?.as_str()), &file.content)?;
        }
        let chart = TreePath::new(&in_repository.join(&self.chart).to_string_lossy().replace('\\', "/"))?;
        files::write(root, &self.file, &with_header(helm::to_yaml(&self.export.helm_release(&chart)).as_bytes()))
    }
}

fn without_resources(mut release: Release) -> Release {
    release.resources = Vec::new();
    release
}
