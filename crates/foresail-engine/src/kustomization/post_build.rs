//! What kustomize-controller does to the output of a build: variables, common metadata and its own labels.

use foresail_flux::{Kind, Kustomization, Object};
use foresail_kube::describe;
use foresail_yaml::{Exact, Node, Value};

use super::build::Output;
use super::variables::Variables;
use super::{decrypt, substitute};
use crate::cache::{Key, Weigh};
use crate::digest::Digest;
use crate::scope::Scope;
use crate::secrets::sops;
use crate::secrets::written::mask_secret_data;
use crate::stop::Step;
use crate::unknown::Placeholders;
use crate::volume::Volume;
use crate::{Code, Diagnostic};

#[derive(Clone)]
pub(super) struct PostBuilt {
    /// The resources, and what was issued for unknown variables.
    pub result: Step<(Vec<Node>, Placeholders)>,
    pub notes: Vec<Diagnostic>,
    pub digest: Digest,
}

impl Weigh for PostBuilt {
    fn weight(&self) -> usize {
        self.result.as_ref().map_or(0, |(resources, _)| resources.weight())
    }
}

/// Finding the clusters and walking each side of a diff all ask for the same, and most of them get it from the cache.
pub(super) fn of(
    scope: Scope,
    output: &Output,
    kustomization: Kustomization,
    variables: Option<&Variables>,
) -> PostBuilt {
    let key = Key::of(&(
        output.serial,
        Exact(kustomization.0),
        variables.map(|variables| (variables, variables.exact_values())),
        (scope.features(), scope.has_extensions(), scope.masks_secrets(), scope.environment.is_live()),
    ));
    scope.engine.cache.get_or(&key, || {
        let mut notes = Vec::new();
        PostBuilt { result: run(scope, output, kustomization, variables, &mut notes), notes, digest: key.digest() }
    })
}

fn run(
    scope: Scope,
    output: &Output,
    kustomization: Kustomization,
    variables: Option<&Variables>,
    notes: &mut Vec<Diagnostic>,
) -> Step<(Vec<Node>, Placeholders)> {
    let labels = kustomization.object().owner_labels(Kind::Kustomization);
    let mut volume = Volume::default();
    let mut placeholders = Placeholders::default();
    let mut resources = output.resources.clone();
    for resource in &mut resources {
        if sops::is_encrypted_document(resource) {
            if scope.environment.is_live() {
                let cause = "its Kustomization has no `decryption`, or it opts out";
                return Err(decrypt::undecrypted(resource, cause).into());
            }
            notes.extend(undecrypted(kustomization.0, resource));
            sops::strip(resource);
        }
        mask_secret_data(resource);
        if let Some(variables) = variables {
            substitute::resource(scope, resource, variables, &mut placeholders, notes)?;
        }
        labels_as_text(resource, variables.is_some());
        kustomization.object().set_common_metadata(resource);
        Object::set_owner_labels(&labels, resource);
        mask_secret_data(resource);
        volume.add(resource)?;
    }
    Ok((resources, placeholders))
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
