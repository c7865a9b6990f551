//! No kustomization, with its patches and replacements, panics a build. The input is a tree as one text.
#![no_main]

use foresail_kustomize::{Options, build, to_yaml};
use foresail_tree::{MemoryTree, TreePath};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(tree) = MemoryTree::from_text(text) else { return };
    match build(&tree, &TreePath::root(), &Options::default()) {
        Ok(resources) => drop(to_yaml(&resources)),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
