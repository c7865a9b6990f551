//! Where an object describes pods.

use foresail_yaml::Node;

use crate::api_group;

/// What the `baseline` Pod Security level allows a container to add.
pub const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// Every pod specification in an object, wherever its kind keeps them, so that custom resources count too.
pub fn specs(object: &Node) -> Vec<&Node> {
    fn collect<'a>(node: &'a Node, found: &mut Vec<&'a Node>) {
        match node["containers"].as_list() {
            Some(_) => found.push(node),
            None => node.entries().map(|(_, child)| child).chain(node.items()).for_each(|child| collect(child, found)),
        }
    }
    let mut found = Vec::new();
    // A CRD's schema may describe a pod, and runs none.
    if object["kind"].as_str() != Some("CustomResourceDefinition") {
        collect(&object["spec"], &mut found);
    }
    found
}

/// The templates of a built-in workload, each with a `metadata` and a `spec`: its pods', and a CronJob's Jobs'.
pub fn templates(object: &Node) -> impl Iterator<Item = &Node> {
    let is_workload = matches!(api_group(object), "apps" | "batch");
    let spec = &object["spec"];
    let places = [&spec["template"], &spec["jobTemplate"], &spec["jobTemplate"]["spec"]["template"]];
    places.into_iter().filter(move |template| is_workload && !template.is_null())
}

/// The containers of a pod specification, of every sort.
pub fn containers(spec: &Node) -> impl Iterator<Item = &Node> {
    ["initContainers", "containers", "ephemeralContainers"].into_iter().flat_map(|list| spec[list].items())
}
