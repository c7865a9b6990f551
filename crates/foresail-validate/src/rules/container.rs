//! Containers: their ports, environment, mounts and probes.

use super::volume::{self, Volumes};
use super::{resources, security};
use crate::field::Field;
use crate::form::{self, Form};

pub(super) const PROTOCOLS: &[&str] = &["TCP", "UDP", "SCTP"];
const PULL_POLICIES: &[&str] = &["Always", "IfNotPresent", "Never"];
const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Main,
    Init,
}

pub(super) fn container(container: Field, role: Role, pod: Field, volumes: &Volumes) {
    container.get("name").required().is(form::DNS_LABEL);
    container.get("image").required();
    container.get("imagePullPolicy").one_of(PULL_POLICIES);
    container.get("terminationMessagePolicy").one_of(&["File", "FallbackToLogsOnError"]);
    container.get("ports").distinct_by("name");
    container.each("ports", |port| {
        port.get("name").is(form::PORT_NAME);
        port.get("containerPort").present().port();
        port.get("hostPort").between(0, 65535);
        port.get("protocol").one_of(PROTOCOLS);
    });
    container.each("env", variable);
    container.each("envFrom", |source| {
        source.get("prefix").is(variable_name(source));
        source.exactly_one(&["configMapRef", "secretRef"]);
        for kind in ["configMapRef", "secretRef"] {
            // The name is read as a prefix, so it may end in a dash.
            const NAME: Form = Form {
                fits: |name| (form::SUBDOMAIN.fits)(name.strip_suffix('-').unwrap_or(name).trim_end_matches('-')),
                rule: form::SUBDOMAIN.rule,
            };
            source.with(kind, |reference| _ = reference.get("name").required().is(NAME));
        }
    });
    mounts(container, volumes);
    resources::of_container(container.get("resources"), pod);
    container.with("securityContext", security::container);
    if container.versions().since(33) {
        container.get("resizePolicy").distinct_by("resourceName");
        container.each("resizePolicy", |policy| {
            policy.get("resourceName").required().one_of(&["cpu", "memory"]);
            policy.get("restartPolicy").required().one_of(&["NotRequired", "RestartContainer"]);
        });
    }
    lifetime(container, role, pod);
}

/// Restarts, probes and hooks.
fn lifetime(container: Field, role: Role, pod: Field) {
    let restart = container.get("restartPolicy");
    match role {
        _ if !container.versions().before(35) => _ = restart.one_of(&["Always", "OnFailure", "Never"]),
        Role::Main => restart.absent("except in an init container"),
        Role::Init => _ = restart.one_of(&["Always"]),
    }
    if role == Role::Init && restart.differs("Always") {
        for field in PROBES.into_iter().chain(["lifecycle"]) {
            container.get(field).absent("in an init container without `restartPolicy: Always`");
        }
        return;
    }
    for name in PROBES {
        container.with(name, |field| probe(field, name == "readinessProbe"));
    }
    container.with("lifecycle", |lifecycle| {
        for hook in ["postStart", "preStop"] {
            lifecycle.with(hook, |hook| {
                handler(hook, "sleep");
                let least = i64::from(hook.versions().before(33));

                hook.with("sleep", |sleep| {
                    let seconds = sleep.get("seconds").at_least(least).up_to(pod.get("terminationGracePeriodSeconds"));
                    if least > 0 {
                        seconds.present();
                    }
                });
            });
        }
    });
}

fn probe(probe: Field, is_readiness: bool) {
    handler(probe, "grpc");
    probe.with("grpc", |grpc| _ = grpc.get("port").present().port());
    for field in ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"] {
        probe.get(field).at_least(0);
    }
    let grace = probe.get("terminationGracePeriodSeconds").at_least(1);
    let successes = probe.get("successThreshold");
    if is_readiness {
        grace.absent("in a readiness probe");
    } else if successes.int().is_some_and(|count| count > 1) {
        successes.must("be 1, except in a readiness probe");
    }
}

/// A probe and a hook each have one way of their own, besides these three.
fn handler(handler: Field, own: &'static str) {
    handler.exactly_one(&["exec", "httpGet", "tcpSocket", own]);
    handler.with("exec", |exec| _ = exec.get("command").required());
    handler.with("tcpSocket", |socket| _ = socket.get("port").present().port_or_name());
    handler.with("httpGet", |get| {
        get.get("port").present().port_or_name();
        get.get("scheme").one_of(&["HTTP", "HTTPS"]);
        get.each("httpHeaders", |header| _ = header.get("name").required().is(form::HEADER_NAME));
    });
}

fn variable_name(field: Field) -> Form {
    const STRICT: Form = Form {
        fits: |name| {
            (form::DATA_KEY.fits)(name.get(..253).unwrap_or(name)) && !name.starts_with(|c: char| c.is_ascii_digit())
        },
        rule: "be letters, digits, `_`, `-` and `.`, with no digit first",
    };
    const RELAXED: Form = Form {
        fits: |name| name.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'='),
        rule: "be printable ASCII without `=`",
    };
    if field.versions().before(32) { STRICT } else { RELAXED }
}

fn variable(variable: Field) {
    const FIELDS: &[&str] = &[
        "metadata.name",
        "metadata.namespace",
        "metadata.uid",
        "spec.nodeName",
        "spec.host",
        "spec.serviceAccountName",
        "status.hostIP",
        "status.hostIPs",
        "status.podIP",
        "status.podIPs",
    ];
    variable.get("name").required().is(variable_name(variable));
    variable.with("valueFrom", |source| {
        variable.get("value").forbidden("together with `valueFrom`");
        source.exactly_one(&["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"]);
        source.with("fieldRef", |reference| volume::field_reference(reference, FIELDS));
        source.with("resourceFieldRef", volume::resource_reference);
        for kind in ["configMapKeyRef", "secretKeyRef"] {
            source.with(kind, |reference| {
                reference.get("name").required().is(form::SUBDOMAIN);
                reference.get("key").required().is(form::DATA_KEY);
            });
        }
    });
}

fn mounts(container: Field, volumes: &Volumes) {
    container.get("volumeMounts").distinct_by("mountPath");
    container.each("volumeMounts", |mount| {
        volumes.find(mount.get("name").required());
        mount.get("mountPath").required();
        mount.get("subPathExpr").is(form::INNER_PATH);
        if mount.get("subPath").is(form::INNER_PATH).is_filled() {
            mount.get("subPathExpr").forbidden("together with `subPath`");
        }
        let propagation = mount.get("mountPropagation").one_of(&["None", "HostToContainer", "Bidirectional"]);
        if propagation.equals("Bidirectional") && container.at("securityContext.privileged").is_zero() {
            propagation.refuse("can be `Bidirectional` only in a privileged container");
        }
        if mount.versions().since(31) {
            let recursive = mount.get("recursiveReadOnly").one_of(&["Disabled", "IfPossible", "Enabled"]);
            if recursive.is_set() && recursive.differs("Disabled") && mount.get("readOnly").is_zero() {
                recursive.refuse("needs `readOnly: true`");
            }
        }
    });
    container.get("volumeDevices").distinct_by("name");
    container.each("volumeDevices", |device| {
        let name = device.get("name").required();
        let is_claim =
            |volume: Field| !volume.get("persistentVolumeClaim").is_unset() || !volume.get("ephemeral").is_unset();
        if volumes.find(name).is_some_and(|volume| !is_claim(volume)) {
            name.must("name a volume that is a claim");
        }
        device.get("devicePath").required().is(form::NO_BACKSTEPS);
    });
}
