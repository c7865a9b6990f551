//! A cursor over an object, which knows the way to its node and whether that is secret or unknown.

use std::cell::RefCell;

use foresail_kube::Quantity;
use foresail_yaml::{MASK, Node, Path, Segment, Text, Value};

use crate::answer::{Cause, Fault, Hint, Outcome};
use crate::request::{Unknowns, has_unknowns};
use crate::versions::Versions;

/// How many faults with one outcome are kept for one object.
pub const MAX_FAULTS: usize = 20;

/// How many characters of a value a message quotes.
const MAX_QUOTED: usize = 80;

static ABSENT: Node = Node::null();

enum Step {
    Field(&'static str),
    Other(Segment),
}

/// The judging of one object, and the faults found so far.
pub(crate) struct Review<'a> {
    /// As it was sent. Decoding moves nothing, so a path means the same in it and in the stored object.
    object: &'a Node,
    pub(crate) versions: Versions,
    pub(crate) unknowns: &'a dyn Unknowns,
    /// Each step that a field took, with the step before it. Few fields ever need their path.
    steps: RefCell<Vec<(Option<usize>, Step)>>,
    faults: RefCell<Vec<Fault>>,
}

impl<'a> Review<'a> {
    pub(crate) fn new(object: &'a Node, versions: Versions, unknowns: &'a dyn Unknowns) -> Self {
        Self { object, versions, unknowns, steps: RefCell::default(), faults: RefCell::default() }
    }

    /// The top of the object, in any of its forms.
    pub(crate) fn root(&'a self, node: &'a Node) -> Field<'a> {
        Field { node, review: self, step: None, is_secret: self.object.mask().is_some(), is_unknown: false }
    }

    /// The same object with no faults yet, to try one of several alternatives.
    pub(crate) fn trial(&self) -> Self {
        Self::new(self.object, self.versions, self.unknowns)
    }

    pub(crate) fn count(&self, outcome: Outcome) -> usize {
        self.faults.borrow().iter().filter(|fault| fault.outcome == outcome).count()
    }

    pub(crate) fn has_refusal(&self) -> bool {
        self.count(Outcome::Refused) > 0
    }

    /// Applies rules that the server leaves to the pods, so that their refusals are not the object's own.
    pub(crate) fn of_pods(&self, rules: impl FnOnce()) {
        let earlier = self.take_faults();
        rules();
        let mut faults = self.faults.borrow_mut();
        faults.iter_mut().for_each(|fault| fault.outcome = Outcome::PodsRefused);
        faults.splice(..0, earlier);
    }

    pub(crate) fn forgive(&self, is_forgiven: impl Fn(&Fault) -> bool) {
        self.faults.borrow_mut().retain(|fault| !is_forgiven(fault));
    }

    pub(crate) fn take_faults(&self) -> Vec<Fault> {
        self.faults.take()
    }

    fn path(&self, last: Option<usize>) -> Path {
        let steps = self.steps.borrow();
        let upwards: Vec<usize> = std::iter::successors(last, |step| steps[*step].0).collect();
        let segment = |step: &usize| match &steps[*step].1 {
            Step::Field(name) => Segment::from(*name),
            Step::Other(segment) => segment.clone(),
        };
        upwards.iter().rev().map(segment).collect()
    }

    /// A path for a message: it ends at what is secret, and an item goes by its name if that tells it apart.
    pub(crate) fn shown(&self, path: &Path) -> Path {
        let mut node = self.object;
        let mut shown = Path::new();
        for segment in self.object.shown_path(path).segments() {
            let below = node.at(&Path::from_iter([segment.clone()])).unwrap_or(&ABSENT);
            let name = &below["name"];
            let is_plain =
                |text: &&str| below.mask().or(name.mask()).is_none() && (1..=MAX_QUOTED).contains(&text.len());
            let is_unique = || node.items().iter().filter(|item| item["name"] == *name).count() == 1;
            match (segment, name.as_str().filter(is_plain)) {
                (Segment::Index(_), Some(name)) if is_unique() => {
                    shown.push(Segment::Select { key: "name".into(), value: name.into() });
                }
                _ => shown.push(segment.clone()),
            }
            node = below;
        }
        shown
    }
}

