//! Git's requests on our HTTP, so that they get the same policy, proxies, certificates and retries as all others.

use std::io::{self, BufRead, Cursor, Read, Write};
use std::sync::{Arc, Mutex};

use foresail_runtime::lock;
use gix_transport::Protocol;
use gix_transport::client::blocking_io::http::{GetResponse, Http, PostBodyDataKind, PostResponse, Transport};
use reqwest::Method;

use super::failure_slot::FailureSlot;
use crate::credentials::Login;
use crate::git::error::explain;
use crate::net::{self, Call, Network};
use crate::{Result, failed};

/// The most that one fetch may bring, in bytes.
pub(super) const MAX_PACK_SIZE: u64 = 1 << 30;

pub(super) fn connect(network: Arc<Network>, login: Login, failure: FailureSlot) -> Result<Transport<Backend>> {
    let url = gix::url::parse(net::show(&login.server).as_str()).map_err(|error| failed(explain(&error)))?;
    let backend = Backend(Arc::new(Shared { network, login, failure, moved_to: Mutex::default() }));
    Ok(Transport::new_http(backend, url, Protocol::V2, false))
}

pub(super) struct Backend(Arc<Shared>);

struct Shared {
    network: Arc<Network>,
    login: Login,
    failure: FailureSlot,
    /// Where the first request was redirected, and where the others therefore go.
    moved_to: Mutex<Option<String>>,
}

/// gix takes the reply's readers before it writes the request's body, so the first read is what sends it.
struct Exchange {
    shared: Arc<Shared>,
    method: Method,
    url: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    /// The headers as lines, and the body.
    reply: Option<[Vec<u8>; 2]>,
}

impl Exchange {
    fn take(&mut self, part: usize) -> Result<Vec<u8>> {
        let reply = match self.reply.take() {
            Some(reply) => reply,
            None => self.send().inspect_err(|error| _ = self.shared.failure.set(error.clone()))?,
        };
        Ok(std::mem::take(&mut self.reply.insert(reply)[part]))
    }

    fn send(&self) -> Result<[Vec<u8>; 2]> {
        let call = Call {
            method: self.method.clone(),
            headers: self.headers.clone(),
            body: self.body.clone(),
            gzip: true,
            ..Call::get(net::parse_url(&self.url)?, &self.shared.login, MAX_PACK_SIZE)
        };
        let reply = self.shared.network.send(&call)?.success()?;
        if let Some(base) = net::show(&reply.url).strip_suffix("/info/refs") {
            *lock(&self.shared.moved_to) = Some(base.to_owned());
        }
        Ok([format!("Content-Type: {}\n", reply.header("content-type").unwrap_or_default()).into_bytes(), reply.body])
    }
}

pub(super) struct RequestBody(Arc<Mutex<Exchange>>);

impl Write for RequestBody {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        lock(&self.0).body.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct ReplyPart {
    pending: Option<(Arc<Mutex<Exchange>>, usize)>,
    content: Cursor<Vec<u8>>,
}

impl BufRead for ReplyPart {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if let Some((exchange, part)) = self.pending.take() {
            self.content = Cursor::new(lock(&exchange).take(part).map_err(io::Error::other)?);
        }
        self.content.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.content.consume(amount);
    }
}

impl Read for ReplyPart {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.content.read(buffer)
    }
}

impl Backend {
    fn start(
        &self,
        method: Method,
        url: &str,
        headers: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> PostResponse<ReplyPart, ReplyPart, RequestBody> {
        let split = |line: &str| line.split_once(':').map(|(name, value)| (name.to_owned(), value.trim().to_owned()));
        let headers = headers.into_iter().filter_map(|line| split(line.as_ref())).collect();
        let exchange =
            Exchange { shared: self.0.clone(), method, url: url.to_owned(), headers, body: Vec::new(), reply: None };
        let exchange = Arc::new(Mutex::new(exchange));
        let part = |index| ReplyPart { pending: Some((exchange.clone(), index)), content: Cursor::default() };
        PostResponse { headers: part(0), body: part(1), post_body: RequestBody(exchange) }
    }
}

impl Http for Backend {
    type Headers = ReplyPart;
    type ResponseBody = ReplyPart;
    type PostBody = RequestBody;

    fn get(
        &mut self,
        url: &str,
        _base_url: &str,
        headers: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> gix::Result<GetResponse<ReplyPart, ReplyPart>> {
        Ok(self.start(Method::GET, url, headers).into())
    }

    fn post(
        &mut self,
        url: &str,
        _base_url: &str,
        headers: impl IntoIterator<Item = impl AsRef<str>>,
        _body: PostBodyDataKind,
    ) -> gix::Result<PostResponse<ReplyPart, ReplyPart, RequestBody>> {
        Ok(self.start(Method::POST, url, headers))
    }

    fn configure(&mut self, _config: &dyn std::any::Any) -> gix::Result<()> {
        Ok(())
    }

    fn redirected_base_url(&self) -> Option<String> {
        lock(&self.0.moved_to).clone()
    }
}
