//! The `--set` family: `a.b=1,c[0]=x,d={y,z}`.

use std::fmt;

use foresail_yaml::{List, Map, Node, Text, Value, helm, json};

use crate::error::Result;
use crate::{Error, ErrorKind};

/// How many dots a key may have, as in Helm.
const MAX_DOTS: usize = 30;

/// The highest list index, as in Helm.
const MAX_INDEX: usize = 65_536;

/// How many list indexes a key may have.
const MAX_INDEXES: usize = 100;

/// How many nulls one argument may fill lists up with.
const MAX_PADDING: usize = 1 << 20;

/// How the text after `=` is read.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Kind<'a> {
    /// `--set`: booleans, `null` and integers are recognised.
    Typed,
    /// `--set-string`.
    String,
    /// `--set-literal`: all the rest is the value, and a backslash escapes nothing.
    Literal,
    /// `--set-json`. The argument may also be one JSON object.
    Json,
    /// `--set-file`: the value is what this function reads from the named file.
    File(&'a dyn Fn(&str) -> Result<String, String>),
}

impl Kind<'_> {
    fn flag(self) -> &'static str {
        match self {
            Self::Typed => "--set",
            Self::String => "--set-string",
            Self::Literal => "--set-literal",
            Self::Json => "--set-json",
            Self::File(_) => "--set-file",
        }
    }
}

/// Makes the assignments in `text`. After an error, `values` is as it was.
pub fn apply(values: &mut Node, kind: Kind<'_>, text: &str) -> Result<()> {
    apply_from(values, kind, text, &Node::null())
}

/// As [`apply`], giving each assigned value the origin, mask and notes of `source`. With a mask, no error quotes `text`.
pub fn apply_from(values: &mut Node, kind: Kind<'_>, text: &str, source: &Node) -> Result<()> {
    let mut reader = Reader { rest: text, kind, source, ready: None, dots: 0, indexes: 0, padding: 0 };
    if matches!(kind, Kind::Json) && text.trim_start().starts_with('{') {
        let object = json::parse(text, None).map_err(|error| reader.error(error))?;
        values.make_map();
        helm::merge_values(values, &reader.sourced(object.value));
        return Ok(());
    }
    reader.assign_all(values)
}

/// Puts `node` as it is at `path`, which is written as the key of `--set`: `a\.b.c[0]`.
pub fn assign(values: &mut Node, path: &str, node: Node) -> Result<()> {
    let text = format!("{path}=");
    let source = Node::null().with_origin(node.origin.clone());
    let mut reader =
        Reader { rest: &text, kind: Kind::String, source: &source, ready: Some(node), dots: 0, indexes: 0, padding: 0 };
    reader.assign_all(values)
}

/// Where the text stands after an assignment.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    More,
    /// It ended where more could have followed. Helm takes that quietly, and keeps some of the assignment.
    CutShort,
}

struct Reader<'a> {
    rest: &'a str,
    kind: Kind<'a>,
    source: &'a Node,
    /// The value to assign instead of reading one.
    ready: Option<Node>,
    dots: usize,
    indexes: usize,
    padding: usize,
}

