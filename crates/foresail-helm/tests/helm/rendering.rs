//! What a render gives besides the text that Helm prints.

use foresail_helm::{DeletePolicy, Entropy, HookEvent, Lookup, PrintOptions};
use foresail_yaml::Node;

use crate::{chart, context, header, printed, render, values};

fn app(template: &str) -> String {
    header("", "") + "-- templates/a.yaml --\n" + template + "\n"
}

#[test]
fn hooks_carry_their_settings() {
    let hook = |annotations| {
        render(&app(&format!("{{kind: Job, metadata: {{annotations: {{{annotations}}}}}}}")), "").unwrap()
    };
    let known = hook(
        "helm.sh/hook: 'Pre-Install, test-success', helm.sh/hook-weight: '-5', helm.sh/hook-delete-policy: hook-failed",
    );
    let [found] = &known.hooks[..] else { panic!("{known:?}") };
    assert_eq!(found.events, [HookEvent::PreInstall, HookEvent::Test]);
    assert_eq!((found.weight, &found.delete_policies[..]), (-5, &[DeletePolicy::HookFailed][..]));
    let unknown = hook("helm.sh/hook: crd-install");
    assert_eq!((unknown.hooks.len(), unknown.manifests.len(), unknown.warnings.len()), (0, 0, 1));
}

#[test]
fn printing_can_single_templates_out() {
    let rendered = render(&(app("a: 1") + "-- templates/b.yaml --\nb: 1\n"), "").unwrap();
    let only = |pattern: &str| {
        let mut options = PrintOptions::default();
        options.show_only = vec![pattern.into()];
        rendered.print(&options).ok()
    };
    assert_eq!(only("templates/b.*").as_deref(), Some("---\n# Source: app/templates/b.yaml\nb: 1\n\n"));
    assert_eq!(only("templates/c.yaml"), None);
}

#[test]
fn a_repeated_key_passes_and_is_noted_for_flux() {
    let refusal = |text| render(&app(text), "").unwrap().manifests[0].refusal.is_some();
    assert_eq!([refusal("a: 1\nb: 2"), refusal("a: 1\na: 2")], [false, true]);
}

#[test]
fn lookup_asks_the_cluster_and_is_noted() {
    struct Cluster;
    impl Lookup for Cluster {
        fn lookup(&self, _: &str, kind: &str, namespace: &str, name: &str) -> Result<Option<Node>, String> {
            Ok(Some(values(&format!("id: {kind}/{namespace}/{name}"))))
        }
    }
    let files = app(r#"a: {{ (lookup "v1" "Secret" "ns" "db").id }}"#);
    let mut context = context();
    let offline = render(&files, "").unwrap();
    assert!(offline.used_lookup && offline.manifests[0].node["a"].is_null());
    assert!(!render(&app("a: 1"), "").unwrap().used_lookup);
    context.lookup = Some(&Cluster);
    let online = foresail_helm::render(&chart(&files), &Node::null(), &context).unwrap();
    assert_eq!(online.manifests[0].node["a"].as_str(), Some("Secret/ns/db"));
}

#[test]
fn a_seeded_file_draws_the_same_whatever_other_files_draw() {
    let files = app("a: {{ randAlpha 20 }}") + "-- templates/b.yaml --\nb: {{ randAlpha (int .Values.count) }}\n";
    let drawn = |given, entropy| {
        let mut context = context();
        context.entropy = entropy;
        foresail_helm::render(&chart(&files), &values(given), &context).unwrap().manifests.remove(0).text
    };
    assert_eq!(drawn("count: 1", Entropy::Seeded(1)), drawn("count: 99", Entropy::Seeded(1)));
    assert_ne!(drawn("count: 1", Entropy::Seeded(1)), drawn("count: 1", Entropy::Seeded(2)));
    assert_ne!(drawn("count: 1", Entropy::System), drawn("count: 1", Entropy::System));
}

#[test]
fn a_draw_that_is_added_moves_none_under_another_key_or_of_another_function() {
    let drawn = |added: &str| {
        let kept = "{{- $id := uuidv4 }}\nid: {{ $id }}\na: {{ randAlpha 9 }}\nb: {{ randAlpha 9 }}{{ randAlpha 9 }}";
        let node = render(&app(&format!("data:\n{added}{kept}")), "").unwrap().manifests.remove(0).node;
        ["id", "a", "b"].map(|key| node[key].as_str().unwrap().to_owned())
    };
    let [_, a, b] = drawn("");
    assert!(!b.contains(&a) && b[..9] != b[9..], "{a} {b}");
    assert_eq!(drawn("new: {{ randAlpha 9 }}\n{{- $n := randInt 0 9 }}\n"), drawn(""));
}

#[test]
fn what_a_template_changes_is_gone_in_the_next_render() {
    let template = r#"a: {{ .Values.m.count }}{{ $_ := set .Values.m "count" 2 }} {{ .Chart.Name }}{{ $_ := set .Chart "Name" "b" }}"#;
    let chart = chart(&(app(template) + "-- values.yaml --\nm: {count: 1}"));
    for _ in 0..2 {
        assert!(printed(&foresail_helm::render(&chart, &Node::null(), &context()).unwrap()).ends_with("a: 1 app\n"));
    }
}

#[test]
fn a_byte_order_mark_and_crlf_read_like_a_clean_file() {
    let clean = app("a: {{ .Values.text | quote }}")
        + "-- values.yaml --\ntext: |\n  one\n  two\n-- .helmignore --\nb.yaml\n-- templates/b.yaml --\nb: 1\n";
    let windows = clean.replace('\n', "\r\n").replace(" --\r\n", " --\n\u{feff}");
    let nodes = |files| render(files, "").unwrap().manifests.into_iter().map(|each| each.node).collect::<Vec<_>>();
    assert_eq!(nodes(&windows), [values(r#"a: "one\ntwo\n""#)]);
    assert_eq!(nodes(&windows), nodes(&clean));
}
