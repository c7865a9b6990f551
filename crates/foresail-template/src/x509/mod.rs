//! Certificates with the fields and extensions that Sprig gives them.

mod key;

use std::net::IpAddr;
use std::time::Duration;

use der::asn1::{Any, BitString, Ia5String, OctetString, PrintableStringRef, SequenceRef, Utf8StringRef};
use der::oid::db::rfc4519::COMMON_NAME;
use der::oid::db::rfc5280::{ID_KP_CLIENT_AUTH, ID_KP_SERVER_AUTH};
use der::{DateTime, Decode, Encode, Sequence};
use foresail_yaml::Text;
use sha2::{Digest, Sha256};
use x509_cert::attr::AttributeTypeAndValue;
use x509_cert::certificate::{CertificateInner, Raw};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, KeyUsages, SubjectAltName,
    SubjectKeyIdentifier,
};
use x509_cert::ext::{Extension, ToExtension};
use x509_cert::name::{Name, RdnSequence};
use x509_cert::serial_number::SerialNumber;
use x509_cert::time::Validity;
use x509_cert::{AlgorithmIdentifier, SubjectPublicKeyInfo, Version};

pub(crate) use self::key::{PrivateKey, new_dsa_key};
use crate::Error;
use crate::error::{Result, bail};
use crate::time::Time;

/// x509-cert makes these only through a builder, which wants a signer of one fixed kind that really signs.
#[derive(Sequence)]
struct TbsCertificate {
    #[asn1(context_specific = "0")]
    version: Version,
    serial_number: SerialNumber,
    signature: AlgorithmIdentifier,
    issuer: Name,
    validity: Validity,
    subject: Name,
    subject_public_key_info: SubjectPublicKeyInfo,
    #[asn1(context_specific = "3")]
    extensions: Vec<Extension>,
}

#[derive(Sequence)]
struct Certificate {
    tbs_certificate: TbsCertificate,
    signature_algorithm: AlgorithmIdentifier,
    signature: BitString,
}

/// What is read from an existing certificate.
struct Subject {
    name: Name,
    public_key: Vec<u8>,
    key_id: Option<OctetString>,
}

impl Subject {
    fn from_pem(text: &[u8]) -> Result<Self> {
        let read = || {
            let certificate = CertificateInner::<Raw>::from_der(pem::parse(text).ok()?.contents()).ok()?;
            let signed = certificate.tbs_certificate();
            Some(Self {
                name: signed.subject().clone(),
                public_key: signed.subject_public_key_info().subject_public_key.raw_bytes().to_vec(),
                key_id: signed.get_extension::<SubjectKeyIdentifier>().ok()?.map(|(_, id)| id.0),
            })
        };
        read().ok_or_else(|| Error::new("unable to decode certificate"))
    }
}

/// Fails unless the texts are a certificate and a private key, of any kind.
pub(crate) fn check_pair(certificate: &[u8], key: &[u8]) -> Result<()> {
    Subject::from_pem(certificate)?;
    match pem::parse(key) {
        Ok(block) if block.tag().ends_with("PRIVATE KEY") && <&SequenceRef>::from_der(block.contents()).is_ok() => {
            Ok(())
        }
        _ => bail!("error parsing private key"),
    }
}

/// An authority that can sign.
pub(crate) struct Issuer {
    subject: Subject,
    key: PrivateKey,
}

impl Issuer {
    pub(crate) fn new(certificate: &[u8], key: PrivateKey) -> Result<Self> {
        let issuer = Self { subject: Subject::from_pem(certificate)?, key };
        if issuer.key.public_key()? != issuer.subject.public_key {
            bail!("the authority's private key doesn't match its certificate");
        }
        Ok(issuer)
    }
}

/// What a new certificate will say.
pub(crate) struct Request {
    pub(crate) common_name: Text,
    pub(crate) addresses: Vec<IpAddr>,
    pub(crate) names: Vec<Text>,
    pub(crate) serial: [u8; 16],
    pub(crate) not_before: Time,
    pub(crate) not_after: Time,
    pub(crate) is_authority: bool,
}

