//! Finds the user's line behind a field that changes.
//!
//! A Kustomization's fields know where they were written. A template's output doesn't, so a release's is traced by
//! likeness: to the changed value that holds the same text or has the same name, else to whatever else changed.

use foresail_engine::Role;
use foresail_flux::{HelmRelease, Kind, Object, ObjectKey, Source, paths};
use foresail_yaml::Node;

use crate::Location;
use crate::fields::Delta;
use crate::objects::shown_id;
use crate::resources::Changed;
use crate::subject::{Subject, applied_in_head};

impl Subject<'_> {
    /// The line that makes `resource` differ: in `delta`, or by being added or removed.
    pub(crate) fn blame(&self, resource: &Changed, delta: Option<&Delta>) -> Location {
        Location { resource: Some(shown_id(resource.latest()).to_string()), ..self.line_behind(resource, delta) }
    }

    fn line_behind(&self, resource: &Changed, delta: Option<&Delta>) -> Location {
        if self.head.is_none() {
            return self.location_of(&[]);
        }
        let written = || {
            let whole = Delta::new(Default::default(), resource.old.clone(), resource.new.clone());
            delta.map(Delta::location).filter(is_known).unwrap_or_else(|| whole.location())
        };
        let Some(release) = self.latest().release else { return written() };
        let inputs = || self.values.iter().chain(&self.spec).filter(|input| is_known(&input.location()));
        let scored = inputs().map(|input| (likeness(input, resource, delta), input)).filter(|(score, _)| *score > 0);
        if let Some((_, input)) = scored.rev().max_by_key(|(score, _)| *score) {
            return input.location();
        }
        match self.both_releases() {
            Some((base, head))
                if base.chart.git_content != head.chart.git_content && release.chart.git_content.is_some() =>
            {
                let edit_clues = (resource.role != Role::Crd).then(|| clues(resource, delta));
                Location { edit_clues, ..written() }
            }
            Some((base, head)) if base.chart.version != head.chart.version => self.chart_location(),
            Some(_) => inputs().next().map_or_else(|| self.location_of(&[]), Delta::location),
            None => self.location_of(&[]),
        }
    }

    /// The line of the Flux object that has these keys, or the nearest one above it.
    pub(crate) fn location_of(&self, keys: &[&str]) -> Location {
        let origin = nearest(&self.latest().object, keys).origin.as_ref();
        if self.head.is_some() { Location::head(origin) } else { Location::base(origin) }
    }

    /// The line that chooses a release's chart version.
    pub(crate) fn chart_location(&self) -> Location {
        let Some(key) = HelmRelease(&self.latest().object).chart_ref().and_then(|source| source.key()) else {
            let is_inline = Object(&self.latest().object).inline_source_key().is_some();
            return self.location_of(if is_inline { paths::CHART_OCI_REF } else { paths::CHART_VERSION });
        };
        let Some(source) = applied_in_head(self.cluster).find(|source| ObjectKey::of(source).as_ref() == Some(&key))
        else {
            return self.location_of(paths::CHART_REF);
        };
        let pinned = Source(source).oci_reference_node();
        let version =
            pinned.filter(|_| key.kind == Kind::OCIRepository).unwrap_or(nearest(source, paths::HELM_CHART_VERSION));
        Location::head(version.origin.as_ref())
    }
}

/// The name of `resource`, and the keys and values of `delta`. Of an image, a chart's line often has the tag alone.
fn clues(resource: &Changed, delta: Option<&Delta>) -> Vec<String> {
    const SHORTEST: usize = 3;
    let mut clues = vec![resource.id().name.to_string()];
    if let Some(delta) = delta {
        clues.extend(delta.keys().map(str::to_owned));
        let values = delta.old.iter().chain(&delta.new).filter_map(Node::scalar_text);
        clues.extend(values.filter_map(|value| value.rsplit([':', '@']).next().map(str::to_owned)));
    }
    clues.retain(|clue| clue.len() >= SHORTEST);
    clues
}

fn nearest<'a>(object: &'a Node, keys: &[&str]) -> &'a Node {
    let mut found = object;
    for key in keys {
        match found.get(key) {
            Some(below) => found = below,
            None => break,
        }
    }
    found
}

fn is_known(location: &Location) -> bool {
    location.file.is_some()
}

/// How likely it is that `input` caused `delta`, or caused `resource` to come or go; 0 for no sign of it.
fn likeness(input: &Delta, resource: &Changed, delta: Option<&Delta>) -> usize {
    let text = |side: &Option<Node>| Some(side.as_ref()?.scalar_text()?.into_owned()).filter(|text| !text.is_empty());
    let target = format!(
        "{} {} {}",
        resource.id().kind,
        resource.id().name,
        delta.map(|delta| delta.path.to_string()).unwrap_or_default()
    );
    let target = target.to_lowercase();
    // A stem, so that `replicaCount` meets `replicas` and `persistence` meets `PersistentVolumeClaim`.
    let shares_stem =
        |key: &&str| key.len() > 2 && target.contains(&key.to_lowercase().chars().take(7).collect::<String>());
    let names = input.keys().filter(|key| *key != "spec").filter(shares_stem).count();
    let holds = |input: &Option<Node>, output: &Option<Node>| match text(input).zip(text(output)) {
        Some((input, output)) if input == output => 3,
        Some((input, output)) if input.len() > 2 && output.contains(&input) => 2,
        _ => 0,
    };
    match delta {
        Some(delta) => names + holds(&input.new, &delta.new) + holds(&input.old, &delta.old),
        None => 2 * names + usize::from(input.new.iter().chain(&input.old).any(|node| node.as_bool().is_some())),
    }
}
