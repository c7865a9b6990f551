use foresail_validate::{Cluster, Method, Request, Versions};
use foresail_yaml::Node;

use crate::support::{Placeholders, cluster, definition, line, object, said};

fn with_spec(schema: &str) -> Node {
    definition("Probe", &object(&format!("{{type: object, properties: {{spec: {schema}}}}}")))
}

fn probe(spec: &str) -> Node {
    object(&format!("{{apiVersion: t.example/v1, kind: Probe, metadata: {{name: a}}, spec: {spec}}}"))
}

fn under_rule(rule: &str, spec: &str) -> Vec<String> {
    let schema = format!(
        "{{type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-validations: [{{rule: \"{rule}\"}}]}}"
    );
    said(
        &cluster(Versions::ANY, &[with_spec(&schema)]),
        &Request { unknowns: &Placeholders, ..Request::apply(&probe(spec)) },
    )
}

#[test]
fn a_rule_that_runs_away_stops_at_the_budget() {
    let doubling = |start: &str, step: &str| format!("size({start}{}) > 0", format!(".map(x, {step})").repeat(26));
    let rules = [
        "lists.range(9999).all(a, lists.range(9999).all(b, lists.range(9999).size() > 0))".to_owned(),
        doubling("['aaaaaaaaaaaaaaaa']", "x + x"),
        doubling("[[1]]", "[x, x]"),
        doubling("['aaaa']", "x.replace('a', x)"),
    ];
    for rule in rules {
        // Unoptimised, each level of an expression takes tens of kilobytes of stack.
        let thread = std::thread::Builder::new().stack_size(64 << 20).spawn(move || under_rule(&rule, "{}"));
        let said = thread.unwrap().join().unwrap();
        assert!(
            said.len() == 1 && said[0].starts_with("Undecided: a rule for `spec` costs more than the budget"),
            "{said:?}"
        );
    }
}

#[test]
fn a_rule_that_cannot_be_evaluated_refuses_nothing() {
    let deep = format!("{}false{}", "(".repeat(500), ")".repeat(500));
    let long = format!("1{} == 0", " + 1".repeat(3000));
    let chain = format!("self{} == 0", ".a".repeat(7000));
    for rule in ["self.future()", "self.a +", "1", &deep, &long, &chain] {
        let said = under_rule(rule, "{}");
        assert!(said.len() == 1 && said[0].starts_with("Undecided: "), "{said:?}");
    }
}

#[test]
fn a_placeholder_silences_only_the_rules_that_look_at_it() {
    let spec = "{host: unknown-host, size: 9, hosts: [unknown-host]}";
    for rule in [
        "self.host == 'a'",
        "'a' == self.host",
        "size(self.host) < 3",
        "'a' in self.hosts",
        "self.hosts == ['a']",
        "has(self.host.a)",
    ] {
        assert_eq!(under_rule(rule, spec), [""; 0], "{rule}");
    }
    assert_eq!(
        under_rule("has(self.host) && self.size < 5", spec),
        ["`spec` breaks a rule of its CRD: `has(self.host) && self.size < 5`"]
    );
}

#[test]
fn a_rule_blames_its_field_and_quotes_nothing_secret() {
    let cluster = cluster(
        Versions::ANY,
        &[with_spec(
            "{type: object, properties: {a: {type: string}},
              x-kubernetes-validations: [{rule: 'false', fieldPath: .a, message: bad, messageExpression: \"'bad: ' + self.a\"}]}",
        )],
    );
    let mut object = probe("{a: hunter2}");
    assert_eq!(said(&cluster, &Request::apply(&object)), ["`spec.a` breaks a rule of its CRD: bad: hunter2"]);
    object.entry("spec").entry("a").set_mask("***");
    assert_eq!(said(&cluster, &Request::apply(&object)), ["`spec.a` breaks a rule of its CRD: bad"]);
}

#[test]
fn of_two_crds_for_one_kind_either_may_be_the_clusters() {
    let cluster =
        cluster(Versions::ANY, &[with_spec("{type: string, enum: [a]}"), with_spec("{type: string, enum: [a, b]}")]);
    assert_eq!(said(&cluster, &Request::apply(&probe("b"))), [""; 0]);
    assert_eq!(said(&cluster, &Request::apply(&probe("c"))).len(), 1);
}

#[test]
fn a_version_must_be_served_and_a_kind_need_not_be_known() {
    let cluster = cluster(Versions::ANY, &[with_spec("{type: string}")]);
    let mut object = probe("a");
    *object.entry("apiVersion") = "t.example/v2".into();
    assert_eq!(
        said(&cluster, &Request::apply(&object)),
        ["its CRD doesn't serve this kind as `t.example/v2` (use the version `v1`)"]
    );
    *object.entry("kind") = "Other".into();
    let answer = cluster.create(&Request::apply(&object));
    assert!(!answer.had_schema && answer.faults.is_empty());
}

#[test]
fn only_a_plain_create_drops_a_null() {
    let cluster = cluster(Versions::ANY, &[with_spec("{type: object, properties: {a: {type: string}}}")]);
    let object = probe("{a: null}");
    assert_eq!(
        said(&cluster, &Request::apply(&object)),
        ["`spec.a` is null, and must be text (give it a value, or leave it out)"]
    );
    assert_eq!(said(&cluster, &Request { method: Method::Create, ..Request::apply(&object) }), [""; 0]);
}

#[test]
fn an_update_may_keep_a_value_that_is_no_longer_allowed() {
    let cluster =
        cluster(Versions::ANY, &[with_spec("{type: object, additionalProperties: {type: integer, maximum: 5}}")]);
    let faults = cluster.update(&probe("{a: 9, b: 1}"), &Request::apply(&probe("{a: 9, b: 7}"))).faults;
    assert_eq!(faults.iter().map(line).collect::<Vec<_>>(), ["`spec.b` is `7`, and must be at most 5"]);
}

#[test]
fn flux_has_its_own_crds_by_version() {
    let under = |minor, api: &str, spec: &str| {
        let object = object(&format!("{{apiVersion: {api}, metadata: {{name: a}}, spec: {spec}}}"));
        said(&Cluster::empty(Versions::ANY).with_flux(minor), &Request::apply(&object))
    };
    let alert = "notification.toolkit.fluxcd.io/v1, kind: Alert";
    assert!(
        under(Some(8), alert, "{}")[0]
            .starts_with("Flux 2.8 doesn't serve this kind as `notification.toolkit.fluxcd.io/v1`")
    );
    assert_eq!(under(None, alert, "{eventSources: [], providerRef: {name: a}}"), [""; 0]);
    let release = "helm.toolkit.fluxcd.io/v2, kind: HelmRelease";
    let spec = "{interval: 5m, chartRef: {kind: OCIRepository, name: a}, postRenderStrategy: separate}";
    assert_eq!(under(Some(8), release, spec), ["`spec.postRenderStrategy` came with Flux 2.9, and this is Flux 2.8"]);
    assert_eq!(under(None, release, spec), [""; 0]);
    assert_eq!(
        under(None, release, "{interval: 5m}"),
        ["`spec` breaks a rule of its CRD: either chart or chartRef must be set"]
    );
}
