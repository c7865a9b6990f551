//! What a cluster has that bears on the answer to a request.

use std::collections::HashMap;

use foresail_kube::field::text;
use foresail_kube::{api_group, apis};
use foresail_yaml::{Node, Text};

use crate::admission::{Mutators, Policies};
use crate::custom::{Definition, FluxApis};
use crate::versions::Versions;

/// An API server, with the CRDs, namespaces and policies that it has been given.
#[derive(Debug)]
pub struct Cluster {
    pub(crate) versions: Versions,
    pub(crate) flux: FluxApis,
    /// By group and kind. Where git has several for one kind, which of them the cluster has is not known.
    definitions: HashMap<(Text, Text), Vec<Definition>>,
    /// `None` where two copies disagree about a label.
    namespaces: HashMap<Text, Option<Node>>,
    pub(crate) policies: Policies,
    pub(crate) mutators: Mutators,
}

impl Cluster {
    /// A server that has these objects, each with the namespace that it goes to if it names none. It has Flux's CRDs
    /// too, unless the objects have others for the same kinds.
    pub fn new<'a>(versions: Versions, objects: impl Iterator<Item = (&'a Node, &'a str)> + Clone) -> Self {
        let mut cluster = Self {
            versions,
            flux: FluxApis::default(),
            definitions: HashMap::new(),
            namespaces: HashMap::new(),
            policies: Policies::default(),
            mutators: Mutators::default(),
        };
        let placed =
            objects.map(|(object, default)| (object, text(&object["metadata"]["namespace"]).unwrap_or(default)));
        for (object, namespace) in placed.clone() {
            cluster.learn(object);
            cluster.policies.learn(object);
            cluster.mutators.learn(object, namespace);
        }
        for (object, namespace) in placed.filter(|_| !cluster.policies.is_empty()).collect::<Vec<_>>() {
            let namespace = if cluster.is_namespaced(object) { namespace } else { "" };
            cluster.policies.learn_parameter(object, namespace);
        }
        cluster
    }

    /// Whether an object can bear on the answer about others, without being a policy's parameter or a webhook's Service.
    pub fn is_bearing(object: &Node) -> bool {
        let kind = object["kind"].as_str().unwrap_or_default();
        match api_group(object) {
            "" => matches!(kind, "Namespace" | "LimitRange"),
            "apiextensions.k8s.io" | "admissionregistration.k8s.io" | "policies.kyverno.io" | "kyverno.io" => true,
            _ => false,
        }
    }

    /// Whether an object is of a kind that one of its policies takes as a parameter.
    pub fn is_parameter(&self, object: &Node) -> bool {
        self.policies.takes(object)
    }

    /// A server that has been given nothing.
    pub fn empty(versions: Versions) -> Self {
        Self::new(versions, std::iter::empty())
    }

    /// With the CRDs of this minor version of Flux 2. Otherwise what any version has is taken.
    #[must_use]
    pub fn with_flux(self, minor: Option<u64>) -> Self {
        Self { flux: FluxApis { minor }, ..self }
    }

    fn learn(&mut self, object: &Node) {
        if let Some(definition) = Definition::read(object) {
            self.definitions.entry((definition.group.clone(), definition.kind.clone())).or_default().push(definition);
        } else if let Some(name) = text(&object["metadata"]["name"])
            && object["kind"].as_str() == Some("Namespace")
            && api_group(object).is_empty()
        {
            let known = self.namespaces.entry(name.into()).or_insert_with(|| Some(object.clone()));
            *known = known.take().and_then(|known| with_labels_of(known, object));
        }
    }

    pub(crate) fn definitions(&self, group: &str, kind: &str) -> &[Definition] {
        self.definitions.get(&(group.into(), kind.into())).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn namespace(&self, name: &str) -> Option<&Node> {
        self.namespaces.get(name)?.as_ref()
    }

    /// Whether objects of this one's kind lie in namespaces. With no CRD for it, that is a guess.
    pub(crate) fn is_namespaced(&self, object: &Node) -> bool {
        let definitions = self.definitions(api_group(object), object["kind"].as_str().unwrap_or_default());
        match definitions.iter().flat_map(|definition| &definition.served).next() {
            Some(served) => served.is_namespaced,
            None => !apis::seems_cluster_scoped(object),
        }
    }
}

/// Two appliers can share a Namespace. Those labels that each puts on all its objects don't count as a disagreement.
fn with_labels_of(mut namespace: Node, copy: &Node) -> Option<Node> {
    for (key, value) in copy["metadata"]["labels"].entries() {
        let known = namespace.entry("metadata").entry("labels").entry(key);
        if !known.is_null() && known != value && !key.contains(".toolkit.fluxcd.io/") {
            return None;
        }
        *known = value.clone();
    }
    Some(namespace)
}
