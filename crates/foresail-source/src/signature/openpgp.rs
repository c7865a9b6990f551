//! Detached signatures of OpenPGP version 4 (RFC 9580), as `gpg` makes them for git. Only their framing is read here:
//! the mathematics is ring's. A whole library for OpenPGP would add a hundred crates.
//!
//! The keys come from a Secret that is trusted as a whole, so what a key's own signatures say of it is believed.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::digest;
use ring::signature::{self as scheme, RsaPublicKeyComponents, UnparsedPublicKey};

const SIGNATURE_PACKET: u8 = 2;
const KEY_PACKET: u8 = 6;
const SUBKEY_PACKET: u8 = 14;

const OF_BINARY_DOCUMENT: u8 = 0x00;
const KEY_REVOCATION: u8 = 0x20;
const SUBKEY_REVOCATION: u8 = 0x28;

const CREATION_TIME: u8 = 2;
const SIGNATURE_LIFETIME: u8 = 3;
const KEY_LIFETIME: u8 = 9;
const ISSUER: u8 = 16;
const KEY_FLAGS: u8 = 27;
const ISSUER_FINGERPRINT: u8 = 33;
const MAY_SIGN: u8 = 0x02;

const SHA256: u8 = 8;
const SHA384: u8 = 9;
const SHA512: u8 = 10;

const P256: &[u8] = &[0x2a, 0x86, 0x48, 0xce, 0x3d, 0x03, 0x01, 0x07];
const P384: &[u8] = &[0x2b, 0x81, 0x04, 0x00, 0x22];
const ED25519: &[u8] = &[0x2b, 0x06, 0x01, 0x04, 0x01, 0xda, 0x47, 0x0f, 0x01];

/// Whether a key of `keyring` that may sign, and is neither revoked nor expired, made `signature` of `message`.
pub(super) fn has_signed(keyring: &str, message: &[u8], signature: &str) -> bool {
    let now = jiff::Timestamp::now().as_second();
    let signature = without_armour(signature);
    let Some(signature) = packets(&signature)
        .first()
        .filter(|(tag, _)| *tag == SIGNATURE_PACKET)
        .and_then(|(_, body)| Signature::read(body))
    else {
        return false;
    };
    let has_expired = has_ended(signature.number(CREATION_TIME), signature.number(SIGNATURE_LIFETIME), now);
    let length = (signature.hashed.len() as u32).to_be_bytes();
    let signed = [message, signature.hashed, &[4, 0xff], &length].concat();
    signature.kind == OF_BINARY_DOCUMENT
        && !has_expired
        && signing_keys(&without_armour(keyring), now).iter().any(|key| verify(key, &signed, &signature) == Some(true))
}

/// The bytes of all blocks in `text`.
fn without_armour(text: &str) -> Vec<u8> {
    let block = |block: &str| {
        let lines = block.lines().skip(1).map(str::trim).take_while(|line| !line.starts_with(['=', '-']));
        STANDARD.decode(lines.filter(|line| !line.contains(':')).collect::<String>()).unwrap_or_default()
    };
    text.split("-----BEGIN PGP ").skip(1).flat_map(block).collect()
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn byte(&mut self) -> Option<u8> {
        Some(self.take(1)?[0])
    }

    fn number(&mut self, width: usize) -> Option<usize> {
        Some(self.take(width)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// Bytes after their count, which has this width.
    fn counted(&mut self, width: usize) -> Option<&'a [u8]> {
        let count = self.number(width)?;
        self.take(count)
    }

    /// Bytes after a count of varying width.
    fn sized(&mut self) -> Option<&'a [u8]> {
        let count = match usize::from(self.byte()?) {
            first @ ..192 => first,
            255 => self.number(4)?,
            first => ((first - 192) << 8) + self.number(1)? + 192,
        };
        self.take(count)
    }

    fn integer(&mut self) -> Option<&'a [u8]> {
        let bits = self.number(2)?;
        self.take(bits.div_ceil(8))
    }

    /// Two integers, each padded to `width`.
    fn pair(&mut self, width: usize) -> Option<Vec<u8>> {
        let mut padded =
            || self.integer().and_then(|integer| Some([&vec![0; width.checked_sub(integer.len())?], integer].concat()));
        Some([padded()?, padded()?].concat())
    }
}

