//! Bad input has a place and a code, and never hides the rest.

use crate::rig::*;

/// A cluster with a sound release `fine`, beside whatever goes in `apps`.
fn cluster() -> Repo {
    Repo::cluster("").with("cluster/fine.yaml", release("fine", "echo", ""))
}

#[track_caller]
fn fails_alone(repo: &Repo, expected: &str) -> String {
    let built = repo.build("cluster").exits(1);
    assert_eq!(built.release("fine")["status"], "rendered");
    built.diagnostic(expected)
}

#[test]
fn a_missing_path() {
    let repo = cluster().with("app/a.yaml", "");
    assert!(fails_alone(&repo, "error missing-path cluster/apps.yaml:6").contains("did you mean `app`"));
    let repo = cluster().with("apps/a.yaml", release("a", "ecco", ""));
    assert!(fails_alone(&repo, "error missing-path apps/a.yaml:6").contains("did you mean `echo`"));
    repo.build("absent").exits(1).says("absent");
}

#[test]
fn a_cycle_of_kustomizations() {
    let repo = cluster()
        .with("apps/b.yaml", kustomization("b", "b", ""))
        .with("b/back.yaml", kustomization("apps", "apps", ""));
    assert!(
        fails_alone(&repo, "error cycle b/back.yaml:1").contains("flux-system/apps → flux-system/b → flux-system/apps")
    );
}

#[test]
fn kustomizations_nest_up_to_their_limit() {
    let nested = |depth: usize| {
        let level = |repo: Repo, at: usize| {
            repo.with(&format!("l{at}/next.yaml"), kustomization(&format!("k{at}"), &format!("l{}", at + 1), ""))
        };
        (0..depth).fold(Repo::new(), level).with(&format!("l{depth}/end.yaml"), "").build("l0")
    };
    nested(32).exits(0);
    nested(33).exits(1).diagnostic("error limit l32/next.yaml:1");
}

#[test]
fn releases_nest_up_to_their_limit() {
    let next = release("r{{ .Values.left }}", "nest", "values: {left: {{ sub .Values.left 1 }} }");
    let chart = format!("{{{{ if gt (int .Values.left) 1 }}}}\n{next}{{{{ end }}}}");
    let nested = |depth: usize| {
        let top = release("top", "nest", &format!("values: {{left: {depth}}}"));
        Repo::new().with_chart("nest", &chart).with("a.yaml", top).build("")
    };
    assert_eq!(nested(32).exits(0).column("releases", "name").len(), 32);
    nested(33).exits(1).says("error[limit]").says("limit of 32");
}

#[test]
fn broken_yaml() {
    fails_alone(&cluster().with("apps/a.yaml", "apiVersion: v1\nkind: a: b\n"), "error kustomize-failed apps/a.yaml:2");
}

#[test]
fn a_template_error_shows_its_line_and_the_way_there() {
    let repo = cluster().with_chart("bad", "a: 1\nb: {{ .Values.x.y }}\n").with("apps/a.yaml", release("a", "bad", ""));
    assert!(fails_alone(&repo, "error render-failed charts/bad/templates/all.yaml:2").contains("nil pointer"));
    let checked = repo.run("check").exits(1).says("2 | b: {{ .Values.x.y }}").says("^").says("1 of 2 releases failed");
    checked.says("cluster → Kustomization flux-system/apps → HelmRelease shop/a");
}

#[test]
fn a_runaway_template() {
    for template in [
        "{{ define \"a\" }}{{ include \"a\" . }}{{ end }}{{ include \"a\" . }}",
        "{{ range until 1000000000 }}x{{ end }}",
        "{{ repeat 9999999999 \"x\" }}",
    ] {
        let repo = cluster().with_chart("wild", template).with("apps/a.yaml", release("a", "wild", ""));
        assert_eq!(repo.build("").exits(1).column("releases", "status"), ["failed", "rendered"]);
    }
}

#[test]
fn what_the_crd_refuses() {
    let with = |more: &str| cluster().with("apps/a.yaml", release("a", "echo", more));
    assert!(fails_alone(&with("valuesForm: []"), "error invalid-object apps/a.yaml:7").contains("valuesFrom"));
    fails_alone(&with("chartRef: {kind: OCIRepository, name: o}"), "error invalid-object apps/a.yaml:7");
    fails_alone(&with("suspend: maybe"), "error invalid-object apps/a.yaml:7");
}

