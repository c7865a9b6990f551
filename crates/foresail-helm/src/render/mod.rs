//! Running a chart's templates, and sorting what they give.

mod blanks;
mod crd;
mod document;
mod hook;
mod installable;
mod print;
mod scope;
mod template_file;
mod unknowns;
mod world;

pub use self::crd::CrdFile;

use self::document::Tally;
pub use self::document::{Document, install_rank};
pub use self::hook::{DeletePolicy, Hook, HookEvent};
use self::installable::check_installable;
pub use self::print::PrintOptions;
pub(crate) use self::scope::{Scope, Scopes};
pub(crate) use self::template_file::TemplateFile;
pub use self::unknowns::{Unknowns, may_rest_on_unknowns};
pub(crate) use self::world::World;
use crate::chart::is_partial;
use crate::error::Result;
use crate::values::{self, History};
use crate::{Chart, Context, UnreadValue, schema};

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
    /// Whether a template drew a random value or a key, or read the clock.
    pub used_entropy: bool,
    /// Whether a template looked into `.Capabilities.APIVersions`, by any route.
    pub used_api_versions: bool,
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
        outputs.push((file, file.run(&session, scopes.root_of(file.chart), &world)?));
    }
    world.close(&session);
    outputs.sort_unstable_by(|(a, _), (b, _)| a.name.cmp(&b.name));
    let mut tally = Tally::default();
    for (file, output) in outputs {
        if !file.name.ends_with("NOTES.txt") {
            rendered.add(file, &output, context, &mut tally)?;
        } else if file.chart == 0 && file.source.name == "templates/NOTES.txt" {
            rendered.notes = String::from_utf8_lossy(&output).into_owned();
        }
    }
    rendered.manifests.sort_by_cached_key(Document::order);
    rendered.hooks.sort_by_cached_key(|hook| hook.document.order());
    rendered.crds = CrdFile::all(&resolved.charts);
    rendered.used_lookup = world.used_lookup();
    rendered.used_entropy = world.used_entropy();
    rendered.used_api_versions = world.capabilities.were_api_versions_read();
    if let Some(reads) = &world.reads {
        rendered.unread = values::find_unread(&resolved, reads)?;
    }
    Ok(rendered)
}

impl Rendered {
    fn add(&mut self, file: &TemplateFile<'_>, output: &[u8], context: &Context, tally: &mut Tally) -> Result<()> {
        for document in Document::all_in(file, output, context, tally)? {
            match Hook::classify(document) {
                hook::Class::Plain(document) => self.manifests.push(document),
                hook::Class::Hook(hook) => self.hooks.push(hook),
                hook::Class::Dropped(warning) => self.warnings.push(warning),
            }
        }
        Ok(())
    }
}
