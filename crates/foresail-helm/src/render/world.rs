use std::cell::Cell;
use std::rc::Rc;

use foresail_template::{Error, Host, Library, Options, Reads, Session, Value};

use crate::Context;

/// What one release's templates can ask of the outside, and the record of what they asked.
pub(crate) struct World<'a> {
    pub(crate) context: &'a Context<'a>,
    pub(crate) reads: Option<Rc<Reads>>,
    used_lookup: Cell<bool>,
}

impl<'a> World<'a> {
    pub(crate) fn new(context: &'a Context<'a>) -> Self {
        Self { context, reads: context.track_reads.then(Rc::default), used_lookup: Cell::new(false) }
    }

    pub(crate) fn session<'t>(&self, library: &'t Library<'t>) -> Session<'t> {
        let mut options = Options::default();
        (options.entropy, options.limits) = (self.context.entropy, self.context.limits);
        Session::new(library, options)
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