#[test]
fn dependencies_in_a_ring() {
    let objects = release("a", "echo", "dependsOn: [{name: b}]") + &release("b", "echo", "dependsOn: [{name: a}]");
    cluster().with("apps/a.yaml", objects).run("check").exits(1).says("error[cycle]").says("shop/a → shop/b → shop/a");
}

#[test]
fn what_leaves_things_buildable_fails_only_check() {
    let cases = [
        ("dependency-missing", release("a", "echo", "dependsOn: [{name: absent}]")),
        ("two-owners", config_map("shop/fine", "{}")),
        ("missing-namespace", release("a", "echo", "").replace(", namespace: shop", "")),
        ("invalid-metadata", config_map("shop/Not_A_Name", "{}")),
    ];
    for (code, objects) in cases {
        let repo = cluster().with("apps/a.yaml", objects);
        repo.build("").exits(0).says(&format!("warning[{code}]"));
        repo.run("check").exits(1).says(&format!("error[{code}]"));
    }
}

#[test]
fn a_slip_in_a_kind_or_its_group_drops_nothing_silently() {
    let (release, flux) = (release("a", "echo", ""), kustomization("b", "apps", ""));
    let object = |api, kind| flux_object(api, kind, "shop", "a", "");
    for (objects, line, meant) in [
        (release.replace("HelmRelease", "HELMRELEASE"), 2, "HelmRelease"),
        (release.replace("HelmRelease", "HelmRelase"), 2, "HelmRelease"),
        (release.replace("fluxcd.io", "flux.io"), 1, "helm.toolkit.fluxcd.io/v2"),
        (release.replace("helm.toolkit", "source.toolkit"), 1, "helm.toolkit.fluxcd.io/v2"),
        (release.replace("io/v2", "io"), 1, "helm.toolkit.fluxcd.io/v2"),
        (flux.replace("toolkit.fluxcd.io", "config.k8s.io"), 1, "kustomize.toolkit.fluxcd.io/v1"),
        (config_map("shop/a", "{}").replace("ConfigMap", "Configmap"), 2, "ConfigMap"),
        (release.replace("kind: HelmRelease", "kind: Release"), 2, "HelmRelease"),
        (release.replace("io/v2", "io/v1"), 1, "helm.toolkit.fluxcd.io/v2"),
        (release.replace("io/v2", "io/v2beta"), 1, "helm.toolkit.fluxcd.io/v2"),
        (release.replace("helm.toolkit.fluxcd.io/", ""), 1, "helm.toolkit.fluxcd.io/v2"),
        (config_map("shop/a", "{}").replace("v1", "v2"), 1, "v1"),
        (object("v1", "Deployment"), 1, "apps/v1"),
        (object("app/v1", "Deployment"), 1, "apps/v1"),
        (object("apps/v2", "Deployment"), 1, "apps/v1"),
        (object("apps/v1", "Service"), 1, "v1"),
        (object("apps/v1beta3", "Deployment"), 1, "apps/v1"),
        (release.replace("io/v2", "io/v2beta3"), 1, "helm.toolkit.fluxcd.io/v2"),
        (object("notification.toolkit.fluxcd.io/v1", "Reciever"), 2, "Receiver"),
        (object("networking.k8s/v1", "Ingress"), 1, "networking.k8s.io/v1"),
        (object("networking.k8s.io", "Ingress"), 1, "networking.k8s.io/v1"),
    ] {
        let repo = cluster().with("apps/a.yaml", objects);
        let message = repo.build("cluster").exits(0).diagnostic(&format!("warning unknown-kind apps/a.yaml:{line}"));
        assert!(message.ends_with(&format!("did you mean `{meant}`?")), "{message}");
        repo.run("check cluster").exits(1).says("error[unknown-kind]");
    }
    let wide = cluster().with("apps/a.yaml", object("v1", "Ｓｅｒｖｉｃｅ"));
    wide.run("check cluster").exits(1).says("plain letters");
    let source = cluster().with("apps/a.yaml", object("source.toolkit.fluxcd.io/v1", "Source"));
    source.run("check cluster").exits(1).says("one of GitRepository, OCIRepository");
    cluster().with("apps/a.yaml", object("v1", "PVC")).run("check cluster").exits(1).says("spell the kind out");
    let others = [
        ("notification.toolkit.fluxcd.io/v1beta3", "Alert"),
        ("helm.cattle.io/v1", "HelmChart"),
        ("image.toolkit.fluxcd.io/v1", "ImageUpdateAutomation"),
        ("serving.knative.dev/v1", "Service"),
        ("crd.projectcalico.org/v1", "NetworkPolicy"),
        ("resource.k8s.io/v1beta1", "DeviceClass"),
        ("storage.k8s.io/v1alpha1", "Unheard"),
        ("gateway.networking.k8s.io/v1", "Gateway"),
    ];
    let others: String = others.iter().map(|(api, kind)| object(api, kind)).collect();
    cluster().with("apps/a.yaml", others).run("check cluster").says("validated").never_shows("unknown-kind");
}

