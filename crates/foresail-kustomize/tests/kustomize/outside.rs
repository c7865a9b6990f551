//! Remote bases, decryption, and the edge of the tree.

use std::cell::RefCell;
use std::sync::Arc;

use foresail_kustomize::{Error, ErrorKind, Options, Remote, RemoteRef};
use foresail_tree::{Bytes, Tree, TreePath};
use foresail_yaml::Node;

use crate::edited;
use crate::{build, tree};

/// Answers every request with one tree.
struct Fixed(&'static str, RefCell<Vec<RemoteRef>>);

impl Remote for Fixed {
    fn get(&self, reference: &RemoteRef) -> Result<(Arc<dyn Tree>, TreePath), String> {
        self.1.borrow_mut().push(reference.clone());
        match reference {
            RemoteRef::Git { path, .. } => Ok((Arc::new(tree(self.0)), path.clone())),
            RemoteRef::File { .. } => Err("not found".into()),
        }
    }
}

fn include(url: &str, remote: &'static str) -> (Result<Vec<Node>, Error>, Vec<RemoteRef>) {
    let remote = Fixed(remote, RefCell::default());
    let files = tree(&format!("-- kustomization.yaml --\nresources: ['{url}']\n-- local.yaml --\n"));
    let built = foresail_kustomize::build(
        &files,
        &TreePath::root(),
        &edited(Options::default(), |options| options.remote = Some(&remote)),
    );
    (built, remote.1.into_inner())
}

#[test]
fn urls_name_a_repository_and_a_folder() {
    for (url, expected) in [
        ("github.com/o/r/a/b?ref=v1", &["https://github.com/o/r//a/b?ref=v1"][..]),
        ("git@github.com:o/r.git/a", &["git@github.com:o/r.git//a"]),
        ("ssh://git@host.example:22/g/o/r//a?version=x%2Fy", &["ssh://host.example:22/g/o/r//a?ref=x/y"]),
        ("git::https://host.example/o/p/_git/r/a", &["https://host.example/o/p/_git/r//a"]),
        ("https://host.example/o/r/a", &["https://host.example/o/r/a", "https://host.example/o/r//a"]),
        ("https://user:password@host.example/o/r/a.yaml?token=x", &["https://host.example/o/r/a.yaml"]),
    ] {
        assert_eq!(include(url, "").1.iter().map(RemoteRef::to_string).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_remote_base_is_built_within_its_own_tree() {
    const URL: &str = "https://host.example/o/r//a";
    let (built, _) = include(
        URL,
        "-- a/kustomization.yaml --\nresources: [../b.yaml]\n-- b.yaml --\n{kind: A, metadata: {name: b}}\n",
    );
    assert_eq!(built.unwrap()[0]["metadata"]["name"].as_str(), Some("b"));
    let (built, _) = include(URL, "-- a/kustomization.yaml --\nresources: [../local.yaml]\n");
    assert!(matches!(built.unwrap_err().kind(), ErrorKind::File(foresail_tree::Error::NotFound(_))));
    let (built, _) = include(URL, "-- a/kustomization.yaml --\nresources: ['https://host.example/o/r//a']\n");
    assert!(matches!(built.unwrap_err().kind(), ErrorKind::Cycle(_)));
}

#[test]
fn a_url_fails_as_remote_without_a_way_to_fetch() {
    let error = build("-- kustomization.yaml --\nresources: [https://host.example/a.yaml]\n").unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Remote { .. }), "{error}");
}

#[test]
fn no_field_reads_above_the_tree() {
    let lists =
        ["resources", "components", "crds", "configurations", "transformers", "generators", "patchesStrategicMerge"];
    let others = [
        "patches: [{path: ../x}]",
        "replacements: [{path: ../x}]",
        "openapi: {path: ../x}",
        "secretGenerator: [{name: a, files: [../x]}]",
        "configMapGenerator: [{name: a, envs: [../x]}]",
    ];
    for field in lists.map(|list| format!("{list}: [../x]")).into_iter().chain(others.map(String::from)) {
        let error = build(&format!("-- kustomization.yaml --\n{field}\n")).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::File(foresail_tree::Error::Escapes(_))), "{field}: {error}");
    }
}

#[test]
fn only_secrets_and_patches_are_decrypted() {
    let decrypt =
        |_: &TreePath, bytes: Bytes| Ok(String::from_utf8_lossy(&bytes).replace("ENC", "a").into_bytes().into());
    let files = tree(
        "-- kustomization.yaml --\nconfigMapGenerator: [{name: c, envs: [env]}]\nsecretGenerator: [{name: s, envs: [env]}]\n\
         patches: [{path: patch}]\n-- env --\nkey=ENC\n-- patch --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {more: ENC}}\n",
    );
    let built = foresail_kustomize::build(
        &files,
        &TreePath::root(),
        &edited(Options::default(), |options| options.decrypt = Some(&decrypt)),
    )
    .unwrap();
    assert_eq!((built[0]["data"]["key"].as_str(), built[1]["data"]["key"].as_str()), (Some("ENC"), Some("YQ==")));
    assert_eq!((built[0]["data"]["more"].as_str(), built[0]["data"]["more"].mask()), (Some("a"), Some("***")));
}
