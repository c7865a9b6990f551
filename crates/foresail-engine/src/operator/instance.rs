//! `FluxInstance`: a source and a Kustomization, from `spec.sync`.

use foresail_flux::{FluxInstance, Lockdown};
use foresail_yaml::{Map, Node, helm};

use crate::object::text;
use crate::{FluxVersion, Kind, ObjectId};

/// The Flux version that an object shows: an instance's, or that of the components that `flux bootstrap` wrote.
pub(crate) fn flux_version(object: &Node) -> Option<FluxVersion> {
    let labels = &object["metadata"]["labels"];
    let version = match object["kind"].as_str()? {
        "FluxInstance" => &object["spec"]["distribution"]["version"],
        "Namespace" | "Deployment" if labels["app.kubernetes.io/part-of"].as_str() == Some("flux") => {
            &labels["app.kubernetes.io/version"]
        }
        _ => return None,
    };
    FluxVersion::parse(&version.scalar_text()?)
}

/// The objects that the operator makes for `spec.sync`, with the instance's patches applied.
pub(crate) fn sync_objects(instance: &Node) -> Vec<Node> {
    let sync = &instance["spec"]["sync"];
    let Some(kind) = text(&sync["kind"]).and_then(Kind::named) else { return Vec::new() };
    let namespace = ObjectId::of(instance).namespace;
    let name = text(&sync["name"]).unwrap_or(&namespace);
    let map = |fields: &[(&str, Node)]| {
        let set = fields.iter().filter(|(_, value)| !value.is_null()).cloned();
        Node::from(set.collect::<Map>()).with_origin(sync.origin.clone())
    };
    let object = |kind: Kind, spec: Node| {
        let metadata = map(&[("name", name.into()), ("namespace", namespace.clone().into())]);
        map(&[
            ("apiVersion", format!("{}/v1", kind.group()).into()),
            ("kind", kind.as_str().into()),
            ("metadata", metadata),
            ("spec", spec),
        ])
    };
    let pin = map(&[(if kind == Kind::GitRepository { "name" } else { "tag" }, sync["ref"].clone())]);
    let source = object(kind, map(&[("interval", "1m".into()), ("url", sync["url"].clone()), ("ref", pin)]));
    let source_ref = map(&[("kind", kind.as_str().into()), ("name", name.into())]);
    let spec = map(&[
        ("interval", "10m".into()),
        ("path", sync["path"].clone()),
        ("prune", true.into()),
        ("sourceRef", source_ref),
    ]);
    patched(vec![source, object(Kind::Kustomization, spec)], FluxInstance(instance).patches())
}

/// The flags that the operator gives the controllers.
pub(crate) fn lockdown(instance: &Node) -> Lockdown {
    // The Deployments here have little but their flags, so an operation on the rest must not take the others with it.
    let patches: Vec<Node> = FluxInstance(instance).patches().iter().flat_map(one_by_one).collect();
    let controllers = patched(FluxInstance(instance).controllers(), &patches);
    controllers.iter().filter_map(Lockdown::of_deployment).fold(Lockdown::default(), Lockdown::or)
}

/// A JSON patch as one for each of its operations. Any other stays whole.
fn one_by_one(patch: &Node) -> Vec<Node> {
    let parsed = helm::parse(text(&patch["patch"]).unwrap_or_default(), None).unwrap_or_default();
    let alone = |operation: &Node| {
        let mut alone = patch.clone();
        *alone.entry("patch") = helm::to_yaml(&vec![operation.clone()].into()).into();
        alone
    };
    parsed.as_list().map_or_else(|| vec![patch.clone()], |operations| operations.iter().map(alone).collect())
}

/// `objects` are only part of what the operator makes, so a patch that can't apply is for the rest.
fn patched(mut objects: Vec<Node>, patches: &[Node]) -> Vec<Node> {
    for patch in patches {
        let alone = Map::from_iter([("patches", vec![patch.clone()])]).into();
        objects = foresail_kustomize::transform(objects.clone(), &alone).unwrap_or(objects);
    }
    objects
}
