//! What the API server would say, in `check` and in a diff.

use crate::rig::*;

/// A Deployment in `shop` whose one container has these fields too. The container is on line 9.
fn deployment(name: &str, container: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}, namespace: shop}}\nspec:\n  selector: {{matchLabels: {{a: b}}}}\n  \
         template:\n    metadata: {{labels: {{a: b}}}}\n    spec:\n      containers: [{{name: app, image: app, {container} }}]\n---\n"
    )
}

fn definition(version: &str, modes: &str) -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: queues.shop.example}}\n\
         spec: {{group: shop.example, scope: Namespaced, names: {{kind: Queue, plural: queues}}, versions: [{{name: {version}, served: true, storage: true,\n  \
         schema: {{openAPIV3Schema: {{type: object, properties: {{mode: {{type: string, enum: [{modes}]}} }} }} }} }}] }}\n---\n"
    )
}

fn queue(mode: &str) -> String {
    format!(
        "apiVersion: shop.example/v1\nkind: Queue\nmetadata: {{name: orders, namespace: shop}}\nmode: {mode}\n---\n"
    )
}

fn service(name: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Service\nmetadata: {{name: {name}, namespace: shop}}\nspec: {{ports: [{{port: 80}}]}}\n---\n"
    )
}

/// A release whose chart passes its values on to a container. They start on line 8.
fn till(values: &str, more: &str) -> Repo {
    let container = "env: {{ toJson (prepend (.Values.env | default list) (dict \"name\" \"LOG\")) }}, \
                     securityContext: {{ toJson .Values.context }}, ports: [{containerPort: {{ .Values.port | default 80 | int }} }]";
    let values: String = values.lines().map(|line| format!("\n  {line}")).collect();
    Repo::cluster("")
        .with_chart("till", &deployment("till", container))
        .with("apps/till.yaml", release("till", "till", &format!("values:{values}\n{more}")))
}

fn check(repo: &Repo) -> Output {
    repo.run("check cluster --offline --format json")
}

#[track_caller]
fn finds_nothing(output: Output) {
    assert!(output.column("diagnostics", "code").iter().all(|code| code == "source-assumed"), "{}", output.stdout);
}

fn diff(base: &Repo, head: &Repo) -> Output {
    let run = |more| {
        head.run(&format!(
            "diff cluster --offline --format json --fail-on broken --base-dir {} {more}",
            base.path("").display()
        ))
    };
    let output = run("");
    assert_eq!(output.stdout, run("--full").stdout);
    output
}

#[test]
fn helm_is_refused_a_misplaced_field_and_the_value_is_blamed() {
    let repo = till("context:\n  fsGroup: 2000", "");
    let message = check(&repo).exits(1).diagnostic("error refused apps/till.yaml:9");
    assert!(message.contains("fsGroup`; it belongs in `spec.template.spec.securityContext`"), "{message}");
    repo.build("cluster").exits(0);
    repo.run("check cluster --offline --flux-version 2.7").exits(0).says("warning[dropped-field]");
    check(&till("context:\n  fsGroup: 2000", "install: {serverSideApply: false}")).exits(0);
}

#[test]
fn a_repeated_variable_breaks_the_change_that_brings_it_and_no_later_one() {
    let sound = till("env: []", "");
    let repeated = till("env: [{name: LOG}]", "");
    diff(&sound, &repeated).exits(1).prints("has the `name` `LOG` twice").prints(r#""verdict": "broken""#);
    let later = till("env: [{name: LOG}]\nport: 81", "");
    diff(&repeated, &later).exits(0).prints("as in the base, the API server would refuse");
    check(&later).exits(1);
}

#[test]
fn a_kustomization_drops_a_built_in_kinds_unknown_field() {
    let with = |container| Repo::cluster("").with("apps/web.yaml", deployment("web", container));
    let output = diff(&with(""), &with("comand: [a]")).exits(0).prints(r#""verdict": "risky""#);
    assert!(output.diagnostic("warning dropped-field apps/web.yaml:9").ends_with("did you mean `command`?"));
}

#[test]
fn a_kustomization_needs_a_namespace_for_each_object() {
    let with =
        |more| Repo::cluster(more).with("apps/a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}");
    assert!(
        check(&with(""))
            .exits(1)
            .diagnostic("error refused apps/a.yaml:3")
            .contains("ConfigMap settings: it has no namespace")
    );
    check(&with("targetNamespace: shop")).exits(0);
}

#[test]
fn a_part_of_an_object_may_be_merged() {
    let part = |annotations| {
        let object = format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: dns, namespace: a, annotations: {{{annotations}}}}}, spec: {{replicas: 3}}}}"
        );
        check(&Repo::cluster("").with("apps/dns.yaml", object))
    };
    finds_nothing(part("kustomize.toolkit.fluxcd.io/ssa: merge").exits(0));
    part("").exits(1);
}

