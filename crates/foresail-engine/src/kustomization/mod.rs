//! What kustomize-controller does with one Kustomization, up to applying it.

mod build;
mod decrypt;
mod generate;
mod mapping_hint;
mod remote;
mod substitute;
mod unbuilt;
mod variables;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use build::BuildCache;
use decrypt::Decryption;
use foresail_yaml::{Node, Value};
pub(crate) use generate::{Unlisted, is_yaml, listed, passed_over};
pub(crate) use mapping_hint::likely_folder;
use mapping_hint::offer_mapping;
pub(crate) use unbuilt::files_differ;
pub(crate) use variables::{Naming, Use, Variables};

use crate::object::{describe, owner_labels, set_common_metadata, set_owner_labels};
use crate::scope::Scope;
use crate::secrets::sops;
use crate::secrets::written::mask_secret_data;
use crate::stop::Step;
use crate::unknown::Placeholders;
use crate::volume::Volume;
use crate::{Code, Diagnostic, Kind, ObjectId, unknown, validate};

/// A Kustomization's output.
#[derive(Default)]
pub(crate) struct Built {
    pub resources: Vec<Node>,
    /// Its `postBuild` variables, for releases that ask for them.
    pub variables: Option<Arc<Variables>>,
    /// What it issued for unknown variables.
    pub placeholders: Placeholders,
    /// The folders of the tree under review that it read from.
    pub folders: BTreeSet<String>,
}

/// Builds `object`. Warnings go to `notes`, also when it then fails.
pub(crate) fn build(scope: Scope, object: &Node, unlisted: Unlisted, notes: &mut Vec<Diagnostic>) -> Step<Built> {
    let spec = &object["spec"];
    let explained = |failure, notes: &mut Vec<Diagnostic>| {
        notes.extend(offer_mapping(scope, object, &failure));
        let locating = ["path", "sourceRef", "components"].map(|field| &spec[field]);
        unknown::downgrade_to_skip(failure, &scope.placeholders.within(locating).remedies())
    };
    validate::flux_object(scope, object, notes)?;
    let source = scope.resolver(notes).files(&spec["sourceRef"], &ObjectId::of(object).namespace);
    let source = source.map_err(|stop| stop.map(|failure| explained(failure, notes)))?;
    let variables = Variables::of(scope, foresail_flux::Kustomization(object), notes)?;
    let decryption = Decryption::of(scope, object)?;
    let output = build::kustomize(scope, &source, spec, unlisted, decryption.as_ref()).map_err(|stop| {
        stop.map(|failure| {
            if source.reads_repository() && failure.code == Code::Offline { failure } else { explained(failure, notes) }
        })
    })?;

    let mut built = Built { folders: output.folders.clone(), ..Built::default() };
    let labels = owner_labels(Kind::Kustomization.group(), object);
    let mut volume = Volume::default();
    for resource in &output.resources {
        let mut resource = resource.clone();
        if sops::is_encrypted_document(&resource) {
            if scope.live.is_some() {
                let cause = "its Kustomization has no `decryption`, or it opts out";
                return Err(decrypt::undecrypted(&resource, cause).into());
            }
            notes.extend(undecrypted(object, &resource));
            sops::strip(&mut resource);
        }
        mask_secret_data(&mut resource);
        if let Some(variables) = &variables {
            substitute::resource(scope, &mut resource, variables, &mut built.placeholders, notes)?;
        }
        labels_as_text(&mut resource, variables.is_some());
        set_common_metadata(&mut resource, &spec["commonMetadata"]);
        set_owner_labels(&mut resource, &labels);
        mask_secret_data(&mut resource);
        volume.add(&resource)?;
        built.resources.push(resource);
    }
    built.variables = variables.map(Arc::new);
    Ok(built)
}

/// What kustomize makes of `object`, in the order of [`Built::resources`].
pub(crate) fn before_substitution(scope: Scope, object: &Node, unlisted: Unlisted) -> Step<Vec<Node>> {
    let kustomization = foresail_flux::Kustomization(object);
    let namespace = kustomization.object().namespace();
    let source = scope.resolver(&mut Vec::new()).files(kustomization.source_ref().node(), namespace)?;
    Ok(build::kustomize(scope, &source, kustomization.object().spec(), unlisted, None)?.resources.clone())
}

/// As `flux build` leaves them. Substitution writes each resource anew, which loses how a number was typed.
fn labels_as_text(resource: &mut Node, is_rewritten: bool) {
    if resource["metadata"]["labels"].entries().all(|(_, label)| label.as_str().is_some()) {
        return;
    }
    for (_, label) in resource.entry("metadata").entry("labels").make_map().iter_mut() {
        if is_rewritten {
            label.forget_spelling();
        }
        let text =
            if label.is_null() { Some("null".into()) } else { label.scalar_text().map(|text| text.as_ref().into()) };
        label.value = text.map_or(label.value.clone(), Value::String);
        label.forget_spelling();
    }
}

fn undecrypted(kustomization: &Node, resource: &Node) -> Option<Diagnostic> {
    // A root that no object describes has a spec that we can't see.
    let lacks_decryption = kustomization.origin.is_some() && kustomization["spec"]["decryption"].is_null();
    (lacks_decryption && Kind::of(resource) == Some(Kind::Secret)).then(|| {
        let message = format!("{} is encrypted with SOPS, and Flux would refuse it undecrypted", describe(resource));
        let hint = format!("add `decryption: {{provider: sops}}` to {}", describe(kustomization));
        Diagnostic::warning(Code::SopsUndecrypted, message).at(resource).with_hint(hint).sensitive(true)
    })
}
