use serde_json::json;

use super::fleet::{Ended, Fleet, NOTHING, config_map, helm_release, marked};

#[track_caller]
fn assert_hides(ended: &Ended, secrets: &[&str]) {
    secrets
        .iter()
        .for_each(|secret| assert!(!ended.text.to_lowercase().contains(&secret.to_lowercase()), "{}", ended.text));
}

#[test]
fn unknowns_come_from_the_cluster_and_never_from_a_guess() {
    let fleet = Fleet::new();
    fleet.write("foresail.yaml", "{kubeVersion: 1.20.0, vars: {ZONE: guessed}, standIns: [stand-in.yaml]}");
    fleet.write(
        "stand-in.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: NS}, stringData: {password: guessed}}",
    );
    let facts = r#"{version: {{ .Capabilities.KubeVersion.Minor | quote }}, found: {{ (lookup "v1" "ConfigMap" .Release.Namespace "vars").data.ZONE }}}"#;
    fleet.write(
        "charts/app/templates/facts.yaml",
        &format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: facts}}, data: {facts} }}"),
    );
    fleet.kustomization(
        "apps",
        "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: none, optional: true}]}",
    );
    let spec = "values: {data: {zone: '${ZONE}'}}, valuesFrom: [{kind: Secret, name: db, valuesKey: password, targetPath: data.password}]";
    fleet.write("apps/a.yaml", &helm_release("a", "app", spec));

    let ended = fleet.run("");
    assert_eq!((ended.code, ended.statuses("kustomizations").as_str()), (Some(1), "apps=failed"), "{}", ended.text);
    fleet.api.create(&fleet.path("configmaps"), json!({"metadata": {"name": "vars"}, "data": {"ZONE": "eu"}}));
    fleet.expect("", "a=failed").says("neither in git nor in the cluster");
    fleet.api.create(&fleet.path("secrets"), json!({"metadata": {"name": "db"}, "stringData": {"password": "real"}}));
    fleet.expect("", "a=installed");
    assert_eq!(fleet.get("configmaps/a")["data"], json!({"zone": "eu", "password": "real", "release": "1 false"}));
    assert_eq!(
        fleet.get("configmaps/facts")["data"],
        json!({"version": fleet.api.get("/version")["minor"], "found": "eu"})
    );
}

#[test]
fn secrets_stay_out_of_diffs_errors_and_events() {
    let fleet = Fleet::new();
    let set = |name: &str, password: &str| {
        fleet.api.patch(&fleet.path(&format!("secrets/{name}")), json!({"stringData": {"password": password}}))
    };
    for name in ["db", "looked-up"] {
        fleet
            .api
            .create(&fleet.path("secrets"), json!({"metadata": {"name": name}, "stringData": {"password": "hunter2"}}));
    }
    let template = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: derived, labels: {from: {{ .Values.data.password | default "none" | upper | quote }}}}
data: {found: {{ (lookup "v1" "Secret" .Release.Namespace "looked-up").data.password | b64dec }}}
---
{apiVersion: v1, kind: Secret, metadata: {name: made}, stringData: {{ toJson .Values.data }} }"#;
    fleet.write("charts/app/templates/derived.yaml", template);
    fleet.release("a", "valuesFrom: [{kind: Secret, name: db, valuesKey: password, targetPath: data.password}]");
    let secrets = ["hunter", "aHVudGVy"];
    assert_hides(&fleet.expect("--dry-run", "a=installed"), &secrets);
    assert_hides(&fleet.expect("", "a=installed"), &secrets);
    set("db", "hunter3");
    set("looked-up", "hunter4");
    assert_hides(fleet.expect("--dry-run", "a=upgraded").says("data.found"), &secrets);

    set("db", "hunter5 is no label");
    for flags in ["--dry-run", "", ""] {
        assert_hides(fleet.expect(flags, "a=failed").says("metadata.labels: Invalid value"), &secrets);
    }
    assert!(!fleet.get("events").to_string().to_lowercase().contains("hunter"));
    fleet.release("a", "values: {data: {password: open}}");
    assert_hides(&fleet.expect("--dry-run", "a=upgraded"), &secrets);
    fleet.remove("cluster/a.yaml");
    assert_hides(&fleet.expect("--dry-run --prune", "a=pruned"), &secrets);
}

