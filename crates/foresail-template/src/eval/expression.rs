//! Pipelines, fields and calls of functions.

use super::machine::{Frame, Machine};
use crate::error::{Result, bail};
use crate::functions::{self, Call, Implementation};
use crate::syntax::ast::{Chain, Command, Number, Operand, Pipeline};
use crate::value::{Key, Shape};
use crate::{Function, MapKind, MissingKey, Param, Value};

/// What a function or method is given: its operands, then the result of the command before.
struct Given<'a> {
    operands: &'a [Operand],
    piped: Option<Value>,
}

impl Given<'_> {
    const NOTHING: Self = Self { operands: &[], piped: None };

    fn len(&self) -> usize {
        self.operands.len() + usize::from(self.piped.is_some())
    }
}

impl Machine<'_> {
    pub(super) fn pipeline(&mut self, frame: Frame<'_>, dot: &Value, pipeline: &Pipeline) -> Result<Value> {
        let mut piped = None;
        for command in &pipeline.commands {
            piped = match self.command(frame, dot, command, piped) {
                Ok(Value::Nil) => Some(Value::Missing),
                Ok(value) => Some(self.noted(value)),
                Err(error) => return Err(error.at(|| frame.body.place(command.span))),
            };
        }
        let value = piped.unwrap_or_default();
        for &slot in &pipeline.targets {
            self.assign(frame, slot, value.clone()).map_err(|error| error.at(|| frame.body.place(pipeline.span)))?;
        }
        Ok(value)
    }

    #[inline]
    fn noted(&self, value: Value) -> Value {
        if let Some(guesses) = self.guesses {
            guesses.note_value(&value);
        }
        value
    }

    #[inline]
    fn command(&mut self, frame: Frame<'_>, dot: &Value, command: &Command, piped: Option<Value>) -> Result<Value> {
        self.context.budget.spend(1 + command.arguments.len() / 8)?;
        let given = Given { operands: &command.arguments, piped };
        match &command.head {
            Operand::Function(function) => self.call(frame, dot, function, None, given),
            Operand::Fields(chain) => self.chain(frame, dot, chain, given),
            Operand::Nil => bail!("nil is not a command"),
            _ if given.len() > 0 => bail!("can't give argument to non-function"),
            head => self.operand(frame, dot, head),
        }
    }

    fn operand(&mut self, frame: Frame<'_>, dot: &Value, operand: &Operand) -> Result<Value> {
        Ok(match operand {
            Operand::Dot => dot.clone(),
            Operand::Nil => Value::Missing,
            Operand::Bool(value) => Value::Bool(*value),
            Operand::String(text) => Value::String(text.clone()),
            Operand::Number(Number::Int(number)) => Value::int(*number),
            Operand::Number(Number::Float(number)) => Value::Float(*number),
            Operand::Number(Number::Complex(real, imaginary)) => Value::Complex(*real, *imaginary),
            Operand::Number(Number::TooLarge) => bail!("the number overflows int"),
            Operand::Variable(slot) => self.variable(frame, *slot)?.clone(),
            Operand::Function(function) => return self.call(frame, dot, function, None, Given::NOTHING),
            Operand::Fields(chain) => return self.chain(frame, dot, chain, Given::NOTHING),
            Operand::Group(pipeline) => {
                let budget = &self.context.budget;
                return budget.nested(|| self.pipeline(frame, dot, pipeline));
            }
        })
    }

    fn chain(&mut self, frame: Frame<'_>, dot: &Value, chain: &Chain, given: Given<'_>) -> Result<Value> {
        self.fields(frame, dot, chain, given).map_err(|error| error.at(|| frame.body.place(chain.span)))
    }

    #[inline]
    fn fields(&mut self, frame: Frame<'_>, dot: &Value, chain: &Chain, given: Given<'_>) -> Result<Value> {
        let mut held;
        let mut receiver = dot;
        if !matches!(chain.base, Operand::Dot) {
            held = self.operand(frame, dot, &chain.base)?;
            receiver = &held;
        }
        let Some((last, leading)) = chain.fields.split_last() else { return Ok(receiver.clone()) };
        for key in leading {
            held = self.field(frame, dot, receiver, key, Given::NOTHING)?;
            receiver = &held;
        }
        self.field(frame, dot, receiver, last, given)
    }

    #[inline]
    fn field(&mut self, frame: Frame<'_>, dot: &Value, receiver: &Value, key: &Key, given: Given<'_>) -> Result<Value> {
        if let Value::Map(map) = receiver
            && given.len() == 0
            && (map.kind() == MapKind::Any || functions::method(receiver, &key.text).is_none())
        {
            if let Some(guesses) = self.guesses {
                guesses.note_field(map, &key.text);
            }
            return match map.field(key) {
                Some(value) => Ok(value),
                None if self.context.options.missing_key == MissingKey::Zero => Ok(map.kind().zero()),
                None => bail!("map has no entry for key {:?}", key.text),
            };
        }
        self.member(frame, dot, receiver, &key.text, given)
    }

    /// Any field but a map's key.
    #[inline(never)]
    fn member(
        &mut self,
        frame: Frame<'_>,
        dot: &Value,
        receiver: &Value,
        name: &str,
        given: Given<'_>,
    ) -> Result<Value> {
        if let Some(guesses) = self.guesses {
            guesses.note_value(receiver);
        }
        if let Some(method) = functions::method(receiver, name) {
            return self.call(frame, dot, method, Some(receiver), given);
        }
        let field = if let Some(Shape::Struct(fields)) = receiver.shape() { fields.get(name) } else { None };
        match (receiver, field) {
            (Value::Missing, _) if self.context.options.missing_key == MissingKey::Zero => Ok(Value::Missing),
            (Value::Missing, _) => bail!("nil data; no entry for key {name:?}"),
            (Value::Nil, _) => {
                bail!("nil pointer evaluating interface {{}}.{name}: the key before `{name}` is not set")
            }
            (_, Some(value)) if given.len() == 0 => Ok(value.clone()),
            (Value::Map(_), _) | (_, Some(_)) => bail!("{name} is not a method but has arguments"),
            _ => bail!("can't evaluate field {name} in type {}", receiver.type_name()),
        }
    }

    fn call(
        &mut self,
        frame: Frame<'_>,
        dot: &Value,
        function: &Function,
        receiver: Option<&Value>,
        given: Given<'_>,
    ) -> Result<Value> {
        function.check_count(given.len())?;
        if let Implementation::ShortCircuit { stops_at } = function.implementation {
            return self.short_circuit(frame, dot, stops_at, given);
        }
        let base = self.stack.len();
        for (index, operand) in given.operands.iter().enumerate() {
            let param = function.param(index);
            let value = match operand {
                Operand::Number(number) if let Some(value) = adapt(*number, param) => value,
                _ => {
                    let value = self.operand(frame, dot, operand)?;
                    param.accept(self.noted(value), function)?
                }
            };
            self.stack.push(value);
        }
        if let Some(piped) = given.piped {
            self.stack.push(function.param(given.operands.len()).accept(piped, function)?);
        }
        let result = self.dispatch(frame, function, receiver, base)?;
        self.stack.truncate(base);
        self.context.budget.allocate(result.fresh_bytes())?;
        Ok(result)
    }

    /// Runs `function` on the arguments from `base` up.
    fn dispatch(
        &mut self,
        frame: Frame<'_>,
        function: &Function,
        receiver: Option<&Value>,
        base: usize,
    ) -> Result<Value> {
        let arguments = &self.stack[base..];
        let text_bytes = arguments.iter().map(|value| if let Value::String(text) = value { text.len() } else { 0 });
        self.context.budget.spend(text_bytes.sum::<usize>() / 64)?;
        let result = match function.implementation {
            Implementation::Native(run) => {
                run(&Call { function, arguments, receiver, output: &self.out, context: self.context, host: self.host })
            }
            Implementation::Hosted => self.host.call(function.name(), arguments),
            implementation => {
                let (Some(data), Some(Value::String(text))) = (self.stack.pop(), self.stack.pop()) else {
                    unreachable!("include and tpl take a string and a value")
                };
                let is_include = matches!(implementation, Implementation::Include);
                if let Some(guesses) = self.guesses.filter(|_| is_include) {
                    guesses.note_call(function.name(), &[text.clone().into()], None);
                }
                return if is_include { self.include(&text, &data) } else { self.tpl(frame, &text, &data) };
            }
        };
        if let Some(guesses) = self.guesses {
            guesses.note_call(function.name(), &self.stack[base..], result.as_ref().ok());
        }
        result.map_err(|error| error.in_function(function.name()))
    }

    /// `and` and `or`, which give the first operand whose truth is `stops_at`, or else the last.
    fn short_circuit(&mut self, frame: Frame<'_>, dot: &Value, stops_at: bool, given: Given<'_>) -> Result<Value> {
        let mut value = Value::Missing;
        for operand in given.operands {
            value = self.operand(frame, dot, operand)?;
            value = self.noted(value);
            if value.is_true() == stops_at {
                return Ok(value);
            }
        }
        Ok(given.piped.unwrap_or(value))
    }
}

/// A literal takes the type of its parameter, if it fits.
fn adapt(number: Number, param: Param) -> Option<Value> {
    let whole = match number {
        Number::Int(number) => Some(number),
        Number::Float(number) => Some(number as i64).filter(|&whole| whole as f64 == number),
        _ => None,
    };
    match param {
        Param::Int => whole.map(Value::int),
        Param::Uint32 => whole.filter(|&number| number >= 0).map(Value::int),
        Param::Duration => whole.map(|number| Value::Int(number, crate::IntKind::Duration)),
        Param::Float if let Number::Int(number) = number => Some(Value::Float(number as f64)),
        _ => None,
    }
}
