//! Finding the fields of a release's resources that depend on a secret.
//!
//! Nearly always one more render does it, with a decoy for every secret. If the chart refuses that, the secrets are
//! halved until those that it tests are found, and each of these gets a decoy that keeps what is tested for. Only if
//! some secret can't be changed in any way is the whole release masked.

use std::cell::OnceCell;

use foresail_helm::Chart;
use foresail_yaml::{MASK, Node, Path};
use memchr::memmem;

use super::job::Job;
use super::render::Rendering;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Resource, Role};
use crate::nodes::each_scalar;
use crate::secrets::decoy::Decoy;
use crate::secrets::trace::{mask_content, mask_resources};
use crate::secrets::vocabulary::{Vocabulary, words};

/// How many choices are tried one at a time. Any more are changed along with the other secrets.
const MAX_CHOICES: usize = 32;

/// How many renders the search for decoys that a chart takes may cost.
const MAX_ATTEMPTS: usize = 256;

/// A shorter secret would be found everywhere.
const SHORTEST_SEARCHED: usize = 4;

/// One masked value of the release.
struct Secret<'v> {
    path: Path,
    node: &'v Node,
}

/// Some secret could not be changed, so it is not known what depends on it.
struct Untraced;

struct Tracer<'t, 'a> {
    rendering: &'t Rendering<'a>,
    resources: &'t mut [Resource],
    keep: bool,
    attempts: usize,
    vocabulary: OnceCell<Vocabulary>,
}

impl Rendering<'_> {
    /// Masks `resources`, and says so if that had to be all of them.
    pub(super) fn mask(&self, resources: &mut [Resource], keep: bool) -> Option<Diagnostic> {
        if !self.has_secret_inputs() {
            return None;
        }
        let mut secrets = Vec::new();
        self.prepared.values.for_each_leaf(|path, node| {
            if node.mask().is_some() && Decoy::Texts.of(node) != *node {
                secrets.push(Secret { path: path.clone(), node });
            }
        });
        // A value such as `type: pvc` picks a branch, and other text in its place would hide all that is in the branch.
        let is_choice = |secret: &Secret| {
            let text = secret.node.as_str().filter(|_| secret.node.mask() == Some(MASK));
            text.is_some_and(|text| text.is_empty() || spells(&self.prepared.chart, format!("\"{text}\"").as_bytes()))
        };
        let (mut choices, mut texts): (Vec<&Secret>, Vec<&Secret>) =
            secrets.iter().partition(|secret| is_choice(secret));
        choices.retain(|choice| choice.node.as_str() != Some(""));
        texts.extend(choices.split_off(choices.len().min(MAX_CHOICES)));

        let mut tracer = Tracer { rendering: self, resources, keep, attempts: 0, vocabulary: OnceCell::new() };
        let traced = tracer.trace_texts(texts);
        if traced.is_err() {
            objects(tracer.resources).for_each(mask_content);
        }
        tracer.trace_switches();
        choices.iter().for_each(|choice| tracer.trace_choice(choice));
        tracer.unmask_public_names(&secrets);
        traced.err().map(|Untraced| {
            let message = "the chart does not render with other text in a secret's place, so all fields are masked";
            Diagnostic::warning(Code::SecretsUntraced, message).with_hint("`--show-secrets` shows them")
        })
    }

    fn vocabulary(&self) -> Vocabulary {
        let mut vocabulary = Vocabulary::default();
        vocabulary.add_chart(&self.prepared.chart);
        vocabulary.add_public(&self.prepared.values);
        vocabulary.add_public(&self.plan.object);
        vocabulary
    }
}

impl Tracer<'_, '_> {
    fn vocabulary(&self) -> &Vocabulary {
        self.vocabulary.get_or_init(|| self.rendering.vocabulary())
    }

    /// Renders with these `decoys`, and with one for each secret that is no value, and masks what differs.
    /// Returns whether the chart took them.
    fn attempt(&mut self, decoys: impl IntoIterator<Item = (Path, Node)>) -> Result<bool, Untraced> {
        self.attempts += 1;
        if self.attempts > MAX_ATTEMPTS {
            return Err(Untraced);
        }
        let values = with_decoys(&self.rendering.prepared.values, decoys);
        let run = |job: Job| Job { values, checks_schema: false, ..job }.run(self.keep);
        match self.rendering.with_decoy(Decoy::Texts, run) {
            None => Ok(true),
            Some(Ok(decoy)) => {
                compare(self.resources, &decoy.resources, Decoy::Texts);
                Ok(true)
            }
            Some(Err(_)) => Ok(false),
        }
    }

    fn attempt_plain(&mut self, secrets: &[&Secret]) -> Result<bool, Untraced> {
        self.attempt(secrets.iter().map(|secret| (secret.path.clone(), Decoy::Texts.of(secret.node))))
    }

    fn trace_texts(&mut self, mut secrets: Vec<&Secret>) -> Result<(), Untraced> {
        if self.attempt_plain(&secrets)? {
            return Ok(());
        }
        if !self.attempt([])? {
            return Err(Untraced);
        }
        // Those that the chart tests tend to have its words, so this order lets most halves pass at once.
        secrets.sort_by_cached_key(|secret| self.is_made_of_known_words(secret.node));
        self.trace_refused(&secrets)
    }