#[test]
fn sops_files_are_verified_as_stored_and_decrypted() {
    let fleet = Fleet::new();
    fleet.tool("age-keygen -o key.txt");
    let recipient = fleet.tool("age-keygen -y key.txt");
    let encrypt = |file: &str, content: &str, flags: &str| {
        fleet.write(&format!("apps/{file}"), content);
        fleet.tool(&format!("sops {flags} --encrypt --in-place --age {recipient} repo/apps/{file}"));
    };
    let secret =
        "kind: Secret\napiVersion: v1\nmetadata: {name: db}\nstringData:\n  # why\n  password: hunter2\n  empty: ''\n";
    encrypt("db.yaml", &format!("{secret}---\n{}", secret.replace("db", "second")), "--encrypted-regex ^stringData$");
    let values = "values: {data: {inline: hunter3}, n: 5, f: 1.5, b: true, none: null, extra: [\n# why\nlisted]}, maxHistory: 3, suspend: false";
    let from = "valuesFrom: [{kind: Secret, name: db, valuesKey: password, targetPath: data.password}, {kind: Secret, name: made}]";
    encrypt("a.yaml", &helm_release("a", "app", &format!("{values}, {from}")), "--encrypted-regex ^values$");
    encrypt("values.yaml", "data: {file: hunter4}\nopen_unencrypted: 1\n", "--mac-only-encrypted");
    encrypt("more.env", "# why\nTOKEN=hunter5\n", "");
    encrypt("key.bin", "hunter6\n", "");
    let generator = "secretGenerator: [{name: made, files: [values.yaml, key.bin], envs: [more.env], options: {disableNameSuffixHash: true}}]";
    fleet.write(
        "apps/kustomization.yaml",
        &format!("resources: [db.yaml, a.yaml]\nnamespace: NS\nlabels: [{{pairs: {{a: b}}}}]\n{generator}"),
    );
    fleet.kustomization("apps", "decryption: {provider: sops, secretRef: {name: age}}");
    let refused = |flags, reason| {
        let ended = fleet.run(flags);
        assert_eq!((ended.code, ended.statuses("releases").as_str()), (Some(1), ""), "{}", ended.text);
        assert_hides(ended.says(reason), &["hunter"]);
    };

    refused("", "no age key fits");
    assert_hides(&fleet.expect("--all --dry-run --age-key-file key.txt", "a=installed"), &["hunter", "aHVudGVy"]);
    fleet.tool("kubectl create secret generic age --from-file=a.agekey=key.txt");
    fleet.expect("--all", "a=installed");
    let expected = json!({"password": "hunter2", "inline": "hunter3", "file": "hunter4", "release": "1 false"});
    assert_eq!((&fleet.get("configmaps/a")["data"], fleet.has("configmaps/listed")), (&expected, true));
    let made = &fleet.get("secrets/made")["data"];
    assert_eq!(
        [&made["TOKEN"], &made["key.bin"], &fleet.get("secrets/second")["data"]["password"]],
        ["aHVudGVyNQ==", "aHVudGVyNgo=", "aHVudGVyMg=="]
    );

    fleet
        .sandbox
        .write("repo/apps/db.yaml", &fleet.sandbox.read("repo/apps/db.yaml").replace("name: second", "name: other"));
    refused("", "MAC doesn't match");
}

#[test]
fn a_name_that_is_made_from_a_secret_is_masked() {
    let fleet = Fleet::new();
    fleet.api.create(&fleet.path("secrets"), json!({"metadata": {"name": "db"}, "stringData": {"word": "hunter2"}}));
    let spec = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let claim = format!(
        "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: 'WORD-tls', namespace: NS}}, spec: {spec}}}"
    );
    fleet.write("charts/app/templates/claim.yaml", &claim.replace("WORD", "{{ .Values.word }}"));
    fleet.release("a", "timeout: 200ms, valuesFrom: [{kind: Secret, name: db, valuesKey: word, targetPath: word}]");
    fleet.kustomization("apps", "wait: true, timeout: 200ms, postBuild: {substituteFrom: [{kind: Secret, name: db}]}");
    fleet.write("apps/claim.yaml", &claim.replace("WORD", "${word}-own"));
    assert_hides(fleet.expect("--all", "a=failed").says("it is not bound"), &["hunter"]);
    assert_eq!(fleet.run("--show-secrets").says("needs `--dry-run`").code, Some(2));

    ["a", "apps"].iter().for_each(|name| fleet.remove(&format!("cluster/{name}.yaml")));
    assert_hides(
        fleet.expect("--all --prune --dry-run --allow-data-loss", "a=pruned").says("PersistentVolumeClaim"),
        &["hunter"],
    );
    assert_hides(fleet.expect("--all --prune", "a=blocked").says("PersistentVolumeClaim/***"), &["hunter"]);
    let status = fleet.tool("foresail status");
    fleet
        .api
        .patch(&fleet.path("persistentvolumeclaims/hunter2-tls"), json!({"metadata": {"finalizers": ["a.example/b"]}}));
    assert_hides(fleet.expect("--prune --allow-data-loss", "a=failed").says("still being deleted"), &["hunter"]);
    assert!(!json!([fleet.get("events"), status]).to_string().contains("hunter"));
}

