//! What cosign, gpg and ssh-keygen have signed.

use foresail_flux::fetch::{Access, FetchError, GitVerification, Location, Verification};
use foresail_flux::{GitReference, OciReference};

use super::charts::{package, web};
use super::{edited, get, options, with_secret};
use crate::rig::registry::Registry;
use crate::rig::server::{Response, Server};
use crate::rig::services::NO_WAY_OUT;
use crate::rig::{Sandbox, assert_has, stdout};

fn trusting(name: &str, keys: &str, mode: GitVerification) -> Access {
    let keys = with_secret(&[(name, keys)]).secret.unwrap();
    Access { verification: Some(Verification { keys, mode }), ..Access::default() }
}

fn verdict(result: Result<(String, String), FetchError>) -> String {
    result.map_or_else(|error| error.to_string(), |_| "verified".to_owned())
}

#[test]
fn cosigns_signatures_hold_in_both_formats_for_their_key_and_their_artifact() {
    let sandbox = Sandbox::new();
    package(&sandbox);
    let registry = Registry::anonymous(&sandbox);
    let host = registry.host.clone();
    let url = format!("oci://{host}");
    let cosign =
        |line: &str| stdout(sandbox.command(&format!("cosign {line}")).envs(NO_WAY_OUT).env("COSIGN_PASSWORD", ""));
    for name in ["ours", "theirs"] {
        cosign(&format!("generate-key-pair --output-key-prefix {name}"));
    }
    let [old, bundled, unsigned] = ["1.0.0", "2.0.0", "1.1.0+abc"].map(|version| {
        sandbox.run(&format!("helm push packages/web-{version}.tgz {url} --plain-http"));
        sandbox.run(&format!("oras resolve --plain-http {host}/web:{}", version.replace('+', "_")))
    });
    for (digest, is_bundle) in [(&old, false), (&bundled, true)] {
        cosign(&format!(
            "sign --yes --key ours.key --use-signing-config=false --tlog-upload=false --new-bundle-format={is_bundle} {host}/web@{digest}"
        ));
    }
    let by = |name: &str| trusting("cosign.pub", &sandbox.read(&format!("{name}.pub")), GitVerification::Head);
    let pull = |version, access: &Access| verdict(get(options(&sandbox), web(&url, version), access));
    for version in ["1.0.0", "2.0.0"] {
        assert_eq!(pull(version, &by("ours")), "verified");
        assert_has(&pull(version, &by("theirs")), "is not signed by a key that `verify` names");
    }
    // It is in the cache now.
    assert_eq!(pull("1.1.0+abc", &Access::default()), "verified");
    assert_has(&pull("1.1.0+abc", &by("ours")), "is not signed, and `verify` asks for that");
    let tag = |digest: &str| digest.replace(':', "-");
    sandbox.run(&format!("oras tag --plain-http {host}/web:{}.sig {}.sig", tag(&old), tag(&unsigned)));
    sandbox.run(&format!("oras tag --plain-http {host}/web:{} {}", tag(&bundled), tag(&unsigned)));
    let by_digest =
        Location::Oci { url: format!("{url}/web"), reference: OciReference::Digest(unsigned), layer_media_type: None };
    assert_has(&verdict(get(options(&sandbox), by_digest, &by("ours"))), "is not signed by a key");
    assert_has(
        &pull("1.0.0", &trusting("cosign.txt", &sandbox.read("ours.pub"), GitVerification::Head)),
        "ends in `.pub`",
    );

    // Newer registries list a bundle by the referrers API, here on its second page, and have no tag for it.
    let index = sandbox.run(&format!("oras manifest fetch --plain-http {host}/web:{}", tag(&bundled)));
    let behind = format!("http://{host}");
    let newer = Server::start(move |request| match request.path.as_str() {
        path if path.contains("/referrers/") && request.query.is_empty() => {
            Response::ok("{}").header("link", "<?page=2>; rel=next")
        }
        path if path.contains("/referrers/") => Response::ok(index.clone()),
        path if path.contains("/sha256-") => Response::status(404),
        path => Response::status(307).header("location", format!("{behind}{path}")),
    });
    assert_eq!(
        verdict(get(options(&sandbox), web(&format!("oci://{}", newer.address), "2.0.0"), &by("ours"))),
        "verified"
    );

    let check = |verify: &str, key: &str| {
        let objects = format!(
            "{{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {{name: a, namespace: b}}, spec: {{type: oci, url: '{url}'}}}}\n---\n\
             {{apiVersion: v1, kind: Secret, metadata: {{name: keys, namespace: b}}, stringData: {{a.pub: {:?}}}}}\n---\n\
             {{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {{name: a, namespace: b}}, spec: {{interval: 1m, \
             chart: {{spec: {{chart: web, version: 1.0.0, verify: {{provider: cosign, {verify}}}, sourceRef: {{kind: HelmRepository, name: a}}}}}}}}}}",
            sandbox.read(&format!("{key}.pub"))
        );
        sandbox.write("repo/cluster/all.yaml", &objects);
        let output = sandbox.command("foresail check cluster --repo repo --format json").output().unwrap();
        format!("{:?} {}", output.status.code(), String::from_utf8_lossy(&output.stdout))
    };
    for (verify, key, status, said) in [
        ("secretRef: {name: keys}", "ours", "Some(0)", "diagnostics"),
        ("secretRef: {name: keys}", "theirs", "Some(1)", "is not signed by a key"),
        ("secretRef: {name: other}", "theirs", "Some(0)", "are not known here"),
        ("", "theirs", "Some(0)", "keyless signatures"),
    ] {
        let found = check(verify, key);
        assert!(found.starts_with(status) && found.contains(said), "{verify} {key}: {found}");
    }

    drop(registry);
    assert!(matches!(get(options(&sandbox), web(&url, "1.0.0"), &by("ours")), Err(FetchError::Unreachable(_))));
    let offline =
        |key| verdict(get(edited(options(&sandbox), |options| options.offline = true), web(&url, "2.0.0"), &by(key)));
    assert_eq!(offline("ours"), "verified");
    assert_has(&offline("theirs"), "is not signed by a key");
}