/// A place in an object, which may be empty. What is unknown reads as nothing, and is never at fault.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub(crate) node: &'a Node,
    pub(crate) review: &'a Review<'a>,
    step: Option<usize>,
    is_secret: bool,
    is_unknown: bool,
}

impl<'a> Field<'a> {
    fn below(self, step: Step, node: &'a Node) -> Self {
        let mut steps = self.review.steps.borrow_mut();
        steps.push((self.step, step));
        Self {
            node,
            review: self.review,
            step: Some(steps.len() - 1),
            is_secret: self.is_secret || node.mask().is_some(),
            is_unknown: self.is_unknown || (!node.is_null() && self.review.unknowns.hide(node)),
        }
    }

    pub(crate) fn get(self, name: &'static str) -> Self {
        self.below(Step::Field(name), &self.node[name])
    }

    /// The field at the end of `a.b.c`.
    pub(crate) fn at(self, names: &'static str) -> Self {
        names.split('.').fold(self, Self::get)
    }

    pub(crate) fn key(self, key: &str) -> Self {
        self.below(Step::Other(key.into()), &self.node[key])
    }

    pub(crate) fn items(self) -> impl Iterator<Item = Self> + Clone {
        self.node.items().iter().enumerate().map(move |(index, item)| self.below(Step::Other(index.into()), item))
    }

    pub(crate) fn entries(self) -> impl Iterator<Item = (&'a Text, Self)> {
        self.node.entries().map(move |(key, node)| (key, self.below(Step::Other(key.into()), node)))
    }

    /// The entries whose keys are known.
    pub(crate) fn known_entries(self) -> impl Iterator<Item = (&'a Text, Self)> {
        self.entries().filter(move |(key, _)| !self.is_unknown && !self.review.unknowns.hide_key(key))
    }

    pub(crate) fn has_unknown_key(self) -> bool {
        self.is_unknown || self.node.entries().any(|(key, _)| self.review.unknowns.hide_key(key))
    }

    /// This place and node, with its faults going to another review.
    pub(crate) fn in_trial(self, review: &'a Review<'a>) -> Self {
        Self { review, step: None, ..self }
    }

    pub(crate) fn versions(self) -> Versions {
        self.review.versions
    }

    pub(crate) fn path(self) -> Path {
        self.review.path(self.step)
    }

    pub(crate) fn is_unknown(self) -> bool {
        self.is_unknown
    }

    /// Whether it, or anything in it, is unknown.
    pub(crate) fn has_unknowns(self) -> bool {
        self.is_unknown || has_unknowns(self.node, self.review.unknowns)
    }

    /// Whether it, or anything in it, is secret.
    pub(crate) fn has_secrets(self) -> bool {
        self.is_secret || self.node.has_secrets()
    }

    /// Whether it is sure to be there, as Go tells of a pointer.
    pub(crate) fn is_set(self) -> bool {
        !self.is_unknown && !self.node.is_null()
    }

    pub(crate) fn is_unset(self) -> bool {
        !self.is_unknown && self.node.is_null()
    }

    /// Whether it is sure to be absent, or what Go can't tell from that: empty, zero or false.
    pub(crate) fn is_zero(self) -> bool {
        !self.is_unknown && is_zero(self.node)
    }

    pub(crate) fn is_filled(self) -> bool {
        !self.is_unknown && !is_zero(self.node)
    }

