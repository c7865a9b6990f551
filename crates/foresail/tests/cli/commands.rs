use std::process::Stdio;

use serde_json::json;

use crate::rig::*;

#[test]
fn list_has_three_formats() {
    let repo = Repo::fixture("demo/after");
    let table = repo.run("list clusters/prod").exits(0).stdout;
    assert!(
        table.lines().any(|line| line.split_whitespace().eq([
            "clusters/prod",
            "HelmRelease",
            "shop/cart",
            "web",
            "2.3.0"
        ])),
        "{table}"
    );
    let listed = repo.run("list --format json");
    assert_eq!(listed.json()["clusters"], json!(["clusters/prod", "clusters/staging"]));
    assert_eq!(listed.release("cart")["dependsOn"], json!(["shop/orders-db"]));
    repo.run("list clusters/prod --format mermaid").prints("n2([\"shop/cart\"])\n    n0 --> n2\n    n2 -.-> n3\n");
}

#[test]
fn values_says_who_set_what_over_what() {
    let repo = Repo::fixture("demo/after");
    assert_eq!(repo.run("values shop/orders-db clusters/prod").exits(0).stdout, "storage: 50Gi\n");
    assert_eq!(repo.run("values shop/cart clusters/prod --path port").stdout, "8080\n");
    repo.run("values shop/cart clusters/prod --all").prints("port: 8080");
    let expected = "replicas: 4\n  set by patch at apps/prod/cart.yaml:8\n  overrides 2 from spec.values at apps/base/cart.yaml:18\n  \
                    overrides 1 from chart default at charts/web/values.yaml:1\n";
    assert_eq!(repo.run("values shop/cart clusters/prod --explain --path replicas").stdout, expected);
    let host = repo.run("values shop/storefront clusters/prod --explain --path host --format json").json()["releases"]
        [0]["values"][0]
        .clone();
    assert_eq!(
        (&host["path"], &host["file"], &host["line"]),
        (&json!("host"), &json!("apps/base/storefront.yaml"), &json!(18))
    );
    assert_eq!(host["notes"], json!(["${DOMAIN} from `postBuild.substitute`, at clusters/prod/apps.yaml:15"]));
    repo.run("values shop/crat").exits(1).says("did you mean `shop/cart`?");
}

#[test]
fn values_names_the_layer_whichever_file_it_is_in() {
    let references = "valuesFrom:
- {kind: ConfigMap, name: v}
- {kind: ConfigMap, name: v, valuesKey: list, targetPath: listed}
- {kind: ConfigMap, name: live, targetPath: guessed}";
    let chart = "chart: {spec: {chart: charts/c, valuesFiles: [charts/c/prod.yaml], sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}";
    let repo = Repo::cluster("")
        .with_chart("c", "")
        .with("charts/c/prod.yaml", "filed: 1")
        .with("apps/v.yaml", config_map("shop/v", "{values.yaml: '{whole: 1, empty: {}}', list: '{x,y}'}"))
        .with("apps/a.yaml", bare_release("a", &format!("{chart}\n{references}")));
    for (path, layer) in [
        ("filed", "valuesFiles"),
        ("whole", "valuesFrom"),
        ("empty", "valuesFrom"),
        ("listed[1]", "valuesFrom"),
        ("guessed", "valuesFrom"),
    ] {
        repo.run(&format!("values shop/a --explain --path {path}")).prints(&format!("set by {layer} at"));
    }
}

#[test]
fn list_shows_what_a_resource_set_depends_on() {
    let set = "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata: {name: set, namespace: shop}\n\
               spec: {dependsOn: [{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, name: a, namespace: shop}]}\n";
    let repo = Repo::cluster("").with("apps/set.yaml", set).with("apps/a.yaml", release("a", "echo", ""));
    let listed = repo.run("list --format json").json();
    let set = listed["kustomizations"].as_array().unwrap().iter().find(|item| item["name"] == "set").unwrap();
    assert_eq!(set["dependsOn"], json!(["shop/a"]));
}

