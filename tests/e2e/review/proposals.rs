use foresail_forge::github::GitHub;
use foresail_forge::{Error, Forge, Proposal};
use foresail_source::{Client, Options};

use super::scene::{CART, Scene};
use crate::rig::github::{Fault, REPOSITORY, TOKEN, refusal};

#[test]
fn a_proposal_is_one_branch_and_one_pull_request() {
    let scene = Scene::new();
    let [(_, api_url), ..] = scene.github.environment();
    let http = Client::new(Options::default()).http_client().unwrap();
    let github = GitHub::new(&api_url, &api_url, REPOSITORY, TOKEN).connect(http).unwrap();
    let (base, branch) = (scene.git("rev-parse main"), "foresail/images");
    let propose = |content: &str| {
        let files = [(CART.to_owned(), content.as_bytes().to_vec())];
        let proposal = Proposal {
            base_branch: "main",
            base_commit: &base,
            branch,
            files: &files,
            message: "Update",
            title: "Images",
            body: content,
        };
        github.propose(proposal).map(|proposed| (proposed.number, proposed.is_new, proposed.is_pushed))
    };
    for path in ["/git/refs", "/pulls"] {
        scene.github.state().faults.push(Fault {
            method: "POST",
            path,
            response: refusal(502, "Bad gateway"),
            is_carried_out: true,
        });
    }
    assert_eq!(propose("één\r\n").unwrap(), (2, true, true));
    assert_eq!(propose("één\r\n").unwrap(), (2, false, false));
    assert_eq!(propose("two").unwrap(), (2, false, true));
    assert_eq!(
        (scene.git(&format!("rev-parse {branch}^")), scene.git(&format!("diff --name-only main {branch}"))),
        (base.clone(), CART.into())
    );
    assert_eq!([scene.git(&format!("show {branch}:{CART}")), scene.github.state().pulls[1].body.clone()], ["two"; 2]);

    let theirs = scene.push(branch, CART, "two", "mended");
    assert!(matches!(propose("three"), Err(Error::BranchTaken(_))));
    assert_eq!(scene.git(&format!("rev-parse {branch}")), theirs);
}
