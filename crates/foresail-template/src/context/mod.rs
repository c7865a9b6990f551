//! What functions see of the session that calls them: its options and limits, its randomness and its clock. They can't
//! reach its templates.

mod entropy;
mod guesses;
mod host;
mod options;
mod patterns;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foresail_yaml::Text;
use rand::rngs::StdRng;

use self::entropy::Draws;
pub use self::entropy::Entropy;
pub use self::guesses::Guesses;
pub(crate) use self::guesses::Statement;
pub use self::host::Host;
pub use self::options::{MissingKey, Options};
use self::patterns::Patterns;
use crate::budget::Budget;
use crate::error::Result;
use crate::time::{Time, Zone};
use crate::value::CycleBreaker;
use crate::{Map, Value};

pub(crate) struct Context {
    pub(crate) options: Options,
    pub(crate) budget: Budget,
    pub(crate) guesses: Option<Rc<Guesses>>,
    pub(crate) patterns: Patterns,
    draws: Draws,
    used_entropy: Cell<bool>,
    cycle_breakers: RefCell<Vec<CycleBreaker>>,
}

impl Context {
    pub(crate) fn new(options: Options) -> Self {
        Self {
            options,
            budget: Budget::new(options.limits),
            guesses: None,
            patterns: Patterns::default(),
            draws: Draws::default(),
            used_entropy: Cell::new(false),
            cycle_breakers: RefCell::default(),
        }
    }

    pub(crate) fn with_random_stream<T>(&self, name: Text, inner: impl FnOnce() -> T) -> T {
        self.draws.in_stream(name, inner)
    }

    pub(crate) fn has_used_entropy(&self) -> bool {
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
}
