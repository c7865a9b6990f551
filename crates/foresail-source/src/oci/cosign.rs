//! cosign's signatures by a key, in both of its formats. As in Flux, a key needs no entry in a transparency log.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foresail_flux::fetch::{FetchError, Verification};
use serde_json::Value;

use super::manifest::Descriptor;
use super::registry::Repository;
use crate::context::Context;
use crate::digest::Digest;
use crate::signature::CosignKeys;
use crate::{Result, failed};

const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const BUNDLE_LAYER: &str = "application/vnd.dev.sigstore.bundle";
const STATEMENT: &str = "application/vnd.in-toto+json";
const MAX_PAYLOAD_SIZE: u64 = 16 << 20;
const MAX_CANDIDATES: usize = 100;

impl Repository {
    /// Fails unless one of the keys has signed the manifest `subject`.
    pub(super) fn verify(
        &self,
        context: &Context,
        subject: &Digest,
        verification: Option<&Verification>,
    ) -> Result<()> {
        let Some(verification) = verification else { return Ok(()) };
        let keys = CosignKeys::of(&verification.keys)?;
        let mut is_signed = false;
        for candidate in self.signature_manifests(context, subject)? {
            for layer in self.manifest(context, &candidate)?.layers().iter().take(MAX_CANDIDATES) {
                if layer.annotation(SIGNATURE_ANNOTATION).is_none() && !layer.media_type.starts_with(BUNDLE_LAYER) {
                    continue;
                }
                is_signed = true;
                let judge = |content: &[u8]| Ok(vouches(&keys, layer, content, subject) == Some(true));
                if self.content(context, "blobs", &layer.digest, MAX_PAYLOAD_SIZE, judge)? {
                    return Ok(());
                }
            }
        }
        let fault = if is_signed {
            "is not signed by a key that `verify` names"
        } else {
            "is not signed, and `verify` asks for that"
        };
        Err(failed(format!("{}@sha256:{:.12} {fault}", self.label(), subject.hex())))
    }

    /// The manifests that may hold a signature. One can be withdrawn, so only an offline run goes by the last answer.
    fn signature_manifests(&self, context: &Context, subject: &Digest) -> Result<Vec<Digest>> {
        let source = format!("signatures {}", self.label());
        if context.options.offline {
            let known = context.cache.record(&source, subject.hex()).ok_or(FetchError::Offline)?;
            return known.split_whitespace().map(Digest::parse).collect();
        }
        let mut found = Vec::from_iter(self.pull_tag(context, &format!("sha256-{}.sig", subject.hex()))?);
        found.extend(self.referrers(context, subject)?.into_iter().take(MAX_CANDIDATES));
        context.cache.put_record(&source, subject.hex(), &found.iter().map(Digest::hex).collect::<Vec<_>>().join(" "));
        Ok(found)
    }
}

/// None if the layer is malformed.
fn vouches(keys: &CosignKeys, layer: &Descriptor, content: &[u8], subject: &Digest) -> Option<bool> {
    let document: Value = serde_json::from_slice(content).ok()?;
    if let Some(signature) = layer.annotation(SIGNATURE_ANNOTATION) {
        let is_about_it = document["critical"]["image"]["docker-manifest-digest"] == subject.to_string();
        return Some(is_about_it && keys.have_signed(content, &STANDARD.decode(signature).ok()?));
    }
    let envelope = Some(&document["dsseEnvelope"]).filter(|envelope| envelope["payloadType"] == STATEMENT)?;
    let payload = STANDARD.decode(envelope["payload"].as_str()?).ok()?;
    let statement: Value = serde_json::from_slice(&payload).ok()?;
    let is_about_it = statement["subject"].as_array()?.iter().any(|named| named["digest"]["sha256"] == subject.hex());
    let signed = [format!("DSSEv1 {} {STATEMENT} {} ", STATEMENT.len(), payload.len()).as_bytes(), &payload].concat();
    let mut signatures =
        envelope["signatures"].as_array()?.iter().filter_map(|entry| STANDARD.decode(entry["sig"].as_str()?).ok());
    Some(is_about_it && signatures.any(|signature| keys.have_signed(&signed, &signature)))
}
