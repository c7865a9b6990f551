//! The crate as its callers see it, with no outside program.
#![cfg(test)]

mod local;
