//! URLs as Go's `net/url` reads and writes them, which is not as browsers do.

use super::call::ok;
use super::{Call, Function, Param, function};
use crate::error::{Result, bail};
use crate::format::append;
use crate::{Error, Map, Str, Value};

// What each part may hold unescaped, besides letters, digits and `-_.~`.
const PATH: &[u8] = b"$&+,/:;=@";
const HOST: &[u8] = b"!$&'()*+,;=:[]<>\"";
const USER: &[u8] = b"$&+,;=";
const FRAGMENT: &[u8] = b"$&+,/:;=?@!()*";

pub(super) const FUNCTIONS: &[Function] = &[
    function("urlParse", &[Param::String], |c| {
        parse(&c.text(0)).map_err(|error| Error::new(format_args!("unable to parse url: {}", error.message())))
    }),
    function("urlJoin", &[Param::Map], join),
];

fn is_plain(byte: u8, allowed: &[u8]) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) || allowed.contains(&byte)
}

fn escape(text: &[u8], allowed: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for &byte in text {
        if is_plain(byte, allowed) { out.push(byte) } else { append!(&mut out, "%{byte:02X}") }
    }
    out
}

pub(super) fn escape_query(text: &[u8]) -> Vec<u8> {
    escape(text, b" ").into_iter().map(|byte| if byte == b' ' { b'+' } else { byte }).collect()
}

fn unescape(text: &str) -> Result<Vec<u8>> {
    let mut parts = text.split('%');
    let mut out = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let digits = part.get(..2).filter(|digits| !digits.starts_with('+'));
        let Some(byte) = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) else {
            bail!("invalid URL escape")
        };
        out.push(byte);
        out.extend_from_slice(&part.as_bytes()[2..]);
    }
    Ok(out)
}

fn parse(url: &str) -> Result<Value> {
    let (url, fragment) = url.split_once('#').unwrap_or((url, ""));
    if url.contains(|rune: char| rune.is_ascii_control()) {
        bail!("invalid control character in URL");
    }
    let is_scheme = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    };
    let (scheme, rest) = url.split_once(':').filter(|(name, _)| is_scheme(name)).unwrap_or(("", url));
    let (mut path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut opaque = "";
    let mut authority = "";
    if let Some(rest) = path.strip_prefix("//").filter(|rest| !scheme.is_empty() || !rest.starts_with('/')) {
        (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    } else if !path.starts_with('/') && !scheme.is_empty() {
        opaque = std::mem::take(&mut path);
    } else if path.split('/').next().is_some_and(|first| first.contains(':')) {
        bail!("first path segment in URL cannot contain colon");
    }
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let scheme = scheme.to_ascii_lowercase();
    ok(Map::from_iter([
        ("fragment", unescape(fragment)?),
        ("host", unescape(host)?),
        ("hostname", unescape(host_name(host, &scheme)?)?),
        ("opaque", opaque.into()),
        ("path", unescape(path)?),
        ("query", query.into()),
        ("scheme", scheme.into()),
        ("userinfo", user_info(user)?),
    ]))
}

/// Checks `host`, and gives it without its port and brackets.
fn host_name<'h>(host: &'h str, scheme: &str) -> Result<&'h str> {
    let (name, port) = match host.strip_prefix('[') {
        Some(rest) => {
            let Some((address, port)) = rest.rsplit_once(']') else { bail!("missing ']' in host") };
            if address.split("%25").next().is_none_or(|address| address.parse::<std::net::Ipv6Addr>().is_err()) {
                bail!("invalid IPv6 host");
            }
            (address, port)
        }
        None if host.contains('[') => bail!("invalid IP-literal"),
        // Other schemes may list several hosts, each with its port.
        None if matches!(scheme, "http" | "https") => host.split_at(host.find(':').unwrap_or(host.len())),
        None => host.split_at(host.rfind(':').unwrap_or(host.len())),
    };
    if !port.is_empty()
        && !port.strip_prefix(':').is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))
    {
        bail!("invalid port after host");
    }
    let escapes_ascii = name.split('%').skip(1).any(|escape| escape < "8" && !escape.starts_with("25"));
    if escapes_ascii || name.bytes().any(|byte| byte.is_ascii() && byte != b'%' && !is_plain(byte, HOST)) {
        bail!("invalid character in host name");
    }
    Ok(name)
}

/// `user:password`, escaped afresh.
fn user_info(text: &str) -> Result<Vec<u8>> {
    if !text.bytes().all(|byte| is_plain(byte, b":!$&'()*+,;=%@")) {
        bail!("invalid userinfo");
    }
    let parts = text.splitn(2, ':').map(|part| Ok(escape(&unescape(part)?, USER)));
    Ok(parts.collect::<Result<Vec<_>>>()?.join(&b':'))
}

fn join(call: &Call<'_>) -> Result<Value> {
    let part = |key| match call.map(0).get(key) {
        None => Ok(Str::from("")),
        Some(Value::String(text)) => Ok(text),
        Some(other) => bail!("unable to parse {key} key, must be of type string, but {} found", other.kind_name()),
    };
    let between = |before: &[u8], text: &[u8], after: &[u8]| {
        if text.is_empty() { Vec::new() } else { [before, text, after].concat() }
    };
    let scheme = part("scheme")?;
    let host = part("host")?;
    let path = part("path")?;
    let opaque = part("opaque")?;
    let user = user_info(&part("userinfo")?.lossy())?;
    let mut url = between(b"", &scheme, b":");
    if opaque.is_empty() {
        if !host.is_empty() || !user.is_empty() || !scheme.is_empty() && !path.is_empty() {
            url.extend([b"//".to_vec(), between(b"", &user, b"@"), escape(&host, HOST)].concat());
        }
        if !host.is_empty() && path.first().is_some_and(|&first| first != b'/') {
            url.push(b'/');
        }
        if url.is_empty() && path.iter().take_while(|&&byte| byte != b'/').any(|&byte| byte == b':') {
            url.extend_from_slice(b"./");
        }
        url.extend(if &path[..] == b"*" { path.to_vec() } else { escape(&path, PATH) });
    }
    url.extend(
        [
            opaque.to_vec(),
            between(b"?", &part("query")?, b""),
            between(b"#", &escape(&part("fragment")?, FRAGMENT), b""),
        ]
        .concat(),
    );
    ok(url)
}
