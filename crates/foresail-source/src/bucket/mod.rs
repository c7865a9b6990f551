//! Buckets of S3 and what is compatible with it, of Google Cloud Storage and of Azure Blob Storage.

mod store;
mod transport;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use foresail_flux::fetch::{Access, Artifact, FetchError, Revision};
use foresail_tree::{Limits, MemoryTree, TreePath};
use object_store::list::PaginatedListOptions;
use object_store::{ObjectMeta, ObjectStoreExt};

use self::store::Store;
use crate::context::Context;
use crate::digest::Digest;
use crate::net::{self, runtime};
use crate::{Result, failed};

const IGNORE_FILE: &str = ".sourceignore";
const DOWNLOADS_AT_ONCE: usize = 8;
const MAX_PAGES: usize = 5000;

pub(crate) struct Bucket<'a> {
    pub(crate) context: &'a Context,
    pub(crate) name: &'a str,
    pub(crate) region: Option<&'a str>,
    pub(crate) access: &'a Access,
}

/// The content of each key.
type Contents = BTreeMap<String, Vec<u8>>;

impl Bucket<'_> {
    pub(crate) fn get(&self, url: &str, prefix: Option<&str>) -> Result<Artifact> {
        let url = net::parse_url(url)?;
        self.context.options.policy.check_url(&url)?;
        if !self.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-$".contains(&byte))
            || self.name.trim_matches('.').is_empty()
        {
            return Err(failed(format!("`{}` is not the name of a bucket", self.name)));
        }
        let label = format!("{}/{}", net::show(&url).trim_end_matches('/'), self.name);
        let listing = format!("listing {}", prefix.unwrap_or_default());
        let contents = if self.context.options.offline {
            self.cached(&label, &listing).inspect(|_| self.context.log_cached(&label)).ok_or(FetchError::Offline)?
        } else {
            self.context.download(&label, || self.download(&self.open(&url)?, &label, prefix))?
        };
        let digests: BTreeMap<&String, String> =
            contents.iter().map(|(key, content)| (key, Digest::of(content).to_string())).collect();
        let digests = serde_json::json!(digests).to_string();
        self.context.cache.put_record(&label, &listing, &digests);
        let mut tree = MemoryTree::default();
        for (key, content) in contents {
            tree.insert(TreePath::new(&key).map_err(failed)?, content);
        }
        let revision = Revision { digest: Digest::of(digests.as_bytes()).to_string(), ..Revision::default() };
        Ok(Artifact { tree: Arc::new(tree.with_label_prefix(format!("{label}/"))), revision })
    }

    fn cached(&self, label: &str, listing: &str) -> Option<Contents> {
        let cache = &self.context.cache;
        let digests: BTreeMap<String, Digest> = serde_json::from_str(&cache.record(label, listing)?).ok()?;
        digests.into_iter().map(|(key, digest)| Some((key, cache.blob(&digest)?))).collect()
    }

    fn download(&self, store: &Store, label: &str, prefix: Option<&str>) -> Result<Contents> {
        let mut objects = list(store, prefix)?;
        if prefix.is_some() {
            objects.extend(
                list(store, Some(IGNORE_FILE))?.into_iter().filter(|object| object.location.as_ref() == IGNORE_FILE),
            );
        }
        // Consoles store an empty object for a folder, whose key has lost its last slash by now.
        let folders: HashSet<String> =
            objects.iter().flat_map(|object| folders_above(object.location.as_ref())).collect();
        objects.retain(|object| !folders.contains(object.location.as_ref()));
        check_size(&objects)?;
        let share = objects.len().div_ceil(DOWNLOADS_AT_ONCE).max(1);
        std::thread::scope(|scope| {
            let get_all = |objects: &[ObjectMeta]| -> Result<Contents> {
                objects
                    .iter()
                    .map(|object| Ok((object.location.to_string(), self.content(store, label, object)?)))
                    .collect()
            };
            let running: Vec<_> = objects.chunks(share).map(|objects| scope.spawn(move || get_all(objects))).collect();
            let mut contents = Contents::new();
            for thread in running {
                contents
                    .extend(thread.join().map_err(|_| failed("the download crashed, which is a fault of foresail"))??);
            }
            Ok(contents)
        })
    }

    /// An object whose ETag is on record is not downloaded again.
    fn content(&self, store: &Store, label: &str, object: &ObjectMeta) -> Result<Vec<u8>> {
        let cache = &self.context.cache;
        let name = object.e_tag.as_ref().map(|tag| format!("object {tag} {}", object.location));
        let known = name.as_ref().and_then(|name| cache.blob(&Digest::parse(&cache.record(label, name)?).ok()?));
        if let Some(content) = known {
            return Ok(content);
        }
        let mut content = Vec::new();
        let mut is_as_listed = true;
        if object.size > 0 {
            let read = async {
                let found = store.objects.get(&object.location).await?;
                let bare = |tag: &Option<String>| tag.as_deref().map(|tag| tag.trim_matches('"').to_owned());
                is_as_listed = bare(&found.meta.e_tag) == bare(&object.e_tag);
                found.bytes().await
            };
            content = runtime()?.block_on(read).map_err(|error| store.transport.explain(&error))?.to_vec();
        }
        // The limits were checked on the listing.
        if content.len() as u64 > object.size {
            return Err(failed(format!("`{}` has grown since it was listed", object.location)));
        }
        let digest = Digest::of(&content);
        cache.put_blob(&digest, &content);
        if let Some(name) = name.filter(|_| is_as_listed) {
            cache.put_record(label, &name, digest.hex());
        }
        Ok(content)
    }
}

fn list(store: &Store, prefix: Option<&str>) -> Result<Vec<ObjectMeta>> {
    let mut objects = Vec::new();
    let mut page_token = None;
    for _ in 0..MAX_PAGES {
        let options = PaginatedListOptions { page_token, ..PaginatedListOptions::default() };
        let page = runtime()?.block_on(store.objects.list_paginated(prefix, options));
        let page = page.map_err(|error| store.transport.explain(&error))?;
        objects.extend(page.result.objects);
        check_size(&objects)?;
        page_token = page.page_token.filter(|token| !token.is_empty());
        if page_token.is_none() {
            return Ok(objects);
        }
    }
    Err(failed(format!("its listing has more than the limit of {MAX_PAGES} pages")))
}

fn check_size(objects: &[ObjectMeta]) -> Result<()> {
    let Limits { total_size, entries, .. } = Limits::ARTIFACT;
    let size = objects.iter().fold(0_u64, |size, object| size.saturating_add(object.size));
    if size > total_size || objects.len() as u64 > entries {
        return Err(failed(format!(
            "it passes the limit of {} MiB or {entries} objects; narrow it with `prefix`",
            total_size >> 20
        )));
    }
    Ok(())
}

fn folders_above(key: &str) -> impl Iterator<Item = String> {
    key.match_indices('/').map(|(end, _)| key[..end].to_owned())
}