    pub(crate) fn text(self) -> Option<&'a str> {
        self.node.as_str().filter(|_| !self.is_unknown)
    }

    /// Its text, unless that is empty.
    pub(crate) fn filled_text(self) -> Option<&'a str> {
        self.text().filter(|text| !text.is_empty())
    }

    pub(crate) fn int(self) -> Option<i64> {
        self.node.as_i64().filter(|_| !self.is_unknown)
    }

    pub(crate) fn bool(self) -> Option<bool> {
        self.node.as_bool().filter(|_| !self.is_unknown)
    }

    pub(crate) fn is_true(self) -> bool {
        self.bool() == Some(true)
    }

    pub(crate) fn quantity(self) -> Option<Quantity> {
        match &self.node.value {
            _ if self.is_unknown => None,
            Value::String(text) => Quantity::parse(text.trim()),
            // Its spelling may be YAML's own, such as `0x10`.
            value => Quantity::of(&value.clone().into()),
        }
    }

    pub(crate) fn equals(self, text: &str) -> bool {
        self.text() == Some(text)
    }

    /// Whether it is sure not to be `text`.
    pub(crate) fn differs(self, text: &str) -> bool {
        !self.is_unknown && self.node.as_str().unwrap_or_default() != text
    }

    /// Its value for a message, in backticks.
    pub(crate) fn quoted(self) -> String {
        let value = self.node.maskable().hidden_if(self.is_secret);
        if self.node.as_list().is_some() || self.node.as_map().is_some() || self.node.is_null() {
            self.node.type_name().to_owned()
        } else if value.shown().is_empty() {
            "empty".to_owned()
        } else {
            quote(value.shown())
        }
    }

    /// The key above it for a message, in backticks.
    pub(crate) fn quoted_key(self) -> String {
        match self.review.object.shown_path(&self.path()).segments().last() {
            Some(Segment::Key(key)) => quote(key),
            _ => quote(MASK),
        }
    }

    /// Its path for a message, in backticks.
    pub(crate) fn name(self) -> String {
        match self.step {
            Some(_) => format!("`{}`", self.review.shown(&self.path())),
            None => "the object".to_owned(),
        }
    }

    /// Records a fault here. It is put into words only if it is kept.
    pub(crate) fn report(self, outcome: Outcome, cause: Cause, words: impl FnOnce() -> (String, Option<Hint>)) {
        if self.review.count(outcome) >= MAX_FAULTS {
            return;
        }
        let (message, hint) = words();
        let fault = Fault { outcome, cause, path: self.path(), message, hint };
        let mut faults = self.review.faults.borrow_mut();
        if !faults.contains(&fault) {
            faults.push(fault);
        }
    }

    /// Refuses the object: "`path` {predicate}".
    pub(crate) fn refuse(self, predicate: impl AsRef<str>) {
        self.refuse_with(predicate, None);
    }

    pub(crate) fn refuse_with(self, predicate: impl AsRef<str>, hint: Option<Hint>) {
        if !self.is_unknown {
            self.report(Outcome::Refused, Cause::Invalid, || (format!("{} {}", self.name(), predicate.as_ref()), hint));
        }
    }

    /// Refuses the object for what it lacks: "`path` {predicate}".
    pub(crate) fn lacks(self, predicate: impl AsRef<str>) {
        if !self.is_unknown {
            self.report(Outcome::Refused, Cause::Missing, || (format!("{} {}", self.name(), predicate.as_ref()), None));
        }
    }

    /// Refuses the value: "`path` is `value`, and must {rule}".
    pub(crate) fn must(self, rule: impl AsRef<str>) {
        self.must_with(rule, None);
    }

    pub(crate) fn must_with(self, rule: impl AsRef<str>, hint: Option<Hint>) {
        self.refuse_with(format!("is {}, and must {}", self.quoted(), rule.as_ref()), hint);
    }

    /// The candidate that its text is a slip for. A word that is near a secret nearly shows it.
    pub(crate) fn meant<'c>(self, candidates: impl IntoIterator<Item = &'c str>) -> Option<Hint> {
        let text = self.text().filter(|_| !self.is_secret)?;
        foresail_compat::nearest(text.trim(), candidates).map(|near| Hint::Meant(near.to_owned()))
    }
}

pub(crate) fn is_zero(node: &Node) -> bool {
    match &node.value {
        Value::Null => true,
        Value::Bool(value) => !value,
        Value::Int(_) | Value::Float(_) => node.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::List(items) => items.is_empty(),
        Value::Map(map) => map.is_empty(),
    }
}

/// Text in backticks, on one line and not too long.
pub(crate) fn quote(text: &str) -> String {
    format!("`{}`", one_line(text, MAX_QUOTED))
}

pub(crate) fn one_line(text: &str, most: usize) -> String {
    let mut line = String::new();
    for (count, character) in text.chars().enumerate() {
        if count == most {
            line.push('…');
            break;
        }
        if character.is_control() { line.extend(character.escape_default()) } else { line.push(character) }
    }
    line
}

/// "`a`, `b` or `c`".
pub(crate) fn either(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MOST: usize = 12;
    let mut words: Vec<String> = words.into_iter().map(|word| quote(word.as_ref())).collect();
    if words.len() > MOST {
        let more = words.len() - MOST + 1;
        words.truncate(MOST - 1);
        words.push(format!("one of {more} more"));
    }
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => words.concat(),
    }
}
