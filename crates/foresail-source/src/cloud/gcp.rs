//! Google Cloud: the file of `GOOGLE_APPLICATION_CREDENTIALS`, or the metadata server that `GCE_METADATA_HOST` names.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Identities, access_token, is_host, jwt, read_token, required, until};
use crate::credentials::{Credential, Login};
use crate::digest::Digest;
use crate::net::{self, Call, MAX_TOKEN_REPLY};
use crate::{Result, failed};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const TOKEN_SERVICE: &str = "https://oauth2.googleapis.com/token";

type Token = Result<(String, Duration)>;

impl Identities {
    /// None if the environment has no identity.
    pub(crate) fn gcp(&self) -> Result<Option<String>> {
        if let Some(file) = self.environment.get("GOOGLE_APPLICATION_CREDENTIALS") {
            return self.tokens.get("gcp", || self.use_own_file(file)).map(Some);
        }
        let server = self.environment.get("GCE_METADATA_HOST");
        server.map(|host| self.tokens.get("gcp", || self.ask_metadata_server(host))).transpose()
    }

    /// The token for a key in a Secret. The other kinds of file could name any server and any file, and so could its
    /// `token_uri`.
    pub(crate) fn gcp_with_key(&self, key: &str) -> Result<String> {
        let account: Value = serde_json::from_str(key).unwrap_or_default();
        if account["type"] != "service_account" {
            return Err(failed("the Secret's `serviceaccount` is not the JSON key of a service account"));
        }
        self.tokens.get(&format!("gcp {}", Digest::of(key.as_bytes())), || self.use_key(&account, TOKEN_SERVICE))
    }

    fn use_own_file(&self, file: &str) -> Token {
        let settings: Value = serde_json::from_str(&read_token(file)?).unwrap_or_default();
        let service = settings["token_uri"].as_str().unwrap_or(TOKEN_SERVICE);
        let token = match settings["type"].as_str() {
            Some("service_account") => self.use_key(&settings, service),
            Some("external_account") => self.federate(&settings),
            Some("authorized_user") => {
                let mut fields = vec![("grant_type", "refresh_token")];
                for name in ["client_id", "client_secret", "refresh_token"] {
                    fields.push((name, required(&settings, name)?));
                }
                access_token(self.post_form(service, &fields)?)
            }
            _ => Err(failed("its `type` is none of `service_account`, `external_account` and `authorized_user`")),
        };
        token.map_err(|error| error.within(&format!("`{file}`")))
    }

    fn use_key(&self, account: &Value, service: &str) -> Token {
        let claims = json!({"iss": required(account, "client_email")?, "scope": SCOPE, "aud": service});
        let assertion = jwt::signed(required(account, "private_key")?, claims)?;
        let fields = [("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"), ("assertion", &assertion)];
        access_token(self.post_form(service, &fields)?)
    }

    /// Workload identity federation: another issuer's token for Google's, and that for a service account's.
    fn federate(&self, settings: &Value) -> Token {
        let subject = self.subject_token(&settings["credential_source"])?;
        let fields = [
            ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
            ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
            ("audience", required(settings, "audience")?),
            ("scope", SCOPE),
            ("subject_token_type", required(settings, "subject_token_type")?),
            ("subject_token", &subject),
        ];
        let federated = access_token(self.post_form(required(settings, "token_url")?, &fields)?)?;
        let Some(url) = settings["service_account_impersonation_url"].as_str() else { return Ok(federated) };
        let url = net::parse_url(url)?;
        let login = Login { credential: Some(Credential::Bearer(federated.0)), ..Login::anonymous(&url) };
        let call = Call::post(url, &login, "application/json", json!({"scope": [SCOPE]}).to_string());
        let answer = self.network.send(&call)?.json()?;
        Ok((required(&answer, "accessToken")?.to_owned(), until(answer["expireTime"].as_str())))
    }

    /// From a file, as in a pod, or from an address, as in a CI job.
    fn subject_token(&self, source: &Value) -> Result<String> {
        let text =
            match (source["file"].as_str(), source["url"].as_str().filter(|_| source["environment_id"].is_null())) {
                (Some(file), _) => read_token(file)?,
                (None, Some(url)) => {
                    let url = net::parse_url(url)?;
                    let login = Login::anonymous(&url);
                    let headers = source["headers"].as_object().into_iter().flatten();
                    let call = Call { is_signed: true, ..Call::get(url, &login, MAX_TOKEN_REPLY) };
                    let call =
                        headers.fold(call, |call, (name, value)| call.header(name, value.as_str().unwrap_or_default()));
                    String::from_utf8_lossy(&self.network.send(&call)?.success()?.body).into_owned()
                }
                (None, None) => return Err(failed("its `credential_source` is neither a `file` nor a plain `url`")),
            };
        match source["format"]["subject_token_field_name"].as_str() {
            Some(field) => Ok(required(&serde_json::from_str(&text).unwrap_or_default(), field)?.to_owned()),
            None => Ok(text),
        }
    }

    fn ask_metadata_server(&self, host: &str) -> Token {
        let url = net::parse_url(&format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/token"))?;
        let login = Login::anonymous(&url);
        access_token(self.network.send(&Call::get(url, &login, MAX_TOKEN_REPLY).header("metadata-flavor", "Google"))?)
    }
}

pub(super) fn registry_login(identities: &Identities, host: &str) -> Result<Option<Credential>> {
    if !is_host(r"([a-z0-9-]+\.)?gcr\.io|[a-z0-9-]+-docker\.pkg\.dev", host) {
        return Ok(None);
    }
    Ok(identities.gcp()?.map(|token| Credential::password("oauth2accesstoken", &token)))
}
