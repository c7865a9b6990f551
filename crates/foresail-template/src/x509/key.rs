//! Private keys: making, reading and writing them, and signing with them.

use std::sync::OnceLock;

use num_bigint::BigUint;
use p256::ecdsa::signature::Signer;
use rand::RngExt;
use rand::rngs::StdRng;
use rsa::BoxedUint;
use rsa::pkcs1::{DecodeRsaPrivateKey, EncodeRsaPrivateKey, EncodeRsaPublicKey};
use sha2::{Digest, Sha256};

use super::der::{self, INTEGER, OCTETS, OID, SEQUENCE, element, integer, sequence};
use crate::Error;
use crate::error::{Result, bail};
use crate::functions::encoding::decode_base64;

const RSA: &[u8] = &[0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01, 0x01, 0x01];
const RSA_WITH_SHA256: &[u8] = &[0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01, 0x01, 0x0b];
const EC: &[u8] = &[0x2a, 0x86, 0x48, 0xce, 0x3d, 0x02, 0x01];
const EC_WITH_SHA256: &[u8] = &[0x2a, 0x86, 0x48, 0xce, 0x3d, 0x04, 0x03, 0x02];
const P256: &[u8] = &[0x2a, 0x86, 0x48, 0xce, 0x3d, 0x03, 0x01, 0x07];
const ED25519: &[u8] = &[0x2b, 0x65, 0x70];
const NULL: &[u8] = &[0x05, 0];

/// A DSA group of 2048 and 256 bits, from `openssl genpkey -genparam`. A group is public, and keys may share it.
const DSA_GROUP: &str = "
MIICLAKCAQEAl5vfuGyFlU35zabHCIhNLQN/1XnjNsU+3Wea6w0h98yJcM4NiS5J
RicEV8kvpO2adbXCvINriwAb2FPPouNpXwph8PBixYg2D1cYRh7ADnUXIzt/vOgZ
QbTyL/gGkjK3BS993qG8oP0Mz2/mOaZiIWlFNzhB16blOYzWj+cllikwWiZKn1eb
BXb0QbUKsnYZFYgJpRJWTC8NvenM6dSPzhuGo1JYZuMgYVcVOwE1Zodg92M4NsWN
MKnwN4Eeiop6J40Nx0MQGBYvPbcUyjOMlNI6PyWdTj3TZgIjJKKI0PyrUiTFj7Us
W8DDd02lpZIGZRK0pK2g/BS0uMtrUCuVRQIhAKG4tdGW7eEB0ALyksQTkoVF3bWY
JAYvTYGsn9/t+689AoIBADplrvlGOCU+DVA0CvPpmY9LIH6Qa01M56csg/DK8gyM
SMeGQiKbMFboDctceZ4vOcTRkO8ROp8c9VXvWRKNqqej2gJcrCcHfewkczB0VupT
NCscyzVzB3wtATlXp4OaeglphzrCgZi2K/QUqMZcWgANY0NVpzPmGqQ3GI9encDG
leAmwClzcwP8vwr+h/oc7iXA++xBgpgNqvrOWZLZ+qrVPVKKXMWl4vXviVeSmw8P
s5NUH8NlUFJt8sOxVS3dU1Bp3p0Fy2b5jyRmh58TwnhySK9hih8mlwLBt8sGPj3D
fuWqLEygfw3eEN57u2QWtn3s5hKl9eF6J9f06d4c6rM=";

pub(crate) enum PrivateKey {
    Rsa(Box<rsa::PrivateKey>),
    Ecdsa(p256::ecdsa::SigningKey),
    Ed25519(Box<ed25519_dalek::SigningKey>),
    /// It only pretends to sign: one RSA signature takes longer than most charts.
    Preview(&'static PreviewKey),
}

/// An RSA key that is no secret: its primes are the two just below a power of two.
pub(crate) struct PreviewKey {
    bits: usize,
    pem: String,
    public: Vec<u8>,
}

impl PrivateKey {
    pub(crate) fn new_rsa(bits: usize, random: &mut StdRng) -> Result<Self> {
        Ok(Self::Rsa(rsa::PrivateKey::new(random, bits).map_err(Error::new)?.into()))
    }

    /// The preview's key of 2048 or 4096 bits.
    pub(crate) fn preview_rsa(bits: usize, seed: u64) -> Result<Self> {
        static KEYS: [[OnceLock<Result<PreviewKey>>; 2]; 2] = [const { [const { OnceLock::new() }; 2] }; 2];
        let (keys, mut gaps) = if bits == 2048 { (&KEYS[0], [105u16, 179]) } else { (&KEYS[1], [1557, 2543]) };
        // The same two primes in the other order are written as another key.
        let order = (seed % 2) as usize;
        gaps.rotate_left(order);
        let key = &keys[order];
        let make = || {
            let [p, q] = gaps.map(|gap| (BigUint::from(1u8) << (bits / 2)) - gap);
            let [p, q] = [p, q].map(|prime| BoxedUint::from_be_slice_vartime(&prime.to_bytes_be()));
            let key = Self::Rsa(rsa::PrivateKey::from_p_q(p, q, 65537u32.into()).map_err(Error::new)?.into());
            Ok(PreviewKey { bits, pem: key.to_pem()?, public: key.public_key()? })
        };
        key.get_or_init(make).as_ref().map(Self::Preview).map_err(Error::clone)
    }

    /// The preview's key that `text` holds, if it holds one.
    pub(crate) fn preview_from_pem(text: &[u8], seed: u64) -> Option<Self> {
        let mut keys = [2048, 4096].into_iter().flat_map(|bits| Self::preview_rsa(bits, seed));
        keys.find(|key| matches!(key, Self::Preview(key) if key.pem.as_bytes() == text))
    }

