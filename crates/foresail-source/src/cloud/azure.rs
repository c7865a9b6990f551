//! Azure: an application of Entra ID, with a federated token or a secret.

use foresail_flux::fetch::{Access, SecretData};
use url::Url;

use super::{Identities, SHORT_LIFETIME, access_token, is_host, read_token, required, trusted_host};
use crate::credentials::{Credential, Login, text};
use crate::digest::Digest;
use crate::net::{self, Call, Network};
use crate::{Result, failed};

const AUTHORITIES: [&str; 3] =
    ["https://login.microsoftonline.com", "https://login.microsoftonline.us", "https://login.chinacloudapi.cn"];
const STORAGE: &str = "https://storage.azure.com/.default";
const REGISTRIES: &str = "https://containerregistry.azure.net/.default";
const DEVOPS: &str = "499b84ac-1321-427f-aa17-267ca6975798/.default";

/// Whom ACR takes the bearer of its refresh token for.
const REGISTRY_USER: &str = "00000000-0000-0000-0000-000000000000";

struct Application<'a> {
    authority: &'a str,
    tenant: &'a str,
    client: &'a str,
    proof: Proof<'a>,
}

#[derive(Debug)]
enum Proof<'a> {
    TokenFile(&'a str),
    Secret(&'a str),
}

impl Identities {
    /// A token for Blob Storage at `url`: by the application in the Secret, or else by the environment's.
    pub(crate) fn azure_storage(&self, url: &Url, access: &Access) -> Result<Option<String>> {
        let blobs = r"[a-z0-9]+(\.privatelink)?\.blob\.core\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)";
        let own =
            || self.own_application().filter(|_| trusted_host(url, access).is_some_and(|host| is_host(blobs, host)));
        let application = application_in(access.secret.as_ref())?.or_else(own);
        application.map(|application| self.azure_token(&application, STORAGE)).transpose()
    }

    fn own_application(&self) -> Option<Application<'_>> {
        let variable = |name| self.environment.get(name);
        let file = variable("AZURE_FEDERATED_TOKEN_FILE").map(Proof::TokenFile);
        Some(Application {
            authority: variable("AZURE_AUTHORITY_HOST").unwrap_or(AUTHORITIES[0]),
            tenant: variable("AZURE_TENANT_ID")?,
            client: variable("AZURE_CLIENT_ID")?,
            proof: file.or(variable("AZURE_CLIENT_SECRET").map(Proof::Secret))?,
        })
    }

    fn azure_token(
        &self,
        Application { authority, tenant, client, proof }: &Application,
        scope: &str,
    ) -> Result<String> {
        let renew = || {
            let assertion;
            let mut fields = vec![("grant_type", "client_credentials"), ("client_id", *client), ("scope", scope)];
            match proof {
                Proof::Secret(secret) => fields.push(("client_secret", secret)),
                Proof::TokenFile(file) => {
                    assertion = read_token(file)?;
                    fields.push(("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"));
                    fields.push(("client_assertion", &assertion));
                }
            }
            access_token(
                self.post_form(&format!("{}/{tenant}/oauth2/v2.0/token", authority.trim_end_matches('/')), &fields)?,
            )
        };
        let holder = Digest::of(format!("{authority} {tenant} {client} {proof:?}").as_bytes());
        self.tokens.get(&format!("azure {scope} {holder}"), renew)
    }
}

fn application_in(secret: Option<&SecretData>) -> Result<Option<Application<'_>>> {
    let field = |key| text(secret, key).map(str::trim);
    if field("clientCertificate").is_some() {
        return Err(failed("a `clientCertificate` is not supported; give the Secret a `clientSecret`"));
    }
    let (Some(tenant), Some(client), Some(password)) = (field("tenantId"), field("clientId"), field("clientSecret"))
    else {
        return Ok(None);
    };
    let authority = field("authorityHost").unwrap_or(AUTHORITIES[0]).trim_end_matches('/');
    if !AUTHORITIES.contains(&authority) {
        return Err(failed(format!("the Secret's `authorityHost` must be one of {}", AUTHORITIES.join(", "))));
    }
    Ok(Some(Application { authority, tenant, client, proof: Proof::Secret(password) }))
}

/// The registry itself gives a token of its own for Entra's.
pub(super) fn registry_login(
    identities: &Identities,
    network: &Network,
    registry: &Login,
    host: &str,
) -> Result<Option<Credential>> {
    let is_acr = is_host(r"[a-z0-9.-]+\.azurecr\.(io|cn|us)", host);
    let Some(application) = identities.own_application().filter(|_| is_acr) else { return Ok(None) };
    let renew = || {
        let token = identities.azure_token(&application, REGISTRIES)?;
        let fields = [
            ("grant_type", "access_token"),
            ("service", host),
            ("tenant", application.tenant),
            ("access_token", &token),
        ];
        let call = Call::form(net::parse_url(&format!("https://{host}/oauth2/exchange"))?, registry, &fields);
        let answer = network.send(&Call { is_signed: true, ..call })?.json()?;
        Ok((required(&answer, "refresh_token")?.to_owned(), SHORT_LIFETIME))
    };
    Ok(Some(Credential::password(REGISTRY_USER, &identities.tokens.get(&format!("acr {host}"), renew)?)))
}

pub(super) fn git_login(identities: &Identities, host: &str) -> Result<Option<Credential>> {
    let application =
        identities.own_application().filter(|_| is_host(r"dev\.azure\.com|[a-z0-9-]+\.visualstudio\.com", host));
    application.map(|application| identities.azure_token(&application, DEVOPS).map(Credential::Bearer)).transpose()
}
