//! Certificates with the fields and extensions that Sprig gives them.

mod der;
mod key;

use std::net::IpAddr;

use foresail_yaml::Text;
use sha2::{Digest, Sha256};

use self::der::{OCTETS, OID, SEQUENCE, TRUE, element, sequence};
pub(crate) use self::key::{PrivateKey, new_dsa_key};
use crate::Error;
use crate::error::{Result, bail};
use crate::time::{Time, Zone};

// The last numbers of the extensions' identifiers, under 2.5.29.
const SUBJECT_KEY_ID: u8 = 14;
const KEY_USAGE: u8 = 15;
const ALTERNATIVE_NAMES: u8 = 17;
const BASIC_CONSTRAINTS: u8 = 19;
const AUTHORITY_KEY_ID: u8 = 35;
const EXTENDED_KEY_USAGE: u8 = 37;

/// What is read from an existing certificate.
struct Subject {
    name: Vec<u8>,
    public_key: Vec<u8>,
    key_id: Option<Vec<u8>>,
}

impl Subject {
    fn from_pem(text: &[u8]) -> Result<Self> {
        let read = || {
            let (_, certificate) = der::from_pem(text)?;
            let signed = der::find(der::find(&certificate, SEQUENCE)?, SEQUENCE)?;
            // They are the algorithm, the issuer, the validity, the subject and its key.
            let mut parts = der::elements(signed).filter(|(tag, _)| *tag == SEQUENCE).skip(3);
            let name = element(SEQUENCE, parts.next()?.1);
            let public_key = der::find(parts.next()?.1, 0x03)?.get(1..)?.to_vec();
            let extensions = der::find(signed, 0xa3).and_then(|list| der::find(list, SEQUENCE)).unwrap_or_default();
            let key_id = der::elements(extensions)
                .find(|(_, extension)| der::find(extension, OID) == Some(&[0x55, 0x1d, SUBJECT_KEY_ID]))
                .and_then(|(_, extension)| Some(der::find(der::find(extension, OCTETS)?, OCTETS)?.to_vec()));
            Some(Self { name, public_key, key_id })
        };
        read().ok_or_else(|| Error::new("unable to decode certificate"))
    }
}

/// Fails unless the texts are a certificate and a private key, of any kind.
pub(crate) fn check_pair(certificate: &[u8], key: &[u8]) -> Result<()> {
    Subject::from_pem(certificate)?;
    match der::from_pem(key) {
        Some((label, content)) if label.ends_with("PRIVATE KEY") && der::find(&content, SEQUENCE).is_some() => Ok(()),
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
        let (name, public_key) = (self.name(), key.public_key()?);
        let (signer, issuer_name) = issuer.map_or((key, &name), |issuer| (&issuer.key, &issuer.subject.name));
        let authority_id = issuer.filter(|_| *issuer_name != name).and_then(|issuer| issuer.subject.key_id.as_deref());
        let algorithm = signer.signature_algorithm();
        let signed = sequence(&[
            &element(0xa0, &der::integer(&[2])),
            &der::integer(&self.serial),
            &algorithm,
            issuer_name,
            &sequence(&[&time(&self.not_before), &time(&self.not_after)]),
            &name,
            &sequence(&[&key.key_algorithm(), &der::bit_string(&public_key)]),
            &element(0xa3, &element(SEQUENCE, &self.extensions(&public_key, authority_id))),
        ]);
        Ok(der::to_pem("CERTIFICATE", &sequence(&[&signed, &algorithm, &der::bit_string(&signer.sign(&signed)?)])))
    }

    fn name(&self) -> Vec<u8> {
        if self.common_name.is_empty() {
            return sequence(&[]);
        }
        let is_printable =
            self.common_name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" '()+,-./:=?".contains(&byte));
        let text = element(if is_printable { 0x13 } else { 0x0c }, self.common_name.as_bytes());
        sequence(&[&element(0x31, &sequence(&[&element(OID, &[0x55, 0x04, 0x03]), &text]))])
    }

    fn extensions(&self, public_key: &[u8], authority_id: Option<&[u8]>) -> Vec<u8> {
        let mut all = Vec::new();
        let mut add = |id, is_critical, value: &[u8]| {
            all.extend(sequence(&[
                &element(OID, &[0x55, 0x1d, id]),
                if is_critical { TRUE } else { &[] },
                &element(OCTETS, value),
            ]));
        };
        // Signing and enciphering keys; for an authority, also signing certificates.
        add(KEY_USAGE, true, &element(0x03, if self.is_authority { &[2, 0xa4] } else { &[5, 0xa0] }));
        let [server, client] = [1, 2].map(|purpose| element(OID, &[0x2b, 6, 1, 5, 5, 7, 3, purpose]));
        add(EXTENDED_KEY_USAGE, false, &sequence(&[&server, &client]));
        add(BASIC_CONSTRAINTS, true, &sequence(if self.is_authority { &[TRUE] } else { &[] }));
        if self.is_authority {
            add(SUBJECT_KEY_ID, false, &element(OCTETS, &Sha256::digest(public_key)[..20]));
        }
        if let Some(id) = authority_id {
            add(AUTHORITY_KEY_ID, false, &sequence(&[&element(0x80, id)]));
        }
        let addresses = self.addresses.iter().map(|address| match address.to_canonical() {
            IpAddr::V4(address) => element(0x87, &address.octets()),
            IpAddr::V6(address) => element(0x87, &address.octets()),
        });
        let names: Vec<u8> =
            self.names.iter().map(|name| element(0x82, name.as_bytes())).chain(addresses).flatten().collect();
        if !names.is_empty() {
            add(ALTERNATIVE_NAMES, self.common_name.is_empty(), &element(SEQUENCE, &names));
        }
        all
    }
}

fn time(time: &Time) -> Vec<u8> {
    let time = time.in_zone(Zone::UTC);
    let (tag, layout) =
        if (1950..2050).contains(&time.civil().year) { (0x17, "060102150405") } else { (0x18, "20060102150405") };
    element(tag, (time.format(layout) + "Z").as_bytes())
}
