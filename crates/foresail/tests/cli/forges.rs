//! What is made for a forge, with no forge.

use serde_json::json;

use crate::rig::*;

fn published(forge: &str) -> String {
    let text = std::fs::read_to_string(project().join("workflows").join(forge).join("review.yml")).unwrap();
    text.split_inclusive('\n').filter(|line| !line.starts_with("# Copy this")).collect()
}

fn cloned_from(origin: &str) -> Repo {
    let git = format!(
        "-- .git/HEAD --\nref: refs/heads/main\n-- .git/objects/keep --\n-- .git/refs/keep --\n-- .git/config --\n[remote \"origin\"]\nurl = {origin}\n"
    );
    Repo::fixture("demo/before").with_files(&git)
}

#[test]
fn init_writes_the_pipeline_of_the_forge_that_the_clone_is_from() {
    for (origin, existing, forge, file) in [
        ("https://github.com/gitlab/fleet", ".gitlab-ci.yml", "github", ".github/workflows/foresail.yml"),
        ("git@gitlab.example:team/github.git", "README.md", "gitlab", ".gitlab-ci.yml"),
        ("https://git.example/team/fleet", ".gitlab-ci.yml", "gitlab", ".gitlab/foresail.yml"),
        ("https://codeberg.org/team/fleet", "README.md", "gitea", ".gitea/workflows/foresail.yml"),
        ("https://gitea.example/team/fleet", ".github/workflows/a.yml", "gitea", ".github/workflows/foresail.yml"),
        ("ssh://git@git.example:22/team/fleet", ".forgejo/workflows/a.yml", "gitea", ".forgejo/workflows/foresail.yml"),
    ] {
        let repo = cloned_from(origin).with(existing, "# Ours\n");
        for _ in 0..2 {
            repo.run("init --action owner/foresail@v1").exits(0).says(&format!("wrote {file}"));
        }
        assert_eq!([repo.read(file), repo.read(existing)], [published(forge), "# Ours\n".to_owned()], "{origin}");
    }
}

#[test]
fn a_folders_name_stays_one_word_of_the_pipelines_script() {
    let repo = Repo::new().with("it's${{x}}/a.yaml", release("a", "echo", ""));
    for (forge, file) in [("forgejo", ".gitea/workflows/foresail.yml"), ("gitlab", ".gitlab-ci.yml")] {
        repo.run(&format!("init it's${{{{x}}}} --forge {forge} --action acme/tool@v2")).exits(0);
        let text = repo.read(file);
        assert!(text.contains(" 'it'\\''s$''{{x}}'\n") && text.contains("github.com/acme/tool/releases"), "{text}");
        foresail_yaml::helm::parse(&text, None).unwrap();
    }
    repo.run("init --forge sourcehut").exits(2).says("github, gitea");
}

#[test]
fn a_risk_is_one_finding_that_keeps_its_fingerprint_when_its_line_moves() {
    let base = Repo::fixture("demo/before");
    let diff = |head: &Repo, format: &str| {
        head.run(&format!("diff --base-dir {} --format {format}", base.path("").display())).json()
    };
    let head = Repo::fixture("demo/after");
    let run = &diff(&head, "sarif")["runs"][0];
    let [result] = &run["results"].as_array().unwrap()[..] else { panic!("{run:#}") };
    assert_eq!(
        [&result["ruleId"], &run["tool"]["driver"]["rules"][0]["id"], &result["level"]],
        ["immutable-field", "immutable-field", "error"]
    );
    let place = json!({"artifactLocation": {"uri": "apps/prod/orders-db.yaml"}, "region": {"startLine": 8}});
    assert_eq!(result["locations"][0]["physicalLocation"], place);

    let first = diff(&head, "code-quality");
    let moved = diff(&head.edit("apps/prod/orders-db.yaml", "apiVersion", "# A comment.\napiVersion"), "code-quality");
    assert_eq!(moved[0]["location"], json!({"path": "apps/prod/orders-db.yaml", "lines": {"begin": 9}}));
    assert_eq!(first[0]["fingerprint"].as_str().unwrap(), moved[0]["fingerprint"]);
}

#[test]
fn check_gives_each_problem_a_finding_of_its_own() {
    let twice = ["a", "b"].map(|name| release(name, "echo", "valus: {}")).concat();
    let repo = Repo::new().with("a b.yaml", twice);
    let issues = repo.run("check --format code-quality").exits(1).json();
    assert!(issues[1]["fingerprint"].is_string() && issues[0]["fingerprint"] != issues[1]["fingerprint"], "{issues:#}");
    let result = &repo.run("check --format sarif").exits(1).json()["runs"][0]["results"][0];
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "a%20b.yaml");
}
