//! Credential helpers, the identities of clouds, and a source's proxy.

use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use foresail_flux::fetch::{Access, FetchError, Location, Provider, Request as Download};
use foresail_flux::{GitReference, TagFilter};
use foresail_source::{Client, Options};
use serde_json::json;

use super::charts::{package, web};
use super::{behind, edited, get, options, with_secret};
use crate::rig::registry::Registry;
use crate::rig::server::{Request, Response, Server};
use crate::rig::services::Service;
use crate::rig::{Sandbox, assert_has, cloud, git};

const ECR: &str = "123456789012.dkr.ecr.us-east-1.amazonaws.com";

/// A registry with no tags, which lets in one `user:password`.
fn registry(request: &Request, login: &str) -> Response {
    if request.header("authorization") == Some(&format!("Basic {}", STANDARD.encode(login))) {
        return Response::ok(r#"{"tags": []}"#);
    }
    Response::status(401).header("www-authenticate", "Basic realm=test")
}

fn list(client: &Client, repository: &str, access: &Access) -> Result<(), FetchError> {
    let location = Location::Tags { url: format!("oci://{repository}"), filter: TagFilter::of(&Default::default()) };
    client.get(Download { location, access: access.clone() }).map(drop)
}

fn log_in(options: Options, host: &str, provider: Provider) -> Result<(), FetchError> {
    list(&Client::new(options), &format!("{host}/web"), &by(provider))
}

fn by(provider: Provider) -> Access {
    edited(Access::default(), |access| access.provider = provider)
}

fn form(request: &Request, name: &str) -> String {
    url::form_urlencoded::parse(&request.body)
        .find(|(key, _)| key == name)
        .map(|(_, value)| value.into())
        .unwrap_or_default()
}

#[track_caller]
fn assert_fails(result: Result<(), FetchError>, part: &str) {
    assert_has(&result.unwrap_err().to_string(), part);
}

#[test]
fn a_helper_of_the_users_own_is_asked_for_its_registry() {
    let sandbox = Sandbox::new();
    package(&sandbox);
    let registry = Registry::with_password(&sandbox);
    let host = &registry.host;
    sandbox
        .run(&format!("helm push packages/web-1.0.0.tgz oci://{host} --plain-http --username alice --password secret"));
    let answer = |password: &str| {
        format!(
            r#"read -r host; [ "$1 $host" = "get {host}" ] && echo '{{"Username": "alice", "Secret": "{password}"}}'"#
        )
    };
    for (name, script) in
        [("right", answer("secret")), ("wrong", answer("guess")), ("stuck", "exec /bin/sleep 60".to_owned())]
    {
        let file = format!("bin/docker-credential-{name}");
        sandbox.write(&file, &format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(sandbox.path(&file), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let pull = |config: serde_json::Value| {
        sandbox.write(".docker/config.json", &config.to_string());
        let folders =
            [("HOME", ""), ("PATH", "bin")].map(|(name, folder)| (name, sandbox.path(folder).display().to_string()));
        let options = edited(Options::default(), |options| {
            options.environment = folders.into_iter().collect();
            options.timeout = std::time::Duration::from_secs(3);
        });
        get(options, web(&format!("oci://{host}"), "1.0.0"), &Access::default()).map(drop)
    };
    assert_eq!(pull(json!({"credsStore": "right", "auths": {host: {}}})), Ok(()));
    assert_eq!(pull(json!({"credsStore": "wrong", "credHelpers": {host: "right"}})), Ok(()));
    assert_fails(pull(json!({"credsStore": "wrong"})), "the credentials were refused");
    for config in [
        json!({"credHelpers": {"other.example": "right"}}),
        json!({"credsStore": "absent"}),
        json!({"credsStore": "stuck"}),
    ] {
        assert_fails(pull(config), "it may need credentials");
    }

    // Neither a Secret nor a file of the repository names a helper, and the repository supplies none.
    let config = json!({"credsStore": "right"}).to_string();
    sandbox.write(".docker/config.json", "{}");
    let options = edited(options(&sandbox), |options| {
        options.environment = [("PATH", sandbox.path("bin").display().to_string())].into_iter().collect()
    });
    assert_fails(
        list(&Client::new(options), &format!("{host}/web"), &with_secret(&[(".dockerconfigjson", &config)])),
        "it may need",
    );
    sandbox.write(".docker/config.json", &config);
    let release = format!("chart: {{kind: OCIRepository, spec: {{url: 'oci://{host}/web', ref: {{tag: 1.0.0}}}}}}");
    let head = "apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: a, namespace: b}";
    sandbox.write("cluster/a.yaml", &format!("{{{head}, spec: {{interval: 1m, {release}}}}}"));
    let builds = |path: std::path::PathBuf| {
        sandbox.command("foresail build cluster").env("PATH", path).output().unwrap().status.success()
    };
    assert_eq!([builds("bin".into()), builds(sandbox.path("bin"))], [false, true]);
}

#[test]
fn ecr_is_entered_with_each_identity_of_aws() {
    let sandbox = Sandbox::new();
    let moto = Service::moto(&sandbox);
    let look_alike = "123456789012.dkr.ecr.us-east-1.amazonaws.com.acme.example";
    let cloud = cloud::serve(&sandbox, &[ECR, look_alike], |request| registry(request, "AWS:123456789012-auth-token"));
    let endpoint = moto.url.clone();
    let enter = |host, variables: &[(&str, &str)]| {
        log_in(behind(&sandbox, &cloud, &[variables, &[("AWS_ENDPOINT_URL", &endpoint)]].concat()), host, Provider::Aws)
    };
    sandbox.write("token", "projected");
    let token = sandbox.path("token");
    let token = token.to_str().unwrap();
    let role = [("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/flux"), ("AWS_WEB_IDENTITY_TOKEN_FILE", token)];
    assert_eq!(enter(ECR, &role), Ok(()));
    assert_fails(enter(look_alike, &role), "it may need credentials");
    assert_fails(enter(ECR, &[]), "it may need credentials");

    let [id, secret] = moto.demand_signatures(&sandbox);
    assert_eq!(enter(ECR, &[("AWS_ACCESS_KEY_ID", &id), ("AWS_SECRET_ACCESS_KEY", &secret)]), Ok(()));
    assert_fails(
        enter(ECR, &[("AWS_ACCESS_KEY_ID", &id), ("AWS_SECRET_ACCESS_KEY", "a-guess")]),
        "the credentials were refused",
    );
    let keys = json!({"AccessKeyId": id, "SecretAccessKey": secret}).to_string();
    let agent = Server::start(move |request| match request.header("authorization") {
        Some("projected") => Response::ok(keys.clone()),
        _ => Response::status(401),
    });
    assert_eq!(
        enter(
            ECR,
            &[("AWS_CONTAINER_CREDENTIALS_FULL_URI", &agent.url()), ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", token)]
        ),
        Ok(())
    );
    drop(moto);
    assert!(matches!(enter(ECR, &role), Err(FetchError::Unreachable(_))));
}

#[test]
fn googles_tokens_are_kept_until_they_run_out() {
    let sandbox = Sandbox::new();
    let host = "europe-west1-docker.pkg.dev";
    let exchanges = std::sync::Arc::new(AtomicUsize::new(0));
    let counted = exchanges.clone();
    let answer = move |request: &Request| match request.path.as_str() {
        "/exchange" => {
            counted.fetch_add(1, Ordering::SeqCst);
            // The file's token says how long the answer lasts.
            let lifetime = form(request, "subject_token").parse::<u64>();
            lifetime.map_or(Response::status(401), |seconds| {
                Response::ok(json!({"access_token": "granted", "expires_in": seconds}).to_string())
            })
        }
        "/impersonate" if request.header("authorization") == Some("Bearer granted") => {
            Response::ok(r#"{"accessToken": "granted"}"#)
        }
        _ => registry(request, "oauth2accesstoken:granted"),
    };
    let cloud = cloud::serve(&sandbox, &[host, "sts.googleapis.com", "docker.pkg.dev.acme.example"], answer);
    let mut settings = json!({
        "type": "external_account", "audience": "pool", "subject_token_type": "jwt",
        "token_url": "https://sts.googleapis.com/exchange", "credential_source": {"file": sandbox.path("token")},
    });
    sandbox.write("google.json", &settings.to_string());
    let file = sandbox.path("google.json");
    let options = behind(&sandbox, &cloud, &[("GOOGLE_APPLICATION_CREDENTIALS", file.to_str().unwrap())]);
    let client = Client::new(options.clone());
    for (repository, lifetime, expected) in [("a", "1", 1), ("b", "3600", 2), ("c", "3600", 2)] {
        sandbox.write("token", lifetime);
        assert_eq!(list(&client, &format!("{host}/{repository}"), &by(Provider::Gcp)), Ok(()));
        assert_eq!(exchanges.load(Ordering::SeqCst), expected);
    }
    assert_fails(log_in(options.clone(), "docker.pkg.dev.acme.example", Provider::Gcp), "it may need credentials");
    assert_fails(log_in(options.clone(), host, Provider::Generic), "it may need credentials");
    settings["service_account_impersonation_url"] = "https://sts.googleapis.com/impersonate".into();
    sandbox.write("google.json", &settings.to_string());
    assert_eq!(log_in(options.clone(), host, Provider::Gcp), Ok(()));
    sandbox.write("token", "forged");
    assert_fails(log_in(options, host, Provider::Gcp), "the credentials were refused");

    let named = Server::start(|request| match request.header("metadata-flavor") {
        Some("Google") => Response::ok(r#"{"access_token": "granted"}"#),
        _ => Response::status(403),
    });
    assert_eq!(
        log_in(behind(&sandbox, &cloud, &[("GCE_METADATA_HOST", &named.address.to_string())]), host, Provider::Gcp),
        Ok(())
    );
}

#[test]
fn azures_identity_opens_its_registries_and_its_git_servers() {
    let sandbox = Sandbox::new();
    sandbox.commit("fleet", &[("v", "1")]);
    let root = sandbox.path("");
    let answer = move |request: &Request| match request.path.as_str() {
        "/tenant/oauth2/v2.0/token" if form(request, "client_assertion") == "projected" => {
            Response::ok(json!({"access_token": form(request, "scope")}).to_string())
        }
        "/oauth2/exchange" if form(request, "access_token").contains("containerregistry") => {
            Response::ok(r#"{"refresh_token": "granted"}"#)
        }
        _ if request.header("authorization").is_some_and(|token| token.starts_with("Bearer 499b84ac")) => {
            git::backend(&root, request, None)
        }
        _ => registry(request, "00000000-0000-0000-0000-000000000000:granted"),
    };
    let cloud = cloud::serve(
        &sandbox,
        &["acme.azurecr.io", "dev.azure.com", "login.microsoftonline.com", "acme.example"],
        answer,
    );
    sandbox.write("token", "projected\n");
    let token = sandbox.path("token");
    let identity = [
        ("AZURE_TENANT_ID", "tenant"),
        ("AZURE_CLIENT_ID", "app"),
        ("AZURE_FEDERATED_TOKEN_FILE", token.to_str().unwrap()),
    ];
    let options = || behind(&sandbox, &cloud, &identity);
    let clone = |host: &str| get(options(), fleet_at(host), &by(Provider::Azure)).map(drop);
    assert_eq!([log_in(options(), "acme.azurecr.io", Provider::Azure), clone("dev.azure.com")], [Ok(()), Ok(())]);
    cloud.take_requests();
    assert_fails(log_in(options(), "acme.example", Provider::Azure), "it may need credentials");
    assert_fails(clone("acme.example"), "it may need credentials");
    assert!(
        cloud
            .take_requests()
            .iter()
            .all(|request| request.method == "GET" && request.header("authorization").is_none())
    );
    sandbox.write("token", "forged");
    assert_fails(log_in(options(), "acme.azurecr.io", Provider::Azure), "logging in to acme.azurecr.io");
}

fn fleet_at(host: &str) -> Location {
    Location::Git { url: format!("https://{host}/fleet"), reference: GitReference::Head, recurse_submodules: false }
}

#[test]
fn a_github_app_logs_in_with_a_token_that_openssl_verifies() {
    let sandbox = Sandbox::new();
    sandbox.commit("fleet", &[("v", "1")]);
    let root = sandbox.path("");
    let granted = format!("Basic {}", STANDARD.encode("x-access-token:granted"));
    let answer = move |request: &Request| match request.path.as_str() {
        "/users/acme/installation" => Response::ok(r#"{"id": 7}"#),
        "/app/installations/7/access_tokens" => Response::ok(r#"{"token": "granted"}"#),
        _ if request.header("authorization") == Some(&granted) => git::backend(&root, request, None),
        _ => Response::status(401),
    };
    let cloud = cloud::serve(&sandbox, &["github.com", "api.github.com"], answer);
    sandbox.run("openssl genrsa -traditional -out app.pem 2048");
    let clone = |installation: (&str, &str)| {
        let secret =
            with_secret(&[("githubAppID", "1"), ("githubAppPrivateKey", &sandbox.read("app.pem")), installation]);
        get(
            behind(&sandbox, &cloud, &[]),
            fleet_at("github.com"),
            &edited(secret, |access| access.provider = Provider::GitHub),
        )
        .map(drop)
    };
    assert_eq!(
        [clone(("githubAppInstallationID", "7")), clone(("githubAppInstallationOwner", "acme"))],
        [Ok(()), Ok(())]
    );
    assert_fails(clone(("githubAppInstallationID", "8")), "logging in as a GitHub App");
    let requests = cloud.take_requests();
    let (content, signature) =
        requests[0].header("authorization").unwrap()["Bearer ".len()..].rsplit_once('.').unwrap();
    sandbox.write("content", content);
    std::fs::write(sandbox.path("signature"), URL_SAFE_NO_PAD.decode(signature).unwrap()).unwrap();
    sandbox.run("openssl dgst -sha256 -prverify app.pem -signature signature content");
}

#[test]
fn a_sources_proxy_is_used_and_can_read_none_of_the_users_credentials() {
    let sandbox = Sandbox::new();
    let proxy = cloud::serve(&sandbox, &["acme.example"], |request| registry(request, "alice:secret"));
    let unused = Server::start(|_| Response::status(502));
    let options = || behind(&sandbox, &unused, &[("FORESAIL_CREDENTIALS", "acme.example=alice:secret")]);
    let through = Access { proxy_secret: with_secret(&[("address", &proxy.url())]).secret, ..Access::default() };
    assert_eq!(list(&Client::new(options()), "acme.example/web", &through), Ok(()));
    let vouching =
        Access { cert_secret: with_secret(&[("ca.crt", &sandbox.read("cloud.pem"))]).secret, ..through.clone() };
    assert_fails(list(&Client::new(options()), "acme.example/web", &vouching), "it may need credentials");
    let confined = edited(options(), |options| options.policy.allowed_hosts = Some(vec!["acme.example".into()]));
    assert_fails(list(&Client::new(confined), "acme.example/web", &through), "not among the allowed hosts");

    let plain = Server::start(|_| Response::status(404));
    let secret = with_secret(&[("address", &plain.url()), ("username", "bob"), ("password", "p@ss")]).secret;
    let access = Access { proxy_secret: secret, ..Access::default() };
    assert!(get(options(), Location::File { url: "http://acme.example/a".into() }, &access).is_err());
    assert_eq!(
        plain.take_requests()[0].header("proxy-authorization"),
        Some(&*format!("Basic {}", STANDARD.encode("bob:p@ss")))
    );
    assert_eq!(unused.take_paths(), [""; 0]);
}
