use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foresail_yaml::Text;
use rand::rngs::StdRng;

use super::entropy::{Draws, Entropy};
use super::guesses::Guesses;
use super::machine::Machine;
use crate::budget::Budget;
use crate::error::Result;
use crate::functions::Patterns;
use crate::time::{Time, Zone};
use crate::value::CycleBreaker;
use crate::{Error, Library, Limits, Map, Str, Syntax, Template, Value};

/// What reading a key that a map doesn't have gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MissingKey {
    /// Nil, as in Helm.
    Zero,
    /// An error.
    Error,
}

/// How a [`Session`] behaves.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Options {
    /// By default the system's.
    pub entropy: Entropy,
    /// By default nil.
    pub missing_key: MissingKey,
    /// What all the session's runs together may use.
    pub limits: Limits,
}

impl Default for Options {
    fn default() -> Self {
        Self { entropy: Entropy::System, missing_key: MissingKey::Zero, limits: Limits::default() }
    }
}

/// Answers what a template can't work out by itself. `()` is a host with no cluster and no functions.
pub trait Host {
    /// Helm's `lookup`: the object, or with an empty name the list of objects; `None` if there is none.
    fn lookup(&self, _api_version: &str, _kind: &str, _namespace: &str, _name: &str) -> Result<Option<Value>> {
        Ok(None)
    }

    /// Runs a function from [`Function::hosted`](crate::Function::hosted). The arguments fit its parameters.
    fn call(&self, name: &str, _arguments: &[Value]) -> Result<Value> {
        Err(Error::new(format_args!("`{name}` is not available here")))
    }
}

impl Host for () {}

/// Runs templates that share named templates, limits and random values: those of one release.
///
/// Dropping it empties each map in which a template stored a list or a map, since such a map may hold itself.
pub struct Session<'t> {
    pub(super) library: &'t Library<'t>,
    pub(crate) options: Options,
    pub(crate) budget: Budget,
    draws: Draws,
    used_entropy: Cell<bool>,
    pub(super) guesses: Option<Rc<Guesses>>,
    parsed: RefCell<foldhash::HashMap<Text, Template>>,
    pub(crate) patterns: Patterns,
    cycle_breakers: RefCell<Vec<CycleBreaker>>,
}

impl<'t> Session<'t> {
    /// A session in which `library`'s templates can be called.
    pub fn new(library: &'t Library<'t>, options: Options) -> Self {
        Self {
            library,
            options,
            budget: Budget::new(options.limits),
            draws: Draws::default(),
            used_entropy: Cell::new(false),
            guesses: None,
            parsed: RefCell::default(),
            patterns: Patterns::default(),
            cycle_breakers: RefCell::default(),
        }
    }

    /// This session, noting in `guesses` what its templates make of unknown values.
    #[must_use]
    pub fn with_guesses(mut self, guesses: Option<Rc<Guesses>>) -> Self {
        self.guesses = guesses;
        self
    }

    /// Runs the library's template `name` with `data` as its dot.
    pub fn run_named(&self, name: &str, data: &Value, host: &dyn Host) -> Result<Vec<u8>> {
        let output = Machine::new(self, host).run_named(name, data)?;
        self.budget.allocate(output.len())?;
        Ok(output)
    }

    /// Runs `template`, whose own definitions hide the library's. The host may run other templates meanwhile.
    pub fn run(&self, template: &Template, data: &Value, host: &dyn Host) -> Result<Vec<u8>> {
        let output = Machine::new(self, host).run(template, data)?;
        self.budget.allocate(output.len())?;
        Ok(output)
    }

    /// Runs `inner` so that its random values depend only on the session and `name`, not on what else is drawn.
    pub fn with_random_stream<T>(&self, name: impl Into<Text>, inner: impl FnOnce() -> T) -> T {
        self.draws.in_stream(name.into(), inner)
    }

    /// Whether a template has so far drawn a random value or a key, or read the clock.
    pub fn has_used_entropy(&self) -> bool {
        self.used_entropy.get()
    }

    pub(crate) fn note_use_of_entropy(&self) {
        self.used_entropy.set(true);
    }

    /// The seed, unless values come from the system.
    pub(crate) fn seed(&self) -> Option<u64> {
        match self.options.entropy {
            Entropy::System => None,
            Entropy::Seeded(seed) => Some(seed),
        }
    }

    pub(crate) fn random(&self, function: &str, output: &[u8]) -> Result<StdRng> {
        const STEPS_OF_A_DRAW: usize = 64;
        self.budget.spend(STEPS_OF_A_DRAW)?;
        self.note_use_of_entropy();
        Ok(self.draws.next(self.options.entropy, function, output))
    }

    pub(crate) fn local_zone(&self) -> Zone {
        self.options.entropy.local_zone()
    }

    pub(crate) fn now(&self) -> Time {
        self.note_use_of_entropy();
        self.options.entropy.now()
    }

    /// Writes to a map that a template already holds.
    pub(crate) fn store(&self, map: &Map, key: Text, value: Value) -> Result<()> {
        if matches!(value, Value::List(_) | Value::Map(_)) {
            self.cycle_breakers.borrow_mut().extend(map.cycle_breaker());
        }
        if let Some(guesses) = &self.guesses {
            guesses.note_store();
        }
        self.budget.allocate(2 * size_of::<Value>())?;
        self.budget.spend(map.size() / 256)?;
        map.insert(key, value);
        Ok(())
    }

    /// Parses the argument of `tpl`. Charts pass the same text many times.
    pub(super) fn parse(&self, text: &Str, syntax: &Syntax) -> Result<Template> {
        const TREE_BYTES_PER_ACTION: usize = 256;
        if let Some(template) = text.as_str().and_then(|text| self.parsed.borrow().get(text).cloned()) {
            return Ok(template);
        }
        self.budget.allocate(text.len())?;
        self.budget.allocate(memchr::memchr_iter(b'{', text).count() / 2 * TREE_BYTES_PER_ACTION)?;
        let template = Template::parse_at(None, &text[..], syntax)?;
        if text.as_str().is_some() {
            self.parsed.borrow_mut().insert(text.to_text(), template.clone());
        }
        Ok(template)
    }
}
