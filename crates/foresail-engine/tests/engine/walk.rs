use foresail_engine::{Code, Status};
use foresail_kube::ObjectId;

use crate::rig::*;

const NONE: [&str; 0] = [];

#[test]
fn a_kustomizations_own_fields_edit_what_it_builds() {
    let spec = "targetNamespace: moved\nnamePrefix: p-\nnameSuffix: -s\ncomponents: [../extra]\n\
                commonMetadata: {labels: {team: x}}\nimages: [{name: app, newTag: '2'}]\n\
                patches: [{target: {kind: Pod}, patch: '- {op: add, path: /spec/hostname, value: h}'}]";
    let component =
        "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, commonAnnotations: {from: component}}";
    let built = Files::with_apps(spec)
        .with("apps/pod.yaml", object("v1", "Pod", "shop/pod", "spec: {containers: [{name: a, image: 'app:1'}]}"))
        .with("extra/kustomization.yaml", component)
        .build();
    assert_eq!(
        built.field("Pod", "p-pod-s", "spec"),
        r#"{"containers":[{"image":"app:2","name":"a"}],"hostname":"h"}"#
    );
    let labels = r#"{"kustomize.toolkit.fluxcd.io/name":"apps","kustomize.toolkit.fluxcd.io/namespace":"flux-system","team":"x"}"#;
    assert_eq!(
        built.field("Pod", "p-pod-s", "metadata"),
        format!(r#"{{"annotations":{{"from":"component"}},"labels":{labels},"name":"p-pod-s","namespace":"moved"}}"#)
    );
}

#[test]
fn references_resolve_whatever_the_order() {
    let built = Files::with_apps("postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}")
        .with("cluster/z.yaml", kustomization("z", "middle", ""))
        .with("middle/deep.yaml", kustomization("deep", "deep", ""))
        .with("deep/vars.yaml", config_map("flux-system/vars", "{WHO: deep}"))
        .with("apps/a.yaml", release("a", "echo", "values:\n  who: ${WHO}"))
        .build();
    assert_eq!(built.values_seen_by("a"), r#"{"who":"deep"}"#);
    assert_eq!(built.codes(), NONE);
}

#[test]
fn an_object_that_turns_up_after_it_was_given_up_on_starts_the_walk_over() {
    let reads = |name| format!("postBuild: {{substituteFrom: [{{kind: ConfigMap, name: {name}}}]}}");
    let built = Files::with_apps(&reads("late"))
        .with("cluster/vars.yaml", kustomization("vars", "vars", &reads("only-in-the-cluster")))
        .with("vars/late.yaml", config_map("flux-system/late", "{WHO: late}"))
        .with("apps/a.yaml", release("a", "echo", "values:\n  who: ${WHO}"))
        .build();
    assert_eq!(built.values_seen_by("a"), r#"{"who":"late"}"#);
}

#[test]
fn a_chart_can_render_a_release_and_anothers_values() {
    let template = release("child", "echo", "values: {from: {{ .Release.Name }} }")
        + &config_map("shop/v", "{values.yaml: 'a: 1'}");
    let objects = release("parent", "maker", "") + &release("a", "echo", "valuesFrom: [{kind: ConfigMap, name: v}]");
    let files = Files::new().with_chart("maker", &template).with("cluster/a.yaml", objects);
    let built = files.build();
    assert_eq!(built.values_seen_by("child"), r#"{"from":"parent"}"#);
    assert_eq!(built.values_seen_by("a"), r#"{"a":1}"#);
    assert_eq!(Built::of(files.walk(), |name| name == "child").releases.len(), 1);
}

#[test]
fn a_release_is_planned_until_it_is_resolved_and_a_status_has_its_reason() {
    let files = Files::new().with("cluster/a.yaml", release("a", "echo", "") + &release("b", "absent", ""));
    assert!(files.walk().planned().all(|release| release.status == Status::Planned));
    let built = files.build();
    assert_eq!(built.release("a").status, Status::Rendered);
    let Status::Failed(reason) = &built.release("b").status else { panic!("it must fail") };
    assert_eq!(reason.code, Code::MissingPath);
    assert_eq!(reason.chain, ["cluster", "HelmRelease shop/b"]);
    assert!(built.release("b").diagnostics.contains(reason));
}

#[test]
fn an_opt_out_keeps_a_resource_from_substitution() {
    let kept = config_map("shop/kept", "{a: '${A}'}")
        .replace("{name:", "{annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}, name:");
    let built = Files::with_apps("postBuild: {substitute: {A: b}}")
        .with("apps/a.yaml", kept + &config_map("shop/changed", "{a: '${A^^}'}"))
        .build();
    assert_eq!(built.field("ConfigMap", "kept", "data"), r#"{"a":"${A}"}"#);
    assert_eq!(built.field("ConfigMap", "changed", "data"), r#"{"a":"B"}"#);
}

#[test]
fn ignored_files_are_not_in_a_source() {
    let files =
        Files::with_apps("").with("apps/a.yaml", release("a", "echo", "")).with("apps/notes.yaml", "stray: true");
    assert_eq!(files.build().codes(), ["kustomize-failed"]);
    assert_eq!(files.with(".sourceignore", "notes.yaml").build().values_seen_by("a"), "{}");
}

#[test]
fn an_artifact_generator_cuts_from_this_repository() {
    let spec = "spec:\n  sources: [{alias: repo, kind: GitRepository, name: flux-system}]\n  \
                artifacts: [{name: apps, copy: [{from: '@repo/apps/**', to: '@artifact/inner/'}]}]";
    let generator = object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "flux-system/cut", spec);
    let apps = kustomization("apps", "./inner", "").replace(HERE, "{kind: ExternalArtifact, name: apps}");
    let files = Files::new().with("cluster/all.yaml", generator + &apps).with("apps/a.yaml", release("a", "echo", ""));
    assert_eq!(files.build().values_seen_by("a"), "{}");
}

#[test]
fn the_root_substitutes_in_its_own_variables() {
    let root = kustomization("flux-system", "cluster", "postBuild: {substitute: {STAGE: dev, FULL: '${STAGE}-00'}}");
    let files = Files::new()
        .with("cluster/gotk-sync.yaml", root)
        .with("cluster/a.yaml", config_map("shop/a", "{a: '${FULL}'}"));
    assert_eq!(files.build().field("ConfigMap", "a", "data"), r#"{"a":"dev-00"}"#);
}

#[test]
fn the_root_takes_no_variables_from_a_namesake() {
    let root =
        |path, stage| kustomization("flux-system", path, &format!("postBuild: {{substitute: {{STAGE: {stage}}}}}"));
    let built = Files::new()
        .with("cluster/root.yaml", root("apps", "dev"))
        .with("apps/root.yaml", root("other", "other"))
        .with("apps/a.yaml", config_map("shop/a", "{a: '${STAGE}'}"))
        .build();
    assert_eq!(built.field("ConfigMap", "a", "data"), r#"{"a":"dev"}"#);
}

#[test]
fn a_copy_of_a_kustomization_in_its_own_path_is_no_cycle() {
    let with_copy = |path| Files::with_apps("").with("apps/copy.yaml", kustomization("apps", path, "")).build().codes();
    assert_eq!(with_copy("./apps/"), ["two-owners"]);
    assert!(with_copy("other").contains(&"cycle"));
}

#[test]
fn an_object_that_flux_only_creates_may_have_two_owners_in_any_letter_case() {
    let codes = |value: &str| {
        let mark = format!("{{annotations: {{kustomize.toolkit.fluxcd.io/ssa: {value}}}, name:");
        let shared = config_map("shop/c", "{}").replace("{name:", &mark);
        Files::with_apps("").with("apps/c.yaml", &shared).with("cluster/c.yaml", &shared).build().codes()
    };
    assert_eq!(codes("IfNotPresent"), NONE);
    assert_eq!(codes("ifnotpresent"), NONE);
    assert_eq!(codes("Merge"), ["two-owners"]);
}

#[test]
fn what_goes_to_another_cluster_has_owners_of_its_own() {
    let hub = |secrets: [&str; 2], objects: String| {
        let spoke =
            |name, secret| kustomization(name, "spoke", &format!("kubeConfig: {{secretRef: {{name: {secret}}}}}"));
        let spokes = spoke("a", secrets[0]) + &spoke("b", secrets[1]);
        Files::new().with("cluster/spokes.yaml", spokes).with("spoke/all.yaml", objects).build().codes()
    };
    assert_eq!(hub(["a", "b"], config_map("shop/x", "{}")), NONE);
    assert_eq!(hub(["a", "a, key: value"], config_map("shop/x", "{}")), ["two-owners"]);
    assert_eq!(hub(["a", "b"], release("x", "echo", "")), ["unsupported"]);
}

#[test]
fn a_release_waits_for_what_its_kustomization_waits_for_but_not_in_a_cycle() {
    let ring = release("x", "echo", "dependsOn: [{name: z}]") + &release("z", "echo", "dependsOn: [{name: x}]");
    let graph = Files::with_apps("dependsOn: [{name: infra}]")
        .with("cluster/infra.yaml", kustomization("infra", "infra", ""))
        .with("infra/all.yaml", release("db", "echo", "") + &release("cache", "echo", "dependsOn: [{name: db}]"))
        .with("apps/all.yaml", release("web", "echo", "") + &ring)
        .walk();
    let awaited =
        |name| graph.waits_for(&ObjectId::new("shop", name)).map(|id| id.name.to_string()).collect::<Vec<_>>();
    assert_eq!(awaited("db"), NONE);
    assert_eq!(awaited("cache"), ["db"]);
    assert_eq!(awaited("web"), ["cache", "db"]);
    assert_eq!(awaited("x"), ["cache", "db"]);
    assert_eq!(graph.diagnostics().iter().map(|fault| fault.code).collect::<Vec<_>>(), [Code::Cycle]);
}

#[test]
fn a_release_of_flux_v1_has_its_own_name_and_no_labels() {
    let spec = "spec: {chartGitPath: echo, valuesFrom: [{configMapKeyRef: {name: v, key: k}}]}";
    let old = object("helm.fluxcd.io/v1", "HelmRelease", "shop/cart", spec);
    let built = Files::new().with("cluster/a.yaml", old + &config_map("shop/v", "{k: 'a: 1'}")).build();
    assert_eq!(built.values_seen_by("cart"), r#"{"a":1}"#);
    assert_eq!(built.field("ConfigMap", "shop-cart", "metadata"), r#"{"name":"shop-cart","namespace":"shop"}"#);
    assert_eq!(built.release("cart").object["apiVersion"].as_str(), Some("helm.fluxcd.io/v1"));
}
