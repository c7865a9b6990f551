//! Names with wildcards.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use foresail_compat::{fits_wildcard, nearest};
use foresail_kube::ObjectId;

/// `NAMESPACE/NAME`, where `*` stands for any text. A name alone is in any namespace.
#[derive(Debug, Clone)]
pub struct Pattern {
    namespace: String,
    name: String,
}

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (namespace, name) = text.split_once('/').unwrap_or(("*", text));
        if namespace.is_empty() || name.is_empty() || name.contains('/') {
            return Err("write it as NAMESPACE/NAME");
        }
        Ok(Self { namespace: namespace.to_owned(), name: name.to_owned() })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

impl Pattern {
    pub(crate) fn matches(&self, id: &ObjectId) -> bool {
        fits_wildcard(&self.namespace, &id.namespace) && fits_wildcard(&self.name, &id.name)
    }

    /// The name that was probably meant, if it matches none of `known`.
    pub(crate) fn nearest(&self, known: &BTreeSet<ObjectId>) -> Option<String> {
        let names: Vec<String> = known.iter().map(ObjectId::to_string).collect();
        let elsewhere = known.iter().find(|id| id.name == self.name.as_str()).map(ObjectId::to_string);
        elsewhere.or_else(|| nearest(&self.to_string(), names.iter().map(String::as_str)).map(str::to_owned))
    }
}
