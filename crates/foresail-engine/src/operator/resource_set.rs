//! `ResourceSet`: resources from templates, once for each set of inputs.

use std::collections::HashSet;

use foresail_flux::{InputProvider, Kind, Mark, Object, ObjectKey, ResourceSet};
use foresail_kube::field::text;
use foresail_kube::{ObjectId, api_group};
use foresail_yaml::{Map, Node, helm, kustomize};

use super::template::render;
use super::{checksum, tags};
use crate::kustomization::Built;
use crate::nodes::restore_history;
use crate::scope::Scope;
use crate::secrets::decoy::Decoy;
use crate::secrets::trace::{mask_content, mask_message, mask_resources};
use crate::secrets::written::{holds_written, mask_secret_data};
use crate::stop::{Need, Step};
use crate::volume::Volume;
use crate::{Code, Diagnostic};

/// The operator's own limit.
const MAX_PERMUTATIONS: usize = 10_000;

pub(crate) fn build(scope: Scope, set: &Node, notes: &mut Vec<Diagnostic>) -> Step<Built> {
    let providers = providers(scope, set, notes)?;
    let has_secrets = set.has_secrets() || providers.iter().any(|provider| provider.has_secrets());
    let mut resources = generate(set, &providers).map_err(|stop| {
        stop.map(|failure| {
            // A template's error quotes the action that fails, which may be a slip in the middle of a password.
            if scope.masks_secrets() && (has_secrets || holds_written(set)) {
                Diagnostic { message: mask_message("", None), ..failure }
            } else {
                failure
            }
        })
    })?;
    for kind in Decoy::BOTH.into_iter().filter(|_| has_secrets) {
        match generate(&kind.of(set), &providers.iter().map(|provider| kind.of(provider)).collect::<Vec<_>>()) {
            Ok(decoy) => mask_resources(&mut resources, &decoy.iter().collect::<Vec<_>>(), kind),
            Err(_) => resources.iter_mut().for_each(mask_content),
        }
    }
    let labels = Object(set).owner_labels(Kind::ResourceSet);
    let mut volume = Volume::default();
    for resource in &mut resources {
        copy_data(scope, resource, notes)?;
    }
    checksum::annotate(scope, &mut resources, notes)?;
    for resource in &mut resources {
        Object(set).set_common_metadata(resource);
        Object::set_owner_labels(&labels, resource);
        mask_secret_data(resource);
        volume.add(resource)?;
    }
    Ok(Built { resources, ..Built::default() })
}

/// The set itself, then the providers that it names, as far as their inputs can be known.
fn providers(scope: Scope, set: &Node, notes: &mut Vec<Diagnostic>) -> Step<Vec<Node>> {
    let namespace = ObjectId::of(set).namespace;
    let mut providers = vec![set.clone()];
    for reference in ResourceSet(set).inputs_from() {
        let found: Vec<Option<&Node>> = match reference.name() {
            Some(name) => {
                let key = ObjectKey::new(Kind::ResourceSetInputProvider, ObjectId::new(&namespace, name));
                vec![scope.index.require(Need::Values, &key)?.found()]
            }
            None => {
                let all = scope.index.all(Kind::ResourceSetInputProvider);
                all.filter(|(key, provider)| key.id.namespace == namespace && reference.selects(provider))
                    .map(|(_, provider)| Some(provider))
                    .collect()
            }
        };
        for provider in found {
            if let Some(provider) = provider.filter(|provider| InputProvider(provider).is_static()) {
                providers.push(provider.clone());
                continue;
            }
            if let Some(listed) = provider.map(|provider| tags::with_inputs(scope, provider)).transpose()?.flatten() {
                providers.push(listed);
                continue;
            }
            let message = "this provider's inputs exist only in the cluster, so what is made from them is not shown";
            let unknown = Diagnostic::warning(Code::UnknownObject, message).at(reference.node());
            if ResourceSet(set).inputs().is_empty() || ResourceSet(set).permutes_inputs() {
                return Err(unknown.into());
            }
            notes.push(unknown);
        }
    }
    Ok(providers)
}

