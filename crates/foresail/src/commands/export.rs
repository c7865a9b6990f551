use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use foresail_engine::{Export, Release, Status};
use foresail_tree::TreePath;
use foresail_yaml::{Map, Node, helm};

use crate::exit::Outcome;
use crate::flags::{Entries, RepositoryFlags};
use crate::output::files::{self, file_name};
use crate::output::tally::Tally;
use crate::output::{self, counted, one_line};
use crate::run::{Needs, Run};

/// Write plain charts and HelmReleases, for stock Flux, of the releases that use an extension
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail export --output exported

It writes DIR/charts/<cluster>/<namespace>/<name>/ and DIR/releases/<cluster>/<namespace>/<name>.yaml.
Values from Secrets stay references, and no secret is ever written.")]
pub(crate) struct Arguments {
    #[command(flatten)]
    entries: Entries,
    /// The folder to write to. Outside the repository, it is taken to be the root of another
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    repository: RepositoryFlags,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    // Masks are what tells a secret from the rest.
    let flags = RepositoryFlags { show_secrets: false, ..arguments.repository };
    let (run, state, checkout) = Run::on_work_tree(flags, &arguments.entries.entries, Needs::default())?;
    let root = &arguments.output;
    let absolute = fs::create_dir_all(root)
        .and_then(|()| root.canonicalize())
        .with_context(|| format!("can't make `{}`", root.display()))?;
    let in_repository = absolute.strip_prefix(&checkout.root).unwrap_or(Path::new(""));
    let (mut tally, mut count) = (Tally::default(), 0);
    run.each_cluster(&state, |cluster| {
        for release in cluster.resolve(|id| run.wants(id), without_resources) {
            tally.add_release(&release.status, release.diagnostics.clone());
            if release.extensions.is_empty() || release.status != Status::Rendered {
                continue;
            }
            let place = files::cluster_folder(cluster.entry()).join(file_name(&release.id.namespace));
            let chart = Path::new("charts").join(&place).join(file_name(&release.id.name));
            let file = Path::new("releases").join(&place).join(file_name(&release.id.name) + ".yaml");
            match cluster.export(&release.id) {
                Err(refusal) => tally.diagnostics.push(*refusal),
                Ok(export) => {
                    write_chart(&export, root, &chart)?;
                    let object = stock_release(&release, export, &in_repository.join(&chart));
                    files::write(root, &file, helm::to_yaml(&object).as_bytes())?;
                    output::print(one_line(&root.join(file).to_string_lossy()) + "\n")?;
                    count += 1;
                }
            }
        }
        tally.add_cluster(&run, cluster);
        Ok(())
    })?;
    let outcome = tally.report(&state);
    output::note(format!("exported {}", counted(count, "release")));
    run.finish();
    Ok(outcome)
}

/// A template left from an earlier export would still be rendered, so the chart's folder is replaced whole.
fn write_chart(export: &Export, root: &Path, folder: &Path) -> Result<()> {
    files::write(root, &folder.join("Chart.yaml"), b"")?;
    fs::remove_dir_all(root.join(folder))
        .with_context(|| format!("can't replace `{}`", root.join(folder).display()))?;
    for file in export.chart.iter() {
        files::write(root, &folder.join(TreePath::new(&file.name)?.as_str()), &file.content)?;
    }
    Ok(())
}

fn stock_release(release: &Release, export: Export, chart: &Path) -> Node {
    let mut object = release.object.clone();
    for field in ["labels", "annotations"] {
        let is_ours = |key: &str| {
            key.starts_with("foresail/")
                || matches!(key, "kustomize.toolkit.fluxcd.io/name" | "kustomize.toolkit.fluxcd.io/namespace")
        };
        object.entry("metadata").entry(field).make_map().retain(|key, _| !is_ours(key));
    }
    let spec = object.entry("spec").make_map();
    let source = Map::from_iter([
        ("kind", export.source.kind.as_str()),
        ("name", &export.source.id.name),
        ("namespace", &export.source.id.namespace),
    ]);
    let path = format!("./{}", chart.to_string_lossy().replace('\\', "/"));
    let mut template = Map::from_iter([("chart", Node::from(path)), ("sourceRef", source.into())]);
    if let Some(interval) = release.object["spec"]["chart"]["spec"].get("interval") {
        template.insert("interval", interval.clone());
    }
    spec.remove("chartRef");
    spec.insert("chart", Map::from_iter([("spec", template)]));
    spec.insert("values", export.values);
    spec.insert("valuesFrom", export.values_from);
    spec.retain(|key, value| key != "valuesFrom" || !value.items().is_empty());
    // Its text is final, and must not be substituted once more.
    if ["${", "$$"].iter().any(|syntax| helm::to_yaml(&object).contains(syntax)) {
        *object.entry("metadata").entry("annotations").entry("kustomize.toolkit.fluxcd.io/substitute") =
            "disabled".into();
    }
    object.entry("metadata").make_map().retain(|_, value| value.as_map().is_none_or(|map| !map.is_empty()));
    object
}

fn without_resources(mut release: Release) -> Release {
    release.resources = Vec::new();
    release
}
