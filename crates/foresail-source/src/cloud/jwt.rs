//! Tokens that a private RSA key vouches for, as Google and GitHub take them.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;

use crate::{Result, failed};

/// `claims`, valid from a minute ago, for a clock that is off, and for ten minutes.
pub(super) fn signed(key: &str, mut claims: Value) -> Result<String> {
    let key = match PrivateKeyDer::from_pem_slice(key.as_bytes()) {
        Ok(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
        Ok(PrivateKeyDer::Pkcs8(key)) => RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok(),
        _ => None,
    };
    let key = key.ok_or_else(|| failed("the private key is no RSA key in PEM"))?;
    let start = jiff::Timestamp::now().as_second() - 60;
    claims["iat"] = start.into();
    claims["exp"] = (start + 600).into();
    let content = [r#"{"alg":"RS256","typ":"JWT"}"#.to_owned(), claims.to_string()]
        .map(|part| URL_SAFE_NO_PAD.encode(part))
        .join(".");
    let mut signature = vec![0; key.public().modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &ring::rand::SystemRandom::new(), content.as_bytes(), &mut signature)
        .map_err(failed)?;
    Ok(format!("{content}.{}", URL_SAFE_NO_PAD.encode(signature)))
}
