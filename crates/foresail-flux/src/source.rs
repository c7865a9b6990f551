//! source-controller's `GitRepository`, `OCIRepository`, `HelmRepository` and `Bucket`.

use foresail_kube::ObjectId;
use foresail_kube::field::{is_true, text};
use foresail_yaml::Node;

use crate::fetch::{GitReference, GitVerification, Location, OciReference, Provider};
use crate::reference::included_repository;
use crate::view::{present, view};
use crate::{Kind, Object, ObjectKey};

view! {
    /// A source of any kind. A field that its kind lacks reads as absent.
    Source
}

/// An entry of a `GitRepository`'s `include`.
#[derive(Debug, Clone, Copy)]
pub struct Include<'a> {
    node: &'a Node,
    namespace: &'a str,
}

impl<'a> Source<'a> {
    /// What it has in common with other kinds.
    pub fn object(self) -> Object<'a> {
        Object(self.0)
    }

    fn field(self, name: &str) -> &'a Node {
        &self.object().spec()[name]
    }

    /// Its address.
    pub fn url(self) -> Option<&'a str> {
        text(self.url_node())
    }

    /// `url` as written, or a `Bucket`'s `endpoint`.
    pub fn url_node(self) -> &'a Node {
        if self.field("url").is_null() { self.field("endpoint") } else { self.field("url") }
    }

    /// `ref` as written.
    pub fn ref_node(self) -> &'a Node {
        self.field("ref")
    }

    fn pin(self, name: &str) -> Option<String> {
        text(&self.ref_node()[name]).map(str::to_owned)
    }

    /// What a `GitRepository` checks out: the first that is set, in the order of Flux's code, which ranks `tag`
    /// above `semver`.
    pub fn git_reference(self) -> GitReference {
        let commit = self.pin("commit").map(|hash| GitReference::Commit { hash, branch: self.pin("branch") });
        commit
            .or_else(|| self.pin("name").map(GitReference::Name))
            .or_else(|| self.pin("tag").map(GitReference::Tag))
            .or_else(|| self.pin("semver").map(GitReference::Semver))
            .unwrap_or_else(|| GitReference::Branch(self.pin("branch").unwrap_or_else(|| "master".to_owned())))
    }

    /// The branch that `ref` names, by `name` or by `branch`.
    pub fn branch(self) -> Option<&'a str> {
        match text(&self.ref_node()["name"]) {
            Some(name) => name.strip_prefix("refs/heads/"),
            None => text(&self.ref_node()["branch"]),
        }
    }

    /// What an `OCIRepository` pulls.
    pub fn oci_reference(self) -> OciReference {
        let semver =
            || self.pin("semver").map(|range| OciReference::Semver { range, filter: self.pin("semverFilter") });
        let pinned = self.pin("digest").map(OciReference::Digest).or_else(semver);
        pinned.unwrap_or_else(|| OciReference::Tag(self.pin("tag").unwrap_or_else(|| "latest".to_owned())))
    }

    /// The field of an `OCIRepository`'s `ref` that tells a person the most about its version.
    pub fn oci_version_node(self) -> Option<&'a Node> {
        ["semver", "tag", "digest"].iter().find_map(|field| self.ref_node().get(field))
    }

    /// The field of an `OCIRepository`'s `ref` that [`Self::oci_reference`] goes by.
    pub fn oci_reference_node(self) -> Option<&'a Node> {
        ["digest", "semver", "tag"].iter().find_map(|field| self.ref_node().get(field))
    }

    /// The media type of the layer that an `OCIRepository` takes. By default it takes the first.
    pub fn layer_media_type(self) -> Option<&'a str> {
        text(&self.field("layerSelector")["mediaType"])
    }

    /// Patterns of files to leave out. If it is set, even to nothing, Flux's own patterns don't apply.
    pub fn ignore(self) -> Option<&'a str> {
        self.field("ignore").as_str()
    }

    /// Whether a `GitRepository` checks out its submodules.
    pub fn recurse_submodules(self) -> bool {
        is_true(self.field("recurseSubmodules"))
    }

    /// The only folders that a `GitRepository` checks out, if it lists any.
    pub fn sparse_checkout(self) -> impl Iterator<Item = &'a str> {
        self.field("sparseCheckout").items().iter().filter_map(text)
    }

    /// The other repositories whose files a `GitRepository` takes in.
    pub fn includes(self) -> impl Iterator<Item = Include<'a>> {
        let namespace = self.object().namespace();
        self.field("include").items().iter().map(move |node| Include { node, namespace })
    }

    /// The Secret with its credentials.
    pub fn secret_ref(self) -> Option<ObjectKey> {
        self.secret("secretRef")
    }

    /// The Secret with its TLS certificates.
    pub fn cert_secret_ref(self) -> Option<ObjectKey> {
        self.secret("certSecretRef")
    }

    /// The Secret with the address of its proxy.
    pub fn proxy_secret_ref(self) -> Option<ObjectKey> {
        self.secret("proxySecretRef")
    }

    /// Where its files are, if it is of this `kind` and at `url`. None for a kind whose files can't be had.
    pub fn location(self, kind: Kind, url: &str) -> Option<Location> {
        let url = url.to_owned();
        match kind {
            Kind::GitRepository => Some(Location::Git {
                url,
                reference: self.git_reference(),
                recurse_submodules: self.recurse_submodules(),
            }),
            Kind::OCIRepository => {
                let layer_media_type = self.layer_media_type().map(str::to_owned);
                Some(Location::Oci { url, reference: self.oci_reference(), layer_media_type })
            }
            Kind::Bucket => Some(self.bucket(&url)),
            _ => None,
        }
    }

    /// Where a `Bucket`'s objects are, if its service is at `endpoint`. Flux asks Google's, whatever that says.
    fn bucket(self, endpoint: &str) -> Location {
        let field = |name| text(self.field(name)).map(str::to_owned);
        let url = match self.provider() {
            Provider::Gcp => "https://storage.googleapis.com".to_owned(),
            _ if endpoint.contains("://") => endpoint.to_owned(),
            _ if self.insecure() => format!("http://{endpoint}"),
            _ => format!("https://{endpoint}"),
        };
        Location::Bucket {
            url,
            name: field("bucketName").unwrap_or_default(),
            region: field("region"),
            prefix: field("prefix"),
        }
    }

    fn secret(self, field: &str) -> Option<ObjectKey> {
        let name = text(&self.field(field)["name"])?;
        Some(ObjectKey::new(Kind::Secret, ObjectId::new(self.object().namespace(), name)))
    }

    /// Whether a registry may be reached over plain HTTP.
    pub fn insecure(self) -> bool {
        is_true(self.field("insecure"))
    }

    /// Whether a `HelmRepository`'s credentials go to other hosts that its index names.
    pub fn pass_credentials(self) -> bool {
        is_true(self.field("passCredentials"))
    }

    /// Whose login it uses. An input provider says so by its `type`.
    pub fn provider(self) -> Provider {
        match text(self.field("provider")).or(text(self.field("type"))) {
            Some("aws" | "ECRArtifactTag") => Provider::Aws,
            Some("azure" | "ACRArtifactTag") => Provider::Azure,
            Some("gcp" | "GARArtifactTag") => Provider::Gcp,
            Some("github") => Provider::GitHub,
            _ => Provider::Generic,
        }
    }

    /// Whether a `Bucket` gets its keys from a token service that it names.
    pub fn uses_token_service(self) -> bool {
        present(self.field("sts")).is_some()
    }

    /// How its signature is checked, if it is.
    pub fn verify(self) -> Option<Verify<'a>> {
        Verify::of(self.object().spec(), self.object().namespace())
    }
}

