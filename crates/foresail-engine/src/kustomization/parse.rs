//! Reading a file of resources once, however many clusters build on it.

use foresail_yaml::kustomize::{Lenient, parse_lenient};
use foresail_yaml::{Error, Node, Origin};

use crate::Engine;
use crate::cache::{Key, Weigh};

/// A shorter file is read about as fast as it is kept and found again.
const SHORTEST_KEPT: usize = 1024;

#[derive(Clone)]
struct Parsed {
    result: Result<Lenient, Error>,
    length: usize,
}

impl Weigh for Parsed {
    fn weight(&self) -> usize {
        self.length + self.result.as_ref().map_or(0, |read| read.values * size_of::<(foresail_yaml::Text, Node)>())
    }
}

pub(crate) fn parse(engine: &Engine, text: &str, start: &Origin) -> Result<Lenient, Error> {
    let parse = || Parsed { result: parse_lenient(text, Some(start)), length: text.len() };
    if text.len() < SHORTEST_KEPT { parse() } else { engine.cache.get_or(&Key::of(&(text, start)), parse) }.result
}
