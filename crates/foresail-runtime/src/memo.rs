use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

/// Locks a mutex whose content stays valid if a holder panics, so that one thread's panic doesn't fail the others.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does the work for each key once. Whoever asks meanwhile waits for that result.
pub struct Memo<K, V>(Mutex<HashMap<K, Arc<Mutex<Option<V>>>>>);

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

    /// The result for `key`, which `compute` gives if there is none yet.
    pub fn get_or(&self, key: &K, compute: impl FnOnce() -> V) -> V {
        lock(&self.slot(key)).get_or_insert_with(compute).clone()
    }

    /// As [`Self::get_or`], where an error is not kept.
    pub fn get_or_try<E>(&self, key: &K, compute: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        let slot = self.slot(key);
        let mut known = lock(&slot);
        match &*known {
            Some(value) => Ok(value.clone()),
            None => Ok(known.insert(compute()?).clone()),
        }
    }

    /// The result for `key`, if there is one.
    pub fn get(&self, key: &K) -> Option<V> {
        let slot = lock(&self.0).get(key).cloned()?;
        lock(&slot).clone()
    }

    /// Makes `value` the result for `key`.
    pub fn set(&self, key: &K, value: V) {
        *lock(&self.slot(key)) = Some(value);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn threads_share_one_result_and_no_error() {
        let memo = Memo::default();
        assert_eq!(memo.get_or_try(&"key", || Err("not yet")), Err("not yet"));
        let calls = AtomicUsize::new(0);
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert_eq!(memo.get_or(&"key", || calls.fetch_add(1, Ordering::SeqCst)), 0));
            }
        });
        assert_eq!(calls.into_inner(), 1);
    }
}
