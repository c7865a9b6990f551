//! The Pod Security Standards, as a Namespace's labels enforce them.

use foresail_yaml::Node;

use crate::answer::{Cause, Outcome};
use crate::field::Field;
use crate::request::Unknowns;
use crate::versions::Versions;

/// Each safe sysctl, with the version of the standard that first allows it.
const SYSCTLS: [(&str, u64); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.tcp_wmem", 32),
];

const SELINUX_TYPES: [(&str, u64); 4] =
    [("container_engine_t", 31), ("container_init_t", 0), ("container_kvm_t", 0), ("container_t", 0)];

const RESTRICTED_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

/// The standard that a namespace enforces.
#[derive(Clone, Copy)]
pub(crate) struct Standard {
    level: &'static str,
    /// Those of the standard: the server's own, unless the namespace pins an earlier one.
    versions: Versions,
}

impl Standard {
    /// `None` if the namespace allows any pod, or if that isn't known.
    pub(crate) fn of(namespace: &Node, server: Versions, unknowns: &dyn Unknowns) -> Option<Self> {
        let labels = &namespace["metadata"]["labels"];
        let level = labels["pod-security.kubernetes.io/enforce"].as_str();
        let level = ["baseline", "restricted"].into_iter().find(|known| level == Some(known))?;
        let version = &labels["pod-security.kubernetes.io/enforce-version"];
        let pinned = version.as_str().and_then(|text| text.strip_prefix("v1.")?.parse().ok());
        (!unknowns.hide(version))
            .then(|| Self { level, versions: pinned.map_or(server, |minor| server.at_most(minor)) })
    }

    /// Judges a Pod, or the template of one.
    pub(crate) fn judge(self, pod: Field, outcome: Outcome) {
        let spec = pod.get("spec");
        let containers = ["initContainers", "containers"].into_iter().flat_map(|list| spec.get(list).items()).collect();
        let judge = Judge { standard: self, outcome, spec, containers };
        judge.baseline(pod.at("metadata.annotations"));
        if self.level == "restricted" {
            judge.restricted();
        }
    }
}

struct Judge<'a> {
    standard: Standard,
    outcome: Outcome,
    spec: Field<'a>,
    containers: Vec<Field<'a>>,
}

impl<'a> Judge<'a> {
    fn report(&self, field: Field, verb: &str, what: &str) {
        let level = self.standard.level;
        field.report(self.outcome, Cause::PodSecurity, || {
            (format!("its namespace's Pod Security level `{level}` {verb} {}{what}", field.name()), None)
        });
    }

    fn forbid(&self, field: Field) {
        if field.is_filled() {
            self.report(field, "forbids", "");
        }
    }

    fn forbid_value(&self, field: Field) {
        self.report(field, "forbids", &format!(" to be {}", field.quoted()));
    }

    /// Its text, if it has any, must be one that `is_allowed`.
    fn allow(&self, field: Field, is_allowed: impl Fn(&str) -> bool) {
        if field.filled_text().is_some_and(|text| !is_allowed(text)) {
            self.forbid_value(field);
        }
    }

    fn is_listed(&self, table: &[(&str, u64)], text: &str) -> bool {
        table.iter().any(|(known, since)| *known == text && !self.standard.versions.before(*since))
    }

