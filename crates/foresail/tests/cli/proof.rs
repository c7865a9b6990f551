//! A diff that skips what it proves unchanged gives the same bytes as one that renders everything.

use crate::rig::*;

/// Each edit changes what some release or Kustomization reads, by another route.
const EDITS: [fn(Repo) -> Repo; 16] = [
    |repo| repo.edit("base/web.yaml", "tier: base", "tier: edited"),
    |repo| repo.edit("component/kustomization.yaml", "value: mild", "value: hot"),
    |repo| repo.edit("clusters/a/vars.yaml", "zone-a", "zone-edited"),
    |repo| repo.edit("clusters/b/vars.yaml", "hunter", "gatherer"),
    |repo| repo.edit("charts/lib/templates/_name.tpl", "helper", "edited"),
    |repo| repo.with("generated/new.yaml", release("new", "echo", "")),
    |repo| {
        std::fs::remove_file(repo.path("generated/doomed.yaml")).unwrap();
        repo
    },
    |repo| repo.with("charts/echo/values.yaml", "added: default"),
    |repo| repo.edit("files/prod.yaml", "file", "edited"),
    |repo| repo.edit("base/values.txt", "generated", "edited"),
    |repo| repo.edit("charts/operator/crds/thing.yaml", "name: v1", "name: v2"),
    |repo| repo.edit("charts/maker/templates/all.yaml", "made", "edited"),
    |repo| repo.with("charts/top/.helmignore", "optional.yaml"),
    |repo| repo.with(".sourceignore", "ignorable.yaml"),
    |repo| repo.with("foresail.yaml", "clusters: {clusters/a: {kubeVersion: 1.30.0}}"),
    |repo| repo.with("charts/operator/templates/broken.yaml", "{{ fail \"no\" }}"),
];

fn fleet() -> Repo {
    let from_file =
        format!("chart: {{spec: {{chart: charts/echo, valuesFiles: [files/prod.yaml], sourceRef: {HERE}}}}}");
    let asker = "{name: {{ include \"name\" . }}, kube: {{ .Capabilities.KubeVersion.Version }}, thing: '{{ .Capabilities.APIVersions.Has \"example.com/v1\" }}'}";
    let repo = Repo::new()
        .with_chart("operator", "")
        .with_chart("top", &config_map("shop/top", asker))
        .with_chart("maker", &(release("child", "echo", "values: {by: made}") + &config_map("shop/shared", "{values.yaml: 'by: made'}")))
        .with("charts/top/templates/optional.yaml", config_map("shop/optional", "{}"))
        .with("base/web.yaml", release("web", "echo", "valuesFrom: [{kind: ConfigMap, name: v}]\nvalues:\n  tier: base\n  zone: ${ZONE}\n  key: ${KEY}"))
        .with("generated/doomed.yaml", release("doomed", "echo", ""))
        .with("generated/ignorable.yaml", release("ignorable", "echo", ""))
        .with("generated/charts.yaml", release("top", "top", "dependsOn: [{name: operator}]") + &release("operator", "operator", "") + &release("maker", "maker", ""))
        .with("generated/readers.yaml", bare_release("filed", &from_file) + &release("reader", "echo", "valuesFrom: [{kind: ConfigMap, name: shared}]"))
        .with_files(
            "-- charts/top/Chart.yaml --\n{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{name: lib, version: 1.x, repository: 'file://../lib'}]}\n\
             -- charts/lib/Chart.yaml --\n{apiVersion: v2, name: lib, version: 1.0.0, type: library}\n\
             -- charts/lib/templates/_name.tpl --\n{{ define \"name\" }}helper{{ end }}\n\
             -- charts/operator/crds/thing.yaml --\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.example.com}, \
             spec: {group: example.com, names: {kind: Thing}, versions: [{name: v1}]}}\n\
             -- files/prod.yaml --\nfrom: file\n-- base/values.txt --\nfrom: generated\n\
             -- base/kustomization.yaml --\nresources: [web.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\n\
             configMapGenerator: [{name: v, namespace: shop, files: [values.yaml=values.txt]}]\n\
             -- component/kustomization.yaml --\napiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n\
             patches: [{target: {kind: HelmRelease}, patch: '- {op: add, path: /spec/values/spice, value: mild}'}]\n",
        );
    let variables = "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: vars}]}";
    ["a", "b"].iter().fold(repo, |repo, name| {
        let component = if *name == "a" { "\ncomponents: [../component]" } else { "" };
        let vars = config_map("flux-system/vars", &format!("{{ZONE: zone-{name}}}"))
            + &secret("flux-system/vars", "{KEY: hunter}");
        let kustomizations = kustomization("base", "base", &format!("{variables}{component}"))
            + &kustomization("generated", "generated", "");
        repo.with(&format!("clusters/{name}/vars.yaml"), vars)
            .with(&format!("clusters/{name}/all.yaml"), kustomizations)
    })
}

fn assert_proof_holds(base: &Repo, chosen: u16) {
    let edits = EDITS.iter().enumerate().filter(|(index, _)| chosen & (1 << index) != 0);
    let head = edits.fold(fleet(), |repo, (_, edit)| edit(repo));
    let diff =
        |flag: &str| Output::of(head.command(&format!("diff --format json {flag} --base-dir")).arg(base.path("")));
    let (quick, full) = (diff(""), diff("--full"));
    assert_eq!(quick.stdout, full.stdout, "edits {chosen:016b}");
    assert_eq!(
        quick.column("changes", "kind").iter().any(|kind| kind == "HelmRelease"),
        chosen != 0,
        "edits {chosen:016b}"
    );
}

#[test]
fn for_each_edit_alone() {
    let base = fleet();
    base.build("").exits(0);
    (0..EDITS.len()).map(|index| 1 << index).chain([0]).for_each(|chosen| assert_proof_holds(&base, chosen));
}

#[test]
fn for_random_sets_of_edits() {
    let base = fleet();
    let xorshift = |state: &u64| {
        Some(
            [13, 7, 17]
                .iter()
                .zip([true, false, true])
                .fold(*state, |x, (by, left)| x ^ if left { x << by } else { x >> by }),
        )
    };
    for state in std::iter::successors(Some(0x5eed), xorshift).skip(4).take(30) {
        assert_proof_holds(&base, state as u16 & (state >> 16) as u16);
    }
}
