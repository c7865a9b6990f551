//! `traffic`: a Service that loses its address, a port or its pods, and a host or a route that disappears.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use foresail_engine::Role;
use foresail_flux::Kind;
use foresail_kube::field::text;
use foresail_kube::{ResourceId, pods, routes};
use foresail_yaml::{Maskable, Node};

use super::{Fates, Surroundings};
use crate::objects::{describe, enumerate};
use crate::resources::Changed;
use crate::subject::Subject;
use crate::{Risk, RiskCode};

/// The annotations by which load balancers are asked for one address.
const ADDRESS_ANNOTATIONS: [&str; 8] = [
    "io.cilium/lb-ipam-ips",
    "kube-vip.io/loadbalancerIPs",
    "lbipam.cilium.io/ips",
    "metallb.io/loadBalancerIPs",
    "metallb.universe.tf/loadBalancerIPs",
    "purelb.io/addresses",
    "service.beta.kubernetes.io/aws-load-balancer-eip-allocations",
    "service.beta.kubernetes.io/azure-load-balancer-ipv4",
];

/// What any shard knows of the head: all that its Kustomizations apply, and what a release newly has.
#[derive(Default)]
pub(super) struct Network<'a> {
    /// The Services and workloads of each namespace, with their owners.
    objects: HashMap<&'a str, Vec<(&'a Subject<'a>, &'a Node)>>,
    /// Each host, with the paths that lead somewhere.
    routes: BTreeMap<Maskable, BTreeSet<Maskable>>,
}

impl<'a> Network<'a> {
    fn of(subjects: &'a [Subject<'a>]) -> Self {
        let mut network = Self::default();
        for subject in subjects {
            let applied =
                subject.new_objects.iter().map(|(object, _)| *object).filter(|_| subject.key.kind != Kind::HelmRelease);
            let added = subject.resources.iter().filter(|resource| resource.old.is_none()).map(Changed::latest);
            for object in applied.chain(added) {
                for (host, path) in routes::of(object) {
                    network.routes.entry(host).or_default().insert(path);
                }
                if is_service(object) || pod_labels(object).is_some() {
                    network.objects.entry(namespace(object)).or_default().push((subject, object));
                }
            }
        }
        network
    }
}

pub(super) fn check<'a>(subject: &Subject<'a>, surroundings: &Surroundings<'a>, risks: &mut Vec<Risk>) {
    let fates = Fates::of(subject);
    let network = || surroundings.traffic.get_or_init(|| Network::of(surroundings.subjects));
    for resource in
        subject.resources.iter().filter(|resource| resource.role == Role::Manifest && fates.is_applied(resource))
    {
        let Some(old) = &resource.old else { continue };
        let mut add = |message: String, keys: &[&str]| {
            let delta = resource.deltas.iter().find(|delta| delta.is_under(keys)).or(resource.deltas.first());
            risks.push(Risk::new(RiskCode::Traffic, message, subject.blame(resource, delta)));
        };
        if is_service(old) {
            let is_taken_over = surroundings.added.contains_key(resource.id());
            if let Some((lost, keys)) = lost_address(old, resource.new.as_ref()).filter(|_| !is_taken_over) {
                add(format!("{} loses its address: {lost}.", describe(old)), keys);
            }
            if let Some(lost) = resource.new.as_ref().and_then(|new| lost_ports(old, new)) {
                add(format!("{} no longer answers on {lost}.", describe(old)), &["spec", "ports"]);
            }
        }
        if let Some(service) = service_without_pods(subject, resource, old, network) {
            let message = format!("{} no longer selects any pods, so nothing answers there.", describe(service));
            add(message, if is_service(old) { &["spec", "selector"] } else { &["spec", "template", "metadata"] });
        }
        if let Some((service, port)) = lost_target(subject, old) {
            let message = format!("{} leads to the port `{port}`, which its pods don't have.", describe(service));
            add(message, if is_service(old) { &["spec", "ports"] } else { &["spec", "template", "spec"] });
        }
        let had = routes::of(old);
        if !had.is_empty() && resource.new.as_ref().is_none_or(|new| routes::of(new) != had) {
            let lost = lost_routes(subject, had, network());
            lost.into_iter().for_each(|lost| {
                add(format!("{} no longer serves {lost}, and nothing else does.", describe(old)), &["spec"])
            });
        }
    }
}

