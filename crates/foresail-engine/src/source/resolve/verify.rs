//! `verify`. On a real cluster, what can't be verified fails. A preview checks what it can, and says what it can't.

use foresail_flux::fetch::{GitVerification, Location, Verification};
use foresail_flux::{ObjectKey, Verify};

use super::Resolver;
use crate::index::credentials;
use crate::source::model::{Place, Source};
use crate::stop::{Need, Step};
use crate::{Code, Diagnostic, Severity};

impl Resolver<'_, '_> {
    /// Has the download of `source`, which stands for `key`, demand the signature that `verify` asks for.
    pub(super) fn verify(&mut self, key: &ObjectKey, source: &mut Source, verify: Option<Verify>) -> Step<()> {
        let Some(verify) = verify else { return Ok(()) };
        let scope = self.scope;
        let is_live = scope.environment.is_live();
        let Place::Remote(request) = &mut source.place else {
            // The keys in a commit, and its `verify` too, are whatever its author wants them to be.
            let is_checked = scope.repository.is_verified() && verify.mode() == GitVerification::Head;
            if is_live && !is_checked {
                let reason =
                    "of the repository that it applies, `reconcile` verifies only the commit, by `--trusted-keys`";
                return self.unverifiable(verify, reason);
            }
            return Ok(());
        };
        if !is_live && scope.settings.sources.contains_key(key) {
            return self.unverifiable(verify, "a mirror stands in for the source");
        }
        if matches!(&request.location, Location::Chart { url, .. } if !url.starts_with("oci://")) {
            return self.unverifiable(verify, "only a chart of an OCI registry has a signature");
        }
        let Some(secret) = verify.keys() else {
            return self.unverifiable(verify, "keyless signatures and Notation's are not supported");
        };
        match scope.index.require(Need::Source, &secret)?.found().and_then(credentials) {
            Some(keys) => request.access.verification = Some(Verification { keys, mode: verify.mode() }),
            None if is_live => return Err(scope.index.absent(&secret).at(verify.node()).into()),
            None => self.unverifiable(verify, &format!("the keys of {secret} are not known here"))?,
        }
        Ok(())
    }

    pub(super) fn unverifiable(&mut self, verify: Verify, reason: &str) -> Step<()> {
        if self.scope.environment.is_live() {
            let message = format!("the signature that `verify` asks for can't be checked: {reason}");
            return Err(Diagnostic::error(Code::Unsupported, message).at(verify.node()).into());
        }
        let message = format!("the signature is not checked: {reason}");
        self.notes.push(Diagnostic::new(Severity::Info, Code::Unsupported, message).at(verify.node()));
        Ok(())
    }
}
