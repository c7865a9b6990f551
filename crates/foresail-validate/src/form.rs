//! The forms that text must have.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use foresail_kube::names;

/// A form, with the words that end "it must …".
#[derive(Clone, Copy)]
pub(crate) struct Form {
    pub(crate) fits: fn(&str) -> bool,
    pub(crate) rule: &'static str,
}

const fn form(fits: fn(&str) -> bool, rule: &'static str) -> Form {
    Form { fits, rule }
}

pub(crate) const DNS_LABEL: Form =
    form(names::is_dns_label, "be at most 63 lower-case letters, digits and `-`, with a letter or digit at each end");
pub(crate) const LETTER_LABEL: Form = form(
    |text| names::is_dns_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase()),
    "be at most 63 lower-case letters, digits and `-`, with a letter first and a letter or digit last",
);
pub(crate) const KIND: Form = form(
    |kind| (LETTER_LABEL.fits)(&kind.to_lowercase()),
    "be at most 63 letters, digits and `-`, with a letter first",
);
pub(crate) const SUBDOMAIN: Form = form(
    names::is_dns_subdomain,
    "be at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end",
);
pub(crate) const ANY_CASE_SUBDOMAIN: Form =
    form(|text| names::is_dns_subdomain(&text.to_lowercase()), "be a host name");
pub(crate) const WILDCARD_HOST: Form = form(
    |text| text.len() <= 253 && names::is_dns_subdomain(text.strip_prefix("*.").unwrap_or(text)),
    "be a host name in lower case, which may start with `*.`",
);
pub(crate) const LABEL_KEY: Form = form(
    names::is_label_key,
    "be at most 63 letters, digits, `-`, `_` and `.` with a letter or digit at each end, after an optional `domain/`",
);
pub(crate) const ANY_CASE_LABEL_KEY: Form = form(names::is_annotation_key, LABEL_KEY.rule);
pub(crate) const LABEL_VALUE: Form =
    form(names::is_label_value, "be at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end");
pub(crate) const DATA_KEY: Form = form(
    |text| {
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        is_plain && (1..=253).contains(&text.len()) && text != "." && !text.starts_with("..")
    },
    "be at most 253 letters, digits, `-`, `_` and `.`",
);
pub(crate) const PORT_NAME: Form = form(
    |text| {
        let has_letter = text.bytes().any(|byte| byte.is_ascii_lowercase());
        text.len() <= 15 && names::is_dns_label(text) && has_letter && !text.contains("--")
    },
    "be at most 15 lower-case letters, digits and single `-` between them, with at least one letter",
);
pub(crate) const PATH_SEGMENT: Form =
    form(|text| !text.contains(['/', '%']) && !matches!(text, "." | ".."), "hold no `/` or `%`");
pub(crate) const DOMAIN_PATH: Form = form(
    |text| {
        let is_path = |path: &str| {
            !path.is_empty()
                && path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+,;=:".contains(&byte))
        };
        text.split_once('/').is_some_and(|(domain, path)| names::is_dns_subdomain(domain) && is_path(path))
    },
    "be a domain and a path, such as `example.com/name`",
);
pub(crate) const NO_BACKSTEPS: Form = form(|text| !text.split('/').any(|step| step == ".."), "not go through `..`");
pub(crate) const INNER_PATH: Form =
    form(|text| !text.starts_with('/') && (NO_BACKSTEPS.fits)(text), "be a relative path without `..`");
pub(crate) const FILE_PATH: Form = form(|text| (INNER_PATH.fits)(text) && !text.starts_with(".."), INNER_PATH.rule);
pub(crate) const ABSOLUTE_PATH: Form = form(|text| text.starts_with('/'), "start with `/`");
pub(crate) const TRIMMED: Form = form(|text| text.trim() == text, "not start or end with a space");
pub(crate) const HEADER_NAME: Form =
    form(|text| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'), "be letters, digits and `-`");
pub(crate) const IP: Form = form(|text| ip(text).is_some(), "be an IP address");
pub(crate) const CIDR: Form = form(|text| cidr(text).is_some(), "be a range of addresses such as `10.0.0.0/8`");
pub(crate) const PERCENT: Form =
    form(|text| percent(text).is_some(), "be a whole number or a percentage such as `25%`");
pub(crate) const BASE64: Form = form(|text| base64(text).is_some(), "be base64");
pub(crate) const DATE_TIME: Form =
    form(|text| chrono::DateTime::parse_from_rfc3339(text).is_ok(), "be a time such as `2026-01-02T03:04:05Z`");

pub(crate) const DATE: Form =
    form(|text| chrono::NaiveDate::parse_from_str(text, "%F").is_ok(), "be a date such as `2026-01-02`");
pub(crate) const UUID: Form = form(
    |text| text.replace('-', "").len() == 32 && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit()),
    "be a UUID",
);

/// An address as the built-in kinds read it, where a part of an IPv4 address may start with zeros.
pub(crate) fn ip(text: &str) -> Option<IpAddr> {
    text.parse().ok().or_else(|| {
        let parts: Option<Vec<u8>> = text.split('.').map(|part| digits(part)?.try_into().ok()).collect();
        <[u8; 4]>::try_from(parts?).ok().map(IpAddr::from)
    })
}

pub(crate) fn cidr(text: &str) -> Option<(IpAddr, u32)> {
    let (address, bits) = text.split_once('/')?;
    let address = ip(address)?;
    let most = if address.is_ipv4() { 32 } else { 128 };
    Some((address, digits(bits)?.try_into().ok().filter(|bits| *bits <= most)?))
}

pub(crate) fn percent(text: &str) -> Option<i64> {
    digits(text.strip_suffix('%')?)
}

fn digits(text: &str) -> Option<i64> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

/// As Go decodes it: line breaks are passed over, and so are stray bits at the end.
pub(crate) fn base64(text: &str) -> Option<Vec<u8>> {
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(text.replace(['\r', '\n'], "")).ok()
}

/// By its form alone, since a quantity may be larger than any that can be compared, and may have no digits.
pub(crate) fn is_quantity(text: &str) -> bool {
    let text = text.trim();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let suffix = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_exponent = suffix.strip_prefix(['e', 'E']).is_some_and(|power| power.parse::<i64>().is_ok());
    !text.is_empty()
        && unsigned.matches('.').count() <= 1
        && (is_exponent || foresail_kube::Quantity::parse(&format!("1{suffix}")).is_some())
}
