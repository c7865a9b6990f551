//! Files that the real `sops` has encrypted for other keys than classic age keys, and in other layouts.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::fleet::{Ended, Fleet};
use crate::rig::services::{NO_WAY_OUT, Service};
use crate::rig::stdout;

const SECRET: &str = "kind: Secret\napiVersion: v1\nmetadata: {name: db}\nstringData:\n  user: open\n  # sops:enc\n  password: hunter2\n";
const INI: &str =
    "top = level\n; why\n[db]\npassword = hunter2\nlonger.name = `a # b`\nopen_unencrypted = 1\n\n[other]\nempty =\n";

/// Has `sops` encrypt a Secret, a dotenv file and an INI file, which the Kustomization `apps` decrypts.
fn encrypt(fleet: &Fleet, flags: &str, variables: &[(&str, &str)]) {
    let files = [
        ("db.yaml", SECRET, "--encrypted-comment-regex sops:enc"),
        ("more.env", "TOKEN=hunter3\n", ""),
        ("app.ini", INI, ""),
    ];
    for (file, content, own) in files {
        fleet.write(&format!("apps/{file}"), content);
        let mut sops = fleet.sandbox.command(&format!("sops {own} {flags} --encrypt --in-place repo/apps/{file}"));
        stdout(sops.envs(NO_WAY_OUT).envs(variables.iter().copied()));
    }
    let generator =
        "secretGenerator: [{name: made, files: [app.ini], envs: [more.env], options: {disableNameSuffixHash: true}}]";
    fleet.write("apps/kustomization.yaml", &format!("resources: [db.yaml]\nnamespace: NS\n{generator}"));
    fleet.kustomization("apps", "decryption: {provider: sops, secretRef: {name: keys}}");
}

fn value(fleet: &Fleet, secret: &str, key: &str) -> String {
    String::from_utf8(STANDARD.decode(fleet.get(&format!("secrets/{secret}"))["data"][key].as_str().unwrap()).unwrap())
        .unwrap()
}

#[track_caller]
fn assert_decrypts(fleet: &Fleet, variables: &[(&str, &str)]) {
    let ended = Ended::from(fleet.command("--all").envs(variables.iter().copied()).output().unwrap());
    assert_eq!(ended.code, Some(0), "{}", ended.text);
    assert_eq!(
        [value(fleet, "db", "password"), value(fleet, "db", "user"), value(fleet, "made", "TOKEN")],
        ["hunter2", "open", "hunter3"]
    );
    fleet.tool("kubectl delete secret db");
}

#[track_caller]
fn assert_refuses(fleet: &Fleet, variables: &[(&str, &str)], reason: &str) {
    let ended = Ended::from(fleet.command("--all").envs(variables.iter().copied()).output().unwrap());
    assert!(
        ended.says(reason).code == Some(1) && !ended.text.contains("hunter") && !fleet.has("secrets/db"),
        "{}",
        ended.text
    );
}

fn set_keys(fleet: &Fleet, name: &str, content: &str) {
    fleet.sandbox.write(name, content);
    fleet.tool("kubectl delete secret keys --ignore-not-found");
    fleet.tool(&format!("kubectl create secret generic keys --from-file={name}"));
}

#[test]
fn a_post_quantum_key_opens_each_layout() {
    let fleet = Fleet::new();
    fleet.tool("age-keygen -pq -o key.txt");
    encrypt(&fleet, &format!("--age {}", fleet.tool("age-keygen -y key.txt")), &[]);
    set_keys(&fleet, "other.agekey", &fleet.tool("age-keygen -pq"));
    assert_refuses(&fleet, &[], "no age key fits");
    set_keys(&fleet, "own.agekey", &fleet.sandbox.read("key.txt"));
    assert_decrypts(&fleet, &[]);
    let expected =
        stdout(fleet.sandbox.command("sops --decrypt repo/apps/app.ini").env("SOPS_AGE_KEY_FILE", "key.txt"));
    assert_eq!(value(&fleet, "made", "app.ini").trim_end(), expected.replace("; why\n", ""));
    fleet.sandbox.write("repo/apps/app.ini", &fleet.sandbox.read("repo/apps/app.ini").replace("= 1\n", "= 2\n"));
    assert_refuses(&fleet, &[], "MAC doesn't match");
}

