//! The head as the upgrade of the base: what is sent, what the server says, and what is lost.

use foresail_diff::RiskCode::{self, *};
use foresail_diff::{ChangeKind, Diff, Fold, Severity, Verdict};

use crate::fleet::{Fleet, deployment, object, release};

const BUMP: &str = "values: {tag: 1.«2→3».0}";

fn tagged() -> String {
    deployment("image: 'a:{{ .Values.tag }}'")
}

fn risks(diff: &Diff, code: RiskCode) -> Vec<(Severity, &str)> {
    let all = diff.changes.iter().flat_map(|change| &change.risks);
    all.filter(|risk| risk.code == code).map(|risk| (risk.severity, risk.message.as_str())).collect()
}

#[track_caller]
fn warns(fleet: &Fleet, code: RiskCode, part: &str) {
    let diff = fleet.diff();
    let found = risks(&diff, code);
    assert!(matches!(found[..], [(Severity::Warning, message)] if message.contains(part)), "{}{diff:#?}", fleet.0);
}

#[track_caller]
fn is_silent(fleet: &Fleet, code: RiskCode) {
    let diff = fleet.diff();
    assert!(
        !diff.changes.is_empty() && risks(&diff, code).iter().all(|(severity, _)| *severity == Severity::Info),
        "{}{diff:#?}",
        fleet.0
    );
}

/// Each listed resource's kind, what happens to it, and whether that is applied.
fn listed(fleet: &Fleet) -> Vec<(String, ChangeKind, bool)> {
    let resources = fleet.diff().changes.into_iter().flat_map(|change| change.resources);
    resources.map(|resource| (resource.kind, resource.change, resource.applied)).collect()
}

fn has(fleet: &Fleet, kind: &str, change: ChangeKind, applied: bool) -> bool {
    listed(fleet).contains(&(kind.to_owned(), change, applied))
}

fn secret(value: &str) -> String {
    object("Secret", &format!("stringData:\n  password: {value}"))
}

#[test]
fn the_head_is_rendered_as_an_upgrade() {
    let once = format!("{{{{ if .Release.IsInstall }}}}\n{}{{{{ end }}}}\n", secret("a"));
    assert!(has(&Fleet::release(BUMP, &(once + &tagged())), "Secret", ChangeKind::Removed, true));
    let hook = "---\napiVersion: batch/v1\nkind: Job\nmetadata: {name: 'm-{{ .Release.Revision }}', annotations: {helm.sh/hook: pre-upgrade}}\n\
                spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}\n";
    let diff = Fleet::release(BUMP, &(hook.to_owned() + &tagged())).diff();
    assert_eq!((diff.verdict, diff.changes[0].resources[1].fields[0].fold), (Verdict::Routine, Some(Fold::Anew)));
}

#[test]
fn a_credential_is_drawn_again_unless_lookup_keeps_it() {
    let drawn = secret("{{ randAlphaNum 12 }}") + &tagged();
    warns(&Fleet::release(BUMP, &drawn), Redrawn, "`stringData.password`");
    assert_eq!(Fleet::release(BUMP, &drawn).diff(), Fleet::release(BUMP, &drawn).diff());
    assert!(listed(&Fleet::release("timeout: «1m→2m»\nvalues: {tag: 1}", &drawn)).is_empty());

    let kept = r#"{{ with lookup "v1" "Secret" "shop" "web" }}{{ .data.password | b64dec }}{{ else }}{{ randAlphaNum 12 }}{{ end }}"#;
    let diff = Fleet::release(BUMP, &(secret(kept) + &tagged())).diff();
    assert_eq!((diff.verdict, diff.changes[0].resources.len()), (Verdict::Routine, 1));
    is_silent(&Fleet::release(BUMP, &(secret(r#"{{ htpasswd "a" "b" }}"#) + &tagged())), Redrawn);
    let hook = |event: &str| {
        let annotated = format!("name: web\n  annotations: {{helm.sh/hook: {event}}}");
        secret("{{ randAlphaNum 12 }}").replace("name: web", &annotated) + &tagged()
    };
    let changed = |event| Fleet::release(BUMP, &hook(event)).change().resources.len();
    assert_eq!((changed("pre-install"), changed("pre-upgrade")), (1, 2));

    let named = object("PersistentVolumeClaim", "").replace("name: web", "name: web-{{ randAlpha 5 | lower }}");
    warns(&Fleet::release(BUMP, &(named + &tagged())), Redrawn, "a new name");
}

#[test]
fn an_upgrade_fails_for_what_lookup_misses_only_if_that_is_known_to_be_absent() {
    let insists = |name: &str| {
        let guard = format!(
            r#"{{{{ if and .Release.IsUpgrade (not (lookup "v1" "Secret" "shop" "{name}")) }}}}{{{{ fail "no" }}}}{{{{ end }}}}"#
        );
        let chart = format!("«→{guard}\n{}»{}", secret("a"), tagged());
        Fleet::of(&release("values: {tag: 1}")).with_chart("1.«0→1».0", &chart).diff().verdict
    };
    assert_eq!([insists("web"), insists("made-by-hand")], [Verdict::Broken, Verdict::Changes]);
}

fn definition(fields: &str) -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: qs.mq.example{fields}}}\n\
         spec: {{group: mq.example, scope: Namespaced, names: {{kind: Q, plural: qs, shortNames: [«a→b»]}},\n  \
         versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object}}}}}}]}}\n"
    )
}

