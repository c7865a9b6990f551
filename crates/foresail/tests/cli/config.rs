use serde_json::json;

use crate::rig::*;

fn repo(config: &str) -> Repo {
    let template =
        config_map("shop/out", "{kube: {{ .Capabilities.KubeVersion.Version }}, zone: {{ quote .Values.zone }}}");
    Repo::cluster("postBuild: {substituteFrom: [{kind: ConfigMap, name: live}]}")
        .with_chart("c", &template)
        .with("apps/a.yaml", release("a", "c", "values:\n  zone: z-${ZONE}"))
        .with("ci/live.yaml", config_map("flux-system/live", "{ZONE: stood-in}"))
        .with("foresail.yaml", config)
}

#[test]
fn a_clusters_settings_beat_the_shared_ones_and_flags_beat_both() {
    let repo = repo("kubeVersion: 1.30\nvars: {ZONE: shared}\nclusters:\n  ./cluster/: {vars: {ZONE: 010}}\n");
    assert_eq!(repo.build("").resource("ConfigMap", "out")["data"], json!({"kube": "v1.30", "zone": "z-010"}));
    let flagged = repo.build("--kube-version 1.33.4 --var ZONE=flag");
    assert_eq!(flagged.resource("ConfigMap", "out")["data"], json!({"kube": "v1.33.4", "zone": "z-flag"}));
}

#[test]
fn ordinary_spellings_read_alike() {
    let spellings = [
        "standIns: [ci/live.yaml]",
        "\u{feff}# note\r\n---\r\nstandIns:\r\n- ci/live.yaml\r\n---\r\n",
        "---\n---\nclusters:\n  other: &same {standIns: [ci/live.yaml]}\n  cluster: *same\n",
        "clusters:\n  other: &same {standIns: [ci/live.yaml]}\n  cluster:\n    <<: *same\n",
        "vars:\nclusters:\n  cluster:\nstandIns: [ci/live.yaml]",
    ];
    for config in spellings {
        assert_eq!(
            repo(config).build("").exits(0).resource("ConfigMap", "out")["data"]["zone"],
            "z-stood-in",
            "{config}"
        );
    }
    repo("# nothing yet\n").build("").exits(0);
}

#[test]
fn a_fault_has_its_line_and_a_suggestion() {
    for (config, expected) in [
        (
            "offline: true\nkubeVersoin: 1.33",
            "foresail.yaml:2: unknown field `kubeVersoin`; did you mean `kubeVersion`?",
        ),
        (
            "clusters:\n  a:\n    kubeVersion: new",
            "foresail.yaml:3: clusters.a.kubeVersion: `new`: write it as in 1.33.4",
        ),
        ("sources:\n  fleet: {path: a}", "foresail.yaml:2: sources: `fleet`: write a source as Kind/namespace/name"),
        ("vars: {}\nvars: {}", "foresail.yaml:2"),
        ("showSecrets: true", "unknown field `showSecrets`"),
    ] {
        repo(config).build("").exits(1).says(expected);
    }
}

#[test]
fn the_schema_is_json_and_knows_the_settings() {
    let schema = Repo::new().run("schema").exits(0).json();
    assert_eq!(schema["additionalProperties"], false);
    assert!(
        ["kubeVersion", "sources", "clusters", "allowedHosts"]
            .iter()
            .all(|key| schema["properties"].get(key).is_some())
    );
}

#[test]
fn settings_without_effect_are_pointed_out() {
    let misnamed = Repo::cluster("").with("apps/a.yaml", "").with("foresail.yml", "offline: true");
    misnamed.run("check").exits(0).says("`foresail.yml` is not read");
    repo("clusters: {apps: {}}").run("check").exits(0).says("`apps`, but no cluster starts there");
    repo("clusters: {clustr: {}}").run("check").exits(0).says("did you mean `cluster`?");
    let mapped = |name: &str| repo(&format!("sources: {{GitRepository/flux-system/{name}: {{path: .}}}}")).run("check");
    mapped("flux-sytem").exits(0).says("maps `GitRepository/flux-system/flux-sytem`, but nothing uses that source");
    mapped("flux-system").exits(0).never_shows("nothing uses");
}
