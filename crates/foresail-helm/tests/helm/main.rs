//! Charts, against Helm's recorded answers and what only foresail promises: extensions, origins, limits, confinement.

mod assignments;
mod confinement;
mod errors;
mod expand;
mod limits;
mod map;
mod recorded;
mod rendering;
mod unread;

use std::sync::LazyLock;

use foresail_helm::{Capabilities, Chart, ChartFiles, Context, Entropy, Error, PrintOptions, Release, Rendered};
use foresail_tree::{MemoryTree, TreePath};
use foresail_yaml::{Node, Origin, helm};

/// The release `rel` in the namespace `ns`, on Kubernetes 1.34: what the recorded answers are for.
fn context() -> Context<'static> {
    static CAPABILITIES: LazyLock<Capabilities> =
        LazyLock::new(|| Capabilities::offline(Some("1.34.0")).expect("the version is valid"));
    Context::new(Release::install("rel", "ns"), &CAPABILITIES, Entropy::Seeded(0))
}

fn tree(files: &str) -> MemoryTree {
    MemoryTree::from_text(files).expect("the paths are valid")
}

fn load(tree: &MemoryTree) -> Result<Chart, Error> {
    Chart::load(ChartFiles::read(tree, &TreePath::root())?)
}

fn chart(files: &str) -> Chart {
    load(&tree(files)).expect("the chart is valid")
}

/// The `Chart.yaml` of the chart in `folder`, which is named after it, with `more` keys.
fn header(folder: &str, more: &str) -> String {
    let name = folder.rsplit('/').nth(1).unwrap_or("app");
    format!("-- {folder}Chart.yaml --\napiVersion: v2\nname: {name}\nversion: 1.0.0\n{more}\n")
}

fn values(text: &str) -> Node {
    helm::parse_values(text, Some(&Origin::start_of("release.yaml"))).expect("the values are YAML")
}

fn render(files: &str, given: &str) -> Result<Rendered, Error> {
    foresail_helm::render(&load(&tree(files))?, &values(given), &context())
}

fn printed(rendered: &Rendered) -> String {
    let mut options = PrintOptions::default();
    options.include_crds = true;
    rendered.print(&options).expect("nothing is singled out")
}

/// The values that templates see, having checked that `stock_values` gives them the same without the extensions.
fn effective(files: &str, given: &str) -> Node {
    let chart = chart(files);
    let given = values(given);
    let mut stock = context();
    stock.extensions = false;
    let extended = foresail_helm::effective_values(&chart, &given, &context()).expect("the values resolve");
    let exported = foresail_helm::stock_values(&chart, &given, &context()).expect("the values can be exported");
    assert_eq!(foresail_helm::effective_values(&chart, &exported, &stock).expect("they resolve"), extended);
    extended
}

/// The place and the text of an error.
fn failure<T: std::fmt::Debug>(result: Result<T, Error>) -> (String, String) {
    let error = result.expect_err("it must fail");
    (place(error.origin()), error.to_string())
}

fn place(origin: Option<&Origin>) -> String {
    origin.map_or("nowhere".into(), Origin::to_string)
}

/// A `.tgz` with these paths, taken as they are, and contents.
fn archive<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Vec<u8> {
    let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none()));
    for (path, content) in files {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, content).expect("memory can be written");
    }
    builder.into_inner().and_then(flate2::write::GzEncoder::finish).expect("memory can be written")
}
