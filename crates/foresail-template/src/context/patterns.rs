//! Compiling regular expressions once, and paying for it.

use std::cell::RefCell;
use std::rc::Rc;

use foresail_compat::{Regex, RegexError};
use foresail_yaml::Text;

use crate::budget::Budget;
use crate::error::Result;
use crate::{Error, ErrorKind};

/// How many compiled patterns a session keeps, and how many a thread.
const CACHED_PATTERNS: usize = 256;

const STEPS_TO_COMPILE: usize = 5000;

/// So few large patterns fit in the budget that they can all be kept.
const STEPS_TO_COMPILE_LARGE: usize = 2_500_000;

type Compiled = Result<Rc<Regex>, RegexError>;
type Cache = RefCell<foldhash::HashMap<Text, Compiled>>;

/// The patterns that a session has paid for.
#[derive(Default)]
pub(crate) struct Patterns(Cache);

impl Patterns {
    pub(crate) fn get(&self, pattern: &str, budget: &Budget) -> Result<Rc<Regex>> {
        let known = self.0.borrow().get(pattern).cloned();
        let compiled = match known {
            Some(compiled) => compiled,
            // Paid whether or not the thread has it, so that a limit doesn't depend on what the thread did before.
            None => {
                budget.spend(STEPS_TO_COMPILE)?;
                let compiled = compile(pattern);
                if is_large(&compiled) {
                    budget.spend(STEPS_TO_COMPILE_LARGE - STEPS_TO_COMPILE)?;
                }
                keep(&self.0, pattern, &compiled);
                compiled
            }
        };
        compiled.map_err(|error| {
            if error.is_limit() {
                Error::of(ErrorKind::Limit, "a pattern passes the limit of 64 KiB, or of 10 MiB once compiled")
            } else {
                Error::new(error)
            }
        })
    }
}

fn compile(pattern: &str) -> Compiled {
    thread_local! {
        static CACHE: Cache = Cache::default();
    }
    CACHE.with(|cache| {
        if let Some(known) = cache.borrow().get(pattern) {
            return known.clone();
        }
        let compiled = Regex::new(pattern).map(Rc::new);
        if !is_large(&compiled) {
            keep(cache, pattern, &compiled);
        }
        compiled
    })
}

fn is_large(compiled: &Compiled) -> bool {
    compiled.as_ref().map_or_else(RegexError::is_limit, |regex| regex.is_large())
}

fn keep(cache: &Cache, pattern: &str, compiled: &Compiled) {
    let mut cache = cache.borrow_mut();
    if cache.len() == CACHED_PATTERNS {
        cache.clear();
    }
    cache.insert(pattern.into(), compiled.clone());
}
