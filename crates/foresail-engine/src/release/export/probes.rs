//! Running the extensions again with something else for what a preview guesses. A value that then changes would be
//! written as a guess.

use std::cell::Cell;

use foresail_helm::{Capabilities, Chart, Context, Entropy, Lookup};
use foresail_yaml::{Node, Text, Value};

use super::super::job::Job;
use super::super::render::Rendering;
use super::refusal::impossible;
use super::symbols::Symbols;
use super::tree::{differences, path};
use crate::nodes::{any_text, each_scalar, each_text};
use crate::stop::Step;
use crate::unknown::Remedy;

/// A draw between two values escapes this many other seeds once in 65,536 times.
const SEEDS: u64 = 16;

/// The ends of an unknown text in its [`Guess::Opaque`] form.
const OPEN: &str = "oPaque";
const CLOSE: &str = "euqaPo";

/// What is tried for a value that only the cluster has.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Guess {
    /// A list around its text. A template can copy that, and fails if it compares or changes it.
    Opaque,
    /// No text, which takes the other branch of an `if` or a `default`.
    Empty,
}

/// Finds nothing, and notes that it was asked.
#[derive(Default)]
struct Lookups(Cell<bool>);

impl Lookup for Lookups {
    fn lookup(&self, _: &str, _: &str, _: &str, _: &str) -> Result<Option<Node>, String> {
        self.0.set(true);
        Ok(None)
    }
}

pub(super) struct Probes<'a> {
    rendering: &'a Rendering<'a>,
    symbols: &'a Symbols,
}

impl<'a> Probes<'a> {
    pub(super) fn of(rendering: &'a Rendering<'a>, symbols: &'a Symbols) -> Self {
        Self { rendering, symbols }
    }

    /// Refuses values that depend on chance, the time, the release's history or the cluster.
    pub(super) fn check_context(&self, real: &Node) -> Step<()> {
        const MOVE: &str = "work it out in a template of the chart, or apply the release with `reconcile`";
        let check = |changed: Option<Node>, cause: &str, hint: &str| -> Step<()> {
            let subject = match changed.map(|changed| self.first_difference(real, &changed)) {
                Some(None) => return Ok(()),
                Some(Some(subject)) => subject,
                None => "a value".to_owned(),
            };
            Err(impossible(format_args!("{subject} {cause}"), hint).into())
        };
        for seed in 1..=SEEDS {
            let drawn = self.with_context(None, None, |context| context.entropy = Entropy::Seeded(seed));
            check(drawn, "is random or depends on the time", MOVE)?;
        }
        let upgraded = self.with_context(None, None, |context| {
            context.release.revision = 2;
            context.release.is_upgrade = true;
        });
        check(upgraded, "differs between an install and an upgrade", MOVE)?;

        let lookups = Lookups::default();
        self.with_context(None, Some(&lookups), |_| {});
        if lookups.0.get() {
            return Err(impossible("an extension calls `lookup`, which finds nothing in a preview", MOVE).into());
        }
        if self.rendering.scope.settings.kube_version.is_none() {
            let apis = self.possible_apis();
            for other in ["1.0.0", "1.999.0"].iter().filter_map(|version| Capabilities::new(version, apis.clone()).ok())
            {
                let elsewhere = self.with_context(Some(&other), None, |_| {});
                let hint = "describe the cluster with `--kube-version`, and with `--api-versions` if it has APIs that git doesn't show";
                check(elsewhere, "depends on the version or the APIs of Kubernetes", hint)?;
            }
        }
        Ok(())
    }

    /// The APIs that git shows, and whatever else the chart may ask for: any quoted text with a `/v` in it.
    fn possible_apis(&self) -> Vec<Text> {
        let prepared = &self.rendering.prepared;
        let mut apis = self.rendering.apis.capabilities().api_versions().to_vec();
        let mut add_from = |text: &str| apis.extend(text.split('"').filter(|word| word.contains("/v")).map(Text::from));
        for file in prepared.stored.own.iter().filter(|file| !file.name.starts_with("crds/")) {
            add_from(str::from_utf8(&file.content).unwrap_or_default());
        }
        each_text(&prepared.values, &mut |text, _| add_from(text));
        apis
    }

