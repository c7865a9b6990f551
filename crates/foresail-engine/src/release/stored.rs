//! A chart as its source holds it, with its dependencies, read once for all its releases.

use std::sync::{Arc, OnceLock};

use foresail_compat::{Constraint, Version};
use foresail_flux::fetch::{Location, Request};
use foresail_helm::{Chart, ChartFiles, Dependency, ErrorKind};
use foresail_runtime::Memo;
use foresail_tree::{EntryKind, Tree, TreePath};
use memchr::memmem;

use super::chart_spec::{ChartSpec, local_dependency};
use super::survey::Content;
use crate::cache::{Key, Weigh};
use crate::diagnostic::nearest_sibling;
use crate::digest::Digest;
use crate::scope::Scope;
use crate::source::{self, Place, Resolver, Source};
use crate::stop::{Step, Stop};
use crate::{Code, Diagnostic, digest};

/// How many local dependencies one chart may have, at any depth.
const MAX_LOCAL_DEPENDENCIES: usize = 1000;

const CONTENT_HASH_LENGTH: usize = 12;

/// Files of a chart with other text in them, by name.
pub(super) type Rewrites = Vec<(String, String)>;

pub(super) struct Stored {
    /// The chart and its local dependencies.
    pub own: ChartFiles,
    /// The dependencies from elsewhere, each with its folder below `charts/`.
    fetched: Vec<(String, ChartFiles)>,
    /// The `Chart.yaml` and `values.yaml` files of `own` that hold a `${`.
    pub with_variables: Vec<String>,
    content_hash: OnceLock<String>,
    identity: OnceLock<Digest>,
    loaded: Memo<Rewrites, Step<Arc<Loaded>>>,
}

pub(super) struct Loaded {
    pub chart: Chart,

    digest: OnceLock<String>,
}

impl Stored {
    pub(super) fn of(scope: Scope, spec: &ChartSpec, content: Content) -> Step<Arc<Self>> {
        let tree = source::open(scope, &spec.source)?;
        let state = matches!(content, Content::Unreadable).then_some(scope.repository.serial);
        let key =
            Key::of(&(spec.source.content_key(), &spec.path, spec.may_be_wrapped, spec.is_from_git, content, state));
        scope.engine.cache.get_or_try(&key, || {
            let mut gatherer = Gatherer { scope, spec, tree: &*tree, trail: Vec::new(), count: 0, wanted: Vec::new() };
            let own = gatherer.read(&spec.folder(&*tree), "")?;
            let with_variables =
                own.iter().filter(|file| is_descriptor(&file.name) && memmem::find(&file.content, b"${").is_some());
            let with_variables = with_variables.map(|file| file.name.clone()).collect();
            let fetched = gatherer.fetch()?;
            Ok(Arc::new(Self {
                own,
                fetched,
                with_variables,
                content_hash: OnceLock::new(),
                identity: OnceLock::new(),
                loaded: Memo::default(),
            }))
        })
    }

    pub(super) fn content_hash(&self) -> &str {
        self.content_hash.get_or_init(|| {
            digest::of_files(self.own.iter().map(|file| (&file.name, &file.content)))[..CONTENT_HASH_LENGTH].to_owned()
        })
    }

    /// Covers all its files and where each is, since what is rendered points back there.
    pub(super) fn identity(&self) -> Digest {
        *self.identity.get_or_init(|| {
            let files = self.files(&Rewrites::new());
            Digest::of(&files.iter().map(|file| (&file.name, &file.label, &file.content)).collect::<Vec<_>>())
        })
    }

    /// All its files, as Helm would find them in a package.
    pub(super) fn files(&self, rewrites: &Rewrites) -> ChartFiles {
        let mut files = self.own.clone();
        rewrites.iter().for_each(|(name, text)| files.insert(name, text.as_bytes()));
        self.fetched.iter().for_each(|(folder, dependency)| files.add_dependency(folder, dependency.clone()));
        files
    }

    pub(super) fn load(&self, rewrites: &Rewrites) -> Step<Arc<Loaded>> {
        self.loaded.get_or(rewrites, || {
            let chart = Chart::load(self.files(rewrites)).map_err(invalid)?;
            Ok(Arc::new(Loaded { chart, digest: OnceLock::new() }))
        })
    }
}

impl Loaded {
    /// The digest of all its files, which are those of `stored` with `rewrites`.
    pub(super) fn digest(&self, stored: &Stored, rewrites: &Rewrites) -> &str {
        self.digest
            .get_or_init(|| digest::of_files(stored.files(rewrites).iter().map(|file| (&file.name, &file.content))))
    }
}

/// Parsed, its templates and values take a few times the room of their text.
impl Weigh for Stored {
    fn weight(&self) -> usize {
        let charts = std::iter::once(&self.own).chain(self.fetched.iter().map(|(_, files)| files));
        4 * charts.flat_map(ChartFiles::iter).map(|file| file.content.len()).sum::<usize>()
    }
}

/// Whether it is the `Chart.yaml` or the `values.yaml` of the chart or of a subchart.
fn is_descriptor(name: &str) -> bool {
    let parts: Vec<&str> = name.split('/').collect();
    let is_in_chart = parts.len() % 2 == 1 && parts[..parts.len() - 1].iter().step_by(2).all(|part| *part == "charts");
    is_in_chart && matches!(parts.last(), Some(&"Chart.yaml" | &"values.yaml"))
}

