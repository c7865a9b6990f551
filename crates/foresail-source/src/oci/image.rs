use super::registry::Repository;
use crate::context::Context;
use crate::digest::Digest;
use crate::{Result, failed};

const MAX_CONFIG_SIZE: u64 = 8 << 20;
const RECORDS: &str = "image creation times";

/// When the image that `tag` stands for was made, in seconds since 1970.
pub(crate) fn created(context: &Context, repository: &Repository, tag: &str) -> Result<Option<i64>> {
    let absent = || failed(format!("{} has no tag `{tag}`", repository.label()));
    let digest = repository.digest(context, tag)?.ok_or_else(absent)?;
    if let Some(known) = context.cache.record(RECORDS, digest.hex()) {
        return Ok(known.parse().ok());
    }
    let time = read(context, repository, &digest)?;
    context.cache.put_record(RECORDS, digest.hex(), &time.map(|time| time.to_string()).unwrap_or_default());
    Ok(time)
}

/// The configuration is asked first: some tools stamp the manifest with the time of the push.
fn read(context: &Context, repository: &Repository, digest: &Digest) -> Result<Option<i64>> {
    let manifest = repository.image_manifest(context, digest)?;
    let config = manifest.config.as_ref().map(|config| {
        repository.content(context, "blobs", &config.digest, MAX_CONFIG_SIZE, |json| {
            Ok(serde_json::from_slice::<serde_json::Value>(json).unwrap_or_default())
        })
    });
    let config = config.transpose()?.unwrap_or_default();
    let annotated = manifest.annotations.as_ref().and_then(|all| all.get("org.opencontainers.image.created"));
    let written = config["created"].as_str().or(annotated.map(String::as_str));
    Ok(written.and_then(|time| time.parse::<jiff::Timestamp>().ok()).map(jiff::Timestamp::as_second))
}
