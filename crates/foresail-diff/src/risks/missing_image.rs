//! `missing-image`: the one risk that takes the network, so the caller does the asking.

use std::collections::BTreeSet;

use foresail_compat::ImageReference;
use foresail_yaml::MASK;

use crate::{Diff, Image, Problem, Risk, RiskCode, Severity};

impl Diff {
    /// The images that the head brings in and that may be asked for, each as its repository and its digest or tag.
    pub fn new_images(&self) -> BTreeSet<(String, String)> {
        let images = self.changes.iter().flat_map(|change| &change.images).filter_map(Image::to_check);
        images.filter_map(pulled).map(|(repository, version)| (repository.to_owned(), version.to_owned())).collect()
    }

    /// Adds a risk for each new image that `exists` denies, and a diagnostic where it can't tell, and says why.
    pub fn check_images(&mut self, exists: impl Fn(&str, &str) -> Result<bool, String>) {
        for change in &mut self.changes {
            for image in &change.images {
                let Some(name) = image.to_check() else { continue };
                let answer = match pulled(name) {
                    Some((repository, version)) => exists(repository, version),
                    None => Err("it is made from a secret, which asking would send there".to_owned()),
                };
                let location = image.location.clone();
                match answer {
                    Ok(true) => {}
                    Ok(false) => {
                        let message = format!("`{name}` is not in its registry, so pods will fail to pull it.");
                        change.risks.push(Risk::new(RiskCode::MissingImage, message, location));
                    }
                    Err(cause) => {
                        let message = format!("can't tell whether `{name}` is in its registry: {cause}");
                        let code = foresail_engine::Code::FetchFailed.as_str();
                        self.diagnostics.push(Problem::new(Severity::Warning, code, &message, location));
                    }
                }
            }
            change.risks.dedup();
        }
        self.settle();
    }
}

impl Image {
    fn to_check(&self) -> Option<&str> {
        self.new.as_deref().filter(|_| !self.is_exempt)
    }
}

/// What a node asks the registry for; nothing for an image that is masked.
fn pulled(image: &str) -> Option<(&str, &str)> {
    let ImageReference { repository, tag, digest } = ImageReference::split(image);
    (image != MASK).then(|| (repository, digest.or(tag).unwrap_or("latest")))
}
