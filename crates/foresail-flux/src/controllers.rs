//! The flags and feature gates that a repository gives Flux's controllers.

use std::collections::BTreeMap;

use foresail_kube::field::text;
use foresail_yaml::{Map, Node};

use crate::{FluxInstance, Kind};

const KUSTOMIZE_CONTROLLER: &str = "kustomize-controller";
const HELM_CONTROLLER: &str = "helm-controller";

/// How kustomize-controller and helm-controller are set up. By default, nothing is known of them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Controllers {
    kustomize: ControllerFlags,
    helm: ControllerFlags,
}

/// The flags of one controller.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ControllerFlags {
    /// Whether git has its Deployment, so that a flag which is absent here is absent in the cluster.
    pub is_in_git: bool,
    /// The account, in an object's own namespace, of one that names none.
    pub default_service_account: Option<String>,
    /// An object may use only the sources of its own namespace. Its `dependsOn` is not bound by this.
    pub no_cross_namespace_refs: bool,
    /// A kustomization may use only the files of its source.
    pub no_remote_bases: bool,
    /// The Secret, in Flux's namespace, with the age keys of a Kustomization that names none.
    pub sops_age_secret: Option<String>,
    gates: BTreeMap<FeatureGate, bool>,
}

/// The feature gates that change what is applied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each variant is Flux's gate of that name")]
pub enum FeatureGate {
    AdditiveCELDependencyCheck,
    DefaultToRetryOnFailure,
    DisableChartDigestTracking,
    ExternalArtifact,
    StrictPostBuildSubstitutions,
    UseHelm3Defaults,
}

impl FeatureGate {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "AdditiveCELDependencyCheck" => Self::AdditiveCELDependencyCheck,
            "DefaultToRetryOnFailure" => Self::DefaultToRetryOnFailure,
            "DisableChartDigestTracking" => Self::DisableChartDigestTracking,
            "ExternalArtifact" => Self::ExternalArtifact,
            "StrictPostBuildSubstitutions" => Self::StrictPostBuildSubstitutions,
            "UseHelm3Defaults" => Self::UseHelm3Defaults,
            _ => return None,
        })
    }
}

impl Controllers {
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

    /// All that either forbids or sets. Where both give a value, this one's holds.
    pub fn or(self, other: Self) -> Self {
        Self { kustomize: self.kustomize.or(other.kustomize), helm: self.helm.or(other.helm) }
    }
}

impl ControllerFlags {
    /// What `--feature-gates` says of `gate`, if anything.
    pub fn gate(&self, gate: FeatureGate) -> Option<bool> {
        self.gates.get(&gate).copied()
    }

    /// The controllers parse their flags with pflag: the last one wins, and only a switch can do without a value.
    fn of(deployment: &Node) -> Self {
        let containers = deployment["spec"]["template"]["spec"]["containers"].items();
        let manager = containers.iter().find(|container| text(&container["name"]) == Some("manager"));
        let lists = manager.or(containers.first()).into_iter().flat_map(|found| [&found["command"], &found["args"]]);
        let mut words = lists.flat_map(Node::items).filter_map(Node::as_str);
        let mut flags = Self { is_in_git: true, ..Self::default() };
        while let Some(word) = words.next() {
            let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
            let mut argument = || value.or_else(|| words.next()).filter(|argument| !argument.is_empty());
            match name {
                "--default-service-account" => flags.default_service_account = argument().map(str::to_owned),
                "--sops-age-secret" => flags.sops_age_secret = argument().map(str::to_owned),
                "--feature-gates" => flags.gates.extend(gates(argument().unwrap_or_default())),
                "--no-cross-namespace-refs" => flags.no_cross_namespace_refs = value.is_none_or(is_on),
                "--no-remote-bases" => flags.no_remote_bases = value.is_none_or(is_on),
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
            is_in_git: self.is_in_git || other.is_in_git,
            sops_age_secret: self.sops_age_secret.or(other.sops_age_secret),
            gates: other.gates.into_iter().chain(self.gates).collect(),
        }
    }
}

fn is_on(value: &str) -> bool {
    !matches!(value, "0" | "f" | "F" | "false" | "False" | "FALSE")
}

/// From `A=true,B=false`. A repeated flag adds to the earlier ones.
fn gates(list: &str) -> impl Iterator<Item = (FeatureGate, bool)> {
    let pairs = list.split(',').filter_map(|pair| pair.split_once('='));
    pairs.filter_map(|(name, value)| Some((FeatureGate::named(name.trim())?, is_on(value.trim()))))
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
            if self.has_source_watcher() {
                args.push("--feature-gates=ExternalArtifact=true".into());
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

    fn controllers_of(name: &str, args: &str) -> Option<Controllers> {
        let containers = format!("[{{name: proxy, args: [--no-remote-bases]}}, {{name: manager, args: [{args}]}}]");
        let spec = format!("{{template: {{spec: {{containers: {containers}}}}}}}");
        let text = format!("{{kind: Deployment, metadata: {{name: {name}}}, spec: {spec}}}");
        Controllers::of_deployment(&foresail_yaml::helm::parse(&text, None).unwrap())
    }

    #[test]
    fn gates_add_up_and_the_last_wins() {
        let args = "'--feature-gates=UseHelm3Defaults=true, ExternalArtifact=true', --feature-gates, 'Other=true,ExternalArtifact=false'";
        let found = controllers_of(HELM_CONTROLLER, args).unwrap();
        let gates =
            [FeatureGate::UseHelm3Defaults, FeatureGate::ExternalArtifact, FeatureGate::DefaultToRetryOnFailure];
        assert_eq!(gates.map(|gate| found.of(Kind::HelmRelease).gate(gate)), [Some(true), Some(false), None]);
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
                is_in_git: true,
                ..ControllerFlags::default()
            };
            let found = controllers_of(HELM_CONTROLLER, args).unwrap();
            assert_eq!(found.of(Kind::HelmRelease), &expected, "{args}");
            assert_eq!(found.of(Kind::Kustomization), &ControllerFlags::default());
        }
        assert_eq!(controllers_of("notification-controller", "--no-cross-namespace-refs"), None);
    }
}
