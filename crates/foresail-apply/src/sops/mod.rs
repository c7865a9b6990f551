//! Decrypting SOPS files. The MAC is always checked.

mod flat;
mod formats;
mod keys;

use aes_gcm::aead::consts::U32;
use aes_gcm::aead::{Aead, KeyInit, Payload};
use aes_gcm::aes::Aes256;
use aes_gcm::{AesGcm, Nonce};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foresail_engine::Decrypted;
use foresail_yaml::{Node, Value};
use formats::{File, Leaf};
pub use keys::AgeKeys;
pub(crate) use keys::Keys;
use sha2::{Digest, Sha256, Sha512};

const PREFIX: &str = "ENC[AES256_GCM,";

/// A value and SOPS' name for its type.
struct Plain {
    bytes: Vec<u8>,
    kind: String,
}

/// None if `content` is no SOPS file. `name` says whether JSON stands for a binary file.
pub(crate) fn decrypt(name: &str, content: &[u8], keys: &Keys) -> Result<Option<Decrypted>, String> {
    let Some(file) = File::read(name, content) else { return Ok(None) };
    let key = keys.data_key(&file.metadata)?;
    let mac_only_encrypted = file.metadata["mac_only_encrypted"].scalar_text().is_some_and(|switch| switch == "true");
    let altered = || "its MAC doesn't match, so it was changed without `sops`".to_owned();
    let cipher = AesGcm::<Aes256, U32>::new_from_slice(&key).map_err(|_| altered())?;

    let mut mac = Sha512::new();
    if mac_only_encrypted {
        mac.update(Sha256::digest("sops"));
    }
    let mut values = Vec::new();
    for Leaf { path, node } in &file.leaves {
        match node.as_str().filter(|text| text.starts_with(PREFIX)) {
            Some(ciphertext) => {
                let plain = open(&cipher, ciphertext, path).ok_or_else(altered)?;
                if plain.kind != "comment" {
                    mac.update(&plain.bytes);
                }
                values.push((ciphertext.to_owned(), plain));
            }
            None if mac_only_encrypted => {}
            None => mac.update(hashed(node)),
        }
    }
    let computed: String = mac.finalize().iter().map(|byte| format!("{byte:02X}")).collect();
    let field = |name: &str| file.metadata[name].as_str().unwrap_or_default();
    if open(&cipher, field("mac"), field("lastmodified")).is_none_or(|stored| stored.bytes != computed.as_bytes()) {
        return Err(altered());
    }
    let binary = values.first().filter(|_| file.is_binary()).map(|(_, plain)| plain.bytes.clone());
    let values = values.into_iter().map(|(ciphertext, plain)| (ciphertext, plain.into_node())).collect();
    Ok(Some(Decrypted::new(values, |restore| binary.unwrap_or_else(|| file.write(restore).into_bytes()))))
}

fn open(cipher: &AesGcm<Aes256, U32>, ciphertext: &str, context: &str) -> Option<Plain> {
    let fields = ciphertext.strip_prefix(PREFIX)?.strip_suffix(']')?;
    let field = |name| fields.split(',').find_map(|field| field.strip_prefix(name));
    let bytes = |name| STANDARD.decode(field(name)?).ok();
    let sealed = [bytes("data:")?, bytes("tag:")?].concat();
    let nonce = Nonce::<U32>::try_from(&bytes("iv:")?[..]).ok()?;
    let bytes = cipher.decrypt(&nonce, Payload { msg: &sealed, aad: context.as_bytes() }).ok()?;
    Some(Plain { bytes, kind: field("type:")?.to_owned() })
}

/// What the MAC takes of a value that isn't encrypted.
fn hashed(node: &Node) -> String {
    match &node.value {
        Value::Null => String::new(),
        Value::Bool(switch) => if *switch { "True" } else { "False" }.into(),
        Value::Float(number) => number.to_string(),
        _ => node.scalar_text().unwrap_or_default().into_owned(),
    }
}

impl Plain {
    /// None for a comment, which in a list is stored as an item.
    fn into_node(self) -> Option<Node> {
        let text = String::from_utf8_lossy(&self.bytes);
        let typed = match self.kind.as_str() {
            "comment" => return None,
            "int" => text.parse::<i64>().ok().map(Node::from),
            "float" => text.parse::<f64>().ok().map(Node::from),
            "bool" => Some(text.eq_ignore_ascii_case("true").into()),
            _ => None,
        };
        Some(typed.unwrap_or_else(|| text.as_ref().into()))
    }
}
