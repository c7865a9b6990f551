//! Running the templates in values, and `tval`.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use foresail_compat::nearest;
use foresail_template::{Host, Map, MapKind, Session, Template, Value, without_no_value};
use foresail_yaml::{MAX_DEPTH, Node, Path, Segment, Text};

use super::pending::{Pending, for_each_template, id_of};
use crate::chart::SYNTAX;
use crate::error::Result;
use crate::render::{Scope, World};
use crate::values::{GLOBAL, Instance};
use crate::{Error, ErrorKind};

/// How long a chain of `tval` may be.
const MAX_CHAIN: usize = 100;

/// How many values `tval` may copy in one release.
const MAX_COPIED: usize = 1_000_000;

/// How many chains of `tval` are noted on one value.
const MAX_NOTED: usize = 8;

#[derive(Clone)]
struct Expanded {
    node: Node,
    /// What it refers to, each as `b → a`.
    chains: Vec<String>,
    /// How many expanded strings the longest chain that starts here has.
    length: usize,
}

impl Expanded {
    fn plain(node: Node) -> Self {
        Self { node, chains: Vec::new(), length: 0 }
    }
}

/// What lasts from one chart's turn to the next, so that each string is expanded once.
#[derive(Default)]
pub(super) struct Memory {
    /// By the scope's keys and the string's number.
    expanded: RefCell<BTreeMap<(Vec<Text>, usize), Expanded>>,
    copied: Cell<usize>,
}

impl Memory {
    /// A subchart's strings that a parent's `tval` needed early are expanded anew if the parent maps something for it.
    /// They draw the same random values again.
    pub(super) fn forget_what_depends_on(&self, keys: &[Text], mapped: &Node) {
        self.expanded.borrow_mut().retain(|(scope, _), _| {
            let below = scope.strip_prefix(keys).and_then(<[Text]>::first);
            below.is_none_or(|subchart| mapped.get(subchart).or(mapped.get(GLOBAL)).is_none())
        });
    }
}

pub(super) struct Expander<'e> {
    charts: &'e Instance<'e>,
    /// The coalesced values of the whole release.
    values: Node,
    pending: &'e Pending,
    memory: &'e Memory,
    session: &'e Session<'e>,
    world: &'e World<'e>,
    /// The strings that are being expanded, outermost first.
    chain: RefCell<Vec<(usize, Path)>>,
}

impl<'e> Expander<'e> {
    pub(super) fn new(
        charts: &'e Instance<'e>,
        values: Node,
        pending: &'e Pending,
        memory: &'e Memory,
        session: &'e Session<'e>,
        world: &'e World<'e>,
    ) -> Self {
        Self { charts, values, pending, memory, session, world, chain: RefCell::default() }
    }

    fn values_of(&self, keys: &[Text]) -> &Node {
        keys.iter().fold(&self.values, |values, key| &values[key])
    }

    /// The strings in `node`, which is at `path`, that some chart expands: where each is, its number, and that chart.
    fn waiting_in(&self, node: &Node, path: &Path) -> Vec<(Path, usize, Vec<Text>)> {
        let mut waiting = Vec::new();
        for_each_template(node, &mut path.clone(), &mut |path, node| {
            waiting.extend(
                id_of(node).and_then(|id| Some((path.clone(), id, self.pending.scope(id, path, self.charts)?))),
            );
        });
        waiting
    }

    /// Expands the strings whose scope is the chart at `keys`.
    pub(super) fn expand_scope(&self, keys: &[Text]) -> Result<Vec<(Path, usize, Node)>> {
        let own = self
            .waiting_in(self.values_of(keys), &keys.iter().collect())
            .into_iter()
            .filter(|(_, _, scope)| scope == keys);
        own.map(|(path, id, scope)| self.expand(id, &path, scope).map(|expanded| (path, id, expanded.node))).collect()
    }

    pub(super) fn run_map(&self, keys: &[Text], template: &Template) -> Result<Vec<u8>> {
        let stream = self.charts.folder_of(keys) + "/map.yaml";
        self.session.with_random_stream(stream, || Caller::new(self, keys).run(template, "map.yaml"))
    }

