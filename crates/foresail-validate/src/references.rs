//! What objects refer to by name, and whether a cluster has it. The server checks none of this.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use foresail_kube::field::{is_true, text};
use foresail_kube::{ResourceId, api_group, names, pods};
use foresail_yaml::{Node, Text};

use crate::field::quote;
use crate::request::Unknowns;

/// The kinds whose objects an operator turns into a Secret or a ConfigMap, by a word in the kind.
const MAKERS: [&str; 4] = ["Bundle", "Certificate", "OnePasswordItem", "Secret"];

/// Where a ConfigMap or a Secret has its keys.
const DATA: [&str; 3] = ["data", "stringData", "binaryData"];

/// A name in an object that stands for another object, or for a key or a port of one.
#[derive(Debug, Clone)]
pub struct Reference<'a> {
    /// The object that is meant.
    pub target: ResourceId,
    /// Its name, as written.
    pub name: &'a Node,
    /// The key or the port that is meant, as written.
    pub part: Option<&'a Node>,
}

impl<'a> Reference<'a> {
    /// Those of `object`, which lies in `namespace` unless it names another. What is optional is left out.
    pub fn all_in(object: &'a Node, namespace: &str) -> Vec<Self> {
        let namespace = text(&object["metadata"]["namespace"]).unwrap_or(namespace);
        let mut found = Found { namespace, references: Vec::new() };
        let spec = &object["spec"];
        match (api_group(object), object["kind"].as_str().unwrap_or_default()) {
            ("", "Pod") => found.pod(spec),
            ("networking.k8s.io", "Ingress") => {
                let paths = spec["rules"].items().iter().flat_map(|rule| rule["http"]["paths"].items());
                for service in paths
                    .map(|path| &path["backend"])
                    .chain([&spec["defaultBackend"]])
                    .map(|backend| &backend["service"])
                {
                    found.add(
                        "Service",
                        &service["name"],
                        service["port"].get("number").or(service["port"].get("name")),
                    );
                }
            }
            ("gateway.networking.k8s.io", kind) if kind.ends_with("Route") => {
                let backends = spec["rules"].items().iter().flat_map(|rule| rule["backendRefs"].items());
                for backend in backends.filter(|backend| text(&backend["group"]).is_none()) {
                    found.namespace = text(&backend["namespace"]).unwrap_or(namespace);
                    found.add(text(&backend["kind"]).unwrap_or("Service"), &backend["name"], backend.get("port"));
                }
            }
            ("autoscaling", "HorizontalPodAutoscaler") => {
                let target = &spec["scaleTargetRef"];
                let api_version = text(&target["apiVersion"]).unwrap_or("apps/v1");
                found.references.extend(Self::to(
                    api_version,
                    text(&target["kind"]).unwrap_or_default(),
                    namespace,
                    &target["name"],
                ));
            }
            _ => pods::templates(object).for_each(|template| found.pod(&template["spec"])),
        }
        found.references
    }

    /// One to a whole object. `None` if it has no name.
    pub fn to(api_version: &str, kind: &str, namespace: &str, name: &'a Node) -> Option<Self> {
        Some(Self { target: ResourceId::new(api_version, kind, namespace, text(name)?), name, part: None })
    }

    /// What is missing if the whole object is: "Service `cart`".
    pub fn describe_target(&self) -> String {
        format!("{} {}", self.target.kind, quote(self.name.maskable().shown()))
    }

    /// What is missing if only the part is: "the port `80` of Service `cart`".
    pub fn describe_part(&self) -> String {
        let word = if self.target.kind == "Service" { "port" } else { "key" };
        let part = self.part.map(Node::maskable).unwrap_or_default();
        format!("the {word} {} of {}", quote(part.shown()), self.describe_target())
    }
}

struct Found<'a, 'n> {
    namespace: &'n str,
    references: Vec<Reference<'a>>,
}

