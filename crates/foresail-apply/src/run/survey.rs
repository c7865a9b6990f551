//! Summing up the walk as the plain data that plans are made from.

use foresail_engine::{Code, Diagnostic, Kustomization, Severity, Status};
use foresail_flux::prune::{self, OnDeletion};
use foresail_flux::{DataLossLeave, HelmRelease, Kind, Mark, Object, ObjectKey};
use foresail_yaml::json;

use super::subject::Subject;
use super::walk::Walk;
use crate::api::Api;
use crate::condition::Suspension;
use crate::digest::digest;
use crate::installation::Installation;
use crate::kustomization::{self, unknown_flux_object};
use crate::lineage::Link;
use crate::plan::{Declared, DeclaredRelease, Desired, Flux, Observed, Share, SkipReason};
use crate::release::{Address, Provenance, Removal};
use crate::settings::Settings;

pub(super) fn desired(
    api: &Api,
    settings: &Settings,
    subject: &Subject,
    installation: &Installation,
    walk: &Walk,
    observed: &Observed,
) -> Desired {
    let mut desired = Desired {
        installation: installation.clone(),
        holders: walk.cluster.settings().holders.clone(),
        incomplete_walk: incomplete_walk(walk),
        ..Desired::default()
    };
    for key in walk.keys() {
        let declared = declared(settings, subject, installation, walk, observed, key);
        // A release for another cluster keeps its record there.
        if let Some(release) = declared.release.as_ref().filter(|_| walk.object(key).kube_config().is_none()) {
            desired.addresses.entry(release.address.clone()).or_default().push(key.clone());
            desired.marks.entry(release.mark()).or_default().push(key.clone());
        }
        desired.declared.insert(key.clone(), declared);
    }
    for built in walk.built.values().filter(|_| settings.all) {
        match kustomization::all_objects(api, built) {
            Ok(objects) => {
                let is_kept = |object| kustomization::is_kept(&built.key, object);
                desired.objects.extend(objects.iter().map(|own| (own.reference.identity(), is_kept(&own.body))));
            }
            // It fails in its turn.
            Err(_) => drop(desired.declared.entry(built.key.clone()).and_modify(|own| own.are_contents_known = false)),
        }
    }
    desired
}

fn declared(
    settings: &Settings,
    subject: &Subject,
    installation: &Installation,
    walk: &Walk,
    observed: &Observed,
    key: &ObjectKey,
) -> Declared {
    let links: Vec<Link> = walk.lineage(key).map(|member| link(walk, &observed.flux, member)).collect();
    let release = (key.kind == Kind::HelmRelease).then(|| release(installation, walk, key, &links));
    let suspension = suspension(walk, observed, key);
    let source = suspended_source(walk, key).map(|source| format!("{source} is suspended"));
    let management = management(walk, &observed.flux, key, release.as_ref().map(|release| &release.address));
    let is_in_shard = if key.kind == Kind::HelmRelease {
        settings.shard.is_none_or(|shard| shard.holds(&key.id))
    } else {
        settings.leads()
    };
    let share = if is_in_shard { Share::Own } else { Share::OtherShard };
    Declared {
        share: if (subject.is_named)(&key.id) { share } else { Share::Nobody },
        is_paused: suspension.is_some() || source.is_some(),
        skip_reason: suspension.map(SkipReason::Suspended).or(management).or(source.map(SkipReason::Suspended)),
        are_contents_known: match walk.built.get(key) {
            Some(built) => built.status == Status::Rendered,
            None => walk.cluster.has_seen_into(&key.id),
        },
        service_account: walk.cluster.service_account(key).map(str::to_owned),
        is_in_a_file: walk.object(key).node().origin.is_some(),
        links,
        release,
    }
}

fn link(walk: &Walk, flux: &Flux, key: &ObjectKey) -> Link {
    let object = walk.object(key);
    let owner = walk.cluster.owners(key).next().map_or(Kind::Kustomization, |owner| owner.kind);
    Link {
        kind: key.kind.to_string(),
        namespace: key.id.namespace.to_string(),
        name: key.id.name.to_string(),
        prunes: prune::prunes(object.node()),
        cascades: prune::on_deletion(object.node()) == OnDeletion::Cascades && !flux.is_suspended(key, object),
        is_marked: prune::keep_mark(owner, object.node()).is_some(),
        allow_data_loss: Some(DataLossLeave::of(object.node()).to_string()).filter(|list| !list.is_empty()),
    }
}

