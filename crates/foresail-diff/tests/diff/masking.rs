//! Masking hides values, never consequences.

use std::collections::BTreeSet;

use foresail_diff::{Diff, RiskCode, Severity, Verdict};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::fleet::{Fleet, deployment, kustomization, object, release};

/// Each variable with two values. Any `zq` or `731` that gets out is a leak.
const VARIABLES: [(&str, [&str; 2]); 14] = [
    ("REPLICAS", ["731", "0"]),
    ("APP", ["zq-a", "zq-b"]),
    ("TAG", ["1.731.0", "1.731.1"]),
    ("SIDECAR", ["r.example/zq:1.731", "r.example/zq:2.731"]),
    ("CONTAINER", ["zq-one", "zq-two"]),
    ("PRIVILEGED", ["false", "true"]),
    ("HOST_PATH", ["/zq/a", "/zq/b"]),
    ("CAPABILITY", ["CHOWN", "ZQ_ADMIN"]),
    ("SIZE", ["7310Gi", "731Gi"]),
    ("CLAIM", ["zq-data", "zq-other"]),
    ("VERB", ["zq-get", "zq-put"]),
    ("ACCOUNT", ["zq-you", "zq-me"]),
    ("RELEASE", ["zq-cart", "zq-basket"]),
    ("UNREAD", ["zq-1", "zq-2"]),
];

/// Objects in which `@NAME@` is a variable.
fn objects() -> String {
    let pod = "spec:\n  replicas: @REPLICAS@\n  selector: {matchLabels: {app: '@APP@'}}\n  template:\n    spec:\n      \
        volumes: [{name: host, hostPath: {path: '@HOST_PATH@'}}]\n      containers:\n      \
        - {name: app, image: 'r.example/app:@TAG@'}\n      - name: '@CONTAINER@'\n        image: '@SIDECAR@'\n        \
        securityContext:\n          privileged: @PRIVILEGED@\n          capabilities: {add: ['@CAPABILITY@']}";
    let claim = object("PersistentVolumeClaim", "spec: {resources: {requests: {storage: '@SIZE@'}}}");
    let binding = "roleRef: {kind: ClusterRole, name: view}\nsubjects: [{kind: User, name: '@ACCOUNT@'}]";
    [
        object("Deployment", pod),
        claim.replace("name: web", "name: '@CLAIM@'"),
        object("Role", "rules: [{apiGroups: [''], resources: [pods], verbs: ['@VERB@']}]"),
        object("RoleBinding", binding),
    ]
    .concat()
}

#[derive(Debug, Clone, Copy)]
enum Route {
    /// Substituted into a Kustomization's objects.
    Substitution,
    /// Substituted into a release's values.
    InlineValues,
    /// In the Secret that a release's `valuesFrom` names.
    ValuesFrom,
}

/// `edits` says, for each variable, which of its values the base and the head have.
fn fleet(route: Route, edits: &[(usize, usize)]) -> Fleet {
    let values = VARIABLES
        .iter()
        .zip(edits)
        .map(|((name, values), &(old, new))| (*name, format!("«{}→{}»", values[old], values[new])));
    let lines =
        |form: fn(&str, &str) -> String| values.clone().map(|(name, value)| form(name, &value)).collect::<String>();
    let filled = |form: fn(&str) -> String| {
        VARIABLES.iter().fold(objects(), |text, (name, _)| text.replace(&format!("@{name}@"), &form(name)))
    };
    let chart = filled(|name| format!("{{{{ .Values.{name} }}}}"));
    let applied = match route {
        Route::Substitution => filled(|name| format!("${{{name}}}")),
        Route::InlineValues => release(&format!(
            "releaseName: ${{RELEASE}}\nvalues:\n{}",
            lines(|name, _| format!("  {name}: ${{{name}}}\n"))
        )),
        Route::ValuesFrom => {
            let file = lines(|name, value| format!("    {name}: {value}\n"));
            let secret = object("Secret", &format!("stringData:\n  values.yaml: |\n{file}"));
            format!("{}{secret}", release("valuesFrom: [{kind: Secret, name: web}]"))
        }
    };
    let variables = lines(|name, value| format!("  {name}: '{value}'\n"));
    Fleet::under("prune: true, postBuild: {substituteFrom: [{kind: Secret, name: web}]}", &applied)
        .with(
            "cluster/variables.yaml",
            &object("Secret", &format!("stringData:\n{variables}")).replace("shop", "flux-system"),
        )
        .with_chart("1.0.0", &chart)
}

