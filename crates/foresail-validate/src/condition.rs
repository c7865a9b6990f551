//! One expression in CEL, for a caller that has its own variables.

use std::sync::Arc;

use foresail_yaml::Node;

use crate::cel::{self, Budget, Expression, Scope, Verdict};
use crate::request::AllKnown;
use crate::schema::ANY;

/// An expression that should give a boolean.
pub struct Condition(Arc<Expression>);

impl Condition {
    /// None if it doesn't parse, or is beyond the limits.
    pub fn parse(source: &str) -> Option<Self> {
        cel::compile(source).map(Self)
    }

    /// Its value. An error ends a sentence that starts with "the expression".
    pub fn holds_for<'a>(
        &self,
        variables: impl IntoIterator<Item = (&'a str, &'a Node)>,
    ) -> Result<bool, &'static str> {
        let budget = Budget::new();
        let mut scope = Scope::new(&AllKnown, &budget);
        for (name, value) in variables {
            scope.bind(name, value, &ANY);
        }
        match scope.test(Some(&self.0)) {
            Verdict::True => Ok(true),
            Verdict::False => Ok(false),
            Verdict::NoSuchKey | Verdict::Unknown => Err("reads a field that isn't there"),
            Verdict::Undecided(why) => Err(why),
        }
    }
}
