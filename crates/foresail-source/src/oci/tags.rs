//! The tags that an input provider lists, with their digests.

use std::sync::Arc;

use foresail_flux::TagFilter;
use foresail_flux::fetch::{Access, Artifact, Revision, TAGS_FILE};
use foresail_tree::{MemoryTree, TreePath};

use super::Registries;
use crate::context::Context;
use crate::digest::Digest;
use crate::{Result, failed};

impl Registries {
    pub(crate) fn tags(&self, context: &Context, url: &str, filter: &TagFilter, access: &Access) -> Result<Artifact> {
        let repository = self.repository(context, url, access)?;
        let source = format!("tags {}", repository.label());
        let name = format!("{filter:?}");
        let listing = match context.cache.record(&source, &name).filter(|_| context.options.offline) {
            Some(cached) => cached,
            None => {
                let mut listing = String::new();
                for tag in filter.select(&repository.tags(context)?).map_err(failed)? {
                    // A tag may have been deleted since it was listed.
                    if let Some(digest) = repository.digest(context, tag)? {
                        listing.push_str(&format!("{tag} {digest}\n"));
                    }
                }
                context.cache.put_record(&source, &name, &listing);
                listing
            }
        };
        let revision = Revision { digest: Digest::of(listing.as_bytes()).to_string(), ..Revision::default() };
        let mut tree = MemoryTree::default();
        tree.insert(TreePath::new(TAGS_FILE).map_err(failed)?, listing.into_bytes());
        Ok(Artifact { tree: Arc::new(tree), revision })
    }
}
