//! The repository under review, in the shapes that git gives it.

use foresail_source::{Client, GitError, Repository};
use foresail_tree::TreePath;

use super::{contents, options};
use crate::rig::Sandbox;

fn open(sandbox: &Sandbox, folder: &str) -> Repository {
    Repository::discover(&sandbox.path(folder)).unwrap()
}

#[test]
fn a_clean_work_tree_equals_its_commit() {
    let sandbox = Sandbox::new();
    sandbox.commit("lib", &[(".gitignore", "*.tmp"), ("file", "lib\n")]);
    sandbox.commit(
        "fleet",
        &[("dos", "a\r\n"), ("é x/unix", "a\n"), (".gitattributes", "*.bat eol=crlf"), ("a.bat", "a\n")],
    );
    sandbox.run("git -C fleet -c protocol.file.allow=always submodule add -q ../lib");
    sandbox.commit("fleet", &[]);
    sandbox.write(".gitconfig", "[core]\nautocrlf = true\n[protocol \"file\"]\nallow = always\n");
    sandbox.run("git clone -q -c core.autocrlf=true --recurse-submodules fleet windows");
    sandbox.run("git -C windows/lib config core.autocrlf true");
    sandbox.run("git -C windows worktree add -q ../linked");
    sandbox.write("windows/lib/left.tmp", "");
    assert_eq!(sandbox.read("windows/é x/unix"), "a\r\n");
    for (folder, has_submodule) in [("fleet", true), ("windows/é x", true), ("linked", false)] {
        let repository = open(&sandbox, folder);
        let stored = contents(&*repository.resolve("HEAD").unwrap().tree());
        assert_eq!(contents(&*repository.work_tree().unwrap()), stored, "{folder}");
        assert_eq!(stored.contains("lib/file=lib\n"), has_submodule, "{folder}");
    }
}

#[test]
fn only_an_untouched_file_has_its_id() {
    let sandbox = Sandbox::new();
    sandbox.write("fleet/a", "1");
    sandbox.write("fleet/b", "1");
    sandbox.run("touch -t 202001010000 fleet/a fleet/b");
    sandbox.commit("fleet", &[]);
    sandbox.write("fleet/b", "2");
    let repository = open(&sandbox, "fleet");
    let path = |name| TreePath::new(name).unwrap();
    let disk = repository.work_tree().unwrap();
    let commit = repository.resolve("HEAD").unwrap().tree();
    assert_eq!(disk.content_id(&path("a")).unwrap(), commit.content_id(&path("a")).unwrap());
    assert_eq!(disk.content_id(&path("b")), None);
}

#[test]
fn a_shallow_clone_fetches_what_it_lacks() {
    let sandbox = Sandbox::new();
    let commits = ["0", "1", "2"].map(|number| sandbox.commit("fleet", &[("v", number)]));
    sandbox.run("git -C fleet checkout -q -b topic HEAD~1");
    sandbox.commit("fleet", &[("w", "0")]);
    let server = sandbox.serve_git();
    for (clone, base) in [("remote", server.url()), ("local", format!("file://{}", sandbox.path("").display()))] {
        sandbox.run(&format!("git clone -q --depth 1 {base}/fleet {clone}"));
        server.take_requests();
        let repository = open(&sandbox, clone);
        let client = Client::new(options(&sandbox));
        let missing = GitError::NotFetched { revision: "HEAD~1".into(), hash: commits[1].clone() };
        assert_eq!(repository.resolve("HEAD~1").unwrap_err(), missing);

        client.fetch_into(&repository, &commits[1], 1, Some("t")).unwrap();
        assert_eq!(contents(&*repository.resolve("HEAD~1").unwrap().tree()), "v=1");
        let sent = server.take_requests().first().and_then(|it| it.header("authorization").map(str::to_owned));
        assert_eq!(sent.as_deref(), (clone == "remote").then_some("Basic eC1hY2Nlc3MtdG9rZW46dA=="));
        let main = client.fetch_into(&repository, "main", 1, None).unwrap();
        let base = repository.merge_base(&main, &repository.resolve("HEAD").unwrap()).unwrap().unwrap();
        assert_eq!([base.hash(), main.hash()], commits[1..]);
        sandbox.run(&format!("git -C {clone} fsck --strict"));
        client.fetch_into(&repository, "main", 10, None).unwrap();
        assert_eq!(sandbox.run(&format!("git -C {clone} rev-list --count origin/main")), "3");
    }
}

#[test]
fn a_commit_takes_only_the_given_files_and_keeps_the_index_in_step() {
    let sandbox = Sandbox::new();
    sandbox.commit("fleet", &[("apps/a", "1"), ("apps/b", "1"), ("c", "1")]);
    for file in ["apps/a", "apps/b", "c"] {
        sandbox.write(&format!("fleet/{file}"), "2");
    }
    sandbox.run("git -C fleet add c");
    let commit = open(&sandbox, "fleet").commit_files(&[TreePath::new("apps/a").unwrap()], "Update a\n").unwrap();
    assert_eq!(
        sandbox.run("git -C fleet show --format=%H:%s --name-only main"),
        format!("{}:Update a\n\napps/a", commit.hash())
    );
    assert_eq!(sandbox.run("git -C fleet status --porcelain"), " M apps/b\nM  c");
    sandbox.run("git -C fleet fsck --strict");
}