    fn container_contexts(&self) -> impl Iterator<Item = Field<'a>> {
        self.containers.iter().map(|container| container.get("securityContext"))
    }

    fn contexts(&self) -> impl Iterator<Item = Field<'a>> {
        self.container_contexts().chain([self.spec.get("securityContext")])
    }

    /// Since 1.35 the standard lets a pod be root in a user namespace of its own.
    fn may_have_own_users(&self) -> bool {
        let on_host = self.spec.get("hostUsers");
        !self.standard.versions.before(35) && (on_host.is_unknown() || on_host.bool() == Some(false))
    }

    fn baseline(&self, annotations: Field) {
        let versions = self.standard.versions;
        let is_confined = |of_type: &str| matches!(of_type, "RuntimeDefault" | "Localhost");
        ["hostNetwork", "hostPID", "hostIPC"].into_iter().for_each(|field| self.forbid(self.spec.get(field)));
        self.spec.get("volumes").items().for_each(|volume| self.forbid(volume.get("hostPath")));
        for sysctl in self.spec.at("securityContext.sysctls").items() {
            self.allow(sysctl.get("name"), |name| self.is_listed(&SYSCTLS, name));
        }
        for (_, profile) in annotations
            .known_entries()
            .filter(|(key, _)| key.starts_with("container.apparmor.security.beta.kubernetes.io/"))
        {
            self.allow(profile, |profile| profile == "runtime/default" || profile.starts_with("localhost/"));
        }
        for context in self.contexts() {
            self.forbid(context.at("windowsOptions.hostProcess"));
            self.forbid(context.at("seLinuxOptions.user"));
            self.forbid(context.at("seLinuxOptions.role"));
            self.allow(context.at("seLinuxOptions.type"), |of_type| self.is_listed(&SELINUX_TYPES, of_type));
            self.allow(context.at("appArmorProfile.type"), is_confined);
            self.allow(context.at("seccompProfile.type"), |of_type| is_confined(of_type) || !versions.since(19));
        }
        // Before 1.33 the server drops `procMount`.
        let judges_proc =
            self.spec.versions().since(33) && (self.standard.level == "restricted" || !self.may_have_own_users());
        for context in self.container_contexts() {
            self.forbid(context.get("privileged"));
            self.allow(context.get("procMount"), |mount| mount == "Default" || !judges_proc);
            context
                .at("capabilities.add")
                .items()
                .for_each(|added| self.allow(added, |name| foresail_kube::pods::BASELINE_CAPABILITIES.contains(&name)));
        }
        for container in &self.containers {
            container.get("ports").items().for_each(|port| self.forbid(port.get("hostPort")));
            let handlers =
                ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];
            for handler in handlers.into_iter().filter(|_| versions.since(34)).map(|path| container.at(path)) {
                self.forbid(handler.at("httpGet.host"));
                self.forbid(handler.at("tcpSocket.host"));
            }
        }
    }

    fn restricted(&self) {
        let versions = self.standard.versions;
        let sources = self.spec.get("volumes").items().flat_map(Field::known_entries);
        for (_, source) in sources.filter(|(kind, _)| {
            !matches!(kind.as_str(), "name" | "hostPath") && !RESTRICTED_VOLUMES.contains(&kind.as_str())
        }) {
            self.report(source, "forbids", "");
        }
        if !self.may_have_own_users() {
            self.require_everywhere("runAsNonRoot", " to be `true`");
            for context in self.contexts() {
                let is_root = [context.get("runAsNonRoot"), context.get("runAsUser")]
                    .into_iter()
                    .take(if versions.since(23) { 2 } else { 1 });
                is_root.filter(|field| field.is_set() && field.is_zero()).for_each(|field| self.forbid_value(field));
            }
        }
        // The rest is about Linux.
        if !self.spec.at("os.name").differs("windows") && !versions.before(25) {
            return;
        }
        if versions.since(19) {
            self.require_everywhere("seccompProfile", " to have the type `RuntimeDefault` or `Localhost`");
        }
        for context in self.container_contexts() {
            let escalation = context.get("allowPrivilegeEscalation");
            if versions.since(8) && (escalation.is_unset() || escalation.is_true()) {
                self.report(escalation, "requires", " to be `false`");
            }
            if versions.since(22) {
                let dropped = context.at("capabilities.drop");
                if !dropped.is_unknown() && dropped.items().all(|name| name.differs("ALL")) {
                    self.report(dropped, "requires", " to have `ALL`");
                }
                context
                    .at("capabilities.add")
                    .items()
                    .for_each(|added| self.allow(added, |name| name == "NET_BIND_SERVICE"));
            }
        }
    }

    /// It must be set for the pod, or else for each container.
    fn require_everywhere(&self, name: &'static str, what: &str) {
        if self.spec.get("securityContext").get(name).is_unset() {
            let unset = self.container_contexts().map(|context| context.get(name)).filter(|field| field.is_unset());
            unset.for_each(|field| self.report(field, "requires", what));
        }
    }
}
