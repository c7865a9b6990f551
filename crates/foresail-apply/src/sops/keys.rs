//! Getting at a file's data key: with age keys, or through Vault or AWS KMS.

use std::fmt;
use std::io::Read;
use std::sync::Arc;

use foresail_flux::fetch::{KeyServices, SecretData, WrappedKey};
use foresail_yaml::Node;

/// Private age keys, classic and post-quantum. They are never printed.
#[derive(Clone, Default)]
pub struct AgeKeys(Vec<Arc<dyn age::Identity + Send + Sync>>);

impl AgeKeys {
    /// Adds the keys in the text of a key file, and returns how many there were.
    pub fn add(&mut self, text: &str) -> usize {
        let before = self.0.len();
        for word in text.split_whitespace() {
            if let Ok(key) = word.parse::<age::x25519::Identity>() {
                self.0.push(Arc::new(key));
            } else if let Ok(key) = word.parse::<age::pq::Identity>() {
                self.0.push(Arc::new(key));
            }
        }
        self.0.len() - before
    }

    fn open(&self, envelope: &str) -> Option<Vec<u8>> {
        let decryptor = age::Decryptor::new(age::armor::ArmoredReader::new(envelope.trim().as_bytes())).ok()?;
        let mut key = Vec::new();
        decryptor.decrypt(self.0.iter().map(|key| &**key as _)).ok()?.read_to_end(&mut key).ok()?;
        Some(key)
    }
}

impl fmt::Debug for AgeKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} age keys", self.0.len())
    }
}

/// All that one Kustomization may decrypt with.
pub(crate) struct Keys<'a> {
    age: AgeKeys,
    services: Option<&'a dyn KeyServices>,
    secret: &'a SecretData,
}

impl<'a> Keys<'a> {
    /// `secret` is the one that `decryption.secretRef` names.
    pub(crate) fn new(own: &AgeKeys, services: Option<&'a dyn KeyServices>, secret: &'a SecretData) -> Self {
        let mut age = own.clone();
        for text in secret.keys().filter(|key| key.ends_with(".agekey")).filter_map(|key| secret.expose(key)) {
            age.add(&foresail_yaml::decode(text, None).unwrap_or_default());
        }
        Self { age, services, secret }
    }

    /// Any one master key is enough. Those that need no request are tried first.
    pub(super) fn data_key(&self, metadata: &Node) -> Result<Vec<u8>, String> {
        let group = match metadata["key_groups"].items() {
            [] => metadata,
            [group] => group,
            _ => return Err("its key is split between several `key_groups`, which is not supported".into()),
        };
        let envelopes = group["age"].items();
        if let Some(key) = envelopes.iter().find_map(|envelope| self.age.open(envelope["enc"].as_str()?)) {
            return Ok(key);
        }
        let mut failures = Vec::new();
        if !envelopes.is_empty() {
            failures.push("no age key fits; name one in `decryption.secretRef`, or pass `--age-key-file`".to_owned());
        }
        for wrapped in wrapped_keys(group) {
            match self.services.map(|services| services.decrypt(&wrapped, self.secret)) {
                Some(Ok(key)) => return Ok(key),
                Some(Err(error)) => failures.push(error.to_string()),
                None => {}
            }
        }
        if failures.is_empty() {
            return Err(
                "it is encrypted for none of age, Vault and AWS KMS, and no other kind of key can be used".into()
            );
        }
        Err(failures.join("; "))
    }
}

fn wrapped_keys(group: &Node) -> impl Iterator<Item = WrappedKey> {
    let text = |node: &Node| node.as_str().unwrap_or_default().to_owned();
    let in_vault = group["hc_vault"].items().iter().map(move |key| WrappedKey::Vault {
        address: text(&key["vault_address"]),
        engine_path: text(&key["engine_path"]),
        key_name: text(&key["key_name"]),
        ciphertext: text(&key["enc"]),
    });
    let in_kms = group["kms"].items().iter().map(move |key| WrappedKey::AwsKms {
        arn: text(&key["arn"]),
        role: Some(text(&key["role"])).filter(|role| !role.is_empty()),
        context: key["context"].entries().map(|(name, value)| (name.to_string(), text(value))).collect(),
        ciphertext: text(&key["enc"]),
    });
    in_vault.chain(in_kms)
}
