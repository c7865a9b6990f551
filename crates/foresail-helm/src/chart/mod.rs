//! Reading and loading charts.

mod crds;
mod dependencies;
mod extensions;
mod fields;
mod files;
mod ignore;
mod metadata;
mod tally;

use std::fmt;
use std::sync::{Arc, OnceLock};

use foresail_template::{Syntax, Template};
use foresail_yaml::{Map, Node};

pub(crate) use self::crds::CrdSource;
pub use self::extensions::Extensions;
pub(crate) use self::extensions::SYNTAX;
pub use self::files::{ChartFile, ChartFiles};
pub(crate) use self::metadata::is_in_range;
pub use self::metadata::{Dependency, Import, Maintainer, Metadata};
use self::tally::Tally;
use crate::error::Result;
use crate::schema::Schema;
use crate::{Error, ErrorKind};

/// How deep subcharts may nest.
const MAX_DEPTH: usize = 32;

/// How many charts a release may have, counting a subchart once for each of its aliases.
const MAX_CHARTS: usize = 2000;

/// A chart with its subcharts. Cheap to clone; what is parsed on first use is kept for all clones and threads.
#[derive(Clone)]
pub struct Chart {
    metadata: Arc<Metadata>,
    values: Node,
    content: Arc<Content>,
}

struct Content {
    templates: Vec<ChartFile>,
    files: Vec<ChartFile>,
    schema: Option<ChartFile>,
    lock: Option<Node>,
    subcharts: Vec<Chart>,
    /// The subchart that each declared dependency stands for.
    claims: Vec<Option<usize>>,
    /// The subcharts that fit no declared dependency.
    unclaimed: Vec<usize>,
    /// This chart and all below it, with aliases.
    count: usize,
    crds: Vec<Arc<CrdSource>>,
    // Lazily, since Helm never looks at these in a subchart that is switched off.
    parsed: OnceLock<Result<Vec<(usize, Template)>>>,
    compiled_schema: OnceLock<Result<Schema>>,
    value_map: OnceLock<Result<Template>>,
}

impl Chart {
    /// Checks `Chart.yaml` and reads the default values, of subcharts too.
    pub fn load(files: ChartFiles) -> Result<Self> {
        let chart = Self::load_nested(files, 0, &mut Tally::default())?;
        chart.metadata.validate_api_version()?;
        Ok(chart)
    }

    fn load_nested(mut files: ChartFiles, depth: usize, tally: &mut Tally) -> Result<Self> {
        let metadata = files.metadata()?;
        metadata.validate()?;
        let unpacked = files.take_subcharts();
        let exceeds = |what: fmt::Arguments<'_>| Error::new(ErrorKind::Limit, what).at(Some(&metadata.origin));
        if depth > MAX_DEPTH {
            return Err(exceeds(format_args!("subcharts nest deeper than the limit of {MAX_DEPTH} levels")));
        }
        tally.add_files(&files).map_err(|error| error.at(Some(&metadata.origin)))?;
        let subcharts = unpacked.map(|files| Self::load_nested(files?, depth + 1, tally)).collect::<Result<_>>()?;
        let values = files.get("values.yaml").map_or(Ok(Map::new().into()), ChartFile::parse_values)?;
        let content = Content::new(files, &metadata, subcharts)?;
        content.lock.iter().chain([&values]).try_for_each(|node| tally.add_values(node))?;
        if content.count > MAX_CHARTS {
            return Err(exceeds(format_args!("the subcharts and their aliases pass the limit of {MAX_CHARTS} charts")));
        }
        Ok(Self { metadata: metadata.into(), values, content: content.into() })
    }

    /// Its `Chart.yaml`.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Its own `values.yaml`, with origins.
    pub fn default_values(&self) -> &Node {
        &self.values
    }

    /// This chart under another version.
    pub fn with_version(&self, version: &str) -> Result<Self> {
        let metadata = Metadata { version: version.into(), ..self.metadata().clone() };
        metadata.validate()?;
        Ok(Self { metadata: metadata.into(), ..self.clone() })
    }

    /// This chart with `values` in the place of its `values.yaml`.
    #[must_use]
    pub fn with_default_values(&self, mut values: Node) -> Self {
        values.make_map();
        Self { values, ..self.clone() }
    }

    /// Its own files under `templates/`.
    pub fn templates(&self) -> &[ChartFile] {
        &self.content.templates
    }

    /// What its templates see as `.Files`.
    pub fn files(&self) -> &[ChartFile] {
        &self.content.files
    }

    /// Its `values.schema.json`.
    pub fn schema(&self) -> Option<&ChartFile> {
        self.content.schema.as_ref()
    }

    /// Its `Chart.lock` or `requirements.lock`.
    pub fn lock(&self) -> Option<&Node> {
        self.content.lock.as_ref()
    }

