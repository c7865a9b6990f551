use std::io::{self, Read};

use flate2::read::MultiGzDecoder;
use tar::EntryType;

use crate::{MAX_FILE_SIZE, MemoryTree, TreePath};

/// The longest path in an archive, in bytes.
const MAX_PATH_LENGTH: usize = 1024;

/// What an entry may take up beside its content: headers, a long name, attributes and padding.
const ENTRY_OVERHEAD: u64 = 2048;

/// How much an archive may unpack to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// All files together, in bytes.
    pub total_size: u64,
    /// One file, in bytes.
    pub file_size: u64,
    /// The number of entries, folders and links included.
    pub entries: u64,
}

impl Limits {
    /// For a chart. The sizes are Helm's.
    pub const CHART: Self = Self { total_size: 100 << 20, file_size: 5 << 20, entries: 50_000 };

    /// For any other artifact.
    pub const ARTIFACT: Self = Self { total_size: 512 << 20, file_size: MAX_FILE_SIZE, entries: 200_000 };
}

/// Why an archive could not be unpacked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UnpackError {
    /// It is no gzipped tar, or it is cut off.
    #[error("the archive is damaged, or is no .tgz: {0}")]
    Damaged(String),
    /// An entry's path is absolute, or leads above the root.
    #[error("the archive's entry `{0}` leads outside its folder")]
    Escapes(String),
    /// An entry's path is too long.
    #[error("the archive has a path longer than the limit of {MAX_PATH_LENGTH} bytes")]
    PathTooLong,
    /// One file is too large.
    #[error("the archive's file `{path}` is larger than the limit of {}", size(*limit))]
    FileTooLarge {
        /// The file.
        path: String,
        /// The limit, in bytes.
        limit: u64,
    },
    /// All files together are larger than this many bytes.
    #[error("the archive unpacks to more than the limit of {}", size(*.0))]
    TooLarge(u64),
    /// There are more entries than this.
    #[error("the archive has more than the limit of {0} entries")]
    TooManyEntries(u64),
}

fn size(bytes: u64) -> String {
    if bytes.is_multiple_of(1 << 20) { format!("{} MiB", bytes >> 20) } else { format!("{bytes} bytes") }
}

