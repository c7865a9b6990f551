//! A diff gives the same bytes cold, warm, with `--full` and from shards.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::Value;

use super::fixture;
use crate::rig::{Sandbox, stdout};

/// Each changes what some release or Kustomization reads, by another route. Any of them can be made together.
const EDITS: [&str; 23] = [
    "sed -i 's/tier: base/tier: edited/' base/web.yaml",
    "sed -i s/mild/hot/ component/kustomization.yaml",
    "sed -i s/zone-a/zone-edited/ clusters/a/vars.yaml",
    "sed -i s/hunter/gatherer/ clusters/b/vars.yaml",
    "sed -i s/helper/edited/ charts/lib/templates/_name.tpl",
    "sed s/ignorable/new/ generated/ignorable.yaml > generated/new.yaml",
    "rm generated/doomed.yaml",
    "echo 'added: default' > charts/echo/values.yaml",
    "sed -i s/file/edited/ files/prod.yaml",
    "sed -i s/generated/edited/ base/values.txt",
    "sed -i 's/name: v1/name: v2/' charts/operator/crds/thing.yaml",
    "sed -i 's/maximum: 9/maximum: 3/' charts/operator/crds/thing.yaml",
    "sed -i s/made/edited/ charts/maker/templates/all.yaml",
    "echo optional.yaml > charts/top/.helmignore",
    "echo ignorable.yaml > .sourceignore",
    "echo 'clusters: {clusters/a: {kubeVersion: 1.30.0}}' > foresail.yaml",
    "echo '{{ fail \"no\" }}' > charts/top/templates/broken.yaml",
    "sed -i s/single/double/ tenant/guest.yaml",
    "mv generated/movable.yaml tenant/",
    "sed -i 's/name: store,/name: renamed,/' generated/store.yaml",
    "sed s/settings/optional/ generated/settings.yaml > generated/twin.yaml",
    "rm generated/settings.yaml",
    "sed -i 's/path: tenant/path: files/' charts/maker/templates/all.yaml",
];

/// The fixture as a commit, with a cache that a `check` of it has filled.
fn checked_base() -> Sandbox {
    let sandbox = fixture("routes");
    sandbox.commit("repo", &[]);
    sandbox.run("git -C repo tag before");
    sandbox.run("foresail check --repo repo --cache-dir warm");
    assert!(sandbox.path("warm/v1/results").exists());
    sandbox
}

fn answer(sandbox: &Sandbox, line: &str) -> String {
    let output = sandbox.command(&format!("foresail {line} --format json")).output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn assert_one_answer(sandbox: &Sandbox, edits: &[&str]) {
    sandbox.run("git -C repo reset -q --hard before");
    for edit in edits {
        stdout(sandbox.command("sh -c").arg(edit).current_dir(sandbox.path("repo")));
    }
    sandbox.commit("repo", &[]);
    sandbox.run("rm -rf cold");
    let diff = |flags: &str| answer(sandbox, &format!("diff --repo repo --base before --head HEAD {flags}"));

    let cold = diff("--cache-dir cold --jobs 1");
    let changes = serde_json::from_str::<Value>(&cold).unwrap();
    assert_eq!(changes["verdict"] == "none", edits.is_empty(), "{edits:#?}");
    // The warm cache also holds what the edits before these have left.
    assert_eq!(diff("--cache-dir warm"), cold, "warm, after {edits:#?}");
    assert_eq!(diff("--cache-dir cold --full"), cold, "in full, after {edits:#?}");
    for index in 0..3 {
        sandbox.write(&format!("{index}.json"), &diff(&format!("--cache-dir cold --shard {index}/3")));
    }
    assert_eq!(answer(sandbox, "report 0.json 1.json 2.json"), cold, "in shards, after {edits:#?}");
}

#[test]
fn for_each_edit_alone() {
    let sandbox = checked_base();
    assert_one_answer(&sandbox, &[]);
    EDITS.iter().for_each(|edit| assert_one_answer(&sandbox, &[edit]));
}

#[test]
fn for_random_sets_of_edits() {
    let sandbox = checked_base();
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let outcome = TestRunner::new(ProptestConfig { cases: config.cases / 8, ..config }).run(
        &proptest::sample::subsequence(&EDITS[..], 2..8),
        |edits| {
            assert_one_answer(&sandbox, &edits);
            Ok(())
        },
    );
    outcome.unwrap();
}
