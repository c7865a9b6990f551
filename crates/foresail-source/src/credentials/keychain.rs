//! Finding the credential for a server: the source's Secret, the address itself, the environment, the user's files.

use std::sync::OnceLock;
use std::time::Duration;

use foresail_flux::fetch::{Access, SecretData};
use url::Url;

use super::files::{self, HelmRepository};
use super::{Credential, Login, helper};
use crate::expiring::Expiring;
use crate::net::{Tls, is_loopback};
use crate::{Environment, Result, failed};

const VARIABLE: &str = "FORESAIL_CREDENTIALS";

/// A helper doesn't say how long its answer holds.
const HELPER_ANSWER_LIFETIME: Duration = Duration::from_mins(5);

pub(crate) struct Keychain {
    environment: Environment,
    registries: OnceLock<Vec<(String, Credential)>>,
    helm_repositories: OnceLock<Vec<HelmRepository>>,
    helper_answers: Expiring<Option<Credential>>,
}

impl Keychain {
    pub(crate) fn new(environment: Environment) -> Self {
        Self {
            environment,
            registries: OnceLock::new(),
            helm_repositories: OnceLock::new(),
            helper_answers: Expiring::default(),
        }
    }

    pub(crate) fn for_http(&self, url: &Url, access: &Access) -> Result<Login> {
        let credential =
            match from_secret(access.secret.as_ref()).or_else(|| url.password().and_then(|_| from_url(url))) {
                None if may_see_own(url, access) => self.listed(url)?,
                given => given,
            };
        Ok(Login { credential, ..route(url, access)? })
    }

    pub(crate) fn for_git(&self, url: &Url, access: &Access) -> Result<Login> {
        let login = self.for_http(url, access)?;
        // A name alone says who logs in, and is a credential only for want of another: some forges take a token there.
        let credential = login.credential.or_else(|| from_url(url));
        Ok(Login { credential: credential.map(Credential::token_as_password), ..login })
    }

    /// The login, and whether it also goes to the hosts that the index names.
    pub(crate) fn for_helm(&self, url: &Url, access: &Access) -> Result<(Login, bool)> {
        let mut login = self.for_http(url, access)?;
        let known = self.helm_repositories.get_or_init(|| files::helm_repositories(&self.environment));
        let is_this = |entry: &&HelmRepository| entry.url.trim_end_matches('/') == url.as_str().trim_end_matches('/');
        // A manifest may pass its own Secret on, but not the user's credentials.
        let mut pass_on = access.pass_credentials && from_secret(access.secret.as_ref()).is_some();
        if let Some(entry) = known.iter().find(is_this).filter(|_| may_see_own(url, access)) {
            if login.credential.is_none() {
                login.credential = entry.credential.clone();
                pass_on = entry.pass_credentials;
            }
            if login.tls == Tls::default() {
                login.tls = entry.certificates()?;
            }
        }
        login.credential = login.credential.or_else(|| from_url(url));
        Ok((login, pass_on))
    }

    pub(crate) fn for_registry(&self, url: &Url, repository: &str, access: &Access) -> Result<Login> {
        let mut login = self.for_git(url, access)?;
        let name = format!("{}/{repository}", files::registry_name(url.authority()));
        if let Some(config) = access.secret.as_ref().and_then(|secret| secret.expose(".dockerconfigjson")) {
            let entries =
                files::docker_config(config).ok_or_else(|| failed("the Secret's `.dockerconfigjson` is not valid"))?;
            login.credential = closest(&entries, &name).or(login.credential);
        }
        if login.credential.is_none() && is_private(url) && may_see_own(url, access) {
            login.credential = closest(self.registries.get_or_init(|| files::registries(&self.environment)), &name);
        }
        Ok(login)
    }

    /// What a credential helper of the user's has for a registry. It is asked only once the registry wants a login.
    pub(crate) fn ask_helper(&self, url: &Url, access: &Access, timeout: Duration) -> Option<Credential> {
        let registry = files::registry_name(url.authority());
        let name =
            files::helper_for(&self.environment, &registry).filter(|_| is_private(url) && may_see_own(url, access))?;
        let ask = || Ok((helper::ask(&self.environment, &name, &registry, timeout), HELPER_ANSWER_LIFETIME));
        self.helper_answers.get(&registry, ask).ok()?
    }

    /// From lines of `host=user:password` or `host=token`.
    fn listed(&self, url: &Url) -> Result<Option<Credential>> {
        let lines = self.environment.get(VARIABLE).unwrap_or_default().lines().map(str::trim);
        let authority = url.authority().rsplit('@').next().unwrap_or_default();
        for (number, line) in (1..).zip(lines).filter(|(_, line)| !line.is_empty()) {
            let malformed = || failed(format!("line {number} of {VARIABLE} is not HOST=USER:PASSWORD or HOST=TOKEN"));
            let (host, value) = line.split_once('=').ok_or_else(malformed)?;
            if files::registry_name(host) == files::registry_name(authority)
                && (is_private(url) || host.starts_with("http://"))
            {
                let password = value.split_once(':').map(|(user, password)| Credential::password(user, password));
                return Ok(Some(password.unwrap_or_else(|| Credential::Token(value.to_owned()))));
            }
        }
        Ok(None)
    }
}

