//! flux-operator's `ResourceSet`, `ResourceSetInputProvider` and `FluxInstance`.

use foresail_kube::field::{is_true, text};
use foresail_yaml::{Map, Node};

use crate::view::{present, view};
use crate::{Kind, Object, TagFilter};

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

    /// Whether a provider with no inputs leaves no combination, and is not passed over.
    pub fn includes_empty_providers(self) -> bool {
        is_true(&self.object().spec()["inputStrategy"]["includeEmptyProviders"])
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

    /// Which tags of a registry its inputs are, if they are such. It says where as a [`Source`](crate::Source) does.
    pub fn tag_filter(self) -> Option<TagFilter> {
        let spec = Object(self.0).spec();
        let lists_tags =
            matches!(text(&spec["type"])?, "OCIArtifactTag" | "ACRArtifactTag" | "ECRArtifactTag" | "GARArtifactTag");
        lists_tags.then(|| TagFilter::of(&spec["filter"]))
    }

    /// Its sets of inputs: the default values if it is static, and else what it has exported.
    pub fn inputs(self) -> Vec<Node> {
        if self.is_static() {
            return vec![self.default_values().clone()];
        }
        self.0["status"]["exportedInputs"].items().to_vec()
    }

    /// It as the operator leaves it, once it has found these tags with these digests.
    pub fn exporting<'t>(self, tags: impl Iterator<Item = (&'t str, &'t str)>) -> Node {
        let input = |(tag, digest): (&str, &str)| {
            let mut input = self.default_values().clone();
            *input.entry("id") = adler32(tag).to_string().into();
            *input.entry("tag") = tag.into();
            *input.entry("digest") = digest.into();
            input
        };
        let mut provider = self.0.clone();
        *provider.entry("status").entry("exportedInputs") = tags.map(input).collect();
        provider
    }

    fn default_values(self) -> &'a Node {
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

    /// Whether it installs source-watcher, for which the operator lets the controllers use ExternalArtifacts.
    pub(crate) fn has_source_watcher(self) -> bool {
        self.object().spec()["components"].items().iter().any(|name| text(name) == Some("source-watcher"))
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

/// The checksum that the operator takes for an input's `id`.
fn adler32(text: &str) -> u32 {
    const MODULUS: u32 = 65_521;
    let step = |(sum, total): (u32, u32), byte: u8| {
        let sum = (sum + u32::from(byte)) % MODULUS;
        (sum, (total + sum) % MODULUS)
    };
    let (sum, total) = text.bytes().fold((1, 0), step);
    total << 16 | sum
}
