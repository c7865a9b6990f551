use std::borrow::Cow;

use crate::{Error, ErrorKind, Origin};

/// A file's text, as go-yaml finds it: UTF-8, or UTF-16 after a byte order mark. The mark is cut.
pub fn decode<'a>(bytes: &'a [u8], start: Option<&Origin>) -> Result<Cow<'a, str>, Error> {
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes, start).map(Cow::Owned),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes, start).map(Cow::Owned),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest).map(Cow::Borrowed).map_err(|error| {
            Error::after(ErrorKind::Encoding, start, &String::from_utf8_lossy(&rest[..error.valid_up_to()]))
        }),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16, start: Option<&Origin>) -> Result<String, Error> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| Error::after(ErrorKind::Encoding, start, &text))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(Error::after(ErrorKind::Encoding, start, &text)) }
}
