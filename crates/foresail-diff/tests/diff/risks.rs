//! Each rule, and its near misses.

use foresail_diff::RiskCode::{self, *};
use foresail_diff::{Risk, Severity, Verdict};

use crate::fleet::{Fleet, deployment, kustomization, object, release};

#[track_caller]
fn risks(code: RiskCode, fleet: &Fleet) -> Vec<Risk> {
    let diff = fleet.diff();
    // An object here has only the fields that its risk is about, so the API server would refuse many.
    let fails = diff.diagnostics.iter().any(|problem| problem.severity == Severity::Error && problem.code != "refused");
    assert!(!fails && diff.verdict != Verdict::None, "{}{diff:#?}", fleet.0);
    diff.changes.into_iter().flat_map(|change| change.risks).filter(|risk| risk.code == code).collect()
}

/// The one risk with this code, which must say `part`; gives its place.
#[track_caller]
fn flags(code: RiskCode, fleet: Fleet, part: &str) -> String {
    let found = risks(code, &fleet);
    let [risk] = &found[..] else { panic!("{}{found:#?}", fleet.0) };
    assert!(risk.message.contains(part), "{part:?} is not in {:?}", risk.message);
    let side = if risk.location.in_base { " of the base" } else { "" };
    format!("{}:{}{side}", risk.location.file.as_ref().unwrap(), risk.location.line.unwrap())
}

#[track_caller]
fn passes(code: RiskCode, fleet: Fleet) {
    assert_eq!(risks(code, &fleet), [], "{}", fleet.0);
}

fn removed(text: &str) -> String {
    format!("«{text}→»")
}

fn added(text: &str) -> String {
    format!("«→{text}»")
}

fn claim(metadata: &str) -> String {
    object("PersistentVolumeClaim", metadata)
}

const KEEP: &str = "  annotations: {helm.sh/resource-policy: keep}";

#[test]
fn an_immutable_field_is_traced_to_its_value() {
    let set = object(
        "StatefulSet",
        "spec: {replicas: {{ .Values.replicas }}, volumeClaimTemplates: [{spec: {resources: {requests: {storage: {{ .Values.size }}}}}}]}",
    );
    let values = "values:\n  replicas: «1→2»\n  size: «20Gi→50Gi»";
    assert_eq!(flags(ImmutableField, Fleet::release(values, &set), "(`20Gi` → `50Gi`)"), "apps/all.yaml:9");
    passes(ImmutableField, Fleet::release(&format!("{values}\nreleaseName: «a→b»"), &set));
}

#[test]
fn what_is_made_again_may_change_anything() {
    let job = |metadata: &str| object("Job", &format!("{metadata}\nspec: {{template: {{spec: {{a: «1→2»}}}}}}"));
    assert_eq!(flags(ImmutableField, Fleet::of(&job("")), "Job `web`"), "apps/all.yaml:8");
    passes(ImmutableField, Fleet::under("prune: true, force: true", &job("")));
    passes(ImmutableField, Fleet::of(&job("  annotations: {kustomize.toolkit.fluxcd.io/force: enabled}")));
    passes(ImmutableField, Fleet::release("", &job("  annotations: {helm.sh/hook: pre-upgrade}")));
    passes(ImmutableField, Fleet::of(&job("").replace("batch/v1", "batch.example/v1")));
    flags(
        DataLoss,
        Fleet::under("prune: true, force: true", &claim("spec: {storageClassName: «a→b»}")),
        "`force` is on",
    );
}

#[test]
fn deleting_what_holds_data() {
    for kind in ["PersistentVolumeClaim", "StatefulSet", "Namespace", "CustomResourceDefinition", "PersistentVolume"] {
        assert!(flags(DataLoss, Fleet::of(&removed(&object(kind, ""))), "will be deleted").ends_with("of the base"));
    }
    let optional = format!("{{{{ if .Values.persistence.enabled }}}}\n{}{{{{ end }}}}", claim(""));
    let values = "values:\n  debug: «true→false»\n  persistence: {enabled: «true→false»}";
    assert_eq!(flags(DataLoss, Fleet::release(values, &optional), "resource-policy"), "apps/all.yaml:9");
    flags(DataLoss, Fleet::of(&removed(&release(""))).with_chart("1.0.0", &claim("")), "will be deleted");
    passes(DataLoss, Fleet::of(&removed(&object("Deployment", ""))));
    passes(Orphaned, Fleet::of(&removed(&claim(""))));
}