#[test]
fn the_controllers_own_age_secret_serves_who_names_none() {
    let fleet = Fleet::new();
    fleet.tool("age-keygen -o key.txt");
    encrypt(&fleet, &format!("--age {}", fleet.tool("age-keygen -y key.txt")), &[]);
    fleet.kustomization("apps", "decryption: {provider: sops}");
    let keys = serde_json::json!({"own.agekey": fleet.sandbox.read("key.txt")});
    let objects = format!(
        "{{apiVersion: v1, kind: Secret, metadata: {{name: shared, namespace: flux-system}}, stringData: {keys}}}\n---\n\
         {{apiVersion: apps/v1, kind: Deployment, metadata: {{name: kustomize-controller, namespace: flux-system}}, \
         spec: {{template: {{spec: {{containers: [{{name: manager, args: [FLAG]}}]}}}}}}}}"
    );
    for (flag, code) in [("--concurrent=1", 1), ("--sops-age-secret=shared", 0)] {
        fleet.sandbox.write("repo/cluster/flux.yaml", &objects.replace("FLAG", flag));
        let ended = fleet.run("");
        assert_eq!(ended.code, Some(code), "{}", ended.text);
    }
}

#[test]
fn vault_is_asked_with_the_secrets_token_or_with_the_users_own() {
    let fleet = Fleet::new();
    let vault = Service::vault(&fleet.sandbox);
    let url = vault.url.clone();
    let own = [("VAULT_ADDR", &*url), ("VAULT_TOKEN", "root")];
    for (path, body) in [("sys/mounts/team/transit", r#"{"type":"transit"}"#), ("team/transit/keys/flux", "{}")] {
        fleet.tool(&format!("curl -fsS --retry 5 --retry-all-errors -H x-vault-token:root -d {body} {url}/v1/{path}"));
    }
    encrypt(&fleet, &format!("--hc-vault-transit {url}/v1/team/transit/keys/flux"), &own);
    assert_refuses(
        &fleet,
        &[("VAULT_ADDR", "http://127.0.0.1:1"), ("VAULT_TOKEN", "root")],
        "there is no token for its Vault",
    );
    assert_decrypts(&fleet, &own);
    set_keys(&fleet, "sops.vault-token", "a-guess");
    assert_refuses(&fleet, &[], "the credentials were refused");
    set_keys(&fleet, "sops.vault-token", "root\n");
    assert_decrypts(&fleet, &[]);
    drop(vault);
    assert_refuses(&fleet, &[], "can't reach");
}

#[test]
fn kms_is_asked_with_the_secrets_keys_or_with_the_pods() {
    let fleet = Fleet::new();
    let moto = Service::moto(&fleet.sandbox);
    let url = moto.url.clone();
    let endpoint = ("AWS_ENDPOINT_URL", &*url);
    let anyone = [endpoint, ("AWS_ACCESS_KEY_ID", "a"), ("AWS_SECRET_ACCESS_KEY", "b")];
    let key = moto.kms_key(&fleet.sandbox);
    encrypt(&fleet, &format!("--kms {key}+arn:aws:iam::123456789012:role/sops"), &anyone);
    assert_decrypts(&fleet, &anyone);
    encrypt(&fleet, &format!("--kms {key}"), &anyone);
    // Into the flat layouts, sops 3.13 writes a context that it can't read itself.
    fleet.write("apps/db.yaml", SECRET);
    let line = format!(
        "sops --kms {key} --encryption-context team:shop --encrypted-regex ^stringData$ -e -i repo/apps/db.yaml"
    );
    stdout(fleet.sandbox.command(&line).envs(NO_WAY_OUT).envs(anyone));
    let [id, secret] = moto.demand_signatures(&fleet.sandbox);
    assert_refuses(&fleet, &[endpoint], "there are no keys for AWS");
    assert_decrypts(&fleet, &[endpoint, ("AWS_ACCESS_KEY_ID", &id), ("AWS_SECRET_ACCESS_KEY", &secret)]);
    set_keys(&fleet, "sops.aws-kms", &format!("aws_access_key_id: {id}\naws_secret_access_key: a-guess"));
    assert_refuses(&fleet, &[endpoint], "the credentials were refused");
    set_keys(&fleet, "sops.aws-kms", &format!("aws_access_key_id: {id}\naws_secret_access_key: {secret:?}"));
    assert_decrypts(&fleet, &[endpoint]);
    drop(moto);
    assert_refuses(&fleet, &[endpoint], "can't reach");
}
