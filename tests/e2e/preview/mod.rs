//! The commands that read a repository, against real git, helm and servers.

mod applying;
mod extensions;
mod fleet;
mod limits;
mod one_answer;
mod work_trees;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::rig::Sandbox;

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A sandbox whose `repo` is a copy of a folder of `fixtures/`.
fn fixture(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    crate::rig::stdout(sandbox.command("cp -r").arg(project("fixtures").join(name)).arg("repo"));
    sandbox
}

#[track_caller]
fn json(sandbox: &Sandbox, line: &str) -> Value {
    serde_json::from_str(&sandbox.run(&format!("foresail {line} --format json"))).unwrap()
}
