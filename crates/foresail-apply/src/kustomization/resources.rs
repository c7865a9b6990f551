//! Which objects are a Kustomization's.

use foresail_flux::{Kind, ObjectKey, is_flux_group, prune};
use foresail_kube::api_group;
use foresail_yaml::Node;
use serde_json::Value;

use crate::api::Api;
use crate::error::Result;
use crate::json::label;
use crate::objects::Object;
use crate::release::Owner;

/// Flux's kinds that change nothing of what is rendered, which the engine therefore doesn't know.
const UNFOLLOWED_KINDS: [&str; 5] = ["Alert", "Provider", "Receiver", "ImageUpdateAutomation", "FluxReport"];

/// All that it holds but Flux's own objects, which are followed and not applied.
pub(crate) fn all_objects(api: &Api, built: &foresail_engine::Kustomization) -> Result<Vec<Object>> {
    let own = built.resources.iter().filter(|resource| !is_flux_group(api_group(resource)));
    let lists = own.map(|resource| Object::all_in(api, resource, "", false));
    Ok(lists.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Whether `live` is still the Kustomization's, and doesn't ask to be kept.
pub(crate) fn may_delete(key: &ObjectKey, live: &Value) -> bool {
    let has = |field: &str, value: &str| label(live, &format!("{}/{field}", key.kind.owner_label_prefix())) == value;
    has("name", &key.id.name) && has("namespace", &key.id.namespace) && !is_kept(key, live) && Owner::of(live).is_none()
}

/// Whether `object` asks its owner not to prune it.
pub(crate) fn is_kept(owner: &ObjectKey, object: &Value) -> bool {
    prune::keep_mark(owner.kind, object).is_some()
}

/// What is wrong, if it holds an object in one of Flux's groups that would be neither followed nor applied.
pub(crate) fn unknown_flux_object(built: &foresail_engine::Kustomization) -> Option<String> {
    let is_unknown = |resource: &&Node| {
        let is_unfollowed = UNFOLLOWED_KINDS.contains(&resource["kind"].as_str().unwrap_or_default());
        is_flux_group(api_group(resource)) && Kind::of(resource).is_none() && !is_unfollowed
    };
    let resource = built.resources.iter().find(is_unknown)?;
    let kind = resource["kind"].mask().or(resource["kind"].as_str()).unwrap_or_default();
    let place = resource.origin.as_ref().map(|origin| format!(" ({origin})")).unwrap_or_default();
    Some(format!("Flux has no kind `{kind}` in that API group{place}"))
}
