use serde_json::json;

use crate::rig::*;

const PAYLOADS: [&str; 3] = ["application.yml", "reference.conf", "flags.json"];

#[test]
fn literal_payloads_arrive_byte_for_byte() {
    let repo = Repo::fixture("extensions/literal").with("files/reference.conf", "a = \"Grüß\"\r\nb = [1, 2]\r\n\r\n\n");
    for repo in [Repo::fixture("extensions/literal"), repo] {
        let data = repo.build("").exits(0).resource("ConfigMap", "orders")["data"].clone();
        for name in PAYLOADS {
            assert_eq!(data[name], repo.read(&format!("files/{name}")));
        }
    }
}

#[test]
fn without_literal_the_set_parser_gets_them() {
    let parsed = |name: &str| {
        let reference =
            format!("valuesFrom: [{{kind: ConfigMap, name: orders-files, valuesKey: {name}, targetPath: payload}}]");
        Repo::fixture("extensions/literal").with("release.yaml", release("orders", "files", &reference)).build("")
    };
    // The results are those of `helm template --set payload=TEXT`.
    for (name, cause) in [("application.yml", "index"), ("flags.json", "has no value")] {
        let message = parsed(name).exits(1).diagnostic("error values-from-unparsable release.yaml:7");
        assert!(message.contains(cause) && message.contains("literal: true"), "{message}");
    }
    let mangled = parsed("reference.conf").exits(0);
    let expected = json!({"payload": "cluster {\n  seed-nodes = [\"orders-0:2552\"", " \"orders-1:2552\"]\n  greeting ": " \"Grüß dich\"\n}\n"});
    assert_eq!(mangled.release("orders")["values"], expected);
    mangled.diagnostic("warning values-from-mangled release.yaml:7");
}

#[test]
fn json_without_literal_becomes_a_list() {
    let spec = "valuesFrom: [{kind: ConfigMap, name: v, valuesKey: k, targetPath: flags}]";
    let built = Repo::new()
        .with("a.yaml", release("a", "echo", spec) + &config_map("shop/v", r#"{k: '{"a":1,"b":2}'}"#))
        .build("");
    assert_eq!(built.seen("a"), json!({"flags": ["\"a\":1", "\"b\":2"]}));
    built.diagnostic("warning values-from-mangled a.yaml:7");
}

#[test]
fn a_literal_from_a_secret_reaches_a_list_item_and_is_never_expanded() {
    let spec = "valuesFrom: [{kind: Secret, name: s, valuesKey: k, targetPath: 'db.users[1].password', literal: true}]\n\
                values: {db: {users: [{name: a}, {name: b}]}}";
    let repo = Repo::new()
        .edit("charts/echo/Chart.yaml", "name:", "expandValues: true, name:")
        .with("a.yaml", release("a", "echo", spec) + &secret("shop/s", r#"{k: "{{ x }},é\n\n"}"#));
    assert_eq!(
        repo.build("--show-secrets").exits(0).seen("a")["db"]["users"][1],
        json!({"name": "b", "password": "{{ x }},é\n\n"})
    );
}

#[test]
fn references_merge_in_order_below_inline_values() {
    let spec =
        "valuesFrom: [{kind: ConfigMap, name: v}, {kind: ConfigMap, name: v, valuesKey: more}]\nvalues: {m: {c: 3}}";
    let data = config_map("shop/v", "{values.yaml: '{m: {a: 1, b: 1, c: 1}, l: [1, 2]}', more: '{m: {b: 2}, l: [3]}'}");
    let built = Repo::new().with("a.yaml", release("a", "echo", spec) + &data).build("");
    assert_eq!(built.release("a")["values"], json!({"m": {"a": 1, "b": 2, "c": 3}, "l": [3]}));
}

#[test]
fn from_the_second_target_path_on_inline_values_win() {
    let spec = "valuesFrom:\n- {kind: ConfigMap, name: v, valuesKey: k, targetPath: db.a}\n- {kind: ConfigMap, name: v, valuesKey: k, targetPath: db.b}\n\
                values: {db: {a: inline, b: inline}}";
    let built =
        Repo::new().with("a.yaml", release("a", "echo", spec) + &config_map("shop/v", "{k: referred}")).build("");
    assert_eq!(built.seen("a"), json!({"db": {"a": "referred", "b": "inline"}}));
}

#[test]
fn an_absent_key_fails_unless_it_is_optional() {
    let built = |more: &str| {
        let spec = format!("valuesFrom: [{{kind: ConfigMap, name: v, valuesKey: value.yaml{more}}}]");
        Repo::new()
            .with(
                "a.yaml",
                release("a", "echo", &spec) + &release("b", "echo", "") + &config_map("shop/v", "{values.yaml: ''}"),
            )
            .build("")
    };
    let failed = built("").exits(1);
    assert!(failed.diagnostic("error values-from-missing-key a.yaml:7").contains("did you mean `values.yaml`"));
    assert_eq!(failed.column("releases", "status"), ["failed", "rendered"]);
    built(", optional: true").exits(0);
}

#[test]
fn an_absent_object_is_unknown_until_a_stand_in_gives_it() {
    let spec =
        "valuesFrom: [{kind: ConfigMap, name: v}, {kind: Secret, name: s, valuesKey: k, targetPath: db.password}]";
    let repo = Repo::new()
        .with_chart("needy", &config_map("shop/needy", "{host: {{ required \"no host\" .Values.host }}}"))
        .with("a.yaml", release("a", "echo", spec) + &release("b", "needy", spec))
        .with("../stand-in.yaml", config_map("shop/v", "{values.yaml: 'host: here'}"));
    let built = repo.build("").exits(0);
    assert_eq!(built.seen("a"), json!({"db": {"password": "unknown-db-password"}}));
    assert_eq!(built.release("b")["status"], "skipped");
    assert!(built.release("b")["message"].as_str().unwrap().contains("--stand-in"));
    assert_eq!(repo.build("--stand-in ../stand-in.yaml").resource("ConfigMap", "needy")["data"]["host"], "here");
}

#[test]
fn a_placeholder_breaks_no_schema() {
    let spec = "valuesFrom: [{kind: Secret, name: s, valuesKey: k, targetPath: port}]";
    let repo = Repo::new().with("charts/echo/values.schema.json", r#"{"properties": {"port": {"type": "integer"}}}"#);
    let built =
        repo.with("a.yaml", release("a", "echo", spec) + &release("b", "echo", "values: {port: x}")).build("").exits(1);
    assert_eq!(built.column("releases", "status"), ["rendered", "failed"]);
    built.diagnostic("error schema a.yaml:15");
}

#[test]
fn a_broken_values_file_is_located_in_its_own_file() {
    let repo = Repo::new()
        .with("kustomization.yaml", "resources: [a.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\nconfigMapGenerator: [{name: v, namespace: shop, files: [values.yaml]}]")
        .with("values.yaml", "a: 1\nb: c: d\n")
        .with("a.yaml", release("a", "echo", "valuesFrom: [{kind: ConfigMap, name: v}]"));
    repo.build("").exits(1).diagnostic("error values-from-invalid values.yaml:2");
}
