//! A folder can be listed many times in one commit, so a small download can hold more files than any memory.

use std::collections::HashMap;

use gix::ObjectId;

use crate::git::error::explain;
use crate::{Result, failed};

const MAX_ENTRIES: u64 = 1_000_000;
const MAX_DEPTH: usize = 200;

pub(super) fn check(commit: &gix::Commit<'_>, label: &str) -> Result<()> {
    let measured = commit.tree_id().and_then(|tree| measure(commit.repo(), tree.detach(), 0, &mut HashMap::new()));
    match measured.map_err(|error| failed(format!("{label}: {}", explain(&error))))? {
        (_, depth) if depth > MAX_DEPTH => {
            Err(failed(format!("{label} nests folders deeper than the limit of {MAX_DEPTH}")))
        }
        (entries, _) if entries > MAX_ENTRIES => {
            Err(failed(format!("{label} has more than the limit of {MAX_ENTRIES} entries")))
        }
        _ => Ok(()),
    }
}

/// How many entries are below a folder that is at `level`, and how deeply its folders nest.
fn measure(
    repository: &gix::Repository,
    folder: ObjectId,
    level: usize,
    known: &mut HashMap<ObjectId, (u64, usize)>,
) -> gix::Result<(u64, usize)> {
    if level > MAX_DEPTH {
        return Ok((0, 0));
    }
    if let Some(&size) = known.get(&folder) {
        return Ok(size);
    }
    let tree = repository.find_tree(folder)?;
    let listed = tree.decode()?.entries;
    let mut entries = listed.len() as u64;
    let mut depth = 0;
    for entry in listed.iter().filter(|entry| entry.mode.is_tree()) {
        let below = measure(repository, entry.oid.to_owned(), level + 1, known)?;
        entries = entries.saturating_add(below.0);
        depth = depth.max(below.1 + 1);
    }
    known.insert(folder, (entries, depth));
    Ok((entries, depth))
}

#[cfg(test)]
mod tests {
    use gix::objs::tree::{Entry, EntryKind};

    use super::*;

    /// Checks a commit in which each level lists the one below it so many times.
    fn nested(widths: &[usize]) -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        gix::init_bare(folder.path()).unwrap();
        let store = crate::git::store::Store::open_foreign(folder.path()).unwrap();
        store.with(|repository| {
            let root = widths.iter().rev().fold(repository.empty_tree().id, |oid, &width| {
                let entry = |n| Entry { mode: EntryKind::Tree.into(), filename: format!("{n:04}").into(), oid };
                repository.write_object(gix::objs::Tree { entries: (0..width).map(entry).collect() }).unwrap().detach()
            });
            check(&repository.new_commit("Nest", root, None::<ObjectId>).unwrap(), "it")
        })
    }

    #[test]
    fn each_limit_may_be_reached_but_not_passed() {
        assert_eq!((nested(&[1000, 999]), nested(&[1; MAX_DEPTH])), (Ok(()), Ok(())));
        for widths in [&[101, 9900][..], &[10; 40]] {
            assert_eq!(nested(widths), Err(failed("it has more than the limit of 1000000 entries")));
        }
        assert_eq!(nested(&[1; MAX_DEPTH + 1]), Err(failed("it nests folders deeper than the limit of 200")));
    }
}
