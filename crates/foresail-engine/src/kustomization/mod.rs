//! What kustomize-controller does with one Kustomization, up to applying it.

mod build;
mod decrypt;
mod generate;
mod mapping_hint;
mod parse;
mod post_build;
mod remote;
mod substitute;
mod unbuilt;
mod variables;

use std::sync::Arc;

use foresail_flux::Kustomization;
use foresail_yaml::Node;

pub(crate) use self::build::Read;
use self::decrypt::Decryption;
pub(crate) use self::generate::{Unlisted, is_yaml, listed, passed_over};
use self::mapping_hint::offer_mapping;
pub(crate) use self::mapping_hint::{is_in_clusters, likely_folder};
pub(crate) use self::parse::parse;
use self::post_build::PostBuilt;
pub(crate) use self::unbuilt::{files_differ, likely_reads};
pub(crate) use self::variables::{Naming, Use, Variables};
use crate::digest::Digest;
use crate::scope::Scope;
use crate::source::Resolver;
use crate::stop::Step;
use crate::unknown::Placeholders;
use crate::{Code, Diagnostic, unknown, validate};

/// A Kustomization's output.
#[derive(Default)]
pub(crate) struct Built {
    pub resources: Vec<Node>,
    /// Stands for the resources and the object that they were built for, if they came through the cache.
    pub digest: Option<Digest>,
    /// Its `postBuild` variables, for releases that ask for them.
    pub variables: Option<Arc<Variables>>,
    /// What it issued for unknown variables.
    pub placeholders: Placeholders,
    /// The targets of patches that select nothing.
    pub unmatched_targets: Vec<Node>,
    pub read: Arc<Read>,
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

    let PostBuilt { result, notes: more, digest } = post_build::of(scope, &output, kustomization, variables.as_ref());
    notes.extend(more);
    let (resources, placeholders) = result?;
    Ok(Built {
        resources,
        digest: Some(digest),
        variables: variables.map(Arc::new),
        placeholders,
        unmatched_targets: output.unmatched_targets.clone(),
        read: output.read.clone(),
    })
}

/// What kustomize makes of `object`, in the order of [`Built::resources`].
pub(crate) fn before_substitution(scope: Scope, object: &Node, unlisted: Unlisted) -> Step<Vec<Node>> {
    let kustomization = Kustomization(object);
    let source = Resolver::new(scope, &mut Vec::new()).files(kustomization.source_ref())?;
    Ok(build::kustomize(scope, &source, kustomization, unlisted, None)?.resources.clone())
}
