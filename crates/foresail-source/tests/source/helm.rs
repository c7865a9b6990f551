//! Helm repositories over HTTP.

use foresail_flux::fetch::{Access, FetchError, Location, Request};
use foresail_tree::Limits;

use crate::edited;
use crate::rig::*;
use crate::server::{Response, Server};

#[test]
fn each_thing_is_downloaded_once() {
    let server = Server::start(repository);
    let machine = Machine::new();
    let wanted = ["1.1.0", "1.x", "*", "", "^1", "1.0.0"];
    let results = machine.get_all(wanted.iter().cycle().take(60).map(|version| web(&server.url(), version)));
    assert_eq!(results.iter().filter(|result| result.as_deref() == Ok("Chart.yaml=1.1.0")).count(), 50);
    assert_eq!(server.take_paths(), ["/index.yaml", "/web-1.0.0.tgz", "/web-1.1.0.tgz"]);

    assert_eq!(machine.get(web(&server.url(), "1.0.0")).unwrap(), "Chart.yaml=1.0.0");
    assert!(server.take_paths().is_empty());
    assert_eq!(machine.get(web(&server.url(), "1.x")).unwrap(), "Chart.yaml=1.1.0");
    let etags: Vec<_> = server.take_requests().iter().map(|it| it.header("if-none-match").map(str::to_owned)).collect();
    assert_eq!(etags, [Some("\"1\"".to_owned())]);
}

#[test]
fn offline_a_range_is_resolved_among_what_is_cached() {
    let server = Server::start(repository);
    let machine = Machine::new();
    machine.get(web(&server.url(), "1.0.0")).unwrap();
    server.take_paths();
    assert_eq!(machine.get_offline(web(&server.url(), "1.x")).unwrap(), "Chart.yaml=1.0.0");
    assert_eq!(machine.get_offline(web(&server.url(), "1.1.0")), Err(FetchError::Offline));
    assert!(server.take_paths().is_empty());
}

#[test]
fn addresses_start_at_the_repository_and_keep_its_query() {
    let server = Server::start(|request| match request.path.as_str() {
        "/a/b/index.yaml" => Response::ok(gzip(index("../files/").as_bytes())).header("content-encoding", "gzip"),
        // As object stores do, though it must not be unpacked on the way.
        _ => repository(request).header("content-encoding", "gzip"),
    });
    let artifact = Machine::new().client().get(web(&format!("{}/a/b?key=k", server.url()), "1.0.0")).unwrap();
    assert_eq!(artifact.revision.to_string(), format!("1.0.0@sha256:{}", sha256(&chart("1.0.0"))));
    let targets: Vec<_> = server.take_requests().iter().map(|it| format!("{}?{}", it.path, it.query)).collect();
    assert_eq!(targets, ["/a/b/index.yaml?key=k", "/a/files/web-1.0.0.tgz?key=k"]);
}

#[test]
fn a_missing_version_lists_the_nearest() {
    let server = Server::start(repository);
    let expected = "no version matches `1.0.5`; the nearest are 1.0.0, 1.1.0, 2.0.0-rc.1";
    assert_eq!(
        Machine::new().error(web(&server.url(), "1.0.5")),
        format!("chart `web` in {}/: {expected}", server.url())
    );
}

#[test]
fn a_page_that_is_no_index_is_not_cached() {
    let server = Server::start(|_| Response::ok("<html>Log in</html>"));
    let machine = Machine::new();
    assert_has(&machine.error(web(&server.url(), "1.0.0")), "/index.yaml is no index of charts");
    assert!(!machine.home.path().join("cache").exists());
}

#[test]
fn a_bad_archive_fails_alone_and_is_not_cached() {
    let oversized = archive("web/big", &vec![0; Limits::CHART.file_size as usize + 1]);
    for (body, listed, cause) in [
        (chart("tampered"), true, "but should have sha256:"),
        (archive("web/../../x", b""), false, "`web/../../x` leads outside its folder"),
        (oversized, false, "`web/big` is larger than the limit of 5 MiB"),
        (archive("web/README", b""), false, "is no chart"),
        (b"<html>".to_vec(), false, "is damaged"),
    ] {
        let stored = sha256(&body);
        let server = Server::start(move |request| match request.path.as_str() {
            "/index.yaml" if !listed => Response::ok(index("").replace("digest", "other")),
            "/web-1.0.0.tgz" => Response::ok(body.clone()),
            _ => repository(request),
        });
        let machine = Machine::new();
        let results = machine.get_all(["1.0.0", "1.1.0"].map(|version| web(&server.url(), version)));
        assert_has(&results[0].clone().unwrap_err().to_string(), cause);
        assert_eq!(results[1].as_deref(), Ok("Chart.yaml=1.1.0"));
        assert!(!machine.home.path().join("cache/v1/blobs").join(stored).exists());
        assert_eq!(machine.get_offline(web(&server.url(), "1.0.0")), Err(FetchError::Offline));
    }
}

#[test]
fn credentials_reach_the_hosts_of_the_index_only_if_passed() {
    let files = Server::start(repository);
    let listing = index(&format!("{}/", files.url()));
    let server = Server::start(move |_| Response::ok(listing.clone()));
    let passing = |pass_credentials| Request {
        access: edited(Access::default(), |access| access.pass_credentials = pass_credentials),
        ..web(&server.url(), "*")
    };
    for pass in [false, true] {
        Machine::new().get(as_alice(passing(pass))).unwrap();
        assert_eq!(server.take_requests()[0].header("authorization"), Some(ALICE));
        assert_eq!(files.take_requests()[0].header("authorization"), pass.then_some(ALICE));
    }
    // The user's own credentials are not a manifest's to pass on.
    let machine = Machine::new();
    let entry = format!("repositories:\n- {{url: '{}', username: alice, password: secret}}", server.url());
    machine.write(".config/helm/repositories.yaml", &entry);
    machine.get(passing(true)).unwrap();
    assert_eq!(server.take_requests()[0].header("authorization"), Some(ALICE));
    assert_eq!(files.take_requests()[0].header("authorization"), None);
}

#[test]
fn a_plain_file_is_kept_for_offline_runs() {
    let server = Server::start(|_| Response::ok("kind: A"));
    let machine = Machine::new();
    let file =
        Request { location: Location::File { url: format!("{}/a.yaml", server.url()) }, access: Access::default() };
    assert_eq!(machine.get_offline(file.clone()), Err(FetchError::Offline));
    assert_eq!(machine.get(file.clone()).unwrap(), "download=kind: A");
    assert_eq!(machine.get_offline(file).unwrap(), "download=kind: A");
}
