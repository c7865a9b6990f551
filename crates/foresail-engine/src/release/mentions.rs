//! What a chart's text spells, which tells without a render whether it is worth one.
//!
//! A template could assemble such a name from pieces. Only rendering everything finds that.

use foresail_helm::ChartFiles;
use foresail_yaml::Node;
use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::cache::Weigh;
use crate::nodes::each_text;

/// How deeply archives in `charts/` are looked into. A deeper one is taken to mention everything.
const MAX_ARCHIVE_DEPTH: usize = 8;

const SHORTEST_MENTION: usize = "fluxcd.io/".len();

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Mentions {
    /// It may render Flux's objects, and so lead to more of the repository.
    pub flux_api: bool,
    /// It may render a policy by which the API server refuses the objects of others.
    pub admission_policy: bool,
    /// A variable for the commit is in a `Chart.yaml` or a `values.yaml`.
    pub commit: bool,
}

impl Mentions {
    const ALL: Self = Self { flux_api: true, admission_policy: true, commit: false };

    pub(super) fn in_text(text: &[u8]) -> Self {
        let policies: [&[u8]; 3] =
            [b"ValidatingAdmissionPolicy", b"ValidatingPolicy", b"pod-security.kubernetes.io/enforce"];
        Self {
            flux_api: names_flux_api(text),
            admission_policy: policies.iter().any(|kind| memmem::find(text, kind).is_some()),
            commit: false,
        }
    }

    pub(super) fn in_values(values: &Node) -> Self {
        let mut found = Self::default();
        each_text(values, &mut |text, _| {
            if text.len() >= SHORTEST_MENTION {
                found = found.or(Self::in_text(text.as_bytes()));
            }
        });
        found
    }

    /// `name` starts at the chart's folder.
    pub(super) fn in_file(name: &str, content: &[u8]) -> Self {
        let is_descriptor = matches!(name.rsplit('/').next(), Some("Chart.yaml" | "values.yaml"));
        Self { commit: is_descriptor && names_commit(content), ..Self::in_nested_file(name, content, 0) }
    }

    pub(super) fn in_chart(files: &ChartFiles) -> Self {
        Self::in_nested_chart(files, 0)
    }

    fn in_nested_chart(files: &ChartFiles, depth: usize) -> Self {
        let read = files.iter().filter(|file| may_reach_output(&file.name));
        read.map(|file| Self::in_nested_file(&file.name, &file.content, depth)).fold(Self::default(), Self::or)
    }

    fn in_nested_file(name: &str, content: &[u8], depth: usize) -> Self {
        if !name.ends_with(".tgz") {
            Self::in_text(content)
        } else if depth == MAX_ARCHIVE_DEPTH {
            Self::ALL
        } else {
            ChartFiles::from_archive(content, name)
                .map(|files| Self::in_nested_chart(&files, depth + 1))
                .unwrap_or_default()
        }
    }

    #[must_use]
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            flux_api: self.flux_api || other.flux_api,
            admission_policy: self.admission_policy || other.admission_policy,
            commit: self.commit || other.commit,
        }
    }
}

impl Weigh for Mentions {
    fn weight(&self) -> usize {
        0
    }
}

/// The bulk of most charts is CRDs, schemas and prose, where no object hides.
pub(super) fn may_reach_output(name: &str) -> bool {
    let is_template = name.split('/').any(|folder| folder == "templates");
    is_template
        || !(name.split('/').any(|folder| folder == "crds")
            || name.ends_with(".md")
            || name.ends_with("values.schema.json"))
}

fn names_flux_api(text: &[u8]) -> bool {
    memmem::find_iter(text, b"fluxcd.").any(|at| {
        let rest = &text[at + "fluxcd.".len()..];
        let rest = rest.strip_prefix(b"controlplane.").unwrap_or(rest);
        // What follows a label's prefix is a word, and what follows a group is a version or a template.
        rest.strip_prefix(b"io/")
            .is_some_and(|after| after.first().is_none_or(|next| *next == b'v' || !next.is_ascii_alphabetic()))
    })
}

pub(super) fn names_commit(text: &[u8]) -> bool {
    memmem::find(text, b"${source.").is_some()
}
