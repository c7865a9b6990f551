//! SOPS files on a real cluster.
//!
//! Flux decrypts resources after kustomize has edited them, when their MAC no longer holds. Here each file is checked
//! and decrypted as it is stored, and a ciphertext in the build's result counts only if it was in such a file.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foresail_flux::fetch::SecretData;
use foresail_flux::{Kind, Kustomization, Mark, ObjectKey};
use foresail_kube::{ObjectId, describe};
use foresail_tree::{Bytes, Reads, Tree, TreePath};
use foresail_yaml::{MASK, Node};

use crate::environment::{Decrypted, Environment, Presence};
use crate::index::credentials;
use crate::nodes::{any_text, each_scalar};
use crate::scope::Scope;
use crate::secrets::sops;
use crate::stop::{Need, Step};
use crate::{Code, Diagnostic};

pub(super) struct Decryption<'a> {
    environment: &'a dyn Environment,
    keys: SecretData,
}

impl<'a> Decryption<'a> {
    /// None in a preview, and for a Kustomization that doesn't decrypt. A made-up root does.
    pub(super) fn of(scope: Scope<'a>, kustomization: Kustomization) -> Step<Option<Self>> {
        let decrypts = kustomization.decrypts() || kustomization.node().origin.is_none();
        if !decrypts || !scope.environment.is_live() {
            return Ok(None);
        }
        let own = kustomization.decryption_secret().map(|name| ObjectId::new(kustomization.object().namespace(), name));
        let shared = scope.controllers.of(Kind::Kustomization).sops_age_secret.as_deref();
        let shared = shared.map(|name| ObjectId::new(&scope.root_source.id.namespace, name));
        let key = own.or(shared).map(|id| ObjectKey::new(Kind::Secret, id));
        let secret = key.map(|key| scope.index.require(Need::Variables, &key)).transpose()?.and_then(Presence::found);
        Ok(Some(Self { environment: scope.environment, keys: secret.and_then(credentials).unwrap_or_default() }))
    }

    /// For the files of generators and patches.
    pub(super) fn file(&self, path: &TreePath, content: Bytes) -> Result<Bytes, String> {
        Ok(self.open(path.as_str(), &content)?.map_or(content, |decrypted| decrypted.content.into()))
    }

    /// Decrypts what was built from the files in `reads`.
    pub(super) fn resources(&self, tree: &dyn Tree, reads: &Reads, resources: &mut [Node]) -> Step<()> {
        let mut known = Decrypted::default();
        let mut faults = Vec::new();
        for path in reads.files().filter(|_| resources.iter().any(sops::is_encrypted_document)) {
            let content = tree.read(path)?;
            match self.open(path.as_str(), &content) {
                Ok(decrypted) => known.absorb(decrypted.unwrap_or_default()),
                // It may be a file that a ConfigMap carries for someone else's key.
                Err(fault) => faults.push((tree.label(path), content, fault)),
            }
        }
        for resource in resources.iter_mut().filter(|resource| !Mark::DecryptDisabled.is_on(&**resource)) {
            if sops::is_encrypted_document(resource) {
                let mac = resource.make_map().remove("sops").unwrap_or_default()["mac"].clone();
                let has_mac = |content: &[u8]| {
                    mac.as_str().is_some_and(|mac| memchr::memmem::find(content, mac.as_bytes()).is_some())
                };
                let own = faults.iter().find(|(_, content, _)| has_mac(content));
                if let Some((file, _, fault)) = own {
                    return Err(undecrypted(resource, &format!("`{file}`: {fault}")).into());
                }
                known.restore(resource);
                if any_text(resource, &sops::is_ciphertext) {
                    return Err(undecrypted(resource, "it holds a value that is in no file with a valid MAC").into());
                }
            }
            self.embedded_files(resource)?;
        }
        Ok(())
    }

    /// A value of a Secret may itself be a SOPS file.
    fn embedded_files(&self, resource: &mut Node) -> Step<()> {
        let mut fault = None;
        let is_secret = Kind::of(resource) == Some(Kind::Secret);
        for (name, datum) in resource
            .get_mut("data")
            .filter(|_| is_secret)
            .and_then(Node::as_map_mut)
            .into_iter()
            .flat_map(|data| data.iter_mut())
        {
            let content =
                STANDARD.decode(datum.as_str().unwrap_or_default().replace(['\r', '\n'], "")).unwrap_or_default();
            match self.open(name, &content) {
                Ok(Some(decrypted)) => each_scalar(datum, |datum| {
                    *datum = Node::from(STANDARD.encode(&decrypted.content)).with_origin(datum.origin.clone());
                    datum.set_mask(MASK);
                }),
                Ok(None) => {}
                Err(cause) => fault = Some(format!("`{name}`: {cause}")),
            }
        }
        fault.map_or(Ok(()), |fault| Err(undecrypted(resource, &fault).into()))
    }

    fn open(&self, name: &str, content: &[u8]) -> Result<Option<Decrypted>, String> {
        if !str::from_utf8(content).is_ok_and(sops::is_encrypted) {
            return Ok(None);
        }
        self.environment.decrypt(name, content, &self.keys)
    }
}

pub(super) fn undecrypted(resource: &Node, cause: &str) -> Diagnostic {
    let message = format!("{} can't be decrypted: {cause}", describe(resource));
    Diagnostic::error(Code::SopsUndecrypted, message).at(resource).sensitive(true)
}