#[test]
fn template_applies_values_in_helms_order() {
    let repo = Repo::new().with("v.yaml", "{a: file, b: file, c: file}").with("text", "x\n");
    let line = "template r charts/echo --set-literal d=x,y --set-string c=1 --set b=2,c=2 --set-json b=[],e={} --set-file f=text -f v.yaml";
    repo.run(line).exits(0).prints(r#"{\"a\":\"file\",\"b\":2,\"c\":\"1\",\"d\":\"x,y\",\"e\":{},\"f\":\"x\\n\"}"#);
    repo.run("template r charts/absent").exits(1).says("absent");
}

#[test]
fn verbose_says_why_and_leaves_standard_output_alone() {
    let far = "chart: {spec: {chart: far, sourceRef: {kind: HelmRepository, name: r}}}";
    let far = bare_release("far", far) + &source("HelmRepository", "r", "url: http://bob:hunter2@127.0.0.1:1");
    let repo = Repo::cluster("").with("apps/a.yaml", release("a", "echo", "") + &far);
    let quiet = repo.run("build --offline").never_shows("debug:");
    let verbose = repo.run("build --offline -v").never_shows("hunter2");
    let verbose = verbose.says("debug: rendered HelmRelease shop/a").says("debug: HelmRelease shop/far is skipped");
    assert_eq!(verbose.says("debug: did not fetch http://").stdout, quiet.stdout);
}

#[test]
fn kustomize_builds_one_folder() {
    Repo::fixture("demo/after").run("kustomize apps/prod").exits(0).prints("storage: 50Gi");
}

#[test]
fn build_writes_a_file_for_each_resource() {
    let repo = Repo::fixture("demo/after");
    assert_eq!(repo.run("build clusters/prod --output ../out").exits(0).stdout, "");
    assert!(repo.read("../out/clusters/prod/HelmRelease/shop/cart/Deployment_shop_cart.yaml").contains("replicas: 4"));
}

#[test]
fn an_entry_is_found_from_the_current_folder_or_from_the_root() {
    let repo = Repo::fixture("demo/after");
    let expected = repo.run("build clusters/prod").stdout;
    for line in ["build prod --repo ..", "build clusters/prod --repo ..", "build ../clusters/prod/ --repo .."] {
        assert_eq!(Output::of(repo.command(line).current_dir(repo.path("clusters"))).exits(0).stdout, expected);
    }
    repo.run("build ..").exits(2).says("--repo");
}

#[test]
fn a_slip_in_only_is_no_clean_result() {
    Repo::fixture("demo/after").run("check --only shop/crat").exits(1).says("did you mean `shop/cart`?");
}

#[test]
fn wrong_usage_exits_with_2() {
    for line in ["", "biuld", "build --var X", "build --kube-version new", "build --jobs 0", "build --format xml"] {
        Repo::new().run(line).exits(2);
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let repo = Repo::fixture("demo/after");
    assert_eq!(Output::of(repo.command("build").stdout(writer).stderr(Stdio::piped())).exits(0).stderr, "");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let repo = Repo::fixture("demo/after");
    Output::of(repo.command("build").stdout(std::fs::File::create("/dev/full").unwrap()))
        .exits(1)
        .says("No space left");
}

#[test]
fn timings_name_stages_and_releases() {
    Repo::fixture("demo/after").run("check --timings").exits(0).says("walk").says("SLOWEST RELEASES").says("shop/");
}

#[test]
fn the_cache_can_be_shown_and_pruned_before_it_exists() {
    let repo = Repo::new();
    repo.run("cache info --cache-dir absent").exits(0).prints("absent: 0 downloads");
    repo.run("cache prune --all").exits(0).prints("removed 0 downloads");
}

#[test]
fn completions_and_the_man_page_know_the_flags() {
    Repo::new().run("completions bash").exits(0).prints("--stand-in");
    Repo::new().run("man").exits(0).prints(".SH \"FORESAIL BUILD\"").prints("--stand-in");
}
