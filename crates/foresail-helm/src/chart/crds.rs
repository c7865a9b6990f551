use std::sync::{Arc, OnceLock};

use foresail_yaml::Error;
use foresail_yaml::kustomize::{self, Lenient};

use super::ChartFile;

/// A file under `crds/`, which is parsed on first use.
#[derive(Debug)]
pub(crate) struct CrdSource {
    pub(crate) file: ChartFile,
    objects: OnceLock<Result<Lenient, Error>>,
}

impl CrdSource {
    pub(crate) fn among(files: &[ChartFile]) -> Vec<Arc<Self>> {
        let is_manifest =
            |name: &str| [".yaml", ".yml", ".json"].iter().any(|ending| name.to_lowercase().ends_with(ending));
        let mut crds: Vec<_> =
            files.iter().filter(|file| file.name.starts_with("crds/") && is_manifest(&file.name)).collect();
        // In the order of a walk through the folders, in which `a/b` comes before `a.yaml`.
        crds.sort_by(|a, b| a.name.split('/').cmp(b.name.split('/')));
        crds.into_iter().map(|file| Self { file: file.clone(), objects: OnceLock::new() }.into()).collect()
    }

    pub(crate) fn read(&self) -> Result<&Lenient, &Error> {
        let read = || {
            let origin = self.file.origin();
            kustomize::parse_lenient(&foresail_yaml::decode(&self.file.content, Some(&origin))?, Some(&origin))
        };
        self.objects.get_or_init(read).as_ref()
    }
}
