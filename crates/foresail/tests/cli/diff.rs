//! `diff`, `report`, `init` and `check --junit`. What needs git or GitHub is tested end to end.

use crate::rig::*;

const FORMATS: [&str; 5] = ["text", "markdown", "html", "json", "junit"];

fn diff(base: &Repo, head: &Repo, more: &str) -> Output {
    Output::of(head.command(&format!("diff {more} --base-dir")).arg(base.path("")))
}

fn demo() -> (Repo, Repo) {
    (Repo::fixture("demo/before"), Repo::fixture("demo/after"))
}

#[test]
fn the_exit_status_tells_changes_from_failures() {
    let (base, head) = demo();
    diff(&base, &head, "").exits(0).prints("risk[immutable-field]").never_shows("\x1b");
    diff(&base, &head, "--exit-code").exits(3);
    diff(&head, &head, "--exit-code").exits(0).prints("Nothing changes");
    let broken = head.edit("apps/prod/orders-db.yaml", "50Gi", "[");
    diff(&base, &broken, "--exit-code").exits(1).says("apps/prod/orders-db.yaml").prints("cart 1.8.2 → 1.9.0");
    diff(&base, &broken, "clusters/prod --only shop/cart").exits(1);
    broken.run("diff").exits(1).says("--base-dir");
    diff(&base, &broken, "--base HEAD").exits(2);
}

#[test]
fn colour_follows_the_environment() {
    let (base, head) = demo();
    let has_colour = |variables: &[&str]| {
        let mut command = head.command("diff --base-dir");
        Output::of(command.arg(base.path("")).envs(variables.iter().map(|name| (name, "1")))).stdout.contains("\x1b[")
    };
    assert!(has_colour(&["CLICOLOR_FORCE"]) && !has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn saved_shards_give_the_bytes_of_one_run() {
    let (base, mut head) = demo();
    for index in 0..3 {
        let saved = diff(&base, &head, &format!("--format json --shard {index}/3")).stdout;
        head = head.with(&format!("{index}.json"), saved);
    }
    for format in FORMATS {
        let merged = head.run(&format!("report 2.json 0.json 1.json --format {format}")).exits(0);
        assert_eq!(merged.stdout, diff(&base, &head, &format!("--format {format}")).stdout, "{format}");
    }
    head.run("report 0.json 1.json").exits(1).prints("only 2 of 3 shards");
    head.run("report 0.json 0.json").exits(1).says("overlaps");
    head.run("report apps/base/cart.yaml").exits(1).says("`apps/base/cart.yaml`: this is not the output of");
}

#[test]
fn ignore_rules_come_from_the_base() {
    let rule = "ignore: [{risk: immutable-field}]";
    let (base, head) = demo();
    let head = head.with("foresail.yaml", rule);
    assert_eq!(diff(&base, &head, "--format json").json()["verdict"], "broken");
    let base = base.with("foresail.yaml", "ignore: 1");
    assert_eq!(diff(&base, &head, "--format json").json()["verdict"], "broken");
    let base = base.with("foresail.yaml", rule);
    assert_eq!(diff(&base, &head, "--format json").json()["verdict"], "changes");
    let head = head.with("foresail.yaml", "ignore: [{risk: imutable-field}]");
    diff(&base, &head, "").exits(1).says("did you mean `immutable-field`?");
    let head = head.with("foresail.yaml", "ignore:\n- {risk: data-loss, name: scratch}");
    diff(&base, &head, "").exits(1).says("foresail.yaml:2").says("only `cluster` and `owner`");
}

#[test]
fn a_broken_base_still_guards_its_hosts() {
    let spec = "chart: {spec: {chart: far, sourceRef: {kind: HelmRepository, name: r}}}";
    let head =
        Repo::new().with("a.yaml", bare_release("a", spec) + &source("HelmRepository", "r", "url: http://127.0.0.1:1"));
    for broken in ["allowedHosts: [only.invalid]\nreview: {failOn: nope}", "allowedHosts: [only.invalid"] {
        diff(&Repo::new().with("foresail.yaml", broken), &head, "").exits(1).says("not among the allowed hosts");
    }
}

#[test]
fn a_newer_kubernetes_shows_what_it_no_longer_serves() {
    let budget = "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a, namespace: shop}\n";
    let on = |version: &str| {
        let repo = Repo::cluster("").with_chart("c", budget).with("apps/a.yaml", release("a", "c", ""));
        repo.with("foresail.yaml", format!("kubeVersion: {version}"))
    };
    diff(&on("1.23.0"), &on("1.24.0"), "").prints("Only foresail's settings change.");
    diff(&on("1.24.0"), &on("1.25.0"), "").prints("risk[removed-api]: shop/a");
}

#[test]
fn a_log_of_actions_gets_no_commands() {
    let with = |data: &str| Repo::cluster("").with("apps/a.yaml", config_map("shop/a", data));
    let (base, head) = (with(r#"{a: "::error::x\n1"}"#), with(r#"{a: "::error::x\n##[error]y"}"#));
    for format in FORMATS {
        let mut command = head.command(&format!("diff --format {format} --base-dir"));
        let output = Output::of(command.arg(base.path("")).env("GITHUB_ACTIONS", "true")).never_shows("##[");
        assert!(!output.stdout.lines().any(|line| line.trim_start().starts_with("::")), "{}", output.stdout);
    }
    diff(&base, &head, "").prints("  ::error::x\n").prints("##[error]y");
}

#[test]
fn junit_has_a_case_for_each_release_and_kustomization() {
    let releases = release("good", "echo", "") + &release("bad", "c", "");
    let repo = Repo::cluster("").with_chart("c", "{{ fail \"no <way>\" }}").with("apps/a.yaml", releases);
    repo.run("check --junit results.xml").exits(1);
    let xml = repo.read("results.xml");
    for part in [
        r#"tests="4" errors="0" failures="1""#,
        "Kustomization flux-system/apps",
        "HelmRelease shop/good",
        "no &lt;way&gt;",
    ] {
        assert!(xml.contains(part), "{xml}");
    }
}

#[test]
fn init_writes_the_published_workflow_and_overwrites_nothing() {
    const FILE: &str = ".github/workflows/foresail.yml";
    let (repo, _) = demo();
    repo.run("init --action owner/foresail@v1").exits(0).says("2 clusters: clusters/prod, clusters/staging");
    let published = std::fs::read_to_string(project().join("workflows/github/review.yml")).unwrap();
    assert!(repo.read(FILE).lines().eq(published.lines().filter(|line| !line.starts_with("# Copy this"))));

    repo.run("init clusters/prod").exits(1).says("--force");
    repo.run("init clusters/none --force").exits(1).says("no folder");
    repo.run("init clusters/prod --action acme/tool@v2 --force").exits(0);
    assert!(
        repo.read(FILE).ends_with("uses: acme/tool@v2\n        with:\n          paths: |\n            clusters/prod\n")
    );
}
