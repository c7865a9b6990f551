//! Which images move, and the files with those edits made.

use std::collections::BTreeMap;
use std::sync::Arc;

use foresail_engine::{Code, Diagnostic, Severity};
use foresail_kube::ObjectId;
use foresail_yaml::Origin;

use crate::image::Part;
use crate::{Image, Inventory, Registry, edit};

/// An image, and the newer tag that it is to have.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Update {
    /// The image as it is.
    pub image: Image,
    /// Its new tag.
    pub tag: String,
    /// That tag's digest, if the image is pinned to one.
    digest: String,
    /// All tags of its repository.
    listed: Arc<[String]>,
}

impl Update {
    /// Why it must not be made, judged by `after`, the images of the edited repository.
    pub fn fault_in(&self, after: &Inventory) -> Option<String> {
        let is_it = |image: &&Image| {
            image.identity() == self.image.identity()
                && image.repository == self.image.repository
                && image.path == self.image.path
                && image.tag == self.tag
                && self.digest.ends_with(&image.digest)
        };
        let no_effect = || Some("editing this line would not give the release that tag".to_owned());
        let Some(edited) = after.images.iter().find(is_it) else { return no_effect() };
        match (&self.image.rendered_tag, &edited.rendered_tag) {
            (None, _) => None,
            (_, Some(new)) if *new == self.tag => None,
            (Some(old), Some(new)) if old != new => (!self.listed.contains(new))
                .then(|| format!("the chart would make `{new}` of it, which the registry lacks")),
            _ => no_effect(),
        }
    }

    /// The warning that it is left as it is, for `reason`.
    pub fn refusal(&self, reason: &str) -> Diagnostic {
        let Image { repository, tag, .. } = &self.image;
        self.image.problem(
            Severity::Warning,
            Code::ImageNotUpdated,
            format!("`{repository}` stays at `{tag}` and doesn't move to `{}`: {reason}", self.tag),
        )
    }
}

impl Inventory {
    /// What renders here and no longer does in `after`, as a reason to refuse an update. A marked variable can
    /// break a release that names no image at all.
    pub fn loss_in(&self, after: &Self) -> Option<String> {
        let (cluster, lost) = self.rendered.difference(&after.rendered).next()?;
        Some(format!("{lost} in {cluster} would no longer render"))
    }

    /// The automated images that are behind, once they have been looked up. What must stay is added to the diagnostics.
    pub fn updates(&mut self, registry: &dyn Registry) -> Vec<Update> {
        let target = |image: &Image| image.latest.clone().filter(|_| image.automated && image.is_behind);
        let mut updates = Vec::new();
        for image in self.images.iter().filter(|image| image.automated) {
            if image.is_secret {
                self.diagnostics.push(image.problem(
                    Severity::Warning,
                    Code::ImageNotUpdated,
                    format!("image `{}` comes from a Secret, and is left as it is", image.name),
                ));
            }
            let Some(tag) = target(image) else { continue };
            let mut sharers =
                self.images.iter().chain(&self.bystanders).filter(|other| other.shares_a_line_with(image));
            let mut update = Update {
                image: image.clone(),
                tag,
                digest: String::new(),
                listed: registry.tags(&image.repository).unwrap_or_default(),
            };
            let is_pin_editable = image.slots.iter().any(|slot| slot.part == Part::Digest || slot.text.contains('@'));
            let obstacle = match sharers.find(|other| target(other).as_ref() != Some(&update.tag)) {
                _ if image.slots.is_empty() => Some("its tag is not among the release's own values".to_owned()),
                Some(other) => Some(format!(
                    "this line also feeds {} in {}, whose policy disagrees",
                    other.owner.as_ref().map_or(other.name.clone(), ObjectId::to_string),
                    other.cluster
                )),
                None if image.digest.is_empty() => None,
                None if !is_pin_editable => Some("the chart pins it to a digest".to_owned()),
                None => match registry.digest(&image.repository, &update.tag) {
                    Ok(Some(digest)) if digest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b':') => {
                        update.digest = digest;
                        None
                    }
                    Ok(_) => Some("the registry gives no digest for it".to_owned()),
                    Err(cause) => Some(format!("its digest can't be read: {cause}")),
                },
            };
            match obstacle {
                Some(reason) => self.diagnostics.push(update.refusal(&reason)),
                None => updates.push(update),
            }
        }
        updates
    }
}

/// The files that change, by name, with their new text. `read` gives a file's text if it may be edited.
///
/// An update that can't be made is taken out of `updates`, and explained in `problems`.
pub fn apply(
    updates: &mut Vec<Update>,
    read: impl Fn(&str) -> Option<String>,
    problems: &mut Vec<Diagnostic>,
) -> BTreeMap<String, String> {
    let mut files: BTreeMap<String, Option<String>> = BTreeMap::new();
    let mut edits = BTreeMap::<Origin, _>::new();
    updates.retain(|update| {
        let locate = |slot: &crate::image::Slot| {
            let text = files.entry(slot.origin.file.name().to_owned()).or_insert_with_key(|name| read(name));
            let text = text.as_deref().ok_or("it is set outside this repository, or in a file that isn't UTF-8")?;
            let found = edit::replacement(text, slot, &slot.text_for(&update.tag, &update.digest));
            Ok((
                slot.origin.clone(),
                found.ok_or("it comes from a variable or a template, and is not written on this line")?,
            ))
        };
        let located: Result<Vec<_>, &str> = update.image.slots.iter().map(locate).collect();
        located.map(|found| edits.extend(found)).map_err(|reason| problems.push(update.refusal(reason))).is_ok()
    });
    let mut changed = BTreeMap::new();
    // From the end, so that each range still holds.
    for (origin, (range, new)) in edits.into_iter().rev() {
        let text = changed
            .entry(origin.file.name().to_owned())
            .or_insert_with_key(|name| files[name].clone().unwrap_or_default());
        text.replace_range(range, &new);
    }
    changed
}
