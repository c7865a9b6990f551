//! Helm keeps each revision in a Secret, which holds 1 MiB.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use foresail_flux::HelmRelease;
use foresail_validate::MAX_DATA_SIZE;
use foresail_yaml::{helm, json};

use crate::{Code, Diagnostic, Release, Role, Severity};

/// Go packs a little otherwise than we do, and the record has a few more fields.
const MARGIN: usize = MAX_DATA_SIZE / 20;

/// The record has the chart's own files in base64, the values and the manifests, gzipped and in base64 again.
pub(super) fn fault(release: &Release) -> Option<Diagnostic> {
    let chart = release.loaded_chart.as_ref()?;
    let files = || chart.templates().iter().chain(chart.files()).chain(chart.schema());
    let manifests =
        || release.resources.iter().filter(|resource| resource.role != Role::Crd).map(|resource| &resource.object);
    let texts = manifests().chain([chart.default_values(), &release.values]).map(|node| node.text_len());
    if files().map(|file| file.content.len()).chain(texts).sum::<usize>() < MAX_DATA_SIZE / 2 {
        return None;
    }
    let mut content: String = files().map(|file| BASE64_STANDARD.encode(&file.content)).collect();
    content.extend([chart.default_values(), &release.values].map(json::to_string));
    content.extend(manifests().map(helm::to_yaml));
    let size = |effort| {
        let mut packer = GzEncoder::new(Vec::new(), effort);
        packer.write_all(content.as_bytes()).and_then(|()| packer.finish()).map_or(0, |packed| packed.len() / 3 * 4)
    };
    // Helm packs as well as it can, which takes long. If the quickest way fits, so does that.
    if size(Compression::fast()) < MAX_DATA_SIZE - MARGIN {
        return None;
    }
    let (severity, verb) = match size(Compression::best()) {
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
