//! Names that were made from secrets. An object is mostly known by a bare [`Reference`], which carries no mask.

use std::collections::BTreeSet;
use std::sync::Mutex;

use foresail_yaml::MASK;

use super::Reference;
use crate::error::Error;
use crate::guard::lock;

#[derive(Default)]
pub(crate) struct SecretNames(Mutex<BTreeSet<String>>);

impl SecretNames {
    pub(crate) fn add(&self, name: &str) {
        if !name.is_empty() {
            lock(&self.0).insert(name.to_owned());
        }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        lock(&self.0).contains(name)
    }

    /// `reference` as a message may show it.
    pub(crate) fn describe(&self, reference: &Reference) -> String {
        let Reference { api_version, kind, namespace, name } = reference;
        Reference::new(api_version, kind, self.shown(namespace), self.shown(name)).to_string()
    }

    pub(super) fn shown<'a>(&self, name: &'a str) -> &'a str {
        if self.has(name) { MASK } else { name }
    }

    /// The API server puts names in quotes.
    pub(super) fn scrub(&self, mut error: Error) -> Error {
        if let Error::Refused { message, .. } = &mut error {
            *message = message.split('"').map(|piece| self.shown(piece)).collect::<Vec<_>>().join("\"");
        }
        error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_name_is_in_no_message() {
        let names = SecretNames::default();
        names.add("x");
        assert_eq!(names.describe(&Reference::new("v1", "Pod", "box", "x")), "Pod box/***");
        let (attempt, message) = ("delete".into(), r#"pods "x" is forbidden in "box""#.into());
        let error = names.scrub(Error::Refused { attempt, code: 403, reason: String::new(), message });
        assert_eq!(error.to_string(), r#"can't delete: pods "***" is forbidden in "box""#);
    }
}
