//! The contract between the engine, which needs a source's files, and whatever downloads them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use foresail_tree::Tree;

use crate::TagFilter;

/// In the artifact of [`Location::Tags`], the file that has a line `TAG DIGEST` for each.
pub const TAGS_FILE: &str = "tags";

/// The media type of the layer that holds a chart.
pub const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

/// Gets charts and artifacts that are not in the repository.
pub trait Fetcher: Send + Sync {
    /// Starts getting `request` and returns at once. `done` is called exactly once, on any thread.
    fn fetch(&self, request: Request, done: Box<dyn FnOnce(Result<Artifact, FetchError>) + Send>);

    /// Says that a request with a secret in its address may follow, so that none is logged from now on.
    fn withhold_addresses(&self) {}
}

/// Gets nothing, so that whatever needs a download is skipped.
#[derive(Debug, Clone, Copy)]
pub struct Offline;

impl Fetcher for Offline {
    fn fetch(&self, _: Request, done: Box<dyn FnOnce(Result<Artifact, FetchError>) + Send>) {
        done(Err(FetchError::Offline));
    }
}

/// One thing to get.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Request {
    /// Where it is.
    pub location: Location,
    /// What the source object says about getting in.
    pub access: Access,
}

/// Where something is, with the fields of the Flux source that says so.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Location {
    /// A chart of a Helm repository. The artifact's root is the chart's folder.
    Chart {
        /// The repository: `http(s)://`, with an index, or `oci://`.
        url: String,
        /// The chart's name.
        name: String,
        /// A version or a range.
        version: String,
    },
    /// An `OCIRepository`. The artifact is the layer, unpacked: a chart's has the chart's folder at its root.
    Oci {
        /// The `oci://` address.
        url: String,
        /// Which manifest.
        reference: OciReference,
        /// `layerSelector.mediaType`.
        layer_media_type: Option<String>,
    },
    /// Tags of a registry's repository. The artifact has the one file [`TAGS_FILE`].
    Tags {
        /// The `oci://` address.
        url: String,
        /// Which tags, and in what order.
        filter: TagFilter,
    },
    /// A commit of a git repository.
    Git {
        /// Its address.
        url: String,
        /// Which commit.
        reference: GitReference,
        /// Whether submodules are filled in.
        recurse_submodules: bool,
    },
    /// The objects of a bucket, at the paths that their keys spell.
    Bucket {
        /// The storage service, with its scheme.
        url: String,
        /// The bucket's name, or the container's.
        name: String,
        /// Its region, where the service has any.
        region: Option<String>,
        /// What the keys start with.
        prefix: Option<String>,
    },
    /// One file over HTTP(S). The artifact holds it alone, under any name.
    File {
        /// Its address.
        url: String,
    },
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

impl Location {
    /// Its address.
    pub fn url(&self) -> &str {
        let (Self::Chart { url, .. }
        | Self::Oci { url, .. }
        | Self::Git { url, .. }
        | Self::Tags { url, .. }
        | Self::Bucket { url, .. }
        | Self::File { url }) = self;
        url
    }

    /// Whether it names one artifact for good. A registry's tag can be pushed again, and Flux then follows it.
    pub fn is_pinned(&self) -> bool {
        match self {
            Self::Chart { url, version, .. } => {
                !url.starts_with("oci://")
                    && foresail_compat::Version::parse_complete(version.trim_start_matches('v')).is_ok()
            }
            Self::Oci { reference, .. } => matches!(reference, OciReference::Digest(_)),
            Self::Git { reference, .. } => matches!(reference, GitReference::Commit { .. }),
            Self::Tags { .. } | Self::Bucket { .. } | Self::File { .. } => false,
        }
    }
}

/// What a source object says about getting in.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// The Secret that `secretRef` names, where it is known.
    pub secret: Option<SecretData>,
    /// The Secret that `certSecretRef` names, where it is known.
    pub cert_secret: Option<SecretData>,
    /// `insecure`: a registry that speaks plain HTTP.
    pub insecure: bool,
    /// `passCredentials`: a Helm repository's credentials also go to the hosts that its index names.
    pub pass_credentials: bool,
    /// The Secret that `proxySecretRef` names, where it is known.
    pub proxy_secret: Option<SecretData>,
    /// Whose login is used where no Secret gives one.
    pub provider: Provider,
    /// The signature without which nothing is handed out.
    pub verification: Option<Verification>,
    /// Whether a chart's archive may differ from the digest in its repository's index, as it may for Flux.
    pub ignores_index_digests: bool,
}

