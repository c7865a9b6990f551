//! Git servers.

use std::fs;

use foresail_flux::GitReference;
use foresail_flux::fetch::{Access, FetchError, Location};
use foresail_source::Options;

use super::{edited, get, options, with_secret};
use crate::rig::server::{Response, Server};
use crate::rig::{Sandbox, assert_has, git, ssh, stdout};

fn at(url: &str, reference: GitReference) -> Location {
    Location::Git { url: url.into(), reference, recurse_submodules: false }
}

/// The repository `fleet`, whose file `v` holds each commit's number.
fn history(sandbox: &Sandbox) -> [String; 4] {
    let commits = ["0", "1", "2", "3"].map(|number| sandbox.commit("fleet", &[("v", number)]));
    sandbox.run("git -C fleet tag -a -m Release v1.0.0 HEAD~2");
    sandbox.run("git -C fleet tag v1.1.0 HEAD~1");
    sandbox.run("git -C fleet update-ref refs/pull/7/head HEAD~1");
    commits
}

#[test]
fn every_kind_of_reference_is_found_in_both_protocols_and_on_disk() {
    let sandbox = Sandbox::new();
    let commits = history(&sandbox);
    let root = sandbox.path("");
    let new = sandbox.serve_git();
    let old = Server::start(move |request| git::backend(&root, request, None));
    for base in [new.url(), old.url(), format!("file://{}", sandbox.path("").display())] {
        for (reference, name, number) in [
            (GitReference::Branch("main".into()), "main@", 3),
            (GitReference::Head, "HEAD@", 3),
            (GitReference::Tag("v1.0.0".into()), "v1.0.0@", 1),
            (GitReference::Any("v1.0.0".into()), "v1.0.0@", 1),
            (GitReference::Semver("1.x".into()), "v1.1.0@", 2),
            (GitReference::Name("refs/pull/7/head".into()), "refs/pull/7/head@", 2),
            (GitReference::Commit { hash: commits[0].clone(), branch: None }, "", 0),
        ] {
            let machine = Sandbox::new();
            let mut online = options(&machine);
            online.policy.allow_local_paths = true;
            let expected = Ok((format!("{name}sha1:{}", commits[number]), format!("v={number}")));
            for options in [online.clone(), edited(online, |options| options.offline = true)] {
                let location = at(&format!("{base}/fleet"), reference.clone());
                assert_eq!(get(options, location, &Access::default()), expected, "{base} {reference:?}");
            }
        }
    }
}

#[test]
fn the_cache_spares_requests_and_heals() {
    let sandbox = Sandbox::new();
    history(&sandbox);
    let server = sandbox.serve_git();
    let run = |options, reference| get(options, at(&format!("{}/fleet", server.url()), reference), &Access::default());
    let files = |reference| run(options(&sandbox), reference).unwrap().1;
    let tag = || GitReference::Tag("v1.0.0".into());
    let main = || GitReference::Branch("main".into());
    assert_eq!(run(edited(options(&sandbox), |options| options.offline = true), tag()), Err(FetchError::Offline));
    assert_eq!((files(tag()), files(main())), ("v=1".into(), "v=3".into()));
    server.take_paths();
    // Git's protocol has a greeting before the question.
    assert_eq!((files(tag()), server.take_paths().len()), ("v=1".into(), 2));
    sandbox.commit("fleet", &[("v", "4")]);
    assert_eq!(files(main()), "v=4");

    for pack in sandbox.run("find cache -name *.pack").lines() {
        fs::remove_file(sandbox.path(pack)).unwrap();
        sandbox.write(pack, "damaged");
    }
    assert_eq!(files(tag()), "v=1");
    assert!(server.take_paths().len() > 2);
    assert_eq!((files(tag()), server.take_paths().len()), ("v=1".into(), 2));
    let unwritable = edited(options(&sandbox), |options| options.cache_dir = Some(sandbox.path("fleet/v/cache")));
    assert_eq!(run(unwritable, main()).unwrap().1, "v=4");
}

#[test]
fn a_tag_that_is_pushed_again_is_followed() {
    let sandbox = Sandbox::new();
    history(&sandbox);
    let server = sandbox.serve_git();
    for reference in [
        GitReference::Tag("v1.0.0".into()),
        GitReference::Name("refs/tags/v1.0.0".into()),
        GitReference::Semver("1.0.0".into()),
        GitReference::Any("v1.0.0".into()),
    ] {
        let online = options(&sandbox);
        let offline = edited(online.clone(), |options| options.offline = true);
        let files = |options: &Options| {
            let location = at(&format!("{}/fleet", server.url()), reference.clone());
            get(options.clone(), location, &Access::default())
                .map_or_else(|error| error.to_string(), |(_, files)| files)
        };
        for (commit, expected) in [("HEAD~2", "v=1"), ("HEAD", "v=3")] {
            sandbox.run(&format!("git -C fleet tag -f -a -m Release v1.0.0 {commit}"));
            assert_eq!([files(&online), files(&offline)], [expected; 2], "{reference:?}");
        }
        server.take_requests();
        files(&online);
        let question = String::from_utf8(server.take_requests().remove(1).body).unwrap();
        assert!(question.contains("ref-prefix refs/tags/v1.0.0") && !question.contains("refs/heads/\n"), "{question}");
        sandbox.run("git -C fleet tag -d v1.0.0");
        assert_has(&files(&online), "1.0.0`");
    }
}

