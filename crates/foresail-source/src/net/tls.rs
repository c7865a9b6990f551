//! Whom we trust, and who we are, over TLS.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use rustls_platform_verifier::Verifier;

use crate::{Result, failed};

/// One source's own certificates, in PEM.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Tls {
    pub(crate) authorities: Option<Vec<u8>>,
    /// The client's certificate and its key.
    pub(crate) identity: Option<Vec<u8>>,
}

impl Tls {
    pub(super) fn config(&self, ca_files: &[PathBuf]) -> Result<ClientConfig> {
        #[expect(deprecated, reason = "the other provider needs cmake to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut given = self.authorities.as_ref().map_or(Ok(Vec::new()), |pem| parse(pem, "the source's `ca.crt`"))?;
        for file in ca_files {
            let what = format!("`{}`", file.display());
            given
                .extend(parse(&fs::read(file).map_err(|error| failed(format!("can't read {what}: {error}")))?, &what)?);
        }
        let trust = Trust { provider: provider.clone(), given, system: OnceLock::new() };
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().map_err(failed)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(trust));
        let mut config = match &self.identity {
            Some(pem) => {
                let key = PrivateKeyDer::from_pem_slice(pem).map_err(|_| failed("`tls.key` holds no PEM key"))?;
                let identified = builder.with_client_auth_cert(parse(pem, "`tls.crt`")?, key);
                identified.map_err(|error| failed(format!("the client certificate can't be used: {error}")))?
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(config)
    }
}

fn parse(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>> {
    let certificates = CertificateDer::pem_slice_iter(pem).collect::<std::result::Result<Vec<_>, _>>();
    certificates
        .ok()
        .filter(|found| !found.is_empty())
        .ok_or_else(|| failed(format!("{what} holds no PEM certificate")))
}

/// The system's authorities and the given ones.
#[derive(Debug)]
struct Trust {
    provider: Arc<CryptoProvider>,
    given: Vec<CertificateDer<'static>>,
    /// Loaded by the first handshake: that takes a while, and a machine with none can still use plain HTTP.
    system: OnceLock<Verdict<Verifier>>,
}

type Verdict<T> = std::result::Result<T, Error>;

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        let system =
            self.system.get_or_init(|| Verifier::new_with_extra_roots(self.given.clone(), self.provider.clone()));
        match system.as_ref().map_err(Clone::clone)?.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // `openssl req -x509` marks a server's own certificate as an authority. Go takes it if it is the very one
            // that was given; webpki never does, but has checked its dates by the time it says so.
            Err(Error::InvalidCertificate(CertificateError::Other(cause)))
                if cause.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity)
                    && self.given.contains(certificate) =>
            {
                rustls::client::verify_server_name(&certificate.try_into()?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls12_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls13_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
