//! Random values, from the session's entropy.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::Param::{Int, String};
use super::call::ok;
use super::crypto::hex;
use super::{Call, Function, function};
use crate::Value;
use crate::error::{Result, bail};

pub(super) const FUNCTIONS: &[Function] = &[
    function("randAlphaNum", &[Int], |c| text(c, u8::is_ascii_alphanumeric)),
    function("randAlpha", &[Int], |c| text(c, u8::is_ascii_alphabetic)),
    function("randNumeric", &[Int], |c| text(c, u8::is_ascii_digit)),
    function("randAscii", &[Int], |c| text(c, |_| true)),
    function("randBytes", &[Int], |c| {
        c.budget().check_size(c.count(0)?)?;
        let mut bytes = vec![0; c.count(0)?];
        c.random()?.fill_bytes(&mut bytes);
        ok(BASE64_STANDARD.encode(bytes))
    }),
    function("randInt", &[Int, Int], |c| {
        if c.int(0) >= c.int(1) {
            bail!("the range is empty");
        }
        Ok(Value::int(c.random()?.random_range(c.int(0)..c.int(1))))
    }),
    function("shuffle", &[String], |c| {
        let mut runes: Vec<char> = c.text(0).chars().collect();
        runes.shuffle(&mut c.random()?);
        ok(std::string::String::from_iter(runes))
    }),
    function("uuidv4", &[], |c| {
        let mut bytes: [u8; 16] = c.random()?.random();
        bytes[6] = bytes[6] & 0x0f | 0x40;
        bytes[8] = bytes[8] & 0x3f | 0x80;
        ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&bytes[part])).join("-"))
    }),
];

fn text(call: &Call<'_>, is_allowed: fn(&u8) -> bool) -> Result<Value> {
    let count = call.count(0).unwrap_or(0);
    call.budget().check_size(count)?;
    call.budget().spend(count / 4)?;
    let alphabet = (b' '..=b'~').filter(is_allowed).collect::<Vec<_>>();
    let mut random = call.random()?;
    ok((0..count).map(|_| alphabet[random.random_range(..alphabet.len())]).collect::<Vec<_>>())
}