#[test]
fn a_crd_judges_its_objects_wherever_either_lies() {
    let with = |version, mode| {
        Repo::cluster("")
            .with_chart("operator", "")
            .with("charts/operator/templates/queue.yaml", definition("{{ .Values.version }} ", "Fast, Slow"))
            .with_chart("user", &queue("{{ .Values.mode }}"))
            .with(
                "apps/all.yaml",
                release("operator", "operator", &format!("values: {{version: {version}}}"))
                    + &release("user", "user", &format!("values: {{mode: {mode}}}")),
            )
    };
    let base = with("v1", "Fast");
    diff(&base, &with("v1", "Fats")).exits(1).prints("must be `Fast` or `Slow`; did you mean `Fast`?");
    diff(&base, &with("v2", "Fast")).exits(1).prints("its CRD doesn't serve this kind as `shop.example/v1`");
}

#[test]
fn a_kind_without_a_schema_is_counted_until_a_stand_in_gives_one() {
    let repo = Repo::cluster("").with("apps/queue.yaml", queue("Other")).with("crd.yaml", definition("v1", "Fast"));
    let output = check(&repo).exits(0).says("validated 1 object, and not 1 that no CRD describes (Queue.shop.example)");
    assert_eq!(output.json()["kindsWithoutSchema"]["Queue.shop.example"], 1);
    repo.run("check cluster --offline --stand-in crd.yaml").exits(1).says("validated 2 objects\n");
}

#[test]
fn fluxs_own_kinds_are_served_by_its_version() {
    let alert = "{apiVersion: notification.toolkit.fluxcd.io/v1, kind: Alert, metadata: {name: a, namespace: a}}";
    let repo = Repo::cluster("").with("apps/alert.yaml", alert);
    repo.run("check cluster --offline --flux-version 2.8").exits(1).says("Alert a/a: Flux 2.8 doesn't serve this kind");
    check(&repo).exits(0);
}

#[test]
fn an_object_cannot_lie_beside_the_release_that_brings_its_crd() {
    let operator = || {
        Repo::cluster("")
            .with_chart("operator", "")
            .with("charts/operator/crds/queue.yaml", definition("v1", "Fast"))
            .with("apps/operator.yaml", release("operator", "operator", ""))
    };
    let beside = operator().with("apps/queue.yaml", queue("Fast"));
    diff(&Repo::cluster("").with("apps/.keep", ""), &beside).diagnostic("warning crd-too-late apps/queue.yaml:1");
    assert!(check(&beside).exits(0).diagnostic("info crd-too-late apps/queue.yaml:1").contains("Queue shop/orders"));
    let apart = operator().with("queues/queue.yaml", queue("Fast"));
    let apart = apart.with("cluster/queues.yaml", kustomization("queues", "queues", "dependsOn: [{name: apps}]"));
    finds_nothing(check(&apart));
}

