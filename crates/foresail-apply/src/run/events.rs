//! Kubernetes Events, on the HelmRelease or the Kustomization whether that exists in the cluster or not.

use serde_json::json;

use crate::api::Api;
use crate::objects::Manager;
use crate::outcome::{Effect, Outcome};

const MAX_MESSAGE: usize = 1024;

/// An Event that can't be written is no failure of the run.
pub(super) fn record(api: &Api, outcome: &Outcome) {
    let Outcome { key, effect, .. } = outcome;
    let is_warning = matches!(effect, Effect::Failed | Effect::Drifted);
    if outcome.already_reported || !(is_warning || effect.is_change()) {
        return;
    }
    let revision = outcome.revision.map(|number| format!("revision {number}"));
    let chart = outcome.chart.as_ref().map(|(name, version)| format!("chart {name} {version}"));
    let parts = [Some(outcome.message.clone()), revision, chart].into_iter().flatten().filter(|part| !part.is_empty());
    let message = parts.collect::<Vec<_>>().join("; ");
    let now = jiff::Timestamp::now();
    let word = effect.as_str();
    let api_version = format!("{}/{}", key.kind.group(), key.kind.current_version());
    let namespace = key.id.namespace.as_str();
    let name = key.id.name.as_str();
    let event = json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"namespace": namespace, "name": format!("{name}.{:x}", now.as_nanosecond())},
        "involvedObject": {"apiVersion": api_version, "kind": key.kind.as_str(), "namespace": namespace, "name": name},
        "type": if is_warning { "Warning" } else { "Normal" },
        "reason": word[..1].to_uppercase() + &word[1..],
        "message": message[..message.floor_char_boundary(MAX_MESSAGE)],
        "source": {"component": "foresail"},
        "reportingComponent": "foresail",
        "firstTimestamp": format!("{now:.0}"),
        "lastTimestamp": format!("{now:.0}"),
        "count": 1,
    });
    drop(api.create(&event, Manager::FORESAIL.name));
}