    fn expand(&self, id: usize, path: &Path, scope: Vec<Text>) -> Result<Expanded> {
        let key = (scope, id);
        let known = self.memory.expanded.borrow().get(&key).cloned();
        let length = self.chain.borrow().len() + known.as_ref().map_or(1, |known| known.length);
        if let Some(known) = known.filter(|_| length <= MAX_CHAIN) {
            return Ok(known);
        }
        let is_cycle = self.chain.borrow().iter().any(|(running, _)| *running == id);
        self.chain.borrow_mut().push((id, path.clone()));
        let expanded = if is_cycle {
            Err(self.failure(ErrorKind::Extension, "the values refer to each other in a cycle"))
        } else if length > MAX_CHAIN {
            Err(self.failure(ErrorKind::Limit, &format!("the chain is longer than the limit of {MAX_CHAIN} values")))
        } else {
            self.run_string(self.pending.original(id), path, &key.0)
        };
        self.chain.borrow_mut().pop();
        Ok(self.memory.expanded.borrow_mut().entry(key).or_insert(expanded?).clone())
    }

    fn run_string(&self, original: &Node, path: &Path, scope: &[Text]) -> Result<Expanded> {
        let text = original.as_str().unwrap_or_default();
        let template = Template::parse_at(original.embedded_origin(), text.as_bytes(), &SYNTAX)
            .map_err(|error| self.in_chain(error.into()))?;
        let caller = Caller::new(self, scope);
        let output = self.session.with_random_stream(path.to_string(), || caller.run(&template, "values.yaml"))?;
        let mut node = original.clone();
        match caller.last.take().filter(|_| template.is_single_call_of("tval")) {
            Some(named) => {
                named.mask().into_iter().for_each(|mask| node.set_mask(mask));
                node.value = named.value;
            }
            None => node.value = foresail_yaml::Value::String(String::from_utf8_lossy(&output).as_ref().into()),
        }
        let chains = caller.chains.take();
        node.add_note(format!("expanded from `{}`", text.trim_end()));
        chains.iter().for_each(|chain| node.add_note(format!("tval {chain}")));
        Ok(Expanded { node, chains, length: caller.longest.get() + 1 })
    }

    fn failure(&self, kind: ErrorKind, message: &str) -> Error {
        self.in_chain(Error::new(kind, message))
    }

    /// Names the chain of values that led to `error`.
    fn in_chain(&self, error: Error) -> Error {
        let chain = self.chain.borrow();
        let Some((innermost, _)) = chain.last() else { return error };
        let paths: Vec<_> = chain.iter().map(|(_, path)| path.to_string()).collect();
        error.during(format_args!("expanding {}", paths.join(" → "))).at(self
            .pending
            .original(*innermost)
            .origin
            .as_ref())
    }

    /// The expanded value that `wanted` names for the chart at `scope`.
    fn resolve(&self, scope: &[Text], wanted: &str) -> Result<Expanded> {
        let relative: Path =
            wanted.parse().map_err(|error| self.failure(ErrorKind::Extension, &format!("tval: {error}")))?;
        self.note_read(scope, &relative);
        let mut found = Expanded::plain(self.values_of(scope).clone());
        let mut path = scope.iter().collect::<Path>();
        let mut mask = None;
        for segment in relative.segments() {
            // The way may lead through a string that expands to a list or a map.
            if id_of(&found.node).is_some() {
                self.expand_within(&mut found, &path)?;
            }
            mask = mask.or(found.node.mask().map(Text::from));
            let missing = || {
                let message = format!("tval finds no value at `{wanted}`{}", hint(&found.node, segment));
                self.failure(ErrorKind::Extension, &message)
            };
            found.node = found.node.at(&Path::from_iter([segment.clone()])).ok_or_else(missing)?.clone();
            path.push(segment.clone());
        }
        self.expand_within(&mut found, &path)?;
        mask.into_iter().for_each(|mask| found.node.set_mask(mask));
        self.count_copy(&found.node, self.chain.borrow().last().map_or(0, |(_, path)| path.segments().len()))?;
        found.chains.iter_mut().for_each(|chain| *chain = format!("{wanted} → {chain}"));
        if found.chains.is_empty() {
            found.chains.push(wanted.into());
        }
        Ok(found)
    }

    fn expand_within(&self, outer: &mut Expanded, at: &Path) -> Result<()> {
        for (path, id, scope) in self.waiting_in(&outer.node, at) {
            let expanded = self.expand(id, &path, scope)?;
            outer.chains.extend(expanded.chains);
            outer.length = outer.length.max(expanded.length);
            if let Some(inner) = outer.node.at_mut(&path.segments()[at.segments().len()..].iter().cloned().collect()) {
                *inner = expanded.node;
            }
        }
        Ok(())
    }

