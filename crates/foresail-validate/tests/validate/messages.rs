use foresail_validate::{Cluster, MAX_FAULTS, Method, Request, Versions};

use crate::support::{deployment, object, said};

const APP: &str = "`spec.template.spec.containers[name=app]";

fn on(minor: u64, request: &Request) -> Vec<String> {
    said(&Cluster::empty(Versions::only(minor)), request).iter().map(|line| line.replace(APP, "`app")).collect()
}

#[test]
fn a_fault_says_what_was_meant() {
    let cases = [
        (
            "imagePullPolicy: always",
            "`app.imagePullPolicy` is `always`, and must be `Always`, `IfNotPresent` or `Never` (meant: Always)",
        ),
        ("comand: [a]", "there is no field `app.comand` (meant: command)"),
        (
            "securityContext: {fsGroup: 1}",
            "there is no field `app.securityContext.fsGroup` (it belongs in `spec.template.spec.securityContext`)",
        ),
        ("limits: {cpu: 1}", "there is no field `app.limits` (it belongs in `app.resources`)"),
        ("env: [{name: A, value: 1}]", "`app.env[name=A].value` is `1`, and must be text (quote it)"),
        ("env: [{name: A}, {name: A}]", "`app.env` has the `name` `A` twice"),
        (
            "ports: [{containerPort: '80'}]",
            "`app.ports[0].containerPort` is `80`, and must be a whole number (leave out the quotes)",
        ),
        ("ports: [{containerport: 80}]", "there is no field `app.ports[0].containerport` (meant: containerPort)"),
        (
            "resources: {limits: {memory: 1GB}}",
            "`app.resources.limits.memory` is `1GB`, and must be a quantity such as `500m` or `1Gi`",
        ),
        (
            "resources: {limits: {cpu: 1}, requests: {cpu: 1500m}}",
            "`app.resources.requests.cpu` is `1500m`, and must be at most `app.resources.limits.cpu`, which is `1`",
        ),
    ];
    for (container, expected) in cases {
        assert_eq!(on(34, &Request::apply(&deployment(container))), [expected]);
    }
}

#[test]
fn the_method_decides_about_unknown_fields_and_repeated_keys() {
    let object = deployment("colour: red, env: [{name: A}, {name: A}]");
    let by = |method| on(34, &Request { method, ..Request::apply(&object) });
    assert_eq!(by(Method::Apply), ["there is no field `app.colour`", "`app.env` has the `name` `A` twice"]);
    assert_eq!(
        by(Method::TypedApply),
        ["Dropped: there is no field `app.colour`", "`app.env` has the `name` `A` twice"]
    );
    assert_eq!(by(Method::Create), ["Dropped: there is no field `app.colour`"]);
}

#[test]
fn a_field_is_judged_by_the_version() {
    let object = deployment("restartPolicyRules: []");
    let request = Request::apply(&object);
    assert_eq!(on(33, &request), ["`app.restartPolicyRules` came with Kubernetes 1.34, and this is Kubernetes 1.33"]);
    assert_eq!(on(34, &request), [""; 0]);
    assert_eq!(said(&Cluster::empty(Versions::ANY), &request), [""; 0]);
    assert_eq!(on(40, &Request::apply(&deployment("future: 1"))), ["MayBeRefused: there is no field `app.future`"]);
}

#[test]
fn an_older_server_leaves_a_stateful_sets_pods_to_its_controller() {
    let mut object = deployment("ports: [{containerPort: 70000}]");
    *object.entry("kind") = "StatefulSet".into();
    let fault = "`app.ports[0].containerPort` is `70000`, and must be from 1 to 65535";
    assert_eq!(on(33, &Request::apply(&object)), [format!("PodsRefused: {fault}")]);
    assert_eq!(on(34, &Request::apply(&object)), [fault]);
}

#[test]
fn a_part_of_an_object_is_judged_only_by_its_fields_and_types() {
    let part = |replicas| {
        object(&format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: a}}, spec: {{replicas: {replicas}}}}}"
        ))
    };
    assert_eq!(on(34, &Request { is_partial: true, ..Request::apply(&part("2")) }), [""; 0]);
    assert_eq!(on(34, &Request { is_partial: true, ..Request::apply(&part("two")) }).len(), 1);
}

#[test]
fn only_a_kind_with_namespaces_needs_one() {
    let with_none = |kind| {
        let object = object(&format!("{{apiVersion: v1, kind: {kind}, metadata: {{name: a}}}}"));
        on(34, &Request { default_namespace: None, ..Request::apply(&object) })
    };
    assert_eq!(with_none("ConfigMap"), ["it has no namespace"]);
    assert_eq!(with_none("Namespace"), [""; 0]);
}

#[test]
fn data_has_a_limit_and_so_have_the_faults() {
    let mut map = object("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    *map.entry("data").entry("a") = "a".repeat(1 << 20).into();
    assert_eq!(on(34, &Request::apply(&map)), [""; 0]);
    *map.entry("data").entry("b") = "b".into();
    assert_eq!(on(34, &Request::apply(&map)), ["the object has 1048577 bytes of data, and may have 1 MiB"]);
    (0..1000).for_each(|number| *map.entry("data").entry(&number.to_string()) = true.into());
    assert_eq!(on(34, &Request::apply(&map)).len(), MAX_FAULTS);
}
