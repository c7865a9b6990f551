//! The images that a change adds, removes or replaces.

use std::collections::BTreeSet;

use foresail_compat::ImageReference;
use foresail_flux::Kind;
use foresail_kube::ResourceId;
use foresail_yaml::Node;

use crate::Image;
use crate::fields::Delta;
use crate::resources::{Changed, Object};
use crate::subject::Subject;

/// The keys under which pods and the common operators keep a whole reference.
const KEYS: [&str; 2] = ["image", "imageName"];

impl Image {
    /// The repository, if both sides have the same one, and what follows it on each.
    pub fn retagged(&self) -> Option<(&str, &str, &str)> {
        let (old, new) = self.old.as_deref().zip(self.new.as_deref())?;
        let repository = ImageReference::split(new).repository;
        let suffixes = [old, new].map(|image| image.strip_prefix(repository)?.strip_prefix([':', '@']));
        let is_same = ImageReference::split(old).repository == repository;
        Some((repository, suffixes[0]?, suffixes[1]?)).filter(|_| is_same)
    }
}

pub(crate) fn is_image(delta: &Delta) -> bool {
    delta.is_under(&["spec"]) && KEYS.contains(&delta.last_key()) && delta.new.as_ref().and_then(reference).is_some()
}

/// The images that differ, sorted. One that merely moves between containers is not among them.
pub(crate) fn compare(subject: &Subject<'_>) -> Vec<Image> {
    if subject.resources.is_empty() {
        return Vec::new();
    }
    let mut found: Vec<Image> = Vec::new();
    let mut add = |image: Image| {
        if !found.iter().any(|known| (&known.old, &known.new) == (&image.old, &image.new)) {
            found.push(image);
        }
    };
    let (before, after) = (all_of(&subject.old_objects), all_of(&subject.new_objects));
    let mut gone: BTreeSet<&String> = before.difference(&after).collect();
    let mut came: BTreeSet<&String> = after.difference(&before).collect();
    for resource in subject.resources.iter().filter(|resource| can_hold_images(resource.latest())) {
        for delta in resource.deltas.iter().filter(|delta| is_image(delta)) {
            let Some((old, new)) = delta.texts() else { continue };
            gone.remove(&old);
            came.remove(&new);
            add(Image { old: Some(old), new: Some(new), location: subject.blame(resource, Some(delta)) });
        }
    }
    for new in came {
        let repository = ImageReference::split(new).repository;
        let old = gone.iter().copied().find(|old| ImageReference::split(old).repository == repository);
        gone.retain(|other| Some(*other) != old);
        let written = |resource: &Changed| {
            let node = nodes_in(resource.new.as_ref()?).into_iter().find(|node| node.as_str() == Some(new))?;
            Some(subject.blame(resource, Some(&Delta::new(["image"].into_iter().collect(), None, Some(node.clone())))))
        };
        let location = subject.resources.iter().find_map(written).unwrap_or_default();
        add(Image { old: old.cloned(), new: Some(new.clone()), location });
    }
    gone.into_iter().for_each(|old| add(Image { old: Some(old.clone()), new: None, location: Default::default() }));
    found.sort();
    found
}

/// An `ImageRepository` names what to scan, and no pod pulls that.
fn can_hold_images(object: &Node) -> bool {
    !ResourceId::of(object).is_definition() && Kind::of(object) != Some(Kind::ImageRepository)
}

fn all_of(objects: &[Object<'_>]) -> BTreeSet<String> {
    let of_one = |(object, _): &Object<'_>| -> Vec<String> {
        nodes_in(&object.redacted()).into_iter().filter_map(reference).map(str::to_owned).collect()
    };
    objects.iter().flat_map(of_one).collect()
}

fn nodes_in(object: &Node) -> Vec<&Node> {
    fn collect<'a>(node: &'a Node, found: &mut Vec<&'a Node>) {
        for (key, child) in node.entries() {
            if KEYS.contains(&key.as_str()) && reference(child).is_some() {
                found.push(child);
            } else {
                collect(child, found);
            }
        }
        node.items().iter().for_each(|item| collect(item, found));
    }
    let mut found = Vec::new();
    if can_hold_images(object) {
        collect(&object["spec"], &mut found);
    }
    found
}

/// Policies keep patterns under `image`, and dashboards keep addresses.
fn reference(node: &Node) -> Option<&str> {
    node.as_str().filter(|text| ImageReference::parse(text).is_some())
}
