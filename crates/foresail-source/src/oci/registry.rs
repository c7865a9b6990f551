//! The few calls of the distribution API that pulling needs.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use foresail_flux::fetch::Access;
use foresail_runtime::Memo;
use foresail_tree::Tree;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use url::Url;

use super::is_word;
use super::manifest::Manifest;
use super::session::Session;
use crate::context::Context;
use crate::digest::Digest;
use crate::net::Reply;
use crate::{Result, failed};

const MAX_MANIFEST_SIZE: u64 = 4 << 20;
/// For all pages of a listing together.
const MAX_TAGS_SIZE: u64 = 64 << 20;
const MAX_PAGES: usize = 5000;
const MAX_REFERRER_PAGES: usize = 100;

/// One repository of a registry.
pub(crate) struct Repository {
    server: Url,
    name: String,
    access: Access,
    session: OnceLock<Result<Session>>,
    tags: OnceLock<Result<Arc<[String]>>>,
    digests: Memo<String, Result<Option<Digest>>>,
    tagged: Memo<String, Result<Option<Digest>>>,
    manifests: Memo<Digest, Result<Arc<Manifest>>>,
    pub(super) layers: Memo<(Digest, String), Result<Arc<dyn Tree>>>,
}

impl Repository {
    pub(super) fn new(server: Url, name: String, access: Access) -> Self {
        Self {
            server,
            name,
            access,
            session: OnceLock::new(),
            tags: OnceLock::new(),
            digests: Memo::default(),
            tagged: Memo::default(),
            manifests: Memo::default(),
            layers: Memo::default(),
        }
    }

    /// Its name for people, and in the cache's records.
    pub(super) fn label(&self) -> String {
        format!("oci://{}/{}", self.server.authority(), self.name)
    }

