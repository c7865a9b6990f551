//! A `ResourceSet`'s `checksumFrom`, by which pods restart when their data changes.

use foresail_flux::{ChecksumFrom, Kind, ObjectKey};
use foresail_yaml::{MASK, Node, Value};
use sha2::{Digest, Sha256};

use crate::index::bytes_by_key;
use crate::scope::Scope;
use crate::stop::{Need, Step};
use crate::{Code, Diagnostic};

/// Writes a checksum beside each annotation that asks for one, at any depth.
pub(super) fn annotate(scope: Scope, resources: &mut [Node], notes: &mut Vec<Diagnostic>) -> Step<()> {
    let holds_data = |resource: &&Node| matches!(Kind::of(resource), Some(Kind::ConfigMap | Kind::Secret));
    let own = resources.iter().filter(holds_data).cloned().collect();
    let mut checksums = Checksums { scope, own, notes };
    resources.iter_mut().try_for_each(|resource| checksums.visit(resource))
}

struct Checksums<'a, 'n> {
    scope: Scope<'a>,
    /// The set's own data, which the operator takes before the cluster's.
    own: Vec<Node>,
    notes: &'n mut Vec<Diagnostic>,
}

impl Checksums<'_, '_> {
    fn visit(&mut self, node: &mut Node) -> Step<()> {
        if let Some(wanted) = ChecksumFrom::of(node) {
            let checksum = self.checksum(wanted)?;
            *node.entry("metadata").entry("annotations").entry(ChecksumFrom::RESULT) = checksum;
        }
        match &mut node.value {
            Value::Map(map) => map.iter_mut().try_for_each(|(_, child)| self.visit(child)),
            Value::List(items) => items.make_mut().iter_mut().try_for_each(|item| self.visit(item)),
            _ => Ok(()),
        }
    }

    fn checksum(&mut self, wanted: ChecksumFrom) -> Step<Node> {
        let written = wanted.node();
        let keys = wanted.keys().ok_or_else(|| {
            let message =
                "`checksumFrom` must list entries such as `ConfigMap/NAMESPACE/NAME` or `Secret/NAMESPACE/NAME`";
            Diagnostic::error(Code::ResourceSetFailed, message).at(written)
        })?;
        let mut hash = Sha256::new();
        // A checksum lets a guess at a secret be tested.
        let mut is_secret = written.has_secrets();
        for key in keys {
            hash.update(format!("{}/{}\0", key.kind, key.id));
            let object = match self.own.iter().find(|own| ObjectKey::of(own).as_ref() == Some(&key)) {
                None => self.scope.index.require(Need::Values, &key)?.found(),
                own => own,
            };
            let Some(object) = object else {
                let message = format!("{key} is not in git, so the checksum that covers it is not the cluster's");
                self.notes.push(Diagnostic::warning(Code::UnknownObject, message).at(written));
                continue;
            };
            is_secret |= key.kind == Kind::Secret || object.has_secrets();
            for (name, value) in bytes_by_key(object) {
                hash.update([name.as_bytes(), b"\0", &value, b"\0"].concat());
            }
        }
        let hex: String = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        let mut checksum = Node::from(format!("sha256:{hex}")).with_origin(written.origin.clone());
        if is_secret {
            checksum.set_mask(MASK);
        }
        Ok(checksum)
    }
}
