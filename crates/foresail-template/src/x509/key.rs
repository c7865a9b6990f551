//! Private keys: making, reading and writing them, and signing with them.

use std::sync::OnceLock;

use der::asn1::{Any, BitString, OctetStringRef, Uint};
use der::oid::ObjectIdentifier;
use der::oid::db::rfc5912::{
    ECDSA_WITH_SHA_256, ID_EC_PUBLIC_KEY, RSA_ENCRYPTION, SECP_256_R_1, SHA_256_WITH_RSA_ENCRYPTION,
};
use der::oid::db::rfc8410::ID_ED_25519;
use der::{Decode, Encode};
use num_bigint::BigUint;
use p256::ecdsa::signature::Signer;
use pem::{EncodeConfig, LineEnding, Pem};
use pkcs8::{AlgorithmIdentifierRef, PrivateKeyInfoRef};
use rand::RngExt;
use rand::rngs::StdRng;
use rsa::BoxedUint;
use rsa::pkcs1::{DecodeRsaPrivateKey, EncodeRsaPrivateKey, EncodeRsaPublicKey};
use sha2::{Digest, Sha256};
use x509_cert::{AlgorithmIdentifier, SubjectPublicKeyInfo};

use crate::Error;
use crate::error::{Result, bail};

/// A DSA group of 2048 and 256 bits, from `openssl genpkey -genparam`. A group is public, and keys may share it.
const DSA_GROUP: &str = "-----BEGIN DSA PARAMETERS-----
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
fuWqLEygfw3eEN57u2QWtn3s5hKl9eF6J9f06d4c6rM=
-----END DSA PARAMETERS-----";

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
        let Ok(block) = pem::parse(text) else { bail!("parsing private key: no PEM data in input") };
        let label = block.tag();
        let key = match label {
            "RSA PRIVATE KEY" => Self::read(RSA_ENCRYPTION, block.contents()),
            "EC PRIVATE KEY" => Self::read(ID_EC_PUBLIC_KEY, block.contents()),
            "PRIVATE KEY" => PrivateKeyInfoRef::from_der(block.contents())
                .ok()
                .and_then(|info| Self::read(info.algorithm.oid, info.private_key.as_bytes())),
            _ => None,
        };
        key.ok_or_else(|| Error::new(format_args!("parsing private key: the {label} is no RSA, P-256 or Ed25519 key")))
    }

    fn read(algorithm: ObjectIdentifier, key: &[u8]) -> Option<Self> {
        Some(match algorithm {
            RSA_ENCRYPTION => Self::Rsa(rsa::PrivateKey::from_pkcs1_der(key).ok()?.into()),
            ID_EC_PUBLIC_KEY => Self::Ecdsa(p256::SecretKey::from_sec1_der(key).ok()?.into()),
            ID_ED_25519 => {
                let seed = <&OctetStringRef>::from_der(key).ok()?.as_bytes();
                Self::Ed25519(ed25519_dalek::SigningKey::from_bytes(seed.try_into().ok()?).into())
            }
            _ => return None,
        })
    }

    /// In the form that Sprig chooses for each kind.
    pub(crate) fn to_pem(&self) -> Result<String> {
        Ok(match self {
            Self::Rsa(key) => to_pem("RSA PRIVATE KEY", key.to_pkcs1_der().map_err(Error::new)?.as_bytes()),
            Self::Preview(key) => key.pem.clone(),
            Self::Ecdsa(key) => {
                to_pem("EC PRIVATE KEY", &p256::SecretKey::from(key).to_sec1_der().map_err(Error::new)?)
            }
            Self::Ed25519(key) => to_pem("PRIVATE KEY", &ed25519_key_info(key.as_bytes()).map_err(Error::new)?),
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

    pub(super) fn public_key_info(&self) -> Result<SubjectPublicKeyInfo> {
        let algorithm = match self {
            Self::Rsa(_) | Self::Preview(_) => {
                AlgorithmIdentifier { oid: RSA_ENCRYPTION, parameters: Some(Any::null()) }
            }
            Self::Ecdsa(_) => AlgorithmIdentifier { oid: ID_EC_PUBLIC_KEY, parameters: Some(SECP_256_R_1.into()) },
            Self::Ed25519(_) => AlgorithmIdentifier { oid: ID_ED_25519, parameters: None },
        };
        let subject_public_key = BitString::from_bytes(&self.public_key()?).map_err(Error::new)?;
        Ok(SubjectPublicKeyInfo { algorithm, subject_public_key })
    }

    pub(super) fn signature_algorithm(&self) -> AlgorithmIdentifier {
        let (oid, parameters) = match self {
            Self::Rsa(_) | Self::Preview(_) => (SHA_256_WITH_RSA_ENCRYPTION, Some(Any::null())),
            Self::Ecdsa(_) => (ECDSA_WITH_SHA_256, None),
            Self::Ed25519(_) => (ID_ED_25519, None),
        };
        AlgorithmIdentifier { oid, parameters }
    }

    pub(super) fn sign(&self, message: &[u8]) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Rsa(key) => key.pkcs1v15_sign::<Sha256>(message).map_err(Error::new)?,
            Self::Preview(key) => Sha256::digest(message).repeat(key.bits / 256),
            Self::Ecdsa(key) => Signer::<p256::ecdsa::Signature>::sign(key, message).to_der().as_bytes().to_vec(),
            Self::Ed25519(key) => key.sign(message).to_bytes().to_vec(),
        })
    }
}

/// As Go writes it, without the public key that ed25519-dalek would add.
fn ed25519_key_info(seed: &[u8]) -> der::Result<Vec<u8>> {
    let seed = OctetStringRef::new(seed)?.to_der()?;
    let algorithm = AlgorithmIdentifierRef { oid: ID_ED_25519, parameters: None };
    PrivateKeyInfoRef::new(algorithm, OctetStringRef::new(&seed)?).to_der()
}

/// A DSA key as PEM. Nothing can be signed with it here, as in Sprig.
pub(crate) fn new_dsa_key(random: &mut StdRng) -> Result<String> {
    let group = Vec::<Uint>::from_der(pem::parse(DSA_GROUP).map_err(Error::new)?.contents()).map_err(Error::new)?;
    let [p, q, g] = std::array::from_fn(|index| BigUint::from_bytes_be(group[index].as_bytes()));
    let secret = BigUint::from_bytes_be(&random.random::<[u8; 48]>()) % (&q - 1u8) + 1u8;
    let public = g.modpow(&secret, &p);
    let version = BigUint::ZERO;
    let numbers = [version, p, q, g, public, secret].into_iter().map(|number| Uint::new(&number.to_bytes_be()));
    let key = numbers.collect::<der::Result<Vec<_>>>().and_then(|numbers| numbers.to_der());
    Ok(to_pem("DSA PRIVATE KEY", &key.map_err(Error::new)?))
}

pub(super) fn to_pem(label: &str, der: &[u8]) -> String {
    pem::encode_config(&Pem::new(label, der), EncodeConfig::new().set_line_ending(LineEnding::LF))
}
