//! What is put in place before a revision is stored, and never deleted: the chart's `crds/` and the namespace.

use std::time::Duration;

use foresail_flux::CrdPolicy;
use foresail_yaml::Node;
use serde_json::json;

use crate::api::{Api, Reference};
use crate::error::{Error, Result};
use crate::objects::difference::ObjectChange;
use crate::objects::{Manager, Object, readiness, wait};
use crate::refusal::Cause;

const ESTABLISHING: Duration = Duration::from_secs(60);

/// Returns whether any was applied.
pub(super) fn install_crds(api: &Api, crds: &[Node], policy: CrdPolicy) -> Result<bool> {
    let mut all = Vec::new();
    let mut is_changed = false;
    for object in objects(api, crds, policy)? {
        all.push(match object.live(api)? {
            Some(live) if policy == CrdPolicy::Create => live,
            live => {
                is_changed = true;
                object.apply(api, Manager::HELM, live.as_ref())?
            }
        });
    }
    wait::until_ready(api, &all, readiness::of_hook, ESTABLISHING)?;
    if is_changed {
        all.iter().try_for_each(|crd| wait::until_served(api, crd))?;
    }
    Ok(is_changed)
}

pub(super) fn crd_changes(api: &Api, crds: &[Node], policy: CrdPolicy) -> Result<Vec<ObjectChange>> {
    let mut changes = Vec::new();
    for object in objects(api, crds, policy)? {
        let live = object.live(api)?;
        if live.is_none() || policy == CrdPolicy::CreateReplace {
            changes.extend(object.change(api, Manager::HELM, live.as_ref(), false)?);
        }
    }
    Ok(changes)
}

pub(super) fn objects(api: &Api, crds: &[Node], policy: CrdPolicy) -> Result<Vec<Object>> {
    let lists = crds.iter().filter(|_| policy != CrdPolicy::Skip).map(|crd| Object::all_in(api, crd, "", false));
    Ok(lists.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

pub(super) fn create_namespace(api: &Api, name: &str) -> Result<()> {
    if api.get(&Reference::new("v1", "Namespace", "", name)).is_ok_and(|found| found.is_some()) {
        return Ok(());
    }
    let namespace =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"name": name}}});
    match api.create(&namespace, Manager::HELM.name) {
        Err(Error::Refused { cause: Cause::AlreadyExists, .. }) => Ok(()),
        other => other.map(drop),
    }
}
