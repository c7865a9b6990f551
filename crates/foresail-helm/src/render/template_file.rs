use foresail_template::{Host, Library, Map, MapKind, Session, Template, Value, without_no_value};
use foresail_yaml::Text;

use crate::error::Result;
use crate::values::Instance;
use crate::{Chart, ChartFile, Error};

/// A template under the name that it has in one release.
pub(crate) struct TemplateFile<'c> {
    /// `parent/charts/sub/templates/a.yaml`.
    pub(super) name: Text,
    pub(super) source: &'c ChartFile,
    template: &'c Template,
    /// Its chart's place in [`Instance::all`].
    pub(super) chart: usize,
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

    /// Its output. `root` is the root object of its chart.
    pub(super) fn run(&self, session: &Session<'_>, root: &Map, host: &dyn Host) -> Result<Vec<u8>> {
        root.insert("Template", self.template_object());
        let run = || session.run_named(&self.name, &root.clone().into(), host);
        Ok(without_no_value(session.with_random_stream(self.name.clone(), run)?))
    }

    fn template_object(&self) -> Value {
        let folder = &self.name[..self.name.len() - self.source.name.len()];
        let fields = [("BasePath", [folder, "templates"].concat().into()), ("Name", self.name.clone())];
        Map::from_iter(fields).with_kind(MapKind::Values).into()
    }
}
