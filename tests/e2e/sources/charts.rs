//! Helm repositories and registries.

use foresail_flux::OciReference;
use foresail_flux::fetch::{Access, Location};
use foresail_source::Client;

use super::{edited, get, options, with_secret};
use crate::rig::registry::Registry;
use crate::rig::{Sandbox, assert_has};

const VERSIONS: [&str; 3] = ["1.0.0", "1.1.0+abc", "2.0.0"];

/// Packs the chart `web` into `packages/`.
pub(super) fn package(sandbox: &Sandbox) {
    sandbox.write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 0.0.0}");
    let manifest =
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  v: {{ .Chart.Version }}\n";
    sandbox.write("web/templates/map.yaml", manifest);
    for version in VERSIONS {
        sandbox.run(&format!("helm package web --version {version} -d packages"));
    }
}

pub(super) fn web(url: &str, version: &str) -> Location {
    Location::Chart { url: url.into(), name: "web".into(), version: version.into() }
}

#[test]
fn an_index_made_by_helm_is_read() {
    let sandbox = Sandbox::new();
    package(&sandbox);
    let server = sandbox.serve("packages");
    for flags in ["", "--json", &format!("--url {}", server.url())] {
        sandbox.run(&format!("helm repo index packages {flags}"));
        let (revision, files) = get(options(&Sandbox::new()), web(&server.url(), "1.x"), &Access::default()).unwrap();
        assert_eq!(revision, format!("1.1.0+abc@sha256:{:.64}", sandbox.run("sha256sum packages/web-1.1.0+abc.tgz")));
        assert_has(&files, "version: 1.1.0+abc\n templates/map.yaml=");
    }
}

#[test]
fn charts_pushed_by_helm_are_pulled() {
    let sandbox = Sandbox::new();
    package(&sandbox);
    let registry = Registry::anonymous(&sandbox);
    let url = format!("oci://{}/charts", registry.host);
    for version in VERSIONS {
        sandbox.run(&format!("helm push packages/web-{version}.tgz {url} --plain-http"));
    }
    let pull = |version| get(options(&sandbox), web(&url, version), &Access::default());
    assert_has(&pull("1.x").unwrap().1, "version: 1.1.0+abc\n");
    assert_has(&pull("1.5.0").unwrap_err().to_string(), "the nearest are 1.0.0, 1.1.0+abc, 2.0.0");
    drop(registry);
    assert_has(&pull("1.1.0+abc").unwrap().1, "version: 1.1.0+abc\n");
}

#[test]
fn a_registry_is_trusted_by_the_certificate_in_the_secret() {
    let sandbox = Sandbox::new();
    package(&sandbox);
    let registry = Registry::with_tls(&sandbox);
    let url = format!("oci://{}/charts", registry.host);
    sandbox.run(&format!("helm push packages/web-1.0.0.tgz {url} --ca-file tls.crt"));
    let pull = |access: &Access| get(options(&sandbox), web(&url, "*"), access);
    assert_has(&pull(&Access::default()).unwrap_err().to_string(), "invalid peer certificate");
    assert_has(&pull(&with_secret(&[("ca.crt", &sandbox.read("tls.crt"))])).unwrap().1, "version: 1.0.0\n");
}

#[test]
fn an_artifact_pushed_by_flux_needs_the_password() {
    let sandbox = Sandbox::new();
    let registry = Registry::with_password(&sandbox);
    let url = format!("oci://{}/manifests", registry.host);
    sandbox.write("manifests/apps/a.yaml", "kind: A");
    let flags = "--path manifests --source test --revision main --creds alice:secret --output json";
    let pushed: serde_json::Value =
        serde_json::from_str(&sandbox.run(&format!("flux push artifact {url}:stable {flags}"))).unwrap();
    let pull = |access: &Access| {
        let location =
            Location::Oci { url: url.clone(), reference: OciReference::Tag("stable".into()), layer_media_type: None };
        get(options(&sandbox), location, access)
    };
    let login = |password| with_secret(&[("username", "alice"), ("password", password)]);
    let expected = Ok((format!("stable@{}", pushed["digest"].as_str().unwrap()), "apps/a.yaml=kind: A".to_owned()));
    assert_has(&pull(&Access::default()).unwrap_err().to_string(), "401 Unauthorized: it may need credentials");
    assert_has(&pull(&login("wrong")).unwrap_err().to_string(), "401 Unauthorized: the credentials were refused");
    assert_eq!(pull(&login("secret")), expected);
    sandbox.run(&format!("helm registry login {} -u alice -p secret --plain-http", registry.host));
    assert_eq!(pull(&Access::default()), expected);
}