impl Reader<'_> {
    fn error(&self, cause: impl fmt::Display) -> Error {
        let message = format_args!("failed parsing {} data: {cause}", self.kind.flag());
        Error::new(ErrorKind::Values, message).at(self.source.origin.as_ref())
    }

    fn quoted(&self, text: &str) -> String {
        format!("{:?}", if self.source.mask().is_some() { foresail_yaml::MASK } else { text })
    }

    fn sourced(&self, value: Value) -> Node {
        let mut node = self.source.clone();
        node.value = value;
        node
    }

    fn container(&self, value: impl Into<Node>) -> Node {
        value.into().with_origin(self.source.origin.clone())
    }

    fn assign_all(&mut self, values: &mut Node) -> Result<()> {
        let mut changed = values.clone();
        while self.entry(changed.make_map())? == Progress::More {
            self.dots = 0;
            self.indexes = 0;
        }
        *values = changed;
        Ok(())
    }

    /// The text up to one of `stops`, and which it was.
    fn until(&mut self, stops: &[char]) -> (String, Option<char>) {
        let is_literal = matches!(self.kind, Kind::Literal);
        let mut text = String::new();
        let mut runes = self.rest.chars();
        let stop = loop {
            match runes.next() {
                Some('\\') if !is_literal => text.extend(runes.next()),
                Some(rune) if !stops.contains(&rune) || is_literal && rune == ',' => text.push(rune),
                stop => break stop,
            }
        };
        self.rest = runes.as_str();
        (text, stop)
    }

    fn eat(&mut self, rune: char) -> bool {
        self.rest.strip_prefix(rune).map(|rest| self.rest = rest).is_some()
    }

    /// Reads a key of `map` and all that follows it. What is assigned to an empty key is dropped.
    fn entry(&mut self, map: &mut Map) -> Result<Progress> {
        let (key, stop) = self.until(&['=', '[', ',', '.']);
        let present = map.get(&key).cloned();
        let (node, progress) = match stop {
            None if key.is_empty() => return Ok(Progress::CutShort),
            None => return Err(self.error(format_args!("key {} has no value", self.quoted(&key)))),
            Some(',') => {
                return Err(self.error(format_args!("key {} has no value (cannot end with ,)", self.quoted(&key))));
            }
            Some('=') => self.value(present)?,
            Some('[') => {
                let Some(index) = self.index()? else { return Ok(Progress::CutShort) };
                let mut list = present.unwrap_or_else(|| self.container(List::new()));
                let progress = self.item(&mut list, index)?;
                (list, progress)
            }
            Some(_) => {
                let mut inner = present.unwrap_or_else(|| self.container(Map::new()));
                let progress = self.nested(&mut inner, &key)?;
                match (inner.entries().next(), progress) {
                    (None, Progress::More) => {
                        return Err(self.error(format_args!("key map {} has no value", self.quoted(&key))));
                    }
                    (None, Progress::CutShort) => return Ok(progress),
                    _ => {}
                }
                (inner, progress)
            }
        };
        if !key.is_empty() {
            map.insert(key, node);
        }
        Ok(progress)
    }

    fn nested(&mut self, node: &mut Node, key: &str) -> Result<Progress> {
        self.dots += 1;
        if self.dots > MAX_DOTS {
            return Err(self.error(format_args!("a key nests deeper than the limit of {MAX_DOTS} levels")));
        }
        let found = node.type_name();
        let not_a_map = |reader: &Self| reader.error(format_args!("{} is {found}, not a map", reader.quoted(key)));
        node.as_map_mut().ok_or_else(|| not_a_map(self)).and_then(|map| self.entry(map))
    }

    fn index(&mut self) -> Result<Option<usize>> {
        let (digits, Some(_)) = self.until(&[']']) else { return Ok(None) };
        self.indexes += 1;
        match digits.parse::<i64>().ok().and_then(|index| usize::try_from(index).ok()) {
            _ if self.indexes > MAX_INDEXES => {
                Err(self.error(format_args!("a key has more than the limit of {MAX_INDEXES} indexes")))
            }
            Some(index @ ..=MAX_INDEX) => Ok(Some(index)),
            _ => Err(self.error(format_args!("the index {} is no number from 0 to {MAX_INDEX}", self.quoted(&digits)))),
        }
    }

    /// Reads what follows `[index]`.
    fn item(&mut self, list: &mut Node, index: usize) -> Result<Progress> {
        let found = list.type_name();
        let Some(items) = list.as_list_mut() else {
            return Err(self.error(format_args!("an index is given for {found}")));
        };
        let present = items.get(index).cloned();
        let (node, progress) = match self.until(&['[', '.', '=']) {
            (stray, _) if !stray.is_empty() => {
                return Err(self.error(format_args!("unexpected data at end of array index: {}", self.quoted(&stray))));
            }
            (_, None) => return Ok(Progress::CutShort),
            (_, Some('=')) => (self.value(present)?.0, Progress::More),
            (_, Some('[')) => {
                let Some(inner_index) = self.index()? else { return Ok(Progress::CutShort) };
                let present = present.filter(|node| !node.is_null());
                let is_new = present.is_none();
                let mut inner = present.unwrap_or_else(|| self.container(List::new()));
                match self.item(&mut inner, inner_index)? {
                    Progress::CutShort if is_new => return Ok(Progress::CutShort),
                    progress => (inner, progress),
                }
            }
            _ => {
                let mut inner =
                    present.filter(|node| node.as_map().is_some()).unwrap_or_else(|| self.container(Map::new()));
                let progress = self.entry(inner.make_map())?;
                (inner, progress)
            }
        };
        if index < items.len() {
            items.make_mut()[index] = node;
        } else if progress == Progress::More {
            self.padding += index - items.len();
            if self.padding > MAX_PADDING {
                return Err(
                    self.error(format_args!("the indexes leave more than the limit of {MAX_PADDING} items empty"))
                );
            }
            items.extend(std::iter::repeat_n(Node::null(), index - items.len()).chain([node]));
        }
        Ok(progress)
    }

    /// Reads what follows `=`, which takes the place of `earlier`.
    fn value(&mut self, earlier: Option<Node>) -> Result<(Node, Progress)> {
        let mut progress = Progress::More;
        let kind = self.kind;
        let mut node = match kind {
            _ if let Some(node) = self.ready.take() => std::mem::take(&mut self.rest)
                .is_empty()
                .then_some(node)
                .ok_or_else(|| self.error("an `=` in a path needs a backslash"))?,
            Kind::Literal => {
                let text = std::mem::take(&mut self.rest);
                self.sourced(Value::String(text.into()))
            }
            Kind::Json => self.json()?,
            _ if self.rest.is_empty() => {
                progress = Progress::CutShort;
                self.sourced(Value::String(Text::new()))
            }
            _ if self.eat('{') => self.list()?,
            _ => {
                let (text, _) = self.until(&[',']);
                self.scalar(&text)?
            }
        };
        if let Some(earlier) = earlier {
            node.set_replaced(earlier);
        }
        Ok((node, progress))
    }

    fn json(&mut self) -> Result<Node> {
        self.rest = self.rest.trim_start();
        let mut value = Value::Null;
        if !self.rest.is_empty() && !self.rest.starts_with(',') {
            let (node, length) = json::parse_prefix(self.rest).map_err(|error| self.error(error))?;
            value = node.value;
            self.rest = self.rest[length..].trim_start();
        }
        self.eat(',');
        Ok(self.sourced(value))
    }

    fn list(&mut self) -> Result<Node> {
        let mut items = List::new();
        loop {
            let (text, Some(stop)) = self.until(&[',', '}']) else {
                return Err(self.error("list must terminate with '}'"));
            };
            items.push(self.scalar(&text)?);
            if stop == '}' {
                self.eat(',');
                return Ok(self.sourced(Value::List(items)));
            }
        }
    }

    fn scalar(&self, text: &str) -> Result<Node> {
        Ok(self.sourced(match self.kind {
            Kind::File(read) => Value::String(read(text).map_err(|cause| self.error(cause))?.into()),
            Kind::Typed if text.eq_ignore_ascii_case("true") => Value::Bool(true),
            Kind::Typed if text.eq_ignore_ascii_case("false") => Value::Bool(false),
            Kind::Typed if text.eq_ignore_ascii_case("null") => Value::Null,
            Kind::Typed
                if (text == "0" || !text.starts_with('0'))
                    && let Ok(number) = text.parse() =>
            {
                Value::Int(number)
            }
            _ => Value::String(text.into()),
        }))
    }
}
