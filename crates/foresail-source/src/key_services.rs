//! Vault and AWS KMS, which hold the master keys of SOPS files.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foresail_flux::fetch::{SecretData, WrappedKey};
use serde_json::json;

use crate::cloud::aws::{self, Service};
use crate::cloud::required;
use crate::context::Context;
use crate::credentials::{Credential, Login, text};
use crate::net::{self, Call};
use crate::{Result, failed};

pub(crate) fn decrypt(context: &Context, key: &WrappedKey, secret: &SecretData) -> Result<Vec<u8>> {
    let encoded = match key {
        WrappedKey::Vault { address, engine_path, key_name, ciphertext } => {
            let url =
                net::parse_url(&format!("{}/v1/{engine_path}/decrypt/{key_name}", address.trim_end_matches('/')))?;
            // The file says where its ciphertext goes, and must not get anything else done with the token.
            if !url.path().ends_with(&format!("/v1/{engine_path}/decrypt/{key_name}")) || key_name.contains('/') {
                return Err(failed("the path of its key in Vault is malformed"));
            }
            let login = Login {
                credential: Some(Credential::Bearer(vault_token(context, &url, secret)?)),
                ..Login::anonymous(&url)
            };
            let call = Call::post(url, &login, "application/json", json!({"ciphertext": ciphertext}).to_string());
            required(&context.network.send(&call)?.json()?["data"], "plaintext")?.to_owned()
        }
        WrappedKey::AwsKms { arn, role, context: encryption_context, ciphertext } => {
            let region = arn.split(':').nth(3).unwrap_or_default();
            let mut keys = kms_keys(context, secret)?;
            if let Some(role) = role {
                keys = context.identities.assume_role(&keys, region, role)?;
            }
            let input = json!({"KeyId": arn, "CiphertextBlob": ciphertext, "EncryptionContext": encryption_context});
            let answer =
                context.identities.call_aws(&Service { name: "kms", region }, &keys, "TrentService.Decrypt", &input)?;
            required(&answer, "Plaintext")?.to_owned()
        }
    };
    STANDARD.decode(encoded).map_err(|_| failed("the key that came back is not in base64"))
}

/// The user's own token goes only to the user's own server.
fn vault_token(context: &Context, url: &url::Url, secret: &SecretData) -> Result<String> {
    let environment = &context.options.environment;
    let is_own = environment
        .get("VAULT_ADDR")
        .and_then(|own| net::parse_url(own).ok())
        .is_some_and(|own| own.origin() == url.origin());
    let token = text(Some(secret), "sops.vault-token").or(environment.get("VAULT_TOKEN").filter(|_| is_own));
    let hint = || {
        failed("there is no token for its Vault: give `sops.vault-token` in the Secret, or VAULT_ADDR and VAULT_TOKEN")
    };
    token.map(str::to_owned).ok_or_else(hint)
}

fn kms_keys(context: &Context, secret: &SecretData) -> Result<std::sync::Arc<object_store::aws::AwsCredential>> {
    let Some(file) = text(Some(secret), "sops.aws-kms") else {
        let hint = || failed("there are no keys for AWS: give `sops.aws-kms` in the Secret, or the pod an identity");
        return context.identities.aws()?.ok_or_else(hint);
    };
    let file = foresail_yaml::helm::parse(file, None).unwrap_or_default();
    let field = |name: &str| file[name].as_str().filter(|text| !text.is_empty());
    let (id, key) = field("aws_access_key_id")
        .zip(field("aws_secret_access_key"))
        .ok_or_else(|| failed("the Secret's `sops.aws-kms` needs `aws_access_key_id` and `aws_secret_access_key`"))?;
    Ok(aws::keys(id, key, field("aws_session_token")))
}
