//! Results that are worked out once, each under the digest of all that it depends on.

use std::any::{Any, type_name};
use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::digest::Digest;
use crate::memo::Memo;
use crate::stop::{Step, Stop};

/// Names the one `T` that some inputs give.
pub(crate) struct Key<T> {
    digest: Digest,
    result: PhantomData<fn() -> T>,
}

impl<T> Key<T> {
    pub(crate) fn of(inputs: &impl Hash) -> Self {
        Self { digest: Digest::of(&(type_name::<T>(), inputs)), result: PhantomData }
    }
}

type Entry = Arc<dyn Any + Send + Sync>;

#[derive(Default)]
pub(crate) struct Cache(Memo<Digest, Entry>);

impl Cache {
    pub(crate) fn get<T: Clone + 'static>(&self, key: &Key<T>) -> Option<T> {
        self.0.get(&key.digest).map(|entry| unwrapped(&entry))
    }

    pub(crate) fn set<T: Send + Sync + 'static>(&self, key: &Key<T>, result: T) {
        self.0.set(&key.digest, Arc::new(result));
    }

    /// A second caller waits for the first, rather than doing the work again.
    pub(crate) fn get_or<T: Clone + Send + Sync + 'static>(&self, key: &Key<T>, compute: impl FnOnce() -> T) -> T {
        unwrapped(&self.0.get_or(&key.digest, || Arc::new(compute())))
    }

    /// Keeps a result or a failure, but not a wait.
    pub(crate) fn get_or_try<T: Clone + Send + Sync + 'static>(
        &self,
        key: &Key<Step<T>>,
        compute: impl FnOnce() -> Step<T>,
    ) -> Step<T> {
        let finished = || match compute() {
            Err(waiting @ (Stop::Download(_) | Stop::Missing(_))) => Err(waiting),
            result => Ok(Arc::new(result) as Entry),
        };
        unwrapped(&self.0.get_or_try(&key.digest, finished)?)
    }
}

fn unwrapped<T: Clone + 'static>(entry: &Entry) -> T {
    entry.downcast_ref::<T>().expect("a key's digest covers the type of its result").clone()
}
