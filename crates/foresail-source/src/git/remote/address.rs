use std::path::Path;
use std::sync::Arc;

use gix::url::Scheme;

use crate::git::error::explain;
use crate::git::store::Store;
use crate::{Policy, Result, failed, net};

/// Where a repository is, once the policy has allowed it.
pub(super) struct Address {
    /// As it was written, which may be with a credential.
    pub(super) text: String,
    /// For people to read.
    pub(super) label: String,
    pub(super) place: Place,
}

pub(super) enum Place {
    Http(url::Url),
    Ssh(SshAddress),
    /// Read where it is.
    Local(Arc<Store>),
}

pub(super) struct SshAddress {
    pub(super) user: String,
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) path: String,
}

impl Address {
    pub(super) fn parse(policy: &Policy, text: &str) -> Result<Self> {
        let label = foresail_compat::without_credentials(text);
        let unsupported = || failed(format!("`{label}` is not an https://, http://, ssh:// or local git address"));
        let url = gix::url::parse(text).map_err(|_| unsupported())?;
        let place = match url.scheme {
            Scheme::Http | Scheme::Https => {
                let url = net::parse_url(text)?;
                policy.check_url(&url)?;
                Place::Http(url)
            }
            Scheme::Ssh => {
                let host = url.host_unbracketed().ok_or_else(unsupported)?.to_owned();
                let port = url.port.unwrap_or(22);
                policy.check_host(&host, port)?;
                // A leading dash would make it an option of the program on the server.
                let path = Some(url.path.to_string()).filter(|path| !path.starts_with('-')).ok_or_else(unsupported)?;
                Place::Ssh(SshAddress { user: url.user().unwrap_or("git").to_owned(), host, port, path })
            }
            Scheme::File => Place::Local(open_local(policy, Path::new(&url.path.to_string()))?),
            _ => return Err(unsupported()),
        };
        Ok(Self { text: text.trim_end_matches('/').to_owned(), label, place })
    }

    pub(super) fn host(&self) -> Option<(&str, Option<u16>)> {
        match &self.place {
            Place::Http(url) => Some((url.host_str()?, url.port_or_known_default())),
            Place::Ssh(address) => Some((&address.host, Some(address.port))),
            Place::Local(_) => None,
        }
    }
}

fn open_local(policy: &Policy, path: &Path) -> Result<Arc<Store>> {
    let folder = policy.check_path(path)?;
    let store =
        Store::open_foreign(&folder).map_err(|_| failed(format!("`{}` is not a git repository", path.display())))?;
    // A pull request can add a bare repository whose files point at another. The checkout's own may: it isn't theirs.
    if policy.check_path(Path::new(".")).ok() != Some(folder) {
        store.with(|repository| {
            let objects = repository.objects.store_ref();
            let mut parts = objects.alternate_db_paths().map_err(|error| failed(explain(&error)))?;
            parts.extend([repository.common_dir(), objects.path()].map(Path::to_owned));
            let packs = std::fs::read_dir(objects.path().join("pack")).into_iter().flatten();
            let loose = std::fs::read_dir(objects.path()).into_iter().flatten();
            parts.extend(packs.chain(loose).flatten().map(|entry| entry.path()));
            parts.iter().try_for_each(|part| policy.check_path(part).map(drop))
        })?;
    }
    Ok(store)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_password_is_shown(
            scheme in "https?|ssh|git|ftp",
            password in "SECRET([/:#?%@. ]{1,2}SECRET){0,3}",
            rest in r"host\.example(:8)?(/o|/r|\.git|//|/-){0,3}(\?key=SECRET)?",
        ) {
            let shown = match Address::parse(&Policy::default(), &format!("{scheme}://me:{password}@{rest}")) {
                Ok(address) => address.label,
                Err(error) => error.to_string(),
            };
            prop_assert!(!shown.contains("SECRET"), "{shown}");
        }
    }
}
