use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::{Path, PathBuf};

use crate::{Result, failed};

/// What a manifest may name. A pull request can name anything, so this is checked at every step of a download.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Policy {
    /// The only hosts that may be asked, as `host`, `host:port` or `*.domain`. `None` allows all.
    pub allowed_hosts: Option<Vec<String>>,
    /// Whether link-local addresses, where clouds serve their machines' credentials, may be asked.
    pub allow_link_local: bool,
    /// Whether a local path may lead outside `repository_root`.
    pub allow_local_paths: bool,
    /// The repository under review, at which relative paths start.
    pub repository_root: Option<PathBuf>,
}

impl Policy {
    pub(crate) fn check_url(&self, url: &url::Url) -> Result<()> {
        match (url.scheme(), url.host_str(), url.port_or_known_default()) {
            ("http" | "https", Some(host), Some(port)) => self.check_host(host, port),
            (scheme, ..) => Err(failed(format!("a {scheme}: address can't be downloaded"))),
        }
    }

    pub(crate) fn check_host(&self, host: &str, port: u16) -> Result<()> {
        if let Ok(address) = host.trim_matches(['[', ']']).parse() {
            self.check_address(address)?;
        }
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        let names = [format!("{host}:{port}"), host];
        let allows = |pattern: &String| {
            let pattern = pattern.to_ascii_lowercase();
            names.iter().any(|name| match pattern.strip_prefix('*') {
                Some(domain) => domain.is_empty() || (domain.starts_with('.') && name.ends_with(domain)),
                None => *name == pattern,
            })
        };
        match &self.allowed_hosts {
            Some(patterns) if !patterns.iter().any(allows) => {
                Err(failed(format!("the host `{}` is not among the allowed hosts", names[1])))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn check_address(&self, address: IpAddr) -> Result<()> {
        if is_link_local(address) && !self.allow_link_local {
            return Err(failed(format!("{address} is a link-local or metadata address, and those are refused")));
        }
        Ok(())
    }

    /// Where `path` really is, if it may be read. Of a place outside, not even its absence is told.
    pub(crate) fn check_path(&self, path: &Path) -> Result<PathBuf> {
        let root = self.repository_root.as_ref().and_then(|root| fs::canonicalize(root).ok());
        let real = fs::canonicalize(root.as_deref().unwrap_or(Path::new(".")).join(path));
        match real {
            Ok(real) if self.allow_local_paths || root.is_some_and(|root| real.starts_with(root)) => Ok(real),
            Err(error) if self.allow_local_paths => Err(failed(format!("can't open `{}`: {error}", path.display()))),
            _ => Err(failed(format!(
                "`{}` is not a folder of this repository; only the command line can allow other local paths",
                path.display()
            ))),
        }
    }
}

fn is_link_local(address: IpAddr) -> bool {
    // Two clouds serve their metadata outside the link-local ranges.
    const ALIBABA: Ipv4Addr = Ipv4Addr::new(100, 100, 100, 200);
    const NAT64: Ipv6Addr = Ipv6Addr::new(0x64, 0xff9b, 0, 0, 0, 0, 0, 0);
    match address {
        IpAddr::V4(address) => address.is_link_local() || address == ALIBABA,
        IpAddr::V6(address) => {
            let is_aws = matches!(address.segments(), [0xfd00, 0xec2, ..]);
            let translated =
                (address.to_bits() >> 32 == NAT64.to_bits() >> 32).then(|| (address.to_bits() as u32).into());
            let wrapped = address.to_ipv4().or(translated);
            address.is_unicast_link_local() || is_aws || wrapped.is_some_and(|inner| is_link_local(IpAddr::V4(inner)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn link_local_addresses_are_refused_in_every_spelling() {
        let check = |policy: &Policy, host| policy.check_url(&format!("http://{host}/").parse().unwrap()).is_ok();
        let lax = Policy { allow_link_local: true, ..Policy::default() };
        for host in [
            "169.254.0.1",
            "2851995649",
            "0xa9.254.1",
            "[fe80::1]",
            "[::ffff:169.254.0.1]",
            "[64:ff9b::a9fe:1]",
            "[fd00:ec2::1]",
        ] {
            assert!(!check(&Policy::default(), host) && check(&lax, host), "{host}");
        }
        for host in ["169.253.255.255", "169.255.0.0", "127.0.0.1", "10.0.0.1", "[::1]", "charts.example"] {
            assert!(check(&Policy::default(), host), "{host}");
        }
    }

    #[test]
    fn hosts_are_matched_whole() {
        let hosts = ["charts.example", "*.CDN.example", "registry.example:5000"].map(String::from).to_vec();
        let policy = Policy { allowed_hosts: Some(hosts), ..Policy::default() };
        for (host, port, allowed) in [
            ("Charts.Example.", 443, true),
            ("a.b.cdn.example", 443, true),
            ("registry.example", 5000, true),
            ("registry.example", 443, false),
            ("notcdn.example", 443, false),
            ("charts.example.other", 443, false),
        ] {
            assert_eq!(policy.check_host(host, port).is_ok(), allowed, "{host}:{port}");
        }
    }
}
