use foresail_diff::{ChangeKind, Diff, Fold, IgnoreRule, ReadError, Status, Verdict};
use foresail_engine::Shard;
use serde_json::json;

use crate::fleet::{Fleet, deployment, kustomization, object, release};

const LABELLED: &str = "  labels: {helm.sh/chart: 'app-{{ .Chart.Version }}'}";

#[test]
fn nothing_that_only_the_files_see_is_a_change() {
    let diff = Fleet::release("«→# a comment»", &deployment("image: a")).with("chart/README.md", "«a→b»").diff();
    assert_eq!((diff.verdict, diff.clusters[0].unchanged), (Verdict::None, 1));
}

#[test]
fn a_tag_or_a_chart_version_with_its_labels_is_routine() {
    let tagged = deployment("image: 'a:{{ .Values.tag }}'");
    assert_eq!(Fleet::release("values: {tag: 1.«2→3».0}", &tagged).diff().verdict, Verdict::Routine);
    assert_eq!(Fleet::of(&deployment("image: 'a:1.«2→3».0'")).diff().verdict, Verdict::Routine);

    let diff = Fleet::of(&release("")).with_chart("1.«0→1».0", &object("Service", LABELLED)).diff();
    assert_eq!(
        (diff.verdict, diff.changes[0].resources[0].fields[0].fold),
        (Verdict::Routine, Some(Fold::VersionLabel))
    );

    let values = object("ConfigMap", "data: {values.yaml: 'tag: 1.«2→3».0'}");
    let fleet =
        Fleet::of(&(release("valuesFrom: [{kind: ConfigMap, name: web}]") + &values)).with_chart("1.0.0", &tagged);
    assert_eq!(fleet.diff().verdict, Verdict::Routine);
}

#[test]
fn anything_more_is_not_routine() {
    let both = deployment("image: 'a:{{ .Values.tag }}'\n        args: [{{ .Values.arg }}]");
    for fleet in [
        Fleet::release("values: {tag: 1.«2→3».0, arg: «a→b»}", &both),
        Fleet::release("timeout: «1m→2m»\nvalues: {tag: 1.«2→3».0}", &both),
        Fleet::of(&deployment("image: '«a→b»:1.2.0'")),
        Fleet::of(&release("")).with_chart("1.«0→1».0", &format!("«→{}»", object("ServiceAccount", ""))),
        Fleet::of(&object("Service", "  labels: {app.kubernetes.io/version: «a→b»}")),
        Fleet::of(&object("Service", "  annotations: {checksum/config: «a1b2c3d4→b1b2c3d4»}")),
        Fleet::of(&deployment("image: 'a:«16.1@sha256:ab→16.2»'")),
        Fleet::of(&deployment("image: 'a:«1.2.3@sha256:ab→latest@sha256:cd»'")),
        Fleet::of(&deployment("image: 'a«:7.0.1→»'")),
        Fleet::of(&deployment("image: 'a:«7.0.1→latest»'")),
        Fleet::of(&release(""))
            .with_chart("1.«0→1».0", &object("Service", "  annotations: {verify-checksum: '«true→false»'}")),
        Fleet::of(&release("")).with_chart("1.«0→1».0", &object("Service", "  labels: {chart: «bar→pie»}")),
        Fleet::of(
            &kustomization("far", "prune: true, images: [{name: a, newTag: '«16.1→17.0»'}]")
                .replace("GitRepository", "OCIRepository"),
        ),
    ] {
        assert_eq!(fleet.diff().verdict, Verdict::Changes, "{}", fleet.0);
    }
    let mut diff = Fleet::of("").diff();
    diff.note_changed_settings();
    assert_eq!(diff.verdict, Verdict::Changes);
}

#[test]
fn a_bump_that_was_not_rendered_is_not_routine() {
    let objects = "apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata: {name: app, namespace: shop}\n\
        spec: {interval: 1h, url: 'oci://registry.example/app', ref: {tag: 1.«0→1».0}}\n---\n\
        apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: cart, namespace: shop}\n\
        spec: {interval: 1h, chartRef: {kind: OCIRepository, name: app}}";
    let diff = Fleet::of(objects).diff();
    let [release, source] = &diff.changes[..] else { panic!("{diff:#?}") };
    assert_eq!((diff.verdict, source.routine), (Verdict::Changes, true));
    assert_eq!((release.status.new, release.chart.new.as_deref()), (Some(Status::Skipped), Some("1.1.0")));
}

#[test]
fn a_crd_schema_is_folded() {
    let definition =
        object("CustomResourceDefinition", "spec: {versions: [{name: v1, schema: {openAPIV3Schema: {type: «a→b»}}}]}");
    assert_eq!(Fleet::of(&definition).change().resources[0].fields[0].fold, Some(Fold::CrdSchema));
}

#[test]
fn a_broken_head_removes_nothing() {
    let claim = object("PersistentVolumeClaim", "");
    let failing =
        Fleet::release("values: {a: «1→null»}", &format!("{claim}a: {{{{ required \"no a\" .Values.a }}}}")).diff();
    assert_eq!(
        (failing.verdict, failing.changes[0].resources.len(), failing.changes[0].risks.len()),
        (Verdict::Broken, 0, 0)
    );

    let unbuilt = Fleet::release("«→a: [»", &claim).diff();
    let [change] = &unbuilt.changes[..] else { panic!("{unbuilt:#?}") };
    assert_eq!((unbuilt.verdict, change.name.as_str(), change.risks.len()), (Verdict::Broken, "apps", 0));
}

