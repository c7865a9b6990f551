//! The hosts and paths that an object serves to the world.

use std::collections::BTreeSet;

use foresail_yaml::{Maskable, Node};

use crate::api_group;
use crate::field::text;

/// Each host of an Ingress or a route, with each path. An empty host stands for any.
pub fn of(object: &Node) -> BTreeSet<(Maskable, Maskable)> {
    let spec = &object["spec"];
    let or_root = |path: &Node| if text(path).is_some() { path.maskable() } else { "/".into() };
    let any_host = |host: &Node| if text(host).is_some() { host.maskable() } else { Maskable::default() };
    let product = |hosts: &[Node], mut paths: Vec<Maskable>| -> Vec<(Maskable, Maskable)> {
        if paths.is_empty() {
            paths.push("/".into());
        }
        hosts.iter().flat_map(|host| paths.iter().map(move |path| (any_host(host), path.clone()))).collect()
    };
    let rules = spec["rules"].items().iter();
    match (api_group(object), object["kind"].as_str().unwrap_or_default()) {
        ("networking.k8s.io", "Ingress") => {
            let paths = |rule: &Node| rule["http"]["paths"].items().iter().map(|path| or_root(&path["path"])).collect();
            rules.flat_map(|rule| product(std::slice::from_ref(&rule["host"]), paths(rule))).collect()
        }
        ("gateway.networking.k8s.io", "HTTPRoute" | "GRPCRoute" | "TLSRoute") => {
            let paths =
                |rule: &Node| rule["matches"].items().iter().map(|each| or_root(&each["path"]["value"])).collect();
            let hosts = spec["hostnames"].items();
            let served: BTreeSet<_> = rules.flat_map(|rule| product(hosts, paths(rule))).collect();
            if served.is_empty() { product(hosts, Vec::new()).into_iter().collect() } else { served }
        }
        ("route.openshift.io", "Route") => {
            product(std::slice::from_ref(&spec["host"]), vec![or_root(&spec["path"])]).into_iter().collect()
        }
        ("networking.istio.io", "VirtualService") => product(spec["hosts"].items(), Vec::new()).into_iter().collect(),
        ("traefik.io" | "traefik.containo.us", "IngressRoute") => {
            let hosts = |route: &Node| {
                let rule = &route["match"];
                let named = text(rule).into_iter().flat_map(|rule| rule.split("Host(`").skip(1));
                named
                    .filter_map(|rest| Some(Maskable::from(rest.split_once('`')?.0).hidden_if(rule.has_secrets())))
                    .collect::<Vec<_>>()
            };
            spec["routes"].items().iter().flat_map(hosts).map(|host| (host, "/".into())).collect()
        }
        _ => BTreeSet::new(),
    }
}

/// Whether a route for `pattern`, which may start with `*.`, serves `host`.
pub fn covers_host(pattern: &str, host: &str) -> bool {
    pattern == host || pattern.strip_prefix('*').is_some_and(|domain| host.ends_with(domain))
}
