//! An archive is refused, or unpacks to readable files within its limits.
#![no_main]

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use foresail_tree::{EntryKind, Limits, MemoryTree, Tree, TreePath};

const LIMITS: Limits = Limits { total_size: 4096, file_size: 2048, entries: 16 };
const BLOCK: usize = 512;
const CHECKSUM: std::ops::Range<usize> = 148..156;

/// A mutation hardly ever keeps a checksum right, so each block that looks like a header gets a new one.
fn with_checksums(tar: &[u8]) -> Vec<u8> {
    let mut tar = tar.to_vec();
    for header in tar.chunks_exact_mut(BLOCK).filter(|block| block[257..].starts_with(b"ustar")) {
        header[CHECKSUM].fill(b' ');
        let sum: u32 = header.iter().copied().map(u32::from).sum();
        header[CHECKSUM].copy_from_slice(format!("{sum:06o}\0 ").as_bytes());
    }
    tar
}

fn size(tree: &MemoryTree, folder: &TreePath) -> usize {
    let entries = tree.list(folder).expect("a folder should be listed");
    let sizes = entries.iter().map(|entry| {
        let path = folder.join(&entry.name).expect("a name should stay in its folder");
        assert_eq!(path.parent().as_ref(), Some(folder));
        match entry.kind {
            EntryKind::File => tree.read(&path).expect("a file should be read").len(),
            _ => size(tree, &path),
        }
    });
    sizes.sum()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut packed = GzEncoder::new(Vec::new(), Compression::none());
    packed.write_all(&with_checksums(bytes)).expect("memory should take it");
    for archive in [bytes, &packed.finish().expect("memory should take it")] {
        if let Ok(tree) = MemoryTree::unpack(archive, LIMITS) {
            assert!(size(&tree, &TreePath::root()) as u64 <= LIMITS.total_size);
        }
    }
});
