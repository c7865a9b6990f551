//! The images that a change adds, removes or replaces.

use std::collections::BTreeSet;

use foresail_yaml::{MASK, Node};

use crate::Image;
use crate::fields::Delta;
use crate::objects::is_definition;
use crate::resources::{Changed, Object};
use crate::subject::Subject;

/// The keys under which pods and the common operators keep a whole reference.
const KEYS: [&str; 2] = ["image", "imageName"];

/// An image reference, taken apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Reference<'a> {
    pub(crate) repository: &'a str,
    pub(crate) tag: Option<&'a str>,
    pub(crate) digest: Option<&'a str>,
}

impl<'a> Reference<'a> {
    pub(crate) fn parse(image: &'a str) -> Self {
        let (named, digest) = image.split_once('@').map_or((image, None), |(named, digest)| (named, Some(digest)));
        // A colon before the last slash belongs to the registry's port.
        match named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
            Some((repository, tag)) => Self { repository, tag: Some(tag), digest },
            None => Self { repository: named, tag: None, digest },
        }
    }
}

impl Image {
    /// The repository, if both sides have the same one, and what follows it on each.
    pub fn retagged(&self) -> Option<(&str, &str, &str)> {
        let (old, new) = self.old.as_deref().zip(self.new.as_deref())?;
        let repository = Reference::parse(new).repository;
        let suffixes = [old, new].map(|image| image.strip_prefix(repository)?.strip_prefix([':', '@']));
        let is_same = Reference::parse(old).repository == repository;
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
    for resource in subject.resources.iter().filter(|resource| !is_definition(resource.latest())) {
        for delta in resource.deltas.iter().filter(|delta| is_image(delta)) {
            let Some((old, new)) = delta.texts() else { continue };
            gone.remove(&old);
            came.remove(&new);
            add(Image { old: Some(old), new: Some(new), location: subject.blame(resource, Some(delta)) });
        }
    }
    for new in came {
        let repository = Reference::parse(new).repository;
        let old = gone.iter().copied().find(|old| Reference::parse(old).repository == repository);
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

fn all_of(objects: &[Object<'_>]) -> BTreeSet<String> {
    let of_one = |(object, _): &Object<'_>| -> Vec<String> {
        nodes_in(&object.redacted()).into_iter().filter_map(reference).map(str::to_owned).collect()
    };
    objects.iter().flat_map(of_one).collect()
}

fn nodes_in(object: &Node) -> Vec<&Node> {
    fn collect<'a>(node: &'a Node, found: &mut Vec<&'a Node>) {
        for (key, child) in node.entries() {
            match KEYS.contains(&key.as_str()) && reference(child).is_some() {
                true => found.push(child),
                false => collect(child, found),
            }
        }
        node.items().iter().for_each(|item| collect(item, found));
    }
    let mut found = Vec::new();
    if !is_definition(object) {
        collect(&object["spec"], &mut found);
    }
    found
}

/// Policies keep patterns under `image`, and dashboards keep addresses.
fn reference(node: &Node) -> Option<&str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-/:@+".contains(c);
    node.as_str()
        .filter(|text| *text != MASK && !text.is_empty() && text.chars().all(is_plain) && !text.contains("://"))
}
