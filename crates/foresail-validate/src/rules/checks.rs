//! The checks that the rules are written in. Each passes over what is unknown.

use std::collections::HashSet;

use foresail_yaml::json;

use crate::answer::{Cause, Outcome};
use crate::field::{Field, either};
use crate::form::{self, Form};

impl<'a> Field<'a> {
    /// It must be there, and not empty or zero.
    pub(super) fn required(self) -> Self {
        if self.is_zero() {
            self.lacks(if self.node.is_null() { "is required" } else { "can't be empty or zero" });
        }
        self
    }

    /// It must be there, though it may be empty or zero.
    pub(super) fn present(self) -> Self {
        if self.is_unset() {
            self.lacks("is required");
        }
        self
    }

    /// If it is there, it can't be empty.
    pub(super) fn not_empty(self) -> Self {
        if self.is_set() && self.is_zero() {
            self.refuse("can't be empty");
        }
        self
    }

    /// It can't be there, even empty, `when` something else is so.
    pub(super) fn absent(self, when: &str) {
        if self.is_set() {
            self.refuse(format!("can't be set {when}"));
        }
    }

    /// It can be no more than empty or zero, `when` something else is so.
    pub(super) fn forbidden(self, when: &str) {
        if self.is_filled() {
            self.absent(when);
        }
    }

    /// Its text, if it has any, must have this form.
    pub(super) fn is(self, form: Form) -> Self {
        if self.filled_text().is_some_and(|text| !(form.fits)(text)) {
            self.must(form.rule);
        }
        self
    }

    /// Each item must be text of this form.
    pub(super) fn all_are(self, form: Form) -> Self {
        for item in self.items() {
            item.not_empty().is(form);
        }
        self
    }

    /// Each key must have this form.
    pub(super) fn keys_are(self, form: Form) -> Self {
        for (_, entry) in self.known_entries().filter(|(key, _)| !(form.fits)(key)) {
            entry.refuse_key(&format!("a key must {}", form.rule));
        }
        self
    }

    /// Refuses the key above it, whatever is known of its value.
    pub(super) fn refuse_key(self, why: &str) {
        self.report(Outcome::Refused, Cause::Invalid, || (format!("{} has a bad key: {why}", self.name()), None));
    }

    /// Its text, if it is there, must be one of these. Empty text must be listed to be taken.
    pub(super) fn one_of(self, words: &[&str]) -> Self {
        if self.text().is_some_and(|text| !words.contains(&text)) {
            let words = || words.iter().copied().filter(|word| !word.is_empty());
            self.must_with(format!("be {}", either(words())), self.meant(words()));
        }
        self
    }

    pub(super) fn all_of(self, words: &[&str]) -> Self {
        for item in self.items() {
            item.one_of(words);
        }
        self
    }

    pub(super) fn between(self, least: i64, most: i64) -> Self {
        if self.int().is_some_and(|number| !(least..=most).contains(&number)) {
            self.must(format!("be from {least} to {most}"));
        }
        self
    }

    pub(super) fn at_least(self, least: i64) -> Self {
        if self.int().is_some_and(|number| number < least) {
            self.must(format!("be at least {least}"));
        }
        self
    }

    /// Its number can't be above that of `bound`.
    pub(super) fn up_to(self, bound: Self) -> Self {
        if self.int().zip(bound.int()).is_some_and(|(number, most)| number > most) {
            self.must(format!("be at most {}, which is {}", bound.name(), bound.quoted()));
        }
        self
    }

    pub(super) fn port(self) -> Self {
        self.between(1, 65535)
    }

    /// A port by its number or its name.
    pub(super) fn port_or_name(self) -> Self {
        self.port().not_empty().is(form::PORT_NAME)
    }

    /// A count, or a percentage of one.
    pub(super) fn count_or_percent(self) -> Self {
        if self.equals("") {
            self.must(form::PERCENT.rule);
        }
        self.at_least(0).is(form::PERCENT)
    }

    pub(super) fn at_most_all(self) -> Self {
        if self.text().and_then(form::percent).is_some_and(|percent| percent > 100) {
            self.must("be at most 100%");
        }
        self
    }

    pub(super) fn not_negative(self) -> Self {
        if self.quantity().is_some_and(|quantity| quantity.billionths() < 0) {
            self.must("not be negative");
        }
        self
    }

    pub(super) fn positive(self) -> Self {
        if self.quantity().is_some_and(|quantity| quantity.billionths() <= 0) {
            self.must("be more than zero");
        }
        self
    }

    pub(super) fn max_length(self, most: usize) -> Self {
        if self.text().is_some_and(|text| text.len() > most) {
            self.refuse(format!("is longer than {most} bytes"));
        }
        self
    }

    pub(super) fn max_items(self, most: usize) -> Self {
        if self.node.items().len() > most {
            self.refuse(format!("has more than {most} items"));
        }
        self
    }

    /// Applies `rules` to the field `name`, if that is there.
    pub(super) fn with(self, name: &'static str, rules: impl FnOnce(Self)) {
        if !self.node[name].is_null() && self.get(name).is_set() {
            rules(self.get(name));
        }
    }

    /// Applies `rules` to each item of the list `name`.
    pub(super) fn each(self, name: &'static str, rules: impl FnMut(Self)) {
        if !self.node[name].is_null() {
            self.get(name).items().filter(|item| !item.is_unknown()).for_each(rules);
        }
    }

    pub(super) fn at_most_one(self, names: &[&'static str]) {
        let mut set = names.iter().filter(|name| !self.node[name].is_null() && self.get(name).is_set());
        if let (Some(first), Some(second)) = (set.next(), set.next()) {
            self.get(second).refuse(format!("can't be set together with `{first}`"));
        }
    }

    pub(super) fn exactly_one(self, names: &[&'static str]) {
        self.at_most_one(names);
        if names.iter().all(|name| self.node[name].is_null()) && !self.has_unknown_key() {
            self.lacks(format!("needs {}", either(names)));
        }
    }

    /// No two items may be equal.
    pub(super) fn distinct(self) -> Self {
        distinct(self.items());
        self
    }

    /// No two items may have the same text in this field.
    pub(super) fn distinct_by(self, name: &'static str) -> Self {
        distinct(self.items().map(|item| item.get(name)));
        self
    }
}

/// No two of these may be equal, unless they are empty.
pub(super) fn distinct<'a>(fields: impl IntoIterator<Item = Field<'a>>) {
    let mut seen = HashSet::new();
    for field in fields.into_iter().filter(|field| field.is_filled() && !field.has_unknowns()) {
        if !seen.insert(json::to_string(field.node)) {
            field.refuse(format!("repeats {}", field.quoted()));
        }
    }
}
