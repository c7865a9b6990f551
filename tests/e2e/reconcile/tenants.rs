//! The lockdown that the repository gives Flux holds with no flag, and a tenant's objects in git reach no further than
//! its account does.

use serde_json::json;

use super::fleet::{Fleet, SOURCE, config_map, helm_release, kustomization};
use crate::rig::server::{Response, Server};

/// A source in the fleet's namespace, which is this repository too.
const OWN_SOURCE: &str = "sourceRef: {kind: GitRepository, name: own}";

impl Fleet {
    /// Lets the account `tenant` do `verbs` to `resources` in `namespace`.
    fn grant(&self, namespace: &str, verbs: &[&str], resources: &[&str]) {
        let rbac = format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}");
        let rules = json!([{"apiGroups": ["*"], "resources": resources, "verbs": verbs}]);
        let role =
            self.api.create(&format!("{rbac}/roles"), json!({"metadata": {"generateName": "t-"}, "rules": rules}));
        let name = &role["metadata"]["name"];
        let subjects = json!([{"kind": "ServiceAccount", "name": "tenant", "namespace": self.namespace}]);
        let binding =
            json!({"metadata": {"name": name}, "roleRef": {"kind": "Role", "name": name}, "subjects": subjects});
        self.api.create(&format!("{rbac}/rolebindings"), binding);
        let account = format!("system:serviceaccount:{}:tenant", self.namespace);
        let verb = verbs[0].replace('*', "get");
        let attributes = json!({"namespace": namespace, "verb": verb, "resource": resources[0]});
        let review = json!({"spec": {"user": account, "resourceAttributes": attributes}});
        crate::rig::kube::eventually("the binding to take effect", || {
            self.api.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", review.clone())["status"]["allowed"]
                == true
        });
    }

    /// Flux's own manifests, with these flags patched in as its manual does it.
    fn bootstrap(&self, flags: &[&str]) {
        let components =
            self.tool("flux install --export --components source-controller,kustomize-controller,helm-controller");
        self.sandbox.write("repo/cluster/flux-system/gotk-components.yaml", &components);
        let patches: Vec<String> = flags.iter().map(|flag| flag_patch(flag)).collect();
        let kustomization = format!("{{resources: [gotk-components.yaml], patches: [{}]}}", patches.join(", "));
        self.write("cluster/flux-system/kustomization.yaml", &kustomization);
    }

    fn own_source(&self) {
        self.write("foresail.yaml", "sources: {GitRepository/NS/own: {path: ., reconcile: true}}");
    }
}

fn flag_patch(flag: &str) -> String {
    format!(
        "{{target: {{kind: Deployment, name: '(kustomize-controller|helm-controller)'}}, \
         patch: '- {{op: add, path: /spec/template/spec/containers/0/args/-, value: \"{flag}\"}}'}}"
    )
}

fn instance(spec: &str) -> String {
    format!(
        "{{apiVersion: fluxcd.controlplane.io/v1, kind: FluxInstance, metadata: {{name: flux, namespace: flux-system}}, \
         spec: {{distribution: {{version: 2.x, registry: registry.example}}, {spec}}}}}"
    )
}

#[test]
fn the_controllers_default_account_is_impersonated() {
    let fleet = Fleet::new();
    fleet.bootstrap(&["--default-service-account=tenant"]);
    fleet.release("a", "");
    fleet.expect("", "a=failed").says(&format!("system:serviceaccount:{}:tenant", fleet.namespace));
    assert!(!fleet.has("configmaps/a"));
    fleet.grant(&fleet.namespace, &["*"], &["secrets", "configmaps"]);
    fleet.expect("", "a=installed");
}

#[test]
fn the_controllers_limits_on_references_and_remote_bases_hold() {
    let fleet = Fleet::new();
    let remote = helm_release("remote", "app", "").replace(SOURCE, OWN_SOURCE).replace("NS", &fleet.namespace);
    let server = Server::start(move |_| Response::ok(remote.clone()));
    fleet.own_source();
    fleet.release("far", "");
    fleet.write("cluster/near.yaml", &helm_release("near", "app", "").replace(SOURCE, OWN_SOURCE));
    fleet.write("cluster/team.yaml", &kustomization("team", "").replace(SOURCE, OWN_SOURCE));
    fleet.write("team/kustomization.yaml", &format!("resources: ['{}/remote.yaml']", server.url()));

    fleet.bootstrap(&["--no-cross-namespace-refs=true", "--no-remote-bases=true"]);
    fleet.expect("", "far=failed near=installed").says("`--no-cross-namespace-refs`").says("`--no-remote-bases`");
    assert!(server.take_paths().is_empty());
    fleet.bootstrap(&["--no-cross-namespace-refs=false"]);
    fleet.expect("", "far=installed near=unchanged remote=installed");
}

