//! The engine's results, kept beside the downloads.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use foresail_engine::ResultStore;
use foresail_source::{Cache, Results};

struct OnDisk(Results);

/// How much of a program's file holds its headers, and with them the id that its linker gave it.
const HEADERS: u64 = 8192;

/// None if the program can't read its own file, since nothing else tells it from another build of the same version.
pub(crate) fn store(cache_dir: &Path) -> Option<Arc<dyn ResultStore>> {
    let build = build_of(&std::env::current_exe().ok()?).ok()?;
    Some(Arc::new(OnDisk(Cache::new(cache_dir).results(&build))))
}

/// Hashing the whole file would take as long as a small diff. Not every linker gives an id, so the size and the time
/// count too, the latter in the whole seconds that an archive keeps.
fn build_of(program: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(program)?;
    let metadata = file.metadata()?;
    let made = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    let mut build = [metadata.len(), made.as_secs()].map(u64::to_le_bytes).concat();
    file.take(HEADERS).read_to_end(&mut build)?;
    Ok(build)
}

impl ResultStore for OnDisk {
    fn get(&self, key: &[u8; 32]) -> Option<Vec<u8>> {
        self.0.get(key)
    }

    fn put(&self, key: &[u8; 32], result: &[u8]) {
        self.0.put(key, result);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_build_is_told_by_its_headers_size_and_time_and_not_by_its_place() {
        let build = |content: &[u8], seconds| {
            let program = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&program, content).unwrap();
            program.as_file().set_modified(UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
            build_of(program.path()).unwrap()
        };
        let one = build(&[1; 9000], 5);
        assert_eq!(one, build(&[1; 9000], 5));
        for other in [build(&[2; 9000], 5), build(&[1; 9001], 5), build(&[1; 9000], 6)] {
            assert_ne!(one, other);
        }
    }
}
