//! flux-operator's `ResourceSet`, `ResourceSetInputProvider` and `FluxInstance`.

use foresail_kube::field::{is_true, text};
use foresail_yaml::{Map, Node};

use crate::view::{present, view};
use crate::{Kind, Object};

view! {
    /// A `ResourceSet`: resources from templates, once for each set of inputs.
    ResourceSet
}

view! {
    /// Templates of a `ResourceSet`: its own, or those of one of its `steps`.
    ResourceGroup
}

view! {
    /// An entry of a `ResourceSet`'s `inputsFrom`.
    InputReference
}

view! {
    /// A `ResourceSetInputProvider`.
    InputProvider
}

view! {
    /// A `FluxInstance`, which installs Flux.
    FluxInstance
}

/// A `FluxInstance`'s `sync`, of which the operator makes a source and a Kustomization.
#[derive(Debug, Clone, Copy)]
pub struct SyncSpec<'a> {
    /// The kind of the source.
    pub kind: Option<Kind>,
    /// The name of both; by default, the instance's namespace.
    pub name: &'a str,
    /// The source's address.
    pub url: &'a Node,
    /// A git reference's full name, or an OCI tag.
    pub reference: &'a Node,
    /// The Kustomization's path.
    pub path: &'a Node,
    /// `sync` as written.
    pub node: &'a Node,
}

impl<'a> ResourceSet<'a> {
    /// What it has in common with other kinds.
    pub fn object(self) -> Object<'a> {
        Object(self.0)
    }

    /// The sets of inputs that are written out.
    pub fn inputs(self) -> &'a [Node] {
        self.object().spec()["inputs"].items()
    }

    /// References to providers in its namespace.
    pub fn inputs_from(self) -> impl Iterator<Item = InputReference<'a>> {
        self.object().spec()["inputsFrom"].items().iter().map(InputReference)
    }

    /// Whether the providers' inputs are combined in every way, and not listed one after another.
    pub fn permutes_inputs(self) -> bool {
        text(&self.object().spec()["inputStrategy"]["name"]) == Some("Permute")
    }

    /// Its own templates, then those of each step.
    pub fn groups(self) -> impl Iterator<Item = ResourceGroup<'a>> {
        let spec = self.object().spec();
        std::iter::once(spec).chain(spec["steps"].items()).map(ResourceGroup)
    }
}

impl<'a> ResourceGroup<'a> {
    /// The templates that are written as objects.
    pub fn resources(self) -> &'a [Node] {
        self.0["resources"].items()
    }

    /// The template that is written as text.
    pub fn resources_template_node(self) -> Option<&'a Node> {
        Some(&self.0["resourcesTemplate"]).filter(|template| text(template).is_some())
    }
}

impl<'a> InputReference<'a> {
    /// The one provider that it names. With none, it [selects](Self::selects) some.
    pub fn name(self) -> Option<&'a str> {
        text(&self.0["name"])
    }

    /// Whether its `selector` takes `provider`.
    pub fn selects(self, provider: &Node) -> bool {
        foresail_kube::selects(&self.0["selector"], provider)
    }
}

impl<'a> InputProvider<'a> {
    /// Whether its inputs are its default values alone, and so are known from git.
    pub fn is_static(self) -> bool {
        text(&Object(self.0).spec()["type"]) == Some("Static")
    }

    /// What each of its sets of inputs starts from.
    pub fn default_values(self) -> &'a Node {
        &Object(self.0).spec()["defaultValues"]
    }
}

impl<'a> FluxInstance<'a> {
    /// What it has in common with other kinds.
    pub fn object(self) -> Object<'a> {
        Object(self.0)
    }

    /// The version of Flux, or a range of them, as written.
    pub fn version_node(self) -> &'a Node {
        &self.object().spec()["distribution"]["version"]
    }

    /// What it keeps the cluster in step with.
    pub fn sync(self) -> Option<SyncSpec<'a>> {
        let node = present(&self.object().spec()["sync"])?;
        Some(SyncSpec {
            kind: text(&node["kind"]).and_then(Kind::named),
            name: text(&node["name"]).unwrap_or(self.object().namespace()),
            url: &node["url"],
            reference: &node["ref"],
            path: &node["path"],
            node,
        })
    }

    /// The source and the Kustomization that the operator makes of [`Self::sync`], before [`Self::patches`].
    pub fn sync_objects(self) -> Vec<Node> {
        let Some(sync) = self.sync() else { return Vec::new() };
        let Some(kind) = sync.kind else { return Vec::new() };
        let map = |fields: &[(&str, Node)]| {
            let set = fields.iter().filter(|(_, value)| !value.is_null()).cloned();
            Node::from(set.collect::<Map>()).with_origin(sync.node.origin.clone())
        };
        let object = |kind: Kind, spec: Node| {
            map(&[
                ("apiVersion", format!("{}/v1", kind.group()).into()),
                ("kind", kind.as_str().into()),
                ("metadata", map(&[("name", sync.name.into()), ("namespace", self.object().namespace().into())])),
                ("spec", spec),
            ])
        };
        let pin = if kind == Kind::GitRepository { "name" } else { "tag" };
        let pin = map(&[(pin, sync.reference.clone())]);
        let source = map(&[("interval", "1m".into()), ("url", sync.url.clone()), ("ref", pin)]);
        let kustomization = map(&[
            ("interval", "10m".into()),
            ("path", sync.path.clone()),
            ("prune", true.into()),
            ("sourceRef", map(&[("kind", kind.as_str().into()), ("name", sync.name.into())])),
        ]);
        vec![object(kind, source), object(Kind::Kustomization, kustomization)]
    }

    /// Patches for the controllers, and for what it makes of [`Self::sync`].
    pub fn patches(self) -> &'a [Node] {
        self.object().spec()["kustomize"]["patches"].items()
    }

    /// Whether the controllers are locked down for tenants.
    pub fn is_multitenant(self) -> bool {
        is_true(&self.object().spec()["cluster"]["multitenant"])
    }

    /// Under that lockdown, the account of an object that names none.
    pub fn tenant_default_service_account(self) -> &'a str {
        text(&self.object().spec()["cluster"]["tenantDefaultServiceAccount"]).unwrap_or("default")
    }
}