#[test]
fn a_reference_counts_if_it_held_or_has_a_near_name() {
    let with = |name: &str| {
        let user = deployment("web", "envFrom: [{configMapRef: {name: scripts}}, {secretRef: {name: elsewhere}}]");
        Repo::cluster("")
            .with_chart("web", &user)
            .with("apps/all.yaml", release("web", "web", "") + &config_map(&format!("shop/{name}"), "{}"))
    };
    let output = diff(&with("scripts"), &with("tools")).exits(0);
    assert!(
        output
            .diagnostic("warning reference-missing charts/web/templates/all.yaml:1")
            .contains("`scripts`, which this change takes away")
    );
    finds_nothing(check(&with("tools")));
    check(&with("script")).exits(0).prints("did you mean `script`?");
}

#[test]
fn a_route_loses_the_service_that_a_chart_renames_but_not_one_that_fails() {
    let route = "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: front, namespace: shop}\n\
                 spec: {rules: [{backendRefs: [{name: till, port: 80}]}]}";
    let with = |template: &str| {
        Repo::cluster("")
            .with_chart("till", template)
            .with("apps/till.yaml", release("till", "till", ""))
            .with("apps/route.yaml", route)
    };
    diff(&with(&service("till")), &with(&service("till-app")))
        .diagnostic("warning reference-missing apps/route.yaml:4");
    diff(&with(&service("till")), &with("{{ fail \"no\" }}")).never_shows("reference-missing");
}

#[test]
fn a_new_patch_must_match_something() {
    let with = |target: &str| {
        let patches =
            format!("patches: [{{target: {{{target}}}, patch: '- {{op: add, path: /spec/replicas, value: 3}}'}}]");
        Repo::cluster("")
            .with("apps/web.yaml", deployment("web", ""))
            .with("apps/kustomization.yaml", format!("resources: [web.yaml]\n{patches}"))
    };
    diff(&with("kind: Deployment"), &with("kind: Job"))
        .diagnostic("warning reference-missing apps/kustomization.yaml:2");
    finds_nothing(check(&with("kind: Job")));
    check(&with("kind: StatefulSet, name: web")).prints("did you mean `kind: Deployment`?");
}

#[test]
fn a_stricter_namespace_stops_the_pods_of_an_untouched_release() {
    let with = |level: &str| {
        let namespace = format!(
            "{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {{pod-security.kubernetes.io/enforce: {level}}}}}}}"
        );
        till("context:\n  privileged: true", "").with("apps/namespace.yaml", namespace)
    };
    let output = diff(&with("privileged"), &with("baseline")).exits(0);
    assert!(output.diagnostic("warning pods-refused apps/till.yaml:9").contains("level `baseline` forbids"));
}

#[test]
fn what_a_chart_makes_of_a_placeholder_is_never_an_error() {
    let with = |values| {
        let unseen = kustomization("apps", "apps", "postBuild: {substituteFrom: [{kind: Secret, name: unseen}]}");
        check(&till(values, "").with("cluster/apps.yaml", unseen))
    };
    with("port: ${PORT}").exits(0).prints("not-judged");
    with("port: 70000\ncontext: {runAsUser: '${USER}'}").exits(1).diagnostic("error refused apps/till.yaml:8");
    check(&till("port: 80", "valuesFrom: [{kind: Secret, name: unseen}]").edit(
        "charts/till/templates/all.yaml",
        "image: app",
        "image: ''",
    ))
    .exits(0);
}

#[test]
fn a_secret_is_judged_and_not_shown() {
    let repo = till("env: []", "valuesFrom: [{kind: Secret, name: values}]")
        .with("apps/secret.yaml", secret("shop/values", "{values.yaml: 'port: 7654321'}"));
    check(&repo).exits(1).prints("must be from 1 to 65535").never_shows("7654321");
    let plain = Repo::cluster("").with(
        "apps/a.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a, namespace: a}\nstringData: {pin: 7654321}",
    );
    check(&plain).exits(1).prints("must be text").never_shows("7654321");
}

#[test]
fn helms_record_must_fit_in_a_secret() {
    let with = |bytes: usize| {
        let states = std::iter::successors(Some(1_u64), |state| {
            Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1))
        });
        let noise: Vec<u8> = states.map(|state| state.to_be_bytes()[0]).take(bytes).collect();
        till("env: []", "").with("charts/till/picture.bin", noise)
    };
    diff(&with(600_000), &with(900_000)).exits(1).prints("would refuse Helm's record");
    check(&with(600_000)).exits(0).never_shows("record");
}

