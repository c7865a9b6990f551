//! Faults that users of Flux and Helm have met. The expected results are those of the real programs.

use serde_json::{Value, json};

use crate::rig::*;

fn substituted(variables: &str, values: &str) -> Output {
    Repo::cluster(&format!("postBuild: {variables}"))
        .with("apps/a.yaml", release("a", "echo", &format!("values:\n{values}")))
        .build("")
}

#[test]
fn quotes_do_not_keep_a_substituted_string() {
    let values = "  a: \"${ANSWER}\"\n  b: '${SITE}'\n  c: site-${SITE}\n  d: ${Q}${SITE}${Q}";
    let built = substituted(r#"{substitute: {ANSWER: "no", SITE: "017", Q: '"'}}"#, values).exits(0);
    assert_eq!(built.seen("a"), json!({"a": false, "b": 15, "c": "site-017", "d": "017"}));
}

#[test]
fn a_dashboard_loses_its_own_variables() {
    let panel = config_map("shop/panel", r#"{panel.json: '{"source": "${DS}", "kept": "$${DS}", "bare": "$DS"}'}"#);
    let repo = Repo::cluster("postBuild: {substitute: {A: b}}").with("apps/panel.yaml", panel);
    let built = repo.build("").exits(0);
    assert_eq!(
        built.resource("ConfigMap", "panel")["data"]["panel.json"],
        r#"{"source": "", "kept": "${DS}", "bare": "$DS"}"#
    );
    assert!(built.diagnostic("warning unset-variable apps/panel.yaml:4").contains("DS"));
    assert!(
        repo.build("--flux-version 2.9").exits(1).diagnostic("error unset-variable apps/panel.yaml:4").contains("DS")
    );
}

#[test]
fn without_variables_nothing_is_substituted() {
    let size = |variables| substituted(variables, "  size: ${SIZE:=small}").seen("a")["size"].clone();
    assert_eq!(size("{substitute: {}}"), "${SIZE:=small}");
    assert_eq!(size("{substitute: {OTHER: x}}"), "small");
    assert_eq!(size("{substitute: {}, substituteStrategy: Always}"), "small");
}

#[test]
fn an_empty_variable_breaks_the_yaml() {
    let bucket = |variables| substituted(variables, "  bucket: \"logs:${SITE}\"");
    assert_eq!(bucket("{substitute: {SITE: north}}").seen("a")["bucket"], "logs:north");
    bucket("{substitute: {SITE: ''}}").exits(1).diagnostic("error substitution-failed apps/a.yaml:8");
    assert_eq!(
        bucket("{substituteFrom: [{kind: ConfigMap, name: absent}]}").exits(0).seen("a")["bucket"],
        "logs:unknown-site"
    );
}

#[test]
fn a_parent_eats_its_childs_variables() {
    let tag = |parent: &str, variable: &str| {
        let patch = format!(
            "patches:\n- target: {{kind: HelmRelease}}\n  patch: |\n    - op: add\n      path: /spec/values/tag\n      value: {variable}"
        );
        let child = kustomization("child", "child", &format!("postBuild: {{substitute: {{TAG: v2}}}}\n{patch}"));
        let repo = Repo::cluster(parent)
            .with("apps/child.yaml", child)
            .with("child/a.yaml", release("a", "echo", "values: {x: 1}"));
        repo.build("").release("a")["values"]["tag"].clone()
    };
    assert_eq!(tag("", "${TAG}"), "v2");
    assert_eq!(tag("postBuild: {substitute: {A: b}}", "${TAG}"), Value::Null);
    assert_eq!(tag("postBuild: {substitute: {A: b}}", "$${TAG}"), "v2");
}

#[test]
fn variables_that_live_only_in_the_cluster() {
    let repo = Repo::cluster("postBuild: {substituteFrom: [{kind: ConfigMap, name: terraform}]}")
        .with("apps/a.yaml", release("a", "echo", "values:\n  host: api.${ZONE}"));
    let built = repo.build("").exits(0);
    assert_eq!(built.seen("a")["host"], "api.unknown-zone");
    assert!(built.diagnostic("warning unknown-variable apps/a.yaml:8").contains("--var ZONE="));
    assert_eq!(repo.build("--var ZONE=lab.example").seen("a")["host"], "api.lab.example");
}

#[test]
fn one_unknown_variable_spares_the_rest_of_a_values_file() {
    let encrypted =
        secret("flux-system/vars", "{ZONE: 'ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]'}\nsops: {mac: x}");
    let repo = Repo::cluster("postBuild: {substituteFrom: [{kind: Secret, name: vars}]}")
        .with("cluster/vars.yaml", encrypted)
        .with("apps/kustomization.yaml", "resources: [a.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\nconfigMapGenerator: [{name: v, namespace: shop, files: [values.yaml]}]")
        .with("apps/values.yaml", "replicas: 3\nhost: api.${ZONE}\n")
        .with("apps/a.yaml", release("a", "echo", "valuesFrom: [{kind: ConfigMap, name: v}]"));
    assert_eq!(repo.build("").exits(0).seen("a"), json!({"replicas": 3, "host": "api.unknown-zone"}));
}

fn targeted(text: &str, reference: &str, values: &str) -> Output {
    let spec = format!("valuesFrom: [{{kind: ConfigMap, name: v, valuesKey: k, {reference}}}]\nvalues: {values}");
    Repo::new()
        .with("a.yaml", release("a", "echo", &spec) + &config_map("shop/v", &json!({"k": text}).to_string()))
        .build("")
}

#[test]
fn commas_at_a_target_path() {
    let parsed = |text| targeted(text, "targetPath: peers", "{}");
    for text in ["a:1,b:2", "\"a:1,b:2\""] {
        let message = parsed(text).exits(1).diagnostic("error values-from-unparsable a.yaml:7");
        assert!(message.contains("b:2") && message.contains("literal: true"), "{message}");
    }
    assert_eq!(parsed(r"a:1\,b:2").seen("a"), json!({"peers": "a:1,b:2"}));
    let split = parsed("a,admin=true");
    assert_eq!(split.seen("a"), json!({"peers": "a", "admin": true}));
    assert!(split.diagnostic("warning values-from-mangled a.yaml:7").contains("literal: true"));
    for text in ["a:1,b:2", "\"a:1,b:2\"", r"a:1\,b:2", "a,admin=true"] {
        assert_eq!(targeted(text, "targetPath: peers, literal: true", "{}").exits(0).seen("a"), json!({"peers": text}));
    }
}

#[test]
fn literal_came_with_flux_2_9() {
    let spec = "valuesFrom: [{kind: ConfigMap, name: v, valuesKey: k, targetPath: a, literal: true}]";
    let repo = Repo::new().with("a.yaml", release("a", "echo", spec) + &config_map("shop/v", "{k: b}"));
    assert!(repo.build("--flux-version 2.8").diagnostic("warning flux-version a.yaml:7").contains("would refuse it"));
    repo.build("--flux-version 2.9").never_shows("would refuse it");
}

#[test]
fn who_wins_the_reference_or_the_inline_value() {
    let seen = |path: &str, values| targeted("reader", &format!("targetPath: '{path}'"), values).seen("a");
    assert_eq!(
        seen(r"db\.yaml.pools[0].user", "{db.yaml: {pools: [{host: one}]}}"),
        json!({"db.yaml": {"pools": [{"host": "one", "user": "reader"}]}})
    );
    assert_eq!(seen("db.user", "{db: {user: inline}}"), json!({"db": {"user": "reader"}}));
    assert_eq!(seen("user", "{user: inline}"), json!({"user": "inline"}));
}

fn patched(base: &str, patch: &str) -> Repo {
    Repo::cluster("")
        .with("apps/kustomization.yaml", "resources: [a.yaml]\npatches: [{path: patch.yaml}]")
        .with(
            "apps/a.yaml",
            release("a", "echo", base)
                + &config_map("shop/common", "{values.yaml: 'a: 1'}")
                + &config_map("shop/prod", "{values.yaml: 'b: 2'}"),
        )
        .with("apps/patch.yaml", bare_release("a", patch))
}

#[test]
fn an_overlay_replaces_values_from() {
    let repo = patched("valuesFrom: [{kind: ConfigMap, name: common}]", "valuesFrom: [{kind: ConfigMap, name: prod}]");
    assert_eq!(repo.build("").seen("a"), json!({"b": 2}));
}

#[test]
fn a_null_in_a_patch_does_not_reach_helm() {
    let repo = patched("values:\n  cpu: null\n  memory: 1Gi\n  bare:", "values: {memory: null}");
    let built = repo.with("charts/echo/values.yaml", "{cpu: c, memory: m, bare: b}").build("");
    assert_eq!(built.release("a")["values"], json!({"cpu": null}));
    assert_eq!(built.seen("a"), json!({"memory": "m", "bare": "b"}));
}

#[test]
fn a_parent_charts_null() {
    let keys = |values| {
        let repo = Repo::new().with("a.yaml", release("a", "parent", values)).with_files(
            "-- charts/parent/Chart.yaml --\n{apiVersion: v2, name: parent, version: 1.0.0, dependencies: [{name: echo, version: 1.x, repository: 'file://../echo'}]}\n\
             -- charts/parent/values.yaml --\necho: {user: null}\n-- charts/echo/values.yaml --\n{user: 1000, group: 2000}\n",
        );
        repo.build("").seen("a").as_object().unwrap().keys().filter(|key| *key != "global").cloned().collect::<Vec<_>>()
    };
    assert_eq!(keys(""), ["group", "user"]);
    assert_eq!(keys("values: {echo: {group: null}}"), [""; 0]);
}

#[test]
fn numbers_are_floats_unless_the_set_parser_reads_them() {
    let spec = "valuesFrom: [{kind: ConfigMap, name: v, valuesKey: k, targetPath: set}]\nvalues: {inline: 2097152}";
    let repo = Repo::new()
        .with_chart("n", &config_map("shop/n", "{inline: {{ quote .Values.inline }}, set: {{ quote .Values.set }}}"))
        .with("a.yaml", release("a", "n", spec) + &config_map("shop/v", "{k: '2097152'}"));
    assert_eq!(repo.build("").resource("ConfigMap", "n")["data"], json!({"inline": "2.097152e+06", "set": "2097152"}));
}

#[test]
fn an_unquoted_image_tag_changes() {
    let built =
        Repo::new().with("a.yaml", release("a", "echo", "values: {tags: [0451237, 0451239, 1.10, 451e237]}")).build("");
    assert_eq!(built.resource("ConfigMap", "a")["data"]["values"], r#"{"tags":[152223,451239,1.1,4.51e+239]}"#);
}

#[test]
fn a_dotted_key_is_one_key() {
    let repo = Repo::new()
        .with_chart("db", &config_map("shop/db", "{host: {{ .Values.db.host }}}"))
        .with("charts/db/values.yaml", "db: {host: local}")
        .with("a.yaml", release("a", "db", "values: {db.host: remote}"));
    assert_eq!(repo.build("").resource("ConfigMap", "db")["data"]["host"], "local");
    repo.run("check").exits(0).says("unused-value").says("did you mean `db.host`?");
}

#[test]
fn a_file_that_is_commented_out_does_not_count_but_a_stray_one_does() {
    let repo = || {
        Repo::cluster("")
            .with("apps/sub/a.yaml", release("a", "echo", ""))
            .with("apps/sub/b.yaml", release("b", "echo", ""))
    };
    let listed = repo().with("apps/sub/kustomization.yaml", "resources:\n- a.yaml\n# - b.yaml\n");
    assert_eq!(listed.build("").exits(0).column("releases", "name"), ["a"]);
    repo()
        .with("apps/sub/names.yaml", "nameReference: []\n")
        .build("")
        .exits(1)
        .diagnostic("error kustomize-failed apps/sub/names.yaml:1");
}

#[test]
fn a_duplicate_key_is_named_with_both_its_lines() {
    let repo = Repo::cluster("")
        .with("apps/a.yaml", release("a", "echo", "values:\n  limits:\n  cpu: 1\n  requests:\n  cpu: 2"));
    assert!(repo.build("").exits(1).diagnostic("error kustomize-failed apps/a.yaml:11").contains("line 9"));
}

const WORKLOADS: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 1}\n---\n\
    apiVersion: batch/v1\nkind: Job\nmetadata: {name: setup, annotations: {helm.sh/hook: pre-install}}\nspec: {parallelism: 1}\n";

fn post_rendered(target: &str, path: &str, more: &str) -> Repo {
    let patch = format!(
        "postRenderers:\n- kustomize:\n    patches:\n    - target: {target}\n      patch: '- {{op: add, path: {path}, value: 7}}'\n{more}"
    );
    Repo::new().with_chart("web", WORKLOADS).with("a.yaml", release("a", "web", &patch))
}

#[test]
fn a_post_renderer_that_cannot_apply_fails_the_release() {
    let message = post_rendered("{kind: Deployment}", "/spec/strategy/type", "")
        .build("")
        .exits(1)
        .diagnostic("error post-render-failed a.yaml:11");
    assert!(message.contains("nothing is at `/spec/strategy`"), "{message}");
}

#[test]
fn a_post_renderer_sees_no_namespace_that_the_chart_did_not_write() {
    let web = |target| post_rendered(target, "/spec/replicas", "").build("").exits(0).resource("Deployment", "web");
    assert_eq!(web("{kind: Deployment}")["spec"]["replicas"], 7);
    let missed = web("{kind: Deployment, namespace: shop}");
    assert_eq!((&missed["spec"]["replicas"], &missed["metadata"]["namespace"]), (&json!(1), &json!("shop")));
}

#[test]
fn hooks_pass_through_post_renderers_from_flux_2_9() {
    let parallelism = |more, flags| {
        post_rendered("{kind: Job}", "/spec/parallelism", more).build(flags).resource("Job", "setup")["spec"]["parallelism"].clone()
    };
    assert_eq!(parallelism("", ""), 1);
    assert_eq!(parallelism("", "--flux-version 2.9"), 7);
    assert_eq!(parallelism("postRenderStrategy: separate", "--flux-version 2.9"), 7);
    assert_eq!(parallelism("postRenderStrategy: nohooks", "--flux-version 2.9"), 1);
}

#[test]
fn a_plus_in_a_label() {
    let labelled = "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n  labels:\n    chart: {{ .Chart.Name }}-{{ .Chart.Version }}\n";
    let spec = format!("chart: {{spec: {{chart: charts/web, reconcileStrategy: Revision, sourceRef: {HERE}}}}}");
    let repo = Repo::new().with_chart("web", labelled).with("a.yaml", bare_release("a", &spec));
    let message = repo.build("").exits(0).diagnostic("warning invalid-metadata charts/web/templates/all.yaml:1");
    assert!(message.contains("`chart`") && message.contains(r#"replace "+" "_""#), "{message}");
    repo.run("check").exits(1);
}

#[test]
fn two_releases_with_one_record() {
    let named = |name| release(name, "echo", &format!("releaseName: main\ntargetNamespace: {name}"));
    Repo::new()
        .with("a.yaml", named("a"))
        .with("b.yaml", named("b"))
        .run("check")
        .exits(1)
        .says("shared-release")
        .says("a.yaml")
        .says("b.yaml");
}

#[test]
fn a_values_file_changes_and_nothing_rolls_out() {
    let with = |values: &str| {
        let spec = format!("chart: {{spec: {{chart: charts/echo, valuesFiles: [prod.txt], sourceRef: {HERE}}}}}");
        Repo::new().with("a.yaml", bare_release("a", &spec)).with("prod.txt", values)
    };
    let (base, head) = (with("a: 1"), with("a: 2"));
    let change =
        Output::of(head.command("diff --format json --base-dir").arg(base.path(""))).json()["changes"][0].clone();
    assert_eq!(
        (&change["resources"][0]["change"], &change["risks"][0]["code"]),
        (&json!("changed"), &json!("not-rolled-out"))
    );
}
