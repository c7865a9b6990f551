//! Each limit on a download, just below and just above.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use foresail_flux::GitReference;
use foresail_flux::fetch::{Access, Fetcher, Location, Request};
use foresail_source::Event;

use crate::rig::*;
use crate::server::{self, Response, Server};

fn request(location: Location) -> Request {
    Request { location, access: Access::default() }
}

fn file(server: &Server) -> Request {
    request(Location::File { url: format!("{}/0", server.url()) })
}

#[test]
fn only_a_status_that_may_pass_is_tried_again() {
    let retried = [408, 429, 500, 502, 503, 504, 520, 524].map(|status| (status, 4));
    for (status, tries) in retried.into_iter().chain([407, 409, 428, 501, 505, 519, 525].map(|status| (status, 1))) {
        let server = Server::start(move |_| Response::status(status));
        assert_has(&Machine::new().error(file(&server)), &format!("answered {status}"));
        assert_eq!(server.take_paths().len(), tries, "{status}");
    }
}

#[test]
fn a_server_may_ask_to_wait_a_minute() {
    let server = Server::start(|_| Response::status(429).header("retry-after", 60));
    let mut machine = Machine::new();
    let (sender, waits) = mpsc::channel();
    let failed = sender.clone();
    machine.options.cache_dir = None;
    machine.options.progress = Some(Arc::new(move |event| {
        if let Event::Retrying { wait, .. } = event {
            _ = sender.send(Some(wait));
            // The next try must never come: by then the port may be another test's.
            loop {
                std::thread::park();
            }
        }
    }));
    machine.client().fetch(file(&server), Box::new(move |_| _ = failed.send(None)));
    assert_eq!(waits.recv().unwrap(), Some(Duration::from_secs(60)));
}

#[test]
fn ten_redirects_are_followed() {
    let after = |redirects: usize| {
        let server = Server::start(move |request| match request.path[1..].parse::<usize>().unwrap() {
            hops if hops < redirects => Response::status(302).header("location", format!("/{}", hops + 1)),
            _ => Response::ok("here"),
        });
        Machine::new().get(file(&server))
    };
    assert_eq!(after(10).unwrap(), "download=here");
    assert_has(&after(11).unwrap_err().to_string(), "redirects more than 10 times");
}

#[test]
fn a_trickle_may_outlast_the_timeout_but_not_twenty() {
    let trickle = |bytes: usize, timeout| {
        let pace = Some((1, Duration::from_millis(10)));
        let server = Server::start(move |_| Response { trickle: pace, ..Response::ok(vec![b'x'; bytes]) });
        let mut machine = Machine::new();
        machine.options.timeout = Duration::from_millis(timeout);
        machine.get(file(&server))
    };
    assert!(trickle(120, 1000).is_ok());
    assert_has(&trickle(1000, 50).unwrap_err().to_string(), "timed out (2 tries)");
}

/// `ask` fails on the answer for the path with `part` in it: at `limit` since it is cut off, above that since it is
/// too large. `others` answers for the other paths.
#[track_caller]
fn assert_announced(
    limit: u64,
    part: &'static str,
    others: fn(&server::Request) -> Response,
    ask: impl Fn(&Machine, &Server) -> String,
) {
    for (size, expected) in [(limit, "was cut off"), (limit + 1, "is larger than the limit of")] {
        let server = Server::start(move |request| {
            if format!("{}?{}", request.path, request.query).contains(part) {
                Response::ok("").header("content-length", size)
            } else {
                others(request)
            }
        });
        assert_has(&ask(&Machine::new(), &server), expected);
    }
}

#[test]
fn the_size_of_an_index_a_chart_a_file_and_a_fetch() {
    let chart = |machine: &Machine, server: &Server| machine.error(web(&server.url(), "*"));
    assert_announced(256 << 20, "index.yaml", repository, chart);
    assert_announced(100 << 20, ".tgz", repository, chart);
    assert_announced(128 << 20, "/0", repository, |machine, server| machine.error(file(server)));
    assert_announced(1 << 30, "/info/refs", repository, |machine, server| {
        let url = format!("{}/fleet", server.url());
        let reference = GitReference::Head;
        machine.error(request(Location::Git { url, reference, recurse_submodules: false }))
    });
}

fn image(server: &Server) -> String {
    format!("{}/web", server.address)
}

/// Every tag is one image, and the list of tags has a second page.
fn registry(request: &server::Request) -> Response {
    if request.path.contains("/manifests/") {
        Response::ok(format!(r#"{{"config": {{"digest": "sha256:{}"}}}}"#, sha256(b"")))
    } else {
        Response::ok("{}").header("link", "<?second>; rel=next")
    }
}

/// Lets in whoever has a token from its own `/token`.
fn guarded(request: &server::Request) -> Response {
    let challenge = format!("Bearer realm=\"http://{}/token\"", request.header("host").unwrap());
    match request.header("authorization") {
        Some(_) => Response::ok("{}"),
        None => Response::status(401).header("www-authenticate", challenge),
    }
}

#[test]
fn the_size_of_a_registrys_answers() {
    let tags = |machine: &Machine, server: &Server| machine.client().tags(&image(server)).unwrap_err().to_string();
    assert_announced(64 << 20, "/tags/", registry, tags);
    assert_announced((64 << 20) - "{}".len() as u64, "?second", registry, tags);
    assert_announced(1 << 20, "/token", guarded, tags);
    assert_announced(4 << 20, "/manifests/", registry, |machine, server| {
        machine.error(web(&format!("oci://{}", server.address), "1.0.0"))
    });
    assert_announced(8 << 20, "/blobs/", registry, |machine, server| {
        machine.client().created(&image(server), "1").unwrap_err().to_string()
    });
}

#[test]
fn an_answer_of_no_announced_length_is_counted_as_it_comes() {
    let with_token_of = |size: usize| {
        let token = r#"{"token": "t"}"#;
        let padded = token.to_owned() + &" ".repeat(size - token.len());
        let server = Server::start(move |request| match request.path.as_str() {
            "/token" => Response { trickle: Some((1 << 16, Duration::ZERO)), ..Response::ok(padded.clone()) },
            _ => guarded(request),
        });
        Machine::new().client().tags(&image(&server))
    };
    assert!(with_token_of(1 << 20).is_ok());
    assert_has(&with_token_of((1 << 20) + 1).unwrap_err().to_string(), "larger than the limit of 1 MiB");
}
