//! Commits of other repositories. Each is fetched without history into a bare repository of its own, which is then
//! never changed: that is what makes the cache safe for two processes.

mod address;
mod copy;
mod failure_slot;
mod http;
mod known_hosts;
mod origin;
mod refs;
mod server;
mod size;
mod ssh;
mod submodules;
mod verify;

use std::collections::HashMap;
use std::sync::Arc;

use foresail_flux::GitReference;
use foresail_flux::fetch::{Access, Artifact, Revision};
use foresail_runtime::Memo;
use gix::ObjectId;
use gix::remote::fetch::Shallow;
use tempfile::TempDir;

use self::address::{Address, Place};
pub(crate) use self::origin::fetch_from_origin;
use self::refs::{Refs, Target};
use self::server::Server;
use super::commit_tree::{CommitTree, Submodules};
use super::error::explain;
use super::repository::Commit;
use super::store::{self, Store};
use crate::context::Context;
use crate::{Result, failed};

const USUAL_REFS: [&str; 3] = ["HEAD", "refs/heads/*", "refs/tags/*"];

#[derive(Default)]
pub(crate) struct Remotes {
    /// By the address, and the one name that was asked for, if not all were.
    listings: Memo<(String, Option<String>, Access), Result<Arc<Refs>>>,
    commits: Memo<(String, ObjectId, Access), Result<Commit>>,
}

impl Remotes {
    pub(crate) fn artifact(
        &self,
        context: &Context,
        url: &str,
        reference: &GitReference,
        recurse_submodules: bool,
        access: &Access,
    ) -> Result<Artifact> {
        let address = Address::parse(&context.options.policy, url)?;
        let server = Server { context, address: &address, access, token: None };
        let target = self.resolve(&server, reference)?;
        let commit = self.commit(&server, &target)?;
        if let Some(verification) = &access.verification {
            verify::check(&server, &target, &commit, verification)?;
        }
        let mut stores = HashMap::new();
        if recurse_submodules {
            self.add_submodules(&server, &commit, &Default::default(), &mut stores)?;
        }
        let label = format!("{}@{}/", address.label, commit.id.to_hex_with_len(7));
        let revision = Revision { name: target.name, digest: format!("sha1:{}", commit.id), time: Some(commit.time()) };
        let tree = CommitTree::new(commit.store, commit.tree, Submodules::Fetched(stores), label);
        Ok(Artifact { tree: Arc::new(tree), revision })
    }

    fn resolve(&self, server: &Server<'_>, reference: &GitReference) -> Result<Target> {
        let Server { context, address, .. } = server;
        let in_repository = |error| failed(format!("{}: {error}", address.label));
        if let Some(target) = Target::by_hash(reference)? {
            return Ok(target);
        }
        if let Place::Local(store) = &address.place {
            return Refs::of_local(store).and_then(|refs| refs.find(reference)).map_err(in_repository);
        }
        let cached = Refs::cached(&context.cache, &address.text).find(reference).ok();
        let only = match reference {
            GitReference::Name(name) | GitReference::Any(name) if refs::is_unusual(name) => Some(name.clone()),
            _ => None,
        };
        match cached {
            Some(target) if context.options.offline => return Ok(target),
            // A tag may have been pushed again, but that takes no list of all the others to see.
            Some(Target { full_name: Some(name), .. }) if refs::names_one_tag(reference, &name) => {
                if let Ok(target) = self.list(server, Some(name))?.find(reference) {
                    return Ok(target);
                }
            }
            _ => {}
        }
        self.list(server, only)?.find(reference).map_err(in_repository)
    }

    /// The server's branches and tags, or `only` that one full name.
    fn list(&self, server: &Server<'_>, only: Option<String>) -> Result<Arc<Refs>> {
        let Server { context, address, access, .. } = server;
        self.listings.get_or(&(address.text.clone(), only.clone(), Access::clone(access)), || {
            context.download(&format!("{} (branches and tags)", address.label), || {
                let (_folder, scratch) = scratch(context)?;
                let patterns = only.as_deref().map_or(USUAL_REFS.to_vec(), |name| vec![name]);
                server.list(&scratch, &patterns).map(Arc::new)
            })
        })
    }

    fn commit(&self, server: &Server<'_>, target: &Target) -> Result<Commit> {
        let Server { context, address, access, .. } = server;
        if let Place::Local(store) = &address.place {
            store.with(|repository| {
                let commit = repository.find_commit(target.commit).map_err(|_| no_such_commit(address, target))?;
                size::check(&commit, &address.label)
            })?;
            return Commit::find(store, target.commit).map_err(failed)?.ok_or_else(|| no_such_commit(address, target));
        }
        let commit = self.commits.get_or(&(address.text.clone(), target.commit, Access::clone(access)), || {
            let key = format!("{} {}", address.text, target.commit);
            let cached = context.cache.repository(&key).and_then(|folder| Store::open_foreign(&folder).ok());
            let what = format!("{}@{}", address.label, target.commit.to_hex_with_len(7));
            let cached = cached.inspect(|_| context.log_cached(&what));
            let store = cached.map_or_else(|| context.download(&what, || download(server, target, &key)), Ok)?;
            Commit::find(&store, target.commit).map_err(failed)?.ok_or_else(|| no_such_commit(address, target))
        })?;
        if let Some(full_name) = &target.full_name {
            context.cache.put_record(&address.text, full_name, &target.commit.to_string());
        }
        Ok(commit)
    }
}

fn download(server: &Server<'_>, target: &Target, key: &str) -> Result<Arc<Store>> {
    let tip = Shallow::DepthAtRemote(std::num::NonZeroU32::MIN);
    let attempt = |refspecs: &[String], depth| {
        let (folder, repository) = scratch(server.context)?;
        server.fetch(&repository, refspecs, depth)?;
        let Ok(commit) = repository.find_commit(target.commit) else { return Ok(None) };
        size::check(&commit, &server.address.label)?;
        Ok(Some(folder))
    };
    let wanted = target.full_name.clone().unwrap_or_else(|| target.commit.to_string());
    let folder = match attempt(&[format!("+{wanted}:refs/wanted")], tip) {
        Ok(Some(folder)) => folder,
        Err(server::Fault::Connection(error)) => return Err(error),
        // Not every server hands out a commit by its hash, and a branch may just have moved on.
        Ok(None) | Err(server::Fault::Protocol(_)) => {
            let history = ["heads", "tags"].map(|kind| format!("+refs/{kind}/*:refs/{kind}/*"));
            attempt(&history, Shallow::NoChange)?.ok_or_else(|| no_such_commit(server.address, target))?
        }
    };
    let opened = match server.context.cache.put_repository(key, folder.path()) {
        Some(cached) => Store::open_foreign(&cached),
        None => Store::open_temporary(folder),
    };
    opened.map_err(|error| failed(explain(&error)))
}

/// An empty bare repository.
fn scratch(context: &Context) -> Result<(TempDir, gix::Repository)> {
    let folder = context
        .cache
        .draft_repository()
        .map_err(|error| failed(format!("can't make a folder to fetch into: {error}")))?;
    let options = store::options(gix::open::Options::isolated());
    let made =
        gix::ThreadSafeRepository::init_opts(folder.path(), gix::create::Kind::Bare, Default::default(), options);
    Ok((folder, made.map_err(|error| failed(explain(&error)))?.to_thread_local()))
}

fn no_such_commit(address: &Address, target: &Target) -> foresail_flux::fetch::FetchError {
    failed(format!("{} has no commit {}", address.label, target.commit))
}
