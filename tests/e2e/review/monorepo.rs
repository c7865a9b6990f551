use super::scene::{Scene, project};
use crate::rig::github::REPOSITORY;
use crate::rig::{assert_has, stdout};

#[test]
fn a_change_to_a_thousand_releases_fits_the_comment_and_the_summary() {
    let scene = Scene::of(|sandbox| {
        let corpus = std::env::var_os("FORESAIL_CORPUS").expect("FORESAIL_CORPUS should name the corpus");
        // With the caller's own settings, by which Python finds its packages.
        let mut command = std::process::Command::new(project().join("tests/bench/monorepo.py"));
        stdout(command.arg(sandbox.path(REPOSITORY)).args(["--releases", "1000"]).env("FORESAIL_CORPUS", corpus));
    });
    scene.git("checkout -q topic");
    // The same edit everywhere would be shown once, so each release gets its own.
    let edit = "git grep -lz 'rollout' | xargs -0 perl -pi -e 's/rollout: .*/q(rollout: again).$n++/e' && git commit -qam Roll";
    stdout(scene.sandbox.command("sh -c").arg(edit).current_dir(scene.sandbox.path(REPOSITORY)));
    let step = scene.review("--offline").ends(0, "changes");

    let comment = scene.comment();
    assert!((32_000..=65_536).contains(&comment.len()), "{}", comment.len());
    assert_has(&comment, "1000 releases");
    assert_has(&comment, "This is cut to fit");
    assert!(step.summary.len() <= 1 << 20);
    for text in [&comment, &step.summary] {
        assert_eq!(text.matches("<details>").count(), text.matches("</details>").count());
        assert!(text.contains("```diff") && text.ends_with("</sub>\n"));
    }
    assert_eq!(
        std::fs::read_to_string(step.output("html")).unwrap().matches(r#"<summary class="stop"><b>team"#).count(),
        1000
    );
}
