//! Text, blocks and calls of templates.

use super::snippets::Snippets;
use super::{Library, NO_VALUE, without_no_value};
use crate::context::{Context, Statement};
use crate::error::{Result, bail};
use crate::syntax::ast::{Body, Branch, Invocation, Node, Pipeline, Slot};
use crate::value::Shape;
use crate::{Error, ErrorKind, Guesses, Host, Str, Template, Value, format};

/// How often `include` may nest one name, as in Helm.
const MAX_INCLUDES_OF_A_NAME: usize = 1001;

/// One run of a template. Whatever it calls writes to the end of the same buffer, and uses the top of the same stack.
pub(super) struct Machine<'s> {
    library: &'s Library<'s>,
    snippets: &'s Snippets,
    pub(super) context: &'s Context,
    pub(super) host: &'s dyn Host,
    pub(super) guesses: Option<&'s Guesses>,
    pub(super) out: Vec<u8>,
    /// Variables, and the arguments of calls that are under way.
    pub(super) stack: Vec<Value>,
    /// The texts that `tpl` is running, whose definitions hide the library's.
    overlays: Vec<Template>,
    including: Vec<*const Body>,
}

/// The running template, and where its variables start on the stack.
#[derive(Clone, Copy)]
pub(super) struct Frame<'b> {
    pub(super) body: &'b Body,
    pub(super) base: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Break,
    Continue,
}

impl<'s> Machine<'s> {
    pub(super) fn new(
        library: &'s Library<'s>,
        snippets: &'s Snippets,
        context: &'s Context,
        host: &'s dyn Host,
    ) -> Self {
        Self {
            library,
            snippets,
            context,
            host,
            guesses: context.guesses.as_deref(),
            out: Vec::new(),
            stack: Vec::new(),
            overlays: Vec::new(),
            including: Vec::new(),
        }
    }

    pub(super) fn run_named(mut self, name: &str, data: &Value) -> Result<Vec<u8>> {
        self.with_template(name, |machine, body| machine.enter(body, data))?;
        if let Some(guesses) = self.guesses {
            guesses.after_file();
        }
        Ok(self.out)
    }

    pub(super) fn run(mut self, template: &Template, data: &Value) -> Result<Vec<u8>> {
        self.enter_with_definitions(template, data)?;
        // The caller makes values of this output, which any later template may read.
        if let Some(guesses) = self.guesses {
            guesses.note_store();
        }
        Ok(self.out)
    }

    fn enter_with_definitions(&mut self, template: &Template, data: &Value) -> Result<()> {
        let outer = self.overlays.len();
        if !template.defined().is_empty() {
            self.overlays.push(template.clone());
        }
        self.enter(template.main(), data)?;
        self.overlays.truncate(outer);
        Ok(())
    }

    fn enter(&mut self, body: &Body, data: &Value) -> Result<()> {
        let dot = if data.is_nil() { &Value::Missing } else { data };
        let frame = Frame { body, base: self.stack.len() };
        self.context.budget.spend(body.slots)?;
        self.stack.push(dot.clone());
        self.stack.resize_with(frame.base + body.slots, Value::default);
        let before = self.guesses.map(Guesses::before);
        self.list(frame, dot, &body.nodes).map_err(Error::leaving_template)?;
        if let Some((guesses, before)) = self.guesses.zip(before) {
            guesses.after_template(&before);
        }
        self.stack.truncate(frame.base);
        Ok(())
    }

    /// Finds the template called `name`, and hands it to `then`.
    fn with_template(&mut self, name: &str, then: impl FnOnce(&mut Self, &Body) -> Result<()>) -> Result<()> {
        let known = self.library.get(name);
        let mut overlaid = self.overlays.iter().rev().flat_map(Template::defined);
        let overlaid = overlaid.find(|(defined, body)| defined == name && !(body.is_blank && known.is_some()));
        match (overlaid.map(|(_, body)| body.clone()), known) {
            (Some(body), _) => then(self, &body),
            (None, Some(body)) => then(self, body),
            (None, None) => bail!("no template {name:?} is defined"),
        }
    }

