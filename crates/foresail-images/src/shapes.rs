//! The ways in which charts spell an image in their values.

use foresail_yaml::{Node, Path, Segment, Value};

use crate::image::{Image, Part, Slot};
use crate::reference::{Reference, without_registry};
use crate::scalar::text_of;

/// What Flux v1 calls the image at the top of the values.
const TOP_NAME: &str = "chart-image";

/// A value and where it is.
#[derive(Clone)]
pub(crate) struct Field<'a> {
    pub path: Path,
    pub node: &'a Node,
}

/// Values that may be an image.
#[derive(Clone)]
pub(crate) struct Shape<'a> {
    pub name: String,
    /// It may hold the tag too.
    pub repository: Field<'a>,
    pub registry: Option<&'a Node>,
    pub tag: Option<Field<'a>>,
    pub digest: Option<Field<'a>>,
    /// Whether its keys alone say that it is one.
    pub is_evident: bool,
}

/// Every shape in `values`, in order.
pub(crate) fn all(values: &Node) -> Vec<Shape<'_>> {
    let global = &values["global"];
    let registry =
        [&global["imageRegistry"], &global["image"]["registry"]].into_iter().find(|node| !text_of(node).is_empty());
    let mut shapes = Vec::new();
    collect(values, &mut Path::new(), registry, &mut shapes);
    shapes
}

fn collect<'a>(node: &'a Node, path: &mut Path, global_registry: Option<&'a Node>, shapes: &mut Vec<Shape<'a>>) {
    // Its keys are secret too.
    if node.mask().is_some() {
        return;
    }
    shapes.extend(in_map(node, path, global_registry));
    let items = node.items().iter().enumerate().map(|(index, item)| (Segment::from(index), item));
    for (segment, child) in items.chain(node.entries().map(|(key, child)| (key.into(), child))) {
        path.push(segment);
        if matches!(child.value, Value::Map(_) | Value::List(_)) {
            collect(child, path, global_registry, shapes);
        } else if is_under(path, 2, "images")
            && child.as_str().and_then(Reference::parse).is_some_and(|found| !found.suffix().is_empty())
        {
            let repository = Field { path: path.clone(), node: child };
            shapes.push(Shape { is_evident: true, ..Shape::alone(repository) });
        }
        path.pop();
    }
}

/// Whether the key `depth` steps from the end of `path` ends in `word`.
fn is_under(path: &Path, depth: usize, word: &str) -> bool {
    matches!(path.segments().iter().rev().nth(depth - 1), Some(Segment::Key(key)) if key.to_lowercase().ends_with(word))
}

fn in_map<'a>(map: &'a Node, path: &Path, global_registry: Option<&'a Node>) -> Vec<Shape<'a>> {
    let plain = |key: &str| key.to_lowercase().replace(['_', '-'], "");
    // The first of `names` that is set, else the first that is there.
    let field = |names: &[&str]| {
        let named = names.iter().flat_map(|name| map.entries().filter(move |(key, _)| plain(key) == *name));
        let scalars = named.filter(|(_, node)| node.scalar_text().is_some());
        scalars.min_by_key(|(_, node)| text_of(node).is_empty()).map(|(key, node)| Field { path: path.join(key), node })
    };
    let registry = field(&["registry", "imageregistry", "defaultregistry"]).map(|field| field.node);
    let shape = |name: &Path, repository: Field<'a>, tags: &[&str], digests: &[&str]| {
        let has_own_registry = repository
            .node
            .as_str()
            .is_some_and(|text| without_registry(text) != text && !text.starts_with("library/"));
        let registry = global_registry.or(registry).filter(|_| !has_own_registry);
        Shape { name: name_of(name), repository, registry, tag: field(tags), digest: field(digests), is_evident: true }
    };
    let is_named = |node: &Node| node.as_str().and_then(Reference::parse).is_some();
    let mut shapes = Vec::new();
    for (key, node) in map.entries().filter(|(key, node)| plain(key).ends_with("image") && is_named(node)) {
        let repository = Field { path: path.join(key), node };
        let own = plain(key);
        let found = match own.as_str() {
            "image" => {
                shape(path, repository, &["imagetag", "tag", "imageversion", "version"], &["digest", "imagedigest"])
            }
            _ => shape(
                &path.join(key),
                repository,
                &[&format!("{own}tag"), &format!("{own}version")],
                &[&format!("{own}digest")],
            ),
        };
        shapes.push(found);
    }
    let is_image_map = is_under(path, 1, "image") || is_under(path, 2, "images");
    let repository = field(&["repository", "repo", "imagerepository", "imagerepo", "imagename", "name"])
        .filter(|field| is_named(field.node));
    if let Some(repository) =
        repository.filter(|_| field(&["image"]).is_none_or(|image| text_of(image.node).is_empty()))
    {
        let says_so = is_image_map
            || registry.is_some()
            || repository.path.to_string().rsplit('.').next().is_some_and(|key| plain(key).starts_with("image"));
        let tags: &[&str] = if says_so { &["tag", "imagetag", "version"] } else { &["tag", "imagetag"] };
        let is_bare_name = is_under(&repository.path, 1, "name");
        let found = shape(path, repository, tags, &["digest", "imagedigest", "sha"]);
        if says_so || found.tag.is_some() {
            shapes.push(Shape { is_evident: says_so || !is_bare_name, ..found });
        }
    }
    shapes
}

