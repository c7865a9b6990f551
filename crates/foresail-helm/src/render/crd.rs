use std::sync::{Arc, OnceLock};

use foresail_yaml::{Error, Node, Origin, Text, kustomize};

use crate::ChartFile;
use crate::values::Instance;

/// A file under `crds/`. It is no template, so it is read at most once for all releases of its chart.
#[derive(Debug, Clone)]
pub struct CrdFile {
    name: Text,
    source: Arc<CrdSource>,
}

#[derive(Debug)]
pub(crate) struct CrdSource {
    file: ChartFile,
    objects: OnceLock<Result<Vec<Node>, Error>>,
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
}

impl CrdFile {
    pub(super) fn all(charts: &Instance<'_>) -> Vec<Self> {
        let mut all = Vec::new();
        for (keys, chart) in charts.all() {
            let named = |source: &Arc<CrdSource>| format!("{}/{}", charts.folder_of(&keys), source.file.name).into();
            all.extend(chart.chart.crds().iter().map(|source| Self { name: named(source), source: source.clone() }));
        }
        all
    }

    /// Helm's name for the file: `parent/charts/sub/crds/a.yaml`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The start of the file.
    pub fn origin(&self) -> Origin {
        self.source.file.origin()
    }

    /// The file as it is.
    pub fn content(&self) -> &[u8] {
        &self.source.file.content
    }

    /// Its objects, with origins. Of repeated keys the last wins, since these files pass through no post-renderer.
    pub fn objects(&self) -> Result<&[Node], Error> {
        let read = || {
            let origin = self.origin();
            let text = foresail_yaml::decode(self.content(), Some(&origin))?;
            Ok(kustomize::parse_lenient(&text, Some(&origin))?.documents)
        };
        self.source.objects.get_or_init(read).as_deref().map_err(Error::clone)
    }
}
