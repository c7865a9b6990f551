//! Finding the fields of a release's resources that depend on a secret.

use foresail_helm::Chart;
use foresail_yaml::{MASK, Node, Path};
use memchr::memmem;

use super::job::Job;
use super::render::Rendering;
use crate::nodes::each_scalar;
use crate::secrets::decoy::Decoy;
use crate::secrets::{mask_content, mask_resources};
use crate::{Code, Diagnostic, Resource, Role};

/// How many secret values are tried one at a time.
const MAX_CHOICES: usize = 32;

/// A shorter secret would be found everywhere.
const SHORTEST_SEARCHED: usize = 4;

impl Rendering<'_> {
    /// Masks `resources`, and says so if that had to be all of them.
    pub(super) fn mask(&self, resources: &mut [Resource], keep: bool) -> Option<Diagnostic> {
        if !self.scope.masks_secrets() {
            return None;
        }
        let real = &self.prepared.values;
        let mut secrets: Vec<(Path, &Node)> = Vec::new();
        if real.has_secrets() {
            real.for_each_leaf(|path, leaf| {
                secrets.extend((leaf.mask() == Some(MASK) && leaf.as_str().is_some()).then(|| (path.clone(), leaf)))
            });
        }
        // A value such as `type: pvc` picks a branch, and other text in its place would hide all that is in the branch.
        let is_choice = |leaf: &Node| {
            leaf.as_str()
                .is_some_and(|text| text.is_empty() || spells(&self.prepared.chart, format!("\"{text}\"").as_bytes()))
        };
        let choices: Vec<&(Path, &Node)> =
            secrets.iter().filter(|(_, leaf)| is_choice(leaf)).take(MAX_CHOICES).collect();
        let run = |job: Job| Job { checks_schema: false, ..job }.run(keep);
        let with_texts = |keeps_lengths: bool| {
            self.with_decoy(Decoy::Texts, |mut job| {
                for (path, leaf) in secrets.iter().filter(|_| keeps_lengths) {
                    replace(&mut job.values, path, Decoy::of_same_length(leaf));
                }
                choices.iter().for_each(|(path, leaf)| replace(&mut job.values, path, (*leaf).clone()));
                run(job)
            })
        };
        let mut warning = None;
        // A chart may insist on a key's length.
        match with_texts(false).and_then(|first| if first.is_ok() { Some(first) } else { with_texts(true) }) {
            None => {}
            Some(Ok(decoy)) => compare(resources, &decoy.resources, Decoy::Texts),
            Some(Err(_)) => {
                objects(resources).for_each(mask_content);
                let message =
                    "the chart does not render with other text in the secrets' place, so all fields are masked";
                warning =
                    Some(Diagnostic::warning(Code::SecretsUntraced, message).with_hint("`--show-secrets` shows them"));
            }
        }
        // A switch that can't be turned has only shown what it switches on.
        if let Some(Ok(decoy)) = self.with_decoy(Decoy::Switches, run) {
            compare(resources, &decoy.resources, Decoy::Switches);
        }
        for (path, leaf) in choices.iter().filter(|(_, leaf)| leaf.as_str() != Some("")) {
            let mut job = self.job();
            replace(&mut job.values, path, Decoy::Texts.of(leaf));
            match run(job) {
                Ok(decoy) => compare(resources, &decoy.resources, Decoy::Switches),
                Err(_) => objects(resources).for_each(|object| mask_mentions(object, leaf)),
            }
        }
        // A resource that is masked whole keeps its name, which may be made of a secret.
        let is_masked_whole = |object: &&mut Node| object.entries().any(|(_, field)| field.mask().is_some());
        for metadata in objects(resources).filter(is_masked_whole).filter_map(|object| object.get_mut("metadata")) {
            secrets
                .iter()
                .filter(|(_, leaf)| leaf.as_str() != Some(""))
                .for_each(|(_, leaf)| mask_mentions(metadata, leaf));
        }
        warning
    }
}

fn objects(resources: &mut [Resource]) -> impl Iterator<Item = &mut Node> {
    resources.iter_mut().filter(|resource| resource.role != Role::Crd).map(|resource| &mut resource.object)
}

fn compare(resources: &mut [Resource], decoy: &[Resource], kind: Decoy) {
    mask_resources(objects(resources), &decoy.iter().map(|resource| &resource.object).collect::<Vec<_>>(), kind);
}

fn replace(values: &mut Node, path: &Path, node: Node) {
    if let Some(place) = values.at_mut(path) {
        *place = node;
    }
}

/// Whether a template or the schema has this text.
fn spells(chart: &Chart, text: &[u8]) -> bool {
    chart.templates().iter().chain(chart.schema()).any(|file| memmem::find(&file.content, text).is_some())
        || chart.subcharts().iter().any(|subchart| spells(subchart, text))
}

/// Masks the strings of `node` that hold `secret`, in any case.
fn mask_mentions(node: &mut Node, secret: &Node) {
    let secret = secret.as_str().unwrap_or_default().to_lowercase();
    each_scalar(node, |scalar| {
        let text = scalar.as_str().unwrap_or_default().to_lowercase();
        if text == secret || (secret.len() >= SHORTEST_SEARCHED && text.contains(&secret)) {
            scalar.set_mask(MASK);
        }
    });
}
