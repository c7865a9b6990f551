//! From a source's `ref` to a commit.

use std::collections::BTreeMap;

use foresail_flux::GitReference;
use gix::ObjectId;

use crate::git::error::explain;
use crate::git::store::Store;
use crate::{Cache, Result, failed, versions};

/// Full names, with the commits that they lead to.
pub(super) struct Refs(pub(super) BTreeMap<String, ObjectId>);

/// The commit to get.
pub(super) struct Target {
    pub(super) commit: ObjectId,
    /// The name under which the remote offers it.
    pub(super) full_name: Option<String>,
    /// The name that Flux puts in the revision.
    pub(super) name: Option<String>,
}

impl Target {
    pub(super) fn commit(commit: ObjectId) -> Self {
        Self { commit, full_name: None, name: None }
    }

    /// The target of a reference that needs no looking up.
    pub(super) fn by_hash(reference: &GitReference) -> Result<Option<Self>> {
        match reference {
            GitReference::Commit { hash, branch } => {
                let commit = ObjectId::from_hex(hash.as_bytes());
                let commit =
                    commit.map_err(|_| failed(format!("`{hash}` is not a commit's full hash of 40 digits")))?;
                Ok(Some(Self { name: branch.clone(), ..Self::commit(commit) }))
            }
            GitReference::Any(text) => Ok(ObjectId::from_hex(text.as_bytes()).ok().map(Self::commit)),
            _ => Ok(None),
        }
    }
}

/// Whether `name` is a full name that is neither a branch nor a tag, such as a pull request's.
pub(super) fn is_unusual(name: &str) -> bool {
    name.starts_with("refs/") && !name.starts_with("refs/heads/") && !name.starts_with("refs/tags/")
}

/// Whether `reference`, which once led to `full_name`, names that tag rather than a branch or a range.
pub(super) fn names_one_tag(reference: &GitReference, full_name: &str) -> bool {
    let is_range = matches!(reference, GitReference::Semver(range) if !versions::is_pinned(range));
    full_name.starts_with("refs/tags/") && !is_range
}

impl Refs {
    /// The names whose commits have been fetched from `address`.
    pub(super) fn cached(cache: &Cache, address: &str) -> Self {
        let records = cache.records(address).into_iter();
        Self(records.filter_map(|(name, hash)| Some((name, ObjectId::from_hex(hash.as_bytes()).ok()?))).collect())
    }

    pub(super) fn of_local(store: &Store) -> Result<Self> {
        let read = |repository: &gix::Repository| {
            let references = repository.references()?;
            let named = references.all()?.flatten().filter_map(|mut reference| {
                Some((reference.name().as_bstr().to_string(), reference.peel_to_id().ok()?.detach()))
            });
            let head = repository.head_id().ok().map(|id| ("HEAD".to_owned(), id.detach()));
            Ok(Self(named.chain(head).collect()))
        };
        store.with(read).map_err(|error| failed(explain(&error)))
    }

    pub(super) fn find(&self, reference: &GitReference) -> Result<Target> {
        let tags: Vec<_> = self.0.keys().filter_map(|name| name.strip_prefix("refs/tags/")).collect();
        let (what, name, prefixes): (_, &str, &[_]) = match reference {
            GitReference::Branch(name) => ("branch", name, &["refs/heads/"]),
            GitReference::Tag(name) => ("tag", name, &["refs/tags/"]),
            GitReference::Semver(range) => ("tag", tags[versions::choose(range, &tags)?], &["refs/tags/"]),
            GitReference::Name(name) => ("reference", name, &[""]),
            GitReference::Any(name) | GitReference::Commit { hash: name, .. } => {
                ("branch or tag", name, &["", "refs/tags/", "refs/heads/"])
            }
            GitReference::Head => ("reference", "HEAD", &[""]),
        };
        let found = prefixes.iter().find_map(|prefix| self.0.get_key_value(&format!("{prefix}{name}")));
        let (full_name, &commit) = found.ok_or_else(|| {
            let nearest = if what.ends_with("tag") { versions::nearest(name, &tags) } else { String::new() };
            failed(format!("there is no {what} `{name}`{nearest}"))
        })?;
        Ok(Target { commit, full_name: Some(full_name.clone()), name: Some(name.to_owned()) })
    }
}