/// Each with its line.
type Risks = BTreeSet<(Severity, RiskCode, Option<u32>)>;

/// All that a team merges by.
fn consequences(diff: &Diff) -> (Verdict, Vec<(bool, Risks)>) {
    let of_change = |change: &foresail_diff::Change| {
        (change.routine, change.risks.iter().map(|risk| (risk.severity, risk.code, risk.location.line)).collect())
    };
    (diff.verdict, diff.changes.iter().map(of_change).collect())
}

#[track_caller]
fn masked(fleet: &Fleet) -> Diff {
    let diff = fleet.diff();
    let json = serde_json::to_string_pretty(&diff).unwrap();
    assert!(!json.to_lowercase().contains("zq") && !json.contains("731"), "{json}");
    assert_eq!(consequences(&diff), consequences(&fleet.diff_with_secrets_shown()), "{json}");
    diff
}

fn codes(diff: &Diff) -> BTreeSet<RiskCode> {
    diff.changes.iter().flat_map(|change| &change.risks).map(|risk| risk.code).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn masking_never_changes_the_verdict(
        route in prop::sample::select(vec![Route::Substitution, Route::InlineValues, Route::ValuesFrom]),
        edits in prop::collection::vec(prop_oneof![5 => Just((0, 0)), 1 => (0..2_usize, 0..2_usize)], VARIABLES.len()),
    ) {
        masked(&fleet(route, &edits));
    }
}

#[test]
fn each_masked_edit_has_its_risk() {
    use RiskCode::*;
    let expected = [
        ("REPLICAS", ScaledToZero),
        ("APP", ImmutableField),
        ("TAG", Restart),
        ("SIDECAR", MajorUpgrade),
        ("PRIVILEGED", Privilege),
        ("HOST_PATH", Privilege),
        ("CAPABILITY", Privilege),
        ("SIZE", DataLoss),
        ("CLAIM", DataLoss),
        ("VERB", Privilege),
        ("ACCOUNT", Privilege),
    ];
    let only = |edited: &str| VARIABLES.map(|(name, _)| (0, usize::from(name == edited)));
    for route in [Route::Substitution, Route::InlineValues, Route::ValuesFrom] {
        for (variable, code) in expected {
            assert!(codes(&masked(&fleet(route, &only(variable)))).contains(&code), "{route:?} {variable}");
        }
    }
    assert!(codes(&masked(&fleet(Route::InlineValues, &only("RELEASE")))).contains(&Reinstall));
    assert!(codes(&masked(&fleet(Route::ValuesFrom, &only("UNREAD")))).contains(&NoEffect));
}

#[test]
fn a_stray_line_of_an_env_file_is_in_no_path() {
    let fleet = Fleet(format!("-- cluster/apps.yaml --\n{}", kustomization("apps", "prune: true")))
        .with("apps/kustomization.yaml", "namespace: shop\nsecretGenerator: [{name: keys, envs: [keys.env]}]")
        .with("apps/keys.env", "KEY=-----BEGIN\n«zqAAAA→zqBBBB»\n");
    assert_eq!(masked(&fleet).verdict, Verdict::Changes);
}

#[test]
fn an_image_made_from_a_secret_is_not_sent_to_a_registry() {
    let mut fleet = fleet(Route::Substitution, &VARIABLES.map(|(name, _)| (0, usize::from(name == "TAG"))));
    fleet = fleet.with("apps/plain.yaml", &deployment("image: r.example/plain:«1.1→1.2»").replace("web", "plain"));
    let mut diff = masked(&fleet);
    assert_eq!(Vec::from_iter(diff.new_images()), [("r.example/plain".into(), "1.2".into())]);
    diff.check_images(|_, _| Ok(true));
    assert!(diff.diagnostics.iter().any(|problem| problem.message.contains("made from a secret")), "{diff:#?}");
}