/// Tags and bodies. There are none if any is malformed, lest a revocation be lost.
fn packets(bytes: &[u8]) -> Vec<(u8, &[u8])> {
    let mut reader = Reader(bytes);
    let mut next = || {
        let header = reader.byte()?;
        Some(match header >> 6 {
            0b11 => reader.sized().map(|body| (header & 0x3f, body)),
            0b10 if header & 3 != 3 => reader.counted(1 << (header & 3)).map(|body| (header >> 2 & 0x0f, body)),
            _ => None,
        })
    };
    std::iter::from_fn(&mut next).collect::<Option<_>>().unwrap_or_default()
}

struct Signature<'a> {
    kind: u8,
    algorithm: u8,
    hash: u8,
    /// Its own start, which it covers too.
    hashed: &'a [u8],
    subpackets: Vec<(u8, &'a [u8])>,
    /// Those that anyone could have added.
    hints: Vec<(u8, &'a [u8])>,
    value: &'a [u8],
}

impl<'a> Signature<'a> {
    fn read(body: &'a [u8]) -> Option<Self> {
        let subpackets = |bytes| {
            let mut reader = Reader(bytes);
            std::iter::from_fn(|| reader.sized()?.split_first()).map(|(kind, content)| (kind & 0x7f, content)).collect()
        };
        let mut reader = Reader(body);
        let &[4, kind, algorithm, hash] = reader.take(4)? else { return None };
        let covered = reader.counted(2)?;
        let hints = subpackets(reader.counted(2)?);
        reader.take(2)?;
        Some(Self {
            kind,
            algorithm,
            hash,
            hashed: &body[..6 + covered.len()],
            subpackets: subpackets(covered),
            hints,
            value: reader.0,
        })
    }

    fn field(&self, kind: u8) -> Option<&'a [u8]> {
        self.subpackets.iter().rfind(|(own, _)| *own == kind).map(|(_, content)| *content)
    }

    fn number(&self, kind: u8) -> Option<usize> {
        Reader(self.field(kind)?).number(4)
    }

    /// Whether it says that it is by the key with this body.
    fn is_by(&self, key: &[u8]) -> bool {
        let length = (key.len() as u16).to_be_bytes();
        let fingerprint = digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, &[&[0x99][..], &length, key].concat());
        let mut all = self.subpackets.iter().chain(&self.hints);
        all.any(|(kind, content)| {
            matches!(*kind, ISSUER | ISSUER_FINGERPRINT) && content.ends_with(&fingerprint.as_ref()[12..])
        })
    }
}

/// A lifetime of 0 has no end.
fn has_ended(start: Option<usize>, lifetime: Option<usize>, now: i64) -> bool {
    lifetime.is_some_and(|lifetime| lifetime > 0 && start.unwrap_or(0) as i64 + (lifetime as i64) < now)
}

/// The bodies of the keys and subkeys that may sign at this time.
fn signing_keys(keyring: &[u8], now: i64) -> Vec<&[u8]> {
    let mut keys = Vec::new();
    for certificate in packets(keyring).chunk_by(|_, (tag, _)| *tag != KEY_PACKET) {
        let [(KEY_PACKET, primary), ..] = certificate else { continue };
        for (index, part) in certificate.chunk_by(|_, (tag, _)| *tag != SUBKEY_PACKET).enumerate() {
            let key = part[0].1;
            let all =
                part.iter().filter(|(tag, _)| *tag == SIGNATURE_PACKET).filter_map(|(_, body)| Signature::read(body));
            let all: Vec<Signature> = all.collect();
            let is_revoked = all.iter().any(|signature| matches!(signature.kind, KEY_REVOCATION | SUBKEY_REVOCATION));
            // The newest certification of a user's name, or binding of a subkey, says what holds.
            let own =
                all.iter().filter(|signature| matches!(signature.kind, 0x10..=0x13 | 0x18) && signature.is_by(primary));
            let newest = own.max_by_key(|signature| signature.number(CREATION_TIME));
            let created = key.get(1..).and_then(|rest| Reader(rest).number(4));
            match newest.filter(|newest| !is_revoked && !has_ended(created, newest.number(KEY_LIFETIME), now)) {
                // Subkeys fall with their primary key.
                None if index == 0 => break,
                Some(newest)
                    if newest
                        .field(KEY_FLAGS)
                        .is_none_or(|flags| flags.first().is_some_and(|flags| flags & MAY_SIGN != 0)) =>
                {
                    keys.push(key);
                }
                _ => {}
            }
        }
    }
    keys
}

