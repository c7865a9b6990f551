//! Ingresses and network policies.

use std::net::IpAddr;

use super::container::PROTOCOLS;
use super::{metadata, service};
use crate::field::Field;
use crate::form;

pub(super) fn ingress(ingress: Field) {
    let spec = ingress.get("spec");
    if spec.get("rules").is_zero() && spec.get("defaultBackend").is_unset() {
        spec.lacks("needs `rules` or a `defaultBackend`");
    }
    spec.with("defaultBackend", backend);
    let class = spec.get("ingressClassName").not_empty().is(form::SUBDOMAIN);
    let annotation = ingress.at("metadata.annotations").get("kubernetes.io/ingress.class");
    if annotation.is_set() && class.text().is_some_and(|class| annotation.differs(class)) {
        annotation.must("equal `spec.ingressClassName`");
    }
    spec.each("tls", |tls| {
        tls.get("hosts").all_are(form::WILDCARD_HOST);
        tls.get("secretName").is(form::SUBDOMAIN);
    });
    spec.each("rules", |rule| {
        let host = rule.get("host").is(form::WILDCARD_HOST);
        if host.text().is_some_and(form::IP.fits) {
            host.must("be a name, not an IP address");
        }
        rule.with("http", |http| {
            http.get("paths").required();
            http.each("paths", path);
        });
    });
}

fn path(entry: Field) {
    let path_type = entry.get("pathType").present().one_of(&["Exact", "Prefix", "ImplementationSpecific"]);
    let path = entry.get("path").is(form::ABSOLUTE_PATH);
    if matches!(path_type.text(), Some("Exact" | "Prefix")) {
        let is_unclean = |text: &str| {
            ["//", "/./", "/../", "%2f", "%2F"].iter().any(|part| text.contains(part))
                || ["/.", "/.."].iter().any(|end| text.ends_with(end))
        };
        if path.required().text().is_some_and(is_unclean) {
            path.must("hold no `//`, `.`, `..` or escaped slash");
        }
    }
    backend(entry.get("backend"));
}

fn backend(backend: Field) {
    backend.exactly_one(&["service", "resource"]);
    backend.with("resource", typed_reference);
    backend.with("service", |service| {
        service.get("name").required().is(service::name_form(service));
        let name = service.at("port.name").is(form::PORT_NAME);
        let number = service.at("port.number").between(0, 65535);
        if name.is_filled() {
            number.forbidden("together with `name`");
        } else if name.is_zero() && number.is_zero() {
            service.get("port").lacks("needs a `name` or a `number`");
        }
    });
}

fn typed_reference(reference: Field) {
    reference.get("apiGroup").not_empty().is(form::SUBDOMAIN);
    reference.get("kind").required().is(form::PATH_SEGMENT);
    reference.get("name").required().is(form::PATH_SEGMENT);
}

pub(super) fn ingress_class(class: Field) {
    let spec = class.get("spec");
    spec.get("controller").required().max_length(250).is(form::DOMAIN_PATH);
    spec.with("parameters", |parameters| {
        typed_reference(parameters);
        let namespace = parameters.get("namespace");
        match parameters.get("scope").one_of(&["Cluster", "Namespace"]).text() {
            Some("Namespace") => _ = namespace.required().is(form::DNS_LABEL),
            Some("Cluster") => namespace.absent("unless `scope` is `Namespace`"),
            _ => {}
        }
    });
}

pub(super) fn policy(policy: Field) {
    let spec = policy.get("spec");
    metadata::selector(spec.get("podSelector"));
    spec.get("policyTypes").max_items(2).all_of(&["Ingress", "Egress"]);
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        spec.each(direction, |rule| {
            rule.each("ports", policy_port);
            rule.each(peers, peer);
        });
    }
}

fn policy_port(entry: Field) {
    entry.get("protocol").one_of(PROTOCOLS);
    let port = entry.get("port").port_or_name();
    let end = entry.get("endPort");
    match port.int() {
        Some(_) => _ = port.up_to(end.port()),
        None if !port.is_unknown() => end.absent("unless `port` is a number"),
        None => {}
    }
}

fn peer(peer: Field) {
    if peer.is_zero() {
        peer.lacks("needs `podSelector`, `namespaceSelector` or `ipBlock`");
    }
    for selector in ["podSelector", "namespaceSelector"] {
        peer.with(selector, metadata::selector);
        peer.at_most_one(&["ipBlock", selector]);
    }
    peer.with("ipBlock", |block| {
        let whole = block.get("cidr").required().is(form::CIDR).text().and_then(form::cidr);
        for exception in block.get("except").all_are(form::CIDR).items() {
            if whole
                .zip(exception.text().and_then(form::cidr))
                .is_some_and(|(whole, part)| !is_strictly_within(part, whole))
            {
                exception.must("be a smaller range within `cidr`");
            }
        }
    });
}

fn is_strictly_within((part, part_bits): (IpAddr, u32), (whole, whole_bits): (IpAddr, u32)) -> bool {
    let shared_bits = match (part, whole) {
        (IpAddr::V4(part), IpAddr::V4(whole)) => (part.to_bits() ^ whole.to_bits()).leading_zeros(),
        (IpAddr::V6(part), IpAddr::V6(whole)) => (part.to_bits() ^ whole.to_bits()).leading_zeros(),
        _ => return false,
    };
    part_bits > whole_bits && shared_bits >= whole_bits
}
