//! Telling the real images among a release's values from look-alikes.

use std::collections::BTreeSet;

use foresail_yaml::{Node, Path};

use crate::image::Image;
use crate::reference::{Reference, without_registry};
use crate::rendered::Rendered;
use crate::scalar::text_of;
use crate::shapes::{Field, Shape};

/// The shapes that are real images. Where nothing was rendered, their keys must speak for them.
pub(crate) fn trace(
    shapes: &[Shape],
    values: &Node,
    given: &Node,
    rendered: &Rendered,
    is_vouched: impl Fn(&Shape) -> bool,
) -> Vec<Image> {
    let mut images = Vec::new();
    let mut unexplained: BTreeSet<&Reference> = rendered.containers.keys().collect();
    for shape in shapes {
        let spelt = shape.reference();
        let mentions = rendered.mentions.iter().filter(|(found, _)| {
            shape.is_evident && (!found.suffix().is_empty() || !spelt.tag.is_empty() || found.repository.contains('/'))
        });
        // A custom resource may keep the repository and the tag apart.
        let fits = |found: &Reference| {
            shape.explains(found) || (found.suffix().is_empty() && found.repository == spelt.repository)
        };
        let matches: Vec<_> = rendered.containers.iter().chain(mentions).filter(|(found, _)| fits(found)).collect();
        let best = matches.iter().min_by_key(|(found, _)| {
            (found.suffix().is_empty(), found.repository != spelt.repository, found.tag != spelt.tag)
        });
        let stands_alone = rendered.containers.is_empty()
            && shape.is_evident
            && shape.is_given(given)
            && (!spelt.suffix().is_empty() || spelt.repository.contains('/'));
        if best.is_some() || stands_alone || is_vouched(shape) {
            let mut image = shape.image(best.map(|(found, _)| *found), given);
            if best.is_none() {
                // Something else, such as a post-renderer, chooses its tag.
                let namesake = rendered.containers.keys().find(|found| found.repository == spelt.repository);
                image.rendered_tag = namesake.map(|found| found.tag.clone());
            }
            images
                .push(Image { is_secret: image.is_secret || best.is_some_and(|(_, place)| place.is_secret), ..image });
            best.inspect(|(found, _)| _ = unexplained.remove(found));
        }
    }
    for found in unexplained {
        if let Some(shape) = loosely(found, shapes, values).or_else(|| by_tag(found, values)) {
            let image = shape.image(Some(found), given);
            images.push(Image { is_secret: image.is_secret || rendered.containers[found].is_secret, ..image });
        }
    }
    // Every subchart has its own copy of the globals.
    let mut seen = BTreeSet::new();
    images.retain(|image| {
        seen.insert((
            image.origin.clone(),
            image.repository.clone(),
            image.tag.clone(),
            (!image.slots.is_empty()).then(|| image.name.clone()),
        ))
    });
    images
}

/// The value behind a container's image that no shape explains whole: one under any key, or the start of its name.
fn loosely<'a>(found: &Reference, shapes: &[Shape<'a>], values: &'a Node) -> Option<Shape<'a>> {
    let mut leaves: Vec<(Path, &Node)> = Vec::new();
    values.for_each_leaf(|path, node| leaves.push((path.clone(), node)));
    let alone = leaves.iter().filter(|(_, node)| {
        node.as_str().is_some_and(|text| text.contains(['/', ':']) && Reference::parse(text).is_some())
    });
    let mut whole = alone
        .map(|(path, node)| Shape::alone(Field { path: path.clone(), node }))
        .filter(|shape| shape.explains(found));
    let starts = |shape: &&Shape| {
        let spelt = shape.reference();
        shape.is_evident
            && found.tag.contains(&spelt.tag)
            && without_registry(&found.repository).starts_with(without_registry(&spelt.repository))
    };
    let shape = shapes
        .iter()
        .filter(starts)
        .max_by_key(|shape| shape.reference().repository.len())
        .cloned()
        .or_else(|| whole.next())?;
    let mut holders = leaves.iter().filter(|(_, node)| !found.tag.is_empty() && text_of(node) == found.tag);
    let only = holders.next().filter(|_| holders.next().is_none() && shape.reference().tag.is_empty());
    Some(Shape { tag: only.map(|(path, node)| Field { path: path.clone(), node }).or(shape.tag), ..shape })
}

/// The `image.tag` behind an image whose name the template makes up. Of several, the one whose keys are in that name.
fn by_tag<'a>(found: &Reference, values: &'a Node) -> Option<Shape<'a>> {
    let mut best: Option<(isize, Field)> = None;
    values.for_each_leaf(|path, node| {
        let written = path.to_string().to_lowercase();
        let Some(keys) = written.strip_suffix("image.tag").or(written.strip_suffix("imagetag")) else { return };
        let keys = keys.split('.').filter(|key| !key.is_empty());
        let fit = keys.map(|key| if found.repository.contains(key) { 1 } else { -1 }).sum();
        if !found.tag.is_empty() && text_of(node) == found.tag && best.as_ref().is_none_or(|(known, _)| fit > *known) {
            best = Some((fit, Field { path: path.clone(), node }));
        }
    });
    best.map(|(_, tag)| Shape::of_tag(tag))
}
