use serde_json::json;

use super::scene::{DATABASE, Scene};
use crate::rig::assert_has;

const LABEL: &str = "foresail: accepted";

/// A pull request whose update the API server will refuse.
fn refused() -> Scene {
    let scene = Scene::new();
    scene.push("topic", DATABASE, "20Gi", "50Gi");
    scene
}

#[test]
fn the_label_lets_the_step_pass_while_it_is_there() {
    let scene = refused();
    scene.github.state().pulls[0].labels = vec!["bug".into(), LABEL.into()];
    assert_eq!(scene.review("").ends(0, "broken").output("accepted"), "true");
    assert_has(&scene.comment(), LABEL);

    // The label is gone, and the job is run again with the event that had it.
    scene.github.state().pulls[0].labels.pop();
    let mut event = scene.pull_request();
    event["pull_request"]["labels"] = json!([{"name": LABEL}]);
    assert_eq!(scene.step("pull_request", &event, "", &[]).ends(1, "broken").output("accepted"), "false");
    scene.step("pull_request", &event, "", &[("GITHUB_TOKEN", "")]).ends(0, "broken");
}

#[test]
fn a_review_that_failed_cannot_be_accepted() {
    let scene = refused();
    scene.github.state().pulls[0].labels = vec![LABEL.into()];
    scene.review("--shard 0/2 --output ../0");
    scene.review("--from ../0/diff.json").ends(1, "broken");
    scene.push("topic", "foresail.yaml", "", "kubeVersoin: 1.33\n");
    scene.review("").ends(1, "broken");
}

#[test]
fn a_merge_group_and_a_later_run_ask_for_the_label_and_trust_no_file() {
    let scene = refused();
    scene.github.state().pulls[0].labels = vec![LABEL.into()];
    std::fs::copy(scene.review("").ends(0, "broken").output("json"), scene.sandbox.path("saved.json")).unwrap();
    assert_has(&scene.sandbox.read("saved.json"), "\"accepted\": true");
    let [base, head] = ["main", "topic"].map(|branch| scene.git(&format!("rev-parse {branch}")));
    let group = json!({"merge_group": {"base_sha": base, "head_ref": format!("refs/heads/gh-readonly-queue/pr-9-a/pr-1-{base}")}});
    let run = json!({"workflow_run": {"head_repository": {"full_name": "team/fleet"}, "head_branch": "topic", "head_sha": head}});
    for status in [0, 1] {
        scene.step("merge_group", &group, "", &[]).ends(status, "broken");
        scene.step("workflow_run", &run, "--from ../saved.json", &[]).ends(status, "broken");
        scene.github.state().pulls[0].labels.clear();
    }
}
