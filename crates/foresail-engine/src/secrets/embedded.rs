//! Secret data that is written inside a Flux object: in an inline patch, or among a `ResourceSet`'s resources.
//!
//! Only a copy that is shown may be masked so. A build would put decoys in the place of the whole patch or template.

use foresail_yaml::{MASK, Node, json};

use super::{mask_scalars, mask_secret_data};
use crate::Kind;

pub(crate) fn mask_embedded_secrets(object: &mut Node) {
    let kind = Kind::of(object);
    if !matches!(kind, Some(Kind::Kustomization | Kind::HelmRelease | Kind::FluxInstance | Kind::ResourceSet)) {
        return;
    }
    let Some(spec) = object.get_mut("spec") else { return };
    match kind {
        Some(Kind::Kustomization) => mask_patches(spec),
        Some(Kind::HelmRelease) => {
            items(spec, "postRenderers").filter_map(|renderer| renderer.get_mut("kustomize")).for_each(mask_patches);
        }
        Some(Kind::FluxInstance) => spec.get_mut("kustomize").into_iter().for_each(mask_patches),
        _ => {
            mask_templates(spec);
            items(spec, "steps").for_each(mask_templates);
        }
    }
}

fn items<'a>(parent: &'a mut Node, field: &str) -> impl Iterator<Item = &'a mut Node> + use<'a> {
    parent.get_mut(field).and_then(Node::as_list_mut).into_iter().flat_map(|list| list.make_mut())
}

fn mask_patches(settings: &mut Node) {
    items(settings, "patchesStrategicMerge").for_each(mask_resource);
    for field in ["patches", "patchesJson6902"] {
        items(settings, field)
            .filter(|entry| sets_secret_data(entry))
            .for_each(|entry| mask_scalars(entry.entry("patch")));
    }
}

fn sets_secret_data(entry: &Node) -> bool {
    let (patch, target) = (&entry["patch"], &entry["target"]);
    // The kind is a pattern, and a target without one selects any.
    let kinds = words(target["kind"].as_str().unwrap_or_default(), "");
    let is_for_secret = !target.is_null() && (kinds.is_empty() || kinds.contains(&"Secret"));
    match patch.as_str() {
        Some(text) => holds_secret_data(text, is_for_secret),
        None => holds_secret_data(&json::to_string(patch), is_for_secret),
    }
}

fn mask_resource(resource: &mut Node) {
    mask_secret_data(resource);
    mask_embedded_secrets(resource);
}

fn mask_templates(group: &mut Node) {
    items(group, "resources").for_each(mask_resource);
    let Some(template) = group.get_mut("resourcesTemplate") else { return };
    let Some(shown) = template.mask().or(template.as_str()) else { return };
    let lines: Vec<&str> = shown.split('\n').collect();
    let documents = lines.chunk_by(|_, next| !next.starts_with("---"));
    let masked = documents.flat_map(without_secret_data).collect::<Vec<_>>().join("\n");
    if masked != shown {
        template.set_mask(masked);
    }
}

fn without_secret_data<'a>(document: &[&'a str]) -> Vec<&'a str> {
    let is_secret = holds_secret_data(&document.join("\n"), false);
    document.iter().map(|line| if is_secret && !matches!(line.trim(), "" | "---") { MASK } else { line }).collect()
}

/// Goes by words, since a template is no YAML yet, and a patch can hold another patch in any quoting.
fn holds_secret_data(text: &str, is_for_secret: bool) -> bool {
    let text = text.replace("\\n", " ");
    let words = words(&text, "-_/.");
    let has = |word| words.contains(&word);
    let points_at_data = has("path") && words.iter().any(|word| *word == "/data" || word.starts_with("/data/"));
    let is_secret = is_for_secret || (has("kind") && has("Secret"));
    text.contains("stringData") || (is_secret && (has("data") || points_at_data))
}

fn words<'a>(text: &'a str, joiners: &str) -> Vec<&'a str> {
    text.split(|c: char| !c.is_alphanumeric() && !joiners.contains(c)).filter(|word| !word.is_empty()).collect()
}
