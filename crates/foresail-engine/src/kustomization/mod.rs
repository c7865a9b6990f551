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

use foresail_flux::{Kind, Kustomization, Object};
use foresail_kube::describe;
use foresail_yaml::{Node, Value};

use self::decrypt::Decryption;
pub(crate) use self::generate::{Unlisted, is_yaml, listed, passed_over};
use self::mapping_hint::offer_mapping;
pub(crate) use self::mapping_hint::{is_in_clusters, likely_folder};
pub(crate) use self::unbuilt::files_differ;
pub(crate) use self::variables::{Naming, Use, Variables};
use crate::scope::Scope;
use crate::secrets::sops;
use crate::secrets::written::mask_secret_data;
use crate::source::Resolver;
use crate::stop::Step;
use crate::unknown::Placeholders;
use crate::volume::Volume;
use crate::{Code, Diagnostic, unknown, validate};

/// A Kustomization's output.
#[derive(Default)]
pub(crate) struct Built {
    pub resources: Vec<Node>,
    /// Its `postBuild` variables, for releases that ask for them.
    pub variables: Option<Arc<Variables>>,
    /// What it issued for unknown variables.
    pub placeholders: Placeholders,
    /// The targets of patches that select nothing.
    pub unmatched_targets: Vec<Node>,
    /// The folders of the tree under review that it read from.
    pub folders: BTreeSet<String>,
}

/// Builds `object`. Warnings go to `notes`, also when it then fails.
pub(crate) fn build(scope: Scope, object: &Node, unlisted: Unlisted, notes: &mut Vec<Diagnostic>) -> Step<Built> {
    let kustomization = Kustomization(object);
    let explained = |failure, notes: &mut Vec<Diagnostic>| {
        notes.extend(offer_mapping(scope, kustomization, &failure));
        let locating = [kustomization.path_node(), kustomization.source_ref().node()];
        let locating = locating.into_iter().chain(kustomization.components());
        unknown::downgrade_to_skip(failure, &scope.placeholders.within(locating).remedies())
    };
    validate::flux_object(scope, object, notes)?;
    let source = Resolver::new(scope, notes).files(kustomization.source_ref());
    let source = source.map_err(|stop| stop.map(|failure| explained(failure, notes)))?;
    let variables = Variables::of(scope, kustomization, notes)?;
    let decryption = Decryption::of(scope, kustomization)?;
    let output = build::kustomize(scope, &source, kustomization, unlisted, decryption.as_ref()).map_err(|stop| {
        stop.map(|failure| {
            if source.reads_repository() && failure.code == Code::Offline { failure } else { explained(failure, notes) }
        })
    })?;

    let mut built = Built {
        folders: output.folders.clone(),
        unmatched_targets: output.unmatched_targets.clone(),
        ..Built::default()
    };
    let labels = kustomization.object().owner_labels(Kind::Kustomization);
    let mut volume = Volume::default();
    for resource in &output.resources {
        let mut resource = resource.clone();
        if sops::is_encrypted_document(&resource) {
            if scope.environment.is_live() {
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
        kustomization.object().set_common_metadata(&mut resource);
        Object::set_owner_labels(&labels, &mut resource);
        mask_secret_data(&mut resource);
        volume.add(&resource)?;
        built.resources.push(resource);
    }
    built.variables = variables.map(Arc::new);
    Ok(built)
}

/// What kustomize makes of `object`, in the order of [`Built::resources`].
pub(crate) fn before_substitution(scope: Scope, object: &Node, unlisted: Unlisted) -> Step<Vec<Node>> {
    let kustomization = Kustomization(object);
    let source = Resolver::new(scope, &mut Vec::new()).files(kustomization.source_ref())?;
    Ok(build::kustomize(scope, &source, kustomization, unlisted, None)?.resources.clone())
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
    let lacks_decryption = kustomization.origin.is_some() && !Kustomization(kustomization).decrypts();
    (lacks_decryption && Kind::of(resource) == Some(Kind::Secret)).then(|| {
        let message = format!("{} is encrypted with SOPS, and Flux would refuse it undecrypted", describe(resource));
        let hint = format!("add `decryption: {{provider: sops}}` to {}", describe(kustomization));
        Diagnostic::warning(Code::SopsUndecrypted, message).at(resource).with_hint(hint).sensitive(true)
    })
}
