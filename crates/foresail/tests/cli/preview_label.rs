//! In `build`'s YAML, an object that is not real has a label that the API server refuses.

use foresail_yaml::kustomize;

use crate::rig::{Repo, config_map, release, secret};

fn repository() -> Repo {
    let template = [
        ("plain", "b"),
        ("masked", "{{ .Values.password }}"),
        ("random", "{{ randAlpha 8 | sha256sum }}"),
        ("time", r#"{{ now | date "2006" }}"#),
        ("key", r#"{{ genPrivateKey "rsa" | sha256sum }}"#),
        ("placeholder", "{{ b64enc .Values.host }}"),
        ("number", "{{ int .Values.host }}"),
    ]
    .map(|(name, value)| config_map(&format!("shop/{name}"), &format!("{{a: '{value}'}}")))
    .concat();
    let spec = "valuesFrom: [{kind: Secret, name: values}]\nvalues: {host: '${HOST}'}";
    let encrypted = secret("shop/encrypted", "{a: 'ENC[AES256_GCM,data:AA==,type:str]'}\nsops: {mac: x}");
    Repo::cluster("decryption: {provider: sops}\npostBuild: {substituteFrom: [{kind: ConfigMap, name: absent}]}")
        .with_chart("c", &template.replace(r#"'{{ now | date "2006" }}'"#, r#"{{ now | date "2006" | quote }}"#))
        .with(
            "apps/a.yaml",
            release("a", "c", spec) + &secret("shop/values", "{values.yaml: 'password: hunter2'}") + &encrypted,
        )
        .with(
            "apps/c.yaml",
            config_map("shop/upper", "{a: '${OTHER^^}'}") + &config_map("shop/lookalike", "{a: unknown-x}"),
        )
}

fn labelled(flags: &str) -> Vec<String> {
    let objects = kustomize::parse_all(&repository().run(&format!("build {flags}")).exits(0).stdout, None).unwrap();
    let has_label = |object: &&foresail_yaml::Node| {
        object["metadata"]["labels"]["foresail/preview"].as_str() == Some("not for applying")
    };
    let mut names: Vec<String> = objects
        .iter()
        .filter(has_label)
        .map(|object| object["metadata"]["name"].as_str().unwrap().to_owned())
        .collect();
    names.sort();
    names
}

#[test]
fn what_is_masked_seeded_or_unknown_has_it_and_nothing_else() {
    assert_eq!(
        labelled(""),
        ["a", "encrypted", "key", "masked", "number", "placeholder", "random", "time", "upper", "values"]
    );
}

#[test]
fn with_secrets_shown_only_what_is_unknown_keeps_it() {
    assert_eq!(labelled("--show-secrets"), ["a", "encrypted", "number", "placeholder", "upper"]);
}

#[test]
fn files_have_it_and_json_does_not() {
    let repo = repository();
    repo.build("").exits(0).never_shows("foresail/preview");
    repo.run("build --output ../out").exits(0);
    assert!(repo.read("../out/cluster/HelmRelease/shop/a/ConfigMap_shop_random.yaml").contains("foresail/preview"));
}

#[test]
fn a_default_that_a_missing_file_may_override_has_it() {
    let repo = Repo::new()
        .with_chart("c", &secret("shop/login", "{password: changeme}"))
        .with("a.yaml", release("a", "c", "valuesFrom: [{kind: Secret, name: absent}]"));
    repo.run("build --show-secrets").exits(0).prints("not for applying");
}
