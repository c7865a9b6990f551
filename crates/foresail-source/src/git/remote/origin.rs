//! Adding to the clone under review what a CI checkout left out.

use std::num::NonZeroU32;

use foresail_flux::fetch::Access;
use gix::ObjectId;
use gix::refs::transaction::PreviousValue;
use gix::remote::Direction;
use gix::remote::fetch::Shallow;

use super::address::{Address, Place};
use super::copy;
use super::server::Server;
use crate::context::Context;
use crate::git::error::explain;
use crate::{Commit, Repository, Result, failed};

pub(crate) fn fetch_from_origin(
    context: &Context,
    repository: &Repository,
    revision: &str,
    depth: u32,
    token: Option<&str>,
) -> Result<Commit> {
    let url = repository.store.with(|git| Some(git.find_remote("origin").ok()?.url(Direction::Fetch)?.to_bstring()));
    let url = url.ok_or_else(|| failed("the repository has no remote `origin`"))?;
    let address = Address::parse(&context.options.policy, &url.to_string())?;
    let server = Server { context, address: &address, access: &Access::default(), token };
    let (theirs, ours) = match ObjectId::from_hex(revision.as_bytes()) {
        Ok(hash) => (hash.to_string(), "refs/foresail/fetched".to_owned()),
        Err(_) => (format!("refs/heads/{revision}"), format!("refs/remotes/origin/{revision}")),
    };
    let depth = NonZeroU32::new(depth).filter(|_| repository.is_shallow());
    if let Place::Local(origin) = &address.place {
        let copy = |from: &gix::Repository, to: &gix::Repository| {
            let tip = from.rev_parse_single(theirs.as_str())?.detach();
            copy::commits(from, to, tip, depth.map_or(u32::MAX, NonZeroU32::get))?;
            to.reference(ours.as_str(), tip, PreviousValue::Any, "fetch").map(drop)
        };
        let copied = origin.with(|from| repository.store.with(|to| copy(from, to)));
        copied.map_err(|error| failed(format!("{}: {}", address.label, explain(&error))))?;
    } else {
        let depth = depth.map_or(Shallow::NoChange, Shallow::DepthAtRemote);
        context.download(&format!("{}@{revision}", address.label), || {
            Ok(repository.store.with(|git| server.fetch(git, &[format!("+{theirs}:{ours}")], depth))?)
        })?;
    }
    repository.resolve(if theirs.starts_with("refs/") { &ours } else { &theirs }).map_err(failed)
}
