//! What all sources share: retries, limits, redirects, proxies, certificates and the policy.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foresail_flux::GitReference;
use foresail_flux::fetch::{Access, Location, Request};
use foresail_source::Event;
use rustls::pki_types::PrivateKeyDer;

use crate::edited;
use crate::local::Checkout;
use crate::rig::*;
use crate::server::{Response, Server};

fn cut_off() -> Response {
    Response::ok("entries:").header("content-length", 1000)
}

#[test]
fn a_failing_server_is_named_with_its_answer() {
    type Answer = fn() -> Response;
    let cases: [(Answer, &str, usize); 8] = [
        (|| Response::status(401), "/index.yaml answered 401 Unauthorized: it may need credentials", 1),
        (|| Response::status(404), "/index.yaml answered 404 Not Found", 1),
        (|| Response::status(429), "answered 429 Too Many Requests (4 tries)", 4),
        (|| Response::status(429).header("retry-after", 61), "asks to wait 61 seconds", 1),
        (|| Response::status(500), "answered 500 Internal Server Error (4 tries)", 4),
        (cut_off, "was cut off", 4),
        (|| Response::ok("").header("content-length", (256 << 20) + 1), "larger than the limit of 256 MiB", 1),
        (|| Response::status(302).header("location", "/index.yaml"), "redirects more than 10 times", 11),
    ];
    for (answer, message, requests) in cases {
        let server = Server::start(move |_| answer());
        let machine = Machine::new();
        assert_has(&machine.error(web(&server.url(), "*")), message);
        assert_eq!(server.take_paths().len(), requests, "{message}");
        assert!(!machine.home.path().join("cache").exists());
    }
}

#[test]
fn a_stalled_download_ends() {
    let server = Server::start(|_| Response { stalls: true, ..cut_off() });
    let mut machine = Machine::new();
    machine.options.timeout = Duration::from_millis(100);
    assert_has(&machine.error(web(&server.url(), "*")), "/index.yaml timed out (2 tries)");
}

#[test]
fn a_host_that_stalls_on_everything_is_given_up_on() {
    let server = Server::start(|_| Response { stalls: true, ..cut_off() });
    let mut machine = Machine::new();
    machine.options.timeout = Duration::from_millis(100);
    let client = machine.client();
    for folder in 0..10 {
        let error = client.get(web(&format!("{}/{folder}", server.url()), "*")).err().unwrap();
        assert_has(&error.to_string(), "timed out");
    }
    assert_eq!(server.take_paths(), ["/0/index.yaml", "/0/index.yaml", "/1/index.yaml"]);
}

#[test]
fn files_that_stall_leave_a_host_that_answers_in_use() {
    let server = Server::start(|request| {
        if request.path.starts_with("/stalls") { Response { stalls: true, ..cut_off() } } else { repository(request) }
    });
    let mut machine = Machine::new();
    machine.options.timeout = Duration::from_millis(500);
    let client = machine.client();
    for round in 0..2 {
        let get = |folder: &str| client.get(web(&format!("{}/{folder}-{round}", server.url()), "*"));
        assert!(get("stalls").is_err() && get("answers").is_ok());
    }
}

#[test]
fn passing_faults_are_waited_out_as_the_server_asks() {
    let count = AtomicUsize::new(0);
    let server = Server::start(move |request| match count.fetch_add(1, SeqCst) {
        0 => Response::status(503),
        1 => cut_off(),
        2 => Response::status(429).header("retry-after", 1),
        _ => repository(request),
    });
    let mut machine = Machine::new();
    let events = Arc::new(Mutex::new(Vec::new()));
    let log = events.clone();
    machine.options.progress = Some(Arc::new(move |event| {
        log.lock().unwrap().push(match event {
            Event::Retrying { wait, .. } => format!("{wait:?}"),
            Event::Finished { ok, .. } => ok.to_string(),
            _ => "start".to_owned(),
        });
    }));
    assert_eq!(machine.get(web(&server.url(), "*")).unwrap(), "Chart.yaml=1.1.0");
    assert_eq!(*events.lock().unwrap(), ["start", "1ms", "2ms", "1s", "true", "start", "true"]);
}

