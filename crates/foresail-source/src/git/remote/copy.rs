//! Fetching from a repository on this machine, which git would do by starting a program.

use std::collections::BTreeSet;
use std::fs;

use gix::ObjectId;
use gix::error::ResultExt;
use gix::objs::{Kind, Write};

/// Copies `tip`, and its ancestors down to `depth` commits, as far as `to` lacks them.
pub(super) fn commits(from: &gix::Repository, to: &gix::Repository, tip: ObjectId, depth: u32) -> gix::Result<()> {
    let mut edge: BTreeSet<_> = to.shallow_commits()?.iter().flat_map(|commits| commits.iter().copied()).collect();
    let mut generation = vec![tip];
    let mut seen = BTreeSet::from([tip]);
    for _ in 0..depth {
        let mut parents = Vec::new();
        for id in generation.into_iter().filter(|id| from.has_object(id)) {
            let commit = from.find_commit(id)?;
            if !to.has_object(id) {
                files(from, to, commit.tree_id()?.detach())?;
                to.objects.write_buf(Kind::Commit, &commit.data)?;
                edge.insert(id);
            }
            parents.extend(commit.parent_ids().map(gix::Id::detach).filter(|&parent| seen.insert(parent)));
        }
        generation = parents;
        if generation.is_empty() {
            break;
        }
    }
    // Git must be told which commits lack their parents.
    edge.retain(|&id| to.find_commit(id).is_ok_and(|commit| commit.parent_ids().any(|parent| !to.has_object(parent))));
    let file = to.shallow_file()?;
    let lines = edge.iter().map(|id| format!("{id}\n")).collect::<String>();
    if !lines.is_empty() {
        fs::write(file, lines).or_error()
    } else if file.exists() {
        fs::remove_file(file).or_error()
    } else {
        Ok(())
    }
}

fn files(from: &gix::Repository, to: &gix::Repository, root: ObjectId) -> gix::Result<()> {
    let mut missing = vec![root];
    let mut next = 0;
    while let Some(&id) = missing.get(next) {
        next += 1;
        if from.find_header(id)?.kind() == Kind::Tree {
            let tree = from.find_tree(id)?;
            let entries = tree.decode()?.entries.into_iter().filter(|entry| !entry.mode.is_commit());
            missing.extend(entries.map(|entry| entry.oid.to_owned()).filter(|id| !to.has_object(id)));
        }
    }
    // A folder comes after its content, so that one that is there is whole.
    for id in missing.into_iter().rev() {
        let object = from.find_object(id)?;
        to.objects.write_buf(object.kind, &object.data)?;
    }
    Ok(())
}
