//! What one run has worked out, for the next.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Once;

use super::{Cache, children, mark_used};
use crate::digest::Digest;

/// Results are spread over this many folders, so that keeping to the limit never means listing all of them.
const BUCKETS: usize = 256;
const MAX_BYTES: u64 = 256 << 20;
/// The least that a file takes on disk.
const BLOCK: u64 = 4096;

/// The results of one build of foresail, each under the digest of its inputs.
///
/// A file starts with a digest of its name and its content, so one that is damaged, or copied to another's place, is
/// a miss. A run trims a folder to its share of the limit before it first writes there, the least recently used first.
pub struct Results {
    cache: Cache,
    build: Digest,
    bucket_bytes: u64,
    trimmed: [Once; BUCKETS],
}

impl Cache {
    /// `build` tells this program from any other, which might work out something else from the same inputs.
    pub fn results(&self, build: &[u8]) -> Results {
        let trimmed = [const { Once::new() }; BUCKETS];
        Results { cache: self.clone(), build: Digest::of(build), bucket_bytes: MAX_BYTES / BUCKETS as u64, trimmed }
    }
}

impl Results {
    /// What was put under `key`, if it is still there and whole.
    pub fn get(&self, key: &[u8; 32]) -> Option<Vec<u8>> {
        let (name, file) = self.place(key)?;
        let stored = fs::read(&file).ok()?;
        let (checksum, result) = stored.split_at_checked(name.hex().len())?;
        (checksum == seal(&name, result).hex().as_bytes()).then(|| {
            mark_used(&file);
            result.to_vec()
        })
    }

    /// Keeps `result`, unless it is too large or the cache can't be written.
    pub fn put(&self, key: &[u8; 32], result: &[u8]) {
        let Some((name, file)) = self.place(key).filter(|_| result.len() as u64 <= self.bucket_bytes / 2) else {
            return;
        };
        self.trimmed[usize::from(key[0])].call_once(|| file.parent().into_iter().for_each(|bucket| self.trim(bucket)));
        self.cache.write(Some(file), &[seal(&name, result).hex().as_bytes(), result].concat());
    }

    fn place(&self, key: &[u8; 32]) -> Option<(Digest, PathBuf)> {
        let name = Digest::of(&[key, self.build.hex().as_bytes()].concat());
        let file = self.cache.root.as_ref()?.join(format!("results/{:02x}/{}", key[0], name.hex()));
        Some((name, file))
    }

    fn trim(&self, bucket: &Path) {
        let described = |file: PathBuf| {
            let metadata = fs::symlink_metadata(&file).ok()?;
            Some((metadata.modified().ok()?, metadata.len().next_multiple_of(BLOCK), file))
        };
        let mut files: Vec<_> = children(bucket).into_iter().filter_map(described).collect();
        files.sort();
        let mut bytes = 0;
        for (_, size, file) in files.into_iter().rev() {
            bytes += size;
            if bytes > self.bucket_bytes {
                _ = fs::remove_file(file);
            }
        }
    }
}

fn seal(name: &Digest, result: &[u8]) -> Digest {
    Digest::of(&[name.hex().as_bytes(), result].concat())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    fn key(last: u8) -> [u8; 32] {
        std::array::from_fn(|at| if at == 31 { last } else { 0 })
    }

    #[test]
    fn a_result_is_found_by_the_same_build_under_the_same_key() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path());
        cache.results(b"one").put(&key(1), b"result");
        assert_eq!(cache.results(b"one").get(&key(1)).unwrap(), b"result");
        assert_eq!(cache.results(b"one").get(&key(2)), None);
        assert_eq!(cache.results(b"two").get(&key(1)), None);
        assert_eq!(cache.prune(Duration::ZERO).unwrap().bytes, 70);
        assert_eq!(cache.results(b"one").get(&key(1)), None);
    }

    #[test]
    fn a_file_that_is_damaged_or_misplaced_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let results = Cache::new(folder.path()).results(b"build");
        let file = |last| results.place(&key(last)).unwrap().1;
        results.put(&key(1), b"result");
        let whole = fs::read(file(1)).unwrap();
        fs::write(file(2), &whole).unwrap();
        assert_eq!(results.get(&key(2)), None);
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&whole[..at], &flipped] {
                fs::write(file(1), damaged).unwrap();
                assert_eq!(results.get(&key(1)), None, "damaged at {at}");
            }
        }
    }

    #[test]
    fn the_least_recently_used_make_room() {
        let folder = tempfile::tempdir().unwrap();
        let run = || Results { bucket_bytes: 3 * BLOCK, ..Cache::new(folder.path()).results(b"build") };
        let first = run();
        for last in 1..=5 {
            first.put(&key(last), b"result");
            let file = fs::File::open(first.place(&key(last)).unwrap().1).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(last.into())).unwrap();
        }
        let second = run();
        second.get(&key(1)).unwrap();
        second.put(&key(6), b"result");
        second.put(&key(7), &[0; 2 * BLOCK as usize]);
        let kept: Vec<u8> = (1..=7).filter(|&last| second.get(&key(last)).is_some()).collect();
        assert_eq!(kept, [1, 4, 5, 6]);
    }
}