#[test]
fn a_host_gets_at_most_eight_requests_at_once() {
    let busy = AtomicUsize::new(0);
    let peak = Arc::new(AtomicUsize::new(0));
    let seen = peak.clone();
    let server = Server::start(move |request| {
        seen.fetch_max(busy.fetch_add(1, SeqCst) + 1, SeqCst);
        // The first requests are held until they overlap, and then long enough for a ninth to show.
        for _ in (0..1000).take_while(|_| seen.load(SeqCst) < 8) {
            std::thread::sleep(Duration::from_millis(10));
        }
        std::thread::sleep(Duration::from_millis(20));
        busy.fetch_sub(1, SeqCst);
        repository(request)
    });
    let results = Machine::new().get_all((0..24).map(|n| web(&format!("{}/{n}", server.url()), "*")));
    assert!(results.iter().all(Result::is_ok));
    assert_eq!(peak.load(SeqCst), 8);
}

fn redirecting_to(target: &Server) -> Server {
    let target = target.url();
    Server::start(move |request| match request.path.strip_prefix("/moved") {
        Some(path) => Response::status(307).header("location", format!("{target}{path}")),
        None => Response::status(301).header("location", format!("/moved{}", request.path)),
    })
}

#[test]
fn a_credential_follows_redirects_only_on_its_host() {
    let other = Server::start(repository);
    let server = redirecting_to(&other);
    let mut from_environment = Machine::new();
    from_environment.options.environment =
        [("FORESAIL_CREDENTIALS", format!("{}=alice:secret", server.address))].into_iter().collect();
    for (machine, request) in [
        (Machine::new(), as_alice(web(&server.url(), "*"))),
        (Machine::new(), web(&format!("http://alice:s%65cret@{}", server.address), "*")),
        (from_environment, web(&server.url(), "*")),
    ] {
        machine.get(request).unwrap();
        let sent = |server: &Server| {
            server.take_requests().iter().map(|it| it.header("authorization") == Some(ALICE)).collect()
        };
        assert_eq!((sent(&server), sent(&other)), (vec![true; 4], vec![false; 2]));
    }
}

#[test]
fn no_message_holds_a_credential() {
    let server = Server::start(|request| Response { status: 401, ..Response::ok(format!("{request:?}")) });
    let address = format!("alice:hunter2@{}/x?key=hunter2", server.address);
    for url in ["http", "ftp", "oci"].map(|scheme| format!("{scheme}://{address}")) {
        let git = Location::Git { url: url.clone(), reference: GitReference::Head, recurse_submodules: false };
        for location in [web(&url, "*").location, git, Location::File { url }] {
            let message = Machine::new().error(Request { location, access: Access::default() });
            assert!(message.contains(&server.address.to_string()) && !message.contains("hunter2"), "{message}");
        }
    }
}

#[test]
fn a_host_that_is_not_allowed_is_never_asked() {
    let other = Server::start(repository);
    let mut machine = Machine::new();
    let server = redirecting_to(&other);
    machine.options.policy.allowed_hosts = Some(vec![server.address.to_string()]);
    for url in [server.url(), other.url(), format!("oci://{}", other.address)] {
        assert_has(&machine.error(web(&url, "*")), "is not among the allowed hosts");
    }
    assert!(other.take_paths().is_empty());
}

#[test]
fn a_local_repository_must_be_inside_this_one() {
    let inside = Checkout::new("");
    let outside = Checkout::new("");
    let mut machine = Machine::new();
    inside.commit(&[("a", "inside")]);
    outside.commit(&[("a", "outside")]);
    inside.write("pointer/.git", &format!("gitdir: {}/.git", outside.folder.path().display()));
    machine.options.policy.repository_root = Some(inside.folder.path().to_owned());
    let git = |url: String| Request {
        location: Location::Git { url, reference: GitReference::Branch("main".into()), recurse_submodules: false },
        access: Access::default(),
    };
    assert_eq!(machine.get(git(format!("file://{}", inside.folder.path().display()))).unwrap(), "a=inside");
    let sibling = format!("../{}", outside.folder.path().file_name().unwrap().display());
    for url in [format!("file://{}", outside.folder.path().display()), sibling, "./pointer".into()] {
        machine.options.policy.allow_local_paths = false;
        assert_has(&machine.error(git(url.clone())), "is not a folder of this repository");
        machine.options.policy.allow_local_paths = true;
        assert_eq!(machine.get(git(url)).unwrap(), "a=outside");
    }
}

