//! The readers and writers, against recorded answers and their own properties.

mod nodes;
mod properties;
mod reading;
mod vectors;