#[test]
fn what_is_missing_is_named() {
    let sandbox = Sandbox::new();
    history(&sandbox);
    let server = sandbox.serve_git();
    for (name, reference, message) in [
        ("fleet", GitReference::Branch("master".into()), "/fleet: there is no branch `master`"),
        ("fleet", GitReference::Semver("2.x".into()), "the nearest are v1.0.0, v1.1.0"),
        ("fleet", GitReference::Commit { hash: "1".repeat(40), branch: None }, "/fleet has no commit 1111"),
        ("other", GitReference::Head, "/other/info/refs answered 404 Not Found"),
    ] {
        let result = get(options(&sandbox), at(&format!("{}/{name}", server.url()), reference), &Access::default());
        assert_has(&result.unwrap_err().to_string(), message);
    }
}

#[test]
fn a_password_follows_a_moved_repository_but_not_a_submodule_elsewhere() {
    let sandbox = Sandbox::new();
    let root = sandbox.path("");
    let elsewhere = sandbox.serve_git();
    let server = Server::start(move |request| match request.path.strip_prefix("/old") {
        _ if request.header("authorization") != Some("Basic YWxpY2U6c2VjcmV0") => Response::status(401),
        Some(rest) => Response::status(301).header("location", format!("/fleet{rest}?{}", request.query)),
        None => git::backend(&root, request, request.header("git-protocol")),
    });
    for name in ["inner", "lib", "fleet"] {
        sandbox.commit(name, &[("name", name)]);
    }
    sandbox.run(&format!("git -C lib submodule add -q {}/inner", elsewhere.url()));
    sandbox.commit("lib", &[]);
    sandbox.run("git -C fleet -c protocol.file.allow=always submodule add -q ../lib vendor/lib");
    sandbox.commit("fleet", &[]);
    let files = |recurse_submodules, access: &Access| {
        let location =
            Location::Git { url: format!("{}/old", server.url()), reference: GitReference::Head, recurse_submodules };
        get(options(&sandbox), location, access).map(|(_, files)| files)
    };
    let alice = with_secret(&[("username", "alice"), ("password", "secret")]);
    assert_has(&files(false, &Access::default()).unwrap_err().to_string(), "401 Unauthorized");
    assert!(files(false, &alice).unwrap().ends_with(" name=fleet"));
    assert!(files(true, &alice).unwrap().ends_with(" vendor/lib/inner/name=inner vendor/lib/name=lib"));
    assert!(elsewhere.take_requests().iter().all(|request| request.header("authorization").is_none()));
}

#[test]
fn a_hundred_submodules_are_fetched_but_no_more() {
    let sandbox = Sandbox::new();
    let pinned = sandbox.commit("lib", &[("v", "1")]);
    let server = sandbox.serve_git();
    let modules: String = (0..=100).map(|n| format!("[submodule \"m{n}\"]\npath = m{n}\nurl = ../lib\n")).collect();
    sandbox.commit("fleet", &[(".gitmodules", &modules)]);
    let after_adding = |numbers: std::ops::Range<usize>| {
        let links: String = numbers.map(|n| format!(" --cacheinfo 160000,{pinned},m{n}")).collect();
        sandbox.run(&format!("git -C fleet update-index --add{links}"));
        sandbox.run("git -C fleet commit -q -m Link");
        let url = format!("{}/fleet", server.url());
        let reference = GitReference::Head;
        get(options(&sandbox), Location::Git { url, reference, recurse_submodules: true }, &Access::default())
    };
    assert_eq!(after_adding(0..100).unwrap().1.matches("/v=1").count(), 100);
    assert_has(&after_adding(100..101).unwrap_err().to_string(), "more than the limit of 100 submodules");
}

