use std::cell::Cell;
use std::rc::Rc;

use foresail_template::{Error, Guesses, Host, Library, Options, Reads, Session, Value};

use crate::Context;

/// What one release's templates can ask of the outside, and the record of what they asked.
pub(crate) struct World<'a> {
    pub(crate) context: &'a Context<'a>,
    pub(crate) reads: Option<Rc<Reads>>,
    pub(crate) guesses: Option<Rc<Guesses>>,
    /// `.Capabilities`: one object for all templates, which remembers what they read of it.
    pub(crate) capabilities: Value,
    used_lookup: Cell<bool>,
    used_entropy: Cell<bool>,
}

impl<'a> World<'a> {
    pub(crate) fn new(context: &'a Context<'a>) -> Self {
        Self {
            context,
            reads: context.track_reads.then(Rc::default),
            guesses: None,
            capabilities: context.capabilities.to_value(),
            used_lookup: Cell::new(false),
            used_entropy: Cell::new(false),
        }
    }

    pub(crate) fn session<'t>(&self, library: &'t Library<'t>) -> Session<'t> {
        let mut options = Options::default();
        options.entropy = self.context.entropy;
        options.limits = self.context.limits;
        options.helm_4_3_functions = self.context.helm_4_3_functions;
        Session::new(library, options).with_guesses(self.guesses.clone())
    }

    /// Takes over what `session` has noted.
    pub(crate) fn close(&self, session: &Session<'_>) {
        self.used_entropy.set(self.used_entropy.get() || session.has_used_entropy());
    }

    pub(crate) fn used_entropy(&self) -> bool {
        self.used_entropy.get()
    }

    pub(crate) fn used_lookup(&self) -> bool {
        self.used_lookup.get()
    }
}

impl Host for World<'_> {
    fn lookup(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Result<Option<Value>, Error> {
        self.used_lookup.set(true);
        let Some(cluster) = self.context.lookup else { return Ok(None) };
        Ok(cluster.lookup(api_version, kind, namespace, name).map_err(Error::new)?.as_ref().map(Value::from))
    }
}
