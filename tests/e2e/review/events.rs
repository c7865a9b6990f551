use serde_json::json;

use super::scene::{CART, DATABASE, Scene};
use crate::rig::assert_has;

/// A pull request that changes `cart` in its first commit of three, while `main` has changed `orders-db`.
fn diverged() -> Scene {
    let scene = Scene::new();
    scene.push("topic", CART, "1.8.2", "1.9.0");
    scene.push("topic", "README.md", "", "One\n");
    scene.push("topic", "README.md", "", "Two\n");
    scene.push("main", DATABASE, "20Gi", "50Gi");
    scene
}

#[test]
fn other_peoples_changes_never_show_whatever_is_checked_out() {
    let scene = diverged();
    let event = scene.pull_request();
    for (name, revision) in
        [("pull_request", "refs/pull/1/merge"), ("pull_request", "topic"), ("pull_request_target", "main")]
    {
        scene.check_out(revision);
        assert_eq!(scene.step(name, &event, "", &[]).ends(0, "routine").changed(), ["cart"], "{name} on {revision}");
    }
    // An author's own merge is no test merge.
    scene.git("checkout -q topic");
    scene.git("merge -q --no-edit main");
    let event = scene.pull_request();
    scene.check_out("topic");
    assert_eq!(scene.step("pull_request", &event, "", &[]).changed(), ["cart"]);
}

#[test]
fn a_merge_group_and_a_push_get_a_summary_and_no_comment() {
    let scene = diverged();
    scene.pull_request();
    let group = json!({"merge_group": {"base_sha": scene.git("rev-parse main")}});
    assert_has(&scene.step("merge_group", &group, "", &[]).ends(0, "routine").summary, "shop/cart");

    let push = |revision: &str, before: &str| {
        scene.check_out(revision);
        scene.step("push", &json!({"before": before}), "", &[]).changed()
    };
    assert_eq!(push("topic", &scene.git("rev-parse topic~3")), ["cart"]);
    assert_eq!(push("main", &"0".repeat(40)), ["orders-db"]);
    assert_eq!(push("main", &"1".repeat(40)), ["orders-db"]);
    assert_eq!(scene.github.state().requests, [""; 0]);
}

#[test]
fn a_fork_gets_a_summary_and_then_its_comment_from_another_run() {
    let scene = Scene::new();
    let head = scene.push("topic", DATABASE, "20Gi", "50Gi");
    scene.github.state().is_read_only = true;
    scene.github.state().pulls[0].head_repository = "stranger/fleet".into();
    let first = scene.review("").ends(1, "broken");
    assert_has(&first.summary, "immutable-field");
    assert_has(&first.log, "\n::error file=");
    std::fs::copy(first.output("json"), scene.sandbox.path("saved.json")).unwrap();

    scene.github.state().is_read_only = false;
    scene.check_out("main");
    let follow_up = |repository: &str, commit: &str| {
        let run = json!({"head_repository": {"full_name": repository}, "head_branch": "topic", "head_sha": commit, "pull_requests": []});
        scene.step("workflow_run", &json!({"workflow_run": run}), "--from ../saved.json", &[]).ends(1, "broken")
    };
    follow_up("stranger/other", &head);
    follow_up("stranger/fleet", &scene.git("rev-parse main"));
    assert!(scene.github.state().comments.is_empty());
    assert_eq!(follow_up("stranger/fleet", &head).summary, first.summary);
    assert!(scene.comment().ends_with(&first.summary));
}

#[test]
fn shards_merge_into_the_comment_of_one_run() {
    let scene = Scene::new();
    scene.push("topic", CART, "1.8.2", "1.9.0");
    scene.push("topic", DATABASE, "20Gi", "50Gi");
    let event = scene.pull_request();
    let step = |arguments: &str| scene.step("pull_request", &event, arguments, &[]);
    for index in 0..3 {
        assert_eq!(step(&format!("--shard {index}/3 --output ../{index} --fail-on routine")).status, 0);
    }
    assert!(scene.github.state().comments.is_empty());
    step("--from ../0/diff.json ../2/diff.json").ends(1, "broken");
    assert_has(&scene.comment(), "only 2 of 3 shards");
    step("--from ../0/diff.json ../2/diff.json ../1/diff.json").ends(1, "broken");
    let merged = scene.comment();
    step("").ends(1, "broken");
    assert_eq!(scene.comment(), merged);
}
