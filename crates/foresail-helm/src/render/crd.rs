use std::sync::{Arc, OnceLock};

use foresail_yaml::{Error, ErrorKind, MAX_VALUES, Node, Origin, Text};

use crate::chart::CrdSource;
use crate::values::Instance;

/// A file under `crds/`. It is no template, so it is read at most once for all releases of its chart.
#[derive(Debug, Clone)]
pub struct CrdFile {
    name: Text,
    source: Arc<CrdSource>,
    release: Arc<ReleaseCrds>,
}

/// All such files of one release, which share the limit on values.
#[derive(Debug)]
struct ReleaseCrds {
    sources: Vec<Arc<CrdSource>>,
    fit: OnceLock<bool>,
}

impl ReleaseCrds {
    fn fit(&self) -> bool {
        let take = |room: usize, source: &Arc<CrdSource>| room.checked_sub(source.read().map_or(0, |read| read.values));
        *self.fit.get_or_init(|| self.sources.iter().try_fold(MAX_VALUES, take).is_some())
    }
}

impl CrdFile {
    pub(super) fn all(charts: &Instance<'_>) -> Vec<Self> {
        let mut all: Vec<(Text, Arc<CrdSource>)> = Vec::new();
        for (keys, chart) in charts.all() {
            let named = |source: &Arc<CrdSource>| format!("{}/{}", charts.folder_of(&keys), source.file.name).into();
            all.extend(chart.chart.crds().iter().map(|source| (named(source), source.clone())));
        }
        let sources = all.iter().map(|(_, source)| source.clone()).collect();
        let release = Arc::new(ReleaseCrds { sources, fit: OnceLock::new() });
        all.into_iter().map(|(name, source)| Self { name, source, release: release.clone() }).collect()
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
        if !self.release.fit() {
            return Err(ErrorKind::TooManyValues.into());
        }
        self.source.read().map(|read| &read.documents[..]).map_err(Error::clone)
    }
}
