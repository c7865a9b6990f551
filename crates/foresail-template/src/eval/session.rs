use std::rc::Rc;

use foresail_yaml::Text;

use super::machine::Machine;
use super::snippets::Snippets;
use crate::context::Context;
use crate::error::Result;
use crate::{Guesses, Host, Library, Options, Template, Value};

/// Runs templates that share named templates, limits and random values: those of one release.
///
/// Dropping it empties each map in which a template stored a list or a map, since such a map may hold itself.
pub struct Session<'t> {
    library: &'t Library<'t>,
    snippets: Snippets,
    context: Context,
}

impl<'t> Session<'t> {
    /// A session in which `library`'s templates can be called.
    pub fn new(library: &'t Library<'t>, options: Options) -> Self {
        Self { library, snippets: Snippets::default(), context: Context::new(options) }
    }

    /// This session, noting in `guesses` what its templates make of unknown values.
    #[must_use]
    pub fn with_guesses(mut self, guesses: Option<Rc<Guesses>>) -> Self {
        self.context.guesses = guesses;
        self
    }

    /// Runs the library's template `name` with `data` as its dot.
    pub fn run_named(&self, name: &str, data: &Value, host: &dyn Host) -> Result<Vec<u8>> {
        let output = Machine::new(self.library, &self.snippets, &self.context, host).run_named(name, data)?;
        self.context.budget.allocate(output.len())?;
        Ok(output)
    }

    /// Runs `template`, whose own definitions hide the library's. The host may run other templates meanwhile.
    pub fn run(&self, template: &Template, data: &Value, host: &dyn Host) -> Result<Vec<u8>> {
        let output = Machine::new(self.library, &self.snippets, &self.context, host).run(template, data)?;
        self.context.budget.allocate(output.len())?;
        Ok(output)
    }

    /// Runs `inner` so that its random values depend only on the session and `name`, not on what else is drawn.
    pub fn with_random_stream<T>(&self, name: impl Into<Text>, inner: impl FnOnce() -> T) -> T {
        self.context.with_random_stream(name.into(), inner)
    }

    /// Whether a template has so far drawn a random value or a key, or read the clock.
    pub fn has_used_entropy(&self) -> bool {
        self.context.has_used_entropy()
    }
}
