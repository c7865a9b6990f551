//! The functions that templates can call: Go's built-ins, Sprig's and Helm's, in a file per family.

mod builtin;
mod call;
mod case;
mod certificate;
mod crypto;
mod date;
mod decimal;
mod dict;
mod duration;
mod encoding;
mod files;
mod glob;
mod helm;
mod json;
mod list;
mod math;
mod parsing;
mod path;

mod random;
mod reflect;
mod regex;
mod semver;
mod string;
mod toml;
mod url;
mod yaml;

use std::fmt;
use std::sync::LazyLock;

pub(crate) use call::Call;
pub use call::Param;
pub use glob::PathPattern;

use crate::error::{Result, bail};
use crate::value::{Shape, Struct};
use crate::{IntKind, ListKind, MapKind, Value};

static FAMILIES: [&[Function]; 21] = [
    builtin::FUNCTIONS,
    case::FUNCTIONS,
    certificate::FUNCTIONS,
    crypto::FUNCTIONS,
    date::FUNCTIONS,
    decimal::FUNCTIONS,
    dict::FUNCTIONS,
    encoding::FUNCTIONS,
    helm::FUNCTIONS,
    json::FUNCTIONS,
    list::FUNCTIONS,
    math::FUNCTIONS,
    path::FUNCTIONS,
    random::FUNCTIONS,
    reflect::FUNCTIONS,
    regex::FUNCTIONS,
    semver::FUNCTIONS,
    string::FUNCTIONS,
    toml::FUNCTIONS,
    url::FUNCTIONS,
    yaml::FUNCTIONS,
];

type Native = fn(&Call<'_>) -> Result<Value>;

#[derive(Clone, Copy)]
pub(crate) enum Implementation {
    Native(Native),
    Hosted,
    ShortCircuit { stops_at: bool },
    Include,
    Tpl,
}

/// A function's name and signature.
pub struct Function {
    /// Its name, then any other names for it, separated by spaces.
    names: &'static str,
    params: &'static [Param],
    rest: Option<Param>,
    pub(crate) implementation: Implementation,
}

/// A function with a fixed number of parameters.
const fn function(names: &'static str, params: &'static [Param], run: Native) -> Function {
    Function { names, params, rest: None, implementation: Implementation::Native(run) }
}

/// A function that takes any number of `rest` after its `params`.
const fn variadic(names: &'static str, params: &'static [Param], rest: Param, run: Native) -> Function {
    Function { rest: Some(rest), ..function(names, params, run) }
}

impl Function {
    /// A function that [`Host::call`](crate::Host::call) runs.
    pub const fn hosted(name: &'static str, params: &'static [Param]) -> Self {
        Self { names: name, params, rest: None, implementation: Implementation::Hosted }
    }

    /// The names of all of Helm 4.2's functions, in no order.
    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::all_of(&FAMILIES).map(|(name, _)| name)
    }

    fn all_of(families: &[&'static [Self]]) -> impl Iterator<Item = (&'static str, &'static Self)> {
        let functions = families.iter().copied().flatten();
        functions.flat_map(|function| function.names.split(' ').map(move |name| (name, function)))
    }

    pub(crate) fn find(name: &str) -> Option<&'static Self> {
        static BY_NAME: LazyLock<foldhash::HashMap<&str, &Function>> =
            LazyLock::new(|| Function::all_of(&FAMILIES).chain(Function::all_of(&[duration::FUNCTIONS])).collect());
        BY_NAME.get(name).copied()
    }

    pub(crate) fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn param(&self, index: usize) -> Param {
        self.params.get(index).copied().or(self.rest).unwrap_or(Param::Any)
    }

    #[inline]
    pub(crate) fn check_count(&self, given: usize) -> Result<()> {
        let wanted = self.params.len();
        if given < wanted || given > wanted && self.rest.is_none() {
            let at_least = if self.rest.is_some() { "at least " } else { "" };
            bail!("wrong number of args for {}: want {at_least}{wanted} got {given}", self.name());
        }
        Ok(())
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The method `name` of `receiver`'s type.
#[inline]
pub(crate) fn method(receiver: &Value, name: &str) -> Option<&'static Function> {
    let methods = match receiver {
        Value::Map(map) if map.kind() == MapKind::Values => helm::VALUES_METHODS,
        Value::Map(map) if map.kind() == MapKind::Files => files::METHODS,
        Value::List(list) if list.kind() == ListKind::ApiVersions => helm::API_VERSIONS_METHODS,
        Value::Int(_, IntKind::Duration) => date::DURATION_METHODS,
        Value::Int(_, IntKind::Month | IntKind::Weekday) => date::NAME_METHODS,
        _ => match receiver.shape()? {
            Shape::Time(_) => date::TIME_METHODS,
            Shape::Version { .. } => semver::METHODS,
            Shape::Struct(fields) if fields.type_name == Struct::KUBE_VERSION => helm::KUBE_VERSION_METHODS,
            Shape::Struct(fields) if fields.type_name == Struct::CAPABILITIES => helm::CAPABILITIES_METHODS,
            Shape::Struct(_) => return None,
        },
    };
    methods.iter().find(|method| method.names == name)
}
