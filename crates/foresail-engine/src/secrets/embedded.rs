//! Secret data that is written inside a Flux object: in an inline patch, or among a `ResourceSet`'s resources.
//!
//! Only a copy that is shown may be masked so. A build would put decoys in the place of the whole patch or template.

use foresail_yaml::{MASK, Node, kustomize};

use super::{mask_scalars, mask_secret_data};
use crate::Kind;

const DATA_FIELDS: [&str; 2] = ["data", "stringData"];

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
    items(settings, "patchesStrategicMerge").for_each(mask_secret_data);
    for field in ["patches", "patchesJson6902"] {
        items(settings, field)
            .filter(|entry| sets_secret_data(entry))
            .for_each(|entry| mask_scalars(entry.entry("patch")));
    }
}

fn sets_secret_data(entry: &Node) -> bool {
    let (patch, target) = (&entry["patch"], entry["target"]["kind"].as_str());
    let is_for_secret = target.is_some_and(|pattern| pattern.contains("Secret"));
    let documents = match patch.as_str() {
        None => vec![patch.clone()],
        Some(text) if !is_for_secret && !text.contains("Secret") => return false,
        Some(text) => match kustomize::parse_all(text, None) {
            Ok(documents) => documents,
            Err(_) => return true,
        },
    };
    let is_data = |operation: &Node| {
        let field = operation["path"].as_str().and_then(|path| path.split('/').nth(1));
        operation.get("value").is_some() && field.is_none_or(|field| DATA_FIELDS.contains(&field))
    };
    documents.iter().any(|document| {
        (is_for_secret || (target.is_none() && document["kind"].as_str() == Some("Secret")))
            && (DATA_FIELDS.iter().any(|field| !document[*field].is_null()) || document.items().iter().any(is_data))
    })
}

fn mask_templates(group: &mut Node) {
    for resource in items(group, "resources") {
        mask_secret_data(resource);
        mask_embedded_secrets(resource);
    }
    let Some(template) = group.get_mut("resourcesTemplate") else { return };
    let Some(shown) = template.mask().or(template.as_str()) else { return };
    let lines: Vec<&str> = shown.split('\n').collect();
    let masked =
        lines.chunk_by(|_, next| !next.starts_with("---")).flat_map(without_data).collect::<Vec<_>>().join("\n");
    if masked != shown {
        template.set_mask(masked);
    }
}

/// A template is no YAML yet, so this goes by the lines of one of its documents.
fn without_data(lines: &[&str]) -> Vec<String> {
    let field =
        |line: &str| line.split_once(':').map(|(key, value)| (key.to_owned(), value.trim().replace(['"', '\''], "")));
    let is_secret = lines
        .iter()
        .filter_map(|line| field(line))
        .any(|(key, value)| key == "kind" && value.split(' ').next() == Some("Secret"));
    let mut is_in_data = false;
    let shown = |line: &&str| {
        if line.starts_with(char::is_alphabetic) {
            let data = field(line).filter(|(key, _)| is_secret && DATA_FIELDS.contains(&key.as_str()));
            is_in_data = data.is_some();
            return data
                .filter(|(_, value)| !value.is_empty())
                .map_or((*line).into(), |(key, _)| format!("{key}: {MASK}"));
        }
        if is_in_data && !line.trim().is_empty() { format!("  {MASK}") } else { (*line).into() }
    };
    lines.iter().map(shown).collect()
}
