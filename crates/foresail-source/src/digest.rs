use std::fmt;

use serde::Deserialize;
use sha2::{Digest as _, Sha256};

use crate::{Result, failed};

/// A SHA-256, in lower-case hex. It is safe as a file's name and in a URL.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Digest(String);

impl Digest {
    pub(crate) fn of(content: &[u8]) -> Self {
        Self(Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect())
    }

    /// With or without `sha256:`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let hex = text.strip_prefix("sha256:").unwrap_or(text);
        if hex.len() != 64 || !hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(failed(format!("`{text}` is not a SHA-256 digest")));
        }
        Ok(Self(hex.to_ascii_lowercase()))
    }

    pub(crate) fn hex(&self) -> &str {
        &self.0
    }

    /// Fails unless this digest of `what` is the one that was promised.
    pub(crate) fn must_be(&self, promised: &Self, what: &str) -> Result<()> {
        if self == promised {
            Ok(())
        } else {
            Err(failed(format!("{what} has the digest {self}, but should have {promised}")))
        }
    }
}

impl TryFrom<String> for Digest {
    type Error = foresail_flux::fetch::FetchError;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.0)
    }
}