    /// The charts under `charts/`, switched on or not.
    pub fn subcharts(&self) -> &[Self] {
        &self.content.subcharts
    }

    /// The extensions that it or any of its subcharts has.
    pub fn extensions_used(&self) -> Extensions {
        let own = Extensions { map: self.value_map_file().is_some(), expand_values: self.metadata.expand_values };
        self.subcharts().iter().map(Self::extensions_used).fold(own, Extensions::union)
    }

    /// The subcharts as Helm arranges them, each with the dependency that claims it.
    pub(crate) fn arranged_subcharts(&self) -> impl Iterator<Item = (&Self, Option<&Dependency>)> {
        let Content { subcharts, claims, unclaimed, .. } = &*self.content;
        let claimed = claims.iter().zip(self.metadata.declared());
        let claimed = claimed.filter_map(|(claim, dependency)| Some((&subcharts[(*claim)?], Some(dependency))));
        unclaimed.iter().map(|&index| (&subcharts[index], None)).chain(claimed)
    }

    pub(crate) fn crds(&self) -> &[Arc<CrdSource>] {
        &self.content.crds
    }

    /// The templates that count: of a library chart, only those whose name starts with `_`.
    pub(crate) fn parsed_templates(&self) -> Result<impl Iterator<Item = (&ChartFile, &Template)>> {
        let parse_all = || {
            let files = self.templates().iter().enumerate();
            let files = files.filter(|(_, file)| !self.metadata.is_library() || is_partial(&file.name));
            files
                .map(|(index, file)| Ok((index, Template::parse(&file.label, file.content.clone(), &Syntax::HELM)?)))
                .collect()
        };
        let parsed = self.content.parsed.get_or_init(parse_all).as_ref().map_err(Error::clone)?;
        Ok(parsed.iter().map(|(index, template)| (&self.templates()[*index], template)))
    }

    pub(crate) fn compiled_schema(&self) -> Result<Option<&Schema>> {
        let compiled = self.schema().map(|file| self.content.compiled_schema.get_or_init(|| Schema::compile(file)));
        compiled.map(|schema| schema.as_ref().map_err(Error::clone)).transpose()
    }

    fn value_map_file(&self) -> Option<&ChartFile> {
        self.files().iter().find(|file| file.name == "map.yaml")
    }

    /// Its `map.yaml`.
    pub(crate) fn value_map(&self) -> Result<Option<(&ChartFile, &Template)>> {
        let Some(file) = self.value_map_file() else { return Ok(None) };
        let parse = || Ok(Template::parse(&file.label, file.content.clone(), &SYNTAX)?);
        Ok(Some((file, self.content.value_map.get_or_init(parse).as_ref().map_err(Error::clone)?)))
    }
}

impl fmt::Debug for Chart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Chart({} {})", self.metadata.name, self.metadata.version)
    }
}

impl Content {
    fn new(mut files: ChartFiles, metadata: &Metadata, subcharts: Vec<Chart>) -> Result<Self> {
        let lock = files.lock()?;
        let schema = files.remove("values.schema.json");
        let is_metadata = |name: &str| match name {
            "Chart.yaml" | "Chart.lock" | "values.yaml" => true,
            "requirements.yaml" | "requirements.lock" => metadata.api_version != "v1",
            _ => false,
        };
        let files = files.files.into_values().filter(|file| !is_metadata(&file.name));
        let (templates, files): (Vec<_>, Vec<_>) = files.partition(|file| file.name.starts_with("templates/"));
        let fits = |dependency: &Dependency, chart: &Chart| {
            dependency.name == chart.metadata.name && dependency.accepts(&chart.metadata.version)
        };
        let declared = metadata.declared().iter();
        let claims: Vec<_> =
            declared.clone().map(|dependency| subcharts.iter().position(|chart| fits(dependency, chart))).collect();
        let is_unclaimed = |&index: &usize| !declared.clone().any(|dependency| fits(dependency, &subcharts[index]));
        let unclaimed: Vec<_> = (0..subcharts.len()).filter(is_unclaimed).collect();
        let below = claims.iter().flatten().chain(&unclaimed).map(|&index| subcharts[index].content.count);
        Ok(Self {
            count: 1 + below.sum::<usize>(),
            crds: CrdSource::among(&files),
            templates,
            files,
            schema,
            lock,
            subcharts,
            claims,
            unclaimed,
            parsed: OnceLock::new(),
            compiled_schema: OnceLock::new(),
            value_map: OnceLock::new(),
        })
    }
}

/// Whether a template is only parsed, for what it defines.
pub(crate) fn is_partial(name: &str) -> bool {
    name.rsplit('/').next().is_some_and(|base| base.starts_with('_'))
}
