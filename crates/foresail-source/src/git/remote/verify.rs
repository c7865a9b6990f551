//! Signed commits and tags.

use std::num::NonZeroU32;

use foresail_flux::fetch::{GitVerification, SecretData, Verification};
use gix::ObjectId;
use gix::remote::fetch::Shallow;

use super::address::Place;
use super::refs::Target;
use super::scratch;
use super::server::Server;
use crate::git::error::explain;
use crate::git::repository::Commit;
use crate::signature::is_signed_for_git;
use crate::{Result, failed};

/// An object without its signature, and that signature.
type Signed = (Vec<u8>, Vec<u8>);

pub(super) fn check(server: &Server<'_>, target: &Target, commit: &Commit, verification: &Verification) -> Result<()> {
    let label = &server.address.label;
    if verification.mode != GitVerification::Head {
        let name = target.full_name.as_deref().filter(|name| name.starts_with("refs/tags/"));
        let name = name.ok_or_else(|| failed("`verify` asks for a signed tag, and `ref` names no tag"))?;
        judge(signed_tag(server, name, commit.id)?, &verification.keys, &format!("`{name}` of {label}"))?;
    }
    if verification.mode != GitVerification::Tag {
        let read = |repository: &gix::Repository| -> gix::Result<Option<Signed>> {
            let commit = repository.find_commit(commit.id)?;
            Ok(commit.signature()?.map(|(signature, rest)| (rest.to_bstring().into(), signature.to_vec())))
        };
        let signed = commit.store.with(read).map_err(|error| failed(explain(&error)))?;
        judge(signed, &verification.keys, &format!("commit {} of {label}", commit.id.to_hex_with_len(7)))?;
    }
    Ok(())
}

fn judge(signed: Option<Signed>, keys: &SecretData, what: &str) -> Result<()> {
    match signed {
        Some((content, signature)) if is_signed_for_git(keys, &content, &signature) => Ok(()),
        Some(_) => Err(failed(format!("{what} is not signed by a trusted key that is valid today"))),
        None => Err(failed(format!("{what} is not signed, and must be"))),
    }
}

/// The cache keeps commits, whichever name led to them, so a tag's own object is fetched each time.
fn signed_tag(server: &Server<'_>, name: &str, commit: ObjectId) -> Result<Option<Signed>> {
    let read = |repository: &gix::Repository| {
        let id = repository.find_reference(name).ok()?.try_id()?;
        let object = id.object().ok().filter(|object| object.kind == gix::objs::Kind::Tag)?;
        // A signed tag of another commit, or of another name, vouches for nothing here.
        let start = format!("object {commit}\ntype commit\ntag {}\n", name.strip_prefix("refs/tags/")?);
        let cut = memchr::memmem::rfind(&object.data, b"\n-----BEGIN ")
            .filter(|_| object.data.starts_with(start.as_bytes()))?;
        Some((object.data[..=cut].to_vec(), object.data[cut + 1..].to_vec()))
    };
    if let Place::Local(store) = &server.address.place {
        return Ok(store.with(read));
    }
    server.context.download(&format!("{} ({name})", server.address.label), || {
        let (_folder, repository) = scratch(server.context)?;
        server.fetch(&repository, &[format!("+{name}:{name}")], Shallow::DepthAtRemote(NonZeroU32::MIN))?;
        Ok(read(&repository))
    })
}
