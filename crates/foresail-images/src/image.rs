//! One image, and the scalars that spell it.

use std::sync::Arc;

use foresail_engine::{Code, Diagnostic, Severity};
use foresail_kube::ObjectId;
use foresail_yaml::{Node, Origin, Path};

use crate::policy::Policy;
use crate::reference::Reference;
use crate::scalar::text_of;

/// An image that a repository names. Whatever in it depends on a secret is masked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Image {
    /// The cluster's entry folder.
    pub cluster: String,
    /// The namespace of its release; without one, of its Kustomization or its `ImagePolicy`.
    pub namespace: String,
    /// The HelmRelease's name; empty if there is none.
    pub release: String,
    /// What annotations call it: `chart-image` at the top of the values, else the keys that lead to it.
    pub name: String,
    /// Its repository, with the registry.
    pub repository: String,
    /// Its tag, as typed.
    pub tag: String,
    /// The digest that it is pinned to; empty if there is none.
    pub digest: String,
    /// Where in the values its tag is, or else its repository; none if it comes from no value.
    pub path: Option<Path>,
    /// The line that sets that.
    pub origin: Option<Origin>,
    /// Whether it is meant to be updated.
    pub automated: bool,
    /// The newest tag that its filter allows, once that has been looked up.
    pub latest: Option<String>,
    /// None if it is malformed.
    pub(crate) policy: Option<Arc<Policy>>,
    /// The scalars that an update must edit. None if its tag is not written in the repository.
    pub(crate) slots: Vec<Slot>,
    /// The release or Kustomization that applies it; none for a marker that nothing does.
    pub(crate) owner: Option<ObjectId>,
    /// The tag that pods get, which a template or a post-renderer may have changed.
    pub(crate) rendered_tag: Option<String>,
    pub(crate) is_secret: bool,
    /// Whether `latest` is proved to be newer than `tag`.
    pub(crate) is_behind: bool,
}

/// A scalar, or the end of one, that holds a tag or a digest.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot {
    pub origin: Origin,
    pub part: Part,
    /// The text that stands there.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    /// A whole scalar: `1.2`, or `1.2@sha256:…`.
    Tag,
    /// The end of a reference: `:1.2`, or `:1.2@sha256:…`.
    Suffix,
    /// A whole scalar: `sha256:…`, or its digits alone.
    Digest,
    /// A whole scalar: the repository, which no update changes.
    Name,
}

impl Slot {
    pub(crate) fn of(node: &Node, part: Part) -> Option<Self> {
        let written = text_of(node);
        let text = if part == Part::Suffix { Reference::parse_written(&written)?.suffix() } else { written };
        (!text.is_empty()).then_some(Self { origin: node.origin.clone()?, part, text })
    }

    /// Its text for another tag, whose digest is known if the image is pinned.
    pub(crate) fn text_for(&self, tag: &str, digest: &str) -> String {
        let pin = if self.text.contains('@') { format!("@{digest}") } else { String::new() };
        match self.part {
            Part::Name => self.text.clone(),
            Part::Tag => format!("{tag}{pin}"),
            Part::Suffix => format!(":{tag}{pin}"),
            Part::Digest if self.text.contains(':') => digest.to_owned(),
            Part::Digest => digest.rsplit(':').next().unwrap_or_default().to_owned(),
        }
    }
}

impl Image {
    pub(crate) fn new(name: String, reference: Reference) -> Self {
        let Reference { repository, tag, digest } = reference;
        Self {
            cluster: String::new(),
            namespace: String::new(),
            release: String::new(),
            name,
            repository,
            tag,
            digest,
            path: None,
            origin: None,
            automated: false,
            latest: None,
            policy: Some(Arc::new(Policy::same_shape())),
            slots: Vec::new(),
            owner: None,
            rendered_tag: None,
            is_secret: false,
            is_behind: false,
        }
    }

    /// Which tags it may have, such as `semver:~2.60`; empty if that is malformed.
    pub fn filter(&self) -> &str {
        self.policy.as_ref().map_or("", |policy| &policy.text)
    }

    pub(crate) fn identity(&self) -> [&str; 4] {
        [&self.cluster, &self.namespace, &self.release, &self.name]
    }

    pub(crate) fn shares_a_line_with(&self, other: &Self) -> bool {
        self.slots.iter().any(|own| other.slots.iter().any(|slot| slot.origin == own.origin))
    }

    pub(crate) fn problem(&self, severity: Severity, code: Code, message: String) -> Diagnostic {
        let mut diagnostic = Diagnostic::new(severity, code, message).at_origin(self.origin.clone());
        diagnostic.chain.push(self.cluster.clone());
        if !self.release.is_empty() {
            diagnostic.chain.push(format!("HelmRelease {}/{}", self.namespace, self.release));
        }
        diagnostic.sensitive = self.is_secret;
        diagnostic
    }
}