#[test]
fn removing_a_release_whose_chart_cannot_be_had_is_risky() {
    let fleet = Fleet::of(&removed(&release("")));
    assert_eq!(fleet.diff().verdict, Verdict::Risky);
    flags(DataLoss, fleet, "could not be listed");
}

#[test]
fn a_loss_names_the_leave_that_reconcile_needs() {
    let needed = "the annotation `foresail/allow-data-loss: PersistentVolumeClaim/web`";
    let dropped = || Fleet::release("", &removed(&claim("")));
    let uninstalled = || Fleet::of(&removed(&release(""))).with_chart("1.0.0", &claim(""));
    let annotated = |fleet: Fleet, name: &str, list: &str| {
        let annotation = format!("{{name: {name}, annotations: {{foresail/allow-data-loss: '{list}'}},");
        Fleet(fleet.0.replace(&format!("{{name: {name},"), &annotation))
    };
    flags(DataLoss, dropped(), &format!("until this HelmRelease has {needed}"));
    flags(DataLoss, dropped(), "Flux won't ask first, but `foresail reconcile` waits");
    flags(DataLoss, uninstalled(), &format!("until Kustomization flux-system/apps has {needed}"));
    flags(DataLoss, Fleet::release("«→releaseName: other»", &claim("")), needed);
    flags(DataLoss, Fleet::under("force: true", &claim("spec: {storageClassName: «a→b»}")), needed);
    flags(DataLoss, annotated(dropped(), "cart", "PersistentVolumeClaim/other"), needed);
    let renamed = Fleet::release("", &claim("")).0.replace("name: app,", "name: «app→other»,");
    assert!(!risks(DataLoss, &Fleet(renamed))[0].message.contains("foresail reconcile"));
    flags(DataLoss, annotated(dropped(), "apps", "*"), "lets `foresail reconcile` go ahead");
    flags(DataLoss, annotated(uninstalled(), "cart", "PersistentVolumeClaim/web"), "lets `foresail reconcile`");
}

#[test]
fn data_goes_by_other_routes_than_removal() {
    let database = object("Cluster", "").replace("v1", "postgresql.cnpg.io/v1");
    flags(DataLoss, Fleet::of(&removed(&database)), "its operator keeps");

    let scaled = |policy: &str, replicas: &str| {
        let retention = format!("persistentVolumeClaimRetentionPolicy: {{whenScaled: {policy}}}");
        let spec = format!("spec: {{replicas: {replicas}, {retention}, volumeClaimTemplates: [{{}}]}}");
        Fleet::of(&object("StatefulSet", &spec))
    };
    flags(DataLoss, scaled("Delete", "«3→2»"), "from 3 to 2 replicas");
    flags(DataLoss, scaled("Delete", "«3→2»"), "`foresail/allow-data-loss: StatefulSet/");
    passes(DataLoss, scaled("Delete", "«2→3»"));
    passes(DataLoss, scaled("Retain", "«3→2»"));

    let hook = |annotations: &str| {
        let chart = claim(&format!("  annotations: {{{annotations}}}")) + &object("Service", "spec: {a: «1→2»}");
        Fleet::of(&release("")).with_chart("1.«0→1».0", &chart)
    };
    flags(DataLoss, hook("helm.sh/hook: pre-upgrade"), "is a hook");
    passes(DataLoss, hook("helm.sh/hook: pre-install"));
    passes(DataLoss, hook("helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded"));
    passes(DataLoss, hook("helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed"));

    let refused = |strategy: &str| {
        let spec = format!("upgrade: {{remediation: {{retries: 1, strategy: {strategy}}}}}");
        Fleet::release(&spec, &claim("spec: {storageClassName: «a→b»}"))
    };
    flags(DataLoss, refused("uninstall"), "when the upgrade fails");
    passes(DataLoss, refused("rollback"));
}

