//! Fetching from real servers that real programs have filled, and reading clones that git has made.

mod charts;
mod checkout;
mod git;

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
