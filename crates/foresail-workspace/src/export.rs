//! Plain charts and HelmReleases, for stock Flux, of the releases that use an extension.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use foresail_engine::{Code, Diagnostic, Export, Release, Status};
use foresail_kube::ObjectId;
use foresail_tree::TreePath;
use foresail_yaml::helm;

use crate::Result;
use crate::error::Error;
use crate::files::{self, file_name};
use crate::session::Needs;
use crate::summary::Summary;
use crate::workspace::Workspace;

/// The first line of an exported `Chart.yaml` and HelmRelease. Nothing is replaced that lacks it.
const HEADER: &str = "# Written by `foresail export`, which replaces it.";

/// The result of [`Workspace::export`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Exported {
    /// The file of each HelmRelease that was written.
    pub releases: Vec<PathBuf>,
    /// The problems, with a refusal for each release that could not be exported.
    pub summary: Summary,
}

/// An export, and where it goes below the output folder.
struct Placed {
    export: Export,
    /// The cluster and the release, as a diagnostic names them.
    chain: Vec<String>,
    chart: PathBuf,
    file: PathBuf,
}

impl Workspace {
    /// Writes `root/charts/<cluster>/<namespace>/<name>/` and `root/releases/<cluster>/<namespace>/<name>.yaml` for each
    /// release that uses an extension. It replaces only what it wrote before, and writes no secret. A `root` outside the
    /// repository is taken to be the root of another.
    pub fn export(&self, root: &Path) -> Result<Exported> {
        let (session, state) = self.on_work_tree(Needs { masks: true, ..Needs::default() })?;
        let absolute = fs::create_dir_all(root)
            .and_then(|()| root.canonicalize())
            .map_err(|error| Error::failed(format!("can't make `{}`", root.display()), error))?;
        let mut summary = Summary::new(&state.repository);
        // One cluster's export may lie where another's input does, so nothing is written until all is read.
        let mut all = Vec::new();
        session.each_cluster(&state, |cluster| {
            let mut ids = Vec::new();
            for release in cluster.resolve(|id| session.wants(id), without_resources) {
                // One whose templates need what only the cluster has is skipped, but can be exported all the same.
                if !release.extensions.is_empty() && !matches!(release.status, Status::Failed(_)) {
                    ids.push(release.id);
                }
                summary.add_release(&release.status, release.diagnostics);
            }
            for (id, export) in ids.iter().zip(cluster.export(&ids)) {
                match export {
                    Ok(export) => all.push(Placed::new(export, cluster.entry(), id)),
                    // The reason for a skip, such as a chart that can't be had, comes again.
                    Err(refusal) if summary.diagnostics.contains(&refusal) => {}
                    Err(refusal) => summary.diagnostics.push(*refusal),
                }
            }
            session.summarise(cluster, &mut summary);
            Ok(())
        })?;

        let inputs: BTreeSet<PathBuf> =
            all.iter().flat_map(|placed| &placed.export.inputs).map(|name| self.checkout.root.join(name)).collect();
        let in_repository = absolute.strip_prefix(&self.checkout.root).unwrap_or(Path::new(""));
        let mut releases = Vec::new();
        for placed in all {
            if let Some(refusal) = placed.obstacle(&absolute, &inputs) {
                summary.diagnostics.push(refusal);
                continue;
            }
            placed.write(root, in_repository)?;
            releases.push(root.join(placed.file));
        }
        Ok(Exported { releases, summary })
    }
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
        fs::remove_dir_all(&folder)
            .map_err(|error| Error::failed(format!("can't replace `{}`", folder.display()), error))?;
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
