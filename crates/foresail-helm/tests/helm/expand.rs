//! `expandValues` and `tval`.

use foresail_helm::{ErrorKind, effective_values, stock_values};
use foresail_tree::TreePath;
use foresail_yaml::Node;

use crate::{archive, chart, context, effective, failure, header, load, place, render, tree, values};

const OPT_IN: &str = "expandValues: true";

fn expanding(defaults: &str) -> String {
    header("", OPT_IN) + "-- values.yaml --\n" + defaults + "\n"
}

fn subchart(name: &str, more: &str, defaults: &str) -> String {
    header(&format!("charts/{name}/"), more) + &format!("-- charts/{name}/values.yaml --\n{defaults}\n")
}

fn text(node: &Node) -> &str {
    node.as_str().expect("it is text")
}

#[test]
fn references_chain_in_any_order() {
    for [a, b, c] in [["a", "b", "c"], ["c", "b", "a"], ["b", "c", "a"]] {
        let defaults = format!("{c}: '{{{{ tval \"{b}\" }}}}baz'\n{a}: foo\n{b}: '{{{{ tval \"{a}\" }}}}bar'");
        assert_eq!(text(&effective(&expanding(&defaults), "")[c]), "foobarbaz");
    }
}

#[test]
fn strings_in_lists_and_globals_are_expanded() {
    let defaults = r#"
global: {host: '{{ tval "hosts[1].name" }}'}
hosts: ['{{ tval "global.host" }}!', {name: '{{ .Release.Name }}.example'}]"#;
    let found = effective(&(expanding(defaults) + &subchart("sub", "", "")), "");
    assert_eq!(found["hosts"], values("hosts: [rel.example!, {name: rel.example}]")["hosts"]);
    assert_eq!(text(&found["sub"]["global"]["host"]), "rel.example");
}

#[test]
fn what_the_release_sets_is_expanded_and_feeds_the_defaults() {
    let found = effective(&expanding("{a: foo, b: '{{ tval \"a\" }}bar'}"), "a: '{{ .Release.Namespace }}'");
    assert_eq!(found, values("{a: ns, b: nsbar}"));
}

#[test]
fn values_holds_strings_unexpanded_and_output_is_not_expanded_again() {
    let defaults = r#"{a: '{{ 1 }}', b: '{{ .Values.a }}', c: '{{ "{{" }} 2 }}', d: '{{ tval "c" }}.'}"#;
    assert_eq!(effective(&expanding(defaults), ""), values("{a: '1', b: '{{ 1 }}', c: '{{ 2 }}', d: '{{ 2 }}.'}"));
}

#[test]
fn exactly_one_tval_keeps_the_type() {
    let defaults = r#"
from: {port: 80, list: [a, '{{ tval "from.port" }}']}
map: '{{ tval "from" }}'
through: '{{ tval "map.list[1]" }}'
spaced: '{{ tval "from.port" }} '
piped: '{{ tval "from.port" | toString }}'"#;
    let expected = "{from: &f {port: 80, list: [a, 80]}, map: *f, through: 80, spaced: '80 ', piped: '80'}";
    assert_eq!(effective(&expanding(defaults), ""), values(expected));
}

#[test]
fn a_value_sees_the_charts_objects_and_named_templates() {
    let defaults =
        r#"a: '{{ include "name" . }} {{ .Chart.Version }} {{ .Capabilities.KubeVersion }} {{ .Files.Get "f" }}'"#;
    let files =
        expanding(defaults) + "-- templates/_h.tpl --\n{{ define \"name\" }}{{ .Release.Name }}{{ end }}\n-- f --\nx";
    assert_eq!(text(&effective(&files, "")["a"]), "rel 1.0.0 v1.34.0 x");
}

#[test]
fn one_random_password_reaches_three_plain_subcharts() {
    let defaults = r#"
password: '{{ randAlphaNum 20 }}'
db: {auth: {password: '{{ tval "password" }}'}}
cache: {password: '{{ tval "password" }}'}
queue: {users: [{secret: '{{ tval "password" }}'}]}"#;
    let files = expanding(defaults) + &["db", "cache", "queue"].map(|name| subchart(name, "", "")).concat();
    let mut random = context();
    random.entropy = foresail_helm::Entropy::System;
    let found = effective_values(&chart(&files), &Node::null(), &random).unwrap();
    assert_eq!(text(&found["password"]).len(), 20);
    for copy in
        [&found["db"]["auth"]["password"], &found["cache"]["password"], &found["queue"]["users"].items()[0]["secret"]]
    {
        assert_eq!(copy, &found["password"]);
    }
}