impl Request {
    /// The certificate for `key`, as PEM. Without an issuer it signs itself.
    pub(crate) fn sign(&self, key: &PrivateKey, issuer: Option<&Issuer>) -> Result<String> {
        if let Some(name) = self.names.iter().find(|name| !name.is_ascii()) {
            bail!("the DNS name {name:?} is not ASCII");
        }
        let signer = issuer.map_or(key, |issuer| &issuer.key);
        let unsigned = self.unsigned(key.public_key_info()?, issuer.map(|issuer| &issuer.subject), signer);
        let tbs_certificate = unsigned.map_err(Error::new)?;
        let signature = signer.sign(&tbs_certificate.to_der().map_err(Error::new)?)?;
        let certificate = Certificate {
            tbs_certificate,
            signature_algorithm: signer.signature_algorithm(),
            signature: BitString::from_bytes(&signature).map_err(Error::new)?,
        };
        Ok(key::to_pem("CERTIFICATE", &certificate.to_der().map_err(Error::new)?))
    }

    fn unsigned(
        &self,
        public_key: SubjectPublicKeyInfo,
        issuer: Option<&Subject>,
        signer: &PrivateKey,
    ) -> der::Result<TbsCertificate> {
        let subject = self.name()?;
        let authority_id = issuer.filter(|issuer| issuer.name != subject).and_then(|issuer| issuer.key_id.clone());
        Ok(TbsCertificate {
            version: Version::V3,
            serial_number: SerialNumber::new(&self.serial)?,
            signature: signer.signature_algorithm(),
            issuer: issuer.map_or(&subject, |issuer| &issuer.name).clone(),
            validity: Validity::new(date(&self.not_before)?.into(), date(&self.not_after)?.into()),
            extensions: self.extensions(&subject, public_key.subject_public_key.raw_bytes(), authority_id)?,
            subject,
            subject_public_key_info: public_key,
        })
    }

    fn name(&self) -> der::Result<Name> {
        let mut parts = RdnSequence::default();
        if !self.common_name.is_empty() {
            // Go uses the narrower type where it will do.
            let value = match PrintableStringRef::new(self.common_name.as_str()) {
                Ok(printable) => Any::from(printable),
                Err(_) => Any::from(Utf8StringRef::new(self.common_name.as_str())?),
            };
            parts.push(vec![AttributeTypeAndValue { oid: COMMON_NAME, value }].try_into()?);
        }
        Ok(Name::hazmat_from_rdn_sequence(parts))
    }

    fn extensions(
        &self,
        subject: &Name,
        public_key: &[u8],
        authority_id: Option<OctetString>,
    ) -> der::Result<Vec<Extension>> {
        let mut usages = KeyUsages::DigitalSignature | KeyUsages::KeyEncipherment;
        if self.is_authority {
            usages |= KeyUsages::KeyCertSign;
        }
        let mut all = vec![
            KeyUsage(usages).to_extension(subject, &[])?,
            ExtendedKeyUsage(vec![ID_KP_SERVER_AUTH, ID_KP_CLIENT_AUTH]).to_extension(subject, &[])?,
            BasicConstraints { ca: self.is_authority, path_len_constraint: None }.to_extension(subject, &[])?,
        ];
        if self.is_authority {
            let id = OctetString::new(&Sha256::digest(public_key)[..20])?;
            all.push(SubjectKeyIdentifier(id).to_extension(subject, &[])?);
        }
        if authority_id.is_some() {
            let id = AuthorityKeyIdentifier { key_identifier: authority_id, ..AuthorityKeyIdentifier::default() };
            all.push(id.to_extension(subject, &[])?);
        }
        let names = self.names.iter().map(|name| Ia5String::new(name.as_str()).map(GeneralName::DnsName));
        let addresses = self.addresses.iter().map(|address| Ok(address.to_canonical().into()));
        let names: Vec<GeneralName> = names.chain(addresses).collect::<der::Result<_>>()?;
        if !names.is_empty() {
            all.push(SubjectAltName(names).to_extension(subject, &[])?);
        }
        Ok(all)
    }
}

/// A huge number of days overflows in Go, and may give a date before 1970, which `der` can't write. The start of 1970
/// has passed just as well.
fn date(time: &Time) -> der::Result<DateTime> {
    DateTime::from_unix_duration(Duration::from_secs(time.unix.try_into().unwrap_or(0)))
}
