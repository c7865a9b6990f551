//! Base 64 and base 32. A decoder's result is Go's error message if the text is malformed.

use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::Param::String;
use super::call::ok;
use super::{Function, function};
use crate::Error;
use crate::error::Result;

const BASE32: &[u8; 32] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

pub(super) const FUNCTIONS: &[Function] = &[
    function("b64enc", &[String], |c| ok(BASE64_STANDARD.encode(&c.string(0)[..]))),
    function("b64dec", &[String], |c| decode_base64(c.string(0)).map_or_else(|error| ok(error.message()), ok)),
    function("b32enc", &[String], |c| ok(encode_base32(c.string(0)))),
    function("b32dec", &[String], |c| decode_base32(c.string(0)).map_or_else(|error| ok(error.message()), ok)),
];

/// Regroups digits of `width` bits into bytes, and drops what is left over.
fn to_bytes(digits: &[u8], width: u32) -> Vec<u8> {
    let mut held = 0u32;
    let mut count = 0;
    let byte = |&digit: &u8| {
        held = held << width | u32::from(digit);
        count += width;
        count = count.checked_sub(8)?;
        Some((held >> count) as u8)
    };
    digits.iter().filter_map(byte).collect()
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Padding is required, line ends are passed over.
pub(super) fn decode_base64(text: &[u8]) -> Result<Vec<u8>> {
    let illegal = |at: usize| Err(Error::new(format_args!("illegal base64 data at input byte {at}")));
    let mut rest = text.iter().copied().enumerate().filter(|&(_, byte)| !is_line_end(byte));
    let mut digits = Vec::with_capacity(text.len());
    while let Some((at, byte)) = rest.next() {
        digits.push(match byte {
            b'A'..=b'Z' => byte - b'A',
            b'a'..=b'z' => byte - b'a' + 26,
            b'0'..=b'9' => byte - b'0' + 52,
            b'+' => 62,
            b'/' => 63,
            b'=' if digits.len() % 4 >= 2 => {
                if digits.len() % 4 == 2 {
                    match rest.next() {
                        Some((_, b'=')) => {}
                        Some((at, _)) => return illegal(at - 1),
                        None => return illegal(text.len()),
                    }
                }
                return rest.next().map_or_else(|| Ok(to_bytes(&digits, 6)), |(at, _)| illegal(at));
            }
            _ => return illegal(at),
        });
    }
    if digits.len() % 4 == 0 { Ok(to_bytes(&digits, 6)) } else { illegal(text.len() - digits.len() % 4) }
}

fn encode_base32(bytes: &[u8]) -> Vec<u8> {
    let group = |chunk: &[u8]| {
        let bits = chunk.iter().fold(0u64, |bits, &byte| bits << 8 | u64::from(byte)) << (8 * (5 - chunk.len()));
        let used = (8 * chunk.len()).div_ceil(5);
        (0..8).map(move |at| if at < used { BASE32[(bits >> (35 - 5 * at)) as usize % 32] } else { b'=' })
    };
    bytes.chunks(5).flat_map(group).collect()
}

fn decode_base32(text: &[u8]) -> Result<Vec<u8>> {
    let illegal = |at: usize| Err(Error::new(format_args!("illegal base32 data at input byte {at}")));
    let text: Vec<u8> = text.iter().copied().filter(|&byte| !is_line_end(byte)).collect();
    let digits: Vec<u8> =
        text.iter().map_while(|byte| BASE32.iter().position(|digit| digit == byte).map(|at| at as u8)).collect();
    let at = digits.len();
    let in_group = digits.len() % 8;
    match &text[at..] {
        [] if in_group == 0 => {}
        [] => return illegal(at - in_group),
        padding @ [b'=', ..] if in_group >= 2 && padding.len() <= 8 => {
            let Some(padding) = padding.get(..8 - in_group) else { return illegal(text.len()) };
            if let Some(stray) = padding.iter().position(|&byte| byte != b'=') {
                return illegal(at + stray - 1);
            }
            if matches!(in_group, 3 | 6) {
                return illegal(at);
            }
        }
        _ => return illegal(at),
    }
    Ok(to_bytes(&digits, 5))
}
