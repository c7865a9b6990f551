//! SHA-256 digests, in hex.

use foresail_tree::{Tree, TreePath};
use sha2::{Digest, Sha256};

pub(crate) fn of_text(text: &str) -> String {
    hex(&Sha256::digest(text))
}

/// Digests names and contents in the order given. Users' chart versions are made of this, so it must never change.
pub(crate) fn of_files<N: AsRef<str>, C: AsRef<[u8]>>(files: impl IntoIterator<Item = (N, C)>) -> String {
    let mut hasher = Sha256::new();
    for (name, content) in files {
        for part in [name.as_ref().as_bytes(), content.as_ref()] {
            hasher.update((part.len() as u64).to_be_bytes());
            hasher.update(part);
        }
    }
    hex(&hasher.finalize())
}

/// What can't be read counts as absent: whatever needs it reports that.
pub(crate) fn of_folder(tree: &dyn Tree, folder: &TreePath) -> String {
    let files = tree.files(folder).unwrap_or_default();
    of_files(files.iter().filter_map(|path| Some((path.as_str(), tree.read(path).ok()?))))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