fn queue_under(rules: &str, mode: &str) -> Repo {
    let definition = definition("v1", "Fast, Slow").replace("type: string,", &format!("type: string, {rules}"));
    Repo::cluster("").with("cluster/crd.yaml", definition).with("apps/queue.yaml", queue(mode))
}

#[test]
fn an_object_that_the_base_has_is_judged_as_an_update() {
    let immutable = "x-kubernetes-validations: [{rule: self == oldSelf, message: it is fixed}],";
    diff(&queue_under(immutable, "Fast"), &queue_under(immutable, "Slow")).exits(1).prints("it is fixed");
    let only_later =
        "x-kubernetes-validations: [{rule: \"oldSelf.hasValue() || self == 'Fast'\", optionalOldSelf: true}],";
    finds_nothing(diff(&queue_under(only_later, "Fast"), &queue_under(only_later, "Slow")).exits(0));
}

#[test]
fn a_new_rule_only_warns_of_an_object_that_is_there() {
    let stricter = diff(&queue_under("", "Fast"), &queue_under("maxLength: 3,", "Fast")).exits(0);
    stricter.diagnostic("warning refused apps/queue.yaml:4");
    let saved = Repo::new().with("diff.json", stricter.stdout);
    saved.run("report diff.json").prints("1 risk needs a look");
    diff(&queue_under("", "Fast"), &queue_under("maxLength: 3,", "Slow")).exits(1);
}

#[test]
fn an_old_fault_is_no_news_when_its_crd_changes_otherwise() {
    let old = |more: &str| queue_under(&format!("maxLength: 3, {more}"), "Fast");
    finds_nothing(diff(&old(""), &old("description: speed,")).exits(0));
}

#[test]
fn an_old_fault_that_moves_down_its_list_is_still_old() {
    let with = |ports: &str| Repo::cluster("").with("apps/a.yaml", deployment("a", &format!("envFrom: [{ports}]")));
    let old = "{prefix: a}";
    diff(&with(old), &with(&format!("{{secretRef: {{name: a}}}}, {old}"))).exits(0).prints("as in the base");
}

#[test]
fn what_may_be_a_part_or_is_not_rolled_out_is_only_a_warning() {
    let mount = deployment("a", "volumeMounts: [{name: live, mountPath: /a}]");
    let bare = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: gp2, annotations: {a: b}}}";
    let plain = |object: &str| Repo::cluster("").with("apps/a.yaml", object);
    let chart = |template: &str| Repo::cluster("").with_chart("c", template).with("apps/a.yaml", release("a", "c", ""));
    let hook = |event| mount.replace("namespace: shop", &format!("annotations: {{helm.sh/hook: {event}}}"));
    for repo in [plain(&mount.replace("shop", "kube-system")), plain(bare), chart(&hook("pre-delete"))] {
        check(&repo).exits(0).prints("may refuse");
    }
    for repo in [plain(&mount), chart(&hook("pre-upgrade"))] {
        check(&repo).exits(1).prints("would refuse");
    }
}

#[test]
fn what_a_chart_makes_of_an_empty_lookup_is_not_judged() {
    let template = deployment("a", "ports: [{containerPort: {{ len (lookup \"v1\" \"Node\" \"\" \"\") }} }]");
    let repo = Repo::cluster("").with_chart("c", &template).with("apps/a.yaml", release("a", "c", ""));
    check(&repo).exits(0).prints("not-judged");
}

#[test]
fn an_object_that_is_not_pruned_still_holds_its_references() {
    let with = |more: &str| {
        let user = deployment("web", "envFrom: [{configMapRef: {name: scripts}}]");
        Repo::cluster("").edit("cluster/apps.yaml", "prune: true", "prune: false").with("apps/all.yaml", user + more)
    };
    finds_nothing(diff(&with(&config_map("shop/scripts", "{}")), &with("")));
}
