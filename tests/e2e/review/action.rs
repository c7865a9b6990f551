//! The workflows that users copy, unedited, through `action.yml`, under `act`.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::scene::{CART, DATABASE, Scene, project};
use crate::rig::github::TOKEN;
use crate::rig::server::Server;
use crate::rig::{Sandbox, assert_has, stdout};

const STUBS: [(&str, &str); 3] = [
    (
        "cache@v5",
        "inputs: {path: {}, key: {}, restore-keys: {}}\nruns: {using: composite, steps: [{shell: bash, run: 'true'}]}",
    ),
    (
        "upload-artifact@v7",
        "inputs: {name: {}, path: {}, overwrite: {}}\nruns: {using: composite, steps: [{shell: bash, \
         run: 'rm -rf \"$KEPT/${{ inputs.name }}\"; cp -r \"${{ inputs.path }}\" \"$KEPT/${{ inputs.name }}\"'}]}",
    ),
    (
        "download-artifact@v8",
        "inputs: {name: {}, pattern: {}, path: {}, run-id: {}, github-token: {}}\nruns: {using: composite, steps: [{shell: bash, \
         run: 'mkdir -p \"${{ inputs.path }}\"; cp -r \"$KEPT\"/${{ inputs.pattern }}${{ inputs.name }} \"${{ inputs.path }}\"'}]}",
    ),
];

/// Publishes a release whose binary leads to the one under test.
pub(super) fn release(sandbox: &Sandbox) -> Server {
    let folder = format!("releases/v{}", env!("CARGO_PKG_VERSION"));
    script(
        sandbox,
        &format!("{folder}/foresail"),
        &format!("exec '{}' \"$@\"", std::env::var("FORESAIL_BIN").unwrap()),
    );
    let archive = format!("foresail-{}-unknown-linux-musl.tar.gz", std::env::consts::ARCH);
    let pack = format!("tar -czf {archive} foresail && sha256sum {archive} > SHA256SUMS");
    stdout(sandbox.command("sh -c").arg(pack).current_dir(sandbox.path(&folder)));
    sandbox.serve("releases")
}

