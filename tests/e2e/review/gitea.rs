//! Against a real Gitea.

use std::process::Output;

use serde_json::{Value, json};

use super::action::release;
use super::scene::{CART, DATABASE, STOREFRONT, Scene, project};
use crate::rig::assert_has;
use crate::rig::gitea::{Gitea, eventually};
use crate::rig::registry::Registry;

/// Runs the published workflow under `act`, of which Gitea's runner is a fork, once Gitea has seen the branch `topic`.
#[track_caller]
fn review(scene: &Scene, gitea: &Gitea, passes: bool) {
    scene.git(&format!("push -q {} main topic", gitea.origin()));
    let head = scene.git("rev-parse topic");
    eventually(|| gitea.get("git/refs/pull/1/head")[0]["object"]["sha"] == head);
    let sandbox = &scene.sandbox;
    sandbox.write("event.json", &json!({"number": 1, "pull_request": gitea.get("pulls/1")}).to_string());
    scene.check_out("topic");
    sandbox.run(&format!("git -C work remote set-url origin {}/team/fleet", gitea.url));
    let releases = release(sandbox);
    let published = std::fs::read_to_string(project().join("workflows/gitea/review.yml")).unwrap();
    let release = format!("{}/v{}", releases.url(), env!("CARGO_PKG_VERSION"));
    sandbox.write(
        "workflow.yml",
        &published.replace("https://github.com/owner/foresail/releases/latest/download", &release),
    );

    let flags = "-P ubuntu-latest=-self-hosted --no-cache-server --container-daemon-socket -";
    let mut act = sandbox.command(&format!(
        "act pull_request -e ../event.json -W ../workflow.yml {flags} -s GITHUB_TOKEN={}",
        gitea.token
    ));
    act.args(gitea.environment().map(|(name, value)| format!("--env={name}={value}")));
    let Output { status, stdout, stderr } =
        act.env("ACT_DISABLE_VERSION_CHECK", "1").current_dir(sandbox.path("work")).output().unwrap();
    let log = String::from_utf8([stdout, stderr].concat()).unwrap();
    assert!(status.success() == passes && log.contains("the comment on pull request 1 is up to date"), "{log}");
}

/// Where the comments on lines are, as `path -old +new`.
fn places(gitea: &Gitea) -> Vec<String> {
    let reviews = (1..4).flat_map(|page| items(gitea.get(&format!("pulls/1/reviews?page={page}"))));
    let comments = reviews.flat_map(|review| items(gitea.get(&format!("pulls/1/reviews/{}/comments", review["id"]))));
    comments
        .map(|it| format!("{} -{} +{}", it["path"].as_str().unwrap(), it["original_position"], it["position"]))
        .collect()
}

fn items(list: Value) -> Vec<Value> {
    serde_json::from_value(list).unwrap()
}

#[test]
fn pushes_leave_one_comment_and_each_note_once() {
    let scene = Scene::new();
    let gitea = Gitea::start();
    scene.push("topic", DATABASE, "20Gi", "50Gi");
    scene.git(&format!("push -q {} main topic", gitea.origin()));
    eventually(|| gitea.get("branches").as_array().is_some_and(|branches| branches.len() == 2));
    gitea.call("POST", "pulls", &json!({"base": "main", "head": "topic", "title": "Give the database more room"}));
    let as_stranger =
        |path: &str, body| gitea.call_as(&gitea.strangers_token, "POST", &format!("repos/team/fleet/{path}"), &body);
    let copy = "<!-- foresail key=default head=0 run=9 -->\nAll fine";
    as_stranger("issues/1/comments", json!({"body": copy}));
    // Ours will be on the second page.
    for _ in 0..2 {
        as_stranger("pulls/1/reviews", json!({"event": "COMMENT", "body": "Hm."}));
    }
    review(&scene, &gitea, false);
    assert_eq!(places(&gitea), [format!("{DATABASE} -0 +8")]);

    scene.push("topic", DATABASE, "  values:\n", "  values:\n    # More room.\n");
    scene.push("topic", CART, "1.8.2", "1.9.0");
    scene.push("topic", "apps/base/kustomization.yaml", "  - namespace.yaml\n", "");
    scene.git("rm -q apps/base/namespace.yaml");
    scene.git("commit -q -m Remove");
    let label = gitea.call("POST", "labels", &json!({"name": "foresail: accepted", "color": "#00aa00"}));
    gitea.call("POST", "issues/1/labels", &json!({"labels": [label["id"]]}));
    review(&scene, &gitea, true);
    assert_eq!(places(&gitea), [format!("{DATABASE} -0 +8"), "apps/base/namespace.yaml -1 +0".to_owned()]);
    let comments = items(gitea.get("issues/1/comments"));
    let [theirs, ours] = &comments[..] else { panic!("{comments:#?}") };
    let ours = ours["body"].as_str().unwrap();
    assert!(theirs["body"] == copy && ours.contains("1.9.0") && ours.contains("foresail: accepted"), "{ours}");

    let link = format!("{}/team/fleet/src/commit/{}/{DATABASE}", gitea.url, scene.git("rev-parse topic"));
    assert_has(ours, &format!("({link}#L9)"));
    assert_has(&scene.sandbox.run(&format!("curl -sS --fail {link}")), "50Gi");
    let page = scene.sandbox.run(&format!("curl -sS --fail {}/team/fleet/pulls/1", gitea.url));
    assert!(page.contains("attention-caution") && page.contains("<table>"), "{page}");
}

#[test]
fn an_image_update_keeps_one_pull_request_that_can_be_merged() {
    let scene = Scene::new();
    let gitea = Gitea::start();
    let registry = Registry::anonymous(&scene.sandbox);
    scene.automate_images(&registry);
    let update = |said: &str| {
        scene.git("checkout -q main");
        scene.git(&format!("push -q {} main", gitea.origin()));
        let mut command = scene.sandbox.command("foresail images update --repo team/fleet --pull-request");
        assert_has(&String::from_utf8(command.envs(gitea.environment()).output().unwrap().stderr).unwrap(), said);
        scene.git(&format!("fetch -q {} foresail/images:foresail/images", gitea.origin()));
        let diff = scene.git("diff -U0 main...foresail/images");
        diff.lines().filter_map(|line| Some(line.strip_prefix("+ ")?.trim().to_owned())).collect::<Vec<_>>()
    };
    scene.publish(&registry, "cart:1.9.0");
    assert_eq!(update("opened pull request 1"), ["tag: 1.9.0"]);
    assert_eq!(update("nothing new for pull request 1"), ["tag: 1.9.0"]);
    scene.publish(&registry, "cart:1.9.1");
    assert_eq!(update("updated pull request 1"), ["tag: 1.9.1"]);

    // The base changes the very line, and then overtakes the update, while another image has one.
    scene.push("main", CART, "1.8.2", "1.8.3");
    assert_eq!(update("updated pull request 1"), ["tag: 1.9.1"]);
    scene.push("main", CART, "1.8.3", "2.0.0");
    scene.publish(&registry, "storefront:99.0.0");
    update("updated pull request 1");
    assert_eq!(scene.git("diff --name-only main...foresail/images"), STOREFRONT);
    scene.git("merge-tree --write-tree main foresail/images");
    assert_has(gitea.get("pulls/1")["body"].as_str().unwrap(), "99.0.0");

    scene.push("foresail/images", "README.md", "", "Mine\n");
    scene.git(&format!("push -q {} foresail/images", gitea.origin()));
    update("has a commit that foresail did not make");
}
