use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode};
use url::Url;

use super::show;
use crate::credentials::Login;
use crate::{Result, failed};

pub(crate) const MAX_TOKEN_REPLY: u64 = 1 << 20;

/// A request.
pub(crate) struct Call<'a> {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Vec<u8>,
    pub(crate) login: &'a Login,
    /// The largest answer, in bytes.
    pub(crate) limit: u64,
    /// Whether the answer may be compressed on the way. Not for archives: some stores call a `.tgz` gzip-encoded.
    pub(crate) gzip: bool,
    /// Whether its headers or its address hold a credential, so that it must follow no redirect.
    pub(crate) is_signed: bool,
}

impl<'a> Call<'a> {
    pub(crate) fn get(url: Url, login: &'a Login, limit: u64) -> Self {
        Self {
            method: Method::GET,
            url,
            headers: Vec::new(),
            body: Vec::new(),
            login,
            limit,
            gzip: false,
            is_signed: false,
        }
    }

    /// For a small answer, such as a token.
    pub(crate) fn post(url: Url, login: &'a Login, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { method: Method::POST, body: body.into(), ..Self::get(url, login, MAX_TOKEN_REPLY) }
            .header("content-type", content_type)
    }

    pub(crate) fn form(url: Url, login: &'a Login, fields: &[(&str, &str)]) -> Self {
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        Self::post(url, login, "application/x-www-form-urlencoded", body)
    }

    /// With the headers that a signer has made, in the place of its own.
    pub(crate) fn signed_with(self, headers: &HeaderMap) -> Self {
        let text = |value: &reqwest::header::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        let headers = headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect();
        Self { headers, is_signed: true, ..self }
    }

    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }
}

/// An answer that is neither a redirect nor worth another try.
pub(crate) struct Reply {
    /// Who answered, after redirects.
    pub(crate) url: Url,
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    /// Empty unless it is a success: an error page may quote the request's credentials.
    pub(crate) body: Vec<u8>,
    /// Whether the request carried a credential.
    pub(crate) logged_in: bool,
}

impl Reply {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(crate) fn success(self) -> Result<Self> {
        if self.status.is_success() { Ok(self) } else { Err(failed(self.describe())) }
    }

    /// The JSON of a success; null if it is none.
    pub(crate) fn json(self) -> Result<serde_json::Value> {
        Ok(serde_json::from_slice(&self.success()?.body).unwrap_or_default())
    }

    pub(super) fn describe(&self) -> String {
        let advice = match (self.status.as_u16(), self.logged_in) {
            (401 | 403, true) => ": the credentials were refused",
            (401 | 403, false) => ": it may need credentials, from the source's Secret or FORESAIL_CREDENTIALS",
            _ => "",
        };
        format!("{} answered {}{advice}", show(&self.url), self.status)
    }
}
