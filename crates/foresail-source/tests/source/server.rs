//! A small HTTP server on loopback, which keeps a log of its requests.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub(crate) method: String,
    pub(crate) path: String,
    pub(crate) query: String,
    /// By their names in lower case.
    headers: HashMap<String, String>,
    pub(crate) body: Vec<u8>,
}

impl Request {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    fn read(stream: impl Read) -> io::Result<Self> {
        let mut stream = BufReader::new(stream);
        let mut lines = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
        let (method, rest) = first.split_once(' ').ok_or(io::ErrorKind::InvalidData)?;
        let target = rest.split(' ').next().unwrap_or_default();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let split = |line: String| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()));
        let headers: HashMap<String, String> = lines.filter_map(split).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        stream.read_exact(&mut body)?;
        Ok(Self { method: method.into(), path: path.into(), query: query.into(), headers, body })
    }
}

pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Vec<u8>,
    /// Whether the connection stays open, and silent, until the client gives up.
    pub(crate) stalls: bool,
    /// If set, no length is announced, and the body is sent in pieces of this size with this pause after each.
    pub(crate) trickle: Option<(usize, Duration)>,
}

impl Response {
    pub(crate) fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..Self::status(200) }
    }

    pub(crate) fn status(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Vec::new(), stalls: false, trickle: None }
    }

    pub(crate) fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_lowercase(), value.to_string()));
        self
    }

    fn write(mut self, with_body: bool, stream: &mut (impl Read + Write)) -> io::Result<()> {
        if self.trickle.is_none() && !self.headers.iter().any(|(name, _)| name == "content-length") {
            let length = self.body.len();
            self = self.header("content-length", length);
        }
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        stream.write_all(format!("HTTP/1.1 {} -\r\nconnection: close\r\n{headers}\r\n", self.status).as_bytes())?;
        let (size, pause) = self.trickle.unwrap_or((usize::MAX, Duration::ZERO));
        for piece in self.body.chunks(size).filter(|_| with_body) {
            stream.write_all(piece)?;
            thread::sleep(pause);
        }
        stream.flush()?;
        if self.stalls { io::copy(stream, &mut io::sink()).map(drop) } else { Ok(()) }
    }
}

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    log: Arc<Mutex<Vec<Request>>>,
    stopped: Arc<AtomicBool>,
}

impl Server {
    pub(crate) fn start(answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        Self::start_with(|stream| stream, answer)
    }

    /// `wrap` may put TLS around each connection.
    pub(crate) fn start_with<S: Read + Write + Send + 'static>(
        wrap: impl Fn(TcpStream) -> S + Send + 'static,
        answer: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), log: Arc::default(), stopped: Arc::default() };
        let answer = Arc::new(answer);
        let log = server.log.clone();
        let stopped = server.stopped.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let mut stream = wrap(stream);
                let answer = answer.clone();
                let log = log.clone();
                thread::spawn(move || {
                    let request = Request::read(&mut stream)?;
                    log.lock().unwrap().push(request.clone());
                    answer(&request).write(request.method != "HEAD", &mut stream)
                });
            }
        });
        server
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The requests since the last call.
    pub(crate) fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.log.lock().unwrap())
    }

    /// The paths of the requests since the last call, sorted.
    pub(crate) fn take_paths(&self) -> Vec<String> {
        let mut paths: Vec<_> = self.take_requests().into_iter().map(|request| request.path).collect();
        paths.sort();
        paths
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        _ = TcpStream::connect(self.address);
    }
}
