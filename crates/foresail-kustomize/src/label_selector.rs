//! Kubernetes' selector syntax, which kustomize applies to labels and to annotations.

use foresail_yaml::Node;

use crate::error::{ErrorKind, Result};
use crate::scalar::text_of;

/// Requirements that must all hold.
pub(crate) struct LabelSelector(Vec<(String, Test)>);

enum Test {
    Present,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

impl LabelSelector {
    pub(crate) fn parse(selector: &str) -> Result<Self> {
        let mut in_parentheses = false;
        let separates = |character| {
            in_parentheses = character == '(' || (in_parentheses && character != ')');
            character == ',' && !in_parentheses
        };
        let requirements = match selector.trim() {
            "" => Some(Vec::new()),
            text => text.split(separates).map(requirement).collect(),
        };
        let cause =
            "write `key=value`, `key!=value`, `key in (a,b)`, `key` or `!key`, with valid label names and values";
        requirements
            .map(Self)
            .ok_or_else(|| ErrorKind::InvalidSelector { selector: selector.into(), cause: cause.into() }.into())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn matches(&self, labels: &Node) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = labels.get(key).map(text_of);
            let is_among =
                |values: &[String]| value.as_ref().is_some_and(|value| values.iter().any(|other| value == other));
            let number = || value.as_ref()?.parse::<i64>().ok();
            match test {
                Test::Present => value.is_some(),
                Test::Absent => value.is_none(),
                Test::In(values) => is_among(values),
                Test::NotIn(values) => !is_among(values),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

fn requirement(text: &str) -> Option<(String, Test)> {
    let text = text.trim();
    if let Some(negated) = text.strip_prefix('!') {
        return Some((key(negated.trim())?, Test::Absent));
    }
    let (name, rest) =
        text.split_at(text.find(|c: char| c.is_whitespace() || "=!<>".contains(c)).unwrap_or(text.len()));
    let rest = rest.trim();
    let operator =
        ["==", "!=", "=", "<", ">", "in", "notin", ""].into_iter().find(|operator| rest.starts_with(operator))?;
    let operand = rest[operator.len()..].trim();
    let set = || {
        operand.strip_prefix('(')?.strip_suffix(')')?.split(',').map(|item| value(item.trim())).collect::<Option<_>>()
    };
    let test = match operator {
        "==" | "=" => Test::In(vec![value(operand)?]),
        "!=" => Test::NotIn(vec![value(operand)?]),
        "<" => Test::Below(value(operand)?.parse().ok()?),
        ">" => Test::Above(value(operand)?.parse().ok()?),
        "in" => Test::In(set()?),
        "notin" => Test::NotIn(set()?),
        _ => operand.is_empty().then_some(Test::Present)?,
    };
    Some((key(name)?, test))
}

fn is_word(text: &str, longest: usize) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= longest
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(|c| is_edge(c) || "-_.".contains(c))
}

fn key(text: &str) -> Option<String> {
    let is_valid =
        text.split_once('/').map_or(is_word(text, 63), |(domain, name)| is_word(domain, 253) && is_word(name, 63));
    is_valid.then(|| text.into())
}

fn value(text: &str) -> Option<String> {
    (text.is_empty() || is_word(text, 63)).then(|| text.into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_selects_or_is_refused(text in "(in|notin|a|a|1|[ é,()=!<>/-]){0,9}") {
            let labels = foresail_yaml::Map::from_iter([("a", "1")]).into();
            if let Ok(selector) = LabelSelector::parse(&text) {
                prop_assert!(selector.matches(&labels) || !selector.is_empty());
            }
        }
    }
}
