//! Volumes and their classes.

use super::{claim, placement, volume};
use crate::field::Field;
use crate::form;

pub(super) fn persistent_volume(persistent: Field) {
    let spec = persistent.get("spec");
    claim::access(spec);
    let capacity = spec.get("capacity");
    if capacity.get("storage").present().is_set() {
        capacity.get("storage").positive();
    }
    for (_, other) in capacity.known_entries().filter(|(key, _)| *key != "storage") {
        other.refuse_key("a volume's only capacity is `storage`");
    }
    spec.get("persistentVolumeReclaimPolicy").one_of(&["Retain", "Delete", "Recycle"]);
    if volume::source(spec, &["capacity", "claimRef", "nodeAffinity"]).is_none() && !spec.has_unknowns() {
        spec.lacks("needs a source, such as `csi`, `nfs` or `local`");
    }
    spec.with("csi", |csi| _ = csi.get("volumeHandle").required());
    spec.with("local", |_| _ = spec.get("nodeAffinity").present());
    spec.with("nodeAffinity", |affinity| {
        affinity.get("required").present();
        affinity.with("required", placement::node_selector);
    });
}

fn parameters(parameters: Field) {
    for (_, value) in parameters.entries().filter(|(key, _)| key.is_empty()) {
        value.refuse_key("a key can't be empty");
    }
}

pub(super) fn class(class: Field) {
    class.get("provisioner").required().is(form::ANY_CASE_LABEL_KEY);
    parameters(class.get("parameters"));
    class.get("reclaimPolicy").one_of(&["", "Delete", "Retain"]);
    class.get("volumeBindingMode").one_of(&["Immediate", "WaitForFirstConsumer"]);
    class.get("allowedTopologies").distinct();
    class.each("allowedTopologies", |term| {
        term.get("matchLabelExpressions").required().distinct_by("key");
        term.each("matchLabelExpressions", |expression| {
            expression.get("key").required().is(form::LABEL_KEY);
            expression.get("values").required().distinct();
        });
    });
}

pub(super) fn attributes_class(class: Field) {
    class.get("driverName").required().is(form::ANY_CASE_LABEL_KEY);
    parameters(class.get("parameters").required());
}

pub(super) fn csi_driver(driver: Field) {
    let spec = driver.get("spec");
    spec.get("fsGroupPolicy").one_of(&["ReadWriteOnceWithFSType", "File", "None"]);
    spec.get("volumeLifecycleModes").all_of(&["Persistent", "Ephemeral"]);
    spec.get("tokenRequests").distinct_by("audience");
    spec.each("tokenRequests", |request| _ = request.get("expirationSeconds").between(600, 1 << 32));
}
