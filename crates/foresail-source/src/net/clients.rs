//! Setting up reqwest: proxies and name resolution.

use std::net::SocketAddr;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{ClientBuilder, NoProxy, Proxy};

use url::Url;

use super::{Network, Tls};
use crate::{Policy, Result, failed, unreachable};

impl Network {
    /// A client that follows no redirect and unpacks nothing: both are the caller's to check.
    pub(super) fn client(&self, tls: Tls, proxy: Option<&Url>) -> Result<reqwest::Client> {
        self.clients.get_or(&(tls.clone(), proxy.cloned()), || {
            let proxies = match proxy {
                Some(proxy) => {
                    self.options.policy.check_url(proxy)?;
                    vec![Proxy::all(proxy.clone()).map_err(|_| failed("the proxy's `address` can't be used"))?]
                }
                None => self.proxies()?,
            };
            let builder = self.builder(&tls, proxies)?.redirect(reqwest::redirect::Policy::none()).no_gzip();
            builder.dns_resolver(CheckedResolver(self.options.policy.clone())).build().map_err(failed)
        })
    }

    pub(crate) fn general_client(&self) -> Result<reqwest::Client> {
        self.builder(&Tls::default(), self.proxies()?)?.build().map_err(failed)
    }

    fn builder(&self, tls: &Tls, proxies: Vec<Proxy>) -> Result<ClientBuilder> {
        let builder = reqwest::Client::builder()
            .user_agent(concat!("foresail/", env!("CARGO_PKG_VERSION")))
            .tls_backend_preconfigured(tls.config(&self.options.ca_files)?)
            .connect_timeout(self.options.timeout)
            .read_timeout(self.options.timeout)
            .no_proxy();
        Ok(proxies.into_iter().fold(builder, ClientBuilder::proxy))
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
    check_all(policy, found.map_err(|error| unreachable(format!("can't find the host `{host}`: {error}")))?.collect())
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
