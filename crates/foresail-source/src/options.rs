use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::Policy;

/// How a [`Client`](crate::Client) behaves.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Where downloads are kept between runs, if anywhere.
    pub cache_dir: Option<PathBuf>,
    /// Whether only the cache is used.
    pub offline: bool,
    /// What a manifest may name.
    pub policy: Policy,
    /// PEM files of certificate authorities to trust beside the system's.
    pub ca_files: Vec<PathBuf>,
    /// How long a server may stay silent.
    pub timeout: Duration,
    /// The pause before the first retry. It doubles each time.
    pub backoff: Duration,
    /// Where credentials, proxies and the user's settings files are found.
    pub environment: Environment,
    /// Told of each download, on any thread.
    pub progress: Option<Progress>,
}

/// A listener for [`Event`]s.
pub type Progress = Arc<dyn Fn(Event<'_>) + Send + Sync>;

/// A step of a download. What comes from the cache causes none, and no text holds a credential.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A download begins.
    Started {
        /// Its address.
        what: &'a str,
    },
    /// A download ends.
    Finished {
        /// Its address.
        what: &'a str,
        /// Whether it worked.
        ok: bool,
    },
    /// A request failed, and will be made again.
    Retrying {
        /// The address and what went wrong.
        cause: &'a str,
        /// The pause before the next try.
        wait: Duration,
    },
}

/// No cache and no environment.
impl Default for Options {
    fn default() -> Self {
        Self {
            cache_dir: None,
            offline: false,
            policy: Policy::default(),
            ca_files: Vec::new(),
            timeout: Duration::from_secs(30),
            backoff: Duration::from_millis(250),
            environment: Environment::default(),
            progress: None,
        }
    }
}

impl Options {
    /// The defaults for this process: its environment, `$XDG_CACHE_HOME/foresail` and `$FORESAIL_CA_FILE`.
    pub fn from_env() -> Self {
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let environment: Environment = variables.collect();
        let caches = environment.path("XDG_CACHE_HOME").or_else(|| environment.path("LOCALAPPDATA"));
        Self {
            cache_dir: caches.or_else(|| environment.in_home(".cache")).map(|caches| caches.join("foresail")),
            ca_files: environment.get("FORESAIL_CA_FILE").into_iter().flat_map(std::env::split_paths).collect(),
            environment,
            ..Self::default()
        }
    }
}

/// Environment variables. An empty one counts as unset.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from)
    }

    pub(crate) fn in_home(&self, path: &str) -> Option<PathBuf> {
        self.path("HOME").or_else(|| self.path("USERPROFILE")).map(|home| home.join(path))
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}
