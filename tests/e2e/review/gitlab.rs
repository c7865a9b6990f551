//! The jobs that users copy, run by a shell as GitLab's runner does.

use std::process::Output;

use super::action::release;
use super::scene::{CART, DATABASE, Scene, project};
use crate::rig::assert_has;
use crate::rig::github::Comment;
use crate::rig::gitlab::{GitLab, LOGIN, MergeRequest, READ_ONLY_TOKEN};
use crate::rig::registry::Registry;

/// A merge request from the branch `topic`.
struct Project {
    scene: Scene,
    gitlab: GitLab,
}

impl Project {
    fn new() -> Self {
        let scene = Scene::new();
        let gitlab = GitLab::start(&scene.sandbox);
        gitlab.state().merge_requests.push(MergeRequest { branch: "topic".into(), ..MergeRequest::default() });
        Self { scene, gitlab }
    }

    /// Runs the script of the one job in a file of `workflows/gitlab` in `work`, and gives its status and its log.
    fn job(&self, file: &str, variables: &[(&str, &str)]) -> (i32, String) {
        let sandbox = &self.scene.sandbox;
        let releases = release(sandbox);
        let text = std::fs::read_to_string(project().join("workflows/gitlab").join(file)).unwrap();
        let jobs = foresail_yaml::helm::parse(&text, None).unwrap();
        let script: String =
            jobs.entries().next().unwrap().1["script"].items().iter().filter_map(|part| part.as_str()).collect();
        let mut command = sandbox.command("sh -ec");
        command.arg(script).current_dir(sandbox.path("work")).envs(self.gitlab.environment());
        command.env("FORESAIL_RELEASE", format!("{}/v{}", releases.url(), env!("CARGO_PKG_VERSION")));
        command.env("CI_PROJECT_DIR", sandbox.path("work")).envs(variables.iter().copied());
        let Output { status, stdout, stderr } = command.output().unwrap();
        (status.code().unwrap(), String::from_utf8([stdout, stderr].concat()).unwrap())
    }

    /// A pipeline on the branch itself.
    #[track_caller]
    fn review(&self, status: i32, more: &[(&str, &str)]) -> String {
        self.scene.check_out("topic");
        let [head, base] = ["rev-parse topic", "merge-base main topic"].map(|line| self.scene.git(line));
        let own = [("CI_MERGE_REQUEST_IID", "1"), ("CI_COMMIT_SHA", &head), ("CI_MERGE_REQUEST_DIFF_BASE_SHA", &base)];
        let (ended, log) = self.job("review.yml", &[&own, more].concat());
        assert_eq!(ended, status, "{log}");
        log
    }

    #[track_caller]
    fn comment(&self) -> String {
        let mut notes = self.gitlab.state().notes.clone();
        notes.retain(|note| note.author == LOGIN && note.place.is_empty());
        assert_eq!(notes.len(), 1, "{notes:#?}");
        notes.remove(0).body
    }

    fn places(&self) -> Vec<String> {
        self.gitlab.state().notes.iter().map(|note| note.place.clone()).filter(|place| !place.is_empty()).collect()
    }
}

#[test]
fn two_pushes_leave_one_comment_and_each_note_once() {
    let project = Project::new();
    let scene = &project.scene;
    let copy = Comment {
        author: "mallory".into(),
        body: "<!-- foresail key=default head=0 run=9 -->\nFine".into(),
        ..Comment::default()
    };
    project.gitlab.state().notes.extend(vec![copy.clone(); 205]);
    let head = scene.push("topic", DATABASE, "20Gi", "50Gi");
    project.review(1, &[]);
    assert_has(&project.comment(), &format!("(https://gitlab.example/team/fleet/-/blob/{head}/{DATABASE}#L8)"));
    assert_has(&scene.sandbox.read("work/foresail-report/code-quality.json"), "\"check_name\": \"immutable-field\"");

    scene.push("topic", DATABASE, "  values:\n", "  values:\n    # More room.\n");
    scene.push("topic", "apps/base/kustomization.yaml", "  - namespace.yaml\n", "");
    scene.git("rm -q apps/base/namespace.yaml");
    scene.git("commit -q -m Remove");
    project.review(1, &[]);
    assert_has(&project.comment(), "data-loss");
    assert_eq!(project.places(), [format!("{DATABASE} - +8"), "apps/base/namespace.yaml -1 +".to_owned()]);
    assert!(project.gitlab.state().notes[..205].iter().all(|note| note.body == copy.body));
}

