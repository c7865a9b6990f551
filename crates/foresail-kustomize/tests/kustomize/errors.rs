//! Each error names the user's line, and says what to do.

use foresail_tree::TreePath;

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
        ("resources:\n- a.yaml\n-", "kustomization.yaml:3: this item is empty"),
        (
            "configMapGenerator:\n- name: a\n  literals:\n  - 8080=x",
            "kustomization.yaml:4: kustomize can't generate the key `8080`",
        ),
        (
            "configMapGenerator:\n- name: a\n  files:\n  - a.yaml\n  - a.yaml",
            "kustomization.yaml:5: the key `a.yaml` is",
        ),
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
fn a_patch_that_nearly_names_a_resource_is_told_which() {
    let failure = |patch: &str| failure(&format!("resources: [a.yaml]\npatches: [{{patch: '{patch}'}}]"), "");
    for patch in [
        "{apiVersion: v1, kind: Servise, metadata: {name: a}}",
        "{apiVersion: v2, kind: Service, metadata: {name: a}}",
        "{apiVersion: v1, kind: Service, metadata: {name: a, namespace: shop}}",
    ] {
        assert!(failure(patch).ends_with("did you mean Service a of `v1`?"), "{}", failure(patch));
    }
    assert!(failure("{apiVersion: v1, kind: Pod, metadata: {name: a}}").ends_with("name and namespace"));
}

#[test]
fn a_stray_file_is_no_resource() {
    let found = failure("resources: [b.yaml]", "-- b.yaml --\nnameReference: []\n");
    assert_eq!(found, "b.yaml:1: the document is not a Kubernetes object: it has no `kind`");
}

#[test]
fn a_misnamed_kustomization_is_pointed_out() {
    for name in ["Kustomization.yaml", "kustomisation.yml", "kustomization"] {
        let expected = format!("kustomization.yaml:1: `b` has no kustomization.yaml; if `{name}` is meant, rename it");
        assert_eq!(failure("resources: [b]", &format!("-- b/{name} --\n")), expected);
    }
}

#[test]
fn an_env_file_fails_at_its_line() {
    let failure = |content: &[u8]| {
        let mut files = crate::tree("-- kustomization.yaml --\nconfigMapGenerator: [{name: a, envs: [e]}]");
        files.insert(TreePath::new("e").unwrap(), [b"A=1\n", content].concat());
        let error = foresail_kustomize::build(&files, &TreePath::root(), &Default::default()).err()?;
        error.origin().map(|origin| format!("{origin}:{}: {error}", origin.column))
    };
    assert_eq!(failure(b"A=2").unwrap(), "e:2:1: the key `A` is given twice");
    assert!(failure(b"B=caf\xe9").unwrap().starts_with("e:2:6: an env file must be UTF-8"));
    assert_eq!(failure(format!("B={}\n", "x".repeat(65_533)).as_bytes()), None);
    assert!(
        failure(format!("B={}\r\n", "x".repeat(65_533)).as_bytes()).unwrap().starts_with("e:2:1: kustomize silently")
    );
}
