//! Services and their endpoints.

use std::collections::HashSet;

use super::container::PROTOCOLS;
use super::metadata;
use crate::field::Field;
use crate::form::{self, Form};

const REACHABLE_IP: Form = Form {
    fits: |text| {
        let is_link_local = |address| match address {
            std::net::IpAddr::V4(address) => address.is_link_local(),
            std::net::IpAddr::V6(address) => address.is_unicast_link_local(),
        };
        form::ip(text)
            .is_some_and(|address| !address.is_unspecified() && !address.is_loopback() && !is_link_local(address))
    },
    rule: "be an IP address that is not unspecified, loopback or link-local",
};

/// A Service's name may start with a digit since 1.36.
pub(super) fn name_form(field: Field) -> Form {
    if field.versions().before(36) { form::LETTER_LABEL } else { form::DNS_LABEL }
}

pub(super) fn service(service: Field) {
    let name = service.at("metadata.name");
    if name.text().is_some_and(form::DNS_LABEL.fits) {
        name.is(name_form(name));
    }
    let spec = service.get("spec");
    let of_type = spec.get("type").one_of(&["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]);
    metadata::labels(spec.get("selector"));
    ports(spec);
    addresses(spec);
    spec.get("sessionAffinity").one_of(&["None", "ClientIP"]);
    spec.at("sessionAffinityConfig.clientIP.timeoutSeconds").between(1, 86400);
    spec.get("internalTrafficPolicy").one_of(&["Cluster", "Local"]);
    let external = spec.get("externalTrafficPolicy").one_of(&["", "Cluster", "Local"]);
    if of_type.equals("ExternalName") || (of_type.equals("ClusterIP") && spec.get("externalIPs").is_zero()) {
        external.forbidden("in a Service that can't be reached from outside");
    }
    if of_type.differs("LoadBalancer") || external.differs("Local") {
        spec.get("healthCheckNodePort").forbidden("except in a `LoadBalancer` with `externalTrafficPolicy: Local`");
    }
    spec.get("healthCheckNodePort").between(0, 65535);
    if spec.versions().since(31) {
        let later = ["PreferClose", "PreferSameZone", "PreferSameNode"];
        spec.get("trafficDistribution").one_of(if spec.versions().before(34) { &later[..1] } else { &later });
    }
    if of_type.differs("LoadBalancer") {
        let when = "unless `type` is `LoadBalancer`";
        spec.get("loadBalancerSourceRanges").forbidden(when);
        spec.get("loadBalancerClass").absent(when);
        spec.get("allocateLoadBalancerNodePorts").absent(when);
        service.at("metadata.annotations").get("service.beta.kubernetes.io/load-balancer-source-ranges").absent(when);
    }
    spec.get("loadBalancerClass").not_empty().is(form::LABEL_KEY);
    spec.get("loadBalancerSourceRanges").all_are(Form { fits: |text| (form::CIDR.fits)(text.trim()), ..form::CIDR });
}

fn ports(spec: Field) {
    let ports = spec.get("ports").distinct_by("name");
    let first_ip = spec.get("clusterIPs").items().next();
    let is_headless = !spec.get("clusterIP").differs("None") || first_ip.is_some_and(|ip| !ip.differs("None"));
    if !is_headless && spec.get("type").differs("ExternalName") {
        ports.required();
    }
    let mut taken = HashSet::new();
    spec.each("ports", |port| {
        let name = port.get("name").is(form::DNS_LABEL);
        if ports.node.items().len() > 1 && name.is_zero() {
            name.lacks("is required when there are several ports");
        }
        port.get("protocol").one_of(PROTOCOLS);
        port.get("appProtocol").not_empty().is(form::LABEL_KEY);
        let number = port.get("port").present().port();
        // Its default is the port, which needs no second fault.
        if port.node["targetPort"] != *number.node {
            port.get("targetPort").port_or_name();
        }
        let node_port = port.get("nodePort");
        if node_port.int().is_some_and(|number| number > 65535) {
            node_port.port();
        }
        if spec.get("type").equals("ClusterIP") {
            node_port.forbidden("when `type` is `ClusterIP`");
        }
        for (field, value) in [("port", number), ("nodePort", node_port)] {
            if value.is_filled() && !taken.insert((field, value.int(), port.node["protocol"].as_str())) {
                value.refuse(format!("repeats {}", value.quoted()));
            }
        }
    });
}

fn addresses(spec: Field) {
    const CLUSTER_IP: Form =
        Form { fits: |text| text == "None" || (form::IP.fits)(text), rule: "be an IP address or `None`" };
    const HOST: Form =
        Form { fits: |text| (form::SUBDOMAIN.fits)(text.strip_suffix('.').unwrap_or(text)), ..form::SUBDOMAIN };
    let cluster_ip = spec.get("clusterIP").is(CLUSTER_IP);
    let cluster_ips = spec.get("clusterIPs").max_items(2).distinct().all_are(CLUSTER_IP);
    if let Some(first) = cluster_ips.items().next().and_then(Field::text).filter(|first| cluster_ip.differs(first)) {
        let fault =
            if first.is_empty() || cluster_ip.is_zero() { "needs `clusterIP`" } else { "must start with `clusterIP`" };
        cluster_ips.refuse(fault);
    }
    spec.get("ipFamilies").max_items(2).distinct().all_of(&["IPv4", "IPv6"]);
    spec.get("ipFamilyPolicy").one_of(&["SingleStack", "PreferDualStack", "RequireDualStack"]);
    spec.get("externalIPs").all_are(REACHABLE_IP);
    match spec.get("type").text() {
        Some("NodePort" | "LoadBalancer") if cluster_ip.equals("None") => {
            cluster_ip.refuse("can be `None` only when `type` is `ClusterIP`");
        }
        Some("ExternalName") => {
            spec.get("externalName").required().is(HOST);
            for field in ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
                spec.get(field).forbidden("when `type` is `ExternalName`");
            }
        }
        _ => {}
    }
}

pub(super) fn endpoints(endpoints: Field) {
    endpoints.each("subsets", |subset| {
        if subset.get("addresses").is_zero() && subset.get("notReadyAddresses").is_zero() {
            subset.lacks("needs `addresses` or `notReadyAddresses`");
        }
        for list in ["addresses", "notReadyAddresses"] {
            subset.each(list, |address| {
                address.get("ip").required().is(REACHABLE_IP);
                address.get("hostname").is(form::DNS_LABEL);
                address.get("nodeName").not_empty().is(form::SUBDOMAIN);
            });
        }
        subset.each("ports", |port| {
            endpoint_port(port);
            port.get("port").present().port();
            if subset.node["ports"].items().len() > 1 {
                port.get("name").required();
            }
        });
    });
}

fn endpoint_port(port: Field) {
    port.get("name").is(form::DNS_LABEL);
    port.get("protocol").one_of(PROTOCOLS);
    port.get("appProtocol").not_empty().is(form::LABEL_KEY);
}

pub(super) fn endpoint_slice(slice: Field) {
    let address_type = slice.get("addressType").required().one_of(&["IPv4", "IPv6", "FQDN"]);
    slice.get("ports").distinct_by("name");
    slice.each("ports", endpoint_port);
    slice.get("endpoints").max_items(1000);
    slice.each("endpoints", |endpoint| {
        endpoint.get("hostname").not_empty().is(form::DNS_LABEL);
        endpoint.get("nodeName").not_empty().is(form::SUBDOMAIN);
        let addresses = endpoint.get("addresses").required().max_items(100);
        if let Some(family @ ("IPv4" | "IPv6")) = address_type.text() {
            let is_other = |address: &Field| {
                address.text().and_then(form::ip).is_some_and(|ip| ip.is_ipv4() != (family == "IPv4"))
            };
            addresses
                .all_are(REACHABLE_IP)
                .items()
                .filter(is_other)
                .for_each(|address| address.must("be of the `addressType`"));
        }
    });
}
