//! Follows what templates make of values that aren't known, to tell whether a failure could be due to them.
//!
//! A template *guesses* when it learns something of an unknown value: its type, its length, whether it matches. Merely
//! passing a placeholder on is no guess. A guess bears on the statement that makes it, with all that the statement
//! encloses or includes. One that may reach a variable bears on the rest of its template, and one that reaches a map
//! on all that follows.

use std::cell::Cell;

use foresail_yaml::Text;

use crate::{Map, Value};

/// The functions that put their arguments into a list or a map as they are. So do their `must…` forms.
const CARRIERS: &str = "list tuple dict set append push prepend concat compact fromYaml fromYamlArray fromJson \
    fromJsonArray";

/// What is unknown to some templates, and what they have guessed of it.
#[derive(Debug, Default)]
pub struct Guesses {
    placeholders: Vec<Text>,
    are_values_open: bool,
    /// Whether what is running now rests on a guess.
    is_guessing: Cell<bool>,
    /// How many statements have ended that did.
    statements: Cell<usize>,
    /// How many of those chose a branch by it.
    decisions: Cell<usize>,
    is_stored: Cell<bool>,
}

/// What held before a statement or a call of a template.
pub(crate) struct Before {
    was_guessing: bool,
    statements: usize,
}

/// What matters of a statement that has ended.
pub(crate) struct Statement {
    pub(crate) is_branch: bool,
    /// Whether it could do more than print.
    pub(crate) has_lasting_effect: bool,
}

impl Guesses {
    /// Text that holds one of `placeholders` is unknown. If `are_values_open`, so is every value whose reads are
    /// recorded, unless it is [noted as known](crate::Reads::note_known).
    pub fn new(placeholders: &[Text], are_values_open: bool) -> Self {
        Self { placeholders: placeholders.to_vec(), are_values_open, ..Self::default() }
    }

    /// After a failure: whether other values in the unknowns' place might have avoided it. Another file may follow.
    pub fn take_failure(&self) -> bool {
        self.is_guessing.take() || self.is_stored.get()
    }

    fn rests_on_guess(&self) -> bool {
        self.is_guessing.get() || self.is_stored.get()
    }

    /// A number that grows whenever other values in the unknowns' place might have given output of another shape.
    ///
    /// What a placeholder stands for is one scalar, so it takes a branch for that. An open value may be anything.
    pub fn count(&self) -> usize {
        let own = if self.are_values_open { &self.statements } else { &self.decisions };
        own.get()
    }

    /// Whether all of `text` is a placeholder, so that the real value may not even be text.
    pub fn is_placeholder(&self, text: &[u8]) -> bool {
        self.placeholders.iter().any(|word| word.as_bytes() == text)
    }

    fn holds_placeholder(&self, value: &Value) -> bool {
        let in_text = |value: &Value| {
            let Value::String(text) = value else { return false };
            self.placeholders.iter().any(|word| memchr::memmem::find(text, word.as_bytes()).is_some())
        };
        match value {
            Value::List(list) => list.items().iter().any(in_text),
            other => in_text(other),
        }
    }

    fn guess_if(&self, condition: bool) {
        self.is_guessing.set(self.is_guessing.get() || condition);
    }

    pub(crate) fn note_value(&self, value: &Value) {
        self.guess_if(match value {
            Value::String(text) => self.is_placeholder(text),
            Value::Map(map) => self.are_values_open && map.reads().is_some(),
            _ => false,
        });
    }

    pub(crate) fn note_field(&self, map: &Map, key: &str) {
        self.guess_if(self.are_values_open && map.reads().is_some_and(|reads| !reads.child(key).is_known()));
    }

    /// `result` is none if the function failed.
    pub(crate) fn note_call(&self, function: &str, arguments: &[Value], result: Option<&Value>) {
        let plain = function.strip_prefix("must").unwrap_or(function);
        let passes_on = match result {
            Some(Value::List(_) | Value::Map(_)) => CARRIERS.split(' ').any(|name| name.eq_ignore_ascii_case(plain)),
            Some(scalar) => self.holds_placeholder(scalar),
            None => false,
        };
        self.guess_if(!passes_on && arguments.iter().any(|argument| self.holds_placeholder(argument)));
    }

    pub(crate) fn note_store(&self) {
        self.is_stored.set(self.rests_on_guess());
    }

    pub(crate) fn before(&self) -> Before {
        Before { was_guessing: self.is_guessing.get(), statements: self.statements.get() }
    }

    pub(crate) fn after_statement(&self, before: &Before, statement: impl FnOnce() -> Statement) {
        if !self.rests_on_guess() {
            return;
        }
        let statement = statement();
        self.statements.update(|count| count + 1);
        if statement.is_branch {
            self.decisions.update(|count| count + 1);
        }
        if !statement.has_lasting_effect {
            self.is_guessing.set(before.was_guessing);
        }
    }

    /// The output of a template is a value to its caller, which rests on whatever the template guessed.
    pub(crate) fn after_template(&self, before: &Before) {
        self.is_guessing.set(before.was_guessing || self.statements.get() > before.statements);
    }

    /// A file's variables end with it.
    pub(crate) fn after_file(&self) {
        self.is_guessing.set(false);
    }
}