#[test]
fn crds_go_by_their_policy() {
    const KIND: &str = "CustomResourceDefinition";
    let fleet =
        |spec: &str| Fleet::of(&release(spec)).with_chart("1.«0→1».0", "").with("chart/crds/q.yaml", &definition(""));
    assert!(has(&fleet(""), KIND, ChangeKind::Changed, false));
    warns(&fleet(""), NotRolledOut, "`upgrade.crds: CreateReplace`");
    is_silent(&fleet("upgrade: {crds: Skip}"), NotRolledOut);
    assert_eq!(listed(&fleet("upgrade: {crds: CreateReplace}")), [(KIND.to_owned(), ChangeKind::Changed, true)]);

    let moved = |metadata: &str| {
        let plain = definition(metadata).replace("«a→b»", "a");
        Fleet::of(&release(""))
            .with_chart("1.«0→1».0", &format!("«{plain}→»"))
            .with("chart/crds/q.yaml", &format!("«→{plain}»"))
    };
    warns(&moved(""), DataLoss, "moves from `templates/` to `crds/`");
    is_silent(&moved(", annotations: {helm.sh/resource-policy: keep}"), DataLoss);
}

#[test]
fn only_what_is_sent_is_applied() {
    let data = object("ConfigMap", "data: {a: '{{ .Values.a }}', b: '«x→y»'}");
    let stale = Fleet::release("values: {a: «1→2»}", &data).change();
    let fields: Vec<_> =
        stale.resources.iter().map(|resource| (resource.fields[0].path.as_str(), resource.applied)).collect();
    assert_eq!(fields, [("data.a", true), ("data.b", false)]);

    let data = object("ConfigMap", "data: {a: '{{ .Values.a }}'}");
    let preserved = Fleet::release("upgrade: {preserveValues: true}\nvalues: {«a: 1, →»b: 1}", &data);
    assert_eq!(listed(&preserved), [("ConfigMap".to_owned(), ChangeKind::Changed, false)]);
    warns(&preserved, NotRolledOut, "keeps `a`");
    assert!(has(&Fleet::release("suspend: true\nvalues: {a: «1→2»}", &data), "ConfigMap", ChangeKind::Changed, false));

    let kept = object("ConfigMap", "  annotations: {helm.sh/resource-policy: keep}");
    assert!(has(
        &Fleet::of(&release("")).with_chart("1.«0→1».0", &format!("«{kept}→»")),
        "ConfigMap",
        ChangeKind::Removed,
        false
    ));
    let seed = object("ConfigMap", "  annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}\ndata: {a: «x→y»}");
    warns(&Fleet::of(&seed), NotRolledOut, "IfNotPresent");
    let role = object("ClusterRole", "").replace("  namespace: shop\n", "«  namespace: shop\n→»");
    assert!(listed(&Fleet::of(&release("")).with_chart("1.«0→1».0", &role)).is_empty());
}

#[test]
fn a_handed_over_release_gets_its_new_files_with_no_new_version() {
    let fleet = Fleet::release("suspend: true", &object("ConfigMap", "data: {b: '«x→y»'}"));
    let handed_over = Fleet(fleet.0.replace("name: cart,", "name: cart, annotations: {foresail/reconcile: enabled},"));
    assert_eq!(handed_over.diff().verdict, Verdict::Changes);
    assert!(has(&handed_over, "ConfigMap", ChangeKind::Changed, true));
}

fn workload(kind: &str, fields: &str, labels: &str) -> String {
    let pod = format!(
        "template: {{metadata: {{labels: {{a: b, {labels}}}}}, spec: {{containers: [{{name: c, image: i}}]}}}}"
    );
    object(kind, &format!("spec: {{selector: {{matchLabels: {{a: b}}}}, {pod}, {fields}}}"))
}