struct Gatherer<'a> {
    scope: Scope<'a>,
    spec: &'a ChartSpec,
    tree: &'a dyn Tree,
    /// The charts that led to the one being read.
    trail: Vec<TreePath>,
    count: usize,
    /// The remote dependencies, each with its folder below `charts/`.
    wanted: Vec<(String, Dependency)>,
}

impl Gatherer<'_> {
    fn read(&mut self, folder: &TreePath, prefix: &str) -> Step<ChartFiles> {
        let Some(kind) = self.tree.kind(folder)? else { return Err(self.absent(folder).into()) };
        let mut files = ChartFiles::read(self.tree, folder).map_err(invalid)?;
        // A package is used as it is. A folder that stands in for one may not have been built yet.
        let is_package = kind == EntryKind::File || (self.spec.source.request().is_some() && !self.spec.is_from_git);
        if is_package {
            return Ok(files);
        }
        self.trail.push(folder.clone());
        let mut missing = files.missing_dependencies().map_err(invalid)?;
        let mut seen = std::collections::BTreeSet::new();
        missing.retain(|dependency| seen.insert((dependency.name.clone(), dependency.version.clone())));
        for dependency in missing {
            let name = if seen.iter().filter(|(name, _)| *name == dependency.name).count() > 1 {
                dependency.key()
            } else {
                &dependency.name
            };
            let located = |stop: Stop| stop.map(|failure| failure.at_origin(dependency.origin.clone()));
            match local_dependency(folder, &dependency.repository) {
                Some(path) => {
                    let found = path
                        .map_err(Stop::from)
                        .and_then(|path| self.read_local(&path, &dependency, &format!("{prefix}{name}/charts/")));
                    files.add_dependency(name, found.map_err(located)?);
                }
                None if dependency.repository.is_empty() => {}
                None => self.wanted.push((format!("{prefix}{name}"), dependency)),
            }
        }
        self.trail.pop();
        Ok(files)
    }

    fn read_local(&mut self, folder: &TreePath, dependency: &Dependency, prefix: &str) -> Step<ChartFiles> {
        self.count += 1;
        if self.trail.contains(folder) {
            return Err(Diagnostic::error(Code::Cycle, format!("the chart in `{folder}` depends on itself")).into());
        }
        if self.count > MAX_LOCAL_DEPENDENCIES {
            let message = format!("the chart has more than the limit of {MAX_LOCAL_DEPENDENCIES} local dependencies");
            return Err(Diagnostic::error(Code::Limit, message).into());
        }
        let files = self.read(folder, prefix)?;
        let written = files
            .get("Chart.yaml")
            .and_then(|file| foresail_yaml::helm::parse(&foresail_yaml::decode(&file.content, None).ok()?, None).ok());
        let version = written.and_then(|chart| Version::parse(&chart["version"].scalar_text()?).ok());
        match (version, Constraint::parse(&dependency.version)) {
            (Some(version), Ok(range)) if !range.matches(&version) => {
                let message = format!(
                    "the chart in `{folder}` is version {version}, which does not fit `{}`",
                    dependency.version
                );
                Err(Diagnostic::error(Code::ChartInvalid, message)
                    .with_hint("change the dependency's `version`")
                    .into())
            }
            _ => Ok(files),
        }
    }

    fn fetch(&self) -> Step<Vec<(String, ChartFiles)>> {
        let sources: Vec<_> = self.wanted.iter().map(|(_, dependency)| self.source_of(dependency)).collect();
        for request in sources.iter().filter_map(|(source, _)| source.request()) {
            self.scope.engine.downloads.prefetch(request);
        }
        let read = |((folder, dependency), (source, path)): (&(String, Dependency), &(Source, TreePath))| {
            let tree = source::open(self.scope, source)
                .map_err(|stop| stop.map(|failure| failure.at_origin(dependency.origin.clone())))?;
            Ok((folder.clone(), ChartFiles::read(&*tree, path).map_err(invalid)?))
        };
        self.wanted.iter().zip(&sources).map(read).collect()
    }

    fn source_of(&self, dependency: &Dependency) -> (Source, TreePath) {
        source::chart_stand_in(self.scope, &dependency.name).unwrap_or_else(|| {
            let url = dependency.repository.to_string();
            let name = dependency.name.to_string();
            let version = dependency.locked_version.as_ref().unwrap_or(&dependency.version);
            let version = if version.is_empty() { "*".to_owned() } else { version.to_string() };
            let access = Resolver::new(self.scope, &mut Vec::new()).access_for(&url, &self.spec.namespace);
            let label = format!("the dependency `{name}`");
            (
                Source::new(label, Place::Remote(Request { location: Location::Chart { url, name, version }, access })),
                TreePath::root(),
            )
        })
    }

    fn absent(&self, folder: &TreePath) -> Diagnostic {
        let hint = "a chart's path starts at the source's root; ignored files and links are not in a source";
        Diagnostic::error(Code::MissingPath, format!("{} has no chart at `{folder}`", self.spec.source.name))
            .suggesting_or(nearest_sibling(self.tree, folder), hint)
    }
}

pub(super) fn invalid(error: foresail_helm::Error) -> Stop {
    let code = Code::ChartInvalid.or_limit(*error.kind() == ErrorKind::Limit);
    let failure = Diagnostic::error(code, error.to_string()).at_origin(error.origin().cloned());
    match error.kind() {
        ErrorKind::File(cause) => failure.caused_by(cause).into(),
        _ => failure.into(),
    }
}