#[test]
fn users_text_is_no_workflow_command() {
    let repo = cluster()
        .with_chart("loud", "{{ fail \"a\\n::error::b ##[error]c \\x1b[31m\" }}")
        .with("apps/a.yaml", release("a", "loud", ""));
    let checked = repo.run("check").exits(1).never_shows("##[error]").never_shows("\x1b");
    assert!(checked.stderr.lines().all(|line| !line.trim_start().starts_with("::")), "{}", checked.stderr);
}

#[test]
fn sources_include_each_other_up_to_their_limit() {
    let nested = |depth: usize| {
        let level = |at: usize| {
            let include = if at + 1 < depth {
                format!("include: [{{repository: {{name: s{}}}}}]", at + 1)
            } else {
                String::new()
            };
            (
                source("GitRepository", &format!("s{at}"), &format!("url: https://git.invalid/{at}\n{include}")),
                format!("  GitRepository/shop/s{at}: {{path: .}}\n"),
            )
        };
        let (objects, mappings): (String, String) = (0..depth).map(level).unzip();
        let release =
            bare_release("a", "chart: {spec: {chart: charts/echo, sourceRef: {kind: GitRepository, name: s0}}}");
        Repo::new().with("a.yaml", release + &objects).with("foresail.yaml", format!("sources:\n{mappings}")).build("")
    };
    nested(8).exits(0);
    nested(9).exits(1).says("error[limit]").says("limit of 8");
}

#[test]
fn a_chart_has_local_dependencies_up_to_their_limit() {
    let with = |count: usize| {
        let dependency =
            |at| format!("- {{name: lib, alias: a{at}, version: '>=0.0.{at}', repository: 'file://../lib'}}\n");
        let chart = format!(
            "apiVersion: v2\nname: top\nversion: 1.0.0\ndependencies:\n{}",
            (0..count).map(dependency).collect::<String>()
        );
        Repo::new()
            .with_chart("lib", "")
            .with("charts/top/Chart.yaml", chart)
            .with("a.yaml", release("a", "top", ""))
            .build("")
    };
    with(1000).exits(0);
    with(1001).exits(1).says("limit of 1000");
}

#[test]
fn a_resource_set_has_inputs_up_to_their_limit() {
    let with = |count: usize| {
        let spec = format!("{{inputStrategy: {{name: Permute}}, inputs: [{}]}}", vec!["{a: 1}"; count].join(", "));
        let set = format!(
            "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata: {{name: set, namespace: a}}\nspec: {spec}"
        );
        Repo::new().with("a.yaml", set).build("")
    };
    with(10_000).exits(0);
    with(10_001).exits(1).says("more than 10000");
}