#[test]
fn what_is_not_pruned_is_orphaned() {
    let gone = |spec: &str| {
        Fleet::of("").with("cluster/old.yaml", &removed(&kustomization("old", spec))).with("old/all.yaml", &claim(""))
    };
    for (fleet, reason) in [
        (Fleet::under("prune: false", &removed(&claim(""))), "does not prune"),
        (Fleet::of(&removed(&claim("  labels: {kustomize.toolkit.fluxcd.io/prune: disabled}"))), "prune: disabled"),
        (Fleet::under("", &removed(&claim(""))), "does not prune"),
        (Fleet::release("", &removed(&claim(KEEP))), "resource-policy: keep"),
        (
            Fleet::under("prune: false", &removed(&release(""))).with_chart("1.0.0", &claim("")),
            "The HelmRelease leaves",
        ),
        (Fleet::of(&removed(&release("suspend: true"))).with_chart("1.0.0", &claim("")), "suspended when"),
        (
            Fleet::of(&release(""))
                .with_chart("1.«0→1».0", "")
                .with("chart/crds/a.yaml", &removed(&object("CustomResourceDefinition", ""))),
            "`crds/`",
        ),
        (gone("prune: true, deletionPolicy: Orphan"), "Orphan"),
    ] {
        passes(DataLoss, Fleet(fleet.0.clone()));
        flags(Orphaned, fleet, reason);
    }
    flags(DataLoss, gone("prune: true"), "will be deleted");
    flags(DataLoss, gone("prune: false, deletionPolicy: Delete"), "will be deleted");
}

#[test]
fn an_object_that_moves_is_lost_only_if_its_old_owner_prunes() {
    let moved = |spec| {
        let fleet =
            Fleet::under(spec, &removed(&claim(""))).with("cluster/new.yaml", &kustomization("new", "prune: true"));
        fleet.with("new/all.yaml", &added(&claim("")))
    };
    flags(DataLoss, moved("prune: true"), "moves to Kustomization flux-system/new");
    passes(DataLoss, moved("prune: false"));
    passes(Orphaned, moved("prune: false"));
}

#[test]
fn a_release_or_kustomization_that_moves_may_be_pruned_on_its_way() {
    let moved = |spec, object: &str| {
        let fleet = Fleet::under(spec, &removed(object)).with("cluster/new.yaml", &kustomization("new", "prune: true"));
        fleet.with("new/all.yaml", &added(object)).with("data/all.yaml", &claim("")).with_chart("1.0.0", &claim(""))
    };
    for object in [release(""), kustomization("data", "prune: true")] {
        flags(DataLoss, moved("prune: true", &object), "if Kustomization flux-system/apps, which this");
        assert!(moved("prune: false", &object).diff().verdict < Verdict::Risky);
    }
    passes(DataLoss, moved("prune: true", &kustomization("data", "prune: false")));
}

#[test]
fn what_becomes_a_hook_leaves_the_release() {
    flags(DataLoss, Fleet::release("", &claim("«→  annotations: {helm.sh/hook: pre-install}»")), "will be deleted.");
}

#[test]
fn a_claim_that_shrinks() {
    let sized = |size: &str| Fleet::of(&claim(&format!("spec: {{resources: {{requests: {{storage: {size}}}}}}}")));
    flags(DataLoss, sized("«1Gi→1G»"), "shrinks from `1Gi` to `1G`");
    passes(DataLoss, sized("«900Mi→1Gi»"));
    passes(DataLoss, sized("«1Gi→1024Mi»"));
}

#[test]
fn a_new_name_reinstalls() {
    for field in ["releaseName", "targetNamespace", "storageNamespace"] {
        assert_eq!(
            flags(Reinstall, Fleet::release(&format!("«→{field}: other»"), ""), "to `other`"),
            "apps/all.yaml:7"
        );
    }
    let renamed = |spec| {
        Fleet(
            Fleet::release(spec, "").0.replace("name: app,", "name: «app→other»,")
                + "-- chart/templates/a.yaml --\n"
                + &object("Service", "spec: {a: {{ .Chart.Name }}}"),
        )
    };
    flags(Reinstall, renamed(""), "its chart changes");
    flags(
        Reinstall,
        Fleet(Fleet::release("", "").0.replace("name: cart", "name: «cart→basket»")),
        "This was `shop/cart`",
    );
    flags(DataLoss, Fleet::release("«→releaseName: other»", &claim("")), "made again");
    passes(DataLoss, Fleet::release("«→releaseName: other»", &claim(KEEP)));
    passes(Reinstall, Fleet::release("«→releaseName: cart\nstorageNamespace: shop»", ""));
}