    pub(crate) fn new_ecdsa(random: &mut StdRng) -> Self {
        loop {
            if let Ok(key) = p256::ecdsa::SigningKey::from_slice(&random.random::<[u8; 32]>()) {
                return Self::Ecdsa(key);
            }
        }
    }

    pub(crate) fn new_ed25519(random: &mut StdRng) -> Self {
        Self::Ed25519(ed25519_dalek::SigningKey::from_bytes(&random.random()).into())
    }

    pub(crate) fn from_pem(text: &[u8]) -> Result<Self> {
        let Some((label, content)) = der::from_pem(text) else { bail!("parsing private key: no PEM data in input") };
        let key = match label {
            "RSA PRIVATE KEY" => Self::read(RSA, &content),
            "EC PRIVATE KEY" => Self::read(EC, &content),
            "PRIVATE KEY" => der::find(&content, SEQUENCE)
                .and_then(|info| Self::read(der::find(der::find(info, SEQUENCE)?, OID)?, der::find(info, OCTETS)?)),
            _ => None,
        };
        key.ok_or_else(|| Error::new(format_args!("parsing private key: the {label} is no RSA, P-256 or Ed25519 key")))
    }

    fn read(algorithm: &[u8], key: &[u8]) -> Option<Self> {
        Some(match algorithm {
            RSA => Self::Rsa(rsa::PrivateKey::from_pkcs1_der(key).ok()?.into()),
            EC => Self::Ecdsa(p256::ecdsa::SigningKey::from_slice(der::find(der::find(key, SEQUENCE)?, OCTETS)?).ok()?),
            ED25519 => {
                Self::Ed25519(ed25519_dalek::SigningKey::from_bytes(der::find(key, OCTETS)?.try_into().ok()?).into())
            }
            _ => return None,
        })
    }

    /// In the form that Sprig chooses for each kind.
    pub(crate) fn to_pem(&self) -> Result<String> {
        Ok(match self {
            Self::Rsa(key) => der::to_pem("RSA PRIVATE KEY", key.to_pkcs1_der().map_err(Error::new)?.as_bytes()),
            Self::Preview(key) => key.pem.clone(),
            Self::Ecdsa(key) => {
                let (curve, public) =
                    (element(0xa0, &element(OID, P256)), element(0xa1, &der::bit_string(&self.public_key()?)));
                der::to_pem(
                    "EC PRIVATE KEY",
                    &sequence(&[&integer(&[1]), &element(OCTETS, &key.to_bytes()), &curve, &public]),
                )
            }
            Self::Ed25519(key) => {
                let seed = element(OCTETS, &element(OCTETS, key.as_bytes()));
                der::to_pem("PRIVATE KEY", &sequence(&[&integer(&[0]), &self.key_algorithm(), &seed]))
            }
        })
    }

    pub(super) fn public_key(&self) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Rsa(key) => key.as_public_key().to_pkcs1_der().map_err(Error::new)?.into_vec(),
            Self::Preview(key) => key.public.clone(),
            Self::Ecdsa(key) => key.verifying_key().to_sec1_point(false).as_bytes().to_vec(),
            Self::Ed25519(key) => key.verifying_key().as_bytes().to_vec(),
        })
    }

    pub(super) fn key_algorithm(&self) -> Vec<u8> {
        match self {
            Self::Rsa(_) | Self::Preview(_) => sequence(&[&element(OID, RSA), NULL]),
            Self::Ecdsa(_) => sequence(&[&element(OID, EC), &element(OID, P256)]),
            Self::Ed25519(_) => sequence(&[&element(OID, ED25519)]),
        }
    }

    pub(super) fn signature_algorithm(&self) -> Vec<u8> {
        match self {
            Self::Rsa(_) | Self::Preview(_) => sequence(&[&element(OID, RSA_WITH_SHA256), NULL]),
            Self::Ecdsa(_) => sequence(&[&element(OID, EC_WITH_SHA256)]),
            Self::Ed25519(_) => self.key_algorithm(),
        }
    }

    pub(super) fn sign(&self, message: &[u8]) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Rsa(key) => key.pkcs1v15_sign::<Sha256>(message).map_err(Error::new)?,
            Self::Preview(key) => Sha256::digest(message).repeat(key.bits / 256),
            Self::Ecdsa(key) => {
                let (r, s) = Signer::<p256::ecdsa::Signature>::sign(key, message).split_bytes();
                sequence(&[&integer(&r), &integer(&s)])
            }
            Self::Ed25519(key) => key.sign(message).to_bytes().to_vec(),
        })
    }
}

/// A DSA key as PEM. Nothing can be signed with it here, as in Sprig.
pub(crate) fn new_dsa_key(random: &mut StdRng) -> String {
    let group = decode_base64(DSA_GROUP.as_bytes()).unwrap_or_default();
    let group = der::find(&group, SEQUENCE).unwrap_or_default();
    let numbers: Vec<_> = der::elements(group).map(|(_, digits)| BigUint::from_bytes_be(digits)).collect();
    let [p, q, g] = &numbers[..] else { unreachable!("the group is three numbers") };
    let secret = BigUint::from_bytes_be(&random.random::<[u8; 48]>()) % (q - 1u8) + 1u8;
    let [public, secret] = [g.modpow(&secret, p), secret].map(|number| integer(&number.to_bytes_be()));
    der::to_pem("DSA PRIVATE KEY", &sequence(&[&element(INTEGER, &[0]), group, &public, &secret]))
}
