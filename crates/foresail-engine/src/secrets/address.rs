//! The credentials inside addresses, wherever in a text those stand.

use std::ops::Range;

use foresail_yaml::MASK;

/// How the names of query parameters end that carry a credential.
const SECRET_PARAMETERS: [&str; 7] = ["token", "password", "secret", "signature", "sig", "apikey", "api_key"];

/// `text` with the credentials of its addresses masked; none if it has none.
pub(super) fn mask_credentials(text: &str) -> Option<String> {
    // Nearly every text of a cluster comes here, and a search for one byte needs no setting up.
    memchr::memchr(b':', text.as_bytes())?;
    let mut masked = String::new();
    let mut copied = 0;
    let mut scanned = 0;
    for (at, separator) in text.match_indices("://") {
        let start = at + separator.len();
        let rest = &text[start..];
        // An address inside another's query is looked at too, but each byte at most twice.
        let length = if start < scanned { rest.find(['/', '&', ' ', '\n']) } else { rest.find(ends_address) };
        let address = &rest[..length.unwrap_or(rest.len())];
        scanned = scanned.max(start + address.len());
        for part in password(&text[..at], address).into_iter().chain(parameters(address)) {
            if start + part.start >= copied && !is_reference(&address[part.clone()]) {
                masked.extend([&text[copied..start + part.start], MASK]);
                copied = start + part.end;
            }
        }
    }
    (copied > 0).then(|| masked + &text[copied..])
}

fn ends_address(character: char) -> bool {
    character.is_whitespace() || matches!(character, '"' | '\'' | '`')
}

/// Whether it is empty, or only says where the credential comes from: `$(PASSWORD)`, `{{`, `<password>`.
fn is_reference(part: &str) -> bool {
    let is_variable = part.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['(', '{']) || name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    });
    part.is_empty()
        || part == MASK
        || is_variable
        || part.starts_with("{{")
        || (part.starts_with('<') && part.ends_with('>'))
}

/// A password may hold a `/` or an `@` that was never escaped, so it reaches to the last `@` that it can.
fn password(before: &str, address: &str) -> Option<Range<usize>> {
    let end = address.rmatch_indices('@').map(|(at, _)| at).find(|&at| !address[at..].starts_with("@sha256:"))?;
    let user_info = &address[..end];
    let authority = user_info.split(['/', '?', '#']).next().unwrap_or_default();
    let is_in_path = authority.len() < user_info.len();
    if let Some(own) = authority.rfind('@').filter(|_| is_in_path) {
        return password(before, &address[..=own]);
    }
    match authority.split_once(':') {
        Some((host, port)) if is_in_path && (host.starts_with('[') || is_port(port)) => None,
        Some((user, _)) => Some(user.len() + 1..end),
        // Over HTTP, a name alone is a token.
        None if !is_in_path && (before.ends_with("http") || before.ends_with("https")) => Some(0..end),
        None => None,
    }
}

fn is_port(text: &str) -> bool {
    text.parse::<u16>().is_ok() || text.starts_with('$')
}

fn parameters(address: &str) -> Vec<Range<usize>> {
    let Some(query) = address.find('?') else { return Vec::new() };
    let mut values = Vec::new();
    let mut start = query + 1;
    for parameter in address[start..].split('&') {
        if let Some((name, _)) = parameter.split_once('=')
            && SECRET_PARAMETERS.iter().any(|ending| name.to_ascii_lowercase().ends_with(ending))
        {
            values.push(start + name.len() + 1..start + parameter.len());
        }
        start += parameter.len() + 1;
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go() {
        for (text, shown) in [
            ("https://bob:hunter2@host/a", "https://bob:***@host/a"),
            ("at `oci://bob:hun/t@er2@host/a`: no", "at `oci://bob:***@host/a`: no"),
            ("redis://:hunter2@a:6379 redis://:other@b", "redis://:***@a:6379 redis://:***@b"),
            ("https://hunter2@host/a@b", "https://***@host/a@b"),
            ("oci://bob:hunter2@host/a@sha256:00", "oci://bob:***@host/a@sha256:00"),
            ("https://host/a?ref=main&private_token=hunter2&b=c", "https://host/a?ref=main&private_token=***&b=c"),
        ] {
            assert_eq!(mask_credentials(text).as_deref(), Some(shown));
        }
    }

    #[test]
    fn other_addresses_stay() {
        for text in [
            "ssh://git@host/a.git",
            "ssh://git@host:22/a@b",
            "https://host:8443/@scope/package",
            "https://host/people?mail=a@b",
            "docker://alpine:3@sha256:00",
            "postgres://$(USER):$(PASSWORD)@db",
            "mailto:a@b",
        ] {
            assert_eq!(mask_credentials(text), None, "{text}");
        }
    }
}