/// None for a key or a hash of another kind.
fn verify(key: &[u8], signed: &[u8], signature: &Signature) -> Option<bool> {
    let mut key = Reader(key);
    let &[4, _, _, _, _, algorithm] = key.take(6)? else { return None };
    let mut value = Reader(signature.value);
    let (hash, rsa) = match signature.hash {
        SHA256 => (&digest::SHA256, &scheme::RSA_PKCS1_2048_8192_SHA256),
        SHA384 => (&digest::SHA384, &scheme::RSA_PKCS1_2048_8192_SHA384),
        SHA512 => (&digest::SHA512, &scheme::RSA_PKCS1_2048_8192_SHA512),
        _ => return None,
    };
    let outcome = match Some(algorithm).filter(|algorithm| *algorithm == signature.algorithm)? {
        // RSA
        1 | 3 => {
            let key = RsaPublicKeyComponents { n: key.integer()?, e: key.integer()? };
            let value = value.integer()?;
            key.verify(rsa, signed, &[&vec![0; key.n.len().checked_sub(value.len())?], value].concat())
        }
        // ECDSA
        19 => {
            let (curve, width) = match (key.counted(1)?, signature.hash) {
                (P256, SHA256) => (&scheme::ECDSA_P256_SHA256_FIXED, 32),
                (P384, SHA384) => (&scheme::ECDSA_P384_SHA384_FIXED, 48),
                _ => return None,
            };
            UnparsedPublicKey::new(curve, key.integer()?).verify(signed, &value.pair(width)?)
        }
        // EdDSA, which signs the hash.
        22 if key.counted(1)? == ED25519 => {
            let point = key.integer()?.strip_prefix(&[0x40])?;
            UnparsedPublicKey::new(&scheme::ED25519, point)
                .verify(digest::digest(hash, signed).as_ref(), &value.pair(32)?)
        }
        _ => return None,
    };
    Some(outcome.is_ok())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const KEY: &str = "mDMEazTSDhYJKwYBBAHaRw8BAQdADHKNmYK31a2UQnmFzEB91FdFmnz0INNV7lyRUZWCek60BHRlc3SIkAQTFggAOBYhBICL\
        ao40/HvxN+tLW56nY6+yeTkHBQJrNNIOAhsDBQsJCAcCBhUKCQgLAgQWAgMBAh4BAheAAAoJEJ6nY6+yeTkH22EBAPrJigl4\
        VZUN6zoZ2znww7uAX3JL94rYko1AgpBtXfY6AQCd1BIGtIXCoJ11vWHpSnA3LfwDzldFHGLzdRC6Ni9wDw==";
    const SIGNATURE: &str = "iHUEABYIAB0WIQSAi2qONPx78TfrS1uep2Ovsnk5BwUCazTSDgAKCRCep2Ovsnk5B9cdAPoDrkTZ2sn1XPXqfuK2ctlY+vlb\
        fTrmNMmMTNKEc/E2zwEA/EeIwu++WLCThGcLrk1tRU/aosa2MMCQ+WxU8gpedQE=";

    fn armoured(encoded: &str, damage: Option<(prop::sample::Index, u8)>) -> String {
        let mut bytes = STANDARD.decode(encoded).unwrap();
        if let Some((place, flipped)) = damage {
            *place.get_mut(&mut bytes) ^= flipped;
        }
        format!(
            "-----BEGIN PGP MESSAGE-----\r\nComment: a\r\n\r\n{}\r\n-----END PGP MESSAGE-----",
            STANDARD.encode(bytes)
        )
    }

    #[test]
    fn a_signature_of_gpg_holds_for_its_message() {
        assert!(has_signed(&armoured(KEY, None), b"signed", &armoured(SIGNATURE, None)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_damage_makes_it_hold_for_another(in_key: Option<(prop::sample::Index, u8)>, in_signature: Option<(prop::sample::Index, u8)>) {
            prop_assert!(!has_signed(&armoured(KEY, in_key), b"forged", &armoured(SIGNATURE, in_signature)));
        }
    }
}
