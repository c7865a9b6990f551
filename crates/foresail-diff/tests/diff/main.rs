//! Diffs of small repositories, through the real engine.
#![cfg(test)]

mod blame;
mod fields;
mod fleet;
mod forecast;
mod immutable;
mod masking;
mod risks;
mod sides;
mod verdicts;
