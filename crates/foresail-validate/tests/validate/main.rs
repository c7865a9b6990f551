//! The answers, held against those recorded from real API servers.

mod admission;
mod custom;
mod messages;
mod properties;
mod references;
mod support;
mod vectors;