    /// Bounds what lists of references to lists of references can grow to.
    fn count_copy(&self, node: &Node, depth: usize) -> Result<()> {
        self.memory.copied.set(self.memory.copied.get() + 1);
        if self.memory.copied.get() > MAX_COPIED || depth > MAX_DEPTH {
            let message = format!("tval copies more than the limit of {MAX_COPIED} values or {MAX_DEPTH} levels");
            return Err(self.failure(ErrorKind::Limit, &message));
        }
        node.items()
            .iter()
            .chain(node.entries().map(|(_, inner)| inner))
            .try_for_each(|inner| self.count_copy(inner, depth + 1))
    }

    fn note_read(&self, scope: &[Text], relative: &Path) {
        let Some(mut reads) = self.world.reads.clone() else { return };
        let keys = relative
            .segments()
            .iter()
            .map_while(|segment| if let Segment::Key(key) = segment { Some(key) } else { None });
        for key in scope.iter().chain(keys) {
            reads = reads.child(key);
            reads.note_asked();
        }
        reads.note_whole();
    }
}

fn hint(node: &Node, wanted: &Segment) -> String {
    let Segment::Key(wanted) = wanted else { return String::new() };
    let close = nearest(wanted, node.entries().map(|(key, _)| key.as_str()));
    close.filter(|_| wanted.len() > 3).map(|key| format!(" (did you mean `{key}`?)")).unwrap_or_default()
}

/// One run of a template in a chart's scope.
struct Caller<'c> {
    expander: &'c Expander<'c>,
    scope: &'c [Text],
    /// What the last `tval` gave.
    last: Cell<Option<Node>>,
    chains: RefCell<Vec<String>>,
    /// The greatest [`Expanded::length`] that a `tval` gave.
    longest: Cell<usize>,
    /// Why a `tval` failed. That says more than the failure of the template around it.
    failure: Cell<Option<Error>>,
}

impl<'c> Caller<'c> {
    fn new(expander: &'c Expander<'c>, scope: &'c [Text]) -> Self {
        Self {
            expander,
            scope,
            last: Cell::default(),
            chains: RefCell::default(),
            longest: Cell::default(),
            failure: Cell::default(),
        }
    }

    /// Each run has its own objects, so that no `set` in one value shows in another.
    fn run(&self, template: &Template, file: &str) -> Result<Vec<u8>> {
        let Expander { charts, session, world, .. } = self.expander;
        let reads = world.reads.clone().map(|reads| self.scope.iter().fold(reads, |reads, key| reads.child(key)));
        let values = self.expander.values_of(self.scope).as_map().map(|values| Map::from_yaml(values, reads));
        let chart = charts.at(self.scope).unwrap_or(charts);
        let root = Scope::new(world).root(chart, self.scope.is_empty(), values.unwrap_or_default(), &mut Vec::new());
        let folder = charts.folder_of(self.scope);
        let names = [("BasePath", format!("{folder}/templates")), ("Name", format!("{folder}/{file}"))];
        root.insert("Template", Map::from_iter(names).with_kind(MapKind::Values));
        session.run(template, &root.with_kind(MapKind::Values).into(), self).map(without_no_value).map_err(|error| {
            match self.failure.take() {
                Some(failure) => failure.at(error.origin()),
                None => self.expander.in_chain(error.into()),
            }
        })
    }
}

impl Host for Caller<'_> {
    fn lookup(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>, foresail_template::Error> {
        self.expander.world.lookup(api_version, kind, namespace, name)
    }

    fn call(&self, _tval: &str, arguments: &[Value]) -> Result<Value, foresail_template::Error> {
        let wanted = arguments.first().and_then(Value::as_str).unwrap_or_default();
        let Expanded { node, chains, length } = self.expander.resolve(self.scope, wanted).map_err(|failure| {
            let error = foresail_template::Error::new(&failure);
            self.failure.set(Some(failure));
            error
        })?;
        self.longest.set(self.longest.get().max(length));
        let mut noted = self.chains.borrow_mut();
        for chain in chains {
            if noted.len() < MAX_NOTED && !noted.contains(&chain) {
                noted.push(chain);
            }
        }
        let value = Value::from(&node);
        self.last.set(Some(node));
        Ok(value)
    }
}
