//! Reading YAML maps with their merge keys, which serde_yaml leaves to its caller.
//!
//! Resolving them in a `serde_yaml::Value` would lose every line number, and turn a version such as `1.30` into the
//! number 1.3. So each map is read key by key, straight into its place.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::scalars::{Checked, unknown};

/// What a YAML map is read into.
pub(super) trait Fields: Default {
    type Key;

    fn key(text: &str) -> Result<Self::Key, String>;

    /// Takes the next value of `map`, over any that the key had.
    fn set<'de, A: MapAccess<'de>>(&mut self, key: Self::Key, map: &mut A) -> Result<(), A::Error>;

    /// Looks at it once it is whole.
    fn check(&self) -> Result<(), &'static str> {
        Ok(())
    }
}

/// Implements [`Fields`] and `Deserialize` for a struct. A field `as` a wrapper is read as that, and unwrapped.
macro_rules! fields {
    ($name:ident { $($key:literal => $($field:ident).+ $(as $wrapper:ty)?,)* } $(checked by $check:expr)?) => {
        impl $crate::config::maps::Fields for $name {
            type Key = &'static str;

            fn key(text: &str) -> Result<Self::Key, String> {
                $crate::config::maps::one_of(text, &[$($key),*])
            }

            fn set<'de, A: serde::de::MapAccess<'de>>(&mut self, key: Self::Key, map: &mut A) -> Result<(), A::Error> {
                $(if key == $key {
                    self.$($field).+ = map.next_value()$(.map(|read: $wrapper| read.0))??;
                })*
                Ok(())
            }

            $(fn check(&self) -> Result<(), &'static str> {
                ($check)(self)
            })?
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::config::maps::Merged::deserialize(deserializer).map(|read| read.0)
            }
        }
    };
}
pub(super) use fields;

pub(super) fn one_of(text: &str, known: &[&'static str]) -> Result<&'static str, String> {
    known.iter().copied().find(|key| *key == text).ok_or_else(|| unknown("field", text, known))
}

impl<K: FromStr<Err: fmt::Display> + Ord, V: DeserializeOwned> Fields for BTreeMap<K, V> {
    type Key = K;

    fn key(text: &str) -> Result<K, String> {
        text.parse().map_err(|error: K::Err| error.to_string())
    }

    fn set<'de, A: MapAccess<'de>>(&mut self, key: K, map: &mut A) -> Result<(), A::Error> {
        self.insert(key, map.next_value()?);
        Ok(())
    }
}

/// A map, with what its `<<` names.
pub(super) struct Merged<T>(pub T);

impl<'de, T: Fields> Deserialize<'de> for Merged<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Whole(PhantomData))
    }
}

struct Whole<T>(PhantomData<T>);

impl<'de, T: Fields> Visitor<'de> for Whole<T> {
    type Value = Merged<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        let mut target = T::default();
        Layer { target: &mut target, taken: BTreeSet::new() }.visit_map(map)?;
        target.check().map_err(A::Error::custom)?;
        Ok(Merged(target))
    }
}

/// One of the maps that make up `target`, or a list of them. A map's own keys win over those that it merges, and in a
/// list the earlier map wins.
struct Layer<'a, T> {
    target: &'a mut T,
    /// The keys that a map which wins over this one has set.
    taken: BTreeSet<String>,
}

impl<'de, T: Fields> DeserializeSeed<'de> for Layer<'_, T> {
    type Value = BTreeSet<String>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, T: Fields> Visitor<'de> for Layer<'_, T> {
    /// `taken`, with the keys of this layer.
    type Value = BTreeSet<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map or a list of maps")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut all = self.taken.clone();
        while let Some(key) = map.next_key_seed(KeyOf::<T>(PhantomData))? {
            match key {
                None => all = map.next_value_seed(Layer { target: &mut *self.target, taken: all })?,
                Some((name, _)) if self.taken.contains(&name) => _ = map.next_value::<IgnoredAny>()?,
                Some((name, key)) => {
                    self.target.set(key, &mut map)?;
                    all.insert(name);
                }
            }
        }
        Ok(all)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self::Value, A::Error> {
        while let Some(all) = list.next_element_seed(Layer { target: &mut *self.target, taken: self.taken.clone() })? {
            self.taken = all;
        }
        Ok(self.taken)
    }
}

/// A key as it is written and as `T` knows it; none for `<<`. It is checked as it is read, so that a fault has its line.
struct KeyOf<T>(PhantomData<T>);

impl<'de, T: Fields> DeserializeSeed<'de> for KeyOf<T> {
    type Value = Option<(String, T::Key)>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(Checked(|text: &str| match text {
            "<<" => Ok(None),
            _ => T::key(text).map(|key| Some((text.to_owned(), key))),
        }))
    }
}
