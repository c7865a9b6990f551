use std::cell::RefCell;

use foresail_yaml::Text;

use crate::budget::Budget;
use crate::error::Result;
use crate::{Str, Syntax, Template};

/// The arguments of `tpl` that a session has parsed. Charts pass the same text many times.
#[derive(Default)]
pub(super) struct Snippets(RefCell<foldhash::HashMap<Text, Template>>);

impl Snippets {
    pub(super) fn parse(&self, text: &Str, syntax: &Syntax, budget: &Budget) -> Result<Template> {
        const TREE_BYTES_PER_ACTION: usize = 256;
        if let Some(template) = text.as_str().and_then(|text| self.0.borrow().get(text).cloned()) {
            return Ok(template);
        }
        budget.allocate(text.len())?;
        budget.allocate(memchr::memchr_iter(b'{', text).count() / 2 * TREE_BYTES_PER_ACTION)?;
        let template = Template::parse_at(None, &text[..], syntax)?;
        if text.as_str().is_some() {
            self.0.borrow_mut().insert(text.to_text(), template.clone());
        }
        Ok(template)
    }
}