/// A manifest must not be able to have the user's credentials sent in the clear, by writing `http://`.
fn is_private(url: &Url) -> bool {
    url.scheme() == "https" || is_loopback(url)
}

/// Whether the user's own credentials may take the way that a source prescribes. Its proxy would read them if they
/// travelled in the clear, or if the source also named the authority that vouches for the server.
pub(crate) fn may_see_own(url: &Url, access: &Access) -> bool {
    let has_own_authority = || certificates(access).is_ok_and(|tls| tls.authorities.is_some());
    access.proxy_secret.is_none() || (url.scheme() == "https" && !is_loopback(url) && !has_own_authority())
}

/// The source's certificates and proxy, with no credential.
pub(crate) fn route(url: &Url, access: &Access) -> Result<Login> {
    let proxy = access.proxy_secret.as_ref().map(|secret| {
        let field = |key| text(Some(secret), key);
        let address = field("address").and_then(|address| Url::parse(address.trim()).ok());
        let mut proxy = address
            .filter(|address| matches!(address.scheme(), "http" | "https"))
            .ok_or_else(|| failed("the proxy's Secret needs an http:// or https:// `address`"))?;
        if let Some(user) = field("username") {
            let encoded =
                |text| percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string();
            _ = proxy.set_username(&encoded(user));
            _ = proxy.set_password(field("password").map(encoded).as_deref());
        }
        Result::Ok(proxy)
    });
    Ok(Login { tls: certificates(access)?, proxy: proxy.transpose()?, ..Login::anonymous(url) })
}

/// The entry for the registry, or for the longest part of the repository's name.
fn closest(entries: &[(String, Credential)], name: &str) -> Option<Credential> {
    let covers = |key: &str| name.strip_prefix(key).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    let best = entries.iter().rev().filter(|(key, _)| covers(key)).max_by_key(|(key, _)| key.len());
    best.map(|(_, credential)| credential.clone())
}

/// A key of a Secret, unless it is absent or empty.
pub(crate) fn text<'a>(secret: Option<&'a SecretData>, key: &str) -> Option<&'a str> {
    str::from_utf8(secret?.expose(key)?).ok().filter(|text| !text.is_empty())
}

fn from_secret(secret: Option<&SecretData>) -> Option<Credential> {
    match (text(secret, "username"), text(secret, "password")) {
        (None, None) => text(secret, "bearerToken").map(|token| Credential::Bearer(token.to_owned())),
        (user, password) => Some(Credential::password(user.unwrap_or_default(), password.unwrap_or_default())),
    }
}

fn from_url(url: &Url) -> Option<Credential> {
    let decode = |part| percent_encoding::percent_decode_str(part).decode_utf8_lossy();
    (!url.username().is_empty() || url.password().is_some())
        .then(|| Credential::password(&decode(url.username()), &decode(url.password().unwrap_or_default())))
}

/// Flux takes Kubernetes' names for the keys and its own older ones, from either Secret.
fn certificates(access: &Access) -> Result<Tls> {
    let find = |keys: [&str; 2]| {
        let secrets = [access.cert_secret.as_ref(), access.secret.as_ref()];
        secrets.into_iter().find_map(|secret| keys.iter().find_map(|key| text(secret, key)))
    };
    let identity = match (find(["tls.crt", "certFile"]), find(["tls.key", "keyFile"])) {
        (Some(certificate), Some(key)) => Some(format!("{certificate}\n{key}").into_bytes()),
        (None, None) => None,
        _ => return Err(failed("the Secret needs both `tls.crt` and `tls.key`, or neither")),
    };
    Ok(Tls { authorities: find(["ca.crt", "caFile"]).map(Vec::from), identity })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_environment_names_whole_hosts_and_keeps_off_plain_http() {
        let lines = "a.example=me:p:w=d\n\n  b.example:5000=token\r\nhttp://c.example=token";
        let keychain = Keychain::new([(VARIABLE, lines)].into_iter().collect());
        let find = |url: &str| keychain.listed(&url.parse().unwrap()).unwrap();
        assert!(find("https://a.example/x") == Some(Credential::password("me", "p:w=d")));
        assert!(find("https://b.example:5000") == Some(Credential::Token("token".into())));
        assert!(find("http://c.example").is_some());
        for url in ["http://a.example", "https://b.example", "https://x.a.example", "https://a.example@z.example"] {
            assert!(find(url).is_none(), "{url}");
        }
    }
}
