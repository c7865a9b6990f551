//! The readers and writers, against recorded answers and their own properties.

mod vectors;