#[test]
fn suspension() {
    let template = object("Service", "spec: {a: {{ .Values.a }}}");
    let edited = "values: {a: «1→2»}";
    assert_eq!(flags(Suspended, Fleet::release("«→suspend: true»", ""), "becomes suspended"), "apps/all.yaml:7");
    flags(Suspended, Fleet::release("suspend: «true→false»", ""), "is resumed");
    flags(Suspended, Fleet::release(&format!("suspend: true\n{edited}"), &template), "waits");
    flags(Suspended, Fleet::under("prune: true«→, suspend: true»", ""), "becomes suspended");
    flags(
        Suspended,
        Fleet::under("prune: true, suspend: true", &release(edited)).with_chart("1.0.0", &template),
        "flux-system/apps is",
    );
    passes(Suspended, Fleet::release("«→suspend: false»", ""));
    passes(
        Suspended,
        Fleet::of(&(release("suspend: true") + &object("Service", "spec: {a: «1→2»}"))).with_chart("1.0.0", ""),
    );
    passes(Suspended, handed_over(Fleet::release(&format!("suspend: true\n{edited}"), &template)));
}

fn handed_over(fleet: Fleet) -> Fleet {
    Fleet(fleet.0.replace("name: cart,", "name: cart, annotations: {foresail/reconcile: enabled},"))
}

#[test]
fn an_extension_under_helm_controller() {
    let mapped = |spec: &str| {
        Fleet::release(&format!("{spec}values: {{a: «1→2»}}"), &object("Service", "spec: {b: {{ .Values.b }}}"))
            .with("chart/map.yaml", "b: {{ .Values.a }}")
    };
    flags(ExtensionIgnored, mapped(""), "`map`");
    flags(ExtensionIgnored, handed_over(mapped("")), "`map`");
    passes(ExtensionIgnored, handed_over(mapped("suspend: true\n")));
    passes(NoEffect, mapped(""));
}

#[test]
fn scaling_to_zero() {
    let scaled = |replicas: &str| Fleet::of(&object("Deployment", &format!("spec: {{{replicas}}}")));
    assert_eq!(flags(ScaledToZero, scaled("replicas: «2→0»"), "Deployment `web`"), "apps/all.yaml:7");
    flags(ScaledToZero, scaled("«→replicas: 0»"), "0 replicas");
    passes(ScaledToZero, scaled("replicas: «2→1»"));
    passes(ScaledToZero, scaled("«replicas: 2→»"));
    passes(ScaledToZero, Fleet::of(&added(&object("Deployment", "spec: {replicas: 0}"))));
}

#[test]
fn a_new_pod_template_restarts() {
    let edited = |kind, spec: &str| {
        Fleet::of(&object(kind, &format!("spec: {{template: {{metadata: {{annotations: {{a: «x→z»}}}}}}, {spec}}}")))
    };
    assert_eq!(risks(Restart, &edited("DaemonSet", ""))[0].severity, Severity::Info);
    flags(Restart, edited("Deployment", "strategy: {type: Recreate}"), "all stop");
    passes(Restart, edited("StatefulSet", "updateStrategy: {type: OnDelete}"));
    passes(Restart, edited("Deployment", "replicas: 0"));
    passes(Restart, Fleet::of(&object("Deployment", "  labels: {a: «x→z»}\nspec: {replicas: «1→2»}")));
}

