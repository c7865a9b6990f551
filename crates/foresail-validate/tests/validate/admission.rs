use foresail_validate::{Request, Versions};

use crate::support::{Placeholders, cluster, deployment, documents, object, objects, said};

fn policy(fields: &str) -> String {
    format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {{name: p}}, spec: {{{fields},
          matchConstraints: {{resourceRules: [{{apiGroups: [apps], apiVersions: [v1], operations: ['*'], resources: [deployments]}}]}}}}}}
---
{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {{name: p}},
  spec: {{policyName: p, validationActions: [Deny]}}}}\n"
    )
}

fn under(others: &str, container: &str) -> Vec<String> {
    said(
        &cluster(Versions::only(34), &documents(others)),
        &Request { unknowns: &Placeholders, ..Request::apply(&deployment(container)) },
    )
}

#[test]
fn a_workload_is_taken_although_its_pods_are_not() {
    let cluster = cluster(Versions::only(34), &objects("admission"));
    let within = |namespace: &str, container| {
        let mut object = deployment(container);
        *object.entry("metadata").entry("namespace") = namespace.into();
        said(&cluster, &Request::apply(&object))
    };
    assert_eq!(
        within("baseline", "securityContext: {privileged: true}"),
        [
            "PodsRefused: its namespace's Pod Security level `baseline` forbids `spec.template.spec.containers[name=app].securityContext.privileged`"
        ]
    );
    assert_eq!(within("images", "")[0], "PodsRefused: ValidatingAdmissionPolicy images denies it: pin app");
    assert_eq!(within("elsewhere", "securityContext: {privileged: true}"), [""; 0]);
}

#[test]
fn a_policy_denies_only_on_what_git_says() {
    let denied = "ValidatingAdmissionPolicy p denies it: no";
    let verdict = |expression: &str, container| {
        under(&policy(&format!("validations: [{{expression: \"{expression}\", message: 'no'}}]")), container)
    };
    assert_eq!(verdict("object.spec.replicas > 1", ""), [denied]);
    assert_eq!(verdict("has(object.metadata.ownerReferences)", ""), [format!("MayBeRefused: {denied}")]);
    for unknown in [
        "request.userInfo.username == 'a'",
        "authorizer.path('/').check('get').allowed()",
        "has(namespaceObject.metadata.labels)",
    ] {
        assert_eq!(verdict(unknown, ""), [""; 0], "{unknown}");
    }
    assert_eq!(
        verdict("object.spec.template.spec.containers[0].workingDir == '/'", "workingDir: unknown-folder"),
        [""; 0]
    );
    assert_eq!(under(&policy("validations: [{expression: 'false'}]").replace("[Deny]", "[Warn]"), ""), [""; 0]);
}

#[test]
fn kyvernos_policy_is_its_own_binding_and_never_certain() {
    let own = policy("validations: [{expression: 'false'}]");
    let kyverno = own
        .split("---")
        .next()
        .unwrap()
        .replace("admissionregistration.k8s.io", "policies.kyverno.io")
        .replace("Admission", "");
    assert_eq!(under(&kyverno, ""), ["MayBeRefused: ValidatingPolicy p denies it: `false` is false"]);
}

#[test]
fn a_webhook_that_runs_may_fill_what_is_missing() {
    let webhook = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: a}, webhooks: [{
        clientConfig: {service: {name: hook, namespace: a}}, rules: [{apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE], resources: [pods]}]}]}";
    let service = "{apiVersion: v1, kind: Service, metadata: {name: hook, namespace: a}}";
    let pod = object("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a}]}}");
    let given = |others: &[&str]| {
        said(
            &cluster(Versions::ANY, &others.iter().map(|text| object(text)).collect::<Vec<_>>()),
            &Request::apply(&pod),
        )
    };
    assert_eq!(given(&[webhook, service]), ["MayBeRefused: `spec.containers[name=a].image` is required"]);
    assert_eq!(given(&[webhook]), ["`spec.containers[name=a].image` is required"]);
}
