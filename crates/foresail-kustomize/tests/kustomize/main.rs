//! Builds, against kustomize's recorded answers and what only foresail promises: origins, masks, limits, confinement.

mod errors;
mod in_memory;
mod limits;
mod origins;
mod outside;
mod recorded;

use foresail_kustomize::{Error, Options};
use foresail_tree::{MemoryTree, TreePath};
use foresail_yaml::{Node, Origin, kustomize};

fn tree(files: &str) -> MemoryTree {
    MemoryTree::from_text(files).expect("the paths are valid")
}

fn build(files: &str) -> Result<Vec<Node>, Error> {
    foresail_kustomize::build(&tree(files), &TreePath::root(), &Options::default())
}

fn documents(text: &str) -> Vec<Node> {
    kustomize::parse_all(text, Some(&Origin::start_of("text"))).expect("the text is YAML")
}

fn at<'a>(node: &'a Node, path: &str) -> &'a Node {
    node.at(&path.parse().expect("the path is valid")).expect("the field is there")
}

fn place(origin: Option<&Origin>) -> String {
    origin.map_or("nowhere".into(), Origin::to_string)
}

/// Stands in for `..base`, which types that may gain fields don't allow.
fn edited<T>(mut base: T, edit: impl FnOnce(&mut T)) -> T {
    edit(&mut base);
    base
}
