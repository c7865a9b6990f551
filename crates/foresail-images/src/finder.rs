//! From releases to the images that they name.

use std::collections::{BTreeMap, BTreeSet};

use foresail_engine::{Cluster, Code, Diagnostic, ObjectId, Release, Severity};
use foresail_tree::Tree;
use foresail_yaml::{MASK, Node, Origin};

use crate::annotations::Annotations;
use crate::image::{Image, Part, Slot, text_of};
use crate::markers::{self, Marker, Rule};
use crate::reference::Reference;
use crate::rendered::Rendered;
use crate::shapes::{self, Shape};
use crate::trace::trace;

/// The images of a repository, and what is wrong with how they are named.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Inventory {
    /// Sorted by cluster, release and name.
    pub images: Vec<Image>,
    /// The problems.
    pub diagnostics: Vec<Diagnostic>,
}

/// Collects an [`Inventory`].
pub struct Finder {
    found: Inventory,
    markers: Vec<Marker>,
    /// Each cluster's `ImagePolicy`s.
    rules: BTreeMap<String, BTreeMap<ObjectId, Rule>>,
    /// The values that have a marker, by its place in `markers`.
    marked: Vec<(usize, Image)>,
}

impl Finder {
    /// Starts with the markers in `tree`.
    pub fn new(tree: &dyn Tree) -> Self {
        let mut found = Inventory::default();
        let markers = markers::all(tree, &mut found.diagnostics);
        Self { found, markers, rules: BTreeMap::new(), marked: Vec::new() }
    }

    /// Takes in a cluster's `ImagePolicy`s.
    pub fn add_policies(&mut self, cluster: &Cluster) {
        self.rules.insert(cluster.entry().to_string(), markers::rules(cluster));
    }

    /// Adds the images of a release. `effective` is its values with the chart's defaults, if the chart could be read.
    pub fn add_release(&mut self, cluster: &str, release: &Release, effective: Option<&Node>, rendered: &Rendered) {
        let (values, annotations) = (effective.unwrap_or(&release.values), Annotations::of(&release.object));
        let mut problems = Vec::new();
        let named = annotations.shapes(values);
        let mut names: BTreeSet<&str> = named.iter().map(|(name, _)| *name).collect();
        let named: Vec<Shape> =
            named.into_iter().filter_map(|(_, shape)| shape.map_err(|problem| problems.push(problem)).ok()).collect();
        let filtered = annotations.filtered();
        let is_vouched =
            |shape: &Shape| names.contains(shape.name.as_str()) || filtered.iter().any(|(name, _)| *name == shape.name);
        let mut recognised = shapes::all(values);
        recognised.retain(|shape| {
            !names.contains(shape.name.as_str())
                && named.iter().all(|other| other.repository.path != shape.repository.path)
        });
        let mut images = trace(&[named, recognised].concat(), values, &release.values, rendered, is_vouched);

        for image in &mut images {
            image.policy = annotations.policy(&image.name).map_err(|problem| problems.push(problem)).ok();
            let is_given = image.path.as_ref().is_some_and(|path| release.values.at(path).is_some());
            image.automated = annotations.is_automated() && (is_given || names.contains(image.name.as_str()));
        }
        names.extend(images.iter().map(|image| image.name.as_str()));
        for (name, filter) in filtered.iter().filter(|(name, _)| !names.contains(name)) {
            let hint = foresail_engine::nearest(name, names.iter().copied())
                .map_or("`foresail images list` shows the names".to_owned(), |name| format!("did you mean `{name}`?"));
            problems.push(
                Diagnostic::warning(Code::ImageInvalid, format!("there is no image `{name}` for this filter"))
                    .at(filter)
                    .with_hint(hint),
            );
        }
        let chain = vec![cluster.to_owned(), format!("HelmRelease {}", release.id)];
        problems.iter_mut().for_each(|problem| problem.chain.clone_from(&chain));
        self.found.diagnostics.extend(problems);

        let owned = |image| Image {
            cluster: cluster.to_owned(),
            namespace: release.id.namespace.to_string(),
            release: release.id.name.to_string(),
            ..image
        };
        self.found.images.extend(images.into_iter().map(owned));
        release.values.for_each_leaf(|path, node| {
            if let Some(at) = self
                .markers
                .iter()
                .position(|marker| node.origin.as_ref().is_some_and(|origin| same_line(origin, &marker.origin)))
            {
                self.marked.push((
                    at,
                    owned(Image { path: Some(path.clone()), ..Image::new(path.to_string(), Reference::default()) }),
                ));
            }
        });
    }