fn generate(set: &Node, providers: &[Node]) -> Step<Vec<Node>> {
    let set = ResourceSet(set);
    let mut inputs =
        if set.permutes_inputs() { permuted(set, providers)? } else { providers.iter().flat_map(input_sets).collect() };
    if inputs.is_empty() && set.inputs_from().next().is_none() {
        inputs.push(Map::new().into());
    }
    let mut resources = Vec::new();
    let mut volume = Volume::default();
    for group in set.groups() {
        for written in group.resources() {
            for input in &inputs {
                for mut resource in documents(&helm::to_yaml(written), input, written)? {
                    volume.add(&resource)?;
                    restore_history(&mut resource, written, &mut |_, _| {});
                    resources.push(resource);
                }
            }
        }
        let Some(template) = group.resources_template_node() else { continue };
        for input in &inputs {
            for mut resource in documents(text(template).unwrap_or_default(), input, template)? {
                volume.add(&resource)?;
                restore_history(&mut resource, &Node::null().with_origin(template.origin.clone()), &mut |_, _| {});
                resources.push(resource);
            }
        }
    }
    let mut seen = HashSet::new();
    resources.retain(|resource| {
        let identity =
            (api_group(resource).to_owned(), text(&resource["kind"]).map(str::to_owned), ObjectId::of(resource));
        !Mark::OperatorReconcileDisabled.is_on(resource) && seen.insert(identity)
    });
    Ok(resources)
}

fn documents(template: &str, inputs: &Node, place: &Node) -> Step<Vec<Node>> {
    let failed =
        |cause: String| Diagnostic::error(Code::ResourceSetFailed, format!("the template fails: {cause}")).at(place);
    let output = render(template, inputs).map_err(failed)?;
    let documents = kustomize::parse_all(&output, None).map_err(|error| failed(error.to_string()))?;
    Ok(documents.into_iter().filter(|document| document.get("kind").is_some()).collect())
}

/// The operator derives an `id` from the provider's uid, which git can't tell. Ours is as stable, but another number.
fn input_sets(provider: &Node) -> Vec<Node> {
    let id = ObjectId::of(provider);
    let about = [
        ("apiVersion", provider["apiVersion"].clone()),
        ("kind", provider["kind"].clone()),
        ("name", id.name.clone().into()),
        ("namespace", id.namespace.clone().into()),
    ];
    let sets = match Kind::of(provider) {
        Some(Kind::ResourceSet) => ResourceSet(provider).inputs().to_vec(),
        _ => InputProvider(provider).inputs(),
    };
    let complete = |(index, mut set): (usize, Node)| {
        if set.get("id").is_none() {
            *set.entry("id") = number_for(&format!("{id}/{index}")).into();
        }
        *set.entry("provider") = about.iter().cloned().collect::<Map>().into();
        set
    };
    sets.into_iter().enumerate().map(complete).collect()
}

fn number_for(text: &str) -> String {
    u32::from_str_radix(&crate::digest::of_text(text)[..8], 16).unwrap_or_default().to_string()
}

fn permuted(set: ResourceSet, providers: &[Node]) -> Step<Vec<Node>> {
    let mut products = vec![Map::new()];
    for provider in providers {
        let sets = input_sets(provider);
        if products.len() * sets.len() > MAX_PERMUTATIONS {
            return Err(
                Diagnostic::error(Code::Limit, format!("it has more than {MAX_PERMUTATIONS} sets of inputs")).into()
            );
        }
        let name = ObjectId::of(provider).name.to_lowercase();
        let key = name
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("_");
        let extended = |product: &Map, set: &Node| {
            let mut product = product.clone();
            product.insert(key.as_str(), set.clone());
            product
        };
        if !sets.is_empty() || (set.includes_empty_providers() && Kind::of(provider) != Some(Kind::ResourceSet)) {
            products = products.iter().flat_map(|product| sets.iter().map(|set| extended(product, set))).collect();
        }
    }
    let identified = |(index, mut product): (usize, Map)| {
        product.insert("id", number_for(&index.to_string()));
        product.into()
    };
    Ok(products.into_iter().filter(|product| !product.is_empty()).enumerate().map(identified).collect())
}

fn copy_data(scope: Scope, resource: &mut Node, notes: &mut Vec<Diagnostic>) -> Step<()> {
    let annotation = resource["metadata"]["annotations"]["fluxcd.controlplane.io/copyFrom"].clone();
    let (Some(kind), Some((namespace, name))) =
        (Kind::of(resource), text(&annotation).and_then(|from| from.split_once('/')))
    else {
        return Ok(());
    };
    let key = ObjectKey::new(kind, ObjectId::new(namespace, name));
    match scope.index.require(Need::Values, &key)?.found() {
        Some(original) => {
            for (field, node) in original
                .entries()
                .filter(|(field, _)| ["data", "stringData", "binaryData", "type"].contains(&field.as_str()))
            {
                *resource.entry(field) = node.clone();
            }
        }
        None => {
            let message = format!("{key} is not in git, so the data of its copy is unknown");
            notes.push(Diagnostic::warning(Code::UnknownObject, message).at(&annotation));
        }
    }
    Ok(())
}
