//! What several of Flux's kinds have in common.

use std::time::Duration;

use foresail_kube::ObjectId;
use foresail_kube::field::{is_true, text};
use foresail_yaml::{Node, Text};

use crate::reference::included_repository;
use crate::view::{duration, present, view};
use crate::{Kind, Mark, ObjectKey, Reference};

view! {
    /// An object of any of Flux's kinds.
    Object
}

/// An entry of `dependsOn`.
#[derive(Debug, Clone)]
pub struct Dependency<'a> {
    /// What is waited for.
    pub key: ObjectKey,
    /// The entry as written.
    pub node: &'a Node,
}

/// Where the credentials of another cluster are. Two that are equal lead to the same cluster.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KubeConfig<'a> {
    /// The Secret or ConfigMap.
    pub id: ObjectId,
    /// The key in it.
    pub key: &'a str,
}

impl<'a> Object<'a> {
    /// Its namespace and name.
    pub fn id(self) -> ObjectId {
        ObjectId::of(self.0)
    }

    /// Its namespace, which is `default` if it names none.
    pub fn namespace(self) -> &'a str {
        text(&self.0["metadata"]["namespace"]).unwrap_or("default")
    }

    /// The whole of `spec`: to compare, show, validate or search for placeholders. Fields are read through a view.
    pub fn spec(self) -> &'a Node {
        &self.0["spec"]
    }

    /// How often Flux reconciles it.
    pub fn interval(self) -> Option<Duration> {
        duration(&self.spec()["interval"])
    }

    /// Whether its controller leaves it alone. flux-operator's kinds have an annotation in the place of `suspend`.
    pub fn is_suspended(self) -> bool {
        is_true(self.suspend_node()) || Mark::OperatorReconcileDisabled.is_on(self.0)
    }

    /// `suspend` as written.
    pub fn suspend_node(self) -> &'a Node {
        &self.spec()["suspend"]
    }

    /// Whether it is suspended only so that `foresail reconcile` applies it in Flux's place.
    pub fn is_handed_over(self) -> bool {
        self.is_suspended() && Mark::HandedOver.is_on(self.0)
    }

    /// Whether it is suspended for `foresail reconcile` too, so that nothing applies it.
    pub fn is_paused(self) -> bool {
        self.is_suspended() && !self.is_handed_over()
    }

    /// The owners that it waits for. A `ResourceSet` can name objects of any kind, and the others are left out.
    pub fn depends_on(self) -> Vec<Dependency<'a>> {
        let Some(kind) = Kind::of(self.0) else { return Vec::new() };
        let dependency = |node: &'a Node| {
            let key = match kind {
                Kind::ResourceSet => ObjectKey::referenced(node, self.namespace())?,
                kind => ObjectKey::new(kind, ObjectId::referenced(node, self.namespace())),
            };
            key.kind.is_owner().then_some(Dependency { key, node })
        };
        self.spec()["dependsOn"].items().iter().filter_map(dependency).collect()
    }

    /// The sources that it names itself, whatever its kind.
    pub fn sources(self) -> Vec<ObjectKey> {
        let spec = self.spec();
        let single = [&spec["sourceRef"], &spec["chartRef"], &spec["chart"]["spec"]["sourceRef"]];
        let typed = single.into_iter().chain(spec["sources"].items());
        let typed = typed.filter_map(|node| Reference::new(node, self.namespace()).key());
        let included = spec["include"].items().iter().map(|include| included_repository(include, self.namespace()));
        typed.chain(included).chain(self.inline_source_key()).collect()
    }

    /// The OCIRepository that helm-controller makes for a HelmRelease which holds its source inline.
    pub fn inline_source_key(self) -> Option<ObjectKey> {
        (text(&self.spec()["chart"]["kind"]) == Some("OCIRepository")).then(|| {
            let ObjectId { namespace, name } = self.id();
            ObjectKey::new(Kind::OCIRepository, ObjectId::new(&namespace, &format!("{namespace}-{name}")))
        })
    }

    /// The account in its namespace that it is applied with.
    pub fn service_account_name(self) -> Option<&'a str> {
        text(&self.spec()["serviceAccountName"])
    }

    /// What sends the objects that it applies to another cluster.
    pub fn kube_config(self) -> Option<KubeConfig<'a>> {
        let config = present(&self.spec()["kubeConfig"])?;
        let name = text(&config["secretRef"]["name"]).or(text(&config["configMapRef"]["name"]));
        Some(KubeConfig {
            id: ObjectId::new(self.namespace(), name.unwrap_or_default()),
            key: text(&config["secretRef"]["key"]).unwrap_or("value"),
        })
    }

    /// `commonMetadata` as written.
    pub fn common_metadata_node(self) -> &'a Node {
        &self.spec()["commonMetadata"]
    }

    /// Sets its `commonMetadata` on an object that it applies.
    pub fn set_common_metadata(self, object: &mut Node) {
        for field in ["labels", "annotations"] {
            for (key, value) in self.common_metadata_node()[field].entries() {
                object.entry("metadata").entry(field).make_map().insert(key.clone(), value.clone());
            }
        }
    }

    /// Sets [`Self::owner_labels`] on an object that it applies.
    pub fn set_owner_labels(labels: &[(Text, Node); 2], object: &mut Node) {
        let target = object.entry("metadata").entry("labels").make_map();
        for (key, value) in labels {
            target.insert(key.clone(), value.clone());
        }
    }

    /// The two labels by which the controller of `kind` marks what this object applies.
    pub fn owner_labels(self, kind: Kind) -> [(Text, Node); 2] {
        let id = self.id();
        [("name", id.name), ("namespace", id.namespace)].map(|(field, value)| {
            let written = self.0["metadata"].get(field).filter(|node| text(node).is_some());
            let key = format!("{}/{field}", kind.owner_label_prefix());
            (key.into(), written.cloned().unwrap_or_else(|| value.into()))
        })
    }

    /// The nodes at a dotted path below `spec`, through every item of a list on the way: `dependsOn.readyExpr`.
    /// It serves tables of fields that are treated alike, such as those that `reconcile` refuses.
    pub fn nodes_at(self, path: &str) -> Vec<&'a Node> {
        path.split('.').fold(vec![self.spec()], |nodes, step| {
            let each = nodes.into_iter().flat_map(|node| node.as_list().unwrap_or(std::slice::from_ref(node)));
            each.filter_map(|node| node.get(step)).collect()
        })
    }
}
