//! The engine, on repositories in memory.
#![cfg(test)]

mod compare;
mod environment;
mod rig;
mod walk;