    pub(super) fn include(&mut self, name: &Str, data: &Value) -> Result<Value> {
        let start = self.out.len();
        self.with_template(&name.lossy(), |machine, body| {
            if machine.including.len() >= MAX_INCLUDES_OF_A_NAME {
                machine.context.budget.spend(machine.including.len() / 64)?;
                let nested = machine.including.iter().filter(|&&running| std::ptr::eq(running, body)).count();
                if nested >= MAX_INCLUDES_OF_A_NAME {
                    let name = name.lossy();
                    let message = format_args!("{name:?} includes itself past the limit of {nested} levels");
                    return Err(Error::of(ErrorKind::Limit, message));
                }
            }
            machine.including.push(body);
            machine.enter(body, data)?;
            machine.including.pop();
            Ok(())
        })?;
        let output = Value::from(&self.out[start..]);
        self.out.truncate(start);
        Ok(output)
    }

    pub(super) fn tpl(&mut self, frame: Frame<'_>, text: &Str, data: &Value) -> Result<Value> {
        let syntax = &frame.body.source.syntax;
        if !syntax.has_actions(text) && memchr::memchr(b'<', text).is_none() {
            return Ok(text.clone().into());
        }
        let template = self.snippets.parse(text, syntax, &self.context.budget).map_err(Error::leaving_template)?;
        let start = self.out.len();
        self.enter_with_definitions(&template, data)?;
        Ok(without_no_value(self.out.split_off(start)).into())
    }

    fn list(&mut self, frame: Frame<'_>, dot: &Value, nodes: &[Node]) -> Result<Flow> {
        let budget = &self.context.budget;
        budget.nested(|| {
            for node in nodes {
                let flow = match self.guesses {
                    None => self.node(frame, dot, node)?,
                    Some(guesses) => self.node_with_guesses(frame, dot, node, guesses)?,
                };
                if flow != Flow::Next {
                    return Ok(flow);
                }
            }
            Ok(Flow::Next)
        })
    }

    #[cold]
    #[inline(never)]
    fn node_with_guesses(&mut self, frame: Frame<'_>, dot: &Value, node: &Node, guesses: &Guesses) -> Result<Flow> {
        let before = guesses.before();
        let flow = self.node(frame, dot, node)?;
        guesses.after_statement(&before, || Statement {
            is_branch: matches!(node, Node::If(_) | Node::With(_) | Node::Range(_)),
            has_lasting_effect: node.has_lasting_effect(),
        });
        Ok(flow)
    }

    #[inline]
    fn node(&mut self, frame: Frame<'_>, dot: &Value, node: &Node) -> Result<Flow> {
        match node {
            Node::Text(span) => {
                self.out.extend_from_slice(&frame.body.source.text[span.range()]);
                self.context.budget.check_size(self.out.len()).map_err(|error| error.at(|| frame.body.place(*span)))?;
            }
            Node::Action(pipeline) => self.action(frame, dot, pipeline)?,
            Node::If(branch) | Node::With(branch) => {
                let value = self.pipeline(frame, dot, &branch.pipeline)?;
                let (dot, nodes) = match (value.is_true(), node) {
                    (true, Node::With(_)) => (&value, &branch.then),
                    (true, _) => (dot, &branch.then),
                    (false, _) => (dot, &branch.otherwise),
                };
                if !nodes.is_empty() {
                    let flow = self.list(frame, dot, nodes);
                    return flow.map_err(|error| error.at(|| frame.body.place(branch.pipeline.span)));
                }
            }
            Node::Range(branch) => {
                let flow = self.range(frame, dot, branch);
                return flow.map_err(|error| error.at(|| frame.body.place(branch.pipeline.span)));
            }
            Node::Template(call) => {
                self.invoke(frame, dot, call).map_err(|error| error.at(|| frame.body.place(call.span)))?;
            }
            Node::Break => return Ok(Flow::Break),
            Node::Continue => return Ok(Flow::Continue),
        }
        Ok(Flow::Next)
    }