#[test]
fn an_instance_locks_down_from_wherever_it_is_applied() {
    let fleet = Fleet::new();
    fleet.own_source();
    fleet.release("far", "");
    fleet.write("cluster/near.yaml", &helm_release("near", "app", "").replace(SOURCE, OWN_SOURCE));
    fleet.write("cluster/flux.yaml", &kustomization("flux", "").replace("NS", "flux-system"));
    let account = format!("system:serviceaccount:{}:tenant", fleet.namespace);

    fleet.write("flux/flux.yaml", &instance("cluster: {multitenant: true, tenantDefaultServiceAccount: tenant}"));
    fleet.expect("", "far=failed near=failed").says("`--no-cross-namespace-refs`").says(&account);
    let also = r"\n- {op: remove, path: /spec/template/spec/containers/0/resources}";
    let patch = flag_patch("--default-service-account=tenant").replace('"', "").replace("'-", "\"-");
    let patch = patch.replace("}'}", &format!("}}{also}\"}}"));
    fleet.write("flux/flux.yaml", &instance(&format!("kustomize: {{patches: [{patch}]}}")));
    fleet.expect("", "far=failed near=failed").says(&account);
    fleet.write("flux/flux.yaml", &instance("cluster: {multitenant: false}"));
    fleet.expect("", "far=installed near=installed");
}

#[test]
fn a_tenants_objects_count_only_where_its_account_may_write_them() {
    let fleet = Fleet::new();
    let other = fleet.other_namespace();
    let elsewhere = |object: String| object.replace("NS", &other);
    let values = |kind: &str, optional: bool| format!("valuesFrom: [{{kind: {kind}, name: v, optional: {optional}}}]");
    let seen =
        |name: &str| fleet.api.get(&format!("/api/v1/namespaces/{other}/configmaps/{name}"))["data"]["by"].take();
    fleet.grant(&fleet.namespace, &["*"], &["*"]);
    fleet.kustomization("team", "serviceAccountName: tenant");
    let planted = "values.yaml: 'data: {by: tenant}'";
    let secret =
        config_map("v", planted).replace("ConfigMap", "Secret").replace(" data: {values", " stringData: {values");
    let source = "---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: own, namespace: NS}, \
                  spec: {interval: 1m, url: 'http://127.0.0.1:1/tenant'}}\n";
    fleet.write("team/elsewhere.yaml", &elsewhere(config_map("v", planted) + &secret + source));
    fleet
        .write("team/own.yaml", &(helm_release("own", "app", &values("ConfigMap", false)) + &config_map("v", planted)));
    fleet.write("cluster/a.yaml", &elsewhere(helm_release("a", "app", &values("ConfigMap", false))));
    fleet.write("cluster/b.yaml", &elsewhere(helm_release("b", "app", &values("Secret", true))));
    fleet.write("cluster/c.yaml", &elsewhere(helm_release("c", "app", "").replace(SOURCE, OWN_SOURCE)));

    let ended = fleet.expect("", "own=installed a=failed b=installed c=failed");
    ended
        .says(&format!("may not create ConfigMap {other}/v"))
        .says(&format!("may not create GitRepository {other}/own"));
    assert_eq!(fleet.get("configmaps/own")["data"]["by"], "tenant");
    assert!(seen("b").is_null());
    fleet.remove("cluster/c.yaml");

    // Neither a Kustomization with stronger rights nor the right to create helps it past an object that exists.
    fleet.write("team/borrowed.yaml", &elsewhere(kustomization("borrowed", "")));
    fleet.write("borrowed/v.yaml", &elsewhere(config_map("v", planted)));
    fleet.grant(&other, &["create"], &["configmaps"]);
    let real = json!({"metadata": {"name": "v"}, "data": {"values.yaml": "data: {by: owner}"}});
    fleet.api.create(&format!("/api/v1/namespaces/{other}/configmaps"), real);
    fleet.expect("--only a", "a=installed");
    assert_eq!(seen("a"), "owner");

    fleet.remove("team/borrowed.yaml");
    fleet.grant(&other, &["patch"], &["configmaps"]);
    fleet.expect("--only a", "a=upgraded");
    assert_eq!(seen("a"), "tenant");
}