impl From<io::Error> for UnpackError {
    fn from(error: io::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl MemoryTree {
    /// The regular files of a gzipped tar archive. Links and devices are passed over.
    pub fn unpack(archive: &[u8], limits: Limits) -> Result<Self, UnpackError> {
        // The reader holds a long name or a block of attributes in memory whole, so the stream is bounded too.
        let most = limits.total_size.saturating_add(limits.entries.saturating_add(8).saturating_mul(ENTRY_OVERHEAD));
        let mut stream = MultiGzDecoder::new(archive).take(most);
        let tree = read_entries(&mut stream, limits);
        if stream.limit() == 0 { Err(UnpackError::TooLarge(limits.total_size)) } else { tree }
    }
}

fn read_entries(stream: impl Read, limits: Limits) -> Result<MemoryTree, UnpackError> {
    let mut tree = MemoryTree::default();
    let mut total = 0u64;
    for (count, entry) in (1..).zip(tar::Archive::new(stream).entries()?) {
        let mut entry = entry?;
        if count > limits.entries {
            return Err(UnpackError::TooManyEntries(limits.entries));
        }
        if !matches!(entry.header().entry_type(), EntryType::Regular | EntryType::Continuous) {
            continue;
        }
        let Some(path) = file_path(&entry.path_bytes())? else { continue };
        if entry.size() > limits.file_size {
            return Err(UnpackError::FileTooLarge { path: path.to_string(), limit: limits.file_size });
        }
        total = total.saturating_add(entry.size());
        if total > limits.total_size {
            return Err(UnpackError::TooLarge(limits.total_size));
        }
        let mut content = vec![0; entry.size() as usize];
        entry.read_exact(&mut content)?;
        tree.insert(path, content);
    }
    Ok(tree)
}

/// None for a folder, which old archives mark only by a final slash.
fn file_path(name: &[u8]) -> Result<Option<TreePath>, UnpackError> {
    if name.len() > MAX_PATH_LENGTH {
        return Err(UnpackError::PathTooLong);
    }
    // Helm reads archives that were made on Windows, with its separator.
    let name = String::from_utf8_lossy(name).replace('\\', "/");
    match TreePath::new(&name) {
        Ok(path) if !name.starts_with('/') && !name.split('/').any(|part| part == "..") => {
            Ok((!path.is_root() && !name.ends_with('/')).then_some(path))
        }
        _ => Err(UnpackError::Escapes(name)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tree;

    fn pack(entries: &[(&str, EntryType, usize)]) -> Vec<u8> {
        let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
        for &(name, kind, size) in entries {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_entry_type(kind);
            header.set_size(size as u64);
            header.set_cksum();
            builder.append(&header, &*vec![b'x'; size]).unwrap();
        }
        builder.into_inner().unwrap().finish().unwrap()
    }

    #[test]
    fn only_files_are_taken() {
        let archive = pack(&[("./a/b", EntryType::Regular, 2), ("a/link", EntryType::Symlink, 0)]);
        let tree = MemoryTree::unpack(&archive, Limits::CHART).unwrap().with_label_prefix("a.tgz/");
        let path = TreePath::new("a/b").unwrap();
        assert_eq!((&*tree.read(&path).unwrap(), &*tree.label(&path)), (&b"xx"[..], "a.tgz/a/b"));
        assert_eq!(tree.files(&TreePath::root()).unwrap(), [path]);
    }

    #[test]
    fn entries_may_not_escape() {
        for name in ["../x", "a/../../x", "a/../b/x", "/x", r"a\..\..\x"] {
            let result = MemoryTree::unpack(&pack(&[(name, EntryType::Regular, 1)]), Limits::CHART);
            assert_eq!(result.unwrap_err(), UnpackError::Escapes(name.replace('\\', "/")));
        }
    }

    #[test]
    fn each_limit_may_be_reached_but_not_passed() {
        let unpack = |sizes: &[usize]| {
            let entries: Vec<_> = sizes.iter().map(|&size| ("f", EntryType::Regular, size)).collect();
            MemoryTree::unpack(&pack(&entries), Limits { total_size: 15, file_size: 10, entries: 3 }).err()
        };
        assert_eq!(unpack(&[10, 5, 0]), None);
        assert_eq!(unpack(&[11]), Some(UnpackError::FileTooLarge { path: "f".into(), limit: 10 }));
        assert_eq!(unpack(&[10, 6]), Some(UnpackError::TooLarge(15)));
        assert_eq!(unpack(&[0, 0, 0, 0]), Some(UnpackError::TooManyEntries(3)));
        assert!(file_path(&[b'a'; MAX_PATH_LENGTH]).is_ok());
        assert_eq!(file_path(&[b'a'; MAX_PATH_LENGTH + 1]), Err(UnpackError::PathTooLong));
    }

    #[test]
    fn the_limits_are_those_of_the_manual() {
        assert_eq!(Limits::CHART, Limits { total_size: 100 << 20, file_size: 5 << 20, entries: 50_000 });
        assert_eq!(Limits::ARTIFACT, Limits { total_size: 512 << 20, file_size: 128 << 20, entries: 200_000 });
        assert_eq!(MAX_PATH_LENGTH, 1024);
    }

    #[test]
    fn a_huge_name_counts_against_the_size() {
        let archive = pack(&[("name", EntryType::GNULongName, 100_000), ("f", EntryType::Regular, 1)]);
        let result = MemoryTree::unpack(&archive, Limits { total_size: 15, file_size: 10, entries: 3 });
        assert_eq!(result.unwrap_err(), UnpackError::TooLarge(15));
    }

    #[test]
    fn a_cut_off_archive_is_damaged() {
        let archive = pack(&[("a", EntryType::Regular, 5000)]);
        for bytes in [&archive[..archive.len() / 2], b"<html>", b""] {
            assert!(matches!(MemoryTree::unpack(bytes, Limits::CHART), Err(UnpackError::Damaged(_))));
        }
    }
}
