//! Writing below a folder that the user named, with names that come from the repository.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::error::Error;

/// Below the 255 bytes that file systems allow, with room for an ending.
const MAX_NAME: usize = 200;

/// Any text as one harmless file name.
pub(crate) fn file_name(text: &str) -> String {
    let escaped = |(at, byte): (usize, u8)| match byte {
        b'.' if at > 0 => ".".to_owned(),
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let mut name: String = text.bytes().enumerate().map(escaped).collect();
    name.truncate(MAX_NAME);
    if name.is_empty() { "_".to_owned() } else { name }
}

/// A cluster's entry folder, as a relative path.
pub(crate) fn cluster_folder(entry: &foresail_tree::TreePath) -> PathBuf {
    entry.as_str().split('/').filter(|part| !part.is_empty()).map(file_name).collect()
}

/// Writes `root/path`. A link on the way, which a pull request could have put there, is refused.
pub(crate) fn write(root: &Path, path: &Path, content: &[u8]) -> Result<()> {
    let target = root.join(path);
    if let Some(link) = target.ancestors().take(path.components().count()).find(|step| step.is_symlink()) {
        return Err(Error::unwritable(&target, format!("`{}` is a link", link.display())));
    }
    let written = target.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&target, content));
    written.map_err(|error| Error::unwritable(&target, error))
}
