//! Running a chart's templates, and sorting what they give.

mod crd;
mod document;
mod hook;
mod print;
mod scope;
mod world;

use foresail_template::{Library, Map, MapKind, Template, Value, without_no_value};
use foresail_yaml::Text;

pub use self::crd::CrdFile;
pub(crate) use self::crd::CrdSource;
pub use self::document::{Document, install_rank};
pub use self::hook::{DeletePolicy, Hook, HookEvent};
pub use self::print::PrintOptions;
pub(crate) use self::scope::{Scope, Scopes};
pub(crate) use self::world::World;
use crate::chart::{is_in_range, is_partial};
use crate::error::Result;
use crate::values::{self, History, Instance};
use crate::{Chart, ChartFile, Context, Error, ErrorKind, UnreadValue, schema};

/// The longest name that Helm gives a release.
const MAX_RELEASE_NAME: usize = 53;

/// What a chart gives for one release.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Rendered {
    /// The files under `crds/`, a parent's first.
    pub crds: Vec<CrdFile>,
    /// The documents that aren't hooks, in the order of installation.
    pub manifests: Vec<Document>,
    /// The hooks, tests included, in the same order.
    pub hooks: Vec<Hook>,
    /// The chart's own `NOTES.txt`.
    pub notes: String,
    /// Whether a template called `lookup`, and so may give something else on a cluster.
    pub used_lookup: bool,
    /// What was passed over: a schema's remote reference, a hook of an unknown kind.
    pub warnings: Vec<String>,
    /// With [`Context::track_reads`], the values that the release sets and that nothing read.
    pub unread: Vec<UnreadValue>,
}

/// Renders `chart` with the `values` that a release sets, as `helm template` does.
///
/// Templates may nest deeply, so call it on a thread with [`Limits::stack_size`](crate::Limits::stack_size).
pub fn render(chart: &Chart, values: &foresail_yaml::Node, context: &Context<'_>) -> Result<Rendered> {
    check_installable(chart, context)?;
    let world = World::new(context);
    let resolved = values::resolve(chart, values, &world, History::Forget)?;
    let mut rendered = Rendered::default();
    if context.validate_schema {
        schema::validate(&resolved, context.placeholders, &mut rendered.warnings)?;
    }
    let files = TemplateFile::all(&resolved.charts, Err)?;
    let library = TemplateFile::library(&files);
    let session = world.session(&library);
    let scopes = Scopes::new(&resolved.charts, &resolved.values, &world);
    let mut outputs = Vec::new();
    for file in files.iter().filter(|file| !is_partial(&file.name)) {
        let root = scopes.root_of(file.chart);
        root.insert("Template", file.template_object());
        let run = || session.run_named(&file.name, &root.clone().into(), &world);
        outputs.push((file, without_no_value(session.with_random_stream(file.name.clone(), run)?)));
    }
    outputs.sort_unstable_by(|(a, _), (b, _)| a.name.cmp(&b.name));
    for (file, output) in outputs {
        if !file.name.ends_with("NOTES.txt") {
            rendered.add(file, &output)?;
        } else if file.chart == 0 && file.source.name == "templates/NOTES.txt" {
            rendered.notes = String::from_utf8_lossy(&output).into_owned();
        }
    }
    rendered.manifests.sort_by_cached_key(Document::order);
    rendered.hooks.sort_by_cached_key(|hook| hook.document.order());
    rendered.crds = CrdFile::all(&resolved.charts);
    rendered.used_lookup = world.used_lookup();
    if let Some(reads) = &world.reads {
        rendered.unread = values::find_unread(&resolved, reads)?;
    }
    Ok(rendered)
}

impl Rendered {
    fn add(&mut self, file: &TemplateFile<'_>, output: &[u8]) -> Result<()> {
        for document in Document::all_in(file, output)? {
            match Hook::classify(document) {
                hook::Class::Plain(document) => self.manifests.push(document),
                hook::Class::Hook(hook) => self.hooks.push(hook),
                hook::Class::Dropped(warning) => self.warnings.push(warning),
            }
        }
        Ok(())
    }
}

fn check_installable(chart: &Chart, context: &Context<'_>) -> Result<()> {
    let (metadata, name, kube) = (chart.metadata(), &context.release.name, &context.capabilities.kube_version);
    let is_label = |label: &str| {
        label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
            && !label.is_empty()
            && label.trim_matches('-') == label
    };
    let is_present = |name: &Text| chart.subcharts().iter().any(|subchart| subchart.metadata().name == *name);
    let missing: Vec<_> = metadata.declared().iter().filter(|dependency| !is_present(&dependency.name)).collect();
    let incompatible = |message: &str| Err(Error::new(ErrorKind::Incompatible, message).at(Some(&metadata.origin)));
    if name.len() > MAX_RELEASE_NAME || !name.split('.').all(is_label) {
        let rule = format!(
            "up to {MAX_RELEASE_NAME} lower-case letters, digits, `-` and `.`, with a letter or digit at each end"
        );
        Err(Error::new(ErrorKind::Incompatible, format_args!("invalid release name {name:?}: it must be {rule}")))
    } else if metadata.is_library() {
        incompatible("library charts are not installable")
    } else if let Some(first) = missing.first() {
        let names: Vec<_> = missing.iter().map(|dependency| dependency.name.to_string()).collect();
        let message = format!("found in Chart.yaml, but missing in charts/ directory: {}", names.join(", "));
        Err(Error::new(ErrorKind::MissingDependencies(names), message).at(first.origin.as_ref()))
    } else if !metadata.kube_version.is_empty() && !is_in_range(&metadata.kube_version, &kube.plain) {
        incompatible(&format!(
            "chart requires kubeVersion: {} which is incompatible with Kubernetes {}",
            metadata.kube_version, kube.full
        ))
    } else {
        Ok(())
    }
}

/// A template under the name that it has in one release.
pub(crate) struct TemplateFile<'c> {
    /// `parent/charts/sub/templates/a.yaml`.
    name: Text,
    source: &'c ChartFile,
    template: &'c Template,
    /// Its chart's place in [`Instance::all`].
    chart: usize,
}

impl<'c> TemplateFile<'c> {
    /// All templates in the order that Helm parses and runs them: most slashes first, then in reverse byte order.
    pub(crate) fn all(charts: &Instance<'c>, mut on_error: impl FnMut(Error) -> Result<()>) -> Result<Vec<Self>> {
        let mut files = Vec::new();
        for (index, (keys, instance)) in charts.all().into_iter().enumerate() {
            let folder = charts.folder_of(&keys);
            let chart: &'c Chart = instance.chart;
            match chart.parsed_templates() {
                Ok(templates) => files.extend(templates.map(|(source, template)| Self {
                    name: [&folder, "/", &source.name].concat().into(),
                    source,
                    template,
                    chart: index,
                })),
                Err(error) => on_error(error)?,
            }
        }
        files.sort_by_cached_key(|file| (memchr::memchr_iter(b'/', file.name.as_bytes()).count(), file.name.clone()));
        files.reverse();
        files.dedup_by(|a, b| a.name == b.name);
        Ok(files)
    }

    pub(crate) fn library(files: &'c [Self]) -> Library<'c> {
        let mut library = Library::default();
        files.iter().for_each(|file| library.add(&file.name, file.template));
        library
    }

    fn template_object(&self) -> Value {
        let folder = &self.name[..self.name.len() - self.source.name.len()];
        let fields = [("BasePath", [folder, "templates"].concat().into()), ("Name", self.name.clone())];
        Map::from_iter(fields).with_kind(MapKind::Values).into()
    }
}
