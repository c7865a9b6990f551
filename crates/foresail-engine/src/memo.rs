//! Results that are worked out once and shared between threads.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use crate::stop::{Step, Stop};

/// A poisoned lock here guards a plain table, which is still sound.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) struct Memo<K, V>(Mutex<HashMap<K, Arc<Mutex<Option<V>>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq + Clone, V: Clone> Memo<K, V> {
    fn slot(&self, key: &K) -> Arc<Mutex<Option<V>>> {
        let mut slots = lock(&self.0);
        slots.get(key).cloned().unwrap_or_else(|| slots.entry(key.clone()).or_default().clone())
    }

    /// A second caller waits for the first, rather than doing the work again.
    pub(crate) fn get_or(&self, key: &K, compute: impl FnOnce() -> V) -> V {
        lock(&self.slot(key)).get_or_insert_with(compute).clone()
    }

    pub(crate) fn get(&self, key: &K) -> Option<V> {
        let slot = lock(&self.0).get(key).cloned()?;
        lock(&slot).clone()
    }

    pub(crate) fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    pub(crate) fn set(&self, key: &K, value: V) {
        *lock(&self.slot(key)) = Some(value);
    }
}

impl<K: Hash + Eq + Clone, V: Clone> Memo<K, Step<V>> {
    /// Keeps a result or a failure, but not a wait.
    pub(crate) fn get_or_try(&self, key: &K, compute: impl FnOnce() -> Step<V>) -> Step<V> {
        let slot = self.slot(key);
        let mut known = lock(&slot);
        if let Some(result) = &*known {
            return result.clone();
        }
        let result = compute();
        if matches!(result, Ok(_) | Err(Stop::Ended(_))) {
            *known = Some(result.clone());
        }
        result
    }
}