impl<'a> Found<'a, '_> {
    fn add(&mut self, kind: &str, name: &'a Node, part: Option<&'a Node>) {
        let reference = Reference::to("v1", kind, self.namespace, name);
        self.references
            .extend(reference.map(|reference| Reference { part: part.filter(|part| !part.is_null()), ..reference }));
    }

    /// A use of a ConfigMap or a Secret: whole, by one `key`, or by the keys of its `items`.
    fn data(&mut self, kind: &str, source: &'a Node, name: &str) {
        if is_true(&source["optional"]) {
            return;
        }
        match source["items"].items() {
            [] => self.add(kind, &source[name], source.get("key")),
            items => items.iter().for_each(|item| self.add(kind, &source[name], item.get("key"))),
        }
    }

    fn pod(&mut self, spec: &'a Node) {
        if spec["serviceAccountName"].as_str() != Some("default") {
            self.add("ServiceAccount", &spec["serviceAccountName"], None);
        }
        for volume in spec["volumes"].items() {
            self.add("PersistentVolumeClaim", &volume["persistentVolumeClaim"]["claimName"], None);
            self.data("ConfigMap", &volume["configMap"], "name");
            self.data("Secret", &volume["secret"], "secretName");
            for source in volume["projected"]["sources"].items() {
                self.data("ConfigMap", &source["configMap"], "name");
                self.data("Secret", &source["secret"], "name");
            }
        }
        for container in pods::containers(spec) {
            for variable in container["env"].items() {
                self.data("ConfigMap", &variable["valueFrom"]["configMapKeyRef"], "name");
                self.data("Secret", &variable["valueFrom"]["secretKeyRef"], "name");
            }
            for source in container["envFrom"].items() {
                self.data("ConfigMap", &source["configMapRef"], "name");
                self.data("Secret", &source["secretRef"], "name");
            }
        }
    }
}

/// What an [`Inventory`] says of a [`Reference`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lookup {
    /// It has what is meant.
    Found,
    /// A name isn't known, or an operator may make what is meant.
    Undecided,
    /// It has no such object, though perhaps one of this near name.
    NoTarget(Option<String>),
    /// The object has no such key or port, though perhaps this near one.
    NoPart(Option<String>),
}

/// The objects of a cluster, by their names.
pub struct Inventory<'a> {
    /// By group, kind and namespace, which is empty where an object has none.
    objects: HashMap<[Text; 3], BTreeMap<&'a str, &'a Node>>,
    /// The namespace and name of each Secret or ConfigMap that an operator is asked for.
    made: BTreeSet<(Text, &'a str)>,
    /// The kinds that have an object whose name or namespace isn't known.
    open_kinds: BTreeSet<Text>,
    unknowns: &'a dyn Unknowns,
}

impl<'a> Inventory<'a> {
    /// Each object comes with the namespace that it goes to if it names none.
    pub fn new(objects: impl Iterator<Item = (&'a Node, &'a str)>, unknowns: &'a dyn Unknowns) -> Self {
        let mut inventory =
            Self { objects: HashMap::new(), made: BTreeSet::new(), open_kinds: BTreeSet::new(), unknowns };
        for (object, namespace) in objects {
            let metadata = &object["metadata"];
            let id = ResourceId::of(object);
            let namespace = Text::from(text(&metadata["namespace"]).unwrap_or(namespace));
            if unknowns.hide(&metadata["name"]) || unknowns.hide(&metadata["namespace"]) {
                inventory.open_kinds.insert(id.kind.clone());
            }
            if id.built_in_kind().is_empty() && MAKERS.iter().any(|word| id.kind.contains(word)) {
                let spec = &object["spec"];
                let named =
                    text(&spec["secretName"]).or(text(&spec["target"]["name"])).or(text(&spec["destination"]["name"]));
                inventory.made.extend(named.or(text(&metadata["name"])).map(|name| (namespace.clone(), name)));
            }
            let name = metadata["name"].as_str().unwrap_or_default();
            inventory.objects.entry([id.group, id.kind, namespace]).or_default().insert(name, object);
        }
        inventory
    }