    fn session(&self, context: &Context) -> Result<&Session> {
        let open = || Session::open(context, &self.server, &self.name, &self.access);
        self.session.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    fn send(&self, context: &Context, method: Method, path: &str, limit: u64) -> Result<Reply> {
        let session = self.session(context)?;
        session.send(context, method, session.url(&format!("v2/{}/{path}", self.name))?, limit)
    }

    pub(crate) fn tags(&self, context: &Context) -> Result<Arc<[String]>> {
        let list = || context.download(&format!("{} (tags)", self.label()), || self.list_tags(context));
        self.tags.get_or_init(list).clone()
    }

    fn list_tags(&self, context: &Context) -> Result<Arc<[String]>> {
        #[derive(Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }
        let mut tags = Vec::new();
        let mut seen = HashSet::new();
        let mut room = MAX_TAGS_SIZE;
        let mut reply = self.send(context, Method::GET, "tags/list?n=1000", room)?.success()?;
        loop {
            let page = serde_json::from_slice::<Page>(&reply.body);
            let page = page.map_err(|error| failed(format!("the tags of {} can't be read: {error}", self.label())))?;
            tags.extend(page.tags.into_iter().flatten());
            room = room.saturating_sub(reply.body.len() as u64);
            let Some(next) = next_page(&reply) else { break };
            if !may_turn_to(&next, &mut seen) {
                return Err(failed(format!("the tags of {} go on without end", self.label())));
            }
            reply = self.session(context)?.send(context, Method::GET, next, room)?.success()?;
        }
        tags.sort_unstable();
        tags.dedup();
        Ok(tags.into())
    }

    /// What `tag` stands for, without its manifest if possible: Docker Hub rations those.
    pub(crate) fn digest(&self, context: &Context, tag: &str) -> Result<Option<Digest>> {
        self.digests.get_or(&tag.to_owned(), || {
            let ask = || self.send(context, Method::HEAD, &manifest_path(tag)?, MAX_MANIFEST_SIZE);
            let reply = context.download(&format!("{}:{tag}", self.label()), ask)?;
            match (reply.status, announced_digest(&reply)) {
                (StatusCode::NOT_FOUND, _) => Ok(None),
                (StatusCode::OK, Some(digest)) => Ok(Some(digest)),
                _ => self.pull_tag(context, tag),
            }
        })
    }

    /// Downloads the manifest that `tag` stands for, if there is such a tag.
    pub(super) fn pull_tag(&self, context: &Context, tag: &str) -> Result<Option<Digest>> {
        let label = format!("{}:{tag}", self.label());
        let pull = || {
            let reply = self.send(context, Method::GET, &manifest_path(tag)?, MAX_MANIFEST_SIZE)?;
            if reply.status == StatusCode::NOT_FOUND {
                return Ok(None);
            }
            let reply = reply.success()?;
            let digest = Digest::of(&reply.body);
            announced_digest(&reply).map_or(Ok(()), |announced| digest.must_be(&announced, &label))?;
            let manifest = self.parse(&reply.body)?;
            context.cache.put_blob(&digest, &reply.body);
            _ = self.manifests.get_or(&digest, || Ok(manifest));
            Ok(Some(digest))
        };
        self.tagged.get_or(&tag.to_owned(), || context.download(&label, pull))
    }

    /// The manifests whose subject is `subject`. A registry without that API has them in an index under a tag.
    pub(super) fn referrers(&self, context: &Context, subject: &Digest) -> Result<Vec<Digest>> {
        let ask = || self.send(context, Method::GET, &format!("referrers/{subject}"), MAX_MANIFEST_SIZE);
        let mut reply = context.download(&format!("{} (signatures)", self.label()), ask)?;
        if !reply.status.is_success() {
            let Some(index) = self.pull_tag(context, &format!("sha256-{}", subject.hex()))? else {
                return Ok(Vec::new());
            };
            return Ok(self.manifest(context, &index)?.entries().collect());
        }
        let mut found = Vec::new();
        for _ in 0..MAX_REFERRER_PAGES {
            found.extend(self.parse(&reply.body)?.entries());
            let Some(next) = next_page(&reply) else { break };
            reply = self.session(context)?.send(context, Method::GET, next, MAX_MANIFEST_SIZE)?.success()?;
        }
        Ok(found)
    }

    pub(super) fn manifest(&self, context: &Context, digest: &Digest) -> Result<Arc<Manifest>> {
        let read = || self.content(context, "manifests", digest, MAX_MANIFEST_SIZE, |json| self.parse(json));
        self.manifests.get_or(digest, read)
    }

    /// The manifest itself; for an index, its main entry.
    pub(super) fn image_manifest(&self, context: &Context, digest: &Digest) -> Result<Arc<Manifest>> {
        let manifest = self.manifest(context, digest)?;
        manifest.main_entry().map_or_else(|| Ok(manifest.clone()), |entry| self.manifest(context, entry))
    }

    fn parse(&self, json: &[u8]) -> Result<Arc<Manifest>> {
        let unreadable = |error| failed(format!("a manifest of {} can't be read: {error}", self.label()));
        serde_json::from_slice(json).map(Arc::new).map_err(unreadable)
    }

    /// What `read` makes of a blob or a manifest, which is cached only if it is sound.
    pub(super) fn content<T>(
        &self,
        context: &Context,
        kind: &str,
        digest: &Digest,
        limit: u64,
        read: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let label = format!("{}@sha256:{:.12}", self.label(), digest.hex());
        if let Some(content) = context.cache.blob(digest) {
            context.log_cached(&label);
            return read(&content);
        }
        context.download(&label, || {
            let content = self.send(context, Method::GET, &format!("{kind}/{digest}"), limit)?.success()?.body;
            Digest::of(&content).must_be(digest, &label)?;
            let result = read(&content)?;
            context.cache.put_blob(digest, &content);
            Ok(result)
        })
    }
}

fn manifest_path(tag: &str) -> Result<String> {
    if is_word(tag) { Ok(format!("manifests/{tag}")) } else { Err(failed(format!("`{tag}` is not a valid tag"))) }
}

fn announced_digest(reply: &Reply) -> Option<Digest> {
    Digest::parse(reply.header("docker-content-digest")?).ok()
}

/// Whether the listing may go on to `next`, after the first page and those `seen`.
fn may_turn_to(next: &Url, seen: &mut HashSet<Url>) -> bool {
    seen.insert(next.clone()) && seen.len() < MAX_PAGES
}

/// From `Link: <address>; rel="next"`.
fn next_page(reply: &Reply) -> Option<Url> {
    let headers = reply.headers.get_all("link").iter().filter_map(|value| value.to_str().ok());
    let mut links = headers.flat_map(|header| header.split('<')).filter_map(|link| link.split_once('>'));
    let (address, _) = links.find(|(_, parameters)| parameters.replace(['"', ' '], "").contains("rel=next"))?;
    reply.url.join(address).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_may_have_five_thousand_pages() {
        let mut seen = HashSet::new();
        let page = |number| Url::parse(&format!("https://registry.example/?page={number}")).unwrap();
        assert_eq!((2..).find(|&number| !may_turn_to(&page(number), &mut seen)), Some(5001));
    }
}