#[test]
fn an_unknown_value_excuses_no_fault_that_it_could_not_mend() {
    let with = |file: &str, content: &str| {
        let spec = "valuesFrom: [{kind: Secret, name: absent}]\nvalues: {port: x}";
        cluster()
            .with_chart("c", "")
            .with(&format!("charts/c/{file}"), content)
            .with("apps/a.yaml", release("a", "c", spec))
    };
    fails_alone(&with("templates/a.yaml", "{{ if .Values.a }}"), "error render-failed charts/c/templates/a.yaml:1");
    fails_alone(&with("map.yaml", "[1]"), "error render-failed charts/c/map.yaml:1");
    fails_alone(
        &with("values.schema.json", r#"{"properties": {"port": {"type": "integer"}}}"#),
        "error schema apps/a.yaml:8",
    );
    with("values.schema.json", r#"{"required": ["password"]}"#).build("").exits(0).says("--stand-in");
}

#[test]
fn slips_in_settings_are_pointed_out() {
    let object = release("a", "echo", "")
        .replace("{name: a,", "{annotations: {foresail/versioning: contents, foresail/substitue: enabled}, name: a,");
    let repo = cluster().with("apps/a.yaml", object).with("foresail.yaml", "clusters: {clustr: {}}");
    repo.run("check")
        .exits(0)
        .says("turns it on is `content`")
        .says("did you mean `foresail/substitute`?")
        .says("`clustr`, but there is no such folder");
}

#[test]
fn a_cluster_is_found_by_a_misspelt_kustomization() {
    for (right, wrong) in [("kind: Kustomization", "kind: Kustomisation"), ("toolkit.fluxcd", "toolkit.flux")] {
        let repo = cluster()
            .with("apps/a.yaml", "")
            .with("other/apps.yaml", kustomization("apps", "apps", "").replace(right, wrong));
        repo.run("check").exits(1).says("error[unknown-kind]").says("other/apps.yaml");
    }
}

#[test]
fn a_limit_has_one_code_at_every_step() {
    let deep = format!("{}{}", "[".repeat(300), "]".repeat(300));
    let variable = format!("{}x{}", "${a:=".repeat(70), "}".repeat(70));
    let with_values = |more: &str| release("a", "echo", "valuesFrom: [{kind: ConfigMap, name: v}]") + more;
    let files = format!("chart: {{spec: {{chart: charts/echo, sourceRef: {HERE}, valuesFiles: [deep.txt]}}}}");
    for objects in [
        config_map("shop/a", &format!("{{a: {deep}}}")),
        config_map("shop/a", &format!("{{a: '{variable}'}}")),
        with_values(&config_map("shop/v", &format!("{{values.yaml: 'a: {deep}'}}"))),
        bare_release("a", &files),
    ] {
        let repo = Repo::cluster("postBuild: {substitute: {b: c}}").with("deep.txt", format!("a: {deep}"));
        repo.with("apps/a.yaml", objects).build("").exits(1).says("error[limit]");
    }
}

#[test]
fn a_reference_that_nearly_names_an_object_gets_a_suggestion() {
    let wanting = release("a", "echo", "valuesFrom: [{kind: ConfigMap, name: values}]");
    for meant in ["shop/valeus", "shop/values-7g2k9m4h5t", "other/values"] {
        let repo = cluster().with("apps/a.yaml", wanting.clone() + &config_map(meant, "{}"));
        repo.build("").exits(0).says(&format!("did you mean `{meant}`? If not, give it with `--stand-in"));
    }
    cluster().with("apps/a.yaml", wanting + &config_map("other/valeus", "{}")).build("").never_shows("did you mean");
    let variables = Repo::cluster("postBuild: {substituteFrom: [{kind: ConfigMap, name: setings}]}");
    let variables = variables.with("cluster/b.yaml", config_map("flux-system/settings", "{}")).with("apps/a.yaml", "");
    variables.build("").says("did you mean `flux-system/settings`?");
    let wanting =
        bare_release("a", "chart: {spec: {chart: charts/echo, sourceRef: {kind: GitRepository, name: chrts}}}");
    let repo =
        cluster().with("apps/a.yaml", wanting + &source("GitRepository", "charts", "url: https://git.invalid/a"));
    repo.build("").says("warning[source-assumed]").says("did you mean `shop/charts`?");
}

#[test]
fn a_link_is_named_as_the_cause() {
    let repo = cluster().with("apps/kustomization.yaml", "resources: [a.yaml]").with("real.yaml", "");
    std::os::unix::fs::symlink("../real.yaml", repo.path("apps/a.yaml")).unwrap();
    repo.build("").exits(1).says("symbolic link");
}

#[test]
fn finding_nothing_is_said() {
    let repo = Repo::new();
    repo.run("check").exits(0).says("there are no Kubernetes objects in `.`");
    repo.run("images list").exits(0).says("no images");
    cluster().with("apps/a.yaml", "").run("check").exits(0).never_shows("no Kubernetes objects");
}

#[test]
fn many_problems_of_one_code_get_a_line_each() {
    let objects: String = (10..22).map(|number| config_map(&format!("shop/N{number}"), "{}")).collect();
    let checked = cluster().with("apps/a.yaml", objects).run("check").exits(1);
    assert_eq!(checked.stderr.matches("--> apps/a.yaml").count(), 10);
    checked.says("error[invalid-metadata]: apps/a.yaml:58: the API server would refuse ConfigMap shop/N21");
}

#[test]
fn what_a_skipped_kustomization_may_define_does_not_fail_check() {
    let wanting = bare_release("a", "chart: {spec: {chart: a, sourceRef: {kind: HelmRepository, name: far}}}");
    let repo = cluster().with("cluster/a.yaml", wanting).with("apps/a.yaml", "");
    repo.run("check --offline").exits(1).says("error[source-undefined]");
    let repo = repo.with("apps/kustomization.yaml", "resources: [https://files.invalid/a.yaml]");
    repo.run("check --offline").exits(0).says("unless a Kustomization that is skipped has it");
}
