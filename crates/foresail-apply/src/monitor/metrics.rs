//! A run's metrics, in Prometheus' text format.

use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE;
use jiff::Timestamp;
use reqwest::Url;

use super::summary::{Ending, Identity};
use crate::outcome::{Effect, Outcome};

/// The address of the group that this installation's runs replace. An address that names a job already keeps it.
pub(super) fn group_url(mut url: Url, identity: &Identity) -> Url {
    let mut path = url.path().trim_end_matches('/').to_owned();
    if !path.contains("/metrics/job") {
        path = format!("{}/metrics/job/foresail", path.trim_end_matches("/metrics"));
    }
    let shard = identity.shard.map(|shard| shard.index.to_string()).unwrap_or_default();
    let labels = [
        ("installation", &identity.installation),
        ("entry", &identity.entry),
        ("shard", &shard),
        ("only", &identity.only),
    ];
    for (label, value) in labels.into_iter().filter(|(_, value)| !value.is_empty()) {
        // Only in base64 may a value hold a slash.
        path += &format!("/{label}@base64/{}", URL_SAFE.encode(value));
    }
    url.set_path(&path);
    url
}

pub(super) fn body(ending: Ending, now: Timestamp, elapsed: Duration) -> String {
    let alone = |value: f64| vec![(String::new(), value)];
    let time = now.as_second() as f64;
    let each = |effect: Effect| -> Vec<(String, f64)> {
        ending.outcomes().iter().map(|outcome| (labels(outcome), f64::from(outcome.effect == effect))).collect()
    };
    let last_success = if ending.is_success() { alone(time) } else { Vec::new() };
    let gauges = [
        ("last_run_timestamp_seconds", "When the last run ended.", alone(time)),
        ("last_run_duration_seconds", "How long the last run took.", alone(elapsed.as_secs_f64())),
        ("last_run_success", "Whether the last run did all that was asked for.", alone(ending.is_success().into())),
        ("last_success_timestamp_seconds", "When the last successful run ended.", last_success),
        ("release_failed", "Whether a release or a Kustomization has failed.", each(Effect::Failed)),
        ("release_blocked", "Whether it waits for another, or for leave to delete data.", each(Effect::Blocked)),
        ("release_drifted", "Whether its objects differ from its manifest.", each(Effect::Drifted)),
        ("release_skipped", "Whether it is suspended, or left to Flux.", each(Effect::Skipped)),
    ];
    let mut text = String::new();
    for (name, help, samples) in gauges.iter().filter(|(.., samples)| !samples.is_empty()) {
        text += &format!("# HELP foresail_{name} {help}\n# TYPE foresail_{name} gauge\n");
        for (labels, value) in samples {
            text += &format!("foresail_{name}{labels} {value}\n");
        }
    }
    text
}

fn labels(outcome: &Outcome) -> String {
    let key = &outcome.key;
    let [namespace, name] = [&key.id.namespace, &key.id.name]
        .map(|text| text.as_str().replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    format!(r#"{{kind="{}",namespace="{namespace}",name="{name}"}}"#, key.kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_group_is_added_to_any_form_of_the_address() {
        let identity = Identity { installation: "a/b".into(), entry: String::new(), shard: None, only: String::new() };
        let cases = [
            ("http://gateway:9091", "/metrics/job/foresail"),
            ("http://gateway/prefix/metrics/?token=t", "/prefix/metrics/job/foresail"),
            ("http://gateway/metrics/job/own/zone/z", "/metrics/job/own/zone/z"),
        ];
        for (url, start) in cases {
            assert_eq!(group_url(url.parse().unwrap(), &identity).path(), format!("{start}/installation@base64/YS9i"));
        }
    }
}
