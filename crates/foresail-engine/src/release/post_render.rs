//! What helm-controller does to a chart's output.

use foresail_helm::{CrdFile, Document, Rendered};
use foresail_yaml::{Map, Node};

use crate::object::{is_flux_v1_release, is_true, owner_labels, set_common_metadata, set_owner_labels, text};
use crate::volume::Volume;
use crate::{Code, Diagnostic, Kind, Resource, Role, patches};

pub(super) fn resources(
    rendered: Rendered,
    release: &Node,
    is_flux_2_9: bool,
    with_tests: bool,
) -> Result<Vec<Resource>, Diagnostic> {
    let mut resources = definitions(&rendered.crds, release)?;
    let hooks: Vec<Document> =
        rendered.hooks.into_iter().filter(|hook| with_tests || !hook.is_test()).map(|hook| hook.document).collect();
    let strategy =
        text(&release["spec"]["postRenderStrategy"]).unwrap_or(if is_flux_2_9 { "combined" } else { "nohooks" });
    let (manifests, hooks) = match strategy {
        _ if is_flux_v1_release(release) => (untouched(rendered.manifests), untouched(hooks)),
        "nohooks" => (post_render(rendered.manifests, release)?, untouched(hooks)),
        "separate" => (post_render(rendered.manifests, release)?, post_render(hooks, release)?),
        _ => {
            let all = post_render(rendered.manifests.into_iter().chain(hooks).collect(), release)?;
            all.into_iter().partition(|object| object["metadata"]["annotations"].get("helm.sh/hook").is_none())
        }
    };
    resources.extend(manifests.into_iter().map(|object| Resource { object, role: Role::Manifest }));
    resources.extend(hooks.into_iter().map(|object| Resource { object, role: Role::Hook }));
    Ok(resources)
}

fn definitions(files: &[CrdFile], release: &Node) -> Result<Vec<Resource>, Diagnostic> {
    let spec = &release["spec"];
    let install_skips = text(&spec["install"]["crds"])
        .map_or(is_true(&spec["install"]["skipCRDs"]) || is_true(&spec["skipCRDs"]), |policy| policy == "Skip");
    if install_skips && text(&spec["upgrade"]["crds"]).is_none_or(|policy| policy == "Skip") {
        return Ok(Vec::new());
    }
    let labels = owner_labels(Kind::HelmRelease.group(), release);
    let mut definitions = Vec::new();
    for file in files {
        let objects = file.objects().map_err(|error| {
            Diagnostic::error(Code::ChartInvalid, format!("`{}` is not valid: {error}", file.name()))
                .at_origin(error.origin().cloned())
        })?;
        let listed = objects.iter().flat_map(unlisted);
        for mut object in listed.filter(|object| object["kind"].as_str() == Some("CustomResourceDefinition")).cloned() {
            if !is_flux_v1_release(release) {
                set_owner_labels(&mut object, &labels);
            }
            definitions.push(Resource { object, role: Role::Crd });
        }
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
fn post_render(documents: Vec<Document>, release: &Node) -> Result<Vec<Node>, Diagnostic> {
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
    for renderer in release["spec"]["postRenderers"].items() {
        let settings = &renderer["kustomize"];
        let mut kustomization = Map::new();
        kustomization.insert("patches", patches::of(settings));
        kustomization.insert("images", settings["images"].items().to_vec());
        objects = foresail_kustomize::transform(objects, &kustomization.into())
            .map_err(|error| failed("a post-renderer fails", error).at(renderer))?;
    }
    let labels = owner_labels(Kind::HelmRelease.group(), release);
    let mut volume = Volume::default();
    for object in &mut objects {
        set_common_metadata(object, &release["spec"]["commonMetadata"]);
        set_owner_labels(object, &labels);
        volume.add(object)?;
    }
    Ok(objects)
}
