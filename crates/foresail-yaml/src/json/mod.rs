//! JSON as Go's `encoding/json` reads and writes it. Keys are written in byte order; NaN and infinities as `null`.

mod read;
mod write;

pub use read::{parse, parse_prefix};
pub use write::{to_string, to_string_pretty, to_string_raw};
