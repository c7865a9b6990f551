use foresail_compat::Regex;
use foresail_yaml::{Node, Text, Value};

use super::require_scalar;
use crate::config::{FieldSpecs, Missing};
use crate::error::{At, Result};
use crate::limits::Budget;
use crate::pattern::{compile, is_name, strip_name};
use crate::resources::Resources;
use crate::scalar::{replace, text_of};
use crate::setting::Setting;

/// An item of `images`.
struct Image<'a> {
    name: Text,
    /// The name is a regular expression, though few use that.
    regex: Option<Regex>,
    new_name: Text,
    new_tag: Text,
    tag_suffix: Text,
    digest: Text,
    /// The setting that a changed image points at.
    cause: &'a Node,
    budget: &'a Budget,
}

pub(crate) fn apply(entry: Setting, specs: &FieldSpecs, resources: &mut Resources) -> Result<()> {
    let image = Image::read(entry, resources.budget)?;
    resources.edit_all(|resource| {
        if resource.id.gvk.kind == "CustomResourceDefinition" {
            return Ok(());
        }
        // Most images are found on both routes, which is why kustomize adds a `tagSuffix` twice.
        image.update_containers(&mut resource.node)?;
        resource.visit_all(specs, Missing::Skip, &mut |field| image.update(field))
    })
}

impl<'a> Image<'a> {
    fn read(entry: Setting<'a>, budget: &'a Budget) -> Result<Self> {
        const FIELDS: [&str; 5] = ["newTag", "digest", "tagSuffix", "newName", "name"];
        entry.with_fields(&FIELDS)?;
        let text = |key| entry.get(key).text();
        let name = text("name")?;
        let expression = || format!("^{name}(:[a-zA-Z0-9_.{{}}-]*)?(@sha256:[a-zA-Z0-9_.{{}}-]*)?$");
        Ok(Self {
            regex: (!is_name(&name)).then(|| compile(&expression(), &name)).transpose().at(entry.node)?,
            name,
            new_name: text("newName")?,
            new_tag: text("newTag")?,
            tag_suffix: text("tagSuffix")?,
            digest: text("digest")?,
            cause: FIELDS.into_iter().map(|key| entry.get(key)).find(|field| field.is_set()).unwrap_or(entry).node,
            budget,
        })
    }

    fn matches(&self, image: &str) -> bool {
        if let Some(regex) = &self.regex {
            return regex.is_match(image);
        }
        let Some(rest) = strip_name(image, &self.name) else { return false };
        let is_word = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_.{}-".contains(c));
        let (tag, digest) = rest.split_once("@sha256:").unwrap_or((rest, ""));
        (tag.is_empty() || tag.strip_prefix(':').is_some_and(is_word)) && is_word(digest)
    }

    /// Updates the items of every `containers` and `initContainers` list, at any depth.
    fn update_containers(&self, node: &mut Node) -> Result<()> {
        match &mut node.value {
            Value::List(items) => items.make_mut().iter_mut().try_for_each(|item| self.update_containers(item)),
            Value::Map(map) => map.iter_mut().try_for_each(|(key, value)| {
                self.update_containers(value)?;
                let Some(containers) = value.as_list_mut().filter(|_| key == "containers" || key == "initContainers")
                else {
                    return Ok(());
                };
                containers
                    .make_mut()
                    .iter_mut()
                    .filter_map(|item| item.get_mut("image"))
                    .try_for_each(|image| self.update(image))
            }),
            _ => Ok(()),
        }
    }

    fn update(&self, field: &mut Node) -> Result<()> {
        require_scalar(field, "image")?;
        let old = text_of(field);
        if !self.matches(&old) {
            return Ok(());
        }
        let (name, tag, digest) = split(&old);
        let (tag, digest) = match (self.new_tag.as_str(), self.digest.as_str(), self.tag_suffix.as_str()) {
            ("", "", "") => (tag.into(), digest),
            ("", "", suffix) => (format!("{tag}{suffix}"), ""),
            (tag, digest, _) => (tag.into(), digest),
        };
        let mut new = if self.new_name.is_empty() { name.to_owned() } else { self.new_name.to_string() };
        for (separator, part) in [(':', tag.as_str()), ('@', digest)].into_iter().filter(|(_, part)| !part.is_empty()) {
            new.push(separator);
            new.push_str(part);
        }
        if new != old.as_str() {
            self.budget.write_bytes(new.len())?;
            let mut node = Node::from(new).with_origin(self.cause.origin.clone());
            if let Some(mask) = field.mask().or(self.cause.mask()) {
                node.set_mask(mask);
            }
            replace(field, node);
        }
        Ok(())
    }
}

/// The name, the tag and the digest. A colon before the first slash belongs to the registry's port.
fn split(image: &str) -> (&str, &str, &str) {
    let host = image.find('/').unwrap_or(0);
    let cut = |text: &'_ str, separator| {
        text[host..].find(separator).map_or((text.len(), text.len()), |at| (host + at, host + at + 1))
    };
    let (tagged_end, digest) = cut(image, '@');
    let (name_end, tag) = cut(&image[..tagged_end], ':');
    (&image[..name_end], &image[tag..tagged_end], &image[digest..])
}
