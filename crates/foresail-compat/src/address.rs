/// An address for people to read: without its user, password and query, which may all be secret.
///
/// It needn't be a valid URL. A password may hold a `/` or a `?` that was never escaped, so all that stands before the
/// last `@` goes.
pub fn without_credentials(address: &str) -> String {
    let is_scheme = |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+');
    let scheme = address.split_once("://").map(|(name, _)| name).filter(is_scheme);
    let (scheme, rest) = address.split_at(scheme.map_or(0, |name| name.len() + "://".len()));
    let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
    match location.rsplit_once('@') {
        // Either side of this `@` may be the secret one.
        _ if query.contains('@') => format!("{scheme}…"),
        Some(("git", _)) if scheme.is_empty() => location.to_owned(),
        Some((hidden, shown)) if hidden.contains('/') => format!("{scheme}…@{shown}"),
        Some((_, shown)) => format!("{scheme}{shown}"),
        None => format!("{scheme}{location}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_may_be_secret_goes() {
        for (address, shown) in [
            ("https://me:secret@host.example/a?key=secret", "https://host.example/a"),
            ("https://host.example?key=secret", "https://host.example"),
            ("https://me:sec/ret@host.example/a", "https://…@host.example/a"),
            ("https://me:sec/r?et@host.example/a", "https://…"),
            ("me:sec://ret@host.example", "…@host.example"),
            ("git@host.example:a/b", "git@host.example:a/b"),
            ("secret@host.example:a/b", "host.example:a/b"),
        ] {
            assert_eq!(without_credentials(address), shown);
        }
    }
}
