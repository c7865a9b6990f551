//! Private keys and certificates.

use std::net::IpAddr;

use super::Param::{Certificate, Int, List, String};
use super::call::ok;
use super::crypto::STEPS_OF_SLOW_WORK;
use super::encoding::decode_base64;
use super::{Call, Function, function};
use crate::error::{Result, bail};
use crate::value::Shape;
use crate::x509::{self, Issuer, PrivateKey, Request};
use crate::{Error, Str, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    function("genPrivateKey", &[String], |c| {
        c.budget().spend(STEPS_OF_SLOW_WORK)?;
        ok(match &*c.text(0) {
            "" | "rsa" => rsa_key(c, 4096)?.to_pem()?,
            "dsa" => x509::new_dsa_key(&mut c.random()?)?,
            "ecdsa" => PrivateKey::new_ecdsa(&mut c.random()?).to_pem()?,
            "ed25519" => PrivateKey::new_ed25519(&mut c.random()?).to_pem()?,
            other => format!("Unknown type {other}"),
        })
    }),
    function("genCA", &[String, Int], |c| authority(c, &rsa_key(c, 2048)?)),
    function("genCAWithKey", &[String, Int, String], |c| authority(c, &read_key(c, c.string(2))?)),
    function("genSelfSignedCert", &[String, List, List, Int], |c| leaf(c, &rsa_key(c, 2048)?, None)),
    function("genSelfSignedCertWithKey", &[String, List, List, Int, String], |c| {
        leaf(c, &read_key(c, c.string(4))?, None)
    }),
    function("genSignedCert", &[String, List, List, Int, Certificate], |c| {
        leaf(c, &rsa_key(c, 2048)?, Some(&issuer(c)?))
    }),
    function("genSignedCertWithKey", &[String, List, List, Int, Certificate, String], |c| {
        leaf(c, &read_key(c, c.string(5))?, Some(&issuer(c)?))
    }),
    function("buildCustomCert", &[String, String], |c| {
        let certificate = decode_base64(c.string(0))?;
        let key = decode_base64(c.string(1))?;
        x509::check_pair(&certificate, &key)?;
        Ok(Value::certificate(certificate.into(), key.into()))
    }),
];

fn rsa_key(call: &Call<'_>, bits: usize) -> Result<PrivateKey> {
    call.context.note_use_of_entropy();
    match call.context.seed() {
        Some(seed) => PrivateKey::preview_rsa(bits, seed),
        None => PrivateKey::new_rsa(bits, &mut call.random()?),
    }
}

fn read_key(call: &Call<'_>, pem: &[u8]) -> Result<PrivateKey> {
    let preview = call.context.seed().and_then(|seed| PrivateKey::preview_from_pem(pem, seed));
    preview.map_or_else(|| PrivateKey::from_pem(pem), Ok)
}

fn issuer(call: &Call<'_>) -> Result<Issuer> {
    let part = |name| match call.any(4).shape() {
        Some(Shape::Struct(fields)) if let Some(Value::String(text)) = fields.get(name) => text.clone(),
        _ => Str::from(""),
    };
    Issuer::new(&part("Cert"), read_key(call, &part("Key"))?)
}

fn authority(call: &Call<'_>, key: &PrivateKey) -> Result<Value> {
    issue(call, Request { is_authority: true, ..request(call, call.int(1))? }, key, None)
}

fn leaf(call: &Call<'_>, key: &PrivateKey, issuer: Option<&Issuer>) -> Result<Value> {
    let strings = |index| -> Result<Vec<_>> {
        let text = |item: &Value| match item {
            Value::String(text) => Ok(text.to_text()),
            _ => bail!("an address or a name is {}, not a string", item.type_name()),
        };
        call.list(index)?.items().iter().map(text).collect()
    };
    let address = |text: &foresail_yaml::Text| {
        text.parse::<IpAddr>().map_err(|_| Error::new(format_args!("error parsing ip: {text}")))
    };
    let addresses = strings(1)?.iter().map(address).collect::<Result<_>>()?;
    issue(call, Request { addresses, names: strings(2)?, ..request(call, call.int(3))? }, key, issuer)
}

fn request(call: &Call<'_>, days: i64) -> Result<Request> {
    let now = call.context.now();
    Ok(Request {
        common_name: call.string(0).to_text(),
        addresses: Vec::new(),
        names: Vec::new(),
        serial: rand::RngExt::random(&mut call.random()?),
        not_after: now.add(days.wrapping_mul(24 * crate::time::HOUR)),
        not_before: now,
        is_authority: false,
    })
}

fn issue(call: &Call<'_>, request: Request, key: &PrivateKey, issuer: Option<&Issuer>) -> Result<Value> {
    call.budget().spend(STEPS_OF_SLOW_WORK)?;
    Ok(Value::certificate(request.sign(key, issuer)?.into(), key.to_pem()?.into()))
}
