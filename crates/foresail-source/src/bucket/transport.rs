//! object_store's requests on our HTTP, so that they get the same policy, proxies, certificates and retries as all others.

use std::fmt;
use std::sync::{Arc, OnceLock};

use foresail_flux::fetch::FetchError;
use foresail_tree::Limits;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};

use crate::credentials::Login;
use crate::net::{self, Call, Network};
use crate::{Result, failed};

#[derive(Clone)]
pub(super) struct Transport {
    network: Arc<Network>,
    route: Login,
    is_signed: bool,
    /// The first failure in our own words. object_store's quote the address, whose query may be a credential.
    failure: Arc<OnceLock<FetchError>>,
}

impl Transport {
    pub(super) fn new(network: Arc<Network>, route: Login, is_signed: bool) -> Self {
        Self { network, route, is_signed, failure: Arc::default() }
    }

    pub(super) fn explain(&self, error: &object_store::Error) -> FetchError {
        self.failure.get().cloned().unwrap_or_else(|| failed(error))
    }

    fn send(&self, request: &HttpRequest) -> Result<HttpResponse> {
        let url = net::parse_url(&request.uri().to_string())?;
        if !self.route.is_for(&url) {
            return Err(failed(format!("{} is not the bucket's server", net::show(&url))));
        }
        let call = Call::get(url, &self.route, Limits::ARTIFACT.file_size).signed_with(request.headers());
        let reply = self.network.send(&Call { is_signed: self.is_signed, ..call })?.success()?;
        let length = reply.body.len();
        let mut response = HttpResponse::new(reply.body.into());
        *response.headers_mut() = reply.headers;
        response.headers_mut().insert(http::header::CONTENT_LENGTH, length.into());
        Ok(response)
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Transport")
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> std::result::Result<HttpResponse, HttpError> {
        let transport = self.clone();
        let sent = tokio::task::spawn_blocking(move || transport.send(&request)).await.map_err(failed).flatten();
        // This kind is not tried again, which has been done.
        sent.map_err(|error| HttpError::new(HttpErrorKind::Unknown, self.failure.get_or_init(|| error).clone()))
    }
}
