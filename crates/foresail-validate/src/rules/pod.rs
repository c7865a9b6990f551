//! Pods and their templates.

use super::checks::distinct;
use super::container::{self, Role};
use super::{metadata, placement, security, volume};
use crate::field::Field;
use crate::form::{self, Form};

pub(super) fn pod(pod: Field) {
    let spec = pod.get("spec");
    self::spec(spec, &[]);
    host_name(spec);
    annotations(pod.at("metadata.annotations"), spec);
    for container in containers(spec) {
        container.get("image").is(form::TRIMMED);
    }
    spec.get("ephemeralContainers").forbidden("when a Pod is made");
    if spec.get("schedulingGates").is_filled() {
        spec.get("nodeName").forbidden("while there are `schedulingGates`");
    }
}

pub(super) fn template(template: Field) {
    metadata::template(template.get("metadata"));
    template_spec(template, &[]);
    host_name(template.get("spec"));
}

/// `claims` are the volumes that the pods get besides their own.
pub(super) fn template_spec<'a>(template: Field<'a>, claims: &[Field<'a>]) {
    let pod = template.get("spec");
    spec(pod, claims);
    annotations(template.at("metadata.annotations"), pod);
    pod.get("ephemeralContainers").forbidden("in a template");
}

fn host_name(spec: Field) {
    spec.get("hostname").is(form::DNS_LABEL);
    spec.get("subdomain").is(form::DNS_LABEL);
}

fn containers(spec: Field) -> impl Iterator<Item = Field> {
    spec.get("containers").items().chain(spec.get("initContainers").items())
}

fn spec<'a>(spec: Field<'a>, claims: &[Field<'a>]) {
    let volumes = volume::Volumes::of(spec.get("volumes"), claims);
    spec.get("containers").required();
    spec.each("containers", |each| container::container(each, Role::Main, spec, &volumes));
    spec.each("initContainers", |each| container::container(each, Role::Init, spec, &volumes));
    distinct(containers(spec).map(|container| container.get("name")));
    host_ports(spec);
    spec.get("restartPolicy").one_of(&["Always", "OnFailure", "Never"]);
    dns(spec);
    placement::pod(spec);
    security::pod(spec);
    for field in ["serviceAccountName", "nodeName", "priorityClassName"] {
        spec.get(field).is(form::SUBDOMAIN);
    }
    spec.get("runtimeClassName").not_empty().is(form::SUBDOMAIN);
    spec.get("activeDeadlineSeconds").between(1, i32::MAX.into());
    spec.get("preemptionPolicy").one_of(&["PreemptLowerPriority", "Never"]);
    spec.each("readinessGates", |gate| _ = gate.get("conditionType").required().is(form::LABEL_KEY));
    spec.each("schedulingGates", |gate| _ = gate.get("name").required().is(form::LABEL_KEY));
    spec.each("hostAliases", |alias| {
        alias.get("ip").required().is(form::IP);
        alias.get("hostnames").all_are(form::SUBDOMAIN);
    });
    spec.with("os", |os| _ = os.get("name").required().one_of(&["linux", "windows"]));
    if spec.get("hostPID").is_true() {
        spec.get("shareProcessNamespace").forbidden("together with `hostPID`");
    }
    if spec.versions().since(34) {
        spec.each("resourceClaims", |claim| {
            claim.get("name").required().is(form::DNS_LABEL);
            let sources = ["resourceClaimName", "resourceClaimTemplateName"];
            claim.exactly_one(&sources);
            sources.into_iter().for_each(|source| _ = claim.get(source).not_empty().is(form::SUBDOMAIN));
        });
        spec.with("resources", super::resources::of_pod);
    }
}

fn host_ports(spec: Field) {
    let is_on_host = spec.get("hostNetwork").is_true();
    let mut taken = std::collections::HashSet::new();
    for port in spec.get("containers").items().flat_map(|container| container.get("ports").items()) {
        let host_port = port.get("hostPort");
        let Some(number) = host_port.int().filter(|number| *number != 0) else { continue };
        if is_on_host && port.get("containerPort").int().is_some_and(|inner| inner != number) {
            host_port.must("equal `containerPort` on the host's network");
        }
        let identity = (number, port.node["protocol"].as_str(), port.node["hostIP"].as_str().unwrap_or_default());
        if !taken.insert(identity) {
            host_port.refuse(format!("repeats {}", host_port.quoted()));
        }
    }
}

fn dns(spec: Field) {
    /// Since 1.33 a search domain may have underscores, or be a lone dot.
    const RELAXED: Form =
        Form { fits: |text| text == "." || (STRICT.fits)(&text.replace('_', "a")), rule: form::SUBDOMAIN.rule };
    const STRICT: Form = Form {
        fits: |text| (form::SUBDOMAIN.fits)(text.strip_suffix('.').unwrap_or(text)),
        rule: form::SUBDOMAIN.rule,
    };
    let policy = spec.get("dnsPolicy").one_of(&["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]);
    let config = spec.get("dnsConfig");
    let servers = config.get("nameservers").max_items(3).all_are(form::IP);
    if policy.equals("None") && servers.is_zero() {
        servers.lacks("is required when `dnsPolicy` is `None`");
    }
    config.get("searches").max_items(32).all_are(if spec.versions().before(33) { STRICT } else { RELAXED });
    config.each("options", |option| _ = option.get("name").required());
}

fn annotations(annotations: Field, spec: Field) {
    for (key, value) in annotations.known_entries() {
        if let Some(name) = key.strip_prefix("container.apparmor.security.beta.kubernetes.io/") {
            let is_elsewhere = |container: Field| container.get("name").differs(name);
            if containers(spec).all(is_elsewhere) && !spec.get("containers").is_unknown() {
                value.refuse_key("it names no container of the pod");
            }
            profile(value, &["", "runtime/default", "unconfined"]);
        } else if key == "seccomp.security.alpha.kubernetes.io/pod"
            || key.starts_with("container.seccomp.security.alpha.kubernetes.io/")
        {
            profile(value, &["runtime/default", "docker/default", "unconfined"]);
        } else if key == "controller.kubernetes.io/pod-deletion-cost"
            && value.text().is_some_and(|cost| cost.parse::<i32>().is_err())
        {
            value.must("be a whole number");
        }
    }
}

fn profile(value: Field, named: &[&str]) {
    if value.text().is_some_and(|text| !named.contains(&text) && !text.starts_with("localhost/")) {
        value.must("be `runtime/default`, `unconfined` or `localhost/` and a name");
    }
}
