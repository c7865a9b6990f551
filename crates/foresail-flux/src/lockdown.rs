//! The flags with which Flux's controllers keep tenants apart.

use foresail_kube::field::text;
use foresail_yaml::{Map, Node};

use crate::{FluxInstance, Kind};

const KUSTOMIZE_CONTROLLER: &str = "kustomize-controller";
const HELM_CONTROLLER: &str = "helm-controller";

/// What kustomize-controller and helm-controller forbid. By default, nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Lockdown {
    kustomize: ControllerFlags,
    helm: ControllerFlags,
}

/// The flags of one controller.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ControllerFlags {
    /// The account, in an object's own namespace, of one that names none.
    pub default_service_account: Option<String>,
    /// An object may use only the sources of its own namespace. Its `dependsOn` is not bound by this.
    pub no_cross_namespace_refs: bool,
    /// A kustomization may use only the files of its source.
    pub no_remote_bases: bool,
}

impl Lockdown {
    /// What `object` says, if it is the Deployment of one of the two controllers.
    pub fn of_deployment(object: &Node) -> Option<Self> {
        if text(&object["kind"]) != Some("Deployment") {
            return None;
        }
        match text(&object["metadata"]["name"])? {
            KUSTOMIZE_CONTROLLER => Some(Self { kustomize: ControllerFlags::of(object), ..Self::default() }),
            HELM_CONTROLLER => Some(Self { helm: ControllerFlags::of(object), ..Self::default() }),
            _ => None,
        }
    }

    /// The flags of the controller that reconciles `kind`.
    pub fn of(&self, kind: Kind) -> &ControllerFlags {
        if kind == Kind::HelmRelease { &self.helm } else { &self.kustomize }
    }

    /// All that either forbids. Where both name an account, this one's holds.
    pub fn or(self, other: Self) -> Self {
        Self { kustomize: self.kustomize.or(other.kustomize), helm: self.helm.or(other.helm) }
    }
}

impl ControllerFlags {
    /// The controllers parse their flags with pflag: the last one wins, and only a switch can do without a value.
    fn of(deployment: &Node) -> Self {
        let containers = deployment["spec"]["template"]["spec"]["containers"].items();
        let manager = containers.iter().find(|container| text(&container["name"]) == Some("manager"));
        let lists = manager.or(containers.first()).into_iter().flat_map(|found| [&found["command"], &found["args"]]);
        let mut words = lists.flat_map(Node::items).filter_map(Node::as_str);
        let mut flags = Self::default();
        while let Some(word) = words.next() {
            let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
            let is_on = !matches!(value, Some("0" | "f" | "F" | "false" | "False" | "FALSE"));
            match name {
                "--default-service-account" => {
                    let account = value.or_else(|| words.next()).filter(|account| !account.is_empty());
                    flags.default_service_account = account.map(str::to_owned);
                }
                "--no-cross-namespace-refs" => flags.no_cross_namespace_refs = is_on,
                "--no-remote-bases" => flags.no_remote_bases = is_on,
                _ => {}
            }
        }
        flags
    }

    fn or(self, other: Self) -> Self {
        Self {
            default_service_account: self.default_service_account.or(other.default_service_account),
            no_cross_namespace_refs: self.no_cross_namespace_refs || other.no_cross_namespace_refs,
            no_remote_bases: self.no_remote_bases || other.no_remote_bases,
        }
    }
}

impl FluxInstance<'_> {
    /// The two controllers' Deployments before [`Self::patches`], with no more than a patch needs to find their flags.
    pub fn controllers(self) -> Vec<Node> {
        let map = |fields: &[(&str, Node)]| Node::from(fields.iter().cloned().collect::<Map>());
        let deployment = |name: &str| {
            let mut args = vec![Node::from("--watch-all-namespaces=true")];
            if self.is_multitenant() {
                args.push("--no-cross-namespace-refs=true".into());
                args.push(format!("--default-service-account={}", self.tenant_default_service_account()).into());
                if name == KUSTOMIZE_CONTROLLER {
                    args.push("--no-remote-bases=true".into());
                }
            }
            let labels = map(&[
                ("app.kubernetes.io/component", name.into()),
                ("app.kubernetes.io/instance", self.object().namespace().into()),
                ("app.kubernetes.io/part-of", "flux".into()),
                ("control-plane", "controller".into()),
            ]);
            let namespace = self.object().namespace().into();
            let manager = map(&[("name", "manager".into()), ("args", args.into())]);
            let pod = map(&[("spec", map(&[("containers", vec![manager].into())]))]);
            map(&[
                ("apiVersion", "apps/v1".into()),
                ("kind", "Deployment".into()),
                ("metadata", map(&[("name", name.into()), ("namespace", namespace), ("labels", labels)])),
                ("spec", map(&[("template", pod)])),
            ])
        };
        vec![deployment(KUSTOMIZE_CONTROLLER), deployment(HELM_CONTROLLER)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lockdown(name: &str, args: &str) -> Option<Lockdown> {
        let containers = format!("[{{name: proxy, args: [--no-remote-bases]}}, {{name: manager, args: [{args}]}}]");
        let spec = format!("{{template: {{spec: {{containers: {containers}}}}}}}");
        let text = format!("{{kind: Deployment, metadata: {{name: {name}}}, spec: {spec}}}");
        Lockdown::of_deployment(&foresail_yaml::helm::parse(&text, None).unwrap())
    }

    #[test]
    fn flags_are_read_in_every_spelling() {
        for (args, account, is_confined) in [
            ("--log-level=info", None, false),
            ("--default-service-account=a, --no-cross-namespace-refs=true", Some("a"), true),
            ("--no-cross-namespace-refs, --default-service-account, a", Some("a"), true),
            ("--default-service-account=a, --default-service-account=b", Some("b"), false),
            ("--no-cross-namespace-refs, --no-cross-namespace-refs=false, --default-service-account=", None, false),
        ] {
            let expected = ControllerFlags {
                default_service_account: account.map(String::from),
                no_cross_namespace_refs: is_confined,
                no_remote_bases: false,
            };
            let found = lockdown(HELM_CONTROLLER, args).unwrap();
            assert_eq!(found.of(Kind::HelmRelease), &expected, "{args}");
            assert_eq!(found.of(Kind::Kustomization), &ControllerFlags::default());
        }
        assert_eq!(lockdown("notification-controller", "--no-cross-namespace-refs"), None);
    }
}
