//! Who we are to a server. Nothing here can be printed.

mod files;
mod helper;
mod keychain;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::HeaderValue;
use url::Url;

pub(crate) use keychain::{Keychain, may_see_own, route, text};

use crate::net::Tls;
use crate::{Result, failed};

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Credential {
    Password {
        user: String,
        password: String,
    },
    /// Sent as it is.
    Bearer(String),
    /// An access token of a forge or a registry, which each protocol sends in its own way.
    Token(String),
    /// Docker's `identitytoken`, which a registry's token service takes in exchange.
    Refresh(String),
}

impl Credential {
    pub(crate) fn password(user: &str, password: &str) -> Self {
        Self::Password { user: user.to_owned(), password: password.to_owned() }
    }

    /// Git servers and registries take a token as the password of any user.
    pub(crate) fn token_as_password(self) -> Self {
        match self {
            Self::Token(token) => Self::password("x-access-token", &token),
            other => other,
        }
    }
}

/// A credential and certificates, with the one server that they are for.
#[derive(Clone)]
pub(crate) struct Login {
    pub(crate) server: Url,
    pub(crate) credential: Option<Credential>,
    pub(crate) tls: Tls,
    /// The source's own, which takes the place of the environment's.
    pub(crate) proxy: Option<Url>,
}

impl Login {
    pub(crate) fn anonymous(server: &Url) -> Self {
        Self { server: server.clone(), credential: None, tls: Tls::default(), proxy: None }
    }

    /// The same credential, for a server that the first has vouched for.
    pub(crate) fn extended_to(&self, server: &Url) -> Self {
        Self { server: server.clone(), ..self.clone() }
    }

    /// The same scheme, host and port; or the same host's step up to HTTPS.
    pub(crate) fn is_for(&self, url: &Url) -> bool {
        let upgraded = url.scheme() == "https" && url.port().is_none() && self.server.port().is_none();
        url.origin() == self.server.origin() || (upgraded && url.host() == self.server.host())
    }

    pub(crate) fn authorization_for(&self, url: &Url) -> Result<Option<HeaderValue>> {
        let text = match self.credential.as_ref().filter(|_| self.is_for(url)) {
            Some(Credential::Password { user, password }) => {
                format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
            }
            Some(Credential::Bearer(token) | Credential::Token(token)) => format!("Bearer {}", token.trim()),
            Some(Credential::Refresh(_)) | None => return Ok(None),
        };
        let mut value = HeaderValue::try_from(text).map_err(|_| failed("the token holds a control character"))?;
        value.set_sensitive(true);
        Ok(Some(value))
    }

    pub(crate) fn tls_for(&self, url: &Url) -> Tls {
        Tls {
            authorities: self.tls.authorities.clone(),
            identity: self.tls.identity.clone().filter(|_| self.is_for(url)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_for_one_origin() {
        for (server, url, expected) in [
            ("https://a.example/x", "https://a.example:443/y", true),
            ("http://a.example", "https://a.example", true),
            ("https://a.example", "http://a.example", false),
            ("https://a.example", "https://a.example:8443", false),
            ("https://a.example", "https://b.a.example", false),
        ] {
            let login = Login::anonymous(&server.parse().unwrap());
            assert_eq!(login.is_for(&url.parse().unwrap()), expected, "{server} {url}");
        }
    }
}
