use foresail_yaml::{Node, json as yaml_json, kustomize};
use serde_json::{Value, json};

use super::{fixture, json};
use crate::rig::{Sandbox, assert_has};

const FIXTURES: [&str; 6] = ["commit-version", "content-version", "expand-values", "literal", "map", "unused-value"];

fn to_value(node: &Node) -> Value {
    serde_json::from_str(&yaml_json::to_string(node)).unwrap()
}

/// Without what Flux adds, and without the salt that `htpasswd` draws.
fn comparable(resources: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let plain = |mut object: Value| {
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata.remove("namespace");
        let labels = metadata.entry("labels").or_insert(json!({})).as_object_mut().unwrap();
        labels.retain(|key, _| !key.starts_with("helm.toolkit.fluxcd.io/"));
        if let Some(Value::String(line)) = object.pointer_mut("/stringData/auth") {
            line.truncate("admin:$2a$10$".len());
        }
        object
    };
    resources.into_iter().map(plain).collect()
}

/// What `helm template` gives for a release of `build`'s JSON, or its message.
fn helm(sandbox: &Sandbox, release: &Value, chart: &str, values: &Value) -> Result<Vec<Value>, String> {
    sandbox.write("values.json", &values.to_string());
    let (name, namespace) = (release["releaseName"].as_str().unwrap(), release["targetNamespace"].as_str().unwrap());
    let output =
        sandbox.command(&format!("helm template {name} {chart} -n {namespace} -f values.json")).output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    Ok(comparable(kustomize::parse_all(str::from_utf8(&output.stdout).unwrap(), None).unwrap().iter().map(to_value)))
}

fn ours(release: &Value) -> Vec<Value> {
    comparable(release["resources"].as_array().unwrap().clone())
}

#[test]
fn helm_gives_the_same_resources_for_an_export() {
    let mut exported = 0;
    for name in FIXTURES {
        let sandbox = fixture(&format!("extensions/{name}"));
        sandbox.commit("repo", &[]);
        sandbox.run("foresail export --repo repo --output out");
        for release in json(&sandbox, "build --repo repo --show-secrets")["releases"].as_array().unwrap() {
            let place = ["cluster", "namespace", "name"].map(|field| release[field].as_str().unwrap()).join("/");
            if release["extensions"] == json!([]) {
                assert!(!sandbox.path(&format!("out/charts/{place}")).exists());
                continue;
            }
            let object =
                to_value(&kustomize::parse_all(&sandbox.read(&format!("out/releases/{place}.yaml")), None).unwrap()[0]);
            let chart = format!("out/{}", object["spec"]["chart"]["spec"]["chart"].as_str().unwrap());
            assert_eq!(helm(&sandbox, release, &chart, &object["spec"]["values"]), Ok(ours(release)), "{name}");
            exported += 1;
        }
    }
    assert_eq!(exported, 5);
}

#[test]
fn stock_flux_gives_what_helm_gives_or_fails_as_it_fails() {
    for name in FIXTURES {
        let sandbox = fixture(&format!("extensions/{name}"));
        let output = sandbox.command("foresail build --repo repo --stock-flux --format json").output().unwrap();
        let built: Value = serde_json::from_slice(&output.stdout).unwrap();
        if name == "content-version" {
            sandbox.run("helm dependency build repo/charts/banner");
        }
        for release in built["releases"].as_array().unwrap() {
            let chart = format!("repo/charts/{}", release["chart"]["name"].as_str().unwrap());
            match helm(&sandbox, release, &chart, &release["values"]) {
                Ok(theirs) => assert_eq!(ours(release), theirs, "{name}"),
                Err(message) => {
                    assert_eq!((name, &release["status"]), ("commit-version", &json!("failed")), "{message}");
                    assert_has(&message, "is invalid");
                }
            }
        }
    }
}

#[test]
fn the_four_ways_of_versioning() {
    let sandbox = fixture("extensions/content-version");
    let plain = sandbox.read("repo/release.yaml").replace("foresail/versioning: content", "note: none");
    let version = |files: &[(&str, &str)]| {
        let commit = sandbox.commit("repo", files);
        (json(&sandbox, "build --repo repo")["releases"][0]["chart"]["version"].as_str().unwrap().to_owned(), commit)
    };
    assert_eq!(version(&[]).0, "1.2.3+5ec65c3a2db8");
    assert_eq!(version(&[("release.yaml", &plain)]).0, "1.2.3");
    let (found, commit) = version(&[(
        "release.yaml",
        &plain.replace("      sourceRef:", "      reconcileStrategy: Revision\n      sourceRef:"),
    )]);
    assert_eq!(found, format!("1.2.3+{}", &commit[..12]));
    let chart = sandbox.read("repo/charts/banner/Chart.yaml").replace("1.2.3", "55.0.2+${source.status.shortHash}");
    let (found, commit) = version(&[("release.yaml", &plain), ("charts/banner/Chart.yaml", &chart)]);
    assert_eq!(found, format!("55.0.2+{}", &commit[..7]));
}

#[test]
fn source_variables_describe_the_commit() {
    let sandbox = fixture("extensions/commit-version");
    let values = "user: ${source.status.hash}\npassword: ${source.status.lastUpdateTime}\n";
    sandbox.commit("repo", &[("charts/basic-auth/values.yaml", values)]);
    crate::rig::stdout(
        sandbox
            .command("git -C repo commit -q --amend --no-edit")
            .env("GIT_COMMITTER_DATE", "2025-03-04T05:06:07+02:00"),
    );
    let commit = sandbox.run("git -C repo rev-parse HEAD");
    let expected =
        json!({"user": commit, "password": "2025-03-04T03:06:07Z", "deployedFrom": format!("main@sha1:{commit}")});
    assert_eq!(json(&sandbox, "values tools/admin-login --repo repo --all"), expected);
}

#[test]
fn a_commit_to_the_readme_changes_no_release() {
    for name in ["content-version", "commit-version"] {
        let sandbox = fixture(&format!("extensions/{name}"));
        sandbox.commit("repo", &[]);
        sandbox.commit("repo", &[("README.md", "Hello")]);
        for flags in ["--head HEAD", "", "--full"] {
            let diff = json(&sandbox, &format!("diff --repo repo --base HEAD~1 --exit-code {flags}"));
            assert_eq!((&diff["verdict"], &diff["changes"]), (&json!("none"), &json!([])), "{name} {flags}");
        }
    }
}
