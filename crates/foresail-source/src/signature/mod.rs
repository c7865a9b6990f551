//! Whether one of a Secret's public keys has signed some bytes.

mod openpgp;

use foresail_flux::fetch::SecretData;
use russh::keys::ssh_key::{PublicKey, SshSig};
use rustls::pki_types::SubjectPublicKeyInfoDer;
use rustls::pki_types::pem::PemObject;
use webpki::{RawPublicKeyEntity, ring as algorithms};

use crate::credentials::text;
use crate::{Result, failed};

/// The keys of cosign, which Flux takes from the entries whose names end in `.pub`.
pub(crate) struct CosignKeys(Vec<SubjectPublicKeyInfoDer<'static>>);

impl CosignKeys {
    pub(crate) fn of(secret: &SecretData) -> Result<Self> {
        let read = |name| SubjectPublicKeyInfoDer::from_pem_slice(secret.expose(name)?).ok();
        let keys: Vec<_> = secret.keys().filter(|name| name.ends_with(".pub")).filter_map(read).collect();
        if keys.is_empty() {
            return Err(failed("the Secret of `verify` has no public key in PEM under a name that ends in `.pub`"));
        }
        Ok(Self(keys))
    }

    pub(crate) fn have_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        let known = [
            algorithms::ECDSA_P256_SHA256,
            algorithms::ECDSA_P384_SHA256,
            algorithms::ECDSA_P384_SHA384,
            algorithms::ED25519,
            algorithms::RSA_PKCS1_2048_8192_SHA256,
        ];
        let mut keys = self.0.iter().filter_map(|key| RawPublicKeyEntity::try_from(key).ok());
        keys.any(|key| known.iter().any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok()))
    }
}

/// For a commit or a tag. An entry of `secret` holds OpenPGP's keys in armour, or SSH's as in `authorized_keys`.
pub(crate) fn is_signed_for_git(secret: &SecretData, message: &[u8], signature: &[u8]) -> bool {
    let mut entries = secret.keys().filter_map(|name| text(Some(secret), name));
    match SshSig::from_pem(signature.trim_ascii()) {
        Ok(signature) => entries
            .flat_map(str::lines)
            .filter_map(|line| PublicKey::from_openssh(line.trim()).ok())
            .any(|key| key.verify("git", message, &signature).is_ok()),
        Err(_) => entries.any(|keys| openpgp::has_signed(keys, message, &String::from_utf8_lossy(signature))),
    }
}
