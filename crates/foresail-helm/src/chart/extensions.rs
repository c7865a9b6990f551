//! What loading a chart must know of `map.yaml` and `expandValues`. The module `extension` carries them out.

use foresail_template::{Function, Param, Syntax};

/// Of values and of `map.yaml`.
pub(crate) static SYNTAX: Syntax = Syntax::HELM.with_functions(&[Function::hosted("tval", &[Param::String])]);

/// Which extensions a chart has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extensions {
    /// A `map.yaml`.
    pub map: bool,
    /// `expandValues: true`.
    pub expand_values: bool,
}

impl Extensions {
    pub(crate) fn union(self, other: Self) -> Self {
        Self { map: self.map || other.map, expand_values: self.expand_values || other.expand_values }
    }
}
