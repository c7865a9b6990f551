//! Compiled patterns and expressions, each made once: the same few recur in every version of every CRD.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use foresail_compat::Regex;

/// What has been compiled, by its text.
pub(crate) struct Compiled<T>(LazyLock<Mutex<HashMap<String, Option<Arc<T>>>>>);

impl<T> Compiled<T> {
    /// A rule can make patterns from an object's values, so there is no end to them.
    const MOST: usize = 4096;

    pub(crate) const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    pub(crate) fn get(&self, text: &str, compile: impl FnOnce(&str) -> Option<T>) -> Option<Arc<T>> {
        let table = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = table().get(text) {
            return known.clone();
        }
        let compiled = compile(text).map(Arc::new);
        let mut table = table();
        if table.len() >= Self::MOST {
            table.clear();
        }
        table.insert(text.to_owned(), compiled.clone());
        compiled
    }
}

/// `None` if Go refuses it, or it is beyond our limits.
pub(crate) fn regex(pattern: &str) -> Option<Arc<Regex>> {
    static PATTERNS: Compiled<Regex> = Compiled::new();
    PATTERNS.get(pattern, |pattern| Regex::new(pattern).ok())
}