    fn action(&mut self, frame: Frame<'_>, dot: &Value, pipeline: &Pipeline) -> Result<()> {
        let value = self.pipeline(frame, dot, pipeline)?;
        if pipeline.targets.is_empty() {
            self.print(&value).map_err(|error| error.at(|| frame.body.place(pipeline.span)))?;
        }
        Ok(())
    }

    fn print(&mut self, value: &Value) -> Result<()> {
        let budget = &self.context.budget;
        match (value, value.shape()) {
            (Value::String(text), _) => self.out.extend_from_slice(text),
            (Value::Missing | Value::Nil, _) => self.out.extend_from_slice(NO_VALUE),
            // An action follows a pointer, and finds the methods of what it can take the address of.
            (_, Some(Shape::Struct(fields))) => match fields.plain_kube_version() {
                Some(version) => format::write(&mut self.out, version, budget)?,
                None => {
                    let text = format::to_string(value, budget)?;
                    self.out.extend_from_slice(text.strip_prefix(b"&").unwrap_or(&text));
                }
            },
            _ => format::write(&mut self.out, value, budget)?,
        }
        budget.check_size(self.out.len())
    }

    fn invoke(&mut self, frame: Frame<'_>, dot: &Value, call: &Invocation) -> Result<()> {
        let data = call.data.as_ref().map(|data| self.pipeline(frame, dot, data)).transpose()?.unwrap_or_default();
        self.with_template(&call.name, |machine, body| machine.enter(body, &data))
    }

    fn range(&mut self, frame: Frame<'_>, dot: &Value, branch: &Branch) -> Result<Flow> {
        let value = self.pipeline(frame, dot, &branch.pipeline)?;
        let turns = match &value {
            Value::Missing => 0,
            Value::Map(map) => {
                // A snapshot, as in Go: the body may write to the map.
                let entries = map.entries().to_vec();
                self.context.budget.allocate(map.bytes())?;
                self.turns(frame, branch, entries.into_iter().map(|(key, item)| (key.text.into(), item)))?
            }
            Value::Int(count, kind) if branch.pipeline.targets.len() < 2 => {
                self.turns(frame, branch, (0..*count).map(|index| (Value::Missing, Value::Int(index, *kind))))?
            }
            Value::Int(count, _) => bail!("can't use {count} to iterate over more than one variable"),
            _ => {
                let Some(list) = value.to_list() else { bail!("range can't iterate over a {}", value.type_name()) };
                let items = (0..).map_while(|index| Some((Value::int(index as i64), list.get(index)?)));
                self.turns(frame, branch, items)?
            }
        };
        // Go's `range` swallows a `break` in its `else` too.
        let continues = turns == 0 && self.list(frame, dot, &branch.otherwise)? == Flow::Continue;
        Ok(if continues { Flow::Continue } else { Flow::Next })
    }

    fn turns(
        &mut self,
        frame: Frame<'_>,
        branch: &Branch,
        items: impl Iterator<Item = (Value, Value)>,
    ) -> Result<usize> {
        let mut turns = 0;
        for (key, item) in items {
            turns += 1;
            self.context.budget.spend(1)?;
            match *branch.pipeline.targets {
                [item_slot] => self.assign(frame, item_slot, item.clone())?,
                [key_slot, item_slot] => {
                    self.assign(frame, key_slot, key)?;
                    self.assign(frame, item_slot, item.clone())?;
                }
                _ => {}
            }
            if self.list(frame, &item, &branch.then)? == Flow::Break {
                break;
            }
        }
        Ok(turns)
    }

    #[inline]
    pub(super) fn variable(&mut self, frame: Frame<'_>, slot: Slot) -> Result<&mut Value> {
        let Some(slot) = slot else { bail!("undefined variable: declare it with `:=` first") };
        Ok(&mut self.stack[frame.base + slot as usize])
    }

    #[inline]
    pub(super) fn assign(&mut self, frame: Frame<'_>, slot: Slot, value: Value) -> Result<()> {
        self.variable(frame, slot).map(|variable| *variable = value)
    }
}
