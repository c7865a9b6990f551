//! Only the sources that git names reach a cluster: no guess, and nothing that was set up for previews.

use super::fleet::{Fleet, config_map, helm_release, kustomization};

#[test]
fn a_source_that_is_defined_nowhere_fails_unless_it_is_the_entrys_own() {
    let fleet = Fleet::new();
    fleet.write("foresail.yaml", "sources: {GitRepository/flux-system/flux-system: {path: .}}");
    fleet.release("a", "");
    fleet.write("cluster/b.yaml", &helm_release("b", "app", "").replace("name: flux-system", "name: flux-sytem"));
    fleet.write("cluster/team.yaml", &kustomization("team", "").replace("name: flux-system", "name: team"));
    fleet.write("team/all.yaml", &(helm_release("c", "app", "") + &config_map("plain", "")));
    let ended = fleet.expect("--all", "a=installed b=failed");
    ended.says("GitRepository flux-system/flux-sytem is neither in git nor in the cluster");
    ended.says("GitRepository flux-system/team is neither in git nor in the cluster");
    assert!(["b", "c", "plain"].iter().all(|name| !fleet.has(&format!("configmaps/{name}"))));
}

#[test]
fn a_mapping_reaches_the_cluster_only_if_it_is_marked() {
    let fleet = Fleet::new();
    for folder in ["real", "repo/stubs"] {
        let template = format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{from: {folder}}}}}");
        fleet.sandbox.write(&format!("{folder}/db/Chart.yaml"), "{apiVersion: v2, name: db, version: 1.0.0}");
        fleet.sandbox.write(&format!("{folder}/db/templates/a.yaml"), &template);
    }
    fleet.tool("helm package real/db -d packages");
    fleet.tool("helm repo index packages");
    let server = fleet.sandbox.serve("packages");
    let objects = format!(
        "{{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {{name: private, namespace: NS}}, \
         spec: {{interval: 1m, url: '{}'}}}}\n---\n\
         {{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {{name: a, namespace: NS}}, \
         spec: {{interval: 1m, chart: {{spec: {{chart: db, sourceRef: {{kind: HelmRepository, name: private}}}}}}}}}}",
        server.url()
    );
    fleet.write("cluster/a.yaml", &objects);
    fleet.release("b", "");
    let map = |mapping: &str| {
        fleet.write("foresail.yaml", &format!("offline: true\nsources: {{HelmRepository/NS/private: {{{mapping}}}}}"));
    };

    for (mapping, expected) in [("path: stubs", "b=installed"), (&*format!("url: '{}'", server.url()), "b=unchanged")] {
        map(mapping);
        fleet.expect("", &format!("a=failed {expected}")).says("`reconcile: true`").says("`reconcile: false`");
        assert!(!fleet.has("configmaps/a"));
    }
    // The real chart needs the network, which the file turns off for previews alone.
    map("path: stubs, reconcile: false");
    crate::rig::assert_has(&fleet.tool("foresail build cluster --repo repo"), "from: repo/stubs");
    fleet.expect("", "a=installed b=unchanged");
    assert_eq!(fleet.get("configmaps/a")["data"]["from"], "real");
    map("path: stubs, reconcile: true");
    fleet.expect("", "a=upgraded b=unchanged");
    assert_eq!(fleet.get("configmaps/a")["data"]["from"], "repo/stubs");
}
