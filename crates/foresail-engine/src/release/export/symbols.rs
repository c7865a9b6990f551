//! Words that stand for Flux's variables while the extensions run, so that it shows where each is copied to.

use foresail_yaml::{Map, Node, Value, helm};

use crate::envsubst::{self, SOURCE_PREFIXES, Syntax};
use crate::kustomization::{Use, Variables};
use crate::nodes::{any_text, floats_for_helm};

/// A symbol is this, its number and [`END`]. It is a plain scalar in YAML, and a change of case destroys it.
const START: &str = "fOresailVariable";
const END: char = 'x';

#[derive(Default)]
pub(super) struct Symbols(Vec<Symbol>);

pub(super) struct Symbol {
    /// `${name}` or `${name:=default}`, as typed.
    pub expression: String,
    /// What a preview puts in its place.
    pub value: String,
    /// The variables in it whose values only the cluster has.
    pub unknown: Vec<String>,
}

pub(super) fn has_syntax(text: &str) -> bool {
    text.contains("${") || text.contains("$$")
}

impl Symbols {
    /// `node` with symbols in the place of its variables; under [`Syntax::Chart`], only of the secret and unknown ones.
    pub(super) fn put_in(&mut self, node: &Node, variables: &Variables, syntax: Syntax) -> Node {
        map_texts(node, &mut |text| {
            let mut result = text.to_owned();
            for range in envsubst::expressions(text, syntax).into_iter().rev() {
                if let Some(word) = self.word_for(&text[range.clone()], variables, syntax) {
                    result.replace_range(range, &word);
                }
            }
            result
        })
    }

    fn word_for(&mut self, expression: &str, variables: &Variables, syntax: Syntax) -> Option<String> {
        let mut unknown = Vec::new();
        let mut is_secret = false;
        let value = envsubst::substitute(expression, syntax, &mut |name: &str, has_default| {
            if SOURCE_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
                return None;
            }
            // A default only hides that the cluster may have a value.
            if variables.value(name, false, None).1 == Use::Unknown {
                unknown.push(name.to_owned());
            }
            is_secret |= variables.is_secret(name);
            variables.value(name, has_default, None).0
        });
        if syntax == Syntax::Chart && !is_secret && unknown.is_empty() {
            return None;
        }
        self.0.push(Symbol { expression: expression.to_owned(), value: value.ok()?, unknown });
        Some(format!("{START}{}{END}", self.0.len() - 1))
    }

    /// `text` with what `replacement` gives for each symbol. One for which it gives nothing stays.
    pub(super) fn replace(&self, text: &str, mut replacement: impl FnMut(&Symbol) -> Option<String>) -> String {
        let mut pieces = text.split(START);
        let mut result = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let replaced = piece.split_once(END).and_then(|(number, rest)| {
                let symbol = self.0.get(number.parse::<usize>().ok()?)?;
                Some(replacement(symbol)? + rest)
            });
            result.push_str(&replaced.unwrap_or_else(|| format!("{START}{piece}")));
        }
        result
    }

    pub(super) fn are_in(&self, node: &Node) -> bool {
        any_text(node, &|text| text.contains(START))
    }

    pub(super) fn unknown_variables(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flat_map(|symbol| &symbol.unknown)
    }

    /// What Flux's substitution makes of it in a preview. It works on text, so a value may turn into a number.
    pub(super) fn substituted(&self, node: &Node) -> Option<Node> {
        let text = helm::to_yaml(&Map::from_iter([("key", node.clone())]).into());
        let text = self.replace(&text, |symbol| Some(symbol.value.clone()));
        let mut node = helm::parse(&text, None).ok()?["key"].clone();
        floats_for_helm(&mut node);
        Some(node)
    }

    /// With the variables back in.
    pub(super) fn as_typed(&self, node: &Node) -> Node {
        map_texts(node, &mut |text| self.replace(text, |symbol| Some(symbol.expression.clone())))
    }

    /// As [`Self::as_typed`], and with all other text kept from Flux's substitution.
    pub(super) fn for_substitution(&self, node: &Node) -> Node {
        let is_at_risk = |text: &str| has_syntax(text) || text.contains(START);
        self.as_typed(&map_texts(node, &mut |text| {
            if is_at_risk(text) { text.replace('$', "$$") } else { text.into() }
        }))
    }
}

/// What Flux's substitution leaves of text that has no variable: `$$` is `$`.
pub(super) fn unescaped(node: &Node) -> Node {
    map_texts(node, &mut |text| {
        envsubst::substitute(text, Syntax::KeepSourceVariables, &mut |_: &str, _| None).unwrap_or_else(|_| text.into())
    })
}

/// A copy with each key and string changed.
pub(super) fn map_texts(node: &Node, change: &mut impl FnMut(&str) -> String) -> Node {
    let mut copy = node.clone();
    copy.value = match &node.value {
        Value::String(text) => Value::String(change(text).into()),
        Value::List(items) => items.iter().map(|item| map_texts(item, change)).collect::<Node>().value,
        Value::Map(map) => Value::Map(map.iter().map(|(key, child)| (change(key), map_texts(child, change))).collect()),
        _ => return copy,
    };
    copy
}