#[test]
fn what_git_only_seeds_is_read_from_the_cluster() {
    let fleet = Fleet::new();
    for (name, mark) in [("a", "ssa: IfNotPresent"), ("b", "reconcile: disabled")] {
        fleet.write(
            &format!("cluster/{name}-seed.yaml"),
            &marked(&config_map(&format!("{name}-seed"), "k: seed"), mark),
        );
        fleet.release(
            name,
            &format!("valuesFrom: [{{kind: ConfigMap, name: {name}-seed, valuesKey: k, targetPath: data.k}}]"),
        );
    }
    fleet.expect("", "a=installed b=failed");
    assert_eq!(fleet.get("configmaps/a")["data"]["k"], "seed");
    for name in ["a-seed", "b-seed"] {
        fleet.api.create(&fleet.path("configmaps"), json!({"metadata": {"name": name}, "data": {"k": "real"}}));
    }
    fleet.expect("--all", "a=upgraded b=installed");
    assert_eq!(["a", "b"].map(|name| fleet.get(&format!("configmaps/{name}"))["data"]["k"].clone()), ["real"; 2]);
}

#[test]
fn a_releases_secret_names_are_masked_when_they_are_read_back() {
    let fleet = Fleet::new();
    let home = format!("hunter-{}", fleet.namespace);
    fleet.api.create("/api/v1/namespaces", json!({"metadata": {"name": home}}));
    let words = json!({"word": "hunter2", "home": home, "nowhere": "hunter-nowhere"});
    fleet.api.create(&fleet.path("secrets"), json!({"metadata": {"name": "db"}, "stringData": words}));
    fleet.kustomization("apps", "postBuild: {substituteFrom: [{kind: Secret, name: db}]}");
    let release = |spec: &str| fleet.write("apps/a.yaml", &helm_release("a", "app", spec));
    let hides = |flags: &str, expected| {
        assert_hides(&fleet.expect(&format!("{flags} --dry-run"), expected), &["hunter"]);
        assert_hides(&fleet.expect(flags, expected), &["hunter"]);
    };
    let names = "releaseName: '${word}', targetNamespace: '${home}', values: {extra: [data]}";

    release(&format!("{names}, storageNamespace: '${{nowhere}}'"));
    assert_hides(fleet.expect("", "a=failed").says("doesn't exist"), &["hunter"]);
    release(&format!("{names}, storageNamespace: '${{home}}'"));
    hides("", "a=installed");
    assert_eq!(fleet.writes("", "a=unchanged"), NOTHING);
    release(names);
    hides("", "a=upgraded");

    // From here on, only the cluster knows that the names are secret.
    release("");
    hides("", "a=failed");
    fleet.write("apps/a.yaml", "");
    fleet.write("charts/taker/Chart.yaml", "{apiVersion: v2, name: taker, version: 1.0.0}");
    fleet.write("charts/taker/templates/a.yaml", &config_map("data", "").replace("NS", &home));
    fleet.write("cluster/b.yaml", &helm_release("b", "taker", ""));
    hides("--prune", "a=failed b=failed");
    hides("--name other", "b=failed");
    fleet.remove("cluster/b.yaml");
    hides("--prune", "a=pruned");
    assert!(!fleet.get("events").to_string().contains("hunter"));
}

#[test]
fn a_helm_release_whose_own_name_is_secret_is_masked_also_once_it_is_gone() {
    let fleet = Fleet::new();
    fleet.api.create(&fleet.path("secrets"), json!({"metadata": {"name": "db"}, "stringData": {"word": "hunter2"}}));
    fleet.kustomization("apps", "postBuild: {substituteFrom: [{kind: Secret, name: db}]}");
    fleet.write("apps/a.yaml", &helm_release("'${word}'", "app", ""));
    assert_hides(&fleet.expect("--dry-run", "***=installed"), &["hunter"]);
    assert_hides(&fleet.expect("", "***=installed"), &["hunter"]);
    assert!(!fleet.tool("foresail status").contains("hunter"));
    fleet.write("apps/a.yaml", "");
    assert_hides(&fleet.expect("--prune", "***=pruned"), &["hunter"]);
    assert!(!fleet.get("events").to_string().contains("hunter"));
}
