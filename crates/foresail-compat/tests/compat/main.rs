//! The crate as its callers see it.
#![cfg(test)]

mod go;
mod properties;
