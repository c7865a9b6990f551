//! Helm repositories over HTTP.

mod index;

use std::sync::Arc;

use foresail_flux::fetch::{Access, Artifact, Revision};
use foresail_runtime::Memo;
use foresail_tree::{EntryKind, Limits, MemoryTree, SubTree, Tree, TreePath};
use url::Url;

use self::index::{Entry, Index};
use crate::context::Context;
use crate::digest::Digest;
use crate::net::{self, Call};
use crate::{Result, failed, versions};

const MAX_INDEX_SIZE: u64 = 256 << 20;

#[derive(Default)]
pub(crate) struct HelmRepositories {
    indexes: Memo<(Url, Access), Result<Arc<Index>>>,
    /// By the repository, the chart and its version.
    archives: Memo<(String, String, Access), Result<Artifact>>,
}

/// One chart of one repository.
struct Chart<'a> {
    context: &'a Context,
    /// With a final slash.
    repository: Url,
    name: &'a str,
    access: &'a Access,
}

impl HelmRepositories {
    pub(crate) fn chart(
        &self,
        context: &Context,
        url: &str,
        name: &str,
        wanted: &str,
        access: &Access,
    ) -> Result<Artifact> {
        let mut repository = net::parse_url(url)?;
        repository.set_path(&format!("{}/", repository.path().trim_end_matches('/')));
        context.options.policy.check_url(&repository)?;
        let chart = Chart { context, repository, name, access };
        if (context.options.offline || versions::is_pinned(wanted))
            && let Some(artifact) = chart.cached(wanted)
        {
            chart.log_cached(&artifact);
            return Ok(artifact);
        }
        let index = self.indexes.get_or(&(chart.repository.clone(), access.clone()), || chart.download_index())?;
        let in_repository = |error| failed(format!("chart `{name}` in {}: {error}", net::show(&chart.repository)));
        let entries = index.entries(name).map_err(in_repository)?;
        let listed: Vec<_> = entries.iter().map(|entry| &entry.version).collect();
        let entry = &entries[versions::choose(wanted, &listed).map_err(in_repository)?];
        self.archives.get_or(&(chart.source(), entry.version.clone(), access.clone()), || chart.archive(entry))
    }
}

impl Chart<'_> {
    /// Its name in the cache's records.
    fn source(&self) -> String {
        // An archive that was taken unchecked must not answer for a source that checks.
        let kind = if self.access.ignores_index_digests { "unchecked chart" } else { "chart" };
        format!("{kind} {} {}", self.repository, self.name)
    }

    fn cached(&self, wanted: &str) -> Option<Artifact> {
        let known: Vec<_> =
            self.context.cache.records(&self.source()).into_iter().map(|(version, _)| version).collect();
        let chosen = versions::choose(wanted, &known).ok()?;
        let digest = Digest::parse(&self.context.cache.record(&self.source(), &known[chosen])?).ok()?;
        self.open(&known[chosen], &self.context.cache.blob(&digest)?, &digest).ok()
    }

    fn log_cached(&self, artifact: &Artifact) {
        let version = artifact.revision.name.as_deref().unwrap_or_default();
        self.context.log_cached(&format!("chart {} {version} of {}", self.name, net::show(&self.repository)));
    }

    /// A relative address starts at the repository's folder, and inherits its query.
    fn locate(&self, address: &str) -> Result<Url> {
        let mut url =
            self.repository.join(address).map_err(|error| failed(format!("the index has a bad address: {error}")))?;
        if Url::parse(address).is_err() && url.query().is_none() && url.origin() == self.repository.origin() {
            url.set_query(self.repository.query());
        }
        Ok(url)
    }

    fn download_index(&self) -> Result<Arc<Index>> {
        let url = self.locate("index.yaml")?;
        let label = net::show(&url);
        self.context.download(&label, || {
            let (login, _) = self.context.keychain.for_helm(&self.repository, self.access)?;
            net::revalidate(self.context, Call::get(url, &login, MAX_INDEX_SIZE), |text| {
                let index = Index::read(text.clone());
                index.map(Arc::new).map_err(|error| failed(format!("{label} is no index of charts: {error}")))
            })
        })
    }

    fn archive(&self, entry: &Entry) -> Result<Artifact> {
        let cache = &self.context.cache;
        let promised =
            entry.digest.as_deref().filter(|_| !self.access.ignores_index_digests).map(Digest::parse).transpose()?;
        let known = promised.clone().or_else(|| Digest::parse(&cache.record(&self.source(), &entry.version)?).ok());
        let (artifact, digest) = match known.and_then(|digest| Some((cache.blob(&digest)?, digest))) {
            Some((archive, digest)) => {
                (self.open(&entry.version, &archive, &digest).inspect(|found| self.log_cached(found))?, digest)
            }
            None => {
                let url = self.locate(&entry.url)?;
                self.context.download(&net::show(&url), || self.download_archive(url, &entry.version, promised))?
            }
        };
        cache.put_record(&self.source(), &entry.version, digest.hex());
        Ok(artifact)
    }

    fn download_archive(&self, url: Url, version: &str, promised: Option<Digest>) -> Result<(Artifact, Digest)> {
        let label = net::show(&url);
        let login = match self.context.keychain.for_helm(&self.repository, self.access)? {
            (login, true) => login.extended_to(&url),
            (login, false) if login.is_for(&url) => login,
            (login, false) => {
                let mut own = self.context.keychain.for_http(&url, &Access::default())?;
                own.tls.authorities = login.tls.authorities;
                own
            }
        };
        let archive = self.context.network.send(&Call::get(url, &login, Limits::CHART.total_size))?.success()?.body;
        let digest = Digest::of(&archive);
        if let Some(Err(error)) = promised.map(|promised| digest.must_be(&promised, &label)) {
            return Err(failed(format!(
                "{error}; `checkDigests: false` for the source in foresail.yaml takes it, as Flux does"
            )));
        }
        let artifact = self.open(version, &archive, &digest)?;
        self.context.cache.put_blob(&digest, &archive);
        Ok((artifact, digest))
    }

    fn open(&self, version: &str, archive: &[u8], digest: &Digest) -> Result<Artifact> {
        let file = format!("{}-{version}.tgz", self.name);
        let tree = MemoryTree::unpack(archive, Limits::CHART).map_err(|error| failed(format!("{file}: {error}")))?;
        let tree = chart_folder(Arc::new(tree.with_label_prefix(format!("{file}/"))), &file)?;
        Ok(Artifact {
            tree,
            revision: Revision { name: Some(version.to_owned()), digest: digest.to_string(), time: None },
        })
    }
}

/// The top folder of a chart's archive, whatever it is called.
pub(crate) fn chart_folder(archive: Arc<dyn Tree>, what: &str) -> Result<Arc<dyn Tree>> {
    let is_chart =
        |folder: &TreePath| folder.join("Chart.yaml").and_then(|file| archive.kind(&file)) == Ok(Some(EntryKind::File));
    let top = archive.list(&TreePath::root()).map_err(failed)?;
    let folder = top.iter().filter_map(|entry| TreePath::new(&entry.name).ok()).find(is_chart);
    let folder = folder.ok_or_else(|| failed(format!("{what} is no chart: it has no folder with a Chart.yaml")))?;
    Ok(Arc::new(SubTree::new(archive, folder)))
}
