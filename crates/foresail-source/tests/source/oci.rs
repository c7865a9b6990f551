//! A registry with bearer tokens and paged tag lists.

use std::collections::BTreeMap;

use foresail_flux::OciReference;
use foresail_flux::fetch::{Access, FetchError, Location, Request};
use serde_json::json;

use crate::edited;
use crate::rig::*;
use crate::server::{self, Response, Server};

const TAGS: [&str; 5] = ["1.0.0", "1.1.0_abc", "1.2.0-rc.1", "latest", "v0.9.0"];
const CHART: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

/// Manifests and blobs, by tag and by digest. `latest` is an index.
fn contents() -> BTreeMap<String, Vec<u8>> {
    let mut all = BTreeMap::new();
    let mut add = |tag: Option<&str>, kind: &str, content: Vec<u8>| {
        let digest = format!("sha256:{}", sha256(&content));
        all.extend(tag.into_iter().chain([&*digest]).map(|name| (name.to_owned(), content.clone())));
        json!({"mediaType": kind, "digest": digest})
    };
    for tag in TAGS {
        let config = add(None, "config", br#"{"created": "1970-01-01T01:01:00+01:00"}"#.to_vec());
        let layers = [add(None, "notes", archive("notes", b"hello")), add(None, CHART, chart(tag))];
        let mut image = add(Some(tag), "manifest", json!({"config": config, "layers": layers}).to_string().into());
        if tag == "latest" {
            let mut attestation = add(None, "manifest", b"{}".to_vec());
            attestation["platform"] = json!({"os": "unknown", "architecture": "unknown"});
            image["platform"] = json!({"os": "linux", "architecture": "arm64"});
            add(Some(tag), "index", json!({"manifests": [attestation, image]}).to_string().into());
        }
    }
    all
}

fn registry(request: &server::Request) -> Response {
    let name = request.path.rsplit('/').next().unwrap();
    if name == "list" {
        let from = request.query.strip_prefix("from=").map_or(0, |from| from.parse().unwrap());
        let page = Response::ok(json!({"tags": TAGS[from..].iter().take(2).collect::<Vec<_>>()}).to_string());
        let link = format!("<{}?from={}>; rel=\"next\"", request.path, from + 2);
        return if from + 2 < TAGS.len() { page.header("link", link) } else { page };
    }
    match contents().remove(name) {
        Some(content) => {
            Response::ok(content.clone()).header("docker-content-digest", format!("sha256:{}", sha256(&content)))
        }
        None => Response::status(404),
    }
}

fn challenge(realm: &Server) -> Response {
    let text = format!("Bearer scope=\"repository:x:pull,push\",realm=\"{}/token\", service=test", realm.url());
    Response::status(401).header("www-authenticate", text)
}

fn url(server: &Server) -> String {
    format!("oci://{}/charts", server.address)
}

fn source(server: &Server, reference: OciReference, layer: Option<&str>) -> Request {
    let location =
        Location::Oci { url: format!("{}/web", url(server)), reference, layer_media_type: layer.map(Into::into) };
    Request { location, access: edited(Access::default(), |access| access.insecure = true) }
}

#[test]
fn a_range_is_resolved_over_all_pages() {
    let server = Server::start(registry);
    let machine = Machine::new();
    let artifact = machine.client().get(web(&url(&server), "1.x")).unwrap();
    assert_eq!(artifact.revision.name.unwrap(), "1.1.0+abc");
    for version in ["<1", "0.9.0"] {
        assert_eq!(machine.get(web(&url(&server), version)).unwrap(), "Chart.yaml=v0.9.0");
    }
    server.take_paths();
    assert_eq!(machine.get(web(&url(&server), "1.1.0+abc")).unwrap(), "Chart.yaml=1.1.0_abc");
    assert_eq!(machine.get_offline(web(&url(&server), "*")).unwrap(), "Chart.yaml=1.1.0_abc");
    assert_eq!(machine.get_offline(web(&url(&server), "1.0.0")), Err(FetchError::Offline));
    assert!(server.take_paths().is_empty());
    assert_has(&machine.error(web(&url(&server), "1.0.1")), "the nearest are v0.9.0, 1.0.0, 1.1.0+abc, 1.2.0-rc.1");
}

#[test]
fn references_and_layers_are_chosen_as_by_flux() {
    let server = Server::start(registry);
    let machine = Machine::new();
    let semver = |filter: &str| OciReference::Semver { range: "*-0".into(), filter: Some(filter.into()) };
    let tag = |name: &str| OciReference::Tag(name.into());
    let digest = OciReference::Digest(format!("sha256:{}", sha256(&contents()["1.0.0"])));
    for (reference, version) in
        [(semver("rc"), "1.2.0-rc.1"), (semver("^v"), "v0.9.0"), (tag("latest"), "latest"), (digest, "1.0.0")]
    {
        let request = source(&server, reference, Some(CHART));
        assert_eq!(machine.get(request.clone()).unwrap(), format!("web/Chart.yaml={version}"));
        assert_eq!(machine.get_offline(request).unwrap(), format!("web/Chart.yaml={version}"));
    }
    server.take_paths();
    assert_eq!(machine.get(source(&server, tag("latest"), None)).unwrap(), "notes=hello");
    assert_eq!(server.take_paths()[1], "/v2/charts/web/manifests/latest");
    assert_has(&machine.error(source(&server, tag("1.0.0"), Some("x"))), "has no layer of type x");
    assert_has(&machine.error(source(&server, tag("3.0.0"), None)), "has no tag `3.0.0`; the nearest are");
    assert_has(&machine.error(source(&server, tag("../x"), None)), "is not a valid tag");
}

#[test]
fn a_cached_tag_costs_one_question_and_no_download() {
    let server = Server::start(registry);
    let machine = Machine::new();
    let request = source(&server, OciReference::Tag("1.0.0".into()), Some(CHART));
    machine.get(request.clone()).unwrap();
    server.take_requests();
    machine.get(request).unwrap();
    let asked: Vec<_> = server.take_requests().iter().map(|asked| format!("{} {}", asked.method, asked.path)).collect();
    assert_eq!(asked, ["HEAD /v2/charts/web/manifests/1.0.0"]);
}

#[test]
fn a_token_is_got_once_with_the_credential_for_that_registry() {
    let tokens = Server::start(|request| {
        let refreshed = request.body.ends_with(b"refresh_token=r");
        let known = refreshed || request.header("authorization") == Some(ALICE);
        if known { Response::ok(r#"{"access_token": "t"}"#) } else { Response::status(401) }
    });
    let refusal = challenge(&tokens).headers;
    let server = Server::start(move |request| match request.header("authorization") {
        Some("Bearer t") => registry(request),
        _ => Response { headers: refusal.clone(), ..Response::status(401) },
    });
    assert_has(
        &Machine::new().error(web(&url(&server), "*")),
        "/token answered 401 Unauthorized: it may need credentials",
    );
    assert_eq!(
        tokens.take_requests()[0].query,
        "service=test&scope=repository%3Ax%3Apull%2Cpush&scope=repository%3Acharts%2Fweb%3Apull"
    );

    let config = |entry| json!({"auths": {"other.example": {"auth": "YTpi"}, server.url(): entry}}).to_string();
    for (file, entry) in [
        (".docker/config.json", json!({"auth": &ALICE[6..]})),
        (".docker/config.json", json!({"identitytoken": "r"})),
        (".config/helm/registry/config.json", json!({"username": "alice", "password": "secret"})),
    ] {
        let machine = Machine::new();
        machine.write(file, &config(entry));
        assert!(
            machine.get_all(["*", "1.0.0", "<1"].map(|version| web(&url(&server), version))).iter().all(Result::is_ok)
        );
        assert_eq!(tokens.take_paths(), ["/token"]);
    }
    let secret = secret(&[(".dockerconfigjson", &config(json!({"auth": &ALICE[6..]})))]);
    Machine::new()
        .get(Request { access: edited(Access::default(), |access| access.secret = secret), ..web(&url(&server), "*") })
        .unwrap();
}

#[test]
fn a_store_that_blobs_are_redirected_to_cannot_ask_for_the_credential() {
    let tokens = Server::start(|_| Response::ok(r#"{"token": "t"}"#));
    let refusal = challenge(&tokens).headers;
    let store = Server::start(move |_| Response { headers: refusal.clone(), ..Response::status(401) });
    let target = store.url();
    let server = Server::start(move |request| {
        if request.path.contains("/blobs/") {
            Response::status(307).header("location", &target)
        } else {
            registry(request)
        }
    });
    assert_has(&Machine::new().error(as_alice(web(&url(&server), "1.0.0"))), "answered 401");
    assert!(tokens.take_paths().is_empty());
}

#[test]
fn wrong_digests_are_refused() {
    for tampered in ["/blobs/", "/manifests/"] {
        let server = Server::start(move |request| {
            let mut response = registry(request);
            if request.path.contains(tampered) {
                response.body.push(b' ');
            }
            response
        });
        let machine = Machine::new();
        assert_has(&machine.error(web(&url(&server), "1.0.0")), "but should have sha256:");
        assert_eq!(machine.get_offline(web(&url(&server), "1.0.0")), Err(FetchError::Offline));
    }
}

#[test]
fn pages_that_go_round_end() {
    let server = Server::start(|_| Response::ok("{}").header("link", "<?again>; rel=next"));
    assert_has(&Machine::new().error(web(&url(&server), "*")), "go on without end");
}

#[test]
fn an_image_tells_its_tags_digests_and_age() {
    let server = Server::start(registry);
    let machine = Machine::new();
    let client = machine.client();
    let image = format!("{}/charts/web", server.address);
    assert_eq!(*client.tags(&image).unwrap(), TAGS);
    assert_eq!(client.digest(&image, "1.0.0").unwrap(), Some(format!("sha256:{}", sha256(&contents()["1.0.0"]))));
    assert_eq!(client.digest(&image, "9").unwrap(), None);
    assert_eq!(client.created(&image, "latest").unwrap(), Some(60));
    server.take_paths();
    assert_eq!(machine.client().created(&image, "latest").unwrap(), Some(60));
    assert_eq!(server.take_paths(), ["/v2/", "/v2/charts/web/manifests/latest"]);
}
