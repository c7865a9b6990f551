//! Each error names the user's line, and says what to do.

use crate::{build, place};

const SERVICE: &str = "-- a.yaml --\napiVersion: v1\nkind: Service\nmetadata: {name: a}\n";

fn failure(kustomization: &str, more: &str) -> String {
    let error = build(&format!("-- kustomization.yaml --\n{kustomization}\n{SERVICE}{more}")).expect_err("it fails");
    format!("{}: {error}", place(error.origin().as_ref()))
}

#[test]
fn settings_that_are_wrong() {
    for (kustomization, expected) in [
        ("resources:\n- a.yaml\n- b.yaml", "kustomization.yaml:3: `b.yaml` does not exist"),
        ("resources: []\nnamePrefx: a", "kustomization.yaml:2: unknown field `namePrefx`; did you mean `namePrefix`?"),
        ("images:\n- name: a\n  newTag: 1.2", "kustomization.yaml:3: `newTag` must be text in quotes, but is a number"),
        ("resources: [a.yaml, a.yaml]", "a.yaml:1: Service a is defined twice, first at a.yaml:1"),
        ("resources: [.]", "kustomization.yaml:1: `.` is, or holds, a folder that includes it"),
        ("helmCharts: [{name: a}]", "kustomization.yaml:1: `helmCharts` would run a program"),
        ("transformers: [a.yaml]", "a.yaml:1: the plugin `Service` would run a program"),
        ("replicas:\n- name: b", "kustomization.yaml:2: `replicas` needs a workload named b"),
        ("patches:\n- path: a.yaml\n  target: {name: (}", "kustomization.yaml:3: invalid selector `(`"),
    ] {
        let found = failure(kustomization, "");
        assert!(found.starts_with(expected), "{found}");
    }
}

#[test]
fn a_repeated_key_names_the_file_and_both_lines() {
    let release =
        "-- b.yaml --\nkind: HelmRelease\nmetadata: {name: a}\nvalues:\n  limits:\n  cpu: 1\n  requests:\n  cpu: 2\n";
    let found = failure("resources: [b.yaml]", release);
    assert!(found.starts_with("b.yaml:7: the key `cpu` is on line 5 and again on line 7"), "{found}");
}

#[test]
fn an_inline_patch_fails_at_its_operation() {
    let kustomization = "resources: [a.yaml]\npatches:\n- target: {name: a}\n  patch: |\n\n    - {op: add, path: /b, value: 1}\n    - {op: remove, path: /c}";
    assert_eq!(failure(kustomization, ""), "kustomization.yaml:7: can't change Service a: nothing is at `/c`");
}

#[test]
fn a_stray_file_is_no_resource() {
    let found = failure("resources: [b.yaml]", "-- b.yaml --\nnameReference: []\n");
    assert_eq!(found, "b.yaml:1: the document is not a Kubernetes object: it has no `kind`");
}
