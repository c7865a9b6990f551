//! Charts, a repository that serves them, and clients.

use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use foresail_flux::fetch::{Access, Artifact, FetchError, Fetcher, Location, Request, SecretData};
use foresail_source::{Client, Options};
use tempfile::TempDir;

use crate::edited;
use crate::server::{self, Response};

/// `alice:secret`.
pub(crate) const ALICE: &str = "Basic YWxpY2U6c2VjcmV0";
pub(crate) const VERSIONS: [&str; 3] = ["1.0.0", "1.1.0", "2.0.0-rc.1"];

pub(crate) fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

pub(crate) fn archive(name: &str, content: &[u8]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_size(content.len() as u64);
    header.set_cksum();
    builder.append(&header, content).unwrap();
    gzip(&builder.into_inner().unwrap())
}

pub(crate) fn chart(version: &str) -> Vec<u8> {
    archive("web/Chart.yaml", version.as_bytes())
}

pub(crate) fn sha256(content: &[u8]) -> String {
    <sha2::Sha256 as sha2::Digest>::digest(content).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// An index whose addresses start with `base`.
pub(crate) fn index(base: &str) -> String {
    let entry =
        |v| format!("  - version: {v}\n    digest: {}\n    urls:\n    - {base}web-{v}.tgz\n", sha256(&chart(v)));
    format!("apiVersion: v1\nentries:\n  web:\n{}", VERSIONS.map(entry).concat())
}

/// A sound Helm repository, in any folder.
pub(crate) fn repository(request: &server::Request) -> Response {
    let file = request.path.rsplit('/').next().unwrap();
    match file.strip_prefix("web-").and_then(|rest| rest.strip_suffix(".tgz")) {
        Some(version) => Response::ok(chart(version)),
        None if file != "index.yaml" => Response::status(404),
        None if request.header("if-none-match") == Some("\"1\"") => Response::status(304),
        None => Response::ok(index("")).header("etag", "\"1\""),
    }
}

pub(crate) fn web(url: &str, version: &str) -> Request {
    let location = Location::Chart { url: url.into(), name: "web".into(), version: version.into() };
    Request { location, access: Access::default() }
}

pub(crate) fn secret(keys: &[(&str, &str)]) -> Option<SecretData> {
    Some(keys.iter().map(|&(key, value)| (key.to_owned(), value.into())).collect())
}

pub(crate) fn as_alice(request: Request) -> Request {
    let secret = secret(&[("username", "alice"), ("password", "secret")]);
    Request { access: edited(request.access, |access| access.secret = secret), ..request }
}

/// A home and a cache that last for several runs.
pub(crate) struct Machine {
    pub(crate) home: TempDir,
    pub(crate) options: Options,
}

impl Machine {
    pub(crate) fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let options = edited(Options::default(), |options| {
            options.cache_dir = Some(home.path().join("cache"));
            options.backoff = Duration::from_millis(1);
            options.environment = [("HOME", home.path().to_str().unwrap())].into_iter().collect();
        });
        Self { home, options }
    }

    pub(crate) fn write(&self, name: &str, content: &str) -> std::path::PathBuf {
        let file = self.home.path().join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, content).unwrap();
        file
    }

    pub(crate) fn client(&self) -> Client {
        Client::new(self.options.clone())
    }

    /// One run, which gives the files as text.
    pub(crate) fn get(&self, request: Request) -> Result<String, FetchError> {
        self.client().get(request).map(text)
    }

    pub(crate) fn get_offline(&self, request: Request) -> Result<String, FetchError> {
        Client::new(edited(self.options.clone(), |options| options.offline = true)).get(request).map(text)
    }

    pub(crate) fn error(&self, request: Request) -> String {
        self.get(request).unwrap_err().to_string()
    }

    /// One run with all requests under way at once.
    pub(crate) fn get_all(&self, requests: impl IntoIterator<Item = Request>) -> Vec<Result<String, FetchError>> {
        let client = self.client();
        let start = |request| {
            let (sender, receiver) = mpsc::channel();
            client.fetch(request, Box::new(move |result| sender.send(result.map(text)).unwrap()));
            receiver
        };
        let running: Vec<_> = requests.into_iter().map(start).collect();
        running.iter().map(|receiver| receiver.recv().unwrap()).collect()
    }
}

fn text(artifact: Artifact) -> String {
    crate::local::contents(&*artifact.tree).join(" ")
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