/// Ends the agent that `gpg` has started in a sandbox.
struct Agent<'a>(&'a Sandbox);

impl Drop for Agent<'_> {
    fn drop(&mut self) {
        _ = self.0.command("gpgconf --kill gpg-agent").status();
    }
}

#[test]
fn commits_and_tags_must_be_signed_by_a_valid_key() {
    let sandbox = Sandbox::new();
    let _agent = Agent(&sandbox);
    sandbox.commit("fleet", &[("v", "1")]);
    let server = sandbox.serve_git();
    let gpg = |line: &str| {
        stdout(sandbox.command("gpg --batch --pinentry-mode loopback --passphrase").arg("").args(line.split(' ')))
    };
    let git = |line: &str| sandbox.run(&format!("git -C fleet {line}"));
    let pull = |reference, keys: &str, mode| {
        let location = Location::Git { url: format!("{}/fleet", server.url()), reference, recurse_submodules: false };
        verdict(get(options(&sandbox), location, &trusting("keys", keys, mode)))
    };
    let head = |keys: &str| pull(GitReference::Head, keys, GitVerification::Head);
    let keys = |name: &str| gpg(&format!("--export --armor {name}@example.com"));
    let untrusted = "is not signed by a trusted key";

    for kind in ["ed25519", "rsa2048", "nistp256", "nistp384"] {
        gpg(&format!("--quick-generate-key {kind}@example.com {kind} sign never"));
    }
    assert_has(&head(&keys("ed25519")), "is not signed, and must be");
    for kind in ["rsa2048", "nistp256", "nistp384", "ed25519"] {
        git(&format!("commit -q --allow-empty -m Signed -S{kind}@example.com"));
        assert_eq!([head(&keys(kind)), head(&gpg("--export --armor"))], ["verified"; 2], "{kind}");
    }
    assert_has(&head(&keys("rsa2048")), untrusted);
    let signed = git("cat-file commit HEAD");
    sandbox.write("forged", &format!("{}\n", signed.replace("Signed", "Forged")));
    git(&format!("update-ref HEAD {}", git("hash-object -w -t commit ../forged")));
    assert_has(&head(&keys("ed25519")), untrusted);

    // A subkey signs. Then its primary key expires, is renewed, and is revoked.
    let past = "--faked-system-time 20200101T000000";
    gpg(&format!("{past} --quick-generate-key primary@example.com ed25519 cert never"));
    let listed = gpg("--list-keys --with-colons primary@example.com");
    let fingerprint = listed.lines().find_map(|line| line.strip_prefix("fpr")).unwrap().trim_matches(':');
    gpg(&format!("--quick-add-key {fingerprint} ed25519 sign never"));
    git("commit -q --allow-empty -m Signed -Sprimary@example.com");
    assert_eq!(head(&keys("primary")), "verified");
    gpg(&format!("--faked-system-time 20210101T000000 --quick-set-expire {fingerprint} 1d"));
    assert_has(&head(&keys("primary")), untrusted);
    gpg(&format!("--quick-set-expire {fingerprint} 1y"));
    assert_eq!(head(&keys("primary")), "verified");
    sandbox.write(
        "revocation",
        &sandbox.read(&format!(".gnupg/openpgp-revocs.d/{fingerprint}.rev")).replace(":-----BEGIN", "-----BEGIN"),
    );
    gpg("--import revocation");
    assert_has(&head(&keys("primary")), untrusted);

    stdout(sandbox.command("ssh-keygen -q -t ed25519 -f key -N").arg(""));
    git(&format!("-c gpg.format=ssh commit -q --allow-empty -m Signed -S{}", sandbox.path("key").display()));
    assert_eq!(head(&sandbox.read("key.pub")), "verified");
    assert_has(&head(&keys("ed25519")), untrusted);

    git("tag -m Signed -u ed25519@example.com v1");
    git("update-ref refs/tags/v2 refs/tags/v1");
    let tag = |name: &str, keys: &str, mode| pull(GitReference::Tag(name.into()), keys, mode);
    assert_eq!(tag("v1", &keys("ed25519"), GitVerification::Tag), "verified");
    assert_has(&tag("v1", &keys("rsa2048"), GitVerification::Tag), untrusted);
    assert_has(&tag("v1", &keys("ed25519"), GitVerification::TagAndHead), untrusted);
    assert_has(&tag("v2", &keys("ed25519"), GitVerification::Tag), "is not signed");
    assert_has(&pull(GitReference::Head, &keys("ed25519"), GitVerification::Tag), "names no tag");
}
