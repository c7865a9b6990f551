//! Downloads and results on disk.
//!
//! ```text
//! v1/blobs/<sha256 of the content>
//! v1/records/<sha256 of the source>/<sha256 of the name>    what a version, tag or branch was last seen to be
//! v1/git/<sha256 of the address and commit>/                a bare repository with that one commit
//! v1/results/<bucket>/<sha256 of the build and inputs>      what was learned of a chart or a release
//! v1/tmp/                                                   whatever is being written
//! ```
//!
//! Everything is renamed into place and checked when read, so no lock is needed, and what is damaged or absent is
//! downloaded again. A write that fails is passed over: the run goes on without.

mod results;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::{NamedTempFile, TempDir};

pub use self::results::Results;
use crate::digest::Digest;

const LAYOUT: &str = "v1";
const HOUR: Duration = Duration::from_secs(3600);
/// In a folder, the file that holds the digest of its packs.
const SEAL: &str = "seal";

/// The folder of downloads. Deleting it is always safe.
#[derive(Debug, Clone)]
pub struct Cache {
    root: Option<PathBuf>,
}

/// An amount of cached downloads.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Archives, indexes, manifests and commits.
    pub downloads: u64,
    /// Their size, with the records that lead to them and the results that were worked out from them.
    pub bytes: u64,
}

impl Cache {
    /// The cache in `folder`, which is made when the first download is stored.
    pub fn new(folder: &Path) -> Self {
        Self { root: Some(folder.join(LAYOUT)) }
    }

    pub(crate) fn none() -> Self {
        Self { root: None }
    }

    /// What it holds.
    pub fn info(&self) -> io::Result<Usage> {
        self.tally(|_, _| Ok(true))
    }

    /// Removes what no run has used for `unused_for`, and tells how much that was. Nothing else in the folder is touched.
    pub fn prune(&self, unused_for: Duration) -> io::Result<Usage> {
        self.tally(|area, item| {
            let used = fs::metadata(item.join(SEAL)).or_else(|_| fs::symlink_metadata(item))?.modified()?;
            // Another process may be writing there.
            let limit = if area == "tmp" { HOUR } else { unused_for };
            if used.elapsed().unwrap_or_default() < limit {
                return Ok(false);
            }
            if item.is_dir() { fs::remove_dir_all(item) } else { fs::remove_file(item) }.map(|()| true)
        })
    }

