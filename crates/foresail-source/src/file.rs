//! One file over HTTP, as a kustomization may name it.

use std::sync::Arc;

use foresail_flux::fetch::{Access, Artifact, Revision};
use foresail_tree::{MAX_FILE_SIZE, MemoryTree, TreePath};

use crate::context::Context;
use crate::digest::Digest;
use crate::net::{self, Call};
use crate::{Result, failed};

pub(crate) fn get(context: &Context, address: &str, access: &Access) -> Result<Artifact> {
    let url = net::parse_url(address)?;
    context.options.policy.check_url(&url)?;
    let label = net::show(&url);
    let (content, digest) = match context.options.offline.then(|| net::stored(context, &url)).flatten() {
        Some(stored) => {
            context.log_cached(&label);
            stored
        }
        None => context.download(&label, || {
            let login = context.keychain.for_http(&url, access)?;
            let content =
                net::revalidate(context, Call::get(url.clone(), &login, MAX_FILE_SIZE), |body| Ok(body.clone()))?;
            let digest = Digest::of(&content);
            Ok((content, digest))
        })?,
    };
    let mut tree = MemoryTree::default();
    tree.insert_copy(TreePath::new("download").map_err(failed)?, content.as_slice().into(), label);
    Ok(Artifact { tree: Arc::new(tree), revision: Revision { name: None, digest: digest.to_string(), time: None } })
}
