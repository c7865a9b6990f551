//! Setting up reqwest: certificates, proxies and name resolution.

use std::fs;
use std::net::SocketAddr;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Certificate, ClientBuilder, Identity, NoProxy, Proxy};

use super::Network;
use crate::{Policy, Result, failed};

/// One source's own certificates, in PEM.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Tls {
    pub(crate) authorities: Option<Vec<u8>>,
    /// The client's certificate and its key.
    pub(crate) identity: Option<Vec<u8>>,
}

impl Network {
    /// A client that follows no redirect and unpacks nothing: both are the caller's to check.
    pub(super) fn client(&self, https: bool, tls: Tls) -> Result<reqwest::Client> {
        let secure = https || self.variable("HTTP_PROXY").is_some_and(|proxy| proxy.starts_with("https:"));
        self.clients.get((secure, tls.clone()), || {
            self.build(secure, &tls, |builder| {
                let resolver = CheckedResolver(self.options.policy.clone());
                builder.redirect(reqwest::redirect::Policy::none()).no_gzip().dns_resolver(resolver)
            })
        })
    }

    pub(crate) fn general_client(&self) -> Result<reqwest::Client> {
        self.build(true, &Tls::default(), |builder| builder)
    }

    fn build(
        &self,
        secure: bool,
        tls: &Tls,
        adjust: impl Fn(ClientBuilder) -> ClientBuilder,
    ) -> Result<reqwest::Client> {
        #[expect(deprecated, reason = "the other provider needs cmake and a C++ compiler to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let authorities = if secure { self.authorities(tls)? } else { Vec::new() };
        let builder = || {
            let mut builder = reqwest::Client::builder()
                .user_agent(concat!("foresail/", env!("CARGO_PKG_VERSION")))
                .connect_timeout(self.options.timeout)
                .read_timeout(self.options.timeout)
                .no_proxy();
            for proxy in self.proxies()? {
                builder = builder.proxy(proxy);
            }
            if let Some(pem) = &tls.identity {
                let unreadable = |_| failed("the client certificate and its key are not valid PEM");
                builder = builder.identity(Identity::from_pem(pem).map_err(unreadable)?);
            }
            Result::Ok(adjust(builder))
        };
        // A machine with no certificates of its own can still use plain HTTP, or an authority that was given.
        if secure && let Ok(client) = builder()?.tls_certs_merge(authorities.clone()).build() {
            return Ok(client);
        }
        let client = builder()?.tls_certs_only(authorities).build();
        client.map_err(|error| failed(format!("can't set up TLS: {}", super::send::root_cause(&error))))
    }

    fn authorities(&self, tls: &Tls) -> Result<Vec<Certificate>> {
        let parse = |pem: &[u8], what: &str| {
            let certificates = Certificate::from_pem_bundle(pem).ok().filter(|found| !found.is_empty());
            certificates.ok_or_else(|| failed(format!("{what} holds no PEM certificate")))
        };
        let mut all = tls.authorities.as_ref().map_or(Ok(Vec::new()), |pem| parse(pem, "the source's `ca.crt`"))?;
        for file in &self.options.ca_files {
            let what = format!("`{}`", file.display());
            all.extend(parse(&fs::read(file).map_err(|error| failed(format!("can't read {what}: {error}")))?, &what)?);
        }
        Ok(all)
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.options.environment.get(name).or_else(|| self.options.environment.get(&name.to_ascii_lowercase()))
    }

    /// As in Go, loopback is never proxied.
    fn proxies(&self) -> Result<Vec<Proxy>> {
        let listed = self.variable("NO_PROXY").unwrap_or_default().replace("*.", ".");
        let exempt = NoProxy::from_string(&format!("localhost,127.0.0.0/8,::1,{listed}"));
        let proxies = [
            ("HTTP_PROXY", self.variable("HTTP_PROXY").map(Proxy::http)),
            ("HTTPS_PROXY", self.variable("HTTPS_PROXY").map(Proxy::https)),
        ];
        let set = proxies.into_iter().filter_map(|(name, proxy)| {
            let invalid = |_| failed(format!("{name} is not the address of a proxy"));
            Some(proxy?.map(|proxy| proxy.no_proxy(exempt.clone())).map_err(invalid))
        });
        set.collect()
    }
}

/// The addresses of `host`, if the policy allows them all. Connecting to just these leaves no second answer to slip by.
pub(crate) async fn resolve(policy: &Policy, host: &str, port: u16) -> Result<Vec<SocketAddr>> {
    let found = tokio::net::lookup_host((host, port)).await;
    check_all(policy, found.map_err(|error| failed(format!("can't find the host `{host}`: {error}")))?.collect())
}

fn check_all(policy: &Policy, addresses: Vec<SocketAddr>) -> Result<Vec<SocketAddr>> {
    addresses.iter().try_for_each(|address| policy.check_address(address.ip()))?;
    Ok(addresses)
}

struct CheckedResolver(Policy);

impl Resolve for CheckedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let policy = self.0.clone();
        Box::pin(async move { Ok(Box::new(resolve(&policy, name.as_str(), 0).await?.into_iter()) as Addrs) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_refused_if_any_of_its_addresses_is() {
        let check = |list: &[&str]| check_all(&Policy::default(), list.iter().map(|a| a.parse().unwrap()).collect());
        assert!(check(&["192.0.2.1:443"]).is_ok());
        assert!(check(&["192.0.2.1:443", "169.254.0.1:443"]).is_err());
    }
}
