//! image-reflector-controller's `ImagePolicy` and `ImageRepository`.

use foresail_kube::ObjectId;
use foresail_kube::field::text;
use foresail_yaml::Node;

use crate::Object;
use crate::view::view;

view! {
    /// An `ImagePolicy`, which picks the latest of a repository's tags.
    ImagePolicy
}

view! {
    /// An `ImageRepository`, which lists an image's tags.
    ImageRepository
}

/// How tags are ordered.
#[derive(Debug, Clone, Copy)]
pub enum ImagePolicyChoice<'a> {
    /// As versions, within this range.
    Semver(&'a Node),
    /// As text.
    Alphabetical(SortOrder),
    /// As numbers.
    Numerical(SortOrder),
    /// By a policy of this name, which Flux doesn't have.
    Unknown(&'a str),
}

/// The order of which the last tag is the latest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SortOrder {
    /// `asc`, the default.
    Ascending,
    /// `desc`.
    Descending,
}

impl<'a> ImagePolicy<'a> {
    /// What it has in common with other kinds.
    pub fn object(self) -> Object<'a> {
        Object(self.0)
    }

    /// The `ImageRepository` whose tags it picks from.
    pub fn image_repository_ref(self) -> ObjectId {
        ObjectId::referenced(&self.object().spec()["imageRepositoryRef"], self.object().namespace())
    }

    /// None if it has no `policy`.
    pub fn policy(self) -> Option<ImagePolicyChoice<'a>> {
        let (name, settings) = self.object().spec()["policy"].entries().next()?;
        let order = if text(&settings["order"]) == Some("desc") { SortOrder::Descending } else { SortOrder::Ascending };
        Some(match name.as_str() {
            "semver" => ImagePolicyChoice::Semver(&settings["range"]),
            "alphabetical" => ImagePolicyChoice::Alphabetical(order),
            "numerical" => ImagePolicyChoice::Numerical(order),
            other => ImagePolicyChoice::Unknown(other),
        })
    }

    /// `filterTags.pattern` as written: what a tag must match.
    pub fn pattern_node(self) -> &'a Node {
        &self.object().spec()["filterTags"]["pattern"]
    }

    /// `filterTags.extract` as written: the part of a tag that is compared.
    pub fn extract_node(self) -> &'a Node {
        &self.object().spec()["filterTags"]["extract"]
    }
}

impl<'a> ImageRepository<'a> {
    /// `image` as written. Its credentials are read as a [`Source`](crate::Source)'s.
    pub fn image_node(self) -> &'a Node {
        &Object(self.0).spec()["image"]
    }

    /// Patterns of tags to leave out.
    pub fn exclusion_list(self) -> &'a [Node] {
        Object(self.0).spec()["exclusionList"].items()
    }
}
