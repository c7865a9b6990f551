//! Documents that may change: the cached copy serves for as long as the server says that it is current.

use std::sync::Arc;

use reqwest::StatusCode;
use url::Url;

use super::Call;
use crate::Result;
use crate::context::Context;
use crate::digest::Digest;

const SOURCE: &str = "document";

/// The last download's digest and ETag.
fn record(context: &Context, url: &Url) -> Option<(Digest, String)> {
    let record = context.cache.record(url.as_str(), SOURCE)?;
    let (digest, etag) = record.split_once(' ')?;
    Some((Digest::parse(digest).ok()?, etag.to_owned()))
}

/// The last download of `url`.
pub(crate) fn stored(context: &Context, url: &Url) -> Option<(Arc<Vec<u8>>, Digest)> {
    let (digest, _) = record(context, url)?;
    Some((Arc::new(context.cache.blob(&digest)?), digest))
}

/// What `read` makes of the current document. One that it refuses is not stored.
pub(crate) fn revalidate<T>(context: &Context, call: Call<'_>, read: impl Fn(&Arc<Vec<u8>>) -> Result<T>) -> Result<T> {
    let mut call = Call { gzip: true, ..call };
    let known = record(context, &call.url);
    if let Some((_, etag)) = known.as_ref().filter(|(_, etag)| !etag.is_empty()) {
        call = call.header("if-none-match", etag);
    }
    let mut reply = context.network.send(&call)?;
    if reply.status == StatusCode::NOT_MODIFIED {
        if let Some((content, _)) = stored(context, &call.url) {
            context.log_cached(&super::show(&call.url));
            return read(&content);
        }
        call.headers.clear();
        reply = context.network.send(&call)?;
    }
    let reply = reply.success()?;
    let etag = reply.header("etag").unwrap_or_default().to_owned();
    let content = Arc::new(reply.body);
    let result = read(&content)?;
    let digest = Digest::of(&content);
    context.cache.put_blob(&digest, &content);
    context.cache.put_record(call.url.as_str(), SOURCE, &format!("{digest} {etag}"));
    if let Some((outdated, _)) = known.filter(|(known, _)| *known != digest) {
        context.cache.remove_blob(&outdated);
    }
    Ok(result)
}
