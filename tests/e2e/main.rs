//! foresail against real programs, with every server on loopback. A test fails if its program is missing.
//!
//! ```sh
//! cargo build -p foresail
//! FORESAIL_BIN=$PWD/target/debug/foresail cargo test -p foresail-e2e --features e2e
//! ```
#![cfg(test)]

mod images;
mod preview;
mod reconcile;
mod review;
mod rig;
mod sources;
