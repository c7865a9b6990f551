//! `foresail build | kubectl apply -f -`, against a real API server.

use crate::rig::Sandbox;
use crate::rig::kube::Kube;

const TEMPLATES: &str = r#"
{{- $values := dict "plain" "a" "masked" .Values.password "seeded" (randAlpha 8) "unknown" .Values.host }}
{{- range $name, $value := $values }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $name }} }, data: {a: {{ b64enc $value | quote }} }}
{{- end }}
"#;

const OBJECTS: &str = "
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: app, namespace: preview}
spec:
  interval: 1h
  chart: {spec: {chart: chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}
  valuesFrom:
    - {kind: Secret, name: login, valuesKey: password, targetPath: password}
    - {kind: ConfigMap, name: only-in-the-cluster, valuesKey: host, targetPath: host}
---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: preview}, stringData: {password: hunter2}}
";

#[test]
fn the_server_refuses_what_a_preview_made_up_and_takes_the_rest() {
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", &Kube::shared().kubeconfig);
    sandbox.write("repo/chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
    sandbox.write("repo/chart/templates/all.yaml", TEMPLATES);
    sandbox.write("repo/cluster/all.yaml", OBJECTS);
    sandbox.run("kubectl create namespace preview");
    let applied = |flags: &str| {
        sandbox.write("built.yaml", &sandbox.run(&format!("foresail build cluster --repo repo {flags}")));
        let refusals = sandbox.command("kubectl apply -f built.yaml").output().unwrap().stderr;
        assert!(String::from_utf8(refusals).unwrap().contains("not for applying"));
        let names = sandbox.run("kubectl get configmaps,secrets --namespace preview --output name");
        names.lines().filter(|name| !name.ends_with("kube-root-ca.crt")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(applied(""), "configmap/plain");
    assert_eq!(applied("--show-secrets"), "configmap/masked configmap/plain configmap/seeded secret/login");
}
