use foresail_diff::{Change, ChangeKind, Field};
use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;
use foresail_yaml::{Map, Node};
use proptest::prelude::*;
use serde_json::Value;

use crate::fleet::{Fleet, deployment, object, release};

fn shown(fields: &[Field]) -> Vec<String> {
    fields
        .iter()
        .map(|field| format!("{}: {} → {}", field.path.replace("spec.template.spec.", ""), field.old, field.new))
        .collect()
}

#[track_caller]
fn fields_of(objects: &str) -> Vec<String> {
    shown(&Fleet::of(objects).change().resources[0].fields)
}

#[test]
fn list_items_pair_by_merge_key_or_name() {
    assert_eq!(
        fields_of(&deployment("env: [«→{name: A, value: a}, »{name: B, value: «b→c»}]")),
        [
            r#"containers[name=app].env[name=A]: null → {"name":"A","value":"a"}"#,
            r#"containers[name=app].env[name=B].value: "b" → "c""#
        ]
    );
    assert_eq!(
        fields_of(&deployment("volumeMounts: [{mountPath: /a, name: «x→z»}]")),
        [r#"containers[name=app].volumeMounts[mountPath=/a].name: "x" → "z""#]
    );
    assert_eq!(fields_of(&deployment("args: [a, «→b, »c, d]")), [r#"containers[name=app].args[1]: null → "b""#]);
    assert_eq!(
        fields_of(&deployment(
            "ports: [{containerPort: 53, name: tcp}, {containerPort: 53, name: udp, protocol: «TCP→UDP»}]"
        )),
        [r#"containers[name=app].ports[name=udp].protocol: "TCP" → "UDP""#]
    );
}

#[test]
fn order_counts_only_where_it_means_something() {
    assert!(Fleet::of(&deployment("env: [«{name: A}, {name: B}→{name: B}, {name: A}»]")).diff().changes.is_empty());
    let init = object(
        "Deployment",
        "spec: {template: {spec: {initContainers: [«{name: a}, {name: b}→{name: b}, {name: a}»]}}}",
    );
    assert_eq!(fields_of(&init), [r#"initContainers: ["a","b"] → ["b","a"]"#]);
}

#[test]
fn spelling_is_no_change_but_a_type_is() {
    assert!(
        Fleet::of(&object("ConfigMap", "data: {«a: x, b: z→'b': \"z\", a: x»}«→\nbinaryData: null»"))
            .diff()
            .changes
            .is_empty()
    );
    assert_eq!(fields_of(&object("Service", "spec: {port: «80→'80'»}")), [r#"spec.port: 80 → "80""#]);
    assert_eq!(fields_of(&object("Service", "«→  labels: {a.b/c: d}»")), [r#"metadata.labels["a.b/c"]: null → "d""#]);
}

#[test]
fn a_null_in_values_is_a_value() {
    let change = Fleet::release("values: {a: 1«→, b: null»}", "").change();
    assert_eq!((change.values[0].path.as_str(), change.values[0].change), ("b", ChangeKind::Added));
}

#[test]
fn a_helm_release_is_its_own_change() {
    let change = Fleet::release("timeout: «1m→2m»", "").change();
    assert_eq!(
        (change.kind.as_str(), shown(&change.spec)),
        ("HelmRelease", vec![r#"spec.timeout: "1m" → "2m""#.to_owned()])
    );
}

#[test]
fn a_generated_name_that_gets_a_new_hash_is_one_change() {
    let generator = "configMapGenerator: [{name: web, literals: [a=«1→2»], options: {immutable: true}}]";
    let change = Fleet::of("").with("apps/kustomization.yaml", generator).change();
    let paths: Vec<&str> =
        change.resources.iter().flat_map(|resource| &resource.fields).map(|field| field.path.as_str()).collect();
    assert_eq!(paths, ["data.a", "metadata.name"]);
    assert_eq!(change.risks, []);
}

#[test]
fn a_secret_shows_which_keys_change_and_no_more() {
    let secret = object("Secret", "stringData: {«old: hunter1→new: hunter2», same: hunter3, rotated: hunter«4→55»}");
    assert_eq!(
        fields_of(&secret),
        [r#"stringData.new: null → "***""#, r#"stringData.old: "***" → null"#, r#"stringData.rotated: "***" → "***""#]
    );
}

#[test]
fn nothing_made_from_a_secret_is_kept() {
    let template = [
        deployment(
            "image: r/{{ .Values.word }}:1\n        env: [{name: {{ .Values.word | upper }}, value: {{ .Values.word | b64enc }}}]",
        ),
        object("ConfigMap", "data:\n  ini: |\n    level={{ .Values.level }}\n    password={{ .Values.word }}"),
        object("ClusterRole", "rules: [{apiGroups: [''], resources: [{{ .Values.word }}], verbs: [get]}]"),
        object("StatefulSet", "spec: {serviceName: {{ .Values.word }}}"),
    ];
    let objects = release("valuesFrom: [{kind: Secret, name: web}]\nvalues: {level: «1→2»}")
        + &object("Secret", "stringData: {values.yaml: 'word: «hunterone→huntertwo»'}");
    let diff = Fleet::of(&objects).with_chart("1.0.0", &template.concat()).diff();
    let json = serde_json::to_string(&diff).unwrap();
    assert!(!json.to_lowercase().contains("hunter") && !json.contains("aHVudGVy"), "{json}");
    let text = &diff.changes[0].resources.iter().find(|resource| resource.kind == "ConfigMap").unwrap().fields[0];
    assert_eq!((&text.new, text.secret), (&Value::from("level=2\npassword=***\n"), true));
}

#[test]
fn images_pair_by_place_then_by_repository() {
    let pods = "spec: {containers: [{name: a, image: 'r:5000/a:«1→2»'}, {name: «b→c», image: 'b:«1→2»'}«→, {name: d, image: d}»]}";
    let images = Fleet::of(&object("Pod", pods)).change().images;
    let pairs: Vec<_> = images.iter().map(|image| (image.old.as_deref(), image.new.as_deref())).collect();
    assert_eq!(pairs, [(None, Some("d")), (Some("b:1"), Some("b:2")), (Some("r:5000/a:1"), Some("r:5000/a:2"))]);
    assert_eq!(images[2].retagged(), Some(("r:5000/a", "1", "2")));
}

fn tree() -> impl Strategy<Value = Node> {
    prop_oneof![(0..3_i64).prop_map(Node::from), "[ab]".prop_map(Node::from)].prop_recursive(3, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Node::from),
            prop::collection::btree_map("name|a|b\\.c", inner, 0..3)
                .prop_map(|map| map.into_iter().collect::<Map>().into()),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn every_difference_is_found_and_each_path_leads_to_its_value(old in tree(), new in tree()) {
        let [old, new] = [old, new].map(|spec| [Node::from(Map::from_iter([("spec", spec)]))]);
        let key = ObjectKey::new(Kind::Kustomization, ObjectId::new("a", "b"));
        let change = Change::between(".", &key, Some(&old), Some(&new));
        prop_assert_eq!(change.is_some(), old != new);
        let fields = change.iter().flat_map(|change| &change.resources).flat_map(|resource| &resource.fields);
        for field in fields.filter(|field| field.change != ChangeKind::Removed && !field.reordered) {
            prop_assert_eq!(&serde_json::to_value(new[0].at(&field.path.parse().unwrap())).unwrap(), &field.new);
        }
    }
}
