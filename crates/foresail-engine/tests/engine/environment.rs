//! The same files, in a preview and on a cluster.

use std::sync::Arc;

use foresail_engine::{ClusterGraph, ClusterSettings, Code, Decrypted, Environment, Presence};
use foresail_flux::fetch::SecretData;
use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;
use foresail_yaml::{Node, json};

use crate::rig::*;

/// A cluster with these objects, in which an account may write in its own namespace alone.
struct Fake(Vec<Node>);

impl Environment for Fake {
    fn is_live(&self) -> bool {
        true
    }

    fn object(&self, key: &ObjectKey) -> Result<Presence<Node>, String> {
        let found = self.0.iter().find(|object| ObjectKey::of(object).as_ref() == Some(key));
        Ok(found.cloned().map_or(Presence::Absent, Presence::Found))
    }

    fn may(&self, account: &ObjectId, _: &str, _: Kind, namespace: &str) -> Result<bool, String> {
        Ok(account.namespace == namespace)
    }

    fn decrypt(&self, _: &str, _: &[u8], _: &SecretData) -> Result<Option<Decrypted>, String> {
        Err("it has no key".to_owned())
    }

    fn has_held_flux_objects(&self, _: &ObjectId) -> bool {
        false
    }
}

fn walk_on(objects: &[String], files: &Files) -> ClusterGraph {
    let cluster = Arc::new(Fake(objects.iter().map(|text| parse(text)).collect()));
    engine().walk_in(cluster, &files.repository(), &entry(), &ClusterSettings::default())
}

/// The values of `shop/a`, or why it has none.
fn values_on(objects: &[String], files: &Files) -> Result<String, Code> {
    let graph = walk_on(objects, files);
    let resolved = graph.resolve_live(&ObjectId::new("shop", "a")).map_err(|reason| reason.code)?;
    Ok(json::to_string(resolved.values()))
}

fn reader(more: &str) -> String {
    release("a", "echo", &format!("valuesFrom: [{{kind: ConfigMap, name: v, valuesKey: k, targetPath: x{more}}}]"))
}

#[test]
fn what_a_preview_guesses_a_cluster_answers_or_fails() {
    let files = Files::new().with("cluster/a.yaml", reader(""));
    assert_eq!(files.build().values_seen_by("a"), r#"{"x":"unknown-x"}"#);
    assert_eq!(values_on(&[config_map("shop/v", "{k: live}")], &files).unwrap(), r#"{"x":"live"}"#);
    assert_eq!(values_on(&[], &files), Err(Code::UnknownObject));
    assert_eq!(values_on(&[], &files.with("cluster/a.yaml", reader(", optional: true"))).unwrap(), "{}");
}

#[test]
fn git_beats_the_cluster_unless_flux_would_only_create_the_object() {
    let live = [config_map("shop/v", "{k: live}")];
    let files = |mark: &str| {
        let mark = format!("{{annotations: {{kustomize.toolkit.fluxcd.io/ssa: {mark}}}, name:");
        let in_git = config_map("shop/v", "{k: git}").replace("{name:", &mark);
        Files::new().with("cluster/a.yaml", reader("") + &in_git)
    };
    assert_eq!(values_on(&live, &files("Override")).unwrap(), r#"{"x":"git"}"#);
    assert_eq!(values_on(&live, &files("ifnotpresent")).unwrap(), r#"{"x":"live"}"#);
    assert_eq!(values_on(&[], &files("ifnotpresent")).unwrap(), r#"{"x":"git"}"#);
}

#[test]
fn a_tenants_object_counts_only_where_its_account_could_have_written_it() {
    let files = |spec| {
        Files::with_apps(spec)
            .with("apps/v.yaml", config_map("shop/v", "{k: planted}"))
            .with("cluster/a.yaml", reader(""))
    };
    assert_eq!(values_on(&[], &files("")).unwrap(), r#"{"x":"planted"}"#);
    assert_eq!(values_on(&[], &files("serviceAccountName: tenant")), Err(Code::UnknownObject));
}

#[test]
fn a_lockdown_keeps_a_release_of_flux_v1_from_the_secrets_of_others() {
    let spec = "spec: {chartGitPath: echo, valuesFrom: [{secretKeyRef: {name: v, namespace: bank}}]}";
    let files = Files::new().with("cluster/a.yaml", object("helm.fluxcd.io/v1", "HelmRelease", "shop/a", spec));
    let live = [object("v1", "Secret", "bank/v", "stringData: {values.yaml: 'x: 1'}")];
    assert_eq!(values_on(&live, &files).unwrap(), r#"{"x":1}"#);
    let pods = "spec: {template: {spec: {containers: [{name: manager, args: [--no-cross-namespace-refs]}]}}}";
    let controller = object("apps/v1", "Deployment", "flux-system/helm-controller", pods);
    assert_eq!(values_on(&live, &files.with("cluster/flux.yaml", controller)), Err(Code::NotPermitted));
}
