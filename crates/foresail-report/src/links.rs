//! Where a report points.

use std::fmt::Write;

use foresail_diff::Location;

/// Addresses for a report to link to. They are the caller's own, and are not checked.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Links {
    /// The address under which the head's files are, such as `https://github.com/o/r/blob/COMMIT`.
    pub head_files: Option<String>,
    /// The same for the base.
    pub base_files: Option<String>,
    /// Where the full report is.
    pub full_report: Option<String>,
}

impl Links {
    pub(crate) fn to(&self, location: &Location) -> Option<String> {
        let files = if location.in_base { &self.base_files } else { &self.head_files }.as_ref()?;
        let line = location.line.map(|line| format!("#L{line}")).unwrap_or_default();
        Some(format!("{files}/{}{line}", url_path(location.repository_file()?)))
    }
}

/// A file's path as part of an address.
pub(crate) fn url_path(path: &str) -> String {
    let mut url = String::new();
    for byte in path.bytes() {
        if byte.is_ascii_alphanumeric() || b"/-._".contains(&byte) {
            url.push(byte.into());
        } else {
            _ = write!(url, "%{byte:02X}");
        }
    }
    url
}