#[test]
fn a_refusal_is_broken_now_and_a_warning_if_it_comes_later() {
    let recreate = workload("Deployment", "«→strategy: {type: Recreate}»", "");
    assert_eq!(Fleet::of(&recreate).diff().verdict, Verdict::Broken);
    assert!(!Fleet::of(&recreate).diff().stops_rendering());
    assert_eq!(Fleet::release("", &recreate).diff().verdict, Verdict::Risky);
    let written_out = workload("Deployment", "strategy: «{rollingUpdate: {maxSurge: 1}}→{type: Recreate}»", "");
    assert_eq!(Fleet::of(&written_out).diff().verdict, Verdict::Changes);
    warns(&Fleet::under("prune: true, force: true", &recreate), Recreated, "deleted and made again");
    let invalid = workload("Deployment", "replicas: «1→-1»", "");
    warns(&Fleet::under("prune: true, force: true", &invalid), Recreated, "can't be made again");
}

#[test]
fn removed_replicas_fall_back_to_one() {
    warns(&Fleet::of(&workload("Deployment", "«replicas: 12→»", "")), ScaledToDefault, "from 12 replicas to 1");
    is_silent(&Fleet::of(&workload("Deployment", "«replicas: 1→»", "")), ScaledToDefault);
}

#[test]
fn traffic_is_lost() {
    let service = |fields: &str| object("Service", &format!("spec: {{{fields}}}"));
    let ported = |fields: &str| Fleet::of(&service(&format!("ports: [{{port: 80}}], {fields}")));
    warns(&ported("type: «LoadBalancer→ClusterIP»"), Traffic, "no longer a `LoadBalancer`");
    warns(&ported("type: LoadBalancer, «loadBalancerIP: 192.0.2.1→»"), Traffic, "`192.0.2.1`");
    is_silent(&ported("type: «ClusterIP→LoadBalancer»"), Traffic);
    warns(&Fleet::of(&service("ports: [{port: «80→81»}]")), Traffic, "port `80`");
    let selecting = |label: &str| service(&format!("ports: [{{port: 80}}], selector: {{c: {label}}}"));
    warns(&Fleet::of(&(selecting("«d→e»") + &workload("Deployment", "", "c: d"))), Traffic, "any pods");
    warns(&Fleet::of(&(selecting("d") + &workload("Deployment", "", "c: «d→e»"))), Traffic, "any pods");
    is_silent(&Fleet::of(&(selecting("«d→e»") + &workload("Deployment", "", "c: «d→e»"))), Traffic);

    let ingress =
        |rules: &str| object("Ingress", &format!("spec: {{rules: [{rules}]}}")).replace("v1", "networking.k8s.io/v1");
    let route = object("HTTPRoute", "spec: {hostnames: [a.example]}").replace("v1", "gateway.networking.k8s.io/v1");
    warns(&Fleet::of(&ingress("{host: «a→b».example}")), Traffic, "`a.example`");
    is_silent(&Fleet::of(&format!("«{}→{route}»", ingress("{host: a.example}"))), Traffic);
}

#[test]
fn helm_deletes_what_another_owner_has_taken() {
    let map = object("ConfigMap", "");
    let fleet = Fleet::of(&format!("{}«→{map}»", release(""))).with_chart("1.«0→1».0", &format!("«{map}→»"));
    warns(&fleet, Moved, "takes over ConfigMap `web`");
}

#[test]
fn a_named_port_must_lead_to_a_container() {
    let ports = |target: &str, name: &str| {
        let service = format!("spec: {{selector: {{a: b}}, ports: [{{port: 80, targetPort: {target} }}]}}");
        let pods = format!(
            "{{metadata: {{labels: {{a: b}}}}, spec: {{containers: [{{name: c, image: i, ports: [{{name: {name}, containerPort: 1}}]}}]}}}}"
        );
        let workload = format!("spec: {{selector: {{matchLabels: {{a: b}}}}, template: {pods}}}");
        Fleet::of(&(object("Service", &service) + &object("Deployment", &workload)))
    };
    warns(&ports("http", "«http→web»"), Traffic, "the port `http`");
    warns(&ports("«http→htpp»", "http"), Traffic, "the port `htpp`");
    is_silent(&ports("«http→web»", "«http→web»"), Traffic);
    is_silent(&ports("injected", "«http→web»"), Traffic);
}