#[test]
fn a_subchart_keeps_the_random_value_that_its_parent_read_before_mapping() {
    let files = expanding("copy: '{{ tval \"sub.password\" }}'")
        + "-- map.yaml --\nsub: {user: mapped}\n"
        + &subchart("sub", OPT_IN, "password: '{{ randAlphaNum 20 }}'");
    let mut random = context();
    random.entropy = foresail_helm::Entropy::System;
    let found = effective_values(&chart(&files), &Node::null(), &random).unwrap();
    assert_eq!(found["copy"], found["sub"]["password"]);
}

#[test]
fn two_releases_each_share_their_own_claim_between_subcharts() {
    let defaults =
        r#"{claim: '{{ .Release.Name }}-data', a: {claim: '{{ tval "claim" }}'}, b: {claim: '{{ tval "claim" }}'}}"#;
    let chart = chart(&(expanding(defaults) + &subchart("a", "", "") + &subchart("b", "", "")));
    for name in ["blue", "green"] {
        let mut context = context();
        context.release.name = name.into();
        let found = effective_values(&chart, &Node::null(), &context).unwrap();
        assert_eq!([text(&found["a"]["claim"]), text(&found["b"]["claim"])], [&format!("{name}-data"); 2]);
    }
}

#[test]
fn a_parent_sees_the_defaults_of_its_subcharts() {
    let defaults = r#"kibana: {url: 'http://{{ .Release.Name }}-elasticsearch:{{ tval "elasticsearch.port" }}'}"#;
    let files =
        expanding(defaults) + &subchart("kibana", "", "url: none") + &subchart("elasticsearch", "", "port: 9200");
    assert_eq!(text(&effective(&files, "")["kibana"]["url"]), "http://rel-elasticsearch:9200");
    assert_eq!(text(&effective(&files, "elasticsearch: {port: 1}")["kibana"]["url"]), "http://rel-elasticsearch:1");
}

#[test]
fn a_subchart_that_opts_in_behaves_alike_alone_and_under_a_plain_parent() {
    let defaults = r#"{a: foo, b: '{{ tval "a" }}bar'}"#;
    let given = r#"{a: '{{ .Release.Name }}', c: '{{ tval "b" }}'}"#;
    let alone = effective(&expanding(defaults), given);
    let parent = header("", "") + "-- values.yaml --\nown: '{{ kept }}'\n" + &subchart("sub", OPT_IN, defaults);
    let mut nested = effective(&parent, &format!("sub: {given}"));
    nested.entry("sub").make_map().remove("global");
    assert_eq!(alone, values("{a: rel, b: relbar, c: relbar}"));
    assert_eq!((&nested["sub"], text(&nested["own"])), (&alone, "{{ kept }}"));
}

#[test]
fn the_scope_is_the_outermost_chart_that_opts_in_at_or_below_the_setter() {
    let files =
        expanding("sub: {parent: &name '{{ .Chart.Name }}'}") + &subchart("sub", OPT_IN, "own: '{{ .Chart.Name }}'");
    let found = effective(&files, "sub: {release: '{{ .Chart.Name }}'}");
    assert_eq!(found["sub"], values("{global: {}, own: sub, parent: app, release: app}"));
}

#[test]
fn a_packaged_subchart_expands_once_for_each_alias() {
    let aliases = "dependencies: [{name: sub, version: 1.0.0, alias: one}, {name: sub, version: 1.0.0, alias: two}]";
    let mut files = tree(&header("", aliases));
    let packed = archive([
        ("sub/Chart.yaml", &b"{name: sub, version: 1.0.0, expandValues: true}"[..]),
        ("sub/values.yaml", b"name: '{{ .Chart.Name }}'"),
    ]);
    files.insert(TreePath::new("charts/sub-1.0.0.tgz").unwrap(), packed);
    let found = effective_values(&load(&files).unwrap(), &Node::null(), &context()).unwrap();
    assert_eq!([text(&found["one"]["name"]), text(&found["two"]["name"])], ["one", "two"]);
}

#[test]
fn the_defaults_of_a_plain_subchart_stay_as_typed_wherever_they_go() {
    let imports = "dependencies: [{name: sub, version: 1.0.0, import-values: [{child: alerts, parent: imported}]}]";
    let files = header("", &format!("{OPT_IN}\n{imports}"))
        + "-- values.yaml --\ncopy: '{{ tval \"sub.alerts.text\" }}'\n"
        + &subchart("sub", "", "alerts: {text: '{{ $labels.pod }}'}");
    let found = effective(&files, "");
    for place in [&found["sub"]["alerts"]["text"], &found["imported"]["text"], &found["copy"]] {
        assert_eq!(text(place), "{{ $labels.pod }}");
    }
}

#[test]
fn an_expanded_value_can_switch_a_subchart_off_and_its_faults_with_it() {
    let conditions = format!("{OPT_IN}\ndependencies: [{{name: sub, version: 1.0.0, condition: sub.enabled}}]");
    let files = header("", &conditions)
        + "-- values.yaml --\n{wanted: false, sub: {enabled: '{{ tval \"wanted\" }}'}}\n"
        + &subchart("sub", OPT_IN, "broken: '{{ tval \"absent\" }}'");
    assert_eq!(effective(&files, "")["sub"], values("enabled: false"));
    assert_eq!(failure(render(&files, "wanted: true")).0, "charts/sub/values.yaml:1");
}

