//! The names and labels that the API server takes.

use std::fmt;

/// What a name must be. It displays as the end of "its name must …".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// See [`is_dns_label`].
    DnsLabel,
    /// See [`is_dns_subdomain`].
    DnsSubdomain,
    /// Anything that can be one step of a URL's path.
    PathSegment,
    /// At most this long, since a controller makes other names or labels of it.
    MaxLength(usize),
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const ENDS: &str = "with a letter or digit at each end";
        match self {
            Self::DnsLabel => write!(f, "be at most 63 lower-case letters, digits and `-`, {ENDS}"),
            Self::DnsSubdomain => write!(f, "be at most 253 lower-case letters, digits, `-` and `.`, {ENDS}"),
            Self::PathSegment => f.write_str("hold no `/` or `%`"),
            Self::MaxLength(length) => write!(f, "be at most {length} characters"),
        }
    }
}

/// The most that the keys and values of an object's annotations may add up to, in bytes.
pub const MAX_ANNOTATIONS_SIZE: usize = 256 << 10;

/// The rule that `name` breaks, as the name of an object of this kind.
pub fn broken_rule(group: &str, kind: &str, name: &str) -> Option<Rule> {
    let rule = match (group, kind) {
        ("", "Namespace" | "Service") | ("apps", "StatefulSet") => Rule::DnsLabel,
        ("batch", "CronJob") if name.len() > 52 => Rule::MaxLength(52),
        ("batch", "Job") if name.len() > 63 => Rule::MaxLength(63),
        ("rbac.authorization.k8s.io" | "certificates.k8s.io" | "apiregistration.k8s.io", _)
        | ("policy", "PodDisruptionBudget")
        | ("storage.k8s.io", "CSIDriver") => Rule::PathSegment,
        _ => Rule::DnsSubdomain,
    };
    let fits = match rule {
        Rule::DnsLabel => is_dns_label(name),
        Rule::DnsSubdomain => is_dns_subdomain(name),
        Rule::PathSegment => !name.contains(['/', '%']) && !matches!(name, "." | ".."),
        Rule::MaxLength(length) => name.len() <= length,
    };
    (!fits).then_some(rule)
}

/// Whether it is one part of a host name, as a namespace's name must be.
pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_dns_part(text)
}

/// Whether it is a host name, as most objects' names must be.
pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_part)
}

/// Whether a label can hold it.
pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || is_name_part(text)
}

/// Whether it can be a label's key.
pub fn is_label_key(key: &str) -> bool {
    match key.split_once('/') {
        Some((prefix, name)) => is_dns_subdomain(prefix) && is_name_part(name),
        None => is_name_part(key),
    }
}

/// Whether it can be an annotation's key, whose prefix may have capitals too.
pub fn is_annotation_key(key: &str) -> bool {
    is_label_key(key) || is_label_key(&key.to_lowercase())
}

fn has_plain_ends(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.ends_with(|c: char| c.is_ascii_alphanumeric())
}

fn is_dns_part(text: &str) -> bool {
    has_plain_ends(text) && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}

fn is_name_part(text: &str) -> bool {
    text.len() <= 63
        && has_plain_ends(text)
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// A generated ConfigMap's or Secret's name without the hash of its content, if it ends in one.
pub fn without_hash(name: &str) -> Option<&str> {
    let (stem, hash) = name.rsplit_once('-')?;
    (hash.len() == 10 && hash.chars().all(|c| "2456789bcdfghkmt".contains(c))).then_some(stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_has_its_rule() {
        assert_eq!(broken_rule("", "ConfigMap", "a.b"), None);
        assert_eq!(broken_rule("", "Service", "a.b"), Some(Rule::DnsLabel));
        assert_eq!(broken_rule("", "ConfigMap", "a:b"), Some(Rule::DnsSubdomain));
        assert_eq!(broken_rule("rbac.authorization.k8s.io", "Role", "a:B"), None);
        assert_eq!(broken_rule("batch", "CronJob", &"a".repeat(53)), Some(Rule::MaxLength(52)));
        assert!(is_annotation_key("Example.com/a") && !is_label_key("Example.com/a"));
    }
}
