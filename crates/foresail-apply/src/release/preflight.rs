//! Finding out what a release would do, before something is done that can't be taken back.

use serde_json::Value;

use super::handle::Release;
use super::history::History;
use super::manifest::Manifest;
use super::ownership::Owner;
use super::policy::Action;
use super::prerequisites;
use super::render::Renderer;
use super::storage::Storage;
use crate::api::Reference;
use crate::error::{Error, Result};
use crate::objects::Manager;
use crate::refusal::Cause;
use crate::settings::Settings;

/// Fails if the API server would refuse to install `release` once the release `leaving` and its objects `going` are
/// gone.
pub(crate) fn check_installable(
    settings: &Settings,
    release: &Release,
    renderer: &Renderer,
    leaving: &Owner,
    going: &[Value],
) -> Result<()> {
    let api = release.storage.api;
    let spec = renderer.spec();
    let package = renderer.render(1, Action::Install)?;
    let Manifest { owner, objects, .. } = renderer.manifest(&package)?;
    let crds = prerequisites::objects(api, &package.crds, Action::Install.settings(spec).crds())?;
    let is_created = |namespace: &str| spec.creates_namespace() && namespace == owner.namespace;
    let is_held =
        |name: &str| objects.iter().any(|own| own.reference.is("", "Namespace") && own.reference.name == name);
    if !is_created(&release.storage.address.namespace) {
        release.storage.check_writable()?;
    }
    for object in &objects {
        let Reference { kind, namespace, .. } = &object.reference;
        let live = object.live(api)?;
        let is_leaving = live.as_ref().is_some_and(|live| leaving.may_delete(live));
        if let Some(live) = live.filter(|_| !is_leaving && !settings.take_ownership) {
            owner.check(object, &live, Action::Install.settings(spec).takes_ownership(), &|live| {
                release.handovers.is_given_up(live)
            })?;
        }
        let will_pass = |error: &Error| match error {
            Error::UnknownKind { .. } => objects.iter().chain(&crds).any(|own| own.defines(kind)),
            Error::Refused { cause: Cause::NoNamespace, .. } => is_created(namespace) || is_held(namespace),
            _ => error.is_premature() || (is_leaving && object.needs_recreation(api, error, going)),
        };
        let refusal = object.without_allocations(going).try_apply(api, Manager::HELM).err();
        refusal.filter(|error| !will_pass(error)).map_or(Ok(()), Err)?;
    }
    Ok(())
}

/// A client-side Helm lets through what server-side apply refuses, which would leave a working release half upgraded.
pub(super) fn check_server_side(storage: &Storage, history: &History, manifest: &Manifest) -> Result<()> {
    let Some(theirs) = history.current().filter(|current| current.stamp.is_none()) else { return Ok(()) };
    if storage.read(theirs.number)?.content["apply_method"] == "ssa" {
        return Ok(());
    }
    // Any other refusal may be mended by a hook, or by an object that comes earlier.
    let mut refusals = manifest.objects.iter().filter_map(|object| object.try_apply(storage.api, Manager::HELM).err());
    match refusals.find(|error| error.is_malformed() || error.is_transient()) {
        Some(error) if error.is_transient() => Err(error),
        Some(error) => {
            Err(Error::Invalid(format!("{error}; server-side apply is stricter than the Helm that installed it")))
        }
        None => Ok(()),
    }
}