    /// The chart has refused the plain decoys of `secrets`, taken together.
    fn trace_refused(&mut self, secrets: &[&Secret]) -> Result<(), Untraced> {
        if let [secret] = secrets {
            return self.trace_tested(secret);
        }
        let (first, second) = secrets.split_at(secrets.len() / 2);
        for half in [first, second] {
            if !self.attempt_plain(half)? {
                self.trace_refused(half)?;
            }
        }
        Ok(())
    }

    fn trace_tested(&mut self, secret: &Secret) -> Result<(), Untraced> {
        for decoy in Decoy::alternatives(secret.node, self.vocabulary()) {
            if self.attempt([(secret.path.clone(), decoy)])? {
                return Ok(());
            }
        }
        // A chart that insists on one of its own words, or on one small number, knows that value already.
        if !self.is_made_of_known_words(secret.node) {
            return Err(Untraced);
        }
        objects(self.resources).for_each(|object| mask_mentions(object, secret.node));
        Ok(())
    }

    fn is_made_of_known_words(&self, secret: &Node) -> bool {
        let Some(text) = secret.scalar_text() else { return false };
        let mut numbers = text.split(|c: char| !c.is_ascii_digit());
        words(&text).all(|word| self.vocabulary().has(word)) && numbers.all(|digits| digits.len() < SHORTEST_SEARCHED)
    }

    /// If the chart refuses to have the switches turned, it has only shown what they switch on.
    fn trace_switches(&mut self) {
        let run = |job: Job| Job { checks_schema: false, ..job }.run(self.keep);
        if let Some(Ok(decoy)) = self.rendering.with_decoy(Decoy::Switches, run) {
            compare(self.resources, &decoy.resources, Decoy::Switches);
        }
    }

    fn trace_choice(&mut self, choice: &Secret) {
        let values =
            with_decoys(&self.rendering.prepared.values, [(choice.path.clone(), Decoy::Texts.of(choice.node))]);
        match (Job { values, checks_schema: false, ..self.rendering.job() }).run(self.keep) {
            Ok(decoy) => compare(self.resources, &decoy.resources, Decoy::Switches),
            Err(_) => objects(self.resources).for_each(|object| mask_mentions(object, choice.node)),
        }
    }

    /// Of an object that is masked whole, the name is shown if it has only known words and none of a secret's.
    fn unmask_public_names(&mut self, secrets: &[Secret]) {
        let is_masked_whole = |object: &Node| object["metadata"].entries().all(|(_, field)| field.mask().is_some());
        if !self.resources.iter().any(|resource| is_masked_whole(&resource.object)) {
            return;
        }
        let rendering = self.rendering;
        // What a chart variable or `lookup` brings has no path among the values, so its words are not known.
        if rendering.plan.hides_names || rendering.has_secrets_beside_values() {
            return;
        }
        let release = rendering.plan.release();
        let own = format!(
            "{} {} {}",
            release.release_name(),
            release.release_namespace(),
            rendering.prepared.chart.metadata().name
        );
        let secret_texts: Vec<String> =
            secrets.iter().map(|secret| foresail_yaml::json::to_string(secret.node).to_lowercase()).collect();
        let vocabulary = self.vocabulary.get_or_init(|| rendering.vocabulary());
        let is_public_part = |part: &str| {
            own.split(|c: char| !c.is_alphanumeric()).any(|known| known == part)
                || (vocabulary.has(part) && !secret_texts.iter().any(|text| words(text).any(|word| word == part)))
        };
        for object in objects(self.resources).filter(|object| is_masked_whole(object)) {
            for field in ["name", "namespace"] {
                if let Some(name) = object.entry("metadata").get_mut(field)
                    && name.as_str().is_some_and(|name| name.split(['-', '.', ':']).all(is_public_part))
                {
                    name.unmask();
                }
            }
        }
    }
}

fn objects(resources: &mut [Resource]) -> impl Iterator<Item = &mut Node> {
    resources.iter_mut().filter(|resource| resource.role != Role::Crd).map(|resource| &mut resource.object)
}

fn compare(resources: &mut [Resource], decoy: &[Resource], kind: Decoy) {
    mask_resources(objects(resources), &decoy.iter().map(|resource| &resource.object).collect::<Vec<_>>(), kind);
}

fn with_decoys(values: &Node, decoys: impl IntoIterator<Item = (Path, Node)>) -> Node {
    let mut values = values.clone();
    for (path, decoy) in decoys {
        if let Some(place) = values.at_mut(&path) {
            *place = decoy;
        }
    }
    values
}

/// Whether a template or the schema has this text.
pub(crate) fn spells(chart: &Chart, text: &[u8]) -> bool {
    chart.templates().iter().chain(chart.schema()).any(|file| memmem::find(&file.content, text).is_some())
        || chart.subcharts().iter().any(|subchart| spells(subchart, text))
}

/// Masks the scalars of `node` that hold `secret`, in any case.
fn mask_mentions(node: &mut Node, secret: &Node) {
    let secret = secret.scalar_text().unwrap_or_default().to_lowercase();
    each_scalar(node, |scalar| {
        let text = scalar.scalar_text().unwrap_or_default().to_lowercase();
        if text == secret || (secret.len() >= SHORTEST_SEARCHED && text.contains(&secret)) {
            scalar.set_mask(MASK);
        }
    });
}
