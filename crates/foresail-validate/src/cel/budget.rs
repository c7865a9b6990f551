//! What the expressions of one object may cost.
//!
//! The library can count a loop's turns, but not a string or a list that doubles at each step. So every value that an
//! expression loops over, builds or hands to a function is first passed through a function that charges for its size.

use std::cell::Cell;

use cel::common::ast::{CallExpr, EntryExpr, Expr, operators};
use cel::common::types::{CelBytes, CelList, CelMap, CelOptional, CelString, DYN_TYPE};
use cel::common::value::{CowVal, Val};
use cel::{DeclarationError, Env, ExecutionError, IdedExpr};

use super::unknown::unwatched;

/// What all CEL expressions of one object may cost together. Each value that one loops over, builds or hands to a
/// function costs 1, with 1 more for each value in it and for each 4 bytes of text.
pub const CEL_BUDGET: u64 = 2_000_000;

/// The longest text that `replace` and `join` may repeat.
const MAX_REPEATED: usize = 64;

/// How deep an expression's tree may be. A chain of operators nests without any brackets.
const MAX_DEPTH: usize = 100;

// No expression can name these.
const CHARGE: &str = "@charge";
const SHORT: &str = "@short";

/// The names that stand before the dot of a function that has no receiver.
const NAMESPACES: [&str; 7] = ["cel", "format", "ip", "lists", "optional", "sets", "strings"];

thread_local! {
    /// What is left while an expression runs. The library's functions can't be given any state.
    static LEFT: Cell<u64> = const { Cell::new(0) };
}

/// What is left for one object.
pub(crate) struct Budget(Cell<u64>);

impl Budget {
    pub(crate) fn new() -> Self {
        Self(Cell::new(CEL_BUDGET))
    }

    /// `None` if it ran out.
    pub(super) fn spend<T>(&self, evaluate: impl FnOnce() -> T) -> Option<T> {
        LEFT.set(self.0.get());
        let result = evaluate();
        self.0.set(LEFT.get());
        (self.0.get() > 0).then_some(result)
    }
}

pub(super) fn pay(cost: u64) -> Result<(), ExecutionError> {
    LEFT.set(LEFT.get().saturating_sub(cost));
    if LEFT.get() == 0 { Err(ExecutionError::function_error(CHARGE, "the budget is spent")) } else { Ok(()) }
}

pub(super) fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_overload(CHARGE, CHARGE, vec![DYN_TYPE], charge)?;
    env.add_overload(SHORT, SHORT, vec![DYN_TYPE], short)
}

fn charge<'b, 'v>(mut arguments: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let value = arguments.swap_remove(0);
    pay(unwatched(|| weight(value.as_ref())))?;
    Ok(value)
}

fn short<'b, 'v>(mut arguments: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let value = arguments.swap_remove(0);
    if value.downcast_ref::<CelString>().is_some_and(|text| text.len() > MAX_REPEATED) {
        pay(u64::MAX)?;
    }
    Ok(value)
}

fn weight(value: &dyn Val) -> u64 {
    let bytes = value
        .downcast_ref::<CelString>()
        .map(|text| text.len())
        .or(value.downcast_ref::<CelBytes>().map(|bytes| bytes.len()));
    1 + if let Some(bytes) = bytes {
        bytes as u64 / 4
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.iter().map(|item| weight(item.as_ref())).sum()
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.inner().iter().map(|(key, value)| weight(key.inner()) + weight(value.as_ref())).sum()
    } else {
        value.downcast_ref::<CelOptional>().and_then(CelOptional::inner).map_or(0, weight)
    }
}

/// Makes an expression pay as it runs. `None` if it is too deep.
pub(super) fn meter(tree: &mut IdedExpr) -> Option<()> {
    meter_within(tree, MAX_DEPTH)
}

fn meter_within(tree: &mut IdedExpr, depth: usize) -> Option<()> {
    let depth = depth.checked_sub(1)?;
    let charged = |tree: &mut IdedExpr| {
        meter_within(tree, depth)?;
        wrap(tree, CHARGE);
        Some(())
    };
    match &mut tree.expr {
        Expr::Call(call) => {
            meter_call(call, depth)?;
            // It makes a long list from one number.
            if call.func_name == "range" {
                wrap(tree, CHARGE);
            }
        }
        Expr::Comprehension(turns) => {
            charged(&mut turns.iter_range)?;
            for part in [&mut turns.accu_init, &mut turns.loop_cond, &mut turns.loop_step, &mut turns.result] {
                meter_within(part, depth)?;
            }
        }
        Expr::List(list) => list.elements.iter_mut().try_for_each(charged)?,
        Expr::Map(map) => {
            for entry in &mut map.entries {
                if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                    charged(&mut entry.key)?;
                    charged(&mut entry.value)?;
                }
            }
        }
        Expr::Select(select) => meter_within(&mut select.operand, depth)?,
        Expr::Struct(_) => return None,
        _ => {}
    }
    Some(())
}

fn meter_call(call: &mut CallExpr, depth: usize) -> Option<()> {
    const CHEAP: [&str; 8] = [
        operators::CONDITIONAL,
        operators::INDEX,
        operators::LOGICAL_AND,
        operators::LOGICAL_NOT,
        operators::LOGICAL_OR,
        operators::NOT_STRICTLY_FALSE,
        operators::OPT_INDEX,
        operators::OPT_SELECT,
    ];
    let name = call.func_name.as_str();
    let is_cheap = CHEAP.contains(&name);
    for operand in call.target.as_deref_mut().into_iter().chain(&mut call.args) {
        meter_within(operand, depth)?;
        // A loop's own accumulator grows in place, and its items have been paid for.
        let is_free = match &operand.expr {
            Expr::Ident(name) => name.starts_with('@') || NAMESPACES.contains(&name.as_str()),
            Expr::List(_) | Expr::Map(_) => true,
            _ => false,
        };
        if !is_cheap && !is_free {
            wrap(operand, CHARGE);
        }
    }
    let repeated = match name {
        "replace" => call.args.get_mut(1),
        "join" => call.args.first_mut(),
        _ => None,
    };
    repeated.into_iter().for_each(|text| wrap(text, SHORT));
    Some(())
}

fn wrap(tree: &mut IdedExpr, function: &str) {
    let inner = IdedExpr { id: tree.id, expr: std::mem::take(&mut tree.expr) };
    tree.expr = Expr::Call(CallExpr { func_name: function.to_owned(), target: None, args: vec![inner] });
}