#[test]
fn a_broken_base_does_not_block_its_repair() {
    let diff =
        Fleet::release("values: {a: «null→1»}", &object("ConfigMap", "data: {a: '{{ required \"no a\" .Values.a }}'}"))
            .diff();
    assert_eq!((diff.verdict, diff.changes[0].status.old), (Verdict::Changes, Some(Status::Failed)));
    let pod = object("Pod", "spec: {containers: [{name: app, image: a, securityContext: {privileged: true}}]}");
    assert_eq!(Fleet::release("«a: [→»", &pod).diff().verdict, Verdict::Changes);
}

#[test]
fn rules_hide_fields_resources_and_risks() {
    let objects =
        object("ConfigMap", "data: {a.json: «x→z», b: «x→z»}") + &object("Deployment", "spec: {replicas: «1→0»}");
    let with = |rules: serde_json::Value| {
        let diff = Fleet::of(&objects).diff_of(|_| true, &serde_json::from_value::<Vec<IgnoreRule>>(rules).unwrap());
        let fields = diff.changes.iter().flat_map(|change| &change.resources).flat_map(|resource| &resource.fields);
        (fields.map(|field| field.path.as_str()).collect::<Vec<_>>().join(" "), diff.clusters[0].ignored, diff.verdict)
    };
    let all = r#"data["a.json"] data.b spec.replicas"#.to_owned();
    assert_eq!(
        with(json!([{}, {"cluster": "other"}, {"path": "dat"}, {"name": "w*x"}])),
        (all.clone(), 0, Verdict::Risky)
    );
    assert_eq!(
        with(json!([{"kind": "ConfigMap", "path": "data[\"*.json\"]"}])),
        ("data.b spec.replicas".into(), 1, Verdict::Risky)
    );
    assert_eq!(with(json!([{"path": "data"}, {"kind": "Dep*"}])), (String::new(), 3, Verdict::Risky));
    assert_eq!(with(json!([{"risk": "scaled-to-zero", "owner": "flux-system/*"}])), (all, 0, Verdict::Changes));
}

#[test]
fn a_rule_can_name_a_value_as_a_field_of_its_helm_release() {
    let fleet = Fleet::release("values: {build: «1→2»}", &object("Service", "spec: {build: {{ .Values.build }}}"));
    let rules =
        json!([{"kind": "HelmRelease", "path": "spec.values.build"}, {"kind": "Service", "path": "spec.build"}]);
    let rules: Vec<IgnoreRule> = serde_json::from_value(rules).unwrap();
    assert_eq!(fleet.diff_of(|_| true, &rules[1..]).changes[0].values.len(), 1);
    let whole: Vec<IgnoreRule> = serde_json::from_value(json!([{"kind": "HelmRelease", "name": "cart"}])).unwrap();
    let change = fleet.diff_of(|_| true, &whole).changes.remove(0);
    assert_eq!((change.values.len(), change.resources.len()), (0, 1));
    let diff = fleet.diff_of(|_| true, &rules);
    assert_eq!((diff.verdict, diff.clusters[0].ignored), (Verdict::None, 2));
}

#[test]
fn shards_merge_into_the_whole() {
    let objects = format!("«{}→»{}", release(""), object("Service", "spec: {a: «1→2»}"));
    let fleet = Fleet::under("prune: false", &objects).with_chart("1.0.0", &object("PersistentVolumeClaim", ""));
    let shard = |index: u32| {
        let mut diff = fleet.diff_of(|id| u32::from(id.name == "cart") == index, &[]);
        diff.note_shard(Shard { index, count: 2 });
        Diff::from_json(&serde_json::to_string(&diff).unwrap()).unwrap()
    };
    assert!(matches!(shard(1).merged([shard(0), shard(1)]), Err((1, ReadError::Overlap(_)))));
    let half = shard(1).merged([]).unwrap();
    assert_eq!(half.verdict, Verdict::Broken);
    let merged = half.merged([shard(0)]).unwrap();
    assert_eq!(merged, fleet.diff());
    assert_eq!(merged.changes[0].change, ChangeKind::Removed);
}

#[test]
fn saved_diffs_are_not_taken_on_trust() {
    let risky = serde_json::to_string(&Fleet::of(&object("Deployment", "spec: {replicas: «1→0»}")).diff()).unwrap();
    assert_eq!(Diff::from_json(&risky.replace("\"risky\"", "\"routine\"")).unwrap().verdict, Verdict::Risky);
    assert!(matches!(Diff::from_json(r#"{"schema": 2}"#), Err(ReadError::Schema(2))));
    assert!(matches!(Diff::from_json(r#"{"schema": 1, "releases": []}"#), Err(ReadError::Malformed(_))));

    let [mut one, mut other] = [(); 2].map(|()| Diff::from_json(&risky).unwrap());
    (one.commits.new, other.commits.new) = (Some("a".into()), Some("b".into()));
    assert!(matches!(one.merged([other]), Err((0, ReadError::OtherCommits))));
}

#[test]
fn an_edit_below_a_skipped_kustomization_is_a_change() {
    let skipped = |shared: &str| {
        let fleet =
            Fleet::of("").with("apps/kustomization.yaml", "resources: [https://files.invalid/a.yaml, ../shared]");
        let fleet = fleet.with("shared/kustomization.yaml", "resources: [a.yaml]").with("other/a.yaml", "«a→b»");
        fleet.with("shared/a.yaml", &object("Service", shared)).diff()
    };
    assert_eq!(skipped("").verdict, Verdict::None);
    let diff = skipped("spec: {a: «1→2»}");
    assert_eq!((diff.verdict, diff.changes[0].status.new), (Verdict::Changes, Some(Status::Skipped)));
}