/// The `verify` of a source or a chart.
#[derive(Debug, Clone, Copy)]
pub struct Verify<'a> {
    node: &'a Node,
    namespace: &'a str,
}

impl<'a> Verify<'a> {
    pub(crate) fn of(spec: &'a Node, namespace: &'a str) -> Option<Self> {
        present(&spec["verify"]).map(|node| Self { node, namespace })
    }

    /// The node that it views.
    pub fn node(self) -> &'a Node {
        self.node
    }

    /// The Secret with the public keys. None if the check is by certificates: Notation's, or cosign's keyless one.
    pub fn keys(self) -> Option<ObjectKey> {
        let name =
            text(&self.node["secretRef"]["name"]).filter(|_| text(&self.node["provider"]) != Some("notation"))?;
        Some(ObjectKey::new(Kind::Secret, ObjectId::new(self.namespace, name)))
    }

    /// What must be signed in git.
    pub fn mode(self) -> GitVerification {
        match text(&self.node["mode"]) {
            Some("Tag") => GitVerification::Tag,
            Some("TagAndHEAD") => GitVerification::TagAndHead,
            _ => GitVerification::Head,
        }
    }
}

impl<'a> Include<'a> {
    /// The node that it views.
    pub fn node(self) -> &'a Node {
        self.node
    }

    /// The `GitRepository` that is taken in.
    pub fn repository(self) -> ObjectKey {
        included_repository(self.node, self.namespace)
    }

    /// The folder of that repository; by default its root.
    pub fn from_path(self) -> &'a str {
        text(&self.node["fromPath"]).unwrap_or_default()
    }

    /// Where it goes; by default a folder with that repository's name.
    pub fn to_path(self) -> &'a str {
        text(&self.node["toPath"]).or(text(&self.node["repository"]["name"])).unwrap_or_default()
    }
}
