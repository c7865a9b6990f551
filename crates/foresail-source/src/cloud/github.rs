//! A GitHub App, whose key is in the source's Secret.

use foresail_flux::fetch::SecretData;
use serde_json::json;

use super::{Identities, jwt, required, until};
use crate::credentials::{Credential, Login, text};
use crate::digest::Digest;
use crate::net::{self, Call, MAX_TOKEN_REPLY, Network};
use crate::{Result, failed};

/// The key is the Secret's own, so the Secret may say where it is used, within the policy.
pub(super) fn app_login(
    identities: &Identities,
    network: &Network,
    server: &Login,
    secret: Option<&SecretData>,
) -> Result<Option<Credential>> {
    let field = |key| text(secret, key).map(str::trim);
    let Some((app, key)) = field("githubAppID").zip(field("githubAppPrivateKey")) else { return Ok(None) };
    let base = field("githubAppBaseURL").unwrap_or("https://api.github.com").trim_end_matches('/');
    let installation = field("githubAppInstallationID");
    let owner = field("githubAppInstallationOwner");
    let renew = || {
        let credential = Some(Credential::Bearer(jwt::signed(key, json!({"iss": app}))?));
        let url = |path: String| net::parse_url(&format!("{base}/{path}"));
        let login = Login { credential, ..server.extended_to(&net::parse_url(base)?) };
        let installation = match (installation, owner) {
            (Some(installation), _) => installation.to_owned(),
            // This finds an organisation's too.
            (None, Some(owner)) => network
                .send(&Call::get(url(format!("users/{owner}/installation"))?, &login, MAX_TOKEN_REPLY))?
                .json()?["id"]
                .to_string(),
            (None, None) => {
                return Err(failed("the Secret needs `githubAppInstallationID` or `githubAppInstallationOwner`"));
            }
        };
        let call = Call::post(
            url(format!("app/installations/{installation}/access_tokens"))?,
            &login,
            "application/json",
            "{}",
        );
        let answer = network.send(&call)?.json()?;
        Ok((required(&answer, "token")?.to_owned(), until(answer["expires_at"].as_str())))
    };
    let name = format!("github {base} {app} {installation:?} {owner:?} {}", Digest::of(key.as_bytes()));
    let token = identities.tokens.get(&name, renew).map_err(|error| error.within("logging in as a GitHub App"))?;
    Ok(Some(Credential::Token(token).token_as_password()))
}
