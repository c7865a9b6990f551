//! source-controller's `GitRepository`, `OCIRepository`, `HelmRepository` and `Bucket`.

use foresail_kube::ObjectId;
use foresail_kube::field::{is_true, text};
use foresail_yaml::Node;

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

/// Which manifest of an OCI repository.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum OciReference {
    /// `sha256:…`.
    Digest(String),
    /// The highest tag in a range.
    Semver {
        /// The range.
        range: String,
        /// `semverFilter`: a regular expression that the tag must match.
        filter: Option<String>,
    },
    /// A tag.
    Tag(String),
}

/// Which commit of a git repository.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum GitReference {
    /// A commit by its hash.
    Commit {
        /// The hash.
        hash: String,
        /// The branch that holds it, if the source names one.
        branch: Option<String>,
    },
    /// A full name, such as `refs/heads/main`.
    Name(String),
    /// A tag.
    Tag(String),
    /// The highest tag in a range.
    Semver(String),
    /// A branch.
    Branch(String),
    /// A branch, a tag or a commit, whichever there is, as in kustomize's `?ref=`.
    Any(String),
    /// The remote's `HEAD`.
    Head,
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

    /// `url` as written.
    pub fn url_node(self) -> &'a Node {
        self.field("url")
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

    /// Whose login it uses: `generic`, or a cloud's.
    pub fn provider(self) -> &'a str {
        text(self.field("provider")).unwrap_or("generic")
    }

    /// How its signature is checked, if it is.
    pub fn verify_node(self) -> Option<&'a Node> {
        present(self.field("verify"))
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