fn is_service(object: &Node) -> bool {
    object["kind"].as_str() == Some("Service") && ResourceId::of(object).is("", "Service")
}

fn namespace(object: &Node) -> &str {
    text(&object["metadata"]["namespace"]).unwrap_or_default()
}

fn pod_labels(object: &Node) -> Option<&Node> {
    Some(&pods::templates(object).last()?["metadata"]["labels"])
}

/// How, and the keys that lead to the field.
fn lost_address(old: &Node, new: Option<&Node>) -> Option<(String, &'static [&'static str])> {
    let reach = |service: &Node| {
        ["LoadBalancer", "NodePort"].iter().position(|kind| service["spec"]["type"].as_str() == Some(kind))
    };
    let Some(new) = new else {
        return (reach(old) == Some(0)).then(|| ("its load balancer is deleted".to_owned(), &[][..]));
    };
    if reach(old).is_some_and(|was| reach(new).is_none_or(|now| now > was)) {
        return Some((format!("it is no longer a `{}`", old["spec"]["type"].maskable()), &["spec", "type"]));
    }
    let asked = |service: &Node| -> Vec<(&'static str, Maskable)> {
        let annotations = ADDRESS_ANNOTATIONS.into_iter().map(|key| (key, &service["metadata"]["annotations"][key]));
        let external = service["spec"]["externalIPs"].items().iter().map(|address| ("externalIPs", address));
        let fields = annotations.chain([("loadBalancerIP", &service["spec"]["loadBalancerIP"])]).chain(external);
        fields
            .filter(|(_, address)| text(address).is_some())
            .map(|(field, address)| (field, address.maskable()))
            .collect()
    };
    let kept = asked(new);
    let is_kept = |address: &str| {
        kept.iter().any(|(_, list)| list.expose().split(',').any(|other| other.trim() == address.trim()))
    };
    let (field, address) = asked(old).into_iter().find(|(_, list)| !list.expose().split(',').all(is_kept))?;
    let keys: &[&str] = if field.contains('/') { &["metadata", "annotations"] } else { &["spec"] };
    Some((format!("`{field}` no longer asks for `{address}`"), keys))
}

fn lost_ports(old: &Node, new: &Node) -> Option<String> {
    let ports = |service: &Node, field: &str| -> BTreeSet<(Maskable, String)> {
        let numbered = service["spec"]["ports"].items().iter().filter(|port| !port[field].is_null());
        numbered.map(|port| (port[field].maskable(), text(&port["protocol"]).unwrap_or("TCP").to_owned())).collect()
    };
    // A node port that is left out is kept.
    let has_node_ports = new["spec"]["ports"].items().iter().all(|port| !port["nodePort"].is_null());
    let fields =
        [("port", "port", true), ("nodePort", "node port", has_node_ports)].into_iter().filter(|(.., counts)| *counts);
    let lost = fields.flat_map(|(field, word, _)| {
        (&ports(old, field) - &ports(new, field)).into_iter().map(move |(number, _)| format!("{word} `{number}`"))
    });
    Some(enumerate(lost)).filter(|lost| !lost.is_empty() && new["spec"]["type"].as_str() != Some("ExternalName"))
}

fn selects(service: &Node, workload: &Node) -> bool {
    let wanted = &service["spec"]["selector"];
    let fits = |labels: &Node| wanted.entries().all(|(key, value)| labels[key.as_str()] == *value);
    wanted.entries().next().is_some()
        && namespace(service) == namespace(workload)
        && pod_labels(workload).is_some_and(fits)
}

/// The `targetPort`s of `service` that are names, and that none of the workloads which it selects among `objects` has.
fn unmet_targets(service: &Node, objects: &[(&Node, Role)]) -> BTreeSet<Maskable> {
    let workloads: Vec<&Node> =
        objects.iter().map(|(object, _)| *object).filter(|object| selects(service, object)).collect();
    let containers = || workloads.iter().flat_map(|workload| pods::specs(workload)).flat_map(pods::containers);
    let is_met =
        |name: &Node| containers().flat_map(|container| container["ports"].items()).any(|port| port["name"] == *name);
    let targets = service["spec"]["ports"].items().iter().map(|port| &port["targetPort"]);
    targets
        .filter(|target| text(target).is_some() && !workloads.is_empty() && !is_met(target))
        .map(Node::maskable)
        .collect()
}

