//! The limits that take an optimised binary to reach, under a cap on memory and processor time.

use serde_json::Value;

use super::fixture;
use crate::rig::{Sandbox, assert_has};

/// The exit status and the JSON of a command that has 2 GiB of address space and two minutes.
fn capped(sandbox: &Sandbox, line: &str) -> (Option<i32>, Value) {
    let script = format!("ulimit -v 2097152 -t 120 && exec \"$0\" {line} --repo repo --offline --jobs 2 --format json");
    let output = sandbox.command("bash -c").arg(script).arg(std::env::var("FORESAIL_BIN").unwrap()).output().unwrap();
    let json = serde_json::from_slice(&output.stdout);
    (output.status.code(), json.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr))))
}

fn release(name: &str) -> String {
    format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: {name}, namespace: a}}\nspec: {{interval: 1m, \
         chart: {{spec: {{chart: charts/wild, sourceRef: {{kind: GitRepository, name: flux-system, namespace: flux-system}}}}}}}}\n---\n"
    )
}

#[test]
fn a_runaway_release_fails_alone() {
    let sandbox = fixture("demo/after");
    sandbox.write("repo/clusters/prod/wild.yaml", &release("wild"));
    sandbox.write("repo/charts/wild/Chart.yaml", "{apiVersion: v2, name: wild, version: 1.0.0}");
    for template in [
        "{{ range until 1000000000 }}x{{ end }}",
        "{{ range 1000000000 }}{{ end }}",
        r#"{{ repeat 9999999999 "x" }}"#,
        r#"{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}"#,
        r#"{{ define "a" }}{{ template "a" . }}{{ end }}{{ template "a" . }}"#,
        r#"{{ $t := "{{ tpl .t . }}" }}{{ tpl $t (dict "t" $t) }}"#,
        r#"a: [{{ repeat 30000000 "0," }}]"#,
        r##"{{ repeat 10000000 "#\n---\n" }}"##,
        r#"{{ printf "[%s0]" (repeat 30000000 "0,") | fromJsonArray }}"#,
        r#"{{ $kept := list }}{{ range 1000 }}{{ $kept = append $kept (repeat 10000000 "x") }}{{ end }}"#,
        "{{ $deep := list }}{{ range 3000000 }}{{ $deep = list $deep }}{{ end }}{{ toYaml $deep }}",
        r#"{{ $deep := dict }}{{ range 3000000 }}{{ $deep = dict "k" $deep }}{{ end }}{{ toJson $deep }}"#,
    ] {
        sandbox.write("repo/charts/wild/templates/a.yaml", template);
        let (status, built) = capped(&sandbox, "build clusters/prod");
        let releases = built["releases"].as_array().unwrap();
        let failed: Vec<&Value> = releases.iter().filter(|release| release["status"] != "rendered").collect();
        assert_eq!((status, failed.len(), releases.len()), (Some(1), 1, 5), "{template}");
        assert_eq!(built["diagnostics"][0]["code"], "limit", "{template}");
    }
}

/// Checks that `object` fails at a limit, and nothing else does. Its folder has 10,000 pods and `kustomization`.
/// In both, `LONG` stands for 1 MiB of text, and `MANY` for 10,000 pairs.
fn assert_fails_alone(object: &str, kustomization: &str) {
    let pairs: String = (0..10_000).map(|number| format!("k{number}: v,")).collect();
    let filled = |text: &str| text.replace("LONG", &"x".repeat(1 << 20)).replace("MANY", &pairs);
    let spec = r#"{containers: [{name: a, image: a, args: ['-$(A) ${A}']}], config: '{"a": "b"}'}"#;
    let pod = |number| format!("---\n{{apiVersion: v1, kind: Pod, metadata: {{name: p{number}}}, spec: {spec}}}\n");
    let sandbox = fixture("demo/after");
    sandbox.write("repo/wild/pods.yaml", &(0..10_000).map(pod).collect::<String>());
    sandbox.write("repo/wild/kustomization.yaml", &format!("resources: [pods.yaml]\n{}", filled(kustomization)));
    sandbox.write("repo/clusters/prod/wild.yaml", &filled(object));

    let (status, built) = capped(&sandbox, "build clusters/prod");
    let all = ["kustomizations", "releases"].into_iter().flat_map(|list| built[list].as_array().unwrap());
    let failed: Vec<&Value> = all.filter(|one| one["status"] != "rendered").map(|one| &one["name"]).collect();
    assert_eq!((status, failed), (Some(1), vec![&"wild".into()]), "{object} {kustomization:.200}");
    let is_limit = |note: &Value| note["code"] == "limit";
    assert!(built["diagnostics"].as_array().unwrap().iter().any(is_limit), "{object} {kustomization:.200}");
}

