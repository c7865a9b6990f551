//! The `immutable-field` rules, with a real API server as the judge.

use std::collections::BTreeSet;

use serde_json::Value;

use super::scene::project;
use crate::rig::{Sandbox, stdout};

#[path = "../../../crates/foresail-diff/tests/diff/sides.rs"]
mod sides;

#[test]
fn the_api_server_refuses_exactly_what_is_flagged() {
    let (sandbox, cases) = (Sandbox::new(), sides::immutable_cases());
    let [before, after] = sides::sides(&cases.iter().map(|(_, object)| format!("---\n{object}")).collect::<String>());
    sandbox.write("before/all.yaml", &before);
    sandbox.write("after/all.yaml", &after);

    let diff: Value =
        serde_json::from_str(&sandbox.run("foresail diff --repo after --base-dir before --format json")).unwrap();
    let risks = diff["changes"][0]["risks"].as_array().unwrap().iter().filter(|risk| risk["code"] == "immutable-field");
    let flagged: BTreeSet<&str> =
        risks.map(|risk| risk["message"].as_str().unwrap().split('`').nth(1).unwrap()).collect();

    // A cluster of its own, since some of the objects are cluster-wide. It applies them as Flux does.
    let script = "kubectl apply --server-side -f before >/dev/null && kubectl wait --for condition=Established crd --all >/dev/null \
                  && { kubectl apply --server-side -f after -o name 2>refusals || true; }";
    let mut command = std::process::Command::new(project().join("tests/support/with-cluster"));
    let applied = stdout(
        command.args(["sh", "-c", script]).current_dir(sandbox.path("")).env("KUBECACHEDIR", sandbox.path("cache")),
    );
    let accepted: BTreeSet<&str> = applied.lines().map(|line| line.split_once('/').unwrap().1).collect();

    for (is_refused, object) in &cases {
        let name = object.split_once("{name: ").unwrap().1.split_once('}').unwrap().0;
        assert_eq!([!accepted.contains(name), flagged.contains(name)], [*is_refused; 2], "{object}");
    }
    // Each is refused for being a change, and not for being invalid in itself.
    let refusals = sandbox.read("refusals").to_lowercase();
    let reasons = ["immutable", "may not change", "may not be changed", "cannot change", "forbidden"];
    for refusal in refusals.split("error from server").skip(1) {
        assert!(reasons.iter().any(|reason| refusal.contains(reason)), "{refusal}");
    }
    assert_eq!(refusals.matches("error from server").count(), flagged.len());
}
