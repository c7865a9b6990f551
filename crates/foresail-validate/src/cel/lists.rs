//! Kubernetes' functions of lists.

use std::cmp::Ordering;

use cel::common::types::{CelBool, CelInt, CelList, DYN_TYPE, LIST_TYPE};
use cel::common::value::{CowVal, Val};
use cel::{DeclarationError, Env, ExecutionError};

type Arguments<'b, 'v> = Vec<CowVal<'b, 'v>>;
type Outcome<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

pub(super) fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_member_overload("isSorted", "list.isSorted()", LIST_TYPE, vec![], is_sorted)?;
    env.add_member_overload("sum", "list.sum()", LIST_TYPE, vec![], sum)?;
    env.add_member_overload("min", "list.min()", LIST_TYPE, vec![], |list| extreme(&list, Ordering::Less))?;
    env.add_member_overload("max", "list.max()", LIST_TYPE, vec![], |list| extreme(&list, Ordering::Greater))?;
    env.add_member_overload("indexOf", "list.indexOf()", LIST_TYPE, vec![DYN_TYPE], |both| {
        Ok(index(items(&both).iter().position(|item| item.equals(both[1].as_ref()))))
    })?;
    env.add_member_overload("lastIndexOf", "list.lastIndexOf()", LIST_TYPE, vec![DYN_TYPE], |both| {
        Ok(index(items(&both).iter().rposition(|item| item.equals(both[1].as_ref()))))
    })
}

fn items<'a, 'v>(arguments: &'a [CowVal<'_, 'v>]) -> &'a [Box<dyn Val + 'v>] {
    arguments[0].downcast_ref::<CelList>().map_or(&[], CelList::inner)
}

fn index<'b, 'v>(position: Option<usize>) -> CowVal<'b, 'v> {
    CowVal::owned(CelInt::from(position.map_or(-1, |position| position as i64)))
}

fn compare(left: &dyn Val, right: &dyn Val) -> Result<Ordering, ExecutionError> {
    left.as_comparer().ok_or_else(|| ExecutionError::function_error("<", "the items have no order"))?.compare(right)
}

fn is_sorted<'b, 'v>(list: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let mut is_sorted = true;
    for pair in items(&list).windows(2) {
        is_sorted &= compare(pair[0].as_ref(), pair[1].as_ref())?.is_le();
    }
    Ok(CowVal::owned(CelBool::from(is_sorted)))
}

fn sum<'b, 'v>(list: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let Some((first, rest)) = items(&list).split_first() else { return Ok(CowVal::owned(CelInt::from(0))) };
    let mut total = first.clone();
    for item in rest {
        let adder = total.as_adder().filter(|_| total.as_sizer().is_none());
        let next =
            adder.ok_or_else(|| ExecutionError::function_error("sum", "not numbers"))?.add(item.as_ref())?.into_owned();
        total = next;
    }
    Ok(CowVal::Owned(total))
}

fn extreme<'b, 'v>(list: &[CowVal<'b, 'v>], wanted: Ordering) -> Outcome<'b, 'v> {
    let (mut best, rest) =
        items(list).split_first().ok_or_else(|| ExecutionError::function_error("min", "no items"))?;
    for item in rest {
        if compare(item.as_ref(), best.as_ref())? == wanted {
            best = item;
        }
    }
    Ok(CowVal::Owned(best.clone()))
}