/// `links` start with its own.
fn release(installation: &Installation, walk: &Walk, key: &ObjectKey, links: &[Link]) -> DeclaredRelease {
    let object = walk.object(key);
    let spec = HelmRelease(object.node());
    let address = Address { namespace: spec.storage_namespace().to_owned(), name: spec.release_name() };
    let provenance = Provenance {
        installation: installation.clone(),
        namespace: key.id.namespace.to_string(),
        name: key.id.name.to_string(),
        target_namespace: spec.release_namespace().to_owned(),
        owners: links[1..].to_vec(),
        is_kept: links[0].is_marked || !links[0].cascades,
        allow_data_loss: links[0].allow_data_loss.clone(),
        service_account: walk.cluster.service_account(key).map(str::to_owned),
        removal: Removal::of(spec),
        secret_names: secret_names(object, &address, spec.release_namespace()),
        total_when_removed: None,
    };
    DeclaredRelease { address, provenance, request_digest: request_digest(walk, key) }
}

/// Covers what a render depends on, with the chart's address in the place of its content.
fn request_digest(walk: &Walk, key: &ObjectKey) -> String {
    let release = HelmRelease(walk.object(key).node());
    let sources = walk.sources_of(key).unwrap_or_default();
    let own = [
        release.chart_node(),
        release.chart_name_node(),
        release.post_renderers_node(),
        release.post_render_strategy_node(),
        release.object().common_metadata_node(),
        release.target_namespace_node(),
        walk.values(key),
    ];
    let parts = own.into_iter().chain(sources.values().map(|source| Object(source).spec()));
    digest(&parts.map(json::to_string).collect::<Vec<_>>().join("\n"))
}

/// Of the names that a HelmRelease has or once had, those whose fields hold a secret now.
pub(super) fn secret_names(object: Object, address: &Address, target_namespace: &str) -> Vec<String> {
    let release = HelmRelease(object.node());
    let is_named = release.release_name_node().as_str().is_some_and(|name| !name.is_empty());
    let names_it = if is_named { release.release_name_node() } else { release.target_namespace_node() };
    let metadata = &object.node()["metadata"];
    let id = object.id();
    let names = [
        (&metadata["namespace"], id.namespace.as_str()),
        (&metadata["name"], &id.name),
        (names_it, &address.name),
        (release.storage_namespace_node(), &address.namespace),
        (release.target_namespace_node(), target_namespace),
    ];
    names.into_iter().filter(|(field, _)| field.has_secrets()).map(|(_, name)| name.to_owned()).collect()
}

/// Why `key` is suspended, if it or an owner is.
fn suspension(walk: &Walk, observed: &Observed, key: &ObjectKey) -> Option<String> {
    if observed.suspended.contains(key) {
        return Some(Suspension::REASON.to_owned());
    }
    let is_suspended = |member: &&ObjectKey| {
        let object = walk.object(member);
        Mark::excluding(object.node()).is_some() || observed.flux.is_suspended(member, object)
    };
    let member = walk.lineage(key).find(is_suspended)?;
    Some(if member == key { "it is suspended".to_owned() } else { format!("{member} is suspended") })
}

/// Flux would keep what it last fetched from such a source, which a run can't know. A source that can't be read is for
/// admission to refuse.
fn suspended_source(walk: &Walk, key: &ObjectKey) -> Option<ObjectKey> {
    let mut sources = walk.lineage(key).flat_map(|member| walk.sources_of(member).unwrap_or_default());
    sources.find(|(_, source)| Object(source).is_suspended()).map(|(key, _)| key)
}

/// In what way Flux looks after `key`, if it does.
fn management(walk: &Walk, flux: &Flux, key: &ObjectKey, address: Option<&Address>) -> Option<SkipReason> {
    let holder = address.and_then(|address| flux.holder_of(address));
    let is_on_its_way = || {
        let is_followed = flux.serves_releases || key.kind != Kind::HelmRelease;
        let has_active_owner = walk.cluster.owners(key).any(|owner| flux.is_active(owner));
        !flux.has(key) && is_followed && has_active_owner && !walk.object(key).is_suspended()
    };
    let how = match holder {
        Some(other) if other != key && flux.is_active(other) => format!("manages its release as {other}"),
        _ if flux.is_active(key) => "manages it".to_owned(),
        _ if is_on_its_way() => "is about to manage it".to_owned(),
        _ => return None,
    };
    let controller = if key.kind == Kind::HelmRelease { "helm-controller" } else { "Flux" };
    let advice = format!("to hand it over, suspend it and annotate it `{}`", Mark::HandedOver);
    Some(SkipReason::Managed(format!("{controller} {how}; {advice}")))
}

fn incomplete_walk(walk: &Walk) -> Option<String> {
    let between = walk.cluster.diagnostics().into_iter().find(|found| found.severity == Severity::Error);
    between.map(|fault| fault.message).or_else(|| walk.built.values().find_map(|built| lost_object(built)))
}

/// A typo that leaves the build standing, and makes something look as if it had been removed.
fn lost_object(built: &Kustomization) -> Option<String> {
    let warning =
        built.diagnostics.iter().find(|found| matches!(found.code, Code::UnknownKind | Code::KustomizeFailed));
    warning.map(Diagnostic::full_message).or_else(|| unknown_flux_object(built))
}
