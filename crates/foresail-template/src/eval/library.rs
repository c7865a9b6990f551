use std::collections::hash_map::Entry;

use crate::Template;
use crate::syntax::ast::Body;

/// The named templates that `template`, `include` and `tpl` can call.
#[derive(Default)]
pub struct Library<'t>(foldhash::HashMap<&'t str, &'t Body>);

impl<'t> Library<'t> {
    /// Makes a file callable as `name`, and adds what it defines. Later definitions win, unless they are blank.
    pub fn add(&mut self, name: &'t str, template: &'t Template) {
        let defined = template.defined().iter().map(|(name, body)| (name.as_str(), &**body));
        for (name, body) in defined.chain([(name, template.main())]) {
            match self.0.entry(name) {
                Entry::Occupied(_) if body.is_blank => {}
                entry => drop(entry.insert_entry(body)),
            }
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<&'t Body> {
        self.0.get(name).copied()
    }
}
