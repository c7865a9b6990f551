//! S3 as MinIO serves it, and stand-ins for Google's and Azure's services.

use foresail_flux::fetch::{Access, FetchError, Location, Provider};

use super::{behind, edited, get, options, with_secret};
use crate::rig::server::{Request, Response, Server};
use crate::rig::services::Service;
use crate::rig::{Sandbox, assert_has, cloud, stdout};

fn bucket(url: &str, prefix: Option<&str>) -> Location {
    Location::Bucket { url: url.into(), name: "fleet".into(), region: None, prefix: prefix.map(Into::into) }
}

#[test]
fn s3_is_read_over_all_pages_with_the_right_keys() {
    let sandbox = Sandbox::new();
    let minio = Service::minio(&sandbox);
    let url = minio.url.clone();
    let put = |path: &str, content: &str| {
        let unsigned = ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "-X", "PUT", "--data-binary", content];
        stdout(minio.signed(&sandbox, "s3", &format!("fleet{path}")).args(unsigned))
    };
    put("", "");
    put("/many/[1000-2004]", "");
    put("/apps/", "");
    put("/apps/a-b.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: stored, namespace: shop}}");
    put("/apps/ignored.yaml", "not an object");
    put("/.sourceignore", "ignored.yaml");
    let alice = with_secret(&[("accesskey", "alice"), ("secretkey", "her-secret")]);
    let files = |prefix, access: &Access| get(options(&sandbox), bucket(&url, prefix), access).map(|(_, files)| files);

    assert_eq!(files(None, &alice).unwrap().matches("many/").count(), 1005);
    let wrong = with_secret(&[("accesskey", "alice"), ("secretkey", "a-guess")]);
    assert_has(&files(None, &wrong).unwrap_err().to_string(), "403 Forbidden: the credentials were refused");
    assert_has(&files(None, &Access::default()).unwrap_err().to_string(), "it may need credentials");
    put("/one", "1");
    assert_eq!(files(Some("on"), &alice).unwrap(), ".sourceignore=ignored.yaml one=1");
    put("/one", "2");
    assert_eq!(files(Some("on"), &alice).unwrap(), ".sourceignore=ignored.yaml one=2");

    let objects = "
{apiVersion: source.toolkit.fluxcd.io/v1, kind: Bucket, metadata: {name: a, namespace: b},
 spec: {interval: 1m, provider: aws, bucketName: fleet, prefix: apps/, endpoint: 'HOST', insecure: true}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: a, namespace: b},
 spec: {interval: 1m, prune: true, path: apps, sourceRef: {kind: Bucket, name: a}}}";
    sandbox.write("repo/cluster/all.yaml", &objects.replace("HOST", &url["http://".len()..]));
    let build = |flags: &str| sandbox.command(&format!("foresail build cluster --repo repo {flags}"));
    let identity = [("AWS_ACCESS_KEY_ID", "alice"), ("AWS_SECRET_ACCESS_KEY", "her-secret")];
    assert!(
        !build("").envs(identity).output().unwrap().status.success(),
        "a manifest has chosen who gets the identity"
    );
    assert_has(&stdout(build("").envs(identity).env("AWS_ENDPOINT_URL", &url)), "name: stored");
    assert_has(&stdout(build("").env("FORESAIL_CREDENTIALS", format!("{url}=alice:her-secret"))), "name: stored");

    drop(minio);
    assert!(matches!(files(None, &alice), Err(FetchError::Unreachable(_))));
    assert_has(&stdout(&mut build("--offline")), "name: stored");
}

#[test]
fn a_signed_request_follows_no_redirect_and_a_large_bucket_is_refused_by_its_listing() {
    let sandbox = Sandbox::new();
    let other = Server::start(|_| Response::status(404));
    let target = other.url();
    let moved = Server::start(move |_| Response::status(307).header("location", &target));
    let alice = with_secret(&[("accesskey", "alice"), ("secretkey", "her-secret")]);
    assert_has(&get(options(&sandbox), bucket(&moved.url(), None), &alice).unwrap_err().to_string(), "307");
    assert_eq!(other.take_paths(), [""; 0]);
    let large = Server::start(|_| Response::ok(listing("a", 1 << 30, "")));
    assert_has(
        &get(options(&sandbox), bucket(&large.url(), None), &alice).unwrap_err().to_string(),
        "narrow it with `prefix`",
    );
    assert_eq!(large.take_paths(), ["/fleet"]);
}

