//! Results that are worked out once, each under the digest of all that it depends on.
//!
//! A key never names a place or a moment, only inputs. So the two sides of a diff and all clusters share one cache, and
//! an entry can be dropped at any time, or kept [on disk](ResultStore) for another run, without changing any answer.

use std::any::{Any, type_name};
use std::convert::Infallible;
use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::Arc;

use foresail_yaml::Node;
use quick_cache::sync::DefaultLifecycle;
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::digest::Digest;
use crate::stop::{Step, Stop};

/// What any entry is taken to weigh beside its nodes and files.
const OVERHEAD: usize = 512;

/// Keeps results between runs. It must give back exactly what this build of foresail has put there, or nothing.
pub trait ResultStore: Send + Sync {
    /// What is kept under `key`.
    fn get(&self, key: &[u8; 32]) -> Option<Vec<u8>>;

    /// Keeps `result`, if it can.
    fn put(&self, key: &[u8; 32], result: &[u8]);
}

/// Names the one `T` that some inputs give.
pub(crate) struct Key<T> {
    digest: Digest,
    result: PhantomData<fn() -> T>,
}

impl<T> Key<T> {
    pub(crate) fn of(inputs: &impl Hash) -> Self {
        Self { digest: Digest::of(&(type_name::<T>(), inputs)), result: PhantomData }
    }

    /// Stands for the result in the key of what is made from it.
    pub(crate) fn digest(&self) -> Digest {
        self.digest
    }
}

/// Something that can be cached.
pub(crate) trait Weigh: Send + Sync + 'static {
    /// Roughly how many bytes it holds.
    fn weight(&self) -> usize;
}

impl Weigh for Node {
    fn weight(&self) -> usize {
        self.count() * size_of::<(foresail_yaml::Text, Node)>() + self.text_len()
    }
}

impl<T: Weigh> Weigh for Vec<T> {
    fn weight(&self) -> usize {
        self.iter().map(T::weight).sum()
    }
}

impl<T: Weigh + ?Sized> Weigh for Arc<T> {
    fn weight(&self) -> usize {
        T::weight(self)
    }
}

impl<T: Weigh, E: Send + Sync + 'static> Weigh for Result<T, E> {
    fn weight(&self) -> usize {
        self.as_ref().map_or(0, T::weight)
    }
}

#[derive(Clone)]
struct Entry {
    result: Arc<dyn Any + Send + Sync>,
    weight: usize,
}

impl Entry {
    fn new(result: impl Weigh) -> Self {
        Self { weight: OVERHEAD + result.weight(), result: Arc::new(result) }
    }

    fn result<T: Clone + 'static>(&self) -> T {
        self.result.downcast_ref::<T>().expect("a key's digest covers the type of its result").clone()
    }
}

#[derive(Clone)]
struct ByWeight;

impl Weighter<Digest, Entry> for ByWeight {
    fn weight(&self, _: &Digest, entry: &Entry) -> u64 {
        entry.weight as u64
    }
}

pub(crate) struct Cache {
    memory: quick_cache::sync::Cache<Digest, Entry, ByWeight>,
    disk: Option<Arc<dyn ResultStore>>,
}

impl Cache {
    pub(crate) fn new(bytes: usize, disk: Option<Arc<dyn ResultStore>>) -> Self {
        // No entry can be larger than its shard, and a chart can be large.
        let options =
            OptionsBuilder::new().shards(1).estimated_items_capacity(1024).weight_capacity(bytes as u64).build();
        let options = options.expect("both capacities are set");
        let memory = quick_cache::sync::Cache::with_options(
            options,
            ByWeight,
            DefaultHashBuilder::default(),
            DefaultLifecycle::default(),
        );
        Self { memory, disk }
    }

    pub(crate) fn get<T: Clone + 'static>(&self, key: &Key<T>) -> Option<T> {
        self.memory.get(&key.digest).map(|entry| entry.result())
    }

    pub(crate) fn set<T: Weigh>(&self, key: &Key<T>, result: T) {
        self.memory.insert(key.digest, Entry::new(result));
    }

    /// A second caller waits for the first, rather than doing the work again.
    pub(crate) fn get_or<T: Weigh + Clone>(&self, key: &Key<T>, compute: impl FnOnce() -> T) -> T {
        let Ok(entry) = self.memory.get_or_insert_with(&key.digest, || Ok::<_, Infallible>(Entry::new(compute())));
        entry.result()
    }

    /// As [`Self::get_or`], where a failure is not kept.
    pub(crate) fn get_or_fail<T: Weigh + Clone>(&self, key: &Key<T>, compute: impl FnOnce() -> Step<T>) -> Step<T> {
        Ok(self.memory.get_or_insert_with(&key.digest, || compute().map(Entry::new))?.result())
    }

    /// Keeps a result or a failure, but not a wait.
    pub(crate) fn get_or_try<T: Weigh + Clone>(
        &self,
        key: &Key<Step<T>>,
        compute: impl FnOnce() -> Step<T>,
    ) -> Step<T> {
        let finished = || match compute() {
            Err(waiting @ (Stop::Download(_) | Stop::Missing(_))) => Err(waiting),
            result => Ok(Entry::new(result)),
        };
        self.memory.get_or_insert_with(&key.digest, finished)?.result()
    }

    pub(crate) fn has_disk(&self) -> bool {
        self.disk.is_some()
    }

    /// As [`Self::get`], and then from an earlier run.
    pub(crate) fn load<T: Weigh + DeserializeOwned>(&self, key: &Key<Arc<T>>) -> Option<Arc<T>> {
        self.get(key).or_else(|| {
            let bytes = self.disk.as_ref()?.get(key.digest.as_bytes())?;
            let result = Arc::new(serde_json::from_slice::<T>(&bytes).ok()?);
            self.set(key, result.clone());
            Some(result)
        })
    }

    /// As [`Self::set`], and for later runs too. Neither the inputs nor the result may be made from a secret.
    pub(crate) fn save<T: Weigh + Serialize>(&self, key: &Key<Arc<T>>, result: Arc<T>) {
        if let Some(disk) = &self.disk
            && self.memory.peek(&key.digest).is_none()
            && let Ok(bytes) = serde_json::to_vec(&*result)
        {
            disk.put(key.digest.as_bytes(), &bytes);
        }
        self.set(key, result);
    }
}