    fn tally(&self, counts: impl Fn(&str, &Path) -> io::Result<bool>) -> io::Result<Usage> {
        let mut usage = Usage::default();
        let Some(root) = &self.root else { return Ok(usage) };
        for area in ["blobs", "git", "records", "results", "tmp"] {
            let mut items = children(&root.join(area));
            if matches!(area, "records" | "results") {
                items = items.iter().flat_map(|source| children(source)).collect();
            }
            for item in items {
                let bytes = size(&item);
                match counts(area, &item) {
                    Ok(true) => {
                        usage.bytes += bytes;
                        usage.downloads += u64::from(matches!(area, "blobs" | "git"));
                    }
                    Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(usage)
    }

    fn path(&self, area: &str, name: &Digest) -> Option<PathBuf> {
        Some(self.root.as_ref()?.join(area).join(name.hex()))
    }

    pub(crate) fn blob(&self, digest: &Digest) -> Option<Vec<u8>> {
        let file = self.path("blobs", digest)?;
        let content = fs::read(&file).ok().filter(|content| Digest::of(content) == *digest)?;
        mark_used(&file);
        Some(content)
    }

    pub(crate) fn put_blob(&self, digest: &Digest, content: &[u8]) {
        self.write(self.path("blobs", digest), content);
    }

    pub(crate) fn remove_blob(&self, digest: &Digest) {
        _ = self.path("blobs", digest).map(fs::remove_file);
    }

    fn record_path(&self, source: &str, name: &str) -> Option<PathBuf> {
        Some(self.path("records", &Digest::of(source.as_bytes()))?.join(Digest::of(name.as_bytes()).hex()))
    }

    /// What `name` was last seen to be at `source`.
    pub(crate) fn record(&self, source: &str, name: &str) -> Option<String> {
        let file = self.record_path(source, name)?;
        mark_used(&file);
        read_record(&file).map(|(_, value)| value)
    }

    /// All names on record for `source`, with their values, in order. Listing them is no use of them.
    pub(crate) fn records(&self, source: &str) -> Vec<(String, String)> {
        let files = self.path("records", &Digest::of(source.as_bytes())).map(|folder| children(&folder));
        let mut records: Vec<_> = files.iter().flatten().filter_map(|file| read_record(file)).collect();
        records.sort();
        records
    }

    /// `source` is stored only as a digest, so it may hold a credential.
    pub(crate) fn put_record(&self, source: &str, name: &str, value: &str) {
        if self.record(source, name).as_deref() != Some(value) {
            let json = serde_json::json!([name, value]).to_string();
            self.write(self.record_path(source, name), format!("{} {json}", Digest::of(json.as_bytes())).as_bytes());
        }
    }

    fn write(&self, file: Option<PathBuf>, content: &[u8]) -> Option<()> {
        let file = file?;
        let mut draft = NamedTempFile::new_in(self.drafts()?).ok()?;
        draft.write_all(content).ok()?;
        fs::create_dir_all(file.parent()?).ok()?;
        draft.persist(file).ok().map(drop)
    }

    fn drafts(&self) -> Option<PathBuf> {
        Some(self.root.as_ref()?.join("tmp")).filter(|folder| fs::create_dir_all(folder).is_ok())
    }

    /// A folder to fetch a repository into: in the cache if that can be written, else among the temporary files.
    pub(crate) fn draft_repository(&self) -> io::Result<TempDir> {
        self.drafts().and_then(|drafts| TempDir::new_in(drafts).ok()).map_or_else(TempDir::new, Ok)
    }

    pub(crate) fn repository(&self, key: &str) -> Option<PathBuf> {
        let folder = self.path("git", &Digest::of(key.as_bytes()))?;
        let sound = fs::read_to_string(folder.join(SEAL)).ok()? == seal(&folder)?;
        mark_used(&folder.join(SEAL));
        sound.then_some(folder)
    }

    /// Moves a draft into the cache, and tells where that key's repository now is.
    pub(crate) fn put_repository(&self, key: &str, draft: &Path) -> Option<PathBuf> {
        let folder = self.path("git", &Digest::of(key.as_bytes()))?;
        fs::write(draft.join(SEAL), seal(draft)?).ok()?;
        fs::create_dir_all(folder.parent()?).ok()?;
        if fs::rename(draft, &folder).is_err() && self.repository(key).is_none() {
            fs::remove_dir_all(&folder).ok()?;
            fs::rename(draft, &folder).ok()?;
        }
        Some(folder)
    }
}

fn read_record(file: &Path) -> Option<(String, String)> {
    let text = fs::read_to_string(file).ok()?;
    let (_, json) = text.split_once(' ').filter(|(digest, json)| Digest::of(json.as_bytes()).to_string() == *digest)?;
    serde_json::from_str(json).ok()
}

/// A digest of all that a bare repository needs to be read. Archivers may drop its empty folders, so they are remade.
fn seal(repository: &Path) -> Option<String> {
    _ = fs::create_dir(repository.join("refs"));
    let mut files = children(&repository.join("objects/pack"));
    files.sort();
    files.extend(["HEAD", "config"].map(|name| repository.join(name)));
    files.iter().map(|file| Some(Digest::of(&fs::read(file).ok()?).hex().to_owned())).collect()
}

/// The time of modification serves as the time of last use, to within an hour.
fn mark_used(file: &Path) {
    let age = fs::metadata(file).and_then(|metadata| metadata.modified()).map(|time| time.elapsed());
    if matches!(age, Ok(Ok(age)) if age > HOUR) {
        _ = fs::File::options().write(true).open(file).and_then(|file| file.set_modified(SystemTime::now()));
    }
}

fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn size(item: &Path) -> u64 {
    match fs::symlink_metadata(item) {
        Ok(metadata) if metadata.is_dir() => children(item).iter().map(|child| size(child)).sum(),
        other => other.map_or(0, |metadata| metadata.len()),
    }
}
