//! Settings that are written as text, and checked as they are read so that a fault has a line.

use std::fmt;

use foresail_flux::{FluxVersion, Kind, ObjectKey};
use foresail_kube::ObjectId;
use foresail_tree::TreePath;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, Deserializer};

/// Checks a Kubernetes version. It fails with how to write one.
pub fn parse_kube_version(text: &str) -> Result<String, &'static str> {
    foresail_compat::Version::parse(text).map(|_| text.to_owned()).map_err(|_| "write it as in 1.33.4")
}

/// Reads a Flux version. It fails with how to write one.
pub fn parse_flux_version(text: &str) -> Result<FluxVersion, &'static str> {
    FluxVersion::parse(text).ok_or("write it as in 2.9 or 2.10")
}

macro_rules! checked_text {
    ($(#[$meta:meta])* $name:ident($inner:ty) as $schema:literal = $parse:expr) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, JsonSchema)]
        #[schemars(inline)]
        pub(crate) struct $name(#[schemars(with = $schema)] pub $inner);

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                ($parse)(text).map(Self).map_err(|cause| format!("`{text}`: {cause}"))
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str(Checked(str::parse::<Self>))
            }
        }
    };
}

checked_text!(InRepository(TreePath) as "String" = TreePath::new);
checked_text!(KubeVersion(String) as "Scalar" = parse_kube_version);
checked_text!(Flux(FluxVersion) as "Scalar" = parse_flux_version);
checked_text!(DataKind((String, String)) as "String" = group_and_kind);
checked_text!(SourceKey(ObjectKey) as "String" = source_key);

/// Reads text with a function that may refuse it.
pub(super) struct Checked<F>(pub F);

impl<T, F: FnOnce(&str) -> Result<T, String>> de::Visitor<'_> for Checked<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        (self.0)(text).map_err(E::custom)
    }
}

/// The nearest of the `known` names says more than a list of them all.
pub(super) fn unknown(what: &str, name: &str, known: &[&str]) -> String {
    match foresail_compat::nearest(name, known.iter().copied()) {
        Some(meant) => format!("unknown {what} `{name}`; did you mean `{meant}`?"),
        None => format!("unknown {what} `{name}`, expected one of `{}`", known.join("`, `")),
    }
}

/// A variant of the enum `T`, or nothing.
pub(super) struct Choice<T>(pub Option<T>);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Choice<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Option::<Variant<T>>::deserialize(deserializer)?.map(|variant| variant.0)))
    }
}

struct Variant<T>(T);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Variant<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Checked(|name: &str| variant(name).map(Self)))
    }
}

pub(super) fn variant<T: DeserializeOwned>(name: &str) -> Result<T, String> {
    T::deserialize(StrDeserializer::<NoSuchVariant>::new(name)).map_err(|error| error.0)
}

/// serde tells an error type which variants there are, and nobody else.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct NoSuchVariant(String);

impl de::Error for NoSuchVariant {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self(unknown("variant", name, known))
    }
}

/// Anything that is read as it is typed.
pub(super) struct Scalar;

impl JsonSchema for Scalar {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Scalar".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": ["string", "number", "boolean"]})
    }
}

fn source_key(text: &str) -> Result<ObjectKey, &'static str> {
    let [kind, namespace, name] = text.split('/').collect::<Vec<_>>()[..] else {
        return Err("write a source as Kind/namespace/name");
    };
    let kind =
        Kind::named(kind).filter(|kind| kind.is_source() && !matches!(kind, Kind::HelmChart | Kind::ArtifactGenerator));
    let kind = kind.ok_or("the kinds are GitRepository, OCIRepository, HelmRepository, Bucket and ExternalArtifact")?;
    Ok(ObjectKey::new(kind, ObjectId::new(namespace, name)))
}

fn group_and_kind(text: &str) -> Result<(String, String), &'static str> {
    let parts = text
        .split_once('.')
        .filter(|(kind, group)| !kind.is_empty() && !group.is_empty() && !text.contains(['/', ' ']));
    let (kind, group) = parts.ok_or("write a kind as in Cluster.postgresql.cnpg.io")?;
    Ok((group.to_owned(), kind.to_owned()))
}
