//! Security contexts.

use crate::field::Field;
use crate::form::{self, Form};

fn id(id: Field) {
    id.between(0, i32::MAX.into());
}

/// What a pod's context and a container's have in common.
fn shared(context: Field) {
    id(context.get("runAsUser"));
    id(context.get("runAsGroup"));
    for kind in ["seccompProfile", "appArmorProfile"] {
        context.with(kind, |profile| {
            let of_type = profile.get("type").required().one_of(&["RuntimeDefault", "Localhost", "Unconfined"]);
            let file = profile.get("localhostProfile");
            match of_type.text() {
                Some("Localhost") if kind == "seccompProfile" => _ = file.present().is(form::INNER_PATH),
                Some("Localhost") => _ = file.required().is(form::TRIMMED),
                Some(_) => file.absent("unless `type` is `Localhost`"),
                None => {}
            }
        });
    }
}

pub(super) fn pod(spec: Field) {
    const SYSCTL: Form = Form {
        fits: |name| name.len() <= 253 && (form::SUBDOMAIN.fits)(&name.replace('/', ".").replace('_', "-")),
        rule: "be a name such as `net.ipv4.ip_forward`",
    };
    let context = spec.get("securityContext");
    shared(context);
    host_processes(spec);
    id(context.get("fsGroup"));
    context.each("supplementalGroups", id);
    context.get("fsGroupChangePolicy").one_of(&["OnRootMismatch", "Always"]);
    context.get("sysctls").distinct_by("name");
    context.each("sysctls", |sysctl| {
        let name = sysctl.get("name").required().is(SYSCTL);
        if spec.get("hostNetwork").is_true() && name.text().is_some_and(|name| name.starts_with("net.")) {
            name.refuse("can't be set on the host's network");
        }
    });
    if spec.versions().since(33) {
        context.get("supplementalGroupsPolicy").one_of(&["Merge", "Strict"]);
        context.get("seLinuxChangePolicy").one_of(&["Recursive", "MountOption"]);
        if spec.get("hostUsers").bool() == Some(false) {
            ["hostPID", "hostIPC"].into_iter().for_each(|field| spec.get(field).forbidden("with `hostUsers: false`"));
            if spec.versions().before(35) {
                spec.get("hostNetwork").forbidden("with `hostUsers: false`");
            }
        }
    }
}

/// On Windows, either all of a pod's containers run on the host or none does.
fn host_processes(spec: Field) {
    let flag_of = |holder: &Field| holder.node["securityContext"]["windowsOptions"]["hostProcess"].as_bool();
    let containers = spec.get("containers").items().chain(spec.get("initContainers").items());
    let flags: Vec<bool> =
        containers.map(|container| flag_of(&container).or(flag_of(&spec)).unwrap_or(false)).collect();
    if !flags.contains(&true) || spec.has_unknowns() {
        return;
    }
    if flags.contains(&false) {
        spec.refuse("must have `hostProcess` for all its containers, or for none");
    }
    if spec.get("hostNetwork").is_zero() {
        spec.get("hostNetwork").lacks("must be `true` with `hostProcess`");
    }
}

pub(super) fn container(context: Field) {
    shared(context);
    if context.versions().since(33) {
        context.get("procMount").one_of(&["Default", "Unmasked"]);
    }
    let escalation = context.get("allowPrivilegeEscalation");
    if escalation.bool() == Some(false) {
        if context.get("privileged").is_true() {
            escalation.refuse("can't be `false` in a privileged container");
        }
        if context.at("capabilities.add").items().any(|added| added.equals("CAP_SYS_ADMIN")) {
            escalation.refuse("can't be `false` when `CAP_SYS_ADMIN` is added");
        }
    }
}
