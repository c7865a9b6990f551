//! ConfigMaps, Secrets and other small kinds.

use foresail_yaml::{Node, json};

use super::metadata;
use crate::field::Field;
use crate::form;

/// The most that the values of a ConfigMap or a Secret may add up to, in bytes.
pub const MAX_DATA_SIZE: usize = 1 << 20;

fn decoded_size(value: &Node) -> usize {
    value.as_str().and_then(form::base64).map_or(0, |bytes| bytes.len())
}

fn within_size(object: Field, size: usize) {
    if size > MAX_DATA_SIZE {
        object.refuse(format!("has {size} bytes of data, and may have 1 MiB"));
    }
}

pub(super) fn config_map(map: Field) {
    let data = map.get("data").keys_are(form::DATA_KEY);
    let binary = map.get("binaryData").keys_are(form::DATA_KEY);
    for (_, value) in binary.known_entries().filter(|(key, _)| data.node.get(key).is_some()) {
        value.refuse_key("`data` has it too");
    }
    let sizes = data.node.entries().map(|(_, value)| value.text_len());
    within_size(map, sizes.chain(binary.node.entries().map(|(_, value)| decoded_size(value))).sum());
}

pub(super) fn secret(secret: Field) {
    let data = secret.get("data").keys_are(form::DATA_KEY);
    let plain = secret.get("stringData").keys_are(form::DATA_KEY);
    let encoded =
        data.node.entries().filter(|(key, _)| plain.node.get(key).is_none()).map(|(_, value)| decoded_size(value));
    within_size(secret, plain.node.entries().map(|(_, value)| value.text_len()).chain(encoded).sum());
    if data.has_unknown_key() || plain.has_unknown_key() {
        return;
    }
    let entry = |key: &'static str| if plain.node.get(key).is_some() { plain.get(key) } else { data.get(key) };
    let needs = |keys: &[&'static str]| {
        if keys.iter().all(|key| entry(key).is_unset()) {
            secret.lacks(format!(
                "needs the key {}, since its `type` is {}",
                crate::field::either(keys),
                secret.get("type").quoted()
            ));
        }
    };
    let needs_json = |key: &'static str| {
        needs(&[key]);
        let Some(text) = entry(key).text() else { return };
        let bytes = if plain.node.get(key).is_some() { Some(text.as_bytes().to_vec()) } else { form::base64(text) };
        let parsed = json::parse(&String::from_utf8_lossy(&bytes.unwrap_or_default()), None);
        if !parsed.is_ok_and(|parsed| parsed.as_map().is_some() || parsed.is_null()) {
            entry(key).refuse("must be a JSON object");
        }
    };
    match secret.get("type").text() {
        Some("kubernetes.io/tls") => ["tls.crt", "tls.key"].into_iter().for_each(|key| needs(&[key])),
        Some("kubernetes.io/basic-auth") => needs(&["username", "password"]),
        Some("kubernetes.io/ssh-auth") => _ = entry("ssh-privatekey").required(),
        Some("kubernetes.io/dockerconfigjson") => needs_json(".dockerconfigjson"),
        Some("kubernetes.io/dockercfg") => needs_json(".dockercfg"),
        Some("kubernetes.io/service-account-token") => {
            secret.at("metadata.annotations").get("kubernetes.io/service-account.name").required();
        }
        _ => {}
    }
}

pub(super) fn namespace(namespace: Field) {
    namespace.at("spec.finalizers").all_are(form::LABEL_KEY).items().for_each(metadata::own_finalizer);
    for (key, value) in namespace.at("metadata.labels").known_entries() {
        match key.strip_prefix("pod-security.kubernetes.io/") {
            Some("enforce" | "audit" | "warn") => _ = value.one_of(&["privileged", "baseline", "restricted"]),
            Some("enforce-version" | "audit-version" | "warn-version") => {
                let is_version =
                    |text: &str| text.strip_prefix("v1.").is_some_and(|minor| minor.parse::<u64>().is_ok());
                if value.text().is_some_and(|text| text != "latest" && !is_version(text)) {
                    value.must("be `latest` or a version such as `v1.34`");
                }
            }
            _ => {}
        }
    }
}

pub(super) fn lease(lease: Field) {
    lease.at("spec.leaseDurationSeconds").at_least(1);
    lease.at("spec.leaseTransitions").at_least(0);
}