#[test]
fn a_release_may_ask_for_its_own_values_to_be_expanded_on_any_chart() {
    let chart = chart(&(header("", "") + "-- values.yaml --\n{port: 80, alert: '{{ $value }}'}"));
    let given = values("url: 'web:{{ tval \"port\" }}'");
    let mut context = context();
    context.expand_release_values = true;
    let found = effective_values(&chart, &given, &context).unwrap();
    assert_eq!(found, values("{port: 80, alert: '{{ $value }}', url: 'web:80'}"));
}

#[test]
fn nothing_is_expanded_unasked_or_with_the_extensions_off() {
    let defaults = "a: '{{ 1 }}'";
    assert_eq!(effective(&(header("", "") + "-- values.yaml --\n" + defaults), ""), values(defaults));
    let mut stock = context();
    stock.extensions = false;
    stock.expand_release_values = true;
    assert_eq!(effective_values(&chart(&expanding(defaults)), &Node::null(), &stock).unwrap(), values(defaults));
}

#[test]
fn secret_and_literal_text_is_never_expanded() {
    let mut given = values("{secret: '{{ 1 }}', literal: '{{ 2 }}', hidden: {inner: '{{ 3 }}'}}");
    given.entry("secret").set_mask("***");
    given.entry("hidden").set_mask("***");
    given.entry("literal").add_note(foresail_yaml::Note::Literal);
    let defaults = r#"{a: '{{ tval "secret" }}', b: '{{ tval "literal" }}.', c: '{{ tval "hidden.inner" }}'}"#;
    let found = effective_values(&chart(&expanding(defaults)), &given, &context()).unwrap();
    assert_eq!(
        ["secret", "literal", "a", "b", "c"].map(|key| text(&found[key])),
        ["{{ 1 }}", "{{ 2 }}", "{{ 1 }}", "{{ 2 }}.", "{{ 3 }}"]
    );
    assert_eq!(["a", "b", "c"].map(|key| found[key].mask()), [Some("***"), None, Some("***")]);
}

#[test]
fn an_expanded_value_knows_its_line_and_its_chain() {
    let found = effective(&expanding("a: foo\nb: '{{ tval \"a\" }}bar'\nc: '{{ tval \"b\" }}baz'"), "");
    assert_eq!(place(found["c"].origin.as_ref()), "values.yaml:3");
    assert_eq!(
        found["c"].notes(),
        ["expanded from `{{ tval \"b\" }}baz`", "tval b → a"].map(|how| foresail_yaml::Note::Computed(how.into()))
    );
}

#[test]
fn errors_name_the_file_the_line_and_the_chain() {
    let chain = "a: '{{ tval \"b\" }}'\nb: '{{ tval \"c\" }}'\nreplicas: 1";
    for (given, expected) in [
        (
            "\nc: '{{ tval \"a\" }}'",
            ("values.yaml:1", "expanding a → b → c → a: the values refer to each other in a cycle"),
        ),
        (
            "\nc: '{{ tval \"replicsa\" }}'",
            ("release.yaml:2", "expanding a → b → c: tval finds no value at `replicsa` (did you mean `replicas`?)"),
        ),
        ("c: |\n  text\n  {{ nosuch }}", ("release.yaml:3", "expanding a → b → c: function \"nosuch\" not defined")),
        ("c: '{{ fail \"no\" }}'", ("release.yaml:1", "expanding a → b → c: no")),
        ("c: {d: '{{ tval \"c\" }}'}", ("release.yaml:1", "expanding a → b → c.d → c.d: the values refer")),
    ] {
        let (place, message) = failure(render(&expanding(chain), given));
        assert!(place == expected.0 && message.starts_with(expected.1), "{given}: {place}: {message}");
    }
}

#[test]
fn tval_is_no_function_of_ordinary_templates() {
    let error = render(&(expanding("a: 1") + "-- templates/a.yaml --\n{{ tval \"a\" }}"), "").unwrap_err();
    assert_eq!(error.kind(), &ErrorKind::Template);
}

#[test]
fn a_global_that_only_a_subchart_expands_cannot_be_exported() {
    let chart = chart(&(header("", "") + &subchart("sub", OPT_IN, "")));
    let given = values("global: {name: '{{ .Chart.Name }}'}");
    let found = effective_values(&chart, &given, &context()).unwrap();
    assert_eq!([text(&found["global"]["name"]), text(&found["sub"]["global"]["name"])], ["{{ .Chart.Name }}", "sub"]);
    assert!(failure(stock_values(&chart, &given, &context())).1.contains("`sub.global.name`"));
}