fn listing(key: &str, size: u64, rest: &str) -> String {
    let object = format!("<Key>{key}</Key><Size>{size}</Size><LastModified>2026-01-01T00:00:00Z</LastModified>");
    format!("<ListBucketResult><Contents>{object}</Contents>{rest}</ListBucketResult>")
}

/// Two pages of one object each, in Google's form or in Azure's, and the token services of both.
fn storage(request: &Request) -> Response {
    let authorization = request.header("authorization").unwrap_or_default();
    let is_known = authorization == "Bearer granted"
        || authorization.starts_with("SharedKey acme:")
        || request.query.contains("sig=right");
    let is_first = !request.query.contains("=more");
    let key = if is_first { "a" } else { "b" };
    let blob = format!(
        "<Name>{key}</Name><Properties><Last-Modified>Thu, 01 Jan 2026 00:00:00 GMT</Last-Modified>\
         <Content-Length>1</Content-Length><Content-Type>text/plain</Content-Type></Properties>"
    );
    match request.path.as_str() {
        "/token" | "/tenant/oauth2/v2.0/token" => Response::ok(r#"{"access_token": "granted", "expires_in": 3600}"#),
        _ if !is_known => Response::status(403),
        "/fleet" if request.query.contains("comp=list") => {
            let next = if is_first { "more" } else { "" };
            Response::ok(format!(
                "<EnumerationResults><Blobs><Blob>{blob}</Blob></Blobs><NextMarker>{next}</NextMarker></EnumerationResults>"
            ))
        }
        "/fleet" => Response::ok(listing(
            key,
            1,
            if is_first { "<NextContinuationToken>more</NextContinuationToken>" } else { "" },
        )),
        path => Response::ok(&path[path.len() - 1..])
            .header("etag", "\"1\"")
            .header("last-modified", "Thu, 01 Jan 2026 00:00:00 GMT"),
    }
}

#[test]
fn google_and_azure_take_their_secrets_and_their_identities() {
    let sandbox = Sandbox::new();
    let hosts = [
        "storage.googleapis.com",
        "oauth2.googleapis.com",
        "acme.blob.core.windows.net",
        "login.microsoftonline.com",
        "acme.example",
    ];
    let cloud = cloud::serve(&sandbox, &hosts, storage);
    let key = sandbox.run("openssl genrsa 2048");
    let account = serde_json::json!({"type": "service_account", "client_email": "a@b", "private_key": key, "token_uri": "https://acme.example/token"});
    sandbox.write("token", "federated");
    let token = sandbox.path("token");
    let identity = [
        ("AZURE_TENANT_ID", "tenant"),
        ("AZURE_CLIENT_ID", "app"),
        ("AZURE_FEDERATED_TOKEN_FILE", token.to_str().unwrap()),
    ];
    let read = |provider, host: &str, secret: &[(&str, &str)], variables: &[(&str, &str)]| {
        let access = edited(with_secret(secret), |access| access.provider = provider);
        let found = get(behind(&sandbox, &cloud, variables), bucket(&format!("https://{host}"), None), &access);
        found.map_or_else(|error| error.to_string(), |(_, files)| files)
    };

    assert_eq!(read(Provider::Gcp, hosts[0], &[("serviceaccount", &account.to_string())], &[]), "a=a b=b");
    assert_eq!(cloud.take_requests()[0].header("host"), Some("oauth2.googleapis.com"));
    assert_has(
        &read(Provider::Gcp, hosts[0], &[("serviceaccount", r#"{"type": "external_account"}"#)], &[]),
        "not the JSON key",
    );
    assert_has(&read(Provider::Gcp, hosts[0], &[], &[]), "403");

    let application = [("tenantId", "tenant"), ("clientId", "app"), ("clientSecret", "secret")];
    for secret in [&[("accountKey", "a2V5")][..], &[("sasKey", "?sv=1&sig=right")], &application] {
        assert_eq!(read(Provider::Azure, hosts[2], secret, &[]), "a=a b=b");
    }
    assert_eq!(read(Provider::Azure, hosts[2], &[], &identity), "a=a b=b");
    assert_has(&read(Provider::Azure, "acme.example", &[], &identity), "it may need credentials");
    let refused = read(Provider::Azure, hosts[2], &[("sasKey", "sig=hunter2")], &[]);
    assert!(refused.contains("403") && !refused.contains("hunter2"), "{refused}");
    let elsewhere = [&application[..], &[("authorityHost", "https://acme.example")]].concat();
    assert_has(&read(Provider::Azure, hosts[2], &elsewhere, &[]), "`authorityHost` must be one of");
}
