//! From markers to images: who holds each marked line, and which policy it follows there.

use std::collections::BTreeMap;

use foresail_engine::{ClusterGraph, Code, Diagnostic, Severity};
use foresail_flux::Kind;
use foresail_kube::ObjectId;
use foresail_tree::Tree;
use foresail_yaml::{Node, Path};

use crate::image::{Image, Part, Slot};
use crate::markers::{self, Marker, Rule, line_of};
use crate::reference::Reference;
use crate::scalar::text_of;

pub(crate) struct Marked {
    /// Sorted by line.
    markers: Vec<Marker>,
    /// For each marker, the images of those who apply its value, as they get it.
    holders: Vec<Vec<Image>>,
    /// Each cluster's `ImagePolicy`s.
    rules: BTreeMap<String, BTreeMap<ObjectId, Rule>>,
}

impl Marked {
    pub(crate) fn new(tree: &dyn Tree, problems: &mut Vec<Diagnostic>) -> Self {
        let markers = markers::all(tree, problems);
        Self { holders: vec![Vec::new(); markers.len()], markers, rules: BTreeMap::new() }
    }

    /// The marked values within `node`, each with its marker's place.
    fn find<'a>(&self, node: &'a Node) -> Vec<(usize, Path, &'a Node)> {
        let mut found = Vec::new();
        if !self.markers.is_empty() {
            node.for_each_leaf(|path, leaf| {
                let search = |line| self.markers.binary_search_by_key(&line, |marker| line_of(&marker.origin)).ok();
                found.extend(leaf.origin.as_ref().map(line_of).and_then(search).map(|at| (at, path.clone(), leaf)));
            });
        }
        found
    }

    /// `owned` says whose `values` they are.
    pub(crate) fn add_values(&mut self, values: &Node, owned: impl Fn(Image) -> Image) {
        for (at, path, leaf) in self.find(values) {
            let blank = Image::new(path.to_string(), Reference::parse(&text_of(leaf)).unwrap_or_default());
            self.holders[at].push(owned(Image { path: Some(path), is_secret: leaf.has_secrets(), ..blank }));
        }
    }

    pub(crate) fn add_cluster(&mut self, cluster: &ClusterGraph) {
        let name = cluster.entry().to_string();
        for built in cluster.kustomizations() {
            for resource in &built.resources {
                let is_release = Kind::of(resource) == Some(Kind::HelmRelease);
                for (at, _, leaf) in self.find(resource) {
                    if self.holders[at].iter().all(|holder| holder.cluster != name) {
                        let owner = Some(if is_release { ObjectId::of(resource) } else { built.key.id.clone() });
                        let repository = Reference::parse(&text_of(leaf)).unwrap_or_default().repository;
                        self.holders[at].push(Image { owner, repository, ..blank(&self.markers[at], &name) });
                    }
                }
            }
        }
        self.rules.insert(name, markers::rules(cluster));
    }

    /// Puts each marked image in the place of whatever was recognised on its line.
    pub(crate) fn apply(&self, images: &mut Vec<Image>, mut report: impl FnMut(&Image, Diagnostic)) {
        for (marker, holders) in
            self.markers.iter().zip(&self.holders).filter(|(marker, _)| matches!(marker.part, Part::Tag | Part::Suffix))
        {
            let cluster = self.rules.iter().find(|(_, rules)| rules.contains_key(&marker.policy));
            let unheld = holders.is_empty().then(|| blank(marker, cluster.map_or("", |(name, _)| name)));
            for holder in holders.iter().cloned().chain(unheld) {
                let is_secret = holder.is_secret || marker.is_secret;
                let holder = Image { origin: Some(marker.origin.clone()), is_secret, ..holder };
                match self.image(marker, &holder) {
                    Ok(image) => replace(images, image),
                    Err(problem) => report(&holder, *problem),
                }
            }
        }
    }

    /// The policy in the holder's cluster. Else any other's, since one cluster's automation often updates the files of all.
    fn rule(&self, marker: &Marker, holder: &Image) -> Rule {
        let own = holder.owner.as_ref().and_then(|_| self.rules.get(&holder.cluster)?.get(&marker.policy));
        let mut all = self.rules.values().filter_map(|rules| rules.get(&marker.policy));
        let gist =
            |rule: &Rule| rule.as_ref().ok().map(|(repository, policy)| (repository.clone(), policy.text.clone()));
        let fault = match (own, all.next()) {
            (Some(rule), _) => return rule.clone(),
            (None, Some(first)) if all.all(|other| gist(other) == gist(first)) => return first.clone(),
            (None, Some(_)) => "differs between the clusters, and none of them applies this line",
            (None, None) => "is in no cluster here",
        };
        let message = format!("this marker names ImagePolicy {}, which {fault}", marker.policy);
        Err(holder.problem(Severity::Warning, Code::ImageInvalid, message).into())
    }

    /// The nearest marker in the same file for another `part` of the same image.
    fn companion(&self, marker: &Marker, part: Part) -> Option<&Marker> {
        let is_companion = |other: &&Marker| {
            other.part == part && other.policy == marker.policy && other.origin.file == marker.origin.file
        };
        self.markers.iter().filter(is_companion).min_by_key(|other| other.origin.line.abs_diff(marker.origin.line))
    }

    fn image(&self, marker: &Marker, holder: &Image) -> Result<Image, Box<Diagnostic>> {
        let (repository, policy) = self.rule(marker, holder)?;
        let written = text_of(&marker.node);
        let written =
            Reference::parse_written(&if marker.part == Part::Tag { format!("image:{written}") } else { written });
        if written.is_none() && !holder.is_secret && text_of(&marker.node).contains("${") {
            let message = "this marked tag comes from a variable, and is left as it is".to_owned();
            let problem = holder.problem(Severity::Warning, Code::ImageNotUpdated, message);
            return Err(problem.with_hint("move the marker to the line that sets the variable").into());
        }
        let substituted = Reference { repository: holder.repository.clone(), ..Reference::default() };
        let fits = |written: &Reference| {
            written.fits(&repository) || (written.repository.contains("${") && substituted.fits(&repository))
        };
        // Flux would rewrite the name too. A new tag beside the old name would be that of another image.
        let name = self.companion(marker, Part::Name).and_then(|name| Reference::parse(&text_of(&name.node)));
        let named = if marker.part == Part::Suffix { &written } else { &name };
        if !holder.is_secret && !named.as_ref().is_none_or(fits) {
            let message = format!("ImagePolicy {} is for `{repository}`, and this is another image", marker.policy);
            return Err(holder.problem(Severity::Warning, Code::ImageInvalid, message).into());
        }
        let pin = self.companion(marker, Part::Digest);
        let written = written.unwrap_or_default();
        Ok(Image {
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
            ..holder.clone()
        })
    }
}

/// The image of a marker outside any release's values, which is named after its policy.
fn blank(marker: &Marker, cluster: &str) -> Image {
    let image = Image::new(marker.policy.name.to_string(), Reference::default());
    Image { cluster: cluster.to_owned(), namespace: marker.policy.namespace.to_string(), ..image }
}

fn replace(images: &mut Vec<Image>, mut image: Image) {
    let origin = image.origin.clone();
    images.retain(|other| {
        let is_replaced = other.origin.as_ref().map(line_of) == origin.as_ref().map(line_of)
            && other.cluster == image.cluster
            && (other.release.is_empty() || other.owner == image.owner);
        if is_replaced && !other.release.is_empty() {
            image.name = other.name.clone();
            image.rendered_tag = other.rendered_tag.clone();
            image.is_secret |= other.is_secret;
        }
        !is_replaced
    });
    images.push(image);
}
