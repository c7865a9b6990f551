//! Each limit, just below and just above.

use foresail_kustomize::{Error, ErrorKind, Options, transform};
use foresail_tree::{Bytes, TreePath};
use foresail_yaml::{Map, Node};

use crate::edited;
use crate::{build, documents, tree};

// As docs/limits.md states them.
const MAX_NESTING: usize = 64;
const MAX_KUSTOMIZATIONS: usize = 20_000;
const MAX_BYTES_READ: usize = 512 << 20;
const MAX_RESOURCE_SIZE: usize = 32 << 20;
const MAX_MERGED_ITEMS: usize = 4096;

fn assert_limit(limit: usize, run: impl Fn(usize) -> Result<Vec<Node>, Error>) {
    assert_eq!(run(limit).err(), None);
    assert!(matches!(run(limit + 1).expect_err("it is above the limit").kind(), ErrorKind::Limit { .. }));
}

#[test]
fn nesting() {
    assert_limit(MAX_NESTING, |levels| {
        let level = |depth| {
            format!(
                "-- {}kustomization.yaml --\nresources: [{}]\n",
                "a/".repeat(depth),
                if depth + 1 < levels { "a" } else { "" }
            )
        };
        build(&(0..levels).map(level).collect::<String>())
    });
}

#[test]
fn kustomizations() {
    assert_limit(MAX_KUSTOMIZATIONS, |count| {
        build(&format!(
            "-- a/kustomization.yaml --\nresources: []\n-- kustomization.yaml --\nresources:\n{}",
            "- a\n".repeat(count - 1)
        ))
    });
}

#[test]
fn bytes_read() {
    const CHUNK: usize = 1 << 20;
    // What is read is counted before it is decrypted, so this spares the test from parsing it all.
    let discard = |_: &TreePath, _| Ok(Bytes::default());
    assert_limit(MAX_BYTES_READ, |bytes| {
        let mut files = tree(&format!(
            "-- kustomization.yaml --\nsecretGenerator: [{{name: a, envs: [{}rest]}}]",
            "big,".repeat(bytes / CHUNK)
        ));
        files.insert(TreePath::new("big")?, vec![0; CHUNK]);
        files.insert(TreePath::new("rest")?, vec![0; bytes % CHUNK]);
        foresail_kustomize::build(
            &files,
            &TreePath::root(),
            &edited(Options::default(), |options| options.decrypt = Some(&discard)),
        )
    });
}

#[test]
fn merged_items() {
    assert_limit(MAX_MERGED_ITEMS, |count| {
        let pod = format!("{{apiVersion: v1, kind: Pod, metadata: {{name: a, finalizers: [{}]}}}}", "a,".repeat(count));
        transform(
            documents(&pod),
            &documents("patches: [{patch: '{apiVersion: v1, kind: Pod, metadata: {name: a}}'}]")[0],
        )
    });
}

#[test]
fn copies() {
    let copy = |text: usize, times: usize| {
        let mut resource = documents("{kind: A, metadata: {name: a}}").remove(0);
        *resource.entry("spec") = Map::from_iter([("text", "x".repeat(text))]).into();
        let operations: String =
            (0..times).map(|index| format!("- {{op: copy, from: /spec, path: /spec/k{index}}}\\n")).collect();
        transform(
            vec![resource],
            &documents(&format!("patches: [{{target: {{name: a}}, patch: \"{operations}\"}}]"))[0],
        )
    };
    // Each copy doubles the resource.
    assert_limit(4, |times| copy(MAX_RESOURCE_SIZE / 16 - 1000, times));
}

#[test]
fn fields_of_definitions() {
    assert_limit(100_000, |count| {
        let more: String = (3..count).map(|index| format!("f{index}: {{}},")).collect();
        let properties = format!("{{{more} apiVersion: {{}}, kind: {{}}, metadata: {{}}}}");
        build(&format!(
            "-- kustomization.yaml --\ncrds: [a.yaml]\n-- a.yaml --\nA: {{Schema: {{properties: {properties}}}}}"
        ))
    });
}
