//! Fetching from real servers that real programs have filled, and reading clones that git has made.

mod buckets;
mod charts;
mod checkout;
mod git;
mod logins;
mod signatures;

use foresail_flux::fetch::{Access, FetchError, Location, Request};
use foresail_source::{Client, Options};
use foresail_tree::{Tree, TreePath};

use crate::rig::Sandbox;

fn options(sandbox: &Sandbox) -> Options {
    let environment = [("HOME", sandbox.path("").to_str().unwrap())].into_iter().collect();
    edited(Options::default(), |options| {
        options.cache_dir = Some(sandbox.path("cache"));
        options.environment = environment;
    })
}

/// With these variables, and with `cloud` in the place of every server that speaks HTTPS.
fn behind(sandbox: &Sandbox, cloud: &crate::rig::server::Server, variables: &[(&str, &str)]) -> Options {
    let home = sandbox.path("");
    let own = [("HOME", home.to_str().unwrap()), ("HTTPS_PROXY", &cloud.url())];
    edited(Options::default(), |options| {
        options.environment = own.iter().chain(variables).copied().collect();
        options.ca_files = vec![sandbox.path("cloud.pem")];
        options.backoff = std::time::Duration::from_millis(1);
    })
}

/// One run, which gives the revision and the files.
fn get(options: Options, location: Location, access: &Access) -> Result<(String, String), FetchError> {
    let artifact = Client::new(options).get(Request { location, access: access.clone() })?;
    Ok((artifact.revision.to_string(), contents(&*artifact.tree)))
}

/// Every file, as `path=content`.
fn contents(tree: &dyn Tree) -> String {
    let show = |file: &TreePath| format!("{file}={}", String::from_utf8_lossy(&tree.read(file).unwrap()));
    tree.files(&TreePath::root()).unwrap().iter().map(show).collect::<Vec<_>>().join(" ")
}

fn with_secret(keys: &[(&str, &str)]) -> Access {
    edited(Access::default(), |access| {
        access.secret = Some(keys.iter().map(|&(key, value)| (key.to_owned(), value.into())).collect())
    })
}

/// Stands in for `..base`, which types that may gain fields don't allow.
fn edited<T>(mut base: T, edit: impl FnOnce(&mut T)) -> T {
    edit(&mut base);
    base
}