    /// Adds the containers' images that no value of `owner` explains. `is_release` tells it from a Kustomization.
    pub fn add_workloads(&mut self, cluster: &str, owner: &ObjectId, is_release: bool, rendered: &Rendered) {
        let (namespace, release) = (owner.namespace.as_str(), if is_release { owner.name.as_str() } else { "" });
        let own =
            self.found.images.iter().rev().take_while(|image| image.identity()[..3] == [cluster, namespace, release]);
        let known: BTreeSet<String> = own.filter(|_| is_release).map(|image| image.repository.clone()).collect();
        for (reference, container) in
            rendered.containers.iter().filter(|(reference, _)| !known.contains(&reference.repository))
        {
            self.found.images.push(Image {
                cluster: cluster.to_owned(),
                namespace: namespace.to_owned(),
                release: release.to_owned(),
                origin: container.origin.clone(),
                is_secret: container.is_secret,
                ..Image::new(container.name.clone(), reference.clone())
            });
        }
    }

    /// Applies the markers. Those that are in no release count only if `has_everything` was added.
    pub fn finish(mut self, has_everything: bool) -> Inventory {
        for at in (0..self.markers.len()).filter(|&at| self.markers[at].part != Part::Digest).collect::<Vec<_>>() {
            let marker = &self.markers[at];
            let mut holders: Vec<Image> =
                self.marked.iter().filter(|(marked, _)| *marked == at).map(|(_, image)| image.clone()).collect();
            if holders.is_empty() && has_everything {
                let cluster = self
                    .rules
                    .iter()
                    .find(|(_, rules)| rules.contains_key(&marker.policy))
                    .map(|(cluster, _)| cluster.clone());
                let image = Image::new(marker.policy.name.to_string(), Reference::default());
                holders.push(Image {
                    cluster: cluster.unwrap_or_default(),
                    namespace: marker.policy.namespace.to_string(),
                    ..image
                });
            }
            holders.into_iter().for_each(|holder| self.apply(at, holder));
        }
        for image in self.found.images.iter_mut().filter(|image| image.is_secret) {
            (image.repository, image.tag, image.digest) = (MASK.to_owned(), MASK.to_owned(), String::new());
            image.slots.clear();
        }
        self.found
            .images
            .sort_by(|a, b| (a.identity(), &a.origin, &a.repository).cmp(&(b.identity(), &b.origin, &b.repository)));
        self.found
    }

    /// Puts `holder`, with what marker `at` says, in the place of whatever was recognised on that line.
    fn apply(&mut self, at: usize, holder: Image) {
        let marker = &self.markers[at];
        // One cluster's automation often updates the files of all.
        let mut rules = self.rules.get(&holder.cluster).into_iter().chain(self.rules.values());
        let holder = Image { origin: Some(marker.origin.clone()), ..holder };
        let (repository, policy) = match rules.find_map(|rules| rules.get(&marker.policy)) {
            Some(Ok(rule)) => rule.clone(),
            Some(Err(problem)) => return self.found.diagnostics.push(problem.clone()),
            None => {
                let message = format!("this marker names ImagePolicy {}, which is in no cluster here", marker.policy);
                return self.found.diagnostics.push(holder.problem(Severity::Warning, Code::ImageInvalid, message));
            }
        };
        let is_pin = |other: &&Marker| {
            other.part == Part::Digest && other.policy == marker.policy && other.origin.file == marker.origin.file
        };
        let pin = self.markers.iter().filter(is_pin).min_by_key(|other| other.origin.line.abs_diff(marker.origin.line));
        let written = text_of(&marker.node);
        let written = Reference::parse(&if marker.part == Part::Tag { format!("image:{written}") } else { written })
            .unwrap_or_default();
        let mut image = Image {
            repository,
            tag: written.tag,
            digest: pin.map_or(written.digest, |pin| text_of(&pin.node)),
            automated: true,
            policy: Some(policy),
            slots: [Some(marker), pin]
                .into_iter()
                .flatten()
                .filter_map(|marker| Slot::of(&marker.node, marker.part))
                .collect(),
            ..holder
        };
        self.found.images.retain(|other| {
            let is_same = other.origin.as_ref().is_some_and(|origin| same_line(origin, &marker.origin));
            let is_replaced = is_same && (other.release.is_empty() || other.identity()[..3] == image.identity()[..3]);
            if is_replaced && !other.release.is_empty() {
                (image.name, image.is_secret) = (other.name.clone(), other.is_secret);
            }
            !is_replaced
        });
        self.found.images.push(image);
    }
}

fn same_line(a: &Origin, b: &Origin) -> bool {
    (a.line, a.file.name()) == (b.line, b.file.name())
}
