//! Releases whose names or namespaces were made from secrets. Those are in the names of their records, in the marks on
//! their objects and in whatever the API server says of either, so they are taken out of all that leaves a run.

use foresail_engine::{Kind, ObjectKey};

use super::Run;
use crate::Outcome;
use crate::json::given;
use crate::release::Address;

impl Run<'_> {
    /// Of the names that the HelmRelease `key` has or once had, those whose fields hold a secret now.
    pub(super) fn secret_names(&self, key: &ObjectKey, address: &Address, target_namespace: &str) -> Vec<String> {
        let spec = &self.walk.object(key)["spec"];
        let names_it = if given(&spec["releaseName"]).is_some() { "releaseName" } else { "targetNamespace" };
        let names = [
            (names_it, address.name.as_str()),
            ("storageNamespace", &address.namespace),
            ("targetNamespace", target_namespace),
        ];
        let secret = names.into_iter().filter(|(field, _)| spec[*field].has_secrets());
        secret.map(|(_, name)| name.to_owned()).collect()
    }

    /// From git, and from the records of every installation: a message may name the release that has an object.
    pub(super) fn learn_secret_names(&self) {
        let releases = self.walk.keys().filter(|key| key.kind == Kind::HelmRelease);
        let in_git = releases
            .flat_map(|key| self.secret_names(key, &self.walk.address(&key.id), &self.walk.mark(&key.id).namespace));
        let earlier = self
            .all_made()
            .flat_map(|made| self.secret_names(&made.key, made.address, &made.provenance.target_namespace));
        let stored = self.stored.histories.iter().flatten().flat_map(|(_, history)| history.secret_names().cloned());
        in_git.chain(earlier).chain(stored).for_each(|name| self.api.secret_names().add(&name));
    }

    pub(super) fn mask(&self, outcome: &mut Outcome) {
        let names = self.api.secret_names();
        outcome.message = names.hide(&outcome.message);
        let sides = outcome.changes.iter_mut().flat_map(|change| [&mut change.live, &mut change.wanted]);
        sides.flatten().for_each(|object| names.mask(object));
    }
}
