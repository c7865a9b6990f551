//! Flux's `${…}` substitution, on text.

mod glob;
mod operation;
mod parser;

use parser::{Expression, Part};

/// Gives the variables their values.
pub(crate) trait Lookup {
    /// The value of `name`. `has_default` tells whether the expression can do without one.
    fn value(&mut self, name: &str, has_default: bool) -> Option<String>;
}

impl<F: FnMut(&str, bool) -> Option<String>> Lookup for F {
    fn value(&mut self, name: &str, has_default: bool) -> Option<String> {
        self(name, has_default)
    }
}

/// Which text is substituted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// Exactly Flux's.
    Flux,
    /// Flux's, passing over `${source.…}` and `${chart.…}`.
    KeepSourceVariables,
    /// For a chart's files: those two are variables, and `$$` is an escape only before `{`.
    Chart,
}

/// Text after `${` that Flux refuses.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub(crate) struct SyntaxError {
    /// Where the `${` is, in bytes.
    pub offset: usize,
    pub cause: &'static str,
}

impl SyntaxError {
    /// Whether it passes a limit of ours, and Flux may well take it.
    pub(crate) fn is_limit(&self) -> bool {
        [TOO_DEEP, operation::TOO_LONG].contains(&self.cause)
    }
}

const TOO_DEEP: &str = "substitutions nest deeper than the limit of 64";

/// The longest result: replacements nest, so a short text can ask for a vast one.
const MAX_OUTPUT: usize = 64 << 20;

/// How the names of source variables start.
pub(crate) const SOURCE_PREFIXES: [&str; 2] = ["source.", "chart."];

pub(crate) fn has_source_variable(text: &str) -> bool {
    text.match_indices("${").any(|(at, _)| SOURCE_PREFIXES.iter().any(|prefix| text[at + 2..].starts_with(prefix)))
}

/// An unset variable gives nothing; a caller that minds sees it in its `lookup`.
pub(crate) fn substitute(text: &str, syntax: Syntax, lookup: &mut impl Lookup) -> Result<String, SyntaxError> {
    evaluate(&parser::parse(text, syntax)?, lookup)
}

/// Where each `${…}` stands that is not inside another. Text that Flux refuses has none.
pub(crate) fn expressions(text: &str, syntax: Syntax) -> Vec<std::ops::Range<usize>> {
    let place = |part| match part {
        Part::Expression(Expression { offset, end, .. }) => Some(offset..end),
        Part::Text(_) => None,
    };
    parser::parse(text, syntax).unwrap_or_default().into_iter().filter_map(place).collect()
}

fn evaluate(parts: &[Part], lookup: &mut impl Lookup) -> Result<String, SyntaxError> {
    let mut output = String::new();
    for part in parts {
        match part {
            Part::Text(text) => output.push_str(text),
            Part::Expression(Expression { offset, name, operation, arguments, .. }) => {
                let fault = |cause| SyntaxError { offset: *offset, cause };
                let arguments: Vec<String> =
                    arguments.iter().map(|argument| evaluate(argument, lookup)).collect::<Result<_, _>>()?;
                let value = lookup.value(name, operation.is_default()).unwrap_or_default();
                output.push_str(&operation.apply(value, &arguments).map_err(fault)?);
                if output.len() > MAX_OUTPUT {
                    return Err(fault(operation::TOO_LONG));
                }
            }
        }
    }
    Ok(output)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn with_hello(text: &str, syntax: Syntax) -> Result<String, SyntaxError> {
        substitute(text, syntax, &mut |name: &str, _| (name == "A").then(|| "hello".to_owned()))
    }

    #[test]
    fn recorded_answers_of_flux() {
        let vectors = include_str!("../../../../fixtures/vectors/envsubst.jsonl");
        for line in vectors.lines() {
            let case = foresail_yaml::json::parse(line, None).unwrap();
            let mut unset = false;
            let result = substitute(case["input"].as_str().unwrap(), Syntax::Flux, &mut |name: &str, default: bool| {
                let value = case["vars"][name].as_str().map(str::to_owned);
                unset |= value.is_none() && !default;
                value
            });
            match (case["output"].as_str(), case["error"].as_str()) {
                (Some(output), _) => assert_eq!(result.as_deref(), Ok(output), "{line}"),
                (_, Some(error)) if error.starts_with("variable not set") => assert!(unset, "{line}"),
                (_, error) => assert_eq!(result.err().map(|fault| fault.cause), error, "{line}"),
            }
        }
    }

    #[test]
    fn source_variables_are_refused_kept_or_replaced() {
        let text = "${source.status.hash} $${source.x} $$ ${A}";
        assert_eq!(with_hello(text, Syntax::Flux).unwrap_err().offset, 0);
        assert_eq!(with_hello(text, Syntax::KeepSourceVariables).unwrap(), "${source.status.hash} ${source.x} $ hello");
        assert_eq!(with_hello(text, Syntax::Chart).unwrap(), " ${source.x} $$ hello");
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |depth: usize| with_hello(&("${U:=".repeat(depth) + &"}".repeat(depth)), Syntax::Flux);
        assert_eq!(nested(parser::MAX_DEPTH), Ok(String::new()));
        assert!(nested(parser::MAX_DEPTH + 1).is_err());
    }

    #[test]
    fn growth_is_limited() {
        let text = "${A//${U}/".repeat(20) + "xxxx" + &"}".repeat(20);
        assert_eq!(with_hello(&text, Syntax::Flux).unwrap_err().cause, operation::TOO_LONG);
        let half = "x".repeat(MAX_OUTPUT / 2);
        let size = |text| substitute(text, Syntax::Flux, &mut |_: &str, _| Some(half.clone())).map(|text| text.len());
        assert_eq!(size("${A}${A}"), Ok(MAX_OUTPUT));
        assert_eq!(size("${A}-${A}").unwrap_err().cause, operation::TOO_LONG);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            cases: 5000,
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn doubling_every_dollar_protects_any_text(text in r"(\$\{A|[$A{}:=/#%^,\[\]*?é\\0-9-]){0,12}") {
            let _ = with_hello(&text, Syntax::Flux);
            prop_assert_eq!(with_hello(&text.replace('$', "$$"), Syntax::Flux), Ok(text));
        }
    }
}