/// A Service that stays, with a named port that leads nowhere now that `changed`, itself or its workload, differs.
fn lost_target<'a>(subject: &Subject<'a>, changed: &Node) -> Option<(&'a Node, Maskable)> {
    let is_concerned = |service: &&Node| is_service(service) && (*service == changed || selects(service, changed));
    if !is_service(changed) && pod_labels(changed).is_none() {
        return None;
    }
    subject.old_objects.iter().map(|(object, _)| *object).filter(is_concerned).find_map(|old| {
        let id = ResourceId::of(old);
        let new = subject
            .new_objects
            .iter()
            .map(|(object, _)| *object)
            .find(|new| is_service(new) && ResourceId::of(new) == id)?;
        // A Service whose own ports change is told of in its own turn.
        let is_its_turn = is_service(changed) == (old["spec"]["ports"] != new["spec"]["ports"]);
        let lost = &unmet_targets(new, &subject.new_objects) - &unmet_targets(old, &subject.old_objects);
        Some((new, lost.into_iter().next().filter(|_| is_its_turn)?))
    })
}

/// A Service that stays, and that selected the pods of some workload until `resource` changed.
fn service_without_pods<'s, 'a: 's>(
    subject: &'s Subject<'a>,
    resource: &'s Changed,
    old: &Node,
    network: impl Fn() -> &'s Network<'a>,
) -> Option<&'s Node> {
    let selector = |service: &'_ Node| service["spec"]["selector"].clone();
    let new = resource.new.as_ref();
    let is_moved = if is_service(old) {
        new.is_some_and(|new| selector(new) != selector(old))
    } else {
        new.and_then(pod_labels) != pod_labels(old)
    };
    if !is_moved {
        return None;
    }
    let others =
        network().objects.get(namespace(old)).into_iter().flatten().filter(|(owner, _)| owner.key != subject.key);
    let others: Vec<&Node> = others.map(|(_, object)| *object).collect();
    let with_others = |own: &'s [(&'a Node, Role)]| own.iter().map(|(object, _)| *object).chain(others.iter().copied());
    let has_pods = |service: &Node| with_others(&subject.new_objects).any(|workload| selects(service, workload));
    if is_service(old) {
        let had_pods = with_others(&subject.old_objects).any(|workload| selects(old, workload));
        return new.filter(|new| had_pods && selector(new).entries().next().is_some() && !has_pods(new));
    }
    // A Service whose own selector changes is told of in its own turn.
    let is_as_before = |service: &&Node| {
        let own = subject.resources.iter().find(|other| *other.id() == ResourceId::of(service));
        own.is_none_or(|own| own.old.as_ref().is_some_and(|was| selector(was) == selector(service)))
    };
    let mut services = with_others(&subject.new_objects).filter(|object| is_service(object)).filter(is_as_before);
    services.find(|service| selects(service, old) && !has_pods(service))
}

/// Of the routes that an object `had`, the hosts and the paths that nothing has now, in words.
fn lost_routes(subject: &Subject<'_>, had: BTreeSet<(Maskable, Maskable)>, network: &Network<'_>) -> Option<String> {
    let own: BTreeSet<_> = subject.new_objects.iter().flat_map(|(object, _)| routes::of(object)).collect();
    let mut lost = BTreeSet::new();
    for (host, path) in had {
        let ours =
            own.iter().filter(|(other, _)| routes::covers_host(other.expose(), host.expose())).map(|(_, path)| path);
        let paths: Vec<&Maskable> = ours.chain(network.routes.get(&host).into_iter().flatten()).collect();
        if paths.is_empty() && !host.is_empty() {
            lost.insert(format!("`{host}`"));
        } else if !paths.iter().any(|other| path.expose().starts_with(other.expose())) {
            lost.insert(format!("`{host}{path}`"));
        }
    }
    Some(enumerate(lost)).filter(|lost| !lost.is_empty())
}
