//! `missing-image`: the one risk that takes the network, so the caller does the asking.

use std::collections::BTreeSet;

use foresail_compat::ImageReference;
use foresail_yaml::MASK;

use crate::ignore::Ignored;
use crate::{Diff, IgnoreRule, Problem, Risk, RiskCode, Severity};

impl Diff {
    /// The images that the head brings in, each as its repository and its digest or tag.
    pub fn new_images(&self) -> BTreeSet<(String, String)> {
        let images = self.changes.iter().flat_map(|change| &change.images).filter_map(|image| image.new.as_deref());
        images.filter_map(pulled).map(|(repository, version)| (repository.to_owned(), version.to_owned())).collect()
    }

    /// Adds a risk for each new image that `exists` denies, and a diagnostic where it can't tell, and says why.
    pub fn check_images(&mut self, ignore: &[IgnoreRule], exists: impl Fn(&str, &str) -> Result<bool, String>) {
        for change in &mut self.changes {
            if Ignored::new(ignore, change).risk(RiskCode::MissingImage) {
                continue;
            }
            for image in &change.images {
                let Some((name, (repository, version))) =
                    image.new.as_deref().and_then(|name| Some((name, pulled(name)?)))
                else {
                    continue;
                };
                let location = image.location.clone();
                match exists(repository, version) {
                    Ok(true) => {}
                    Ok(false) => {
                        let message = format!("`{name}` is not in its registry, so pods will fail to pull it.");
                        change.risks.push(Risk::new(RiskCode::MissingImage, message, location));
                    }
                    Err(cause) => self.diagnostics.push(Problem {
                        severity: Severity::Warning,
                        location,
                        code: foresail_engine::Code::FetchFailed.as_str().to_owned(),
                        message: format!("can't tell whether `{name}` is in its registry: {cause}"),
                        chain: Vec::new(),
                    }),
                }
            }
            change.risks.dedup();
        }
        self.settle();
    }
}

/// What a node asks the registry for; nothing for an image that holds a secret or a placeholder.
fn pulled(image: &str) -> Option<(&str, &str)> {
    let ImageReference { repository, tag, digest } = ImageReference::split(image);
    (image != MASK && !image.contains("unknown-")).then(|| (repository, digest.or(tag).unwrap_or("latest")))
}
