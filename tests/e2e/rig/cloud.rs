//! A stand-in for servers whose names matter: a proxy on loopback that answers every `CONNECT` itself, over TLS.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rustls::pki_types::PrivateKeyDer;

use super::Sandbox;
use super::server::{Request, Response, Server};

/// Its certificate, for these `hosts`, is written to `cloud.pem`.
pub(crate) fn serve(
    sandbox: &Sandbox,
    hosts: &[&str],
    answer: impl Fn(&Request) -> Response + Send + Sync + 'static,
) -> Server {
    let key = rcgen::KeyPair::generate().unwrap();
    let names: Vec<String> = hosts.iter().map(ToString::to_string).collect();
    let certificate = rcgen::CertificateParams::new(names).unwrap().self_signed(&key).unwrap();
    sandbox.write("cloud.pem", &certificate.pem());
    #[expect(deprecated, reason = "the server uses the same provider as the client")]
    let builder = rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let config = builder.with_no_client_auth().with_single_cert(vec![certificate.der().clone()], key);
    let config = Arc::new(config.unwrap());
    let tunnel = move |mut stream: TcpStream| {
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
        _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
        rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), stream)
    };
    Server::start_with(tunnel, answer)
}
