//! The annotations that `buildMetadata` asks for.

use foresail_compat::clean_path;
use foresail_yaml::{Map, Node, helm};

use crate::RemoteRef;
use crate::error::Result;
use crate::resource::Resource;
use crate::resources::Resources;

pub(crate) const ORIGIN_ANNOTATION: &str = "config.kubernetes.io/origin";
pub(super) const TRANSFORMATIONS_ANNOTATION: &str = "alpha.config.kubernetes.io/transformations";

/// A file or a folder, from the root kustomization or within a remote repository.
#[derive(Clone, Default)]
pub(super) struct Place {
    path: String,
    repository: String,
    reference: String,
}

impl Place {
    pub(super) fn of(remote: &RemoteRef) -> Self {
        match remote {
            RemoteRef::File { url } => Self { path: url.clone(), ..Self::default() },
            RemoteRef::Git { url, reference, path, .. } => Self {
                path: path.as_str().into(),
                repository: url.clone(),
                reference: reference.clone().unwrap_or_default(),
            },
        }
    }

    /// Where `resource` was read from, by its annotation.
    pub(super) fn of_resource(resource: &Resource) -> Option<Self> {
        let origin = helm::parse(&resource.annotation(ORIGIN_ANNOTATION)?, None).ok()?;
        let text = |key| origin[key].as_str().unwrap_or_default().to_owned();
        Some(Self { path: text("path"), repository: text("repo"), reference: text("ref") })
    }

    pub(super) fn join(&self, path: &str) -> Self {
        Self { path: clean_path(&format!("./{}/{path}", self.path)), ..self.clone() }
    }

    /// The annotation for a resource in this file.
    pub(super) fn label(&self) -> String {
        lines(&[("path", &self.path), ("repo", &self.repository), ("ref", &self.reference)])
    }

    /// The annotation for what a generator or a transformer in this file did.
    pub(super) fn label_of(&self, kind: &str, name: &str, namespace: &str) -> String {
        let cause = lines(&[("apiVersion", "builtin"), ("kind", kind), ("name", name), ("namespace", namespace)]);
        let place = lines(&[("repo", &self.repository), ("ref", &self.reference), ("configuredIn", &self.path)]);
        format!("{place}configuredBy:\n{}", indented(&cause))
    }
}

/// A map of the fields that aren't empty, in this order.
fn lines(fields: &[(&str, &str)]) -> String {
    let line = |&(key, value): &(&str, &str)| helm::to_yaml_pretty(&Node::from(Map::from_iter([(key, value)])));
    fields.iter().filter(|(_, value)| !value.is_empty()).map(line).collect()
}

fn indented(text: &str) -> String {
    text.split_inclusive('\n').flat_map(|line| ["  ", line]).collect()
}

/// Notes on every resource that a transformer ran, whether or not it changed anything.
pub(super) fn note_transformer(label: Option<String>, resources: &mut Resources) -> Result<()> {
    let Some(label) = label else { return Ok(()) };
    let item = indented(&label).replacen(' ', "-", 1);
    let budget = resources.budget;
    resources.edit_all(|resource| {
        budget.write_bytes(label.len())?;
        resource.rewrite_annotations();
        if resource.annotation(ORIGIN_ANNOTATION).is_none() {
            resource.annotations_mut().insert(ORIGIN_ANNOTATION, label.as_str());
        } else {
            let earlier = resource.annotation(TRANSFORMATIONS_ANNOTATION).unwrap_or_default();
            resource.annotations_mut().insert(TRANSFORMATIONS_ANNOTATION, format!("{earlier}{item}"));
        }
        Ok(())
    })
}
