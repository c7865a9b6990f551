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
const MAX_BYTES_WRITTEN: usize = 512 << 20;
const MAX_RESOURCE_SIZE: usize = 32 << 20;
const MAX_MERGED_ITEMS: usize = 4096;

fn assert_limit(limit: usize, run: impl Fn(usize) -> Result<Vec<Node>, Error>) {
    assert_eq!(run(limit).err(), None);
    let error = run(limit + 1).expect_err("it is above the limit");
    assert!(matches!(error.kind(), ErrorKind::Limit { .. }));
    assert!(!error.to_string().contains("bytes"), "{error}: sizes are told in MiB");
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

/// Patches a resource that has `text`.
fn patched(text: Node) -> Result<Vec<Node>, Error> {
    let mut resource = documents("{kind: A, metadata: {name: a}}").remove(0);
    *resource.entry("text") = text;
    let kustomization = documents("patches: [{target: {name: a}, patch: '- {op: add, path: /b, value: []}'}]");
    transform(vec![resource], &kustomization[0])
}

#[test]
fn a_patched_resources_size() {
    // The other fields, with those that the patch and kustomize add, count for 258.
    assert_limit(MAX_RESOURCE_SIZE, |size| patched("x".repeat(size - 258).into()));
}

#[test]
fn a_patched_resources_depth() {
    assert_limit(256, |levels| patched((1..levels).fold("x".into(), |inner, _| vec![inner].into())));
}

#[test]
fn the_values_of_all_files() {
    let file = |name: &str, values: usize| {
        // 128 levels down, a space of text counts for 4 values. All else counts for 328.
        let spaces = " ".repeat((values - 328) / 4);
        let zeros = "0,".repeat((values - 328) % 4);
        let deep = format!("[{zeros}{}'{spaces}'{}", "[".repeat(126), "]".repeat(127));
        format!("-- {name} --\n{{kind: A, metadata: {{name: {name}}}, a: {deep}}}\n")
    };
    assert_limit(10_000_000, |values| {
        let files = [file("a", 4_000_000), file("b", 4_000_000), file("c", values - 8_000_000)].concat();
        build(&format!("-- kustomization.yaml --\nresources: [a, b, c]\n{files}"))
    });
}

#[test]
fn a_patch_counts_for_each_of_its_targets() {
    // 500,000 values with those around it.
    let large = format!("[&a [{}], {}{}]", "0,".repeat(999), "*a,".repeat(498), "0,".repeat(995));
    let patch = format!("{{kind: A, metadata: {{name: a}}, b: {large}}}");
    let kustomization = documents(&format!("patches: [{{target: {{kind: A}}, patch: '{patch}'}}]"));
    assert_limit(20, |targets| transform(resources(targets), &kustomization[0]));
}

#[test]
fn text_written() {
    // With its key, the annotation has 1 MiB.
    let kustomization = documents(&format!("commonAnnotations: {{a: {}}}", "x".repeat((1 << 20) - 1)));
    assert_limit(MAX_BYTES_WRITTEN >> 20, |targets| transform(resources(targets), &kustomization[0]));
}

fn resources(count: usize) -> Vec<Node> {
    documents(&(0..count).map(|index| format!("---\n{{kind: A, metadata: {{name: a{index}}}}}\n")).collect::<String>())
}
