//! What is the change's own, and which edit did it.

use foresail_diff::{Diff, RiskCode, Severity, Verdict};

use crate::fleet::{Fleet, deployment, kustomization, object, release};

fn with_others(objects: &str, others: &[(&str, &str, &str)]) -> Fleet {
    others.iter().fold(Fleet::of(objects), |fleet, (name, spec, content)| {
        fleet
            .with(&format!("cluster/{name}.yaml"), &kustomization(name, &format!("prune: true, {spec}")))
            .with(&format!("{name}/all.yaml"), content)
    })
}

fn errors(diff: &Diff) -> Vec<bool> {
    diff.diagnostics
        .iter()
        .filter(|problem| problem.severity == Severity::Error)
        .map(|problem| problem.is_new())
        .collect()
}

#[test]
fn an_old_error_does_not_count_and_a_mended_one_is_shown() {
    let bump = deployment("image: 'a:1.«2→3».0'");
    let old = with_others(&bump, &[("other", "", "a: [")]).diff();
    assert_eq!((old.verdict, errors(&old), old.fixed.len()), (Verdict::Routine, vec![false], 0));
    let edited = with_others(&bump, &[("other", "", "«→# moved\n»a: [")]).diff();
    assert_eq!((edited.verdict, errors(&edited)), (Verdict::Changes, vec![false]));
    let mended = with_others("", &[("other", "", "«a: [→»")]).diff();
    assert_eq!((mended.verdict, mended.fixed.len()), (Verdict::Changes, 1));
    assert_eq!(Fleet::of(&object("Service", "spec: {ports: [{port: «70000→80»}]}")).diff().fixed.len(), 1);
}

#[test]
fn one_cause_is_one_error() {
    let second = kustomization("second", "prune: true").replace("path: second", "path: apps");
    let shared = Fleet::of("«→a: [»").with("cluster/second.yaml", &second).diff();
    assert_eq!((errors(&shared), shared.diagnostics[0].also_in.len()), (vec![true], 1));

    let variables =
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: vars, namespace: flux-system}\ndata: {A: b}\n«→a: [»";
    let reader = (
        "other",
        "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}",
        &*object("ConfigMap", "data: {a: '${A}'}"),
    );
    let diff = with_others(variables, &[reader]).diff();
    let new = diff.diagnostics.iter().filter(|problem| problem.is_new());
    assert_eq!((diff.changes.len(), new.count()), (1, 1), "{diff:#?}");
}

#[test]
fn a_value_from_an_untouched_patch_is_not_this_changes() {
    let patch = r#"prune: true, patches: [{target: {kind: HelmRelease}, patch: '[{"op": "add", "path": "/spec/values/idle", "value": 1}]'}]"#;
    let diff = Fleet::under(patch, &format!("«→{}»", release("values: {own: 1}")))
        .with_chart("1.0.0", "# {{ .Values.read }}")
        .diff();
    let risks: Vec<_> =
        diff.changes.iter().flat_map(|change| &change.risks).filter(|risk| risk.code == RiskCode::NoEffect).collect();
    assert!(matches!(risks[..], [risk] if risk.message.contains("`own`")), "{risks:#?}");
}

#[test]
fn what_could_not_be_checked_is_not_routine() {
    let hidden = release("valuesFrom: [{kind: Secret, name: by-hand}]\nvalues: {tag: 1.«2→2».0}");
    let chart = deployment("image: 'a:{{ .Values.tag }}'");
    let bumped = Fleet::of(&hidden).with_chart("1.«0→1».0", &chart).diff();
    assert_eq!((bumped.verdict, bumped.diagnostics.iter().any(|problem| problem.related)), (Verdict::Changes, true));
    assert_eq!(Fleet::of(&hidden.replace("2→2", "2→3")).with_chart("1.0.0", &chart).diff().verdict, Verdict::Routine);
}

#[test]
fn a_custom_resources_tag_is_routine() {
    let agent = |tag: &str| {
        Fleet::of(
            &object("Agent", &format!("spec: {{image: {{tag: {tag}}}}}"))
                .replace("apiVersion: v1", "apiVersion: a.example/v1"),
        )
        .diff()
    };
    assert_eq!(agent("v1.«1→2».0").changes[0].images[0].new.as_deref(), Some("agent:v1.2.0"));
    assert_eq!(
        ["v1.«1→2».0", "v«1→2».0.0", "«v1→latest»"].map(|tag| agent(tag).verdict),
        [Verdict::Routine, Verdict::Risky, Verdict::Changes]
    );
}

/// Each cause as its message, its place and how many owners it reaches.
fn causes(fleet: &Fleet) -> Vec<String> {
    let told = |cause: foresail_diff::Cause| {
        let place = cause.location;
        format!("{} at {}:{} for {}", cause.message, place.file.unwrap(), place.line.unwrap(), cause.owners.len())
    };
    fleet.diff().causes.into_iter().map(told).collect()
}

