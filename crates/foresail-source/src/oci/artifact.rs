//! From a reference to the files of one layer.

use std::sync::Arc;

use foresail_compat::Regex;
use foresail_flux::OciReference;
use foresail_flux::fetch::{Access, Artifact, CHART_LAYER, FetchError, Revision};
use foresail_tree::{Limits, MemoryTree, Tree};

use super::Registries;
use super::registry::Repository;
use crate::context::Context;
use crate::digest::Digest;
use crate::{Result, failed, helm, versions};

const OLD_CHART_LAYER: &str = "application/tar+gzip";

/// What becomes of a tag that is pushed again.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Repush {
    /// An `OCIRepository` follows it.
    Followed,
    /// A `HelmChart` downloads each version of a chart once.
    Ignored,
}

impl Registries {
    pub(crate) fn chart(
        &self,
        context: &Context,
        url: &str,
        name: &str,
        wanted: &str,
        access: &Access,
    ) -> Result<Artifact> {
        let repository = self.repository(context, &format!("{}/{name}", url.trim_end_matches('/')), access)?;
        let (tag, manifest) = repository.choose(context, wanted, None, Repush::Ignored)?;
        repository.verify(context, &manifest, access.verification.as_ref())?;
        let (archive, digest) = repository.unpack(context, &manifest, &tag, &[CHART_LAYER, OLD_CHART_LAYER])?;
        let tree = helm::chart_folder(archive, &format!("{}:{tag}", repository.label()))?;
        context.cache.put_record(&repository.label(), &tag, manifest.hex());
        Ok(Artifact {
            tree,
            revision: Revision { name: Some(version_of(&tag)), digest: digest.to_string(), time: None },
        })
    }

    pub(crate) fn artifact(
        &self,
        context: &Context,
        url: &str,
        reference: &OciReference,
        media_type: Option<&str>,
        access: &Access,
    ) -> Result<Artifact> {
        let repository = self.repository(context, url, access)?;
        let (tag, digest) = match reference {
            OciReference::Digest(digest) => (None, Digest::parse(digest)?),
            OciReference::Semver { range, filter } => {
                let filter = filter.as_deref().map(Regex::new).transpose();
                let filter = filter.map_err(|error| failed(format!("semverFilter: {error}")))?;
                let (tag, digest) = repository.choose(context, range, filter.as_ref(), Repush::Followed)?;
                (Some(tag), digest)
            }
            OciReference::Tag(written) => {
                let tag = tag_of(written);
                let digest = repository.resolve(context, &tag, Repush::Followed)?;
                let digest = digest.ok_or_else(|| repository.no_such_tag(context, &tag))?;
                (Some(tag), digest)
            }
        };
        repository.verify(context, &digest, access.verification.as_ref())?;
        let name = tag.as_deref().unwrap_or(&digest.hex()[..12]);
        let (tree, _) = repository.unpack(context, &digest, name, media_type.as_slice())?;
        if let Some(tag) = &tag {
            context.cache.put_record(&repository.label(), tag, digest.hex());
        }
        Ok(Artifact { tree, revision: Revision { name: tag, digest: digest.to_string(), time: None } })
    }
}

/// A tag can't hold `+`, so Helm writes `_`.
fn tag_of(version: &str) -> String {
    version.replace('+', "_")
}

fn version_of(tag: &str) -> String {
    tag.replace('_', "+")
}

impl Repository {
    fn resolve(&self, context: &Context, tag: &str, repush: Repush) -> Result<Option<Digest>> {
        let known = context.cache.record(&self.label(), tag).and_then(|digest| Digest::parse(&digest).ok());
        let is_final = repush == Repush::Ignored && versions::is_pinned(&version_of(tag));
        match known {
            Some(digest) if context.options.offline || is_final => Ok(Some(digest)),
            // Most likely it hasn't moved, and then its manifest is in the cache.
            Some(_) => self.digest(context, tag),
            None => self.pull_tag(context, tag),
        }
    }

    /// The tag that a version or a range comes to, and its manifest.
    fn choose(
        &self,
        context: &Context,
        wanted: &str,
        filter: Option<&Regex>,
        repush: Repush,
    ) -> Result<(String, Digest)> {
        let among = |tags: &[String]| {
            let tags: Vec<_> = tags.iter().filter(|tag| filter.is_none_or(|filter| filter.is_match(tag))).collect();
            let listed: Vec<_> = tags.iter().map(|tag| version_of(tag)).collect();
            versions::choose(wanted, &listed).map(|chosen| tags[chosen].clone())
        };
        let mut likely = None;
        if context.options.offline || versions::is_pinned(wanted) {
            let cached: Vec<_> = context.cache.records(&self.label()).into_iter().map(|(tag, _)| tag).collect();
            let own = [tag_of(wanted)].into_iter().filter(|tag| super::is_word(tag)).collect::<Vec<_>>();
            likely = among(&cached).or_else(|_| among(&own)).ok();
        }
        if let Some(tag) = likely
            && let Some(digest) = self.resolve(context, &tag, repush)?
        {
            return Ok((tag, digest));
        }
        let tag = among(&self.tags(context)?).map_err(|error| failed(format!("{}: {error}", self.label())))?;
        let digest = self.resolve(context, &tag, repush)?.ok_or_else(|| self.no_such_tag(context, &tag))?;
        Ok((tag, digest))
    }

    fn no_such_tag(&self, context: &Context, tag: &str) -> FetchError {
        let listed: Vec<_> =
            self.tags(context).iter().flat_map(|tags| tags.iter()).map(|tag| version_of(tag)).collect();
        let nearest = versions::nearest(&version_of(tag), &listed);
        failed(format!("{} has no tag `{tag}`{nearest}", self.label()))
    }

    /// The first layer that has one of these media types, or the very first if none is given.
    fn unpack(
        &self,
        context: &Context,
        manifest: &Digest,
        name: &str,
        types: &[&str],
    ) -> Result<(Arc<dyn Tree>, Digest)> {
        let label = format!("{}:{name}", self.label());
        let manifest = self.image_manifest(context, manifest)?;
        let layer = manifest.layers().iter().find(|layer| types.is_empty() || types.contains(&&*layer.media_type));
        let layer = layer.ok_or_else(|| {
            let present: Vec<_> = manifest.layers().iter().map(|layer| &*layer.media_type).collect();
            failed(match types.first() {
                Some(wanted) => format!("{label} has no layer of type {wanted}, only [{}]", present.join(", ")),
                None => format!("{label} has no layers"),
            })
        })?;
        let limits = if layer.media_type == CHART_LAYER { Limits::CHART } else { Limits::ARTIFACT };
        let tree = self.layers.get_or(&(layer.digest.clone(), name.to_owned()), || {
            self.content(context, "blobs", &layer.digest, limits.total_size, |archive| {
                let tree = MemoryTree::unpack(archive, limits).map_err(|error| failed(format!("{label}: {error}")))?;
                Ok(Arc::new(tree.with_label_prefix(format!("{label}/"))) as Arc<dyn Tree>)
            })
        })?;
        Ok((tree, layer.digest.clone()))
    }
}
