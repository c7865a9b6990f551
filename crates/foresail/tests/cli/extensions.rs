//! The examples in `fixtures/extensions`. The end-to-end tests hold them against git and helm.

use serde_json::json;

use crate::rig::*;

fn version(repo: &Repo, name: &str) -> String {
    repo.build("").exits(0).release(name)["chart"]["version"].as_str().unwrap().to_owned()
}

#[test]
fn a_chart_gets_the_commit_and_the_kustomizations_variables() {
    let repo = Repo::fixture("extensions/commit-version");
    let built = repo.build("--show-secrets").exits(0);
    let (release, secret) = (built.release("admin-login"), built.resource("Secret", "admin-login"));
    let commit = release["values"]["deployedFrom"].as_str().unwrap().strip_prefix("main@sha1:").unwrap();
    assert_eq!(release["chart"]["version"], format!("55.0.2+{}", &commit[..7]));
    assert_eq!(release["extensions"], json!(["chart-variables"]));
    assert!(secret["stringData"]["auth"].as_str().unwrap().starts_with("admin:$2a$"));
    repo.run("values tools/admin-login --path password").prints("example-only");
    repo.build("--stock-flux").exits(1).says("55.0.2+${source.status.shortHash}");
    repo.edit("apps/admin-login.yaml", "enabled", "disabled")
        .run("values tools/admin-login --path password")
        .prints("${service_admin_user_password}");
}

#[test]
fn variables_in_a_charts_files_stay_text_and_can_be_escaped() {
    let values = "hash: ${chart.contentHash}\ntime: ${source.status.lastUpdateTime}\nescaped: $${source.status.hash}\nother: ${OTHER} $${OTHER}\n";
    let seen = Repo::new()
        .with("charts/echo/values.yaml", values)
        .with("a.yaml", release("a", "echo", ""))
        .build("")
        .exits(0)
        .seen("a");
    assert_eq!(seen["hash"].as_str().unwrap().len(), 12);
    assert_eq!(
        (&seen["time"], &seen["escaped"], &seen["other"]),
        (&json!("1970-01-01T00:00:00Z"), &json!("${source.status.hash}"), &json!("${OTHER} $${OTHER}"))
    );
}

#[test]
fn the_content_version_follows_the_chart_and_its_local_dependencies_alone() {
    let fixture = || Repo::fixture("extensions/content-version");
    // Users' releases are named by this hash, so it must never change.
    let original = "1.2.3+5ec65c3a2db8";
    assert_eq!(version(&fixture(), "banner"), original);
    assert_eq!(version(&fixture().with("README.md", "new").with("charts/banner/.gitignore", "x"), "banner"), original);
    assert_ne!(version(&fixture().edit("charts/banner/values.yaml", "Welcome", "Hello"), "banner"), original);
    assert_ne!(version(&fixture().edit("charts/labels/templates/_common.tpl", "helm.sh/", ""), "banner"), original);
    assert_eq!(fixture().build("--stock-flux").release("banner")["chart"]["version"], "1.2.3");
}

#[test]
fn a_bad_variable_or_version_names_its_line() {
    let with = |version: &str| {
        let chart = format!("apiVersion: v2\nname: echo\nversion: {version}\n");
        let built =
            Repo::new().with("charts/echo/Chart.yaml", chart).with("a.yaml", release("a", "echo", "")).build("");
        built.exits(1).diagnostic("error chart-variable charts/echo/Chart.yaml:3")
    };
    assert!(with("1.0.0+${source.status.shorthash}").contains("did you mean `source.status.shortHash`"));
    assert!(with("1.0.0+${source.status.revision}").contains("${source.status.revision}"));
}

#[test]
fn an_unescaped_source_variable_works_here_but_not_beside_flux() {
    let repo = Repo::cluster("postBuild: {substitute: {A: b}}")
        .with("apps/a.yaml", release("a", "echo", "values:\n  at: ${source.status.hash}"));
    let built = repo.build("").exits(0);
    assert_eq!(built.seen("a")["at"].as_str().unwrap().len(), 40);
    built.diagnostic("warning source-variable-unescaped apps/a.yaml:8");
    repo.build("--stock-flux").exits(1).diagnostic("error substitution-failed apps/a.yaml:8");
}

#[test]
fn a_map_feeds_subcharts_and_their_conditions() {
    let repo = Repo::fixture("extensions/map");
    let built = repo.build("").exits(0);
    assert_eq!(built.resource("ConfigMap", "site-backend")["data"]["uri"], "https://api.example.com");
    assert_eq!(
        (&built.release("site")["extensions"], built.release("site")["resources"].as_array().unwrap().len()),
        (&json!(["map"]), 1)
    );
    repo.run("values shop/site --explain --path backend.uri").prints("set by map.yaml at charts/site/map.yaml:2");
    assert_eq!(repo.build("--stock-flux").resource("ConfigMap", "site-backend")["data"]["uri"], "http://localhost");
    repo.with("charts/site/map.yaml", "[1]")
        .build("")
        .exits(1)
        .diagnostic("error render-failed charts/site/map.yaml:1");
}

#[test]
fn values_refer_to_each_other() {
    let repo = Repo::fixture("extensions/expand-values");
    let built = repo.build("").exits(0);
    let data = |name| built.resource("ConfigMap", name)["data"].clone();
    assert_eq!(data("audit")["c"], "foobarbaz");
    assert_eq!(
        data("audit-shipper"),
        json!({"claim": "audit-data", "password": "example-only", "format": "{{ .level }} {{ .message }}"})
    );
    assert_eq!(
        data("access-kibana"),
        json!({"claim": "access-data", "password": "change-me", "hosts": "http://access-elasticsearch:9201"})
    );
    repo.run("values logging/audit --explain --path c").prints("tval b → a");
    let message = repo
        .edit("charts/logs/values.yaml", "a: foo", "a: '{{ tval \"c\" }}'")
        .build("")
        .exits(1)
        .diagnostic("error render-failed charts/logs/values.yaml:3");
    assert!(message.contains("a → c → b → a"), "{message}");
}

#[test]
fn a_release_can_expand_its_own_values_on_any_chart() {
    let object = release("a", "echo", "values: {name: '{{ .Release.Name }}'}")
        .replace("{name: a,", "{annotations: {foresail/expand-values: 'true'}, name: a,");
    let built = Repo::new().with("a.yaml", object).build("");
    assert_eq!((built.seen("a"), &built.release("a")["extensions"]), (json!({"name": "a"}), &json!(["expand-values"])));
}

#[test]
fn check_finds_values_that_nothing_reads() {
    let checked = Repo::fixture("extensions/unused-value").run("check").exits(0);
    checked.says("release.yaml:16").says("did you mean `replicaCount`?").says("did you mean `queue.name`?");
}