fn script(sandbox: &Sandbox, name: &str, body: &str) {
    sandbox.write(name, &format!("#!/bin/sh\n{body}\n"));
    std::fs::set_permissions(sandbox.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
}

/// Runs a workflow in `work`, and gives its log.
pub(super) fn act(scene: &Scene, workflow: &str, name: &str, event: &Value) -> String {
    let (has_passed, log) = try_act(scene, workflow, name, event);
    assert!(has_passed, "{log}");
    log
}

fn try_act(scene: &Scene, workflow: &str, name: &str, event: &Value) -> (bool, String) {
    let sandbox = &scene.sandbox;
    let releases = release(sandbox);
    sandbox.write("event.json", &event.to_string());
    sandbox.write("workflow.yml", workflow);
    sandbox.run("mkdir -p kept product");
    // Not the project's own folder, of which act would copy all.
    stdout(
        sandbox
            .command("cp -r")
            .args(["action.yml", "workflows", "Cargo.toml", "Cargo.lock"].map(|name| project().join(name)))
            .arg("product"),
    );
    sandbox.write("product/crates/lib.rs", "");

    let mut command = sandbox.command(&format!("act {name} -e ../event.json -W ../workflow.yml -P ubuntu-latest=-self-hosted --no-cache-server --container-daemon-socket - -s GITHUB_TOKEN={TOKEN}"));
    command.arg(format!("--local-repository=owner/foresail@v1={}", sandbox.path("product").display()));
    for (action, text) in STUBS {
        sandbox.write(&format!("stubs/{action}/action.yml"), text);
        command.arg(format!("--local-repository=actions/{action}={}", sandbox.path("stubs").join(action).display()));
    }
    let own = [("FORESAIL_RELEASES", releases.url()), ("KEPT", sandbox.path("kept").display().to_string())];
    let variables = scene
        .github
        .environment()
        .into_iter()
        .filter(|(name, _)| matches!(*name, "GITHUB_API_URL" | "GITHUB_REPOSITORY"));
    command.args(variables.chain(own).map(|(name, value)| format!("--env={name}={value}")));
    let output = command
        .env("ACT_DISABLE_VERSION_CHECK", "1")
        .current_dir(sandbox.path("work"))
        .output()
        .expect("act should run");
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    (output.status.success(), log)
}

fn workflow(name: &str) -> String {
    std::fs::read_to_string(project().join("workflows/github").join(name)).unwrap()
}

#[test]
fn two_pushes_leave_one_comment() {
    let scene = Scene::new();
    scene.push("topic", CART, "1.8.2", "1.9.0");
    act(&scene, &workflow("review.yml"), "pull_request", &scene.pull_request());
    assert_has(&scene.comment(), "Only versions change");
    scene.push("topic", DATABASE, "20Gi", "50Gi");
    let (has_passed, log) = try_act(&scene, &workflow("review.yml"), "pull_request", &scene.pull_request());
    assert!(!has_passed, "{log}");
    assert_has(&scene.comment(), "1 will fail to apply");
    assert_has(&scene.sandbox.read("kept/foresail-default/report.html"), "immutable-field");
}

#[test]
fn the_sharded_workflow_leaves_one_comment() {
    let scene = Scene::new();
    scene.push("topic", CART, "1.8.2", "1.9.0");
    scene.push("topic", DATABASE, "20Gi", "50Gi");
    // act unpacks an action to one place for all jobs, so they take turns.
    let in_turn = workflow("review-sharded.yml").replace("fail-fast: false", "max-parallel: 1");
    let (has_passed, log) = try_act(&scene, &in_turn, "pull_request", &scene.pull_request());
    assert!(!has_passed, "{log}");
    assert_has(&scene.comment(), "2 releases change in 2 clusters");
}

#[test]
fn the_workflow_for_forks_posts_what_the_first_could_not() {
    let scene = Scene::new();
    let head = scene.push("topic", CART, "1.8.2", "1.9.0");
    scene.github.state().is_read_only = true;
    scene.github.state().pulls[0].head_repository = "stranger/fleet".into();
    assert_has(&act(&scene, &workflow("review.yml"), "pull_request", &scene.pull_request()), "usual for a fork");

    scene.github.state().is_read_only = false;
    scene.check_out("main");
    let run = json!({"id": 1, "event": "pull_request", "conclusion": "success", "head_repository": {"full_name": "stranger/fleet"}, "head_branch": "topic", "head_sha": head});
    act(&scene, &workflow("review-forks.yml"), "workflow_run", &json!({"workflow_run": run}));
    assert_has(&scene.comment(), "cart 1.8.2 → 1.9.0");
}

#[test]
fn inputs_stay_text_and_outputs_reach_the_next_step() {
    let scene = Scene::new();
    scene.push("topic", CART, "replicas: 2", "replicas: 2\n    podLabel: \"a\\n::error::planted ##[error]planted\"");
    let touch = format!("$(touch {})", scene.sandbox.path("ran").display()).replace(' ', "${IFS}");
    let steps = format!(
        "        id: review\n        with:\n          binary: {}\n          paths: clusters/prod clusters/staging\n          \
         comment-key: '\"; {touch}'\n          args: --var=A={touch} --offline\n          artifact: ''\n      \
         - run: echo \"got ${{{{ steps.review.outputs.verdict }}}} ${{{{ steps.review.outputs.changed }}}} ${{{{ steps.review.outputs.risks }}}}\"\n",
        std::env::var("FORESAIL_BIN").unwrap()
    );
    let log = act(&scene, &(workflow("review.yml") + &steps), "pull_request", &scene.pull_request());
    assert_has(&log, "| got risky true 2");
    assert_has(&scene.comment(), "::error::planted ##[error]planted");
    // act marks a command that it obeys.
    assert!(!scene.sandbox.path("ran").exists() && !log.contains('❗'), "{log}");
}

#[test]
fn setting_up_gives_later_steps_the_command() {
    let scene = Scene::new();
    let steps = "        with: {setup-only: true}\n      - run: foresail list\n";
    assert_has(&act(&scene, &(workflow("review.yml") + steps), "pull_request", &scene.pull_request()), "orders-db");
    assert_eq!(scene.github.state().requests, [""; 0]);
}

#[test]
fn a_push_fills_the_cache_whatever_it_holds() {
    let scene = Scene::new();
    scene.push("main", CART, "interval:", "misspelt:");
    scene.check_out("main");
    let steps = "      - run: ls \"$RUNNER_TEMP/foresail.cache/v1\"\n";
    assert_has(
        &act(&scene, &(workflow("warm-cache.yml") + steps), "push", &json!({"ref": "refs/heads/main"})),
        "| results",
    );
    assert_eq!(scene.github.state().requests, [""; 0]);
}

#[test]
fn a_release_is_verified_and_without_one_cargo_builds() {
    let sandbox = Sandbox::new();
    let releases = release(&sandbox);
    script(
        &sandbox,
        "tools/cargo",
        "test \"$1 $2 $3 $4 $5\" = 'install --locked --path crates/foresail --root' && mkdir \"$6/bin\" && echo built >\"$6/bin/foresail\"",
    );
    let install_at = |reference: &str, folder: &str, url: &str| {
        let path = format!("{}:{}", sandbox.path("tools").display(), std::env::var("PATH").unwrap());
        let mut command = sandbox.command("bash");
        command
            .arg(project().join("workflows/action/install.sh"))
            .arg(sandbox.path(folder))
            .env("FORESAIL_RELEASES", url)
            .env("ACTION_REF", reference)
            .env("PATH", path);
        let succeeded = command.output().unwrap().status.success();
        (
            succeeded,
            std::fs::read_to_string(sandbox.path(folder).join("foresail")).map(|text| text[..5].to_owned()).ok(),
        )
    };
    let install = |folder: &str, url: &str| install_at("v1", folder, url);
    let (released, later) = ("a".repeat(40), "b".repeat(40));
    sandbox.write(&format!("releases/v{}/COMMIT", env!("CARGO_PKG_VERSION")), &format!("{released}\n"));
    assert_eq!(install_at(&released, "pinned", &releases.url()), (true, Some("#!/bi".into())));
    assert_eq!(install_at(&later, "later", &releases.url()), (true, Some("built".into())));
    assert_eq!(install("released", &releases.url()), (true, Some("#!/bi".into())));
    assert_eq!(install("unreleased", &format!("{}/none", releases.url())), (true, Some("built".into())));
    let sums = format!("releases/v{}/SHA256SUMS", env!("CARGO_PKG_VERSION"));
    sandbox.write(&sums, &("0".repeat(64) + &sandbox.read(&sums)[64..]));
    assert_eq!(install("tampered", &releases.url()), (false, None));
}

#[test]
fn every_workflow_passes_actionlint() {
    let files = ["workflows/github", ".github/workflows"]
        .into_iter()
        .flat_map(|folder| std::fs::read_dir(project().join(folder)).unwrap());
    let files: Vec<_> = files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "yml"))
        .collect();
    assert!(files.len() >= 5, "{files:?}");
    let output = Sandbox::new().command("actionlint").args(files).output().expect("actionlint should run");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
