//! The manual's tutorial, step by step.

use super::action::act;
use super::scene::{Scene, project};
use crate::rig::github::REPOSITORY;
use crate::rig::{Sandbox, assert_has, stdout};

/// Whether `lines` fit `pattern`, in which `...` stands for any lines.
fn fits(pattern: &[&str], lines: &[&str]) -> bool {
    match pattern.split_first() {
        None => lines.is_empty(),
        Some((&"...", rest)) => (0..=lines.len()).any(|skipped| fits(rest, &lines[skipped..])),
        Some((first, rest)) => lines.first() == Some(first) && fits(rest, &lines[1..]),
    }
}

/// Writes each file that the page shows, and runs each of its sessions.
fn follow(sandbox: &Sandbox) {
    let page = std::fs::read_to_string(project().join("docs/tutorial.md")).unwrap();
    let parts: Vec<&str> = page.split("```").collect();
    let mut commands = 0;
    for pair in parts.chunks_exact(2) {
        let (language, content) = pair[1].split_once('\n').unwrap();
        if language == "yaml" {
            sandbox.write(&format!("{REPOSITORY}/{}", pair[0].rsplit('`').nth(1).unwrap()), content);
        }
        for step in format!("\n{content}").split("\n$ ").skip(1).filter(|_| language == "console") {
            let mut lines = step.lines();
            let command = lines.next().unwrap();
            let mut shell = sandbox.command("sh -c");
            shell.arg(format!("foresail() {{ \"$0\" \"$@\" || :; }}; {{ {command}; }} 2>&1"));
            let shown =
                stdout(shell.arg(std::env::var_os("FORESAIL_BIN").unwrap()).current_dir(sandbox.path(REPOSITORY)));
            assert!(fits(&Vec::from_iter(lines), &Vec::from_iter(shown.lines())), "`{command}` gives:\n{shown}");
            commands += 1;
        }
    }
    assert!(commands >= 10, "only {commands} were found");
}

#[test]
fn the_tutorial_leads_from_an_empty_folder_to_a_comment() {
    let scene = Scene::of(|sandbox| {
        follow(sandbox);
        // The scene makes a `topic` of its own, at this commit.
        sandbox.run(&format!("git -C {REPOSITORY} branch -m topic tutorial"));
    });
    let workflow = scene.sandbox.read(&format!("{REPOSITORY}/.github/workflows/foresail.yml"));
    scene.github.state().pulls[0].labels.push("foresail: accepted".into());
    act(&scene, &workflow, "pull_request", &scene.pull_request());
    assert_has(&scene.comment(), "immutable-field");
    assert_eq!(scene.places(), ["clusters/home/cart.yaml:11 RIGHT"]);
}