fn name_of(path: &Path) -> String {
    let mut path = path.clone();
    if matches!(path.segments().last(), Some(Segment::Key(key)) if key.eq_ignore_ascii_case("image")) {
        path.pop();
    }
    if path.segments().is_empty() { TOP_NAME.to_owned() } else { path.to_string() }
}

impl<'a> Shape<'a> {
    /// One value that holds all there is.
    pub(crate) fn alone(repository: Field<'a>) -> Self {
        Self { name: name_of(&repository.path), repository, registry: None, tag: None, digest: None, is_evident: false }
    }

    /// A tag, with no value that names its repository.
    pub(crate) fn of_tag(tag: Field<'a>) -> Self {
        let mut holder = tag.path.clone();
        holder.pop();
        Self { name: name_of(&holder), tag: Some(tag.clone()), ..Self::alone(tag) }
    }

    /// The image that the values spell, before a template has had its say.
    pub(crate) fn reference(&self) -> Reference {
        let mut reference = Reference::parse(&text_of(self.repository.node)).unwrap_or_default();
        if let Some(registry) = self.registry.map(text_of).filter(|registry| !registry.is_empty()) {
            reference.repository = format!("{}/{}", registry.trim_end_matches('/'), reference.repository);
        }
        if let Some(tag) = self.separate_tag().map(|field| text_of(field.node)) {
            let (tag, digest) = tag.split_once('@').unwrap_or((&tag, ""));
            reference.tag = tag.to_owned();
            reference.digest = digest.to_owned();
        }
        if reference.digest.is_empty() {
            reference.digest = self.digest.as_ref().map(|field| text_of(field.node)).unwrap_or_default();
        }
        reference
    }

    /// The tag's own value, unless the repository's has one in it.
    fn separate_tag(&self) -> Option<&Field<'a>> {
        let is_inline = Reference::parse(&text_of(self.repository.node)).is_some_and(|found| !found.tag.is_empty());
        self.tag.as_ref().filter(|field| !is_inline && !text_of(field.node).is_empty())
    }

    /// Whether the release, whose own values are `given`, sets any of it.
    pub(crate) fn is_given(&self, given: &Node) -> bool {
        [Some(&self.repository), self.tag.as_ref(), self.digest.as_ref()]
            .into_iter()
            .flatten()
            .any(|field| given.at(&field.path).is_some())
    }

    /// Whether a template could have made `found` of it.
    pub(crate) fn explains(&self, found: &Reference) -> bool {
        let written = Reference::parse(&text_of(self.repository.node)).unwrap_or_default();
        let tail = without_registry(&written.repository);
        let tag = self.reference().tag;
        // A template prints the number 1.10 as 1.1.
        let as_number =
            self.separate_tag().filter(|field| field.node.as_str().is_none()).and_then(|_| tag.parse::<f64>().ok());
        let fits_tag = found.tag.contains(tag.trim_start_matches('v'))
            || (found.tag.is_empty() && !found.digest.is_empty())
            || as_number.is_some_and(|number| found.tag.parse() == Ok(number));
        fits_tag && found.repository.strip_suffix(tail).is_some_and(|start| start.is_empty() || start.ends_with('/'))
    }

    /// The image, with what it is rendered as filling in for what the values leave open.
    pub(crate) fn image(&self, rendered: Option<&Reference>, given: &Node) -> Image {
        let mut reference = self.reference();
        if let Some(rendered) = rendered {
            reference.repository.clone_from(&rendered.repository);
            reference.tag = if reference.tag.is_empty() { rendered.tag.clone() } else { reference.tag };
            reference.digest = if rendered.digest.is_empty() { reference.digest } else { rendered.digest.clone() };
        }
        let (holder, part) = self.separate_tag().map_or((&self.repository, Part::Suffix), |field| (field, Part::Tag));
        let parts = [Some((holder, part)), self.digest.as_ref().map(|field| (field, Part::Digest))];
        let is_own = |(field, _): &(&Field, Part)| given.at(&field.path).is_some() && !field.node.has_secrets();
        let slots: Vec<Slot> =
            parts.into_iter().flatten().filter(is_own).filter_map(|(field, part)| Slot::of(field.node, part)).collect();
        let nodes = [
            Some(self.repository.node),
            Some(holder.node),
            self.registry,
            self.digest.as_ref().map(|field| field.node),
        ];
        Image {
            path: Some(holder.path.clone()),
            origin: holder.node.origin.clone(),
            slots: if slots.iter().any(|slot| slot.part == part) { slots } else { Vec::new() },
            rendered_tag: rendered.map(|found| found.tag.clone()).filter(|tag| !tag.is_empty()),
            is_secret: nodes.into_iter().flatten().any(Node::has_secrets),
            ..Image::new(self.name.clone(), reference)
        }
    }
}