#[test]
fn a_git_chart_that_keeps_its_version() {
    let template = object("Service", "spec: {a: «1→2»}");
    assert!(
        flags(NotRolledOut, Fleet::release("", &template), "stays `1.0.0`").starts_with("chart/templates/all.yaml:")
    );
    passes(NotRolledOut, Fleet::of(&release("")).with_chart("1.0.«0→1»", &template));
    passes(
        NotRolledOut,
        Fleet(Fleet::release("", &template).0.replace("chart: chart,", "chart: chart, reconcileStrategy: Revision,")),
    );
    let edited = Fleet::release("", &template).0.replace("chart: chart,", "chart: chart, interval: «1m→2m»,");
    flags(NotRolledOut, Fleet(edited), "stays");
    let reading = object("Service", "spec: {a: {{ .Values.a }}}");
    passes(NotRolledOut, Fleet::release("values: {a: «1→2»}", &reading));
    let with_file = Fleet::release("", &reading)
        .with("prod.yaml", "a: «1→2»")
        .0
        .replace("chart: chart,", "chart: chart, valuesFiles: [prod.yaml],");
    flags(NotRolledOut, Fleet(with_file), "stays");
}

#[test]
fn values_that_do_nothing() {
    let chart = |values: &str| {
        let template = object("Service", "spec: {a: {{ .Values.replicaCount }}, b: {{ .Values.db.host }}}");
        Fleet::release(&format!("values:\n  {values}"), &template)
            .with("chart/values.yaml", "{replicaCount: 1, db: {host: local}}")
    };
    assert_eq!(flags(NoEffect, chart("«→replicaCuont: 2»"), "Did you mean `replicaCount`?"), "apps/all.yaml:8");
    flags(NoEffect, chart("«→db.host: remote»"), "Did you mean `db.host`?");
    flags(NoEffect, chart("{replicaCount: «2→3»«→, colour: red»}"), "`colour` is set");
    flags(NoEffect, chart("«→replicaCount: 1»"), "nothing that the chart renders");
    passes(NoEffect, chart("{replicaCount: «2→3», stale: 1}"));
    passes(NoEffect, chart("«stale: 1→»"));

    let bumped = |template: &str| {
        Fleet::of(&release("values: {port: 80}")).with_chart("1.«0→1».0", &object("Service", template))
    };
    flags(NoEffect, bumped("spec: {a: {{ .Values.«port→ports» | default 1 }}}"), "no longer reads `port`");
    passes(NoEffect, bumped("spec: {«a→b»: {{ .Values.port }}}"));
}

#[test]
fn access_to_the_host() {
    assert_eq!(
        flags(Privilege, Fleet::of(&deployment("securityContext: {privileged: «false→true»}")), "privileged"),
        "apps/all.yaml:12"
    );
    flags(Privilege, Fleet::of(&added(&object("Pod", "spec: {hostPID: true, containers: []}"))), "`hostPID`");
    flags(
        Privilege,
        Fleet::of(&object("Pod", "spec: {containers: [], volumes: [{name: v, hostPath: {path: /«a→b»}}]}")),
        "`/b`",
    );
    flags(Privilege, Fleet::of(&deployment("securityContext: {capabilities: {add: [«→SYS_ADMIN»]}}")), "SYS_ADMIN");
    passes(Privilege, Fleet::of(&deployment("securityContext: {capabilities: {add: [«→NET_BIND_SERVICE»]}}")));
    passes(Privilege, Fleet::of(&deployment("securityContext: {privileged: true, runAsUser: «1→2»}")));
    passes(Privilege, Fleet::of(&deployment("securityContext: {privileged: «true→false»}")));
}

