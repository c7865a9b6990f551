use serde_json::json;

use super::fleet::{Fleet, helm_release};
use crate::rig::kube::{Kube, eventually};

/// Serves one of Flux's kinds, and gives the path of its objects in the fleet's namespace.
fn serve(fleet: &Fleet, group: &str, version: &str, kind: &str, plural: &str) -> String {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = json!([{"name": version, "served": true, "storage": true, "schema": schema}]);
    let spec =
        json!({"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions});
    let crd = json!({"metadata": {"name": format!("{plural}.{group}")}, "spec": spec});
    fleet.api.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd);
    eventually(kind, || !fleet.api.get(&format!("/apis/{group}/{version}")).is_null());
    format!("/apis/{group}/{version}/namespaces/{}/{plural}", fleet.namespace)
}

#[test]
fn what_flux_has_is_respected() {
    let kube = Kube::start();
    let fleet = Fleet::in_cluster(&kube, "flux-system");
    let releases = serve(&fleet, "helm.toolkit.fluxcd.io", "v2", "HelmRelease", "helmreleases");
    fleet.api.create(
        &releases,
        json!({"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "a"}}),
    );
    fleet.release("a", "");
    fleet.release("b", "");
    fleet.expect("", "a=skipped b=installed").says("helm-controller manages it");
    let handed_over = helm_release("a", "app", "suspend: true")
        .replace("name: a,", "name: a, annotations: {foresail/reconcile: enabled},");
    fleet.write("cluster/a.yaml", &handed_over);
    fleet.expect("", "a=skipped b=unchanged");
    fleet.api.patch(&format!("{releases}/a"), json!({"spec": {"suspend": true}}));
    fleet.expect("", "a=installed b=unchanged");

    // Flux's claim on a record goes by the shortened name, also before its HelmRelease has a history.
    let long = "a".repeat(50);
    let spec = json!({"targetNamespace": "flux-system"});
    let other = json!({"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": long}, "spec": spec});
    fleet.api.create(&releases, other);
    fleet.sandbox.write("name", &format!("flux-system-{long}"));
    let shortened = format!("flux-system-{}-{}", &long[..28], &fleet.tool("sha256sum name")[..12]);
    fleet.release("c", &format!("releaseName: {shortened}"));
    fleet.expect("", "a=unchanged b=unchanged c=skipped").says("manages its release as");
    fleet.remove("cluster/c.yaml");

    // A source that git doesn't define is the cluster's, with the cluster's credentials.
    let sources = serve(&fleet, "source.toolkit.fluxcd.io", "v1", "GitRepository", "gitrepositories");
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}-elsewhere}}";
    fleet.sandbox.commit(
        "other",
        &[
            ("charts/app/Chart.yaml", "{apiVersion: v2, name: app, version: 2.0.0}"),
            ("charts/app/templates/a.yaml", template),
        ],
    );
    let root = fleet.sandbox.path("");
    let git = crate::rig::server::Server::start(move |request| match request.header("authorization") {
        Some("Basic bWU6cHc=") => crate::rig::git::backend(&root, request, request.header("git-protocol")),
        _ => crate::rig::server::Response::status(401),
    });
    fleet.api.create(
        &fleet.path("secrets"),
        json!({"metadata": {"name": "git"}, "stringData": {"username": "me", "password": "pw"}}),
    );
    let spec = json!({"url": format!("{}/other", git.url()), "ref": {"branch": "main"}, "secretRef": {"name": "git"}});
    let source = json!({"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "GitRepository", "metadata": {"name": "flux-system"}, "spec": spec});
    fleet.api.create(&sources, source);
    fleet.expect("", "a=upgraded b=upgraded");
    assert!(fleet.has("configmaps/b-elsewhere"));
    fleet.api.patch(&format!("{sources}/flux-system"), json!({"spec": {"verify": {"mode": "HEAD"}}}));
    fleet.expect("", "a=failed b=failed").says("`verify` asks for can't be checked");
}

#[test]
fn a_field_that_is_not_honoured_fails_the_release() {
    let fleet = Fleet::new();
    fleet.release("a", "kubeConfig: {secretRef: {name: other}}");
    fleet.kustomization("remote", "kubeConfig: {secretRef: {name: other}}");
    fleet.write("remote/b.yaml", &helm_release("b", "app", ""));
    fleet.release("c", "");
    fleet.expect("--no-cross-namespace-refs", "a=failed b=failed c=failed").says("`--no-cross-namespace-refs` is set");
    fleet.expect("", "a=failed b=failed c=installed").says("sets `kubeConfig`");
}

#[test]
fn a_release_of_flux_v1_is_not_applied() {
    let fleet = Fleet::new();
    let head = "apiVersion: helm.integrations.flux.weave.works/v1alpha2, kind: FluxHelmRelease";
    fleet.write(
        "cluster/a.yaml",
        &format!("{{{head}, metadata: {{name: a, namespace: NS}}, spec: {{chartGitPath: app}}}}"),
    );
    fleet.expect("", "a=failed").says("can be previewed but not applied");
}

#[test]
fn a_tenant_has_only_its_accounts_rights() {
    let fleet = Fleet::new();
    let allow = |resource| {
        fleet.tool(&format!("kubectl create role {resource} --verb=* --resource={resource}"));
        fleet.tool(&format!(
            "kubectl create rolebinding {resource} --role={resource} --serviceaccount={}:tenant",
            fleet.namespace
        ));
    };
    allow("secrets");
    fleet.release("a", "serviceAccountName: tenant");
    fleet.release("b", "");
    fleet.expect("--default-service-account tenant", "a=failed b=failed").says("cannot get resource");
    allow("configmaps");
    fleet.expect("--default-service-account tenant", "a=installed b=installed");

    fleet.kustomization("team", "serviceAccountName: tenant");
    fleet.write("team/c.yaml", &helm_release("c", "app", "").replace("NS", "default"));
    fleet.expect("--only c", "c=failed").says("may not create HelmRelease default/c");
}
