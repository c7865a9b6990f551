//! What helm-controller does to a chart's output.

use foresail_flux::{FluxFeatures, HelmRelease, Kind, Object, PostRenderStrategy};
use foresail_helm::{CrdFile, Document, Rendered};
use foresail_yaml::{Map, Node};

use crate::volume::Volume;
use crate::{Code, Diagnostic, Resource, Role};

/// CRDs, manifests and hooks.
pub(super) fn resources(
    rendered: Rendered,
    release: HelmRelease,
    features: FluxFeatures,
) -> Result<Vec<Resource>, Diagnostic> {
    let mut crds = definitions(&rendered.crds, release)?;
    let labels = release.object().owner_labels(Kind::HelmRelease);
    crds.iter_mut().for_each(|crd| Object::set_owner_labels(&labels, crd));
    let hooks: Vec<Document> = rendered.hooks.into_iter().map(|hook| hook.document).collect();
    let (manifests, hooks) = match release.post_render_strategy(features) {
        PostRenderStrategy::NoHooks => (post_render(rendered.manifests, release)?, untouched(hooks)),
        PostRenderStrategy::Separate => (post_render(rendered.manifests, release)?, post_render(hooks, release)?),
        PostRenderStrategy::Combined => {
            let all = post_render(rendered.manifests.into_iter().chain(hooks).collect(), release)?;
            all.into_iter().partition(|object| object["metadata"]["annotations"].get("helm.sh/hook").is_none())
        }
    };
    Ok(with_roles(crds, manifests, hooks))
}

/// The same with nothing done to them.
pub(super) fn as_rendered(rendered: Rendered, release: HelmRelease) -> Result<Vec<Resource>, Diagnostic> {
    let hooks = rendered.hooks.into_iter().map(|hook| hook.document).collect();
    Ok(with_roles(definitions(&rendered.crds, release)?, untouched(rendered.manifests), untouched(hooks)))
}

fn with_roles(crds: Vec<Node>, manifests: Vec<Node>, hooks: Vec<Node>) -> Vec<Resource> {
    let groups = [(Role::Crd, crds), (Role::Manifest, manifests), (Role::Hook, hooks)];
    groups
        .into_iter()
        .flat_map(|(role, objects)| objects.into_iter().map(move |object| Resource { object, role }))
        .collect()
}

fn definitions(files: &[CrdFile], release: HelmRelease) -> Result<Vec<Node>, Diagnostic> {
    if release.skips_crds() {
        return Ok(Vec::new());
    }
    let mut definitions = Vec::new();
    for file in files {
        let objects = file.objects().map_err(|error| {
            Diagnostic::error(Code::ChartInvalid, format!("`{}` is not valid: {error}", file.name()))
                .at_origin(error.origin().cloned())
        })?;
        let listed = objects.iter().flat_map(unlisted);
        definitions
            .extend(listed.filter(|object| object["kind"].as_str() == Some("CustomResourceDefinition")).cloned());
    }
    Ok(definitions)
}

fn unlisted(object: &Node) -> &[Node] {
    match object["kind"].as_str() {
        Some(kind) if kind.ends_with("List") && object.get("items").is_some() => object["items"].items(),
        _ if object.is_null() => &[],
        _ => std::slice::from_ref(object),
    }
}

fn untouched(documents: Vec<Document>) -> Vec<Node> {
    let objects = |document: &Document| {
        unlisted(&document.node)
            .iter()
            .map(|object| object.clone().with_origin(Some(document.origin.clone())))
            .collect::<Vec<_>>()
    };
    documents.iter().flat_map(objects).collect()
}

/// Flux's own labels are set by a post-renderer too, so every release passes through kustomize's reader.
fn post_render(documents: Vec<Document>, release: HelmRelease) -> Result<Vec<Node>, Diagnostic> {
    if let Some((document, refusal)) =
        documents.iter().find_map(|document| Some((document, document.refusal.as_ref()?)))
    {
        let message = format!("Helm takes the output of {}, but Flux does not: {refusal}", document.template);
        return Err(Diagnostic::error(Code::PostRenderFailed, message).at_origin(Some(document.origin.clone())));
    }
    let failed = |what: &str, error: foresail_kustomize::Error| {
        Diagnostic::error(Code::PostRenderFailed.or_limit(error.is_limit()), format!("{what}: {error}"))
            .at_origin(error.origin())
    };
    let nodes = documents
        .into_iter()
        .filter(|document| !document.node.is_null())
        .map(|document| document.node.with_origin(Some(document.origin)));
    let mut objects = foresail_kustomize::normalize(nodes.collect())
        .map_err(|error| failed("Flux can't read the chart's output", error))?;
    for renderer in release.post_renderers() {
        let mut kustomization = Map::new();
        kustomization.insert("patches", renderer.patches());
        kustomization.insert("images", renderer.images().to_vec());
        objects = foresail_kustomize::transform(objects, &kustomization.into())
            .map_err(|error| failed("a post-renderer fails", error).at(renderer.node()))?;
    }
    let labels = release.object().owner_labels(Kind::HelmRelease);
    let mut volume = Volume::default();
    for object in &mut objects {
        release.object().set_common_metadata(object);
        Object::set_owner_labels(&labels, object);
        volume.add(object)?;
    }
    Ok(objects)
}