#[test]
fn wider_rbac() {
    let role = |rule: &str| object("ClusterRole", &format!("rules: [{{apiGroups: [''], {rule}}}]"));
    flags(Privilege, Fleet::of(&role("resources: [pods], verbs: [get«→, delete»]")), "`delete` on `pods`");
    flags(
        Privilege,
        Fleet::of(&role("resources: [secrets], verbs: [get]«, resourceNames: [a]→»")),
        "`get` on `secrets`",
    );
    passes(Privilege, Fleet::of(&role("resources: [pods], verbs: [«'*'→get, list»]")));
    passes(Privilege, Fleet::of(&role("resources: [«pods, nodes→nodes, pods»], verbs: [get]")));
    let new_role = |rule| risks(Privilege, &Fleet::of(&added(&role(rule))))[0].severity;
    assert_eq!(new_role("resources: [secrets], verbs: [list]"), Severity::Warning);
    assert_eq!(new_role("resources: [pods], verbs: [list]"), Severity::Info);
    assert_eq!(new_role("resources: [clusterroles], verbs: ['*']"), Severity::Warning);
    flags(
        Privilege,
        Fleet::of(&added(&object("ClusterRole", "aggregationRule: {clusterRoleSelectors: [{}]}"))),
        "`aggregationRule`",
    );
    let bound = |member: &str| {
        let binding =
            object("ClusterRoleBinding", &format!("roleRef: {{kind: ClusterRole, name: web}}\nsubjects: [{member}]"));
        Fleet::of(&added(&(role("resources: [pods], verbs: [list]") + &binding))).diff().verdict
    };
    assert_eq!(bound("{kind: ServiceAccount, name: web, namespace: shop}"), Verdict::Changes);
    assert_eq!(bound("{kind: Group, name: 'system:unauthenticated'}"), Verdict::Risky);

    let binding = |subjects: &str| {
        object(
            "ClusterRoleBinding",
            &format!("roleRef: {{kind: ClusterRole, name: cluster-admin}}\nsubjects: [{subjects}]"),
        )
    };
    flags(
        Privilege,
        Fleet::of(&added(&binding("{kind: User, name: a}"))),
        "gives ClusterRole `cluster-admin` to User `a`",
    );
    flags(Privilege, Fleet::of(&binding("{kind: User, name: a}«→, {kind: Group, name: b}»")), "to Group `b`.");
    passes(Privilege, Fleet::of(&binding("{kind: User, name: a}«, {kind: Group, name: b}→»")));
}

#[test]
fn a_network_policy_that_is_deleted() {
    let policy = object("NetworkPolicy", "spec: {podSelector: {}}");
    flags(Privilege, Fleet::of(&removed(&policy)), "NetworkPolicy `web`");
    passes(Privilege, Fleet::of(&policy.replace("name: web", "name: «web→site»")));
    passes(Privilege, Fleet::under("prune: false", &removed(&policy)));
    passes(Privilege, Fleet::of(&removed(&release(""))).with_chart("1.0.0", &(policy + &deployment("image: a"))));
}

#[test]
fn an_api_that_is_no_longer_served() {
    let budget =
        |version: &str| format!("apiVersion: policy/{version}\nkind: PodDisruptionBudget\nmetadata: {{name: web}}\n");
    assert_eq!(flags(RemovedApi, Fleet::of(&added(&budget("v1beta1"))), "since 1.25"), "apps/all.yaml:1");
    passes(RemovedApi, Fleet::of(&budget("«v1beta1→v1»")));
    passes(RemovedApi, Fleet::of(&(budget("v1beta1") + &object("Service", "spec: {a: «1→2»}"))));
}

#[test]
fn major_versions_and_downgrades() {
    let image = |tags: &str| Fleet::of(&deployment(&format!("image: 'db:«{tags}»'")));
    for tags in [
        "1.9.0→2.0.0",
        "v1.9→v2.0",
        "16-alpine→17-alpine",
        "pg15-ts2.1→pg17-ts2.1",
        "release-1.9.0→release-2.0.0",
        "16-20240101→17-20240101",
    ] {
        assert_eq!(flags(MajorUpgrade, image(tags), "a new major version"), "apps/all.yaml:12");
    }
    for tags in ["1.10.0→1.9.0", "2025.1.0→2024.12.0"] {
        flags(MajorUpgrade, image(tags), "downgraded");
    }
    for tags in [
        "1.9.0→1.10.0",
        "0.1.0→0.2.0",
        "1.25.3→1.25",
        "1.2.3→1.2.3-alpine",
        "2024.12.0→2025.1.0",
        "9f3a2c1→1b2c3d4",
        "7654321→1234567",
        "latest→2.0",
        "41-ab12cd3→42-ffe1234",
        "build-41→build-42",
        "b512→b513",
        "r41→r42",
        "build41→build42",
        "PR12→PR13",
        "rc1→rc2",
        "abc1234→abc2345",
        "main-1234567→main-2345678",
    ] {
        passes(MajorUpgrade, image(tags));
    }
    let chart = |versions: &str| Fleet::of(&release("")).with_chart(&format!("«{versions}»"), "");
    flags(MajorUpgrade, chart("1.9.0→2.0.0"), "Chart `app`");
    flags(MajorUpgrade, chart("1.0.0→1.0.0-rc.1"), "downgraded");
    passes(MajorUpgrade, chart("1.0.0+b→1.0.0+a"));
}