#[test]
fn a_proxy_is_used_except_for_loopback() {
    let proxy = Server::start(repository);
    let direct = Server::start(repository);
    let mut machine = Machine::new();
    machine.options.environment = [("http_proxy", proxy.url())].into_iter().collect();
    machine.get(web("http://charts.invalid", "*")).unwrap();
    machine.get(web(&direct.url(), "*")).unwrap();
    assert_eq!(proxy.take_paths(), ["http://charts.invalid/index.yaml", "http://charts.invalid/web-1.1.0.tgz"]);
}

/// A server whose certificate vouches for itself, and that certificate and its key. It wants the same of its clients.
#[expect(deprecated, reason = "the server uses the same provider as the client")]
fn self_signed(name: &str, adjust: fn(&mut rcgen::CertificateParams), mutual: bool) -> (Server, String, String) {
    let key = rcgen::KeyPair::generate().unwrap();
    let mut parameters = rcgen::CertificateParams::new([name.to_owned()]).unwrap();
    adjust(&mut parameters);
    let certificate = parameters.self_signed(&key).unwrap();
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(certificate.der().clone()).unwrap();
    let clients = rustls::server::WebPkiClientVerifier::builder(roots.into());
    let config = rustls::ServerConfig::builder()
        .with_client_cert_verifier(if mutual { clients } else { clients.allow_unauthenticated() }.build().unwrap())
        .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::Pkcs8(key.serialize_der().into()));
    let config = Arc::new(config.unwrap());
    let wrap = move |stream| rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), stream);
    (Server::start_with(wrap, repository), certificate.pem(), key.serialize_pem())
}

fn over_tls(server: &Server, keys: &[(&str, &str)]) -> Request {
    let access = edited(Access::default(), |access| access.cert_secret = secret(keys));
    Request { access, ..web(&format!("https://{}", server.address), "*") }
}

#[test]
fn a_private_authority_and_a_client_certificate_are_used() {
    let (server, certificate, key) = self_signed("127.0.0.1", |_| {}, true);
    let keys = [("tls.crt", &*certificate), ("tls.key", &*key), ("ca.crt", &*certificate)];
    let mut machine = Machine::new();
    assert_has(&machine.error(over_tls(&server, &keys[..2])), "certificate");
    assert!(machine.get(over_tls(&server, &keys[2..])).is_err());
    assert_eq!(machine.get(over_tls(&server, &keys)).unwrap(), "Chart.yaml=1.1.0");
    machine.options.ca_files = vec![machine.write("ca.pem", &certificate)];
    assert_eq!(machine.get(over_tls(&server, &keys[..2])).unwrap(), "Chart.yaml=1.1.0");
}

#[test]
fn an_authority_may_serve_under_its_own_certificate_if_that_is_given_and_right() {
    fn authority(parameters: &mut rcgen::CertificateParams) {
        parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    }
    fn expired(parameters: &mut rcgen::CertificateParams) {
        authority(parameters);
        parameters.not_after = rcgen::date_time_ymd(2000, 1, 1);
    }
    let get = |server, certificate| Machine::new().get(over_tls(server, &[("ca.crt", certificate)]));
    let (sound, its_own, _) = self_signed("127.0.0.1", authority, false);
    let (misnamed, misnamed_own, _) = self_signed("other.example", authority, false);
    let (old, old_own, _) = self_signed("127.0.0.1", expired, false);
    assert_eq!(get(&sound, &its_own).unwrap(), "Chart.yaml=1.1.0");
    for (server, certificate) in [(&sound, &old_own), (&misnamed, &misnamed_own), (&old, &old_own)] {
        assert_has(&get(server, certificate).unwrap_err().to_string(), "invalid peer certificate");
    }
}
