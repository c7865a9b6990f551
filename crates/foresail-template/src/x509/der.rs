//! The little of DER and PEM that keys and certificates need.

use base64::prelude::{BASE64_STANDARD, Engine as _};

use crate::functions::encoding::decode_base64;

pub(super) const INTEGER: u8 = 0x02;
pub(super) const OCTETS: u8 = 0x04;
pub(super) const OID: u8 = 0x06;
pub(super) const SEQUENCE: u8 = 0x30;
pub(super) const TRUE: &[u8] = &[0x01, 1, 0xff];

pub(super) fn element(tag: u8, content: &[u8]) -> Vec<u8> {
    let length = content.len().to_be_bytes();
    let length = &length[length.iter().take_while(|&&byte| byte == 0).count()..];
    let header =
        if content.len() < 0x80 { vec![content.len() as u8] } else { [&[0x80 | length.len() as u8], length].concat() };
    [&[tag], &header[..], content].concat()
}

pub(super) fn sequence(parts: &[&[u8]]) -> Vec<u8> {
    element(SEQUENCE, &parts.concat())
}

/// A non-negative integer from its bytes, high one first.
pub(super) fn integer(bytes: &[u8]) -> Vec<u8> {
    let digits = &bytes[bytes.iter().take_while(|&&byte| byte == 0).count()..];
    let sign: &[u8] = if digits.first().is_none_or(|&first| first >= 0x80) { &[0] } else { &[] };
    element(INTEGER, &[sign, digits].concat())
}

pub(super) fn bit_string(bytes: &[u8]) -> Vec<u8> {
    element(0x03, &[&[0], bytes].concat())
}

/// The tags and contents of the elements that follow each other in `bytes`, as far as they are well formed.
pub(super) fn elements(mut bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (&[tag, first], rest) = bytes.split_first_chunk()?;
        let (length, rest) = match first {
            ..=0x7f => (first.into(), rest),
            0x81..=0x83 => {
                let (digits, rest) = rest.split_at_checked(usize::from(first - 0x80))?;
                (digits.iter().fold(0, |length, &byte| length << 8 | usize::from(byte)), rest)
            }
            _ => return None,
        };
        let content;
        (content, bytes) = rest.split_at_checked(length)?;
        Some((tag, content))
    })
}

/// The content of the first element in `bytes` that has this tag.
pub(super) fn find(bytes: &[u8], tag: u8) -> Option<&[u8]> {
    elements(bytes).find(|(found, _)| *found == tag).map(|(_, content)| content)
}

pub(super) fn to_pem(label: &str, der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}

/// The label and content of the first block.
pub(super) fn from_pem(text: &[u8]) -> Option<(&str, Vec<u8>)> {
    let (label, rest) = std::str::from_utf8(text).ok()?.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let (body, _) = rest.split_once(&format!("-----END {label}-----"))?;
    Some((label, decode_base64(body.replace([' ', '\t'], "").as_bytes()).ok()?))
}
