//! One request to a receiver.

use std::time::Duration;

use reqwest::{Method, Url, header};

/// Both requests must fit in the time that a run has left after SIGTERM. Neither is tried again: the next run is soon.
const TIMEOUT: Duration = Duration::from_secs(5);

/// Why something didn't arrive. It holds nothing of the address or of the answer, which may repeat that.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Undelivered {
    /// The address can't be used.
    #[error("its address is not an `http://` or `https://` URL")]
    Address,
    /// No connection could be made, or it broke.
    #[error("its server can't be reached; check the address, the proxy and the certificate")]
    Unreachable,
    /// The server was too slow.
    #[error("its server didn't answer within {TIMEOUT:?}")]
    TimedOut,
    /// The server sent the request elsewhere, which loses its body.
    #[error("its server redirects it; give the final address")]
    Redirected,
    /// The server answered with this status.
    #[error("its server answered {0}")]
    Refused(u16),
}

pub(super) struct Delivery {
    pub method: Method,
    pub url: Url,
    pub media_type: &'static str,
    pub body: String,
}

pub(super) fn parse(url: &str) -> Result<Url, Undelivered> {
    // A Secret that was made from a file ends in a line break.
    Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(Undelivered::Address)
}

impl Delivery {
    pub(super) fn send(self, http: &reqwest::Client) -> Result<(), Undelivered> {
        let place = |url: &Url| (url.origin(), url.path().to_owned());
        let asked = place(&self.url);
        let request = http.request(self.method, self.url).header(header::CONTENT_TYPE, self.media_type);
        let request = request.body(self.body).timeout(TIMEOUT);
        let runtime = foresail_runtime::runtime().map_err(|_| Undelivered::Unreachable)?;
        match runtime.block_on(async { request.send().await }) {
            Err(error) if error.is_timeout() => Err(Undelivered::TimedOut),
            Err(_) => Err(Undelivered::Unreachable),
            Ok(answer) if place(answer.url()) != asked => Err(Undelivered::Redirected),
            Ok(answer) if !answer.status().is_success() => Err(Undelivered::Refused(answer.status().as_u16())),
            Ok(_) => Ok(()),
        }
    }
}
