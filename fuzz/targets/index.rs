//! No `index.yaml` panics the scan that finds one chart's entries.
#![no_main]

use foresail_flux::fetch::FetchError;

// The reader is private to its crate, which would also bring git, TLS and SSH into this build.
#[path = "../../crates/foresail-source/src/helm/index.rs"]
mod index;

type Result<T> = std::result::Result<T, FetchError>;

fn failed(cause: impl ToString) -> FetchError {
    FetchError::Failed(cause.to_string())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(index) = index::Index::read(bytes.to_vec().into()) else { return };
    for chart in ["a", "web"] {
        let entries = index.entries(chart).unwrap_or_default();
        assert!(entries.iter().all(|entry| !entry.version.is_empty() && !entry.url.is_empty()));
    }
});
