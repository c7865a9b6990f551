//! The engine, on repositories in memory.
#![cfg(test)]

mod environment;
mod rig;
mod walk;
