//! `driftDetection`: comparing the cluster with the stored manifest.

use foresail_flux::{DriftDetection, Mark};
use serde_json::Value;

use super::manifest::Manifest;
use super::ownership::Owner;
use crate::api::Api;
use crate::error::{Error, Result};
use crate::objects::difference::ObjectChange;
use crate::objects::{Manager, Object};

/// An object that is missing or changed.
pub(super) struct Drift {
    /// What would put it back, and leave its ignored fields as they are.
    pub object: Object,
    /// As it is, and as it would be.
    states: Option<(Value, Value)>,
}

impl Drift {
    pub(super) fn repair(&self, api: &Api) -> Result<()> {
        self.object.apply(api, Manager::HELM, None).map(drop)
    }

    pub(super) fn change(&self) -> ObjectChange {
        match &self.states {
            Some((live, wanted)) => ObjectChange::update(&self.object, Some(live), wanted, false),
            None => ObjectChange::creation(&self.object),
        }
    }
}

pub(super) fn detect(api: &Api, manifest: Manifest, settings: DriftDetection) -> Result<Vec<Drift>> {
    let opts_out = |object: &Value| Mark::DriftDetectionDisabled.is_on(object);
    let mut drifts = Vec::new();
    for mut object in manifest.objects {
        api.guard().check()?;
        let ignored = ignored_paths(&object, settings)?;
        if opts_out(&object.body) || ignored.contains(&"") {
            continue;
        }
        let Some(live) = object.live(api)? else {
            drifts.push(Drift { object, states: None });
            continue;
        };
        if opts_out(&live) || Owner::of(&live).is_some_and(|other| other != manifest.owner) {
            continue;
        }
        ignored.iter().for_each(|pointer| yield_to(&mut object.body, &live, pointer));
        if let Some(wanted) = object.drift_from(api, Manager::HELM, &live)? {
            drifts.push(Drift { object, states: Some((live, wanted)) });
        }
    }
    Ok(drifts)
}

fn ignored_paths<'a>(object: &Object, settings: DriftDetection<'a>) -> Result<Vec<&'a str>> {
    let placed = crate::json::to_node(&object.body);
    let invalid = |error| Error::Invalid(format!("a target of `driftDetection.ignore` is not valid: {error}"));
    let mut paths = Vec::new();
    for rule in settings.ignore() {
        if rule.target().map_or(Ok(true), |target| foresail_kustomize::selects(target, &placed)).map_err(invalid)? {
            paths.extend(rule.paths());
        }
    }
    Ok(paths)
}

/// Makes the field at `pointer` what it is in the cluster. To leave it out would delete it, if it is still ours.
fn yield_to(wanted: &mut Value, live: &Value, pointer: &str) {
    let Some((parent, last)) = pointer.rsplit_once('/') else { return };
    match (wanted.pointer_mut(pointer), live.pointer(pointer)) {
        (None, _) => {}
        (Some(field), Some(present)) => *field = present.clone(),
        (Some(_), None) => match wanted.pointer_mut(parent) {
            Some(Value::Object(fields)) => drop(fields.remove(&last.replace("~1", "/").replace("~0", "~"))),
            Some(Value::Array(items)) => drop(last.parse().map(|index| items.remove(index))),
            _ => {}
        },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_ignored_field_follows_the_cluster() {
        let mut wanted = json!({"spec": {"replicas": 1, "a/b": 2, "c": 3}});
        let live = json!({"spec": {"replicas": 5, "c": 4, "d": 6}});
        ["/spec/replicas", "/spec/a~1b", "/spec/d"].iter().for_each(|pointer| yield_to(&mut wanted, &live, pointer));
        assert_eq!(wanted, json!({"spec": {"replicas": 5, "c": 3}}));
    }
}
