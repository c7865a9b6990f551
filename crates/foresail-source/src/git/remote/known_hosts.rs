use hmac::{Hmac, KeyInit, Mac};
use russh::keys::PublicKey;
use russh::keys::ssh_key::known_hosts::{Entry, HostPatterns, Marker};
use sha1::Sha1;

/// The keys that `known_hosts` lists for a server and doesn't revoke. Lines that can't be read are passed over.
pub(super) fn keys_for(known_hosts: &str, host: &str, port: u16) -> Vec<PublicKey> {
    let name = if port == 22 { host.to_ascii_lowercase() } else { format!("[{}]:{port}", host.to_ascii_lowercase()) };
    let lines = known_hosts.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    let entries: Vec<Entry> = lines
        .filter_map(|line| line.parse().ok())
        .filter(|entry: &Entry| names(entry.host_patterns(), &name))
        .collect();
    let revoked = |key: &PublicKey| {
        entries
            .iter()
            .any(|entry| entry.marker() == Some(&Marker::Revoked) && entry.public_key().key_data() == key.key_data())
    };
    let plain = entries.iter().filter(|entry| entry.marker().is_none());
    plain.map(|entry| entry.public_key().clone()).filter(|key| !revoked(key)).collect()
}

fn names(patterns: &HostPatterns, name: &str) -> bool {
    match patterns {
        HostPatterns::HashedName { salt, hash } => {
            Hmac::<Sha1>::new_from_slice(salt).is_ok_and(|mac| mac.chain_update(name).verify_slice(hash).is_ok())
        }
        HostPatterns::Patterns(patterns) => {
            let matches = |pattern: &str| {
                let pattern = pattern.replace('[', r"\[");
                gix::glob::wildmatch(pattern.as_str().into(), name.into(), gix::glob::wildmatch::Mode::IGNORE_CASE)
            };
            let excluded = patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')).any(matches);
            !excluded && patterns.iter().any(|pattern| matches(pattern))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

    #[test]
    fn a_key_counts_for_its_hosts_unless_it_is_revoked() {
        let text =
            format!("# comment\nbroken\n*.example,!b.example\t{KEY}\n[git.test]:2222 {KEY}\n@revoked c.example {KEY}");
        for (host, port, known) in [
            ("A.example", 22, true),
            ("b.example", 22, false),
            ("c.example", 22, false),
            ("git.test", 2222, true),
            ("git.test", 22, false),
        ] {
            assert_eq!(keys_for(&text, host, port).len(), usize::from(known), "{host}:{port}");
        }
    }
}
