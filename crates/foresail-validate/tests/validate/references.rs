use foresail_validate::references::{Inventory, Lookup, Reference};

use crate::support::{Placeholders, deployment, documents, object};

const CLUSTER: &str = "
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: red}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: scripts-5g7h8k9m2b}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login-1}}
---
{apiVersion: v1, kind: Secret, metadata: {name: tokens}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: a}, spec: {target: {name: token}}}
---
{apiVersion: v1, kind: Service, metadata: {name: cart}, spec: {ports: [{name: http, port: 80}]}}
";

fn lookups(object: &foresail_yaml::Node) -> Vec<Lookup> {
    let cluster = documents(CLUSTER);
    let inventory = Inventory::new(cluster.iter().map(|object| (object, "shop")), &Placeholders);
    Reference::all_in(object, "shop").iter().map(|reference| inventory.find(reference)).collect()
}

#[test]
fn a_pods_references_are_found_or_have_a_near_name() {
    let near = |name: &str| Some(name.to_owned());
    let cases = [
        ("configMapKeyRef: {name: settings, key: colour}", Lookup::Found),
        ("configMapKeyRef: {name: settings, key: color}", Lookup::NoPart(near("colour"))),
        ("configMapKeyRef: {name: setings, key: a}", Lookup::NoTarget(near("settings"))),
        ("configMapKeyRef: {name: scripts, key: a}", Lookup::NoTarget(near("scripts-5g7h8k9m2b"))),
        ("configMapKeyRef: {name: unknown-name, key: a}", Lookup::Undecided),
        ("secretKeyRef: {name: login-2, key: a}", Lookup::NoTarget(None)),
        ("secretKeyRef: {name: login-1, key: a}", Lookup::Undecided),
        ("secretKeyRef: {name: token, key: a}", Lookup::Undecided),
    ];
    for (source, expected) in cases {
        assert_eq!(
            lookups(&deployment(&format!("env: [{{name: A, valueFrom: {{{source}}}}}]"))),
            [expected],
            "{source}"
        );
    }
    assert_eq!(lookups(&deployment("envFrom: [{secretRef: {name: none, optional: true}}]")), []);
}

#[test]
fn a_route_and_an_ingress_name_a_services_port() {
    let route = object(
        "{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, spec: {rules: [{backendRefs:
          [{name: cart, port: 80}, {name: cart, port: 8080}, {name: cart, namespace: other}, {group: a.example, name: b}]}]}}",
    );
    assert_eq!(lookups(&route), [Lookup::Found, Lookup::NoPart(Some("80".into())), Lookup::NoTarget(None)]);
    let ingress = object(
        "{apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {defaultBackend: {service: {name: cart, port: {name: web}}}}}",
    );
    assert_eq!(lookups(&ingress), [Lookup::NoPart(Some("http".into()))]);
}
