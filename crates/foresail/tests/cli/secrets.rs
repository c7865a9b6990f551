use serde_json::json;

use crate::rig::*;

const PLANTED: &str = "Zq7hunterXk2";

/// The secret as templates may transform it.
const DISGUISES: [&str; 6] = [PLANTED, "ZQ7HUNTERXK2", "WnE3aHVudGVyWGsy", "hunter", "Zq7", "Xk2"];

const SPREADER: &str = r#"apiVersion: v1
kind: ConfigMap
metadata:
  name: spread
  annotations: {checksum: {{ sha256sum .Values.password }}}
data:
  plain: {{ .Values.password }}
  upper: {{ upper .Values.password }}
  encoded: {{ b64enc .Values.password }}
  length: "{{ len .Values.password }}"
  file: |
    user = admin
    password = {{ trunc 9 .Values.password }}
  public: {{ .Values.user }}
"#;

/// Every way for a secret to become `.Values.password` of release `a`.
fn routes(template: &str) -> Vec<Repo> {
    let from_secret = "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}";
    let repo = |more: &str, spec: &str, objects: String| {
        let vars = secret("flux-system/vars", &format!("{{PASSWORD: {PLANTED}}}"));
        Repo::cluster(more)
            .with_chart("c", template)
            .with("charts/c/values.yaml", "user: admin")
            .with("cluster/vars.yaml", vars)
            .with("apps/a.yaml", release("a", "c", spec) + &objects)
    };
    let key = secret("shop/s", &format!("{{k: {PLANTED}, values.yaml: 'password: {PLANTED}'}}"));
    let encoded =
        "apiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: shop}\ndata: {k: WnE3aHVudGVyWGsy}\n".to_owned();
    let patch = "patches: [{target: {kind: HelmRelease}, patch: '- {op: add, path: /spec/values, value: {password: \"${PASSWORD}\"}}'}]";
    vec![
        repo("", "valuesFrom: [{kind: Secret, name: s}]", key.clone()),
        repo("", "valuesFrom: [{kind: Secret, name: s, valuesKey: k, targetPath: password}]", encoded),
        repo("", "valuesFrom: [{kind: Secret, name: s, valuesKey: k, targetPath: password, literal: true}]", key),
        repo(from_secret, "values:\n  password: ${PASSWORD}", String::new()),
        repo(
            from_secret,
            "valuesFrom: [{kind: ConfigMap, name: v}]",
            config_map("shop/v", r#"{values.yaml: "user: admin\npassword: ${PASSWORD}\n"}"#),
        ),
        repo(from_secret, "", String::new())
            .edit("apps/a.yaml", "{name: a,", "{annotations: {foresail/substitute: enabled}, name: a,")
            .with("charts/c/values.yaml", "user: admin\npassword: ${PASSWORD}"),
        repo(from_secret, "", String::new())
            .with("apps/a.yaml", kustomization("child", "child", patch))
            .with("child/a.yaml", release("a", "c", "")),
    ]
}

fn assert_hidden(repo: &Repo) {
    for line in [
        "build",
        "build --format json",
        "check",
        "list --format json",
        "values shop/a --all --explain",
        "values shop/a --format json",
    ] {
        DISGUISES.iter().fold(repo.run(line), |output, disguise| output.never_shows(disguise));
    }
}

#[test]
fn whatever_depends_on_a_secret_is_masked_and_nothing_else() {
    for repo in routes(SPREADER) {
        let spread = repo.build("").exits(0).resource("ConfigMap", "spread");
        let file = "user = admin\npassword = ***\n";
        assert_eq!(
            spread["data"],
            json!({"plain": "***", "upper": "***", "encoded": "***", "length": "***", "file": file, "public": "admin"})
        );
        assert_eq!(spread["metadata"]["annotations"]["checksum"], "***");
        assert_hidden(&repo);
        assert_eq!(repo.build("--show-secrets").resource("ConfigMap", "spread")["data"]["plain"], PLANTED);
    }
}

#[test]
fn errors_quote_no_secret() {
    for template in
        ["{{ fail (upper .Values.password) }}", "{{ .Values.password }}: a: b", "{{ semver .Values.password }}"]
    {
        for repo in routes(template) {
            repo.build("").exits(1);
            assert_hidden(&repo);
        }
    }
}

#[test]
fn a_secret_that_the_set_parser_splits_stays_hidden() {
    for text in ["Zq7,hunter=Xk2", "Zq7,hunter", "{Zq7,hunter}Xk2"] {
        let spec = "valuesFrom: [{kind: Secret, name: s, valuesKey: k, targetPath: password}]";
        assert_hidden(
            &Repo::new()
                .with("a.yaml", release("a", "echo", spec) + &secret("shop/s", &json!({"k": text}).to_string())),
        );
    }
}

#[test]
fn a_broken_secret_is_not_quoted() {
    let broken = format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\nstringData:\n  k: {PLANTED}: x\n");
    let repo = Repo::cluster("").with("apps/s.yaml", broken);
    repo.build("").exits(1).says("apps/s.yaml:5");
    assert_hidden(&repo);
}

#[test]
fn a_secret_switch_does_not_shred_the_output() {
    let template = config_map("shop/out", "{other: 'true', {{ if .Values.on }}mode: fast{{ end }}}");
    let objects =
        release("a", "c", "valuesFrom: [{kind: Secret, name: s}]") + &secret("shop/s", "{values.yaml: '\"on\": true'}");
    let built = Repo::new().with_chart("c", &template).with("a.yaml", objects).build("");
    assert_eq!(built.resource("ConfigMap", "out")["data"]["other"], "true");
    assert_eq!(built.release("a")["values"], json!({"on": "***"}));
}

#[test]
fn a_preview_is_repeatable_and_shown_secrets_are_not() {
    let template = config_map(
        "shop/out",
        "{a: {{ randAlpha 20 }}, b: {{ uuidv4 }}, c: {{ now | quote }}, d: {{ bcrypt \"x\" | quote }}}",
    );
    let repo = Repo::new().with_chart("c", &template).with("a.yaml", release("a", "c", ""));
    assert_eq!(repo.build("").exits(0).stdout, repo.build("").stdout);
    assert_ne!(repo.build("--show-secrets").stdout, repo.build("--show-secrets").stdout);
}

#[test]
fn an_encrypted_values_file_keeps_its_shape() {
    let file = "db:\n  password: ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]\nsops:\n  mac: ENC[AES256_GCM,data:AA==,type:str]\n";
    let repo = Repo::cluster("decryption: {provider: sops}")
        .with("apps/kustomization.yaml", "resources: [a.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\nsecretGenerator: [{name: s, namespace: shop, files: [values.yaml]}]")
        .with("apps/values.yaml", file)
        .with("apps/a.yaml", release("a", "echo", "valuesFrom: [{kind: Secret, name: s}]"));
    assert_eq!(repo.build("").exits(0).seen("a"), json!({"db": {"password": "unknown-password"}}));
}

#[test]
fn a_diff_shows_that_a_secret_changed_and_no_more() {
    let (empty, failing) = (Repo::cluster(""), routes("{{ fail .Values.password }}"));
    for ((head, rotated), failing) in routes(SPREADER).iter().zip(routes(SPREADER)).zip(&failing) {
        let rotated = ["cluster/vars.yaml", "apps/a.yaml"].iter().fold(rotated, |repo, file| {
            let text = repo.read(file).replace(PLANTED, "Zq7hunterXk2ab").replace(DISGUISES[2], "WnE3aHVudGVyWGsyYWI=");
            repo.with(file, text)
        });
        for (base, head) in [(&rotated, head), (&empty, head), (head, &empty), (head, failing), (failing, head)] {
            // Every other format is made from this one alone.
            let output = Output::of(head.command("diff --format json --base-dir").arg(base.path("")));
            assert_ne!(output.json()["verdict"], "none");
            DISGUISES.iter().fold(output, |output, disguise| output.never_shows(disguise));
        }
        for format in ["text", "markdown", "html"] {
            let output = Output::of(head.command(&format!("diff --format {format} --base-dir")).arg(rotated.path("")));
            DISGUISES.iter().fold(output.prints("data.length: *** ("), |output, disguise| output.never_shows(disguise));
        }
    }
}

fn from_secret(template: &str, values: &str) -> Repo {
    let objects = release("a", "c", "valuesFrom: [{kind: Secret, name: s}]")
        + &secret("shop/s", &json!({"values.yaml": values}).to_string());
    Repo::new().with_chart("c", template).with("a.yaml", objects)
}

#[test]
fn a_secret_that_the_chart_checks_does_not_hide_the_rest() {
    let checks = [
        ("{{ if ne .Values.v \"standalone\" }}{{ fail \"no\" }}{{ end }}", "standalone"),
        ("{{ if ne (len .Values.v) 12 }}{{ fail \"no\" }}{{ end }}", PLANTED),
    ];
    for (check, value) in checks {
        let template = check.to_owned()
            + &config_map("shop/out", "{v: {{ .Values.v }}, sum: {{ sha256sum .Values.key }}, public: seen}");
        let built = from_secret(&template, &format!("{{v: {value}, key: other}}")).build("").exits(0);
        assert_eq!(built.resource("ConfigMap", "out")["data"], json!({"v": "***", "sum": "***", "public": "seen"}));
    }
    let branch =
        format!("{{{{ if eq .Values.type \"pvc\" }}}}{}{{{{ end }}}}", config_map("shop/out", "{public: seen}"));
    assert_eq!(from_secret(&branch, "type: pvc").build("").resource("ConfigMap", "out")["data"]["public"], "seen");
}

#[test]
fn a_name_made_of_a_secret_is_masked_when_no_decoy_renders() {
    let template = "{{ if not (hasPrefix \"Z\" .Values.v) }}{{ fail \"no\" }}{{ end }}".to_owned()
        + &config_map("shop/u-{{ lower .Values.v }}", "{a: b}");
    from_secret(&template, &format!("v: {PLANTED}")).build("").exits(0).says("secrets-untraced").never_shows("hunter");
}

#[test]
fn a_line_of_punctuation_and_a_mistaken_alias_are_hidden() {
    let template = config_map("shop/out", "{v: {{ toJson .Values.v }}}");
    from_secret(&template, "v: \"a\\n!@#$%\\n\"").build("").exits(0).never_shows("!@#$%");
    assert_hidden(&Repo::cluster("").with("apps/s.yaml", secret("shop/s", &format!("{{k: *{PLANTED} }}"))));
}

#[test]
fn showing_secrets_changes_no_result() {
    let repo = Repo::cluster("postBuild: {substituteFrom: [{kind: Secret, name: vars}]}")
        .edit("charts/echo/Chart.yaml", "name:", "expandValues: true, name:")
        .with("cluster/vars.yaml", secret("flux-system/vars", "{KEY: 'a{{ 1 }}'}"))
        .with("apps/a.yaml", release("a", "echo", "values:\n  key: ${KEY}"));
    assert_eq!(repo.build("--show-secrets").exits(0).seen("a"), json!({"key": "a{{ 1 }}"}));
}

#[test]
fn encrypted_inline_values_are_unknown() {
    let values = "values:\n  port: ENC[AES256_GCM,data:AA==,type:int]\n  key: ENC[AES256_GCM,data:AA==,type:str]";
    let repo = Repo::cluster("decryption: {provider: sops}")
        .with("charts/echo/values.schema.json", r#"{"properties": {"port": {"type": "integer"}}}"#)
        .with("apps/a.yaml", release("a", "echo", values).replace("---\n", "sops: {mac: x}\n"));
    let built = repo.build("").exits(0);
    assert_eq!(built.seen("a"), json!({"key": "unknown-key"}));
    built.diagnostic("warning unknown-object apps/a.yaml:7");
}

#[test]
fn a_diff_has_no_digest_of_a_generated_secret_unless_secrets_are_shown() {
    let with = |pin: u32| {
        let pod =
            "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {volumes: [{name: v, secret: {secretName: s}}]}}";
        Repo::new()
            .with(
                "kustomization.yaml",
                format!("resources: [pod.yaml]\nsecretGenerator: [{{name: s, literals: [pin={pin}]}}]"),
            )
            .with("pod.yaml", pod)
    };
    let (base, head) = (with(1234), with(1235));
    let diff =
        |flags: &str| Output::of(head.command(&format!("diff --format json {flags} --base-dir")).arg(base.path("")));
    // The names are those that kustomize gives.
    diff("").prints("s-***").never_shows("ffkd45k92t").never_shows("ch4ftf26m6");
    diff("--show-secrets").prints("s-ch4ftf26m6").prints("MTIzNQ==");
}

#[test]
fn no_name_is_suggested_for_a_secret_one() {
    let objects =
        release("a", "echo", "valuesFrom:\n- kind: Secret\n  name: ${NAME}") + &secret("shop/hunter2xyy", "{}");
    let repo = Repo::cluster("postBuild: {substituteFrom: [{kind: Secret, name: vars}]}")
        .with("cluster/vars.yaml", secret("flux-system/vars", "{NAME: hunter2xyz}"))
        .with("apps/a.yaml", objects);
    repo.run("check").says("hint: give it with").never_shows("hunter");
}

/// A Kustomization, a release and a `ResourceSet` that each write a Secret's data, in every way that they can.
fn with_embedded_secrets(password: &str) -> Repo {
    let patches = format!(
        "[{{target: {{kind: Secret}}, patch: '- {{op: add, path: /stringData/a, value: {password}}}'}}, \
         {{patch: '{{apiVersion: v1, kind: Secret, metadata: {{name: s, namespace: shop}}, stringData: {{b: {password}}}}}'}}, \
         {{target: {{kind: Secret}}, patch: '- {{op: add, path: /type, value: harmless}}'}}]"
    );
    let set = format!(
        "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata: {{name: set, namespace: shop}}\nspec:\n  \
         resources: [{{apiVersion: v1, kind: Secret, metadata: {{name: listed, namespace: shop}}, stringData: {{a: {password}}}}}]\n  \
         resourcesTemplate: |\n    apiVersion: v1\n    stringData:\n      a: |\n        {password}\n    kind: Secret\n    \
         metadata: {{name: block, namespace: shop}}\n    ---\n    apiVersion: v1\n    kind: Secret\n    \
         metadata: {{name: flow, namespace: shop}}\n    stringData: {{a: {password}}}\n    ---\n    apiVersion: v1\n    \
         kind: ConfigMap\n    metadata: {{name: plain, namespace: shop}}\n    data:\n      in: sight\n"
    );
    let patched = secret("shop/s", "{k: v}");
    Repo::cluster("")
        .with_chart("c", &patched)
        .with("apps/a.yaml", release("a", "c", &format!("postRenderers: [{{kustomize: {{patches: {patches}}}}}]")))
        .with("apps/child.yaml", kustomization("child", "child", &format!("patches: {patches}")))
        .with("apps/set.yaml", set)
        .with("child/secret.yaml", patched)
}

#[test]
fn secret_data_inside_a_flux_object_is_masked() {
    let repo = with_embedded_secrets(PLANTED);
    assert_hidden(&repo);
    repo.run("build").exits(0).prints("value: harmless").prints("      in: sight");
    repo.run("build --show-secrets").prints(&format!("value: {PLANTED}"));
    for base in [with_embedded_secrets("Zq7hunterXk2ab"), Repo::cluster("").with("apps/a.yaml", "")] {
        let output = Output::of(repo.command("diff --format json --base-dir").arg(base.path(""))).exits(0);
        DISGUISES.iter().fold(output.prints("resourcesTemplate"), |output, disguise| output.never_shows(disguise));
    }
}

#[test]
fn secret_data_is_masked_however_it_is_embedded() {
    let set_data = format!("[{{op: add, path: /data/a, value: {PLANTED}}}]");
    let nested =
        json!([{"op": "add", "path": "/spec/patches", "value": [{"target": {"kind": "Secret"}, "patch": set_data}]}]);
    for entry in [
        json!({"target": {"name": "s"}, "patch": set_data}),
        json!({"target": {"labelSelector": "a=b"}, "patch": set_data}),
        json!({"target": {"kind": "ConfigMap|Secret"}, "patch": set_data}),
        json!({"target": {"kind": ".*"}, "patch": format!("kind: Any\nmetadata: {{name: a}}\ndata: {{a: {PLANTED}}}")}),
        json!({"target": {"kind": "Kustomization"}, "patch": nested.to_string()}),
    ] {
        let repo = Repo::cluster("")
            .with("apps/child.yaml", kustomization("child", "child", &format!("patches: [{entry}]")))
            .with("child/kustomization.yaml", "resources: []");
        assert_eq!(repo.build("").resource("Kustomization", "child")["spec"]["patches"][0]["patch"], "***", "{entry}");
        assert_hidden(&repo);
    }
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": {"a": PLANTED}});
    for template in [
        secret.to_string(),
        format!("  apiVersion: v1\n  kind: 'Secret'\n  metadata: {{name: s}}\n  \"data\":\n    a: {PLANTED}\n"),
        kustomization("child", "child", &format!("patches: [{{target: {{kind: Secret}}, patch: '{set_data}'}}]")),
    ] {
        let spec = format!("resourcesTemplate: {}", json!(template));
        let set = flux_object("fluxcd.controlplane.io/v1", "ResourceSet", "shop", "set", &spec);
        let repo = Repo::cluster("").with("apps/set.yaml", set).with("child/kustomization.yaml", "resources: []");
        repo.run("build").prints("resourcesTemplate");
        assert_hidden(&repo);
    }
}

#[test]
fn a_patch_that_only_names_a_secret_is_shown() {
    for (kind, path) in [("Deployment", "/imagePullSecrets"), ("ExternalSecret", "/data/a"), ("ConfigMap", "/data/a")] {
        let entry = json!({"target": {"kind": kind}, "patch": format!("[{{op: add, path: {path}, value: Secret}}]")});
        let repo = Repo::cluster("")
            .with("apps/child.yaml", kustomization("child", "child", &format!("patches: [{entry}]")))
            .with("child/kustomization.yaml", "resources: []");
        assert_eq!(repo.build("").resource("Kustomization", "child")["spec"]["patches"][0], entry);
    }
}

#[test]
fn a_broken_patch_for_a_secret_is_not_quoted() {
    for field in ["data", "stringData"] {
        let patches = format!(
            "patches:\n- target: {{kind: Secret}}\n  patch: |\n    - op: add\n      path: /{field}/a\n      value: *{PLANTED}"
        );
        let repo = Repo::cluster("")
            .with("apps/child.yaml", kustomization("child", "child", &patches))
            .with("child/s.yaml", secret("shop/s", "{k: v}"));
        repo.build("").exits(1).says("apps/child.yaml:");
        assert_hidden(&repo);
    }
}

#[test]
fn a_kind_made_from_a_secret_is_masked() {
    let repo = Repo::new()
        .with_chart("c", "{apiVersion: {{ .Values.a }}.io/v1, kind: {{ title .Values.a }}, metadata: {name: a}}")
        .with("a.yaml", release("a", "c", "valuesFrom: [{kind: Secret, name: s}]"))
        .with("s.yaml", secret("shop/s", "{values.yaml: 'a: hunter'}"));
    for command in ["build", "check"] {
        repo.run(command).exits(0).never_shows("unter");
    }
}

#[test]
fn a_stray_line_that_joins_a_public_field_of_a_secret_is_masked() {
    let lines = ["apiVersion: v1", "kind: Secret", "type: Opaque", "metadata:\n  name: s", "  labels:\n    a: b"];
    for after in [0, 2, 3, 4] {
        let text = [&lines[..=after], &["      hunter2"], &lines[after + 1..]].concat().join("\n");
        Repo::cluster("").with("apps/s.yaml", text).run("build").never_shows("hunter2");
    }
}