#[test]
fn each_edit_is_one_cause() {
    let two = format!("{}---\n{}", release(""), release("").replace("name: cart", "name: till"));
    let chart =
        object("ConfigMap", "data: {a: '{{ .Chart.Version }}'}").replace("name: web", "name: {{ .Release.Name }}");
    assert_eq!(
        causes(&Fleet::of(&two).with_chart("1.«0→1».0", &chart)),
        ["`app` 1.0.0 → 1.1.0 at chart/Chart.yaml:1 for 2"]
    );
    assert_eq!(
        causes(&Fleet::of(&deployment("image: 'r.example/a:1.«2→3».0'"))),
        ["`a` 1.2.0 → 1.3.0 at apps/all.yaml:12 for 1"]
    );

    let variables = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: vars, namespace: flux-system}\ndata:\n  ZONE: «old→new».example";
    let reader = (
        "other",
        "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}",
        &*object("ConfigMap", "data: {a: 'www.${ZONE}'}"),
    );
    assert_eq!(
        causes(&with_others(variables, &[reader])),
        ["`data.ZONE` `old.example` → `new.example` in ConfigMap `vars` at apps/all.yaml:5 for 2"]
    );

    let added = Fleet::of(&format!("«→{}»", kustomization("new", "prune: true")))
        .with("new/all.yaml", &release(""))
        .with_chart("1.0.0", "");
    assert_eq!(causes(&added), ["Adding Kustomization `new` at apps/all.yaml:1 for 3"]);
}

#[test]
fn a_bump_comes_with_the_charts_notes_and_its_new_defaults() {
    let fleet = Fleet::of(&release("values: {set: 1}"))
        .with_chart("«1→2».0.0«→, annotations: {artifacthub.io/changes: '- {kind: fixed, description: A leak}'}»", "")
        .with("chart/values.yaml", "{set: «a→b», unset: «a→b»«→, fresh: 1»}")
        .with("chart/README.md", "# Upgrading\n«→## To 2.0.0\nMind the gap.\n»## To 1.0.0\nOld news.");
    let change = fleet.change();
    let notes: Vec<&str> = change.chart_notes.iter().map(|note| note.text.as_str()).collect();
    assert_eq!(notes, ["## To 2.0.0\nMind the gap.", "- fixed: A leak"]);
    assert_eq!(change.chart_defaults.iter().map(|field| field.path.as_str()).collect::<Vec<_>>(), ["unset"]);
}

#[test]
fn a_failure_is_laid_on_the_edit_that_causes_it() {
    let claim = object(
        "PersistentVolumeClaim",
        "spec:\n  accessModes: [«ReadWriteOnce→ReadWriteMany»]\n  resources: {requests: {storage: 1Gi}}",
    );
    let diff = Fleet::of(&format!("{}\n---\n{claim}", deployment("image: 'r.example/a:1.«2→3».0'"))).diff();
    let blamed: Vec<_> =
        diff.causes.iter().map(|cause| (cause.message.contains("1.3.0"), cause.blamed().count())).collect();
    assert_eq!((diff.verdict, blamed), (Verdict::Broken, vec![(false, 1), (true, 0)]));
}

#[test]
fn a_listed_file_that_is_gone_is_said_to_be_removed() {
    let gone = format!("«-- apps/more.yaml --\n{}\n→»-- other --", object("ConfigMap", ""));
    let fleet = Fleet::of("").with("apps/kustomization.yaml", &format!("resources: [more.yaml]\n{gone}"));
    let messages: Vec<String> = fleet.diff().causes.into_iter().map(|cause| cause.message).collect();
    assert_eq!(messages, ["Removing `apps/more.yaml`"]);
}

#[test]
fn taking_away_what_flux_reads_is_a_risk_unless_it_is_optional_or_stays() {
    let verdict = |pruning: &str, more: &str| {
        let reader = release(&format!("valuesFrom: [{{kind: ConfigMap, name: web, {more}}}]"));
        let values = object("ConfigMap", "data: {values.yaml: 'a: 1'}");
        let diff = Fleet::under(pruning, &format!("{reader}«{values}→»")).with_chart("1.0.0", "").diff();
        (diff.verdict, diff.diagnostics.iter().any(|problem| problem.code == "reference-missing"))
    };
    assert_eq!(verdict("prune: true", ""), (Verdict::Risky, true));
    assert!(!verdict("prune: true", "optional: true").1);
    assert!(!verdict("prune: false", "").1);
}

#[test]
fn what_the_server_has_refused_is_not_in_the_cluster() {
    let workload = |selector: &str, image: &str| {
        let pods = format!("{{metadata: {{labels: {{a: b}}}}, spec: {{containers: [{{name: c, image: '{image}'}}]}}}}");
        let spec = format!("spec: {{selector: {{matchLabels: {{a: {selector}}}}}, template: {pods}}}");
        Fleet::of(&object("Deployment", &spec)).diff()
    };
    assert_eq!(workload("«other→b»", "i:1.0").verdict, Verdict::Risky);
    let still_refused = workload("other", "i:1.«0→1»").diagnostics;
    assert!(still_refused.iter().any(|problem| problem.code == "refused" && problem.related && !problem.is_new()));
    assert_eq!(workload("b", "i:1.«0→1»").verdict, Verdict::Routine);
    assert_eq!(workload("b", "i:1.«0→1+build»").verdict, Verdict::Changes);
}

#[test]
fn a_new_source_of_what_cannot_be_rendered_is_not_checked() {
    let is_told = |url: &str| {
        let source = format!(
            "apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {{name: far, namespace: flux-system}}\n\
             spec: {{interval: 1h, url: 'https://git.example/{url}'}}\n{}",
            object("ConfigMap", "data: {a: «b→c»}")
        );
        let user = kustomization("user", "prune: true").replace("name: flux-system}, ", "name: far}, ");
        let diff = Fleet::of(&source).with("cluster/user.yaml", &user).diff();
        diff.diagnostics.iter().any(|problem| problem.code == "offline" && problem.bears_on_change())
    };
    assert_eq!((is_told("«a→b»"), is_told("a")), (true, false));
}