    /// Refuses unless `exported`, what Flux will hand to Helm, is right whatever the unknown values are.
    pub(super) fn check_unknowns(&self, exported: &Node) -> Step<()> {
        let prepared = &self.rendering.prepared;
        let holds_unknowns = |values: &Node| any_text(values, &|text| self.is_unknown(text));
        if !holds_unknowns(&prepared.values) && !prepared.defaults.as_ref().is_some_and(holds_unknowns) {
            return Ok(());
        }
        for guess in [Guess::Opaque, Guess::Empty] {
            let chart = match &prepared.defaults {
                Some(defaults) => prepared.chart.with_default_values(self.guessed(defaults, guess)),
                None => prepared.chart.clone(),
            };
            let subject = match self.run(&chart, &self.guessed(&prepared.values, guess), None, None, |_| {}) {
                Some(wanted) => self.first_difference(&as_text(wanted), &as_text(self.guessed(exported, guess))),
                // What fails on a value that is missing, as `required` does, writes nothing wrong.
                None if guess == Guess::Empty => None,
                None => Some("a value".to_owned()),
            };
            if let Some(subject) = subject {
                let mut remedies = self.rendering.remedies();
                remedies.extend(self.symbols.unknown_variables().map(|name| Remedy::Variable(name.into())));
                let hint = format!("give that with {}", Remedy::listed(&remedies));
                return Err(impossible(format_args!("{subject} depends on what only the cluster has"), hint).into());
            }
        }
        Ok(())
    }

    /// As a message names it.
    fn first_difference(&self, a: &Node, b: &Node) -> Option<String> {
        let keys = differences(a, b).into_iter().chain(differences(b, a)).next()?;
        let values = &self.rendering.prepared.values;
        // Where a whole map is secret, so are its keys.
        let is_secret =
            (0..keys.len()).any(|length| values.at(&path(&keys[..length])).is_some_and(|map| map.mask().is_some()));
        Some(if is_secret { "a value".to_owned() } else { format!("`{}`", path(&keys)) })
    }

    fn is_unknown(&self, text: &str) -> bool {
        let without_unknowns = self.symbols.replace(text, |symbol| (!symbol.unknown.is_empty()).then(String::new));
        without_unknowns != text || self.rendering.placeholders.are_in_text(text)
    }

    /// `values` with the guess for what is unknown, and their real values for the other symbols.
    fn guessed(&self, values: &Node, guess: Guess) -> Node {
        let mut values = values.clone();
        each_scalar(&mut values, |scalar| {
            let Some(text) = scalar.as_str().map(str::to_owned) else { return };
            if !self.is_unknown(&text) {
                if self.symbols.are_in(scalar) {
                    *scalar = self.symbols.substituted(scalar).unwrap_or_default();
                }
                return;
            }
            let known = self.symbols.replace(&text, |symbol| symbol.unknown.is_empty().then(|| symbol.value.clone()));
            *scalar = match guess {
                Guess::Opaque => vec![Node::from(format!("{OPEN}{known}{CLOSE}"))].into(),
                Guess::Empty if self.symbols.are_in(scalar) => {
                    self.symbols.replace(&known, |_| Some(String::new())).into()
                }
                Guess::Empty => "".into(),
            };
        });
        values
    }

    fn with_context(
        &self,
        capabilities: Option<&Capabilities>,
        lookups: Option<&Lookups>,
        change: impl FnOnce(&mut Context),
    ) -> Option<Node> {
        self.run(&self.rendering.prepared.chart, &self.rendering.prepared.values, capabilities, lookups, change)
    }

    /// None if the extensions fail.
    fn run(
        &self,
        chart: &Chart,
        values: &Node,
        capabilities: Option<&Capabilities>,
        lookups: Option<&Lookups>,
        change: impl FnOnce(&mut Context),
    ) -> Option<Node> {
        let job = Job { checks_schema: false, ..self.rendering.job() };
        let outcome = job.with_context(|context| {
            let mut context = context.clone();
            context.capabilities = capabilities.unwrap_or(context.capabilities);
            context.lookup = lookups.map(|lookups| lookups as _);
            change(&mut context);
            foresail_helm::stock_values(chart, values, &context)
        });
        outcome.ok()
    }
}

/// A guess reads the same whether it was copied as it is or printed into a string, where no text reads as null.
fn as_text(mut values: Node) -> Node {
    let unwrapped = |text: &str| {
        let ends = [format!("[{OPEN}"), format!("{CLOSE}]"), OPEN.to_owned(), CLOSE.to_owned()];
        Text::from(ends.iter().fold(text.to_owned(), |text, end| text.replace(end, "")))
    };
    match &mut values.value {
        Value::List(items) if items.len() == 1 && items[0].as_str().is_some_and(|text| text.starts_with(OPEN)) => {
            return as_text(items[0].clone());
        }
        Value::List(items) => items.make_mut().iter_mut().for_each(|item| *item = as_text(std::mem::take(item))),
        Value::Map(map) => {
            map.retain(|_, child| {
                *child = as_text(std::mem::take(child));
                !child.is_null()
            });
            if map.is_empty() {
                return Node::null();
            }
        }
        Value::String(text) if text.is_empty() => return Node::null(),
        Value::String(text) => *text = unwrapped(text),
        _ => {}
    }
    values
}