    /// Looks for what a reference means.
    pub fn find(&self, reference: &Reference) -> Lookup {
        let ResourceId { group, kind, namespace, name } = &reference.target;
        let within = |namespace: &Text| self.objects.get(&[group.clone(), kind.clone(), namespace.clone()]);
        let siblings = within(namespace).or_else(|| within(&Text::new()));
        if let Some(object) = siblings.and_then(|siblings| siblings.get(name.as_str())) {
            return reference.part.map_or(Lookup::Found, |part| self.find_part(object, part));
        }
        let is_made = [namespace.clone(), Text::new()]
            .into_iter()
            .any(|namespace| self.made.contains(&(namespace, name.as_str())));
        let is_unknown =
            self.unknowns.hide(reference.name) || self.unknowns.hide_key(namespace) || self.open_kinds.contains(kind);
        if is_unknown || (is_made && matches!(kind.as_str(), "Secret" | "ConfigMap")) {
            return Lookup::Undecided;
        }
        let shown = siblings.into_iter().flatten().filter(|(_, object)| !object["metadata"]["name"].has_secrets());
        Lookup::NoTarget(near_name(reference.name, shown.map(|(name, _)| *name)))
    }

    fn find_part(&self, object: &Node, part: &Node) -> Lookup {
        let wanted = part.maskable();
        let ports = object["spec"]["ports"]
            .items()
            .iter()
            .map(|port| &port[if part.as_str().is_some() { "name" } else { "port" }]);
        let entries = || DATA.into_iter().flat_map(|map| object[map].entries());
        if ports.clone().any(|port| port.maskable() == wanted) || entries().any(|(key, _)| key == wanted.expose()) {
            return Lookup::Found;
        }
        // What has nothing in it is there for a controller to fill.
        let is_open =
            ports.clone().any(|port| self.unknowns.hide(port)) || entries().any(|(key, _)| self.unknowns.hide_key(key));
        if is_open || self.unknowns.hide(part) || (ports.len() == 0 && entries().next().is_none()) {
            return Lookup::Undecided;
        }
        // Nothing adds a port to a Service, so any that it has is near enough.
        let port = ports
            .filter(|port| !port.is_null() && !object["spec"].has_secrets())
            .map(|port| port.maskable().to_string())
            .next();
        let are_keys_shown = DATA.iter().all(|map| object[map].mask().is_none());
        let keys =
            entries().filter(|(_, value)| are_keys_shown && !value.has_secret_key()).map(|(key, _)| key.as_str());
        Lookup::NoPart(port.or_else(|| near_name(part, keys)))
    }
}

/// The name that `written` is a slip for, or the one that kustomize has added a hash to. Names that differ only in
/// their digits are siblings, not slips.
pub fn near_name<'c>(written: &Node, names: impl Iterator<Item = &'c str>) -> Option<String> {
    const SHORTEST: usize = 5;
    let written = text(written).filter(|_| written.mask().is_none())?;
    let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let is_slip = |name: &&str| {
        let most = if written.len() >= 12 { 2 } else { 1 };
        written.len() >= SHORTEST
            && written.len().abs_diff(name.len()) <= most
            && strsim::damerau_levenshtein(written.get(..253).unwrap_or(written), name.get(..253).unwrap_or(name))
                <= most
            && letters(written) != letters(name)
    };
    let mut near = names.filter(|name| names::without_hash(name) == Some(written) || is_slip(name));
    near.next().map(str::to_owned)
}

/// Whether a change of an object, or its removal, can break a reference. A hashed name changes with its references.
pub fn takes_a_name_away(was: &Node, now: Option<&Node>) -> bool {
    const NAMED_KINDS: [&str; 7] =
        ["ConfigMap", "Deployment", "PersistentVolumeClaim", "Secret", "Service", "ServiceAccount", "StatefulSet"];
    let parts = |object: &Node| -> BTreeSet<String> {
        let keys = DATA.into_iter().flat_map(|map| object[map].entries()).map(|(key, _)| key.to_string());
        let ports = object["spec"]["ports"].items().iter().flat_map(|port| [&port["name"], &port["port"]]);
        keys.chain(ports.map(|port| port.maskable().expose().to_owned())).collect()
    };
    let id = ResourceId::of(was);
    NAMED_KINDS.contains(&id.built_in_kind())
        && names::without_hash(&id.name).is_none()
        && now.is_none_or(|now| !parts(was).is_subset(&parts(now)))
}
