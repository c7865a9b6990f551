//! The images that rendered resources name, by which a real image is told from a look-alike.

use std::collections::BTreeMap;

use foresail_yaml::{Node, Origin};

use crate::reference::Reference;

const CONTAINER_LISTS: [&str; 3] = ["containers", "initContainers", "ephemeralContainers"];

/// What a release's or a Kustomization's resources say about images.
#[derive(Debug, Default)]
pub struct Rendered {
    pub(crate) containers: BTreeMap<Reference, Container>,
    /// References anywhere else: arguments, settings, custom resources.
    pub(crate) mentions: BTreeMap<Reference, Container>,
}

#[derive(Debug, Default)]
pub(crate) struct Container {
    pub name: String,
    pub origin: Option<Origin>,
    pub is_secret: bool,
}

impl Rendered {
    /// Reads `resources`.
    pub fn of<'a>(resources: impl IntoIterator<Item = &'a Node>) -> Self {
        let mut rendered = Self::default();
        for resource in resources
            .into_iter()
            .filter(|object| !matches!(object["kind"].as_str(), Some("CustomResourceDefinition" | "HelmRelease")))
        {
            let is_data = matches!(resource["kind"].as_str(), Some("ConfigMap" | "Secret"));
            rendered.visit(resource, resource, is_data, false);
        }
        rendered
    }

    fn visit(&mut self, node: &Node, resource: &Node, is_data: bool, is_hidden: bool) {
        let is_hidden = is_hidden || node.mask().is_some();
        let words = node
            .as_str()
            .filter(|text| text.contains([':', '/']))
            .into_iter()
            .flat_map(|text| text.split(|c: char| c.is_whitespace() || "=,\"'".contains(c)));
        // In free text, `a:b` is too common to mean an image.
        for reference in words.filter_map(Reference::parse).filter(|found| !is_data || found.repository.contains('/')) {
            self.mentions.entry(reference).or_default().is_secret |= is_hidden;
        }
        node.items().iter().for_each(|item| self.visit(item, resource, is_data, is_hidden));
        for (key, child) in node.entries() {
            for container in child.items().iter().filter(|_| CONTAINER_LISTS.contains(&key.as_str())) {
                let image = &container["image"];
                let Some(reference) = image.as_str().and_then(Reference::parse) else { continue };
                let is_covered = is_hidden || child.mask().or(container.mask()).is_some();
                let known = self.containers.entry(reference).or_insert_with(|| Container {
                    name: container["name"]
                        .mask()
                        .or(container["name"].as_str())
                        .filter(|_| !is_covered)
                        .unwrap_or_default()
                        .to_owned(),
                    origin: image.origin.clone().or(resource.origin.clone()),
                    is_secret: false,
                });
                known.is_secret |= is_covered || image.has_secrets();
            }
            self.visit(child, resource, is_data, is_hidden);
        }
    }
}
