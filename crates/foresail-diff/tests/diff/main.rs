//! Diffs of small repositories, through the real engine.
#![cfg(test)]

mod fields;
mod fleet;
mod immutable;
mod masking;
mod risks;
mod sides;
mod verdicts;