#[test]
fn an_artifacts_tag_that_is_pushed_again_is_followed() {
    let sandbox = Sandbox::new();
    let registry = Registry::anonymous(&sandbox);
    let url = format!("oci://{}/manifests", registry.host);
    let exact = OciReference::Semver { range: "1.2.3".into(), filter: None };
    let range = OciReference::Semver { range: "1.x".into(), filter: None };
    for (round, reference) in [OciReference::Tag("v1.2.3".into()), exact, range].into_iter().enumerate() {
        for content in [format!("first {round}"), format!("second {round}")] {
            sandbox.write("manifests/a.yaml", &content);
            sandbox.run(&format!("flux push artifact {url}:v1.2.3 --path manifests --source test --revision main"));
            for offline in [false, true] {
                let location = Location::Oci { url: url.clone(), reference: reference.clone(), layer_media_type: None };
                let options = edited(options(&sandbox), |options| options.offline = offline);
                assert_eq!(get(options, location, &Access::default()).unwrap().1, format!("a.yaml={content}"));
            }
        }
    }
}

#[test]
fn an_image_is_as_old_as_its_configuration_says() {
    let sandbox = Sandbox::new();
    let registry = Registry::anonymous(&sandbox);
    let image = format!("{}/app", registry.host);
    sandbox.write("config.json", r#"{"created": "1970-01-02T00:00:00Z"}"#);
    sandbox.write("layer", "content");
    sandbox.run(&format!(
        "oras push --plain-http {image}:b,a --config config.json:application/vnd.oci.image.config.v1+json layer"
    ));
    let client = Client::new(options(&sandbox));
    assert_eq!(*client.tags(&image).unwrap(), ["a", "b"]);
    assert_eq!(client.digest(&image, "a").unwrap(), Some(sandbox.run(&format!("oras resolve --plain-http {image}:a"))));
    assert_eq!((client.created(&image, "a"), client.digest(&image, "c")), (Ok(Some(86400)), Ok(None)));
}

#[test]
fn an_archive_that_differs_from_its_index_is_taken_only_by_leave() {
    let sandbox = Sandbox::new();
    package(&sandbox);
    sandbox.run("helm repo index packages");
    sandbox.write("web/values.yaml", "changed: true");
    sandbox.run("helm package web --version 1.0.0 -d packages");
    let server = sandbox.serve("packages");
    let objects = format!(
        "{{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {{name: a, namespace: b}}, spec: {{interval: 1m, url: '{}'}}}}\n---\n\
         {{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {{name: a, namespace: b}}, spec: {{interval: 1m, \
         chart: {{spec: {{chart: web, version: 1.0.0, sourceRef: {{kind: HelmRepository, name: a}}}}}}}}}}",
        server.url()
    );
    sandbox.write("repo/cluster/all.yaml", &objects);
    // The cache must not answer for the last of these.
    for checks in [true, false, true] {
        sandbox.write("repo/foresail.yaml", &format!("sources: {{HelmRepository/b/a: {{checkDigests: {checks}}}}}"));
        let output = sandbox.command("foresail build cluster --repo repo").output().unwrap();
        assert_eq!(output.status.success(), !checks);
        assert_eq!(String::from_utf8_lossy(&output.stderr).contains("`checkDigests: false`"), checks);
    }
}

#[test]
fn an_inline_source_and_a_provider_of_tags_read_a_registry() {
    let sandbox = Sandbox::new();
    package(&sandbox);
    let registry = Registry::anonymous(&sandbox);
    for version in VERSIONS {
        sandbox.run(&format!("helm push packages/web-{version}.tgz oci://{} --plain-http", registry.host));
    }
    let objects = "
apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSetInputProvider
metadata: {name: tags, namespace: shop}
spec: {type: OCIArtifactTag, url: 'oci://HOST/web', filter: {semver: '>=1', limit: 1}, defaultValues: {name: web}}
---
apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSet
metadata: {name: set, namespace: shop}
spec:
  inputsFrom: [{name: tags}]
  resources:
    - apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      metadata: {name: '<< inputs.name >>-<< inputs.id >>', namespace: shop, annotations: {digest: << inputs.digest >>}}
      spec: {interval: 1m, chart: {kind: OCIRepository, spec: {url: 'oci://HOST/web', ref: {tag: << inputs.tag >>}}}}
";
    sandbox.write("repo/cluster/all.yaml", &objects.replace("HOST", &registry.host));
    let digest = sandbox.run(&format!("oras resolve --plain-http {}/web:2.0.0", registry.host));
    for flags in ["", "--offline"] {
        let built = sandbox.run(&format!("foresail build cluster --repo repo {flags}"));
        // The number is Adler-32 of the tag.
        for part in
            ["name: web-47382767\n".to_owned(), format!("digest: {digest}\n"), format!("v: 2.0.0+{}\n", &digest[7..19])]
        {
            assert_has(&built, &part);
        }
    }
}