#[test]
fn merged_results_show_only_the_change_and_an_unchanged_line_takes_a_note() {
    let project = Project::new();
    let scene = &project.scene;
    scene.push("main", DATABASE, "spec:\n", "spec:\n  suspend: true\n");
    scene.git("branch -f topic main");
    let head = scene.push("topic", DATABASE, "spec:\n", "spec:\n  timeout: 9m\n");
    let target = scene.push("main", CART, "1.8.2", "1.9.0");
    scene.pull_request();
    let merge = scene.git("rev-parse refs/pull/1/merge");
    let variables = [
        ("CI_MERGE_REQUEST_IID", "1"),
        ("CI_COMMIT_SHA", &merge),
        ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", &head),
        ("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", &target),
    ];
    let (status, log) = project.job("review.yml", &variables);
    assert!(status == 0 && !project.comment().contains("1.9.0"), "{log}");
    assert_eq!(project.places(), [format!("{DATABASE} -7 +8")]);
}

#[test]
fn a_token_that_cannot_write_leaves_the_review_in_the_log() {
    let project = Project::new();
    project.scene.push("topic", CART, "1.8.2", "1.9.0");
    let log = project.review(0, &[("GITLAB_TOKEN", READ_ONLY_TOKEN)]);
    assert!(log.contains("insufficient_scope") && log.contains("1.9.0") && !log.contains(READ_ONLY_TOKEN), "{log}");
    assert_has(&project.review(0, &[("GITLAB_TOKEN", "")]), "`GITLAB_TOKEN` is not set");
    assert_has(&project.review(1, &[("GITLAB_TOKEN", "expired")]), "GitLab answered 401");
    assert!(project.gitlab.state().notes.is_empty());
}

#[test]
fn no_value_becomes_a_quick_action() {
    let project = Project::new();
    let scene = &project.scene;
    scene.push(
        "topic",
        CART,
        "DATABASE_HOST: orders-db",
        r#"DATABASE_HOST: "x\n/merge\n```\n/approve\r/close\n\r/close""#,
    );
    project.review(0, &[]);
    assert_has(&project.comment(), "/merge");

    // A team's template may put a value anywhere.
    scene.push("main", "foresail.yaml", "", "review: {template: comment.j2}\n");
    scene.push(
        "main",
        "comment.j2",
        "",
        "{% for field in diff.changes[0].resources[0].fields %}\n{{ field.new }}\n{% endfor %}",
    );
    scene.git("checkout -q -B topic main");
    scene.push("topic", CART, "DATABASE_HOST: orders-db", "DATABASE_HOST: /merge");
    project.review(0, &[]);
    assert_has(&project.comment(), "\n\u{200b}/merge");
    assert_eq!(project.gitlab.state().quick_actions, [""; 0]);
}

#[test]
fn a_retried_job_sees_the_label_as_it_is_now() {
    let project = Project::new();
    project.scene.push("topic", DATABASE, "20Gi", "50Gi");
    let labelled = ("CI_MERGE_REQUEST_LABELS", "bug,foresail: accepted");
    project.review(1, &[labelled]);
    project.review(0, &[labelled, ("GITLAB_TOKEN", "")]);
    project.gitlab.state().merge_requests[0].labels.push("foresail: accepted".into());
    project.review(0, &[]);
    assert_has(&project.comment(), "foresail: accepted");
}

#[test]
fn an_image_update_keeps_one_merge_request() {
    let project = Project::new();
    let scene = &project.scene;
    let registry = Registry::anonymous(&scene.sandbox);
    scene.automate_images(&registry);
    project.gitlab.state().merge_requests[0] =
        MergeRequest { branch: "foresail/images".into(), is_from_fork: true, ..Default::default() };
    scene.sandbox.run("git clone -q team/fleet work");
    for (tag, said) in [("1.9.0", "opened"), ("1.9.0", "nothing new for"), ("1.9.1", "updated")] {
        scene.publish(&registry, &format!("cart:{tag}"));
        assert_has(&project.job("images.yml", &[]).1, &format!("{said} pull request 2"));
        assert_has(&scene.git(&format!("show foresail/images:{CART}")), tag);
        assert_has(&project.gitlab.state().merge_requests[1].description, tag);
        assert_eq!(scene.git("rev-list --count main..foresail/images"), "1");
    }
    scene.push("foresail/images", "README.md", "", "Mine\n");
    assert_has(&project.job("images.yml", &[]).1, "has a commit that foresail did not make");
}
