//! `privilege`: pods that gain access to their host.

use std::collections::BTreeMap;

use foresail_kube::field::is_true;
use foresail_kube::{ResourceId, pods};
use foresail_yaml::{Maskable, Node, Path};

use super::Surroundings;
use crate::fields::Delta;
use crate::objects::{describe, enumerate, text};
use crate::subject::Subject;
use crate::{Risk, RiskCode};

pub(super) fn check(subject: &Subject<'_>, surroundings: &Surroundings<'_>, risks: &mut Vec<Risk>) {
    for resource in &subject.resources {
        let Some(new) = &resource.new else { continue };
        let mut gained = grants(new);
        if gained.is_empty() {
            continue;
        }
        for old in surroundings.predecessors(subject, resource) {
            grants(old).keys().for_each(|grant| _ = gained.remove(grant));
        }
        if let Some((key, node)) = gained.values().next() {
            let cause = Delta::new(Path::from_iter([*key]), None, Some((*node).clone()));
            let message = format!("{} gains {}.", describe(new), enumerate(gained.keys().map(Maskable::to_string)));
            risks.push(Risk::new(RiskCode::Privilege, message, subject.blame(resource, Some(&cause))));
        }
    }
}

/// Each way in which an object reaches beyond its sandbox, with the key and the node that grant it.
fn grants(object: &Node) -> BTreeMap<Maskable, (&'static str, &Node)> {
    let mut found = BTreeMap::new();
    let level = &object["metadata"]["labels"]["pod-security.kubernetes.io/enforce"];
    if ResourceId::of(object).built_in_kind() == "Namespace" && text(level) == "privileged" {
        found.insert("the `privileged` Pod Security level".into(), ("privileged", level));
    }
    for pod in pods::specs(object) {
        for key in ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|key| is_true(&pod[*key])) {
            found.insert(format!("`{key}`").as_str().into(), (key, &pod[key]));
        }
        for path in pod["volumes"].items().iter().filter_map(|volume| volume["hostPath"].get("path")) {
            found.insert(text(path).within(|path| format!("the host's `{path}`")), ("hostPath", path));
        }
        for container in pods::containers(pod) {
            let context = &container["securityContext"];
            if is_true(&context["privileged"]) {
                found.insert(
                    text(&container["name"]).within(|name| format!("a privileged container, `{name}`")),
                    ("privileged", &context["privileged"]),
                );
            }
            for capability in context["capabilities"]["add"].items() {
                let name = text(capability).part(|name| name.trim_start_matches("CAP_"));
                if !foresail_kube::pods::BASELINE_CAPABILITIES.contains(&name.expose()) {
                    found.insert(name.within(|name| format!("the capability `{name}`")), ("capabilities", capability));
                }
            }
            for port in container["ports"].items().iter().map(|port| &port["hostPort"]) {
                if port.as_i64().is_some_and(|number| number != 0) {
                    found.insert(text(port).within(|number| format!("host port {number}")), ("hostPort", port));
                }
            }
        }
    }
    found
}
