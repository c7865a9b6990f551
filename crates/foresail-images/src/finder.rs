//! From releases to the images that they name.

use std::collections::BTreeSet;

use foresail_engine::{ClusterGraph, Code, Diagnostic, Release, Status};
use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;
use foresail_tree::Tree;
use foresail_yaml::{MASK, Node};

use crate::annotations::Annotations;
use crate::image::Image;
use crate::marked::Marked;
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
    /// Images that were not asked for, but that an edit of one that was would move too.
    pub(crate) bystanders: Vec<Image>,
    /// The releases and Kustomizations that rendered, with their clusters.
    pub(crate) rendered: BTreeSet<(String, ObjectKey)>,
}

/// Collects an [`Inventory`].
pub struct Finder {
    found: Inventory,
    marked: Marked,
    /// With the cluster and the owner that each is about.
    problems: Vec<(String, Option<ObjectId>, Diagnostic)>,
}

impl Finder {
    /// Starts with the markers in `tree`.
    pub fn new(tree: &dyn Tree) -> Self {
        let mut found = Inventory::default();
        Self { marked: Marked::new(tree, &mut found.diagnostics), found, problems: Vec::new() }
    }

    /// Takes in a cluster's `ImagePolicy`s and the markers that its Kustomizations apply, after its releases.
    pub fn add_cluster(&mut self, cluster: &ClusterGraph) {
        self.marked.add_cluster(cluster);
        let built = cluster.kustomizations().filter(|built| built.status == Status::Rendered);
        self.found.rendered.extend(built.map(|built| (cluster.entry().to_string(), built.key.clone())));
    }

    /// Adds the images of a release. `effective` is its values with the chart's defaults, if the chart could be read.
    pub fn add_release(&mut self, cluster: &str, release: &Release, effective: Option<&Node>, rendered: &Rendered) {
        let values = effective.unwrap_or(&release.values);
        let annotations = Annotations::of(&release.object);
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
            let hint = foresail_compat::nearest(name, names.iter().copied())
                .map_or("`foresail images list` shows the names".to_owned(), |name| format!("did you mean `{name}`?"));
            problems.push(
                Diagnostic::warning(Code::ImageInvalid, format!("there is no image `{name}` for this filter"))
                    .at(filter)
                    .with_hint(hint),
            );
        }
        let chain = vec![cluster.to_owned(), format!("HelmRelease {}", release.id)];
        problems.iter_mut().for_each(|problem| problem.chain.clone_from(&chain));
        self.problems
            .extend(problems.into_iter().map(|problem| (cluster.to_owned(), Some(release.id.clone()), problem)));
        if release.status == Status::Rendered {
            self.found.rendered.insert((cluster.to_owned(), ObjectKey::new(Kind::HelmRelease, release.id.clone())));
        }

        let owned = |image| Image {
            cluster: cluster.to_owned(),
            namespace: release.id.namespace.to_string(),
            release: release.id.name.to_string(),
            owner: Some(release.id.clone()),
            ..image
        };
        self.found.images.extend(images.into_iter().map(owned));
        self.marked.add_values(&release.values, owned);
    }

    /// Adds the containers' images that no value of `owner` explains. `is_release` tells it from a Kustomization.
    pub fn add_workloads(&mut self, cluster: &str, owner: &ObjectId, is_release: bool, rendered: &Rendered) {
        let namespace = owner.namespace.as_str();
        let release = if is_release { owner.name.as_str() } else { "" };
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
                owner: Some(owner.clone()),
                origin: container.origin.clone(),
                is_secret: container.is_secret,
                ..Image::new(container.name.clone(), reference.clone())
            });
        }
    }

    /// Applies the markers, and keeps what `is_wanted`: it is given a cluster and the release or Kustomization, which
    /// is none for a marker that nothing applies.
    pub fn finish(self, is_wanted: impl Fn(&str, Option<&ObjectId>) -> bool) -> Inventory {
        let Self { mut found, marked, mut problems } = self;
        marked.apply(&mut found.images, |holder, problem| {
            problems.push((holder.cluster.clone(), holder.owner.clone(), problem));
        });
        problems.retain(|(cluster, owner, _)| is_wanted(cluster, owner.as_ref()));
        found.diagnostics.extend(problems.into_iter().map(|(.., problem)| problem));
        for image in found.images.iter_mut().filter(|image| image.is_secret) {
            image.repository = MASK.to_owned();
            image.tag = MASK.to_owned();
            image.digest = String::new();
            image.slots.clear();
        }
        found
            .images
            .sort_by(|a, b| (a.identity(), &a.origin, &a.repository).cmp(&(b.identity(), &b.origin, &b.repository)));
        found.bystanders =
            found.images.extract_if(.., |image| !is_wanted(&image.cluster, image.owner.as_ref())).collect();
        found.bystanders.retain(|other| found.images.iter().any(|image| image.shares_a_line_with(other)));
        found
    }
}