/// A source's `provider`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant is Flux's provider of that name")]
pub enum Provider {
    #[default]
    Generic,
    Aws,
    Azure,
    Gcp,
    GitHub,
}

/// Who must have signed a source.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Verification {
    /// Public keys, of which one is enough: cosign's for a registry, and OpenPGP's or SSH's for git.
    pub keys: SecretData,
    /// What must be signed in git.
    pub mode: GitVerification,
}

/// A GitRepository's `verify.mode`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum GitVerification {
    /// The commit.
    Head,
    /// The tag that leads to it.
    Tag,
    /// Both.
    TagAndHead,
}

/// Has the data key of a SOPS file decrypted by the service that holds its master key.
pub trait KeyServices: Send + Sync {
    /// Blocks until it has the key. `secret` is the one that `decryption.secretRef` names.
    fn decrypt(&self, key: &WrappedKey, secret: &SecretData) -> Result<Vec<u8>, FetchError>;
}

/// A data key, encrypted by a service.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum WrappedKey {
    /// By a transit engine of Vault or OpenBao.
    Vault {
        /// The server.
        address: String,
        /// Where the engine is mounted.
        engine_path: String,
        /// The master key's name.
        key_name: String,
        /// `vault:v1:…`.
        ciphertext: String,
    },
    /// By AWS KMS.
    AwsKms {
        /// The master key.
        arn: String,
        /// A role to assume first.
        role: Option<String>,
        /// The encryption context.
        context: BTreeMap<String, String>,
        /// In base64.
        ciphertext: String,
    },
}

/// The decoded keys of a Secret. It prints none of its values.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct SecretData(BTreeMap<String, Vec<u8>>);

impl SecretData {
    /// The value of `key`.
    pub fn expose(&self, key: &str) -> Option<&[u8]> {
        self.0.get(key).map(Vec::as_slice)
    }

    /// Its keys.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

impl FromIterator<(String, Vec<u8>)> for SecretData {
    fn from_iter<I: IntoIterator<Item = (String, Vec<u8>)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl fmt::Debug for SecretData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// What was got.
#[derive(Clone)]
pub struct Artifact {
    /// Its files, with no ignore rule applied.
    pub tree: Arc<dyn Tree>,
    /// Which revision they are.
    pub revision: Revision,
}

/// The revision of a source.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Revision {
    /// The branch, tag or chart version that led here, if any.
    pub name: Option<String>,
    /// `sha1:<commit>` for git; `sha256:<hex>` of an OCI manifest, a chart's archive or a file.
    pub digest: String,
    /// A commit's time, in seconds since 1970.
    pub time: Option<i64>,
}

impl Revision {
    /// The digest without its algorithm.
    pub fn hash(&self) -> &str {
        self.digest.rsplit(':').next().unwrap_or_default()
    }
}

/// As Flux writes it: `main@sha1:<commit>`.
impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{name}@{}", self.digest),
            None => f.write_str(&self.digest),
        }
    }
}

/// Why something could not be got. The text holds no credential.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FetchError {
    /// It would need the network, which is turned off. What needs it is skipped.
    #[error("it is not in the cache, and the network is turned off")]
    Offline,
    /// It was tried, or refused. What needs it fails.
    #[error("{0}")]
    Failed(String),
    /// Its server gave no answer, or said that it can't answer now. What needs it fails, through no fault of its own.
    #[error("{0}")]
    Unreachable(String),
}

impl FetchError {
    /// The same kind of failure, with `place` before its text.
    #[must_use]
    pub fn within(self, place: &str) -> Self {
        match self {
            Self::Offline => Self::Offline,
            Self::Failed(cause) => Self::Failed(format!("{place}: {cause}")),
            Self::Unreachable(cause) => Self::Unreachable(format!("{place}: {cause}")),
        }
    }
}
