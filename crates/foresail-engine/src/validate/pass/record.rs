//! Helm keeps each revision in a Secret, which holds 1 MiB.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use foresail_flux::HelmRelease;
use foresail_validate::MAX_DATA_SIZE;
use foresail_yaml::{Node, helm, json};

use crate::cache::{Cache, Key, Weigh};
use crate::{Code, Diagnostic, Release, Role, Severity};

/// Go packs a little otherwise than we do, and the record has a few more fields.
const MARGIN: usize = MAX_DATA_SIZE / 20;

/// From this many bytes of text on, hashing a part to find it in the cache is worth it.
const LARGE_PART: usize = 8 << 10;

/// The size of a text once it is gzipped and in base64.
#[derive(Clone, Copy)]
struct Packed(usize);

impl Packed {
    fn of(text: &str, effort: Compression) -> Self {
        let mut packer = GzEncoder::new(Vec::new(), effort);
        Self(packer.write_all(text.as_bytes()).and_then(|()| packer.finish()).map_or(0, |packed| packed.len() / 3 * 4))
    }
}

impl Weigh for Packed {
    fn weight(&self) -> usize {
        0
    }
}

/// The record has the chart's own files in base64, the values and the manifests, gzipped and in base64 again.
pub(super) fn fault(cache: &Cache, release: &Release) -> Option<Diagnostic> {
    let chart = release.loaded_chart.as_ref()?;
    let files = || chart.templates().iter().chain(chart.files()).chain(chart.schema());
    let manifests =
        || release.resources.iter().filter(|resource| resource.role != Role::Crd).map(|resource| &resource.object);
    let texts = manifests().chain([chart.default_values(), &release.values]).map(|node| node.text_len());
    if files().map(|file| file.content.len()).chain(texts).sum::<usize>() < MAX_DATA_SIZE / 2 {
        return None;
    }
    let encoded_files = || files().map(|file| BASE64_STANDARD.encode(&file.content)).collect::<String>();
    let values = [chart.default_values(), &release.values];

    // Helm packs as well as it can, which takes long. If the parts fit when each is packed alone and quickly, so does
    // that. The releases of a chart share the large parts: its files, and the `spec` of each CRD among its templates.
    let quick = |text: String| Packed::of(&text, Compression::fast());
    let contents: Vec<&[u8]> = files().map(|file| &file.content[..]).collect();
    let parts = manifests().flat_map(Node::entries).map(|(_, field)| field).chain(values);
    let (large, small): (Vec<&Node>, Vec<&Node>) = parts.partition(|part| part.text_len() > LARGE_PART);
    let of_large = large.into_iter().map(|part| cache.get_or(&Key::of(part), || quick(helm::to_yaml(part))));
    let of_files = cache.get_or(&Key::of(&contents), || quick(encoded_files()));
    let of_small = quick(small.into_iter().map(helm::to_yaml).collect());
    if of_large.chain([of_files, of_small]).map(|packed| packed.0).sum::<usize>() < MAX_DATA_SIZE - MARGIN {
        return None;
    }

    let mut content = encoded_files();
    content.extend(values.map(json::to_string));
    content.extend(manifests().map(helm::to_yaml));
    let (severity, verb) = match Packed::of(&content, Compression::best()).0 {
        size if size > MAX_DATA_SIZE + MARGIN => {
            (Severity::Error, "would refuse Helm's record of this release, which is larger than")
        }
        size if size > MAX_DATA_SIZE - MARGIN => {
            (Severity::Warning, "may refuse Helm's record of this release, which is about")
        }
        _ => return None,
    };
    let fault =
        Diagnostic::new(severity, Code::Refused, format!("the API server {verb} the 1 MiB that a Secret holds"));
    let hint = "list the files that the chart doesn't need in `.helmignore`, or split the chart";
    Some(fault.at(HelmRelease(&release.object).chart_name_node()).with_hint(hint))
}
