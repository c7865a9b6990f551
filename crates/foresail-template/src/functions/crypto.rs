//! Hashes, passwords and AES.

use aes::Aes256;
use aes::cipher::block_padding::{NoPadding, Pkcs7};
use aes::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use hmac::{Hmac, KeyInit, Mac};
use rand::RngExt;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::call::ok;
use super::encoding::decode_base64;
use super::{Call, Function, Param, function};
use crate::error::{Result, bail};
use crate::{Error, Value};

const TEXT: Param = Param::String;

/// What a slow hash or a new key counts as, so that a loop over them ends too.
pub(super) const STEPS_OF_SLOW_WORK: usize = 50_000;

pub(super) const FUNCTIONS: &[Function] = &[
    function("sha1sum", &[TEXT], |c| ok(hex(&Sha1::digest(&c.string(0)[..])))),
    function("sha256sum", &[TEXT], |c| ok(hex(&Sha256::digest(&c.string(0)[..])))),
    function("sha512sum", &[TEXT], |c| ok(hex(&Sha512::digest(&c.string(0)[..])))),
    function("adler32sum", &[TEXT], |c| ok(adler32(c.string(0)).to_string())),
    function("bcrypt", &[TEXT], |c| ok(bcrypt(c, c.string(0))?)),
    function("htpasswd", &[TEXT, TEXT], |c| match c.text(0) {
        user if user.contains(':') => ok(format!("invalid username: {user}")),
        user => ok(format!("{user}:{}", bcrypt(c, c.string(1))?)),
    }),
    function("derivePassword", &[Param::Uint32, TEXT, TEXT, TEXT, TEXT], derive_password),
    function("encryptAES", &[TEXT, TEXT], encrypt),
    function("decryptAES", &[TEXT, TEXT], decrypt),
];

pub(super) fn hex(bytes: &[u8]) -> String {
    let digit = |value: u8| char::from(b"0123456789abcdef"[usize::from(value)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

fn adler32(bytes: &[u8]) -> u32 {
    const MODULUS: u32 = 65521;
    let (low, high) = bytes.iter().fold((1, 0), |(low, high), &byte| {
        let low = (low + u32::from(byte)) % MODULUS;
        (low, (high + low) % MODULUS)
    });
    high << 16 | low
}

fn bcrypt(call: &Call<'_>, password: &[u8]) -> Result<String> {
    if password.len() > 72 {
        return Ok("failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes".into());
    }
    call.budget().spend(STEPS_OF_SLOW_WORK)?;
    let cost = if call.context.seed().is_some() { 4 } else { 10 };
    let hash = bcrypt::hash_with_salt(password, cost, call.random()?.random()).map_err(Error::new)?;
    Ok(hash.format_for_version(bcrypt::Version::TwoA))
}

/// The shapes of the Master Password algorithm's results. Each letter names a class of characters.
fn password_shapes(kind: &str) -> Option<Vec<String>> {
    let listed = |shapes: &[&str]| shapes.iter().map(|&shape| shape.to_owned()).collect();
    Some(match kind {
        "maximum" => listed(&["anoxxxxxxxxxxxxxxxxx", "axxxxxxxxxxxxxxxxxno"]),
        "medium" => listed(&["CvcnoCvc", "CvcCvcno"]),
        "short" => listed(&["Cvcn"]),
        "basic" => listed(&["aaanaaan", "aannaaan", "aaannaaa"]),
        "pin" => listed(&["nnnn"]),
        // Three syllables, with a digit and a symbol after one of them.
        "long" => ["vvv", "cvv", "vcv", "vvc", "ccv", "vcc", "cvc"]
            .iter()
            .flat_map(|ends| (0..3).map(move |marked| (ends, marked)))
            .map(|(ends, marked)| {
                let syllable = |(index, end)| format!("Cvc{end}{}", if index == marked { "no" } else { "" });
                ends.chars().enumerate().map(syllable).collect()
            })
            .collect(),
        _ => return None,
    })
}

fn password_class(letter: char) -> &'static [u8] {
    const ALL: &[u8] = b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()";
    match letter {
        'v' => &ALL[5..10],
        'C' => &ALL[10..31],
        'c' => &ALL[31..52],
        'a' => &ALL[..52],
        'n' => &ALL[52..62],
        'o' => b"@&%?,=[]_:-+*$#!'^~;()/.",
        _ => ALL,
    }
}

fn derive_password(call: &Call<'_>) -> Result<Value> {
    let Some(shapes) = password_shapes(&call.text(1)) else {
        return ok(format!("cannot find password template {}", call.text(1)));
    };
    call.budget().spend(10 * STEPS_OF_SLOW_WORK)?;
    let scoped = |name: &[u8]| [b"com.lyndir.masterpassword", &(name.len() as u32).to_be_bytes()[..], name].concat();
    let mut key = [0; 64];
    let params = scrypt::Params::new(15, 8, 2).map_err(Error::new)?;
    scrypt::scrypt(call.string(2), &scoped(call.string(3)), &params, &mut key).map_err(Error::new)?;
    let mac = Hmac::<Sha256>::new_from_slice(&key).map_err(Error::new)?;
    let seed = mac
        .chain_update(scoped(call.string(4)))
        .chain_update((call.int(0) as u32).to_be_bytes())
        .finalize()
        .into_bytes();
    let shape = &shapes[usize::from(seed[0]) % shapes.len()];
    let classes = shape.chars().map(password_class);
    ok(classes.zip(&seed[1..]).map(|(class, &byte)| class[usize::from(byte) % class.len()]).collect::<Vec<_>>())
}

/// The password itself is the key, cut or filled with zeros.
fn aes_key(password: &[u8]) -> [u8; 32] {
    std::array::from_fn(|index| password.get(index).copied().unwrap_or(0))
}

fn encrypt(call: &Call<'_>) -> Result<Value> {
    if call.string(1).is_empty() {
        return ok("");
    }
    let iv: [u8; 16] = call.random()?.random();
    let cipher = cbc::Encryptor::<Aes256>::new(&aes_key(call.string(0)).into(), &iv.into());
    ok(BASE64_STANDARD.encode([&iv[..], &cipher.encrypt_padded_vec::<Pkcs7>(call.string(1))].concat()))
}

fn decrypt(call: &Call<'_>) -> Result<Value> {
    if call.string(1).is_empty() {
        return ok("");
    }
    let data = decode_base64(call.string(1))?;
    let plain = data.split_first_chunk::<16>().and_then(|(iv, blocks)| {
        let cipher = cbc::Decryptor::<Aes256>::new(&aes_key(call.string(0)).into(), &(*iv).into());
        let mut plain = cipher.decrypt_padded_vec::<NoPadding>(blocks).ok()?;
        // Sprig trusts the last byte, and doesn't check the rest of the padding.
        plain.truncate(plain.len().checked_sub((*plain.last()?).into())?);
        Some(plain)
    });
    let Some(plain) = plain else { bail!("the text was not encrypted with this password") };
    ok(plain)
}
