//! SHA-256 digests.

use std::hash::{Hash, Hasher};

use foresail_tree::{Tree, TreePath};
use sha2::{Digest as _, Sha256};

/// Stands for a value: two that are equal come from equal values. It may differ between builds of foresail, so it is
/// never stored in a cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Digest([u8; 32]);

impl Digest {
    pub(crate) fn of(value: &impl Hash) -> Self {
        let mut feeder = Feeder(Sha256::new());
        value.hash(&mut feeder);
        Self(feeder.0.finalize().into())
    }

    pub(crate) fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

/// `Hash` writes no value as the start of another, so what it writes tells values apart.
struct Feeder(Sha256);

impl Hasher for Feeder {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize().iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte))
    }
}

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
