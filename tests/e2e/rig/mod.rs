//! What the tests share: a scratch folder to run programs in, and servers.

pub(crate) mod browser;
pub(crate) mod cloud;
pub(crate) mod git;
pub(crate) mod gitea;
pub(crate) mod github;
pub(crate) mod gitlab;
pub(crate) mod kube;
mod kubelet;
pub(crate) mod registry;
mod sandbox;
#[path = "../../../crates/foresail-source/tests/source/server.rs"]
pub(crate) mod server;
pub(crate) mod services;
pub(crate) mod ssh;

pub(crate) use sandbox::{Sandbox, stdout};

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
