//! Reading git's loose objects.
//!
//! gix maps each one into memory. For small files that is several times the work of reading them, and each unmapping
//! interrupts every thread of the process.

use std::cell::RefCell;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::sync::OnceLock;

use gix::ObjectId;
use gix::objs::Kind;
use gix::zlib::{Inflate, Status};

/// Beyond this, mapping an object costs little beside inflating it.
const MAX_SIZE: usize = 256 << 10;

thread_local! {
    /// With room for an object before and after. Setting these up takes longer than inflating a manifest.
    static INFLATER: RefCell<(Inflate, [Vec<u8>; 2])> = RefCell::new((Inflate::default(), [(); 2].map(|()| vec![0; MAX_SIZE])));
}

/// The small loose objects of one repository.
pub(super) struct LooseObjects {
    folder: PathBuf,
    /// For each first byte of an id, whether it has a folder. A fresh clone has none, which spares it the search.
    has_folder: [OnceLock<bool>; 256],
}

impl LooseObjects {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, has_folder: [const { OnceLock::new() }; 256] }
    }

    /// None if it is packed, large, damaged or of another kind, all of which are gix's to deal with.
    pub(super) fn read<T>(&self, id: ObjectId, kind: Kind, take: impl FnOnce(&[u8]) -> T) -> Option<T> {
        let folder = || self.folder.join(id.to_hex_with_len(2).to_string());
        self.has_folder[usize::from(id.first_byte())].get_or_init(|| folder().is_dir()).then_some(())?;
        let mut file = File::open(folder().join(&id.to_string()[2..])).ok()?;
        INFLATER.with_borrow_mut(|(inflater, [deflated, object])| {
            // If one call doesn't give all of the file, the stream won't end.
            let length = file.read(deflated).ok()?;
            inflater.reset();
            let (status, _, length) = inflater.once(&deflated[..length], object).ok()?;
            let object = &object[..length];
            let (found, size, header) = gix::objs::decode::loose_header(object).ok()?;
            let content = &object[header..];
            (status == Status::StreamEnd && found == kind && content.len() as u64 == size).then(|| take(content))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_a_small_and_whole_object_of_the_right_kind_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let repository = gix::init_bare(folder.path()).unwrap();
        let write = |content: &[u8]| repository.write_blob(content).unwrap().detach();
        let [empty, small, large] = [&b""[..], b"kind: Secret\n", &[b'a'; MAX_SIZE]].map(write);
        let objects = LooseObjects::new(folder.path().join("objects"));
        let read = |id, kind| objects.read(id, kind, <[u8]>::to_vec);
        assert_eq!(read(large, Kind::Blob), None);
        assert_eq!(read(empty, Kind::Blob).unwrap(), b"");
        assert_eq!(read(small, Kind::Blob).unwrap(), b"kind: Secret\n");
        assert_eq!(read(small, Kind::Tree), None);

        let name = small.to_string();
        let file = folder.path().join("objects").join(&name[..2]).join(&name[2..]);
        let whole = fs::read(&file).unwrap();
        for length in 0..whole.len() {
            fs::remove_file(&file).unwrap();
            fs::write(&file, &whole[..length]).unwrap();
            assert_eq!(read(small, Kind::Blob), None, "cut at {length}");
        }
    }
}