#[test]
fn an_image_that_its_registry_lacks() {
    let checked = |answer: Result<bool, String>| {
        let mut diff = Fleet::of(&deployment("image: 'r.example/a:1.«1→2»'")).diff();
        assert_eq!(Vec::from_iter(diff.new_images()), [("r.example/a".into(), "1.2".into())]);
        diff.check_images(|_, _| answer.clone());
        (
            diff.verdict,
            diff.changes[0].risks[0].code,
            diff.diagnostics.iter().any(|problem| problem.message.contains("no answer")),
        )
    };
    let scanned = "{apiVersion: image.toolkit.fluxcd.io/v1, kind: ImageRepository, metadata: {name: a, namespace: shop}, spec: {image: r.example/a}}";
    assert_eq!(Fleet::of(&added(scanned)).diff().new_images().len(), 0);
    let images = |image: &str| {
        Fleet::under("prune: true, postBuild: {substituteFrom: [{kind: ConfigMap, name: live}]}", &deployment(image))
            .diff()
            .new_images()
            .len()
    };
    assert_eq!(images("image: 'r.example/«a→${MISSING}»:1'"), 0);
    assert_eq!(images("image: 'r.example/«a→unknown-horizons»:1'"), 1);
    assert_eq!(checked(Ok(false)), (Verdict::Broken, MissingImage, false));
    assert_eq!(checked(Ok(true)), (Verdict::Routine, Restart, false));
    assert_eq!(checked(Err("no answer".into())), (Verdict::Changes, Restart, true));
}

#[test]
fn those_that_wait_for_a_release_are_counted() {
    let waiting = release("dependsOn: [{name: cart}]").replace("name: cart, namespace", "name: web, namespace");
    let fleet = Fleet::of(&format!("{}---\n{waiting}", release("timeout: «1m→2m»"))).with_chart("1.0.0", "");
    assert_eq!(fleet.change().dependents, 1);
}

#[test]
fn a_risk_from_a_chart_points_at_the_edited_line() {
    let chart = |template: &str| Fleet::of(&release("")).with_chart("1.0.«0→1»", &object("Deployment", template));
    assert_eq!(flags(ScaledToZero, chart("spec:\n  replicas: «1→0»"), "0 replicas"), "chart/templates/all.yaml:8");
    let by_default =
        chart("spec: {replicas: {{ .Values.replicas }}}").with("chart/values.yaml", "a: 1\nreplicas: «1→0»");
    assert_eq!(flags(ScaledToZero, by_default, "0 replicas"), "chart/values.yaml:2");
    let two_edits = chart("spec:\n  minReadySeconds: «1→2»\n  selector: {matchLabels: {a: «x→z»}}");
    assert_eq!(flags(ImmutableField, two_edits, "selector"), "chart/templates/all.yaml:9");
}

#[test]
fn a_new_slip_that_the_api_server_refuses() {
    let misspelt =
        Fleet::of(&release("").replace("kind: HelmRelease", "kind: «HelmRelease→HelmRelase»")).with_chart("1.0.0", "");
    assert_eq!(misspelt.diff().verdict, Verdict::Broken);
    assert_eq!(flags(Refused, misspelt, "did you mean `HelmRelease`?"), "apps/all.yaml:2");
    let labelled = object("Service", "  labels: {owner: '{{ .Values.owner }}'}");
    flags(Refused, Fleet::release("values: {owner: '«ann→ann@example.com»'}", &labelled), "owner");
    passes(Refused, Fleet::release("values: {owner: '1+«a→b»'}", &labelled));
    passes(Refused, Fleet::of(&object("Service", "spec: {a: «1→2»}").replace("Service", "Servise")));
}
