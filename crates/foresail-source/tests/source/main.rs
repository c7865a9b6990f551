//! The crate as its callers see it, against servers on loopback that misbehave on demand. No outside program is used.
#![cfg(test)]

mod cache;
mod helm;
mod limits;
mod local;
mod network;
mod oci;
mod rig;
mod server;

/// Stands in for `..base`, which types that may gain fields don't allow.
fn edited<T>(mut base: T, edit: impl FnOnce(&mut T)) -> T {
    edit(&mut base);
    base
}