fn wild_kustomization(more: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: wild, namespace: flux-system}}\n\
         spec: {{interval: 1m, prune: true, path: wild, sourceRef: {{kind: GitRepository, name: flux-system}}, {more}}}"
    )
}

#[test]
fn a_kustomization_that_writes_much_to_many_resources_fails_alone() {
    let replacement =
        |path| format!("replacements: [{{sourceValue: LONG, targets: [{{select: {{}}, fieldPaths: [{path}]}}]}}]");
    let generators: String = (0..600).map(|index| format!("{{name: a{index}}},")).collect();
    for kustomization in [
        "labels: [{pairs: {a: LONG}}]",
        "labels: [{pairs: {MANY}}]",
        "namespace: LONG",
        "namePrefix: LONG",
        "nameSuffix: LONG",
        "images: [{name: a, newTag: LONG}]",
        "patches: [{target: {kind: Pod}, patch: '{kind: Pod, metadata: {name: a}, a: LONG}'}]",
        "patches: [{target: {kind: Pod}, patch: '- {op: add, path: /a, value: LONG}'}]",
        &replacement("spec.containers.0.name"),
        &replacement("spec.config.a"),
        &format!("generatorOptions: {{labels: {{a: LONG}}}}\nconfigMapGenerator: [{generators}]"),
        "transformers: ['{apiVersion: builtin, kind: ValueAddTransformer, metadata: {name: a}, value: LONG, \
         targets: [{fieldPath: a}]}']",
        "configMapGenerator: [{name: a, literals: [a=LONG]}]\n\
         vars: [{name: A, objref: {apiVersion: v1, kind: ConfigMap, name: a}, fieldref: {fieldPath: data.a}}]",
    ] {
        assert_fails_alone(&wild_kustomization(""), kustomization);
    }
}

#[test]
fn a_flux_object_that_writes_much_to_many_resources_fails_alone() {
    for more in [
        "postBuild: {substitute: {A: LONG}}",
        "commonMetadata: {annotations: {a: LONG}}",
        "commonMetadata: {labels: {MANY}}",
    ] {
        assert_fails_alone(&wild_kustomization(more), "");
    }
    let resource_set = format!(
        "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata: {{name: wild, namespace: flux-system}}\n\
         spec: {{inputs: [{}], resourcesTemplate: '{{kind: A, a: LONG}}'}}",
        "{},".repeat(1000)
    );
    assert_fails_alone(&resource_set, "");
}

#[test]
fn a_cluster_has_releases_up_to_its_limit() {
    // The root Kustomization counts too.
    const ROOM: usize = 100_000 - 1;
    let sandbox = Sandbox::new();
    sandbox.write("repo/charts/wild/Chart.yaml", "{apiVersion: v2, name: wild, version: 1.0.0}");
    for (file, numbers) in Vec::from_iter(0..ROOM).chunks(10_000).enumerate() {
        let objects: String = numbers.iter().map(|number| release(&format!("r{number}"))).collect();
        sandbox.write(&format!("repo/cluster/{file}.yaml"), &objects);
    }
    assert_eq!(capped(&sandbox, "build cluster --only a/r0").0, Some(0));
    sandbox.write("repo/cluster/more.yaml", &release("more"));
    let (status, built) = capped(&sandbox, "build cluster --only a/r0");
    assert_eq!(status, Some(1));
    assert_has(built["diagnostics"][0]["message"].as_str().unwrap(), "the limit of 100000");
}