#[test]
fn ssh_needs_a_key_and_a_known_host() {
    let sandbox = Sandbox::new();
    history(&sandbox);
    let port = ssh::serve(&sandbox);
    let keys = [("ed25519", ""), ("ecdsa -m PKCS8", ""), ("rsa -b 2048 -m PEM", ""), ("ed25519 -a 1", "phrase")];
    for (number, (kind, password)) in keys.iter().enumerate() {
        stdout(sandbox.command(&format!("ssh-keygen -q -t {kind} -f key{number} -N")).arg(password));
    }
    sandbox
        .write("authorized_keys", &(0..keys.len()).map(|n| sandbox.read(&format!("key{n}.pub"))).collect::<String>());
    let base = format!("ssh://{}@127.0.0.1:{port}{}", sandbox.run("id -un"), sandbox.path("").display());
    let known = |key: &str| format!("[127.0.0.1]:{port} {}", sandbox.read(key));
    let fetch = |name: &str, access: &Access| {
        let options = edited(options(&sandbox), |options| options.cache_dir = None);
        let result = get(options, at(&format!("{base}{name}"), GitReference::Semver("1.0.x".into())), access);
        result.map_or_else(|error| error.to_string(), |(_, files)| files)
    };
    let secret = |key: &str, password, hosts: &str| {
        with_secret(&[("identity", &sandbox.read(key)), ("password", password), ("known_hosts", hosts)])
    };
    let hosts = known("host-ecdsa.pub");
    for (number, (kind, password)) in keys.iter().enumerate() {
        assert_eq!(fetch("fleet", &secret(&format!("key{number}"), password, &hosts)), "v=1", "{kind}");
    }
    assert_has(&fetch("fleet", &secret("key0", "", "")), "the host is not in `known_hosts`");
    assert_has(
        &fetch("fleet", &secret("key0", "", &known("key0.pub"))),
        "the host's key is not the one in `known_hosts`",
    );
    assert_has(&fetch("fleet", &secret("host-ecdsa", "", &hosts)), "no key lets");
    assert_has(&fetch("it's", &secret("key0", "", &hosts)), "it's' does not appear to be a git repository");

    sandbox.write(".ssh/id_ed25519", &sandbox.read("key0"));
    sandbox.write(".ssh/known_hosts", &known("host-ed25519.pub"));
    sandbox.run("ssh-keygen -H -f .ssh/known_hosts");
    assert_eq!(fetch("fleet", &Access::default()), "v=1");

    fs::remove_file(sandbox.path(".ssh/id_ed25519")).unwrap();
    let agent = ssh::Agent::holding(&sandbox, "key2");
    let variables = [("HOME", sandbox.path("")), ("SSH_AUTH_SOCK", agent.socket.clone())];
    let environment = variables.iter().map(|(name, path)| (*name, path.to_str().unwrap())).collect();
    let location = at(&format!("{base}fleet"), GitReference::Head);
    assert_eq!(
        get(edited(Options::default(), |options| options.environment = environment), location, &Access::default())
            .unwrap()
            .1,
        "v=3"
    );
}

#[test]
fn each_key_exchange_of_flux_is_offered() {
    let sandbox = Sandbox::new();
    history(&sandbox);
    let port = ssh::serve(&sandbox);
    sandbox.write("authorized_keys", &sandbox.read("host-ed25519.pub"));
    let hosts = format!("[127.0.0.1]:{port} {}", sandbox.read("host-ecdsa.pub"));
    let access = with_secret(&[("identity", &sandbox.read("host-ed25519")), ("known_hosts", &hosts)]);
    let url = format!("ssh://{}@127.0.0.1:{port}{}", sandbox.run("id -un"), sandbox.path("fleet").display());
    let config = sandbox.read("sshd_config");
    let nist = ["ecdh-sha2-nistp256", "ecdh-sha2-nistp384", "ecdh-sha2-nistp521"];
    for exchange in nist.into_iter().chain(["diffie-hellman-group14-sha256", "diffie-hellman-group-exchange-sha256"]) {
        sandbox.write("sshd_config", &format!("{config}KexAlgorithms {exchange}\n"));
        let found = get(options(&sandbox), at(&url, GitReference::Semver("1.0.x".into())), &access);
        assert_eq!(found.map(|(_, files)| files), Ok("v=1".to_owned()), "{exchange}");
    }
}

#[test]
fn a_name_in_an_address_gives_way_to_a_credential_and_a_token_has_a_user() {
    let sandbox = Sandbox::new();
    history(&sandbox);
    let server = sandbox.serve_git();
    let listed = format!("{}=a-token", server.address);
    // `x-access-token:a-token`, and `bob:`.
    for (variable, expected) in [(&*listed, "Basic eC1hY2Nlc3MtdG9rZW46YS10b2tlbg=="), ("", "Basic Ym9iOg==")] {
        let options = edited(options(&sandbox), |options| {
            options.environment = [("FORESAIL_CREDENTIALS", variable)].into_iter().collect()
        });
        get(options, at(&format!("http://bob@{}/fleet", server.address), GitReference::Head), &Access::default())
            .unwrap();
        assert_eq!(server.take_requests()[0].header("authorization"), Some(expected));
    }
}
