//! Results that are worked out once and shared between threads.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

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

    pub(crate) fn set(&self, key: &K, value: V) {
        *lock(&self.slot(key)) = Some(value);
    }

    /// As `get_or`, where an error is not kept.
    pub(crate) fn get_or_try<E>(&self, key: &K, compute: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        let slot = self.slot(key);
        let mut known = lock(&slot);
        match &*known {
            Some(value) => Ok(value.clone()),
            None => Ok(known.insert(compute()?).clone()),
        }
    }
}
