//! CEL as Kubernetes has it, for the rules of CRDs and for admission policies.

mod budget;
mod lists;
mod named;
mod quantity;
mod text;
mod unknown;
mod value;

use std::sync::{Arc, LazyLock};

use cel::common::types::{CelMap, CelOptional};
use cel::common::value::Val;
use cel::{Context, DeclarationError, Env, ExecutionError, IdedExpr, Value, extensions};
use foresail_yaml::Node;

pub(crate) use self::budget::Budget;
pub use self::budget::CEL_BUDGET;
use self::unknown::Unknown;
use crate::compiled::Compiled;
use crate::request::Unknowns;
use crate::schema::Schema;

/// The longest expression that is parsed, in bytes, and how deeply its brackets may nest.
const MAX_LENGTH: usize = 16 << 10;
const MAX_NESTING: u16 = 32;

/// The parser recurses once for each operator of a chain, so it gets a stack that the longest chain fits in.
const PARSER_STACK: usize = 256 << 20;

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    type Library = fn(&mut Env) -> Result<(), DeclarationError>;
    let libraries: [Library; 11] = [
        extensions::bindings,
        extensions::lists,
        extensions::network,
        extensions::sets,
        extensions::strings,
        extensions::two_var_comprehensions,
        budget::declare,
        lists::declare,
        named::declare,
        quantity::declare,
        text::declare,
    ];
    let mut env = Env::stdlib().with_optional_support(true);
    for library in libraries {
        env.add_extension(library).expect("no two libraries declare one function");
    }
    Arc::new(env)
});

/// A parsed expression, which pays for what it does.
pub(crate) struct Expression {
    tree: IdedExpr,
    pub(crate) uses_old_self: bool,
}

/// `None` if it doesn't parse, or is beyond the limits.
pub(crate) fn compile(source: &str) -> Option<Arc<Expression>> {
    static EXPRESSIONS: Compiled<Expression> = Compiled::new();
    let parse = || {
        let parser = ENV.parser().max_recursion_depth(MAX_NESTING).enable_ident_escape_syntax(true);
        let mut tree = parser.parse(source).ok()?;
        budget::meter(&mut tree)?;
        Some(Expression { uses_old_self: tree.references().has_variable("oldSelf"), tree })
    };
    EXPRESSIONS.get(Some(source).filter(|source| source.len() <= MAX_LENGTH)?, |_| {
        std::thread::scope(|scope| {
            std::thread::Builder::new().stack_size(PARSER_STACK).spawn_scoped(scope, parse).ok()?.join().ok()?
        })
    })
}

/// What came of a condition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    True,
    False,
    /// It read a field that isn't there, which fails on the server too.
    NoSuchKey,
    /// It looked at a value that isn't known.
    Unknown,
    /// It could not be evaluated here. The text says why, as in "the rule …".
    Undecided(&'static str),
}

/// The variables that expressions see.
pub(crate) struct Scope<'a> {
    context: Context<'static, 'static>,
    unknowns: &'a dyn Unknowns,
    budget: &'a Budget,
}

impl<'a> Scope<'a> {
    pub(crate) fn new(unknowns: &'a dyn Unknowns, budget: &'a Budget) -> Self {
        Self { context: Context::with_env(ENV.clone()), unknowns, budget }
    }

    pub(crate) fn bind(&mut self, name: &str, node: &Node, schema: &Schema) {
        self.context.add_variable_as_val(name, value::of(node, schema, self.unknowns));
    }

    pub(crate) fn bind_optional(&mut self, name: &str, node: Option<&Node>, schema: &Schema) {
        let value = node.map(|node| value::of(node, schema, self.unknowns));
        self.context.add_variable_as_val(name, Box::new(CelOptional::from(value)));
    }

    pub(crate) fn bind_unknown(&mut self, name: &str) {
        self.context.add_variable_as_val(name, Box::new(Unknown));
    }

    /// Binds `variables` to a policy's, each of which may use the earlier ones. One that fails is unknown.
    pub(crate) fn bind_variables<'v>(&mut self, variables: impl Iterator<Item = (&'v str, &'v str)>) {
        self.context.add_variable_as_val("variables", Box::new(CelMap::default()));
        for (name, source) in variables {
            let value =
                self.evaluate(compile(source).as_deref()).ok().and_then(|value| Box::<dyn Val>::try_from(value).ok());
            self.context.add_variable_as_val(format!("variables.{name}"), value.unwrap_or(Box::new(Unknown)));
        }
    }

    fn evaluate(&self, expression: Option<&Expression>) -> Result<Value, Verdict> {
        let expression = expression.ok_or(Verdict::Undecided("can't be read"))?;
        let (result, saw_unknown) = unknown::watching(|| self.budget.spend(|| self.context.resolve(&expression.tree)));
        match result {
            None => Err(Verdict::Undecided("costs more than the budget")),
            _ if saw_unknown => Err(Verdict::Unknown),
            Some(Ok(value)) => Ok(value),
            Some(Err(ExecutionError::NoSuchKey(_))) => Err(Verdict::NoSuchKey),
            Some(Err(_)) => Err(Verdict::Undecided("can't be evaluated")),
        }
    }

    pub(crate) fn test(&self, expression: Option<&Expression>) -> Verdict {
        match self.evaluate(expression) {
            Ok(Value::Bool(true)) => Verdict::True,
            Ok(Value::Bool(false)) => Verdict::False,
            Ok(_) => Verdict::Undecided("is no condition"),
            Err(verdict) => verdict,
        }
    }

    /// The text that an expression gives, if it gives any.
    pub(crate) fn text(&self, source: &str) -> Option<String> {
        match self.evaluate(compile(source).as_deref()) {
            Ok(Value::String(text)) if !text.trim().is_empty() => Some(text.trim().to_owned()),
            _ => None,
        }
    }
}
