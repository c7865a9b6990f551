//! source-watcher's `ArtifactGenerator`.

use foresail_kube::ObjectId;
use foresail_kube::field::text;
use foresail_yaml::Node;

use crate::view::view;
use crate::{Object, Reference};

view! {
    /// An `ArtifactGenerator`, which copies files of sources together into `ExternalArtifact`s .
    ArtifactGenerator
}

view! {
    /// An entry of a generator's `artifacts`.
    Artifact
}

view! {
    /// An entry of an artifact's `copy`.
    CopyOperation
}

/// How a file is copied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum CopyStrategy {
    /// It replaces what is there.
    Overwrite,
    /// It is merged into what is there, as Helm merges values.
    Merge,
    /// It is an archive, and is unpacked.
    Extract,
}

impl<'a> ArtifactGenerator<'a> {
    /// What it has in common with other kinds.
    pub fn object(self) -> Object<'a> {
        Object(self.0)
    }

    /// What it makes.
    pub fn artifacts(self) -> impl Iterator<Item = Artifact<'a>> {
        self.object().spec()["artifacts"].items().iter().map(Artifact)
    }

    /// Whether `artifact` may be among what it makes. With a `pathPattern`, only its source's folders can tell.
    pub fn may_make(self, artifact: &ObjectId) -> bool {
        let has_pattern = text(self.path_pattern_node()).is_some();
        self.artifacts().any(|made| {
            let start = made.name().split('{').next().unwrap_or_default();
            let end = made.name().rsplit('}').next().unwrap_or_default();
            let fits = has_pattern && artifact.name.starts_with(start) && artifact.name.ends_with(end);
            (fits || artifact.name == made.name())
                && artifact.namespace == made.namespace().unwrap_or(self.object().namespace())
        })
    }

    /// The source that it calls `alias`.
    pub fn source(self, alias: &str) -> Option<Reference<'a>> {
        let mut sources = self.object().spec()["sources"].items().iter();
        let found = sources.find(|source| source["alias"].as_str() == Some(alias))?;
        Some(Reference::new(found, self.object().namespace()))
    }

    /// `pathPattern` as written: `@alias/pattern`, for each match of which the artifacts are made.
    pub fn path_pattern_node(self) -> &'a Node {
        &self.object().spec()["pathPattern"]
    }
}

impl<'a> Artifact<'a> {
    /// The name of the `ExternalArtifact`.
    pub fn name(self) -> &'a str {
        text(&self.0["name"]).unwrap_or_default()
    }

    /// Its namespace, if that is not the generator's.
    pub fn namespace(self) -> Option<&'a str> {
        text(&self.0["namespace"])
    }

    /// What fills it, in order.
    pub fn copies(self) -> impl Iterator<Item = CopyOperation<'a>> {
        self.0["copy"].items().iter().map(CopyOperation)
    }

    /// `@alias` of the source whose revision it takes.
    pub fn revision_node(self) -> Option<&'a Node> {
        self.0.get("revision")
    }
}

impl<'a> CopyOperation<'a> {
    /// `from` as written: `@alias/pattern`.
    pub fn from_node(self) -> &'a Node {
        &self.0["from"]
    }

    /// The path in the artifact, without its `@artifact`.
    pub fn to(self) -> &'a str {
        text(&self.0["to"]).unwrap_or_default().trim_start_matches("@artifact")
    }

    /// Patterns of files to leave out.
    pub fn exclude(self) -> impl Iterator<Item = &'a str> {
        self.0["exclude"].items().iter().filter_map(text)
    }

    /// How each file is copied.
    pub fn strategy(self) -> CopyStrategy {
        match text(&self.0["strategy"]) {
            Some("Merge") => CopyStrategy::Merge,
            Some("Extract") => CopyStrategy::Extract,
            _ => CopyStrategy::Overwrite,
        }
    }
}
