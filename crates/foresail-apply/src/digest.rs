use sha2::{Digest, Sha256};

/// 32 hex digits of a SHA-256. Clusters store these, and names are made of them.
pub(crate) fn digest(text: &str) -> String {
    Sha256::digest(text)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
