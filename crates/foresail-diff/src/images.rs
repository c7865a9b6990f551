//! The images that a change adds, removes or replaces.

use std::collections::BTreeSet;

use foresail_compat::ImageReference;
use foresail_flux::{Kind, is_flux_group};
use foresail_kube::ResourceId;
use foresail_yaml::{Maskable, Node};

use crate::fields::Delta;
use crate::resources::{Changed, Object};
use crate::subject::Subject;
use crate::{Image, Location};

/// The keys under which pods and the common operators keep a whole reference.
const KEYS: [&str; 2] = ["image", "imageName"];

impl Image {
    /// The repository, if both sides have the same one, and what follows it on each.
    pub fn retagged(&self) -> Option<(&str, &str, &str)> {
        retagged(self.old.as_deref()?, self.new.as_deref()?)
    }
}

/// An image that is added, removed or replaced, by its real references.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ImageChange {
    pub(crate) old: Option<Maskable>,
    pub(crate) new: Option<Maskable>,
    pub(crate) location: Location,
    /// Whether an operator may make another reference of its parts.
    is_guessed: bool,
}

impl ImageChange {
    fn new(old: Option<&Maskable>, new: Option<&Maskable>, location: Location) -> Self {
        let is_secret = old.into_iter().chain(new).any(Maskable::is_masked);
        let [old, new] = [old, new].map(|side| side.map(|image| image.clone().hidden_if(is_secret)));
        Self { old, new, location: Location { resource: None, ..location }, is_guessed: false }
    }

    /// Both references, if it is replaced.
    pub(crate) fn replaced(&self) -> Option<(&Maskable, &Maskable)> {
        self.old.as_ref().zip(self.new.as_ref())
    }

    pub(crate) fn shown(&self, is_exempt: bool) -> Image {
        let [old, new] = [&self.old, &self.new].map(|side| side.as_ref().map(Maskable::to_string));
        Image { old, new, location: self.location.clone(), is_exempt: is_exempt || self.is_guessed }
    }
}

/// As [`Image::retagged`].
pub(crate) fn retagged<'a>(old: &'a str, new: &'a str) -> Option<(&'a str, &'a str, &'a str)> {
    let repository = ImageReference::split(new).repository;
    let suffixes = [old, new].map(|image| image.strip_prefix(repository)?.strip_prefix([':', '@']));
    let is_same = ImageReference::split(old).repository == repository;
    Some((repository, suffixes[0]?, suffixes[1]?)).filter(|_| is_same)
}

pub(crate) fn is_image(delta: &Delta) -> bool {
    delta.is_under(&["spec"]) && KEYS.contains(&delta.last_key()) && delta.new.as_ref().and_then(reference).is_some()
}

/// Whether it is the `tag` or the `digest` of a custom resource's `image`, whose operator puts the reference together.
pub(crate) fn is_tag(resource: &Changed, delta: &Delta) -> bool {
    let mut keys = delta.keys().rev();
    let is_version = matches!(keys.next(), Some("tag" | "digest" | "version"));
    is_version
        && keys.next().is_some_and(|key| key == "image" || key.ends_with("Image"))
        && delta.is_under(&["spec"])
        && resource.id().built_in_kind().is_empty()
        && !is_flux_group(&resource.id().group)
}

/// The references that such a field is a part of. An operator's default repository is called after its kind.
fn assembled(resource: &Changed, delta: &Delta) -> Option<[Maskable; 2]> {
    let (old, new) = delta.texts()?;
    let mut path = delta.path.clone();
    path.pop();
    let image = resource.latest().at(&path)?;
    let written = ["repository", "name"].into_iter().find_map(|key| image.get(key)).map(Node::maskable);
    let repository = written.unwrap_or_else(|| resource.id().kind.to_lowercase().as_str().into());
    let mark = if delta.last_key() == "digest" { '@' } else { ':' };
    let reference = |version: Maskable| version.within(|version| format!("{}{mark}{version}", repository.expose()));
    Some([old, new].map(|version| reference(version).hidden_if(repository.is_masked())))
}

/// The images that differ, sorted. One that merely moves between containers is not among them.
pub(crate) fn compare(subject: &Subject<'_>) -> Vec<ImageChange> {
    if subject.resources.is_empty() {
        return Vec::new();
    }
    let mut found: Vec<ImageChange> = Vec::new();
    let mut add = |image: ImageChange| {
        if !found.iter().any(|known| known.old == image.old && known.new == image.new) {
            found.push(image);
        }
    };
    let before = all_of(&subject.old_objects);
    let after = all_of(&subject.new_objects);
    let mut gone: BTreeSet<&Maskable> = before.difference(&after).collect();
    let mut came: BTreeSet<&Maskable> = after.difference(&before).collect();
    for resource in subject.resources.iter().filter(|resource| can_hold_images(resource.latest())) {
        for delta in resource.deltas.iter().filter(|delta| is_image(delta)) {
            let Some((old, new)) = delta.texts() else { continue };
            gone.remove(&old);
            came.remove(&new);
            add(ImageChange::new(Some(&old), Some(&new), subject.blame(resource, Some(delta))));
        }
        for delta in resource.deltas.iter().filter(|delta| is_tag(resource, delta)) {
            let Some([old, new]) = assembled(resource, delta) else { continue };
            add(ImageChange {
                is_guessed: true,
                ..ImageChange::new(Some(&old), Some(&new), subject.blame(resource, Some(delta)))
            });
        }
    }
    for new in came {
        let repository = ImageReference::split(new.expose()).repository;
        let old = gone.iter().copied().find(|old| ImageReference::split(old.expose()).repository == repository);
        gone.retain(|other| Some(*other) != old);
        let written = |resource: &Changed| {
            let node = nodes_in(resource.new.as_ref()?).into_iter().find(|node| node.maskable() == *new)?;
            Some(subject.blame(resource, Some(&Delta::new(["image"].into_iter().collect(), None, Some(node.clone())))))
        };
        let location = subject.resources.iter().find_map(written).unwrap_or_default();
        add(ImageChange::new(old, Some(new), location));
    }
    gone.into_iter().for_each(|old| add(ImageChange::new(Some(old), None, Location::default())));
    found.sort();
    found
}

/// An `ImageRepository` names what to scan, and no pod pulls that.
fn can_hold_images(object: &Node) -> bool {
    !ResourceId::of(object).is_definition() && Kind::of(object) != Some(Kind::ImageRepository)
}

fn all_of(objects: &[Object<'_>]) -> BTreeSet<Maskable> {
    let of_one = |(object, _): &Object<'_>| -> Vec<Maskable> {
        nodes_in(&object.with_masks_spread()).into_iter().map(Node::maskable).collect()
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
