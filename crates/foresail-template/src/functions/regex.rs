//! Regular expressions, in Go's syntax.

use std::rc::Rc;

use foresail_compat::{Regex, quote_meta};

use super::Param::{Int, String};
use super::call::{ok, or_else};
use super::{Call, Function, function};
use crate::error::Result;
use crate::{List, ListKind, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    function("regexMatch", &[String, String], |c| or_else(is_match(c), |_| false.into())),
    function("mustRegexMatch", &[String, String], is_match),
    function("regexFind mustRegexFind", &[String, String], |c| {
        ok(compiled(c, Some(1))?.find(&c.string(1)[..]).unwrap_or_default())
    }),
    function("regexFindAll mustRegexFindAll", &[String, String, Int], |c| {
        parts(c, compiled(c, limit(c))?.find_all(&c.string(1)[..], limit(c)))
    }),
    function("regexSplit mustRegexSplit", &[String, String, Int], |c| {
        let found = compiled(c, limit(c))?.split(&c.string(1)[..], limit(c));
        if c.int(2) == 0 { parts(c, found) } else { c.collect(ListKind::Strings, found) }
    }),
    function("regexReplaceAll mustRegexReplaceAll", &[String, String, String], |c| {
        ok(for_replacing(c)?.replace_all(&c.string(1)[..], &c.string(2)[..]))
    }),
    function("regexReplaceAllLiteral mustRegexReplaceAllLiteral", &[String, String, String], |c| {
        ok(for_replacing(c)?.replace_all_literal(&c.string(1)[..], &c.string(2)[..]))
    }),
    function("regexQuoteMeta", &[String], |c| ok(quote_meta(&c.string(0)[..]))),
];

/// The pattern, once the search for so many matches is paid for.
fn compiled(call: &Call<'_>, matches: Option<usize>) -> Result<Rc<Regex>> {
    const BYTES_PER_STEP: usize = 16;
    let regex = call.context.patterns.get(&call.text(0), call.budget())?;
    let budget = call.budget();
    let too_much = budget.steps_left().saturating_add(1).saturating_mul(BYTES_PER_STEP);
    budget.spend(regex.effort(call.string(1), matches.unwrap_or(usize::MAX), too_much) / BYTES_PER_STEP)?;
    Ok(regex)
}

fn is_match(call: &Call<'_>) -> Result<Value> {
    ok(compiled(call, Some(1))?.is_match(&call.string(1)[..]))
}

/// The most parts to find: what the template asks for, or just enough to pass the limit on a list's size.
fn limit(call: &Call<'_>) -> Option<usize> {
    Some(call.count(2).unwrap_or(usize::MAX).min(call.context.options.limits.size / size_of::<Value>() + 1))
}

fn parts(call: &Call<'_>, found: Vec<&[u8]>) -> Result<Value> {
    if found.is_empty() { ok(List::nil(ListKind::Strings)) } else { call.collect(ListKind::Strings, found) }
}

/// The pattern, once it is known that replacing its matches gives a bounded text.
fn for_replacing(call: &Call<'_>) -> Result<Rc<Regex>> {
    let regex = compiled(call, None)?;
    let text = call.string(1);
    let replacement = call.string(2);
    let groups = memchr::memchr_iter(b'$', replacement).count();
    let check = |matches: usize| {
        call.budget()
            .check_size(matches.saturating_mul(replacement.len()).saturating_add(groups.saturating_mul(text.len())))
    };
    if check(text.len() + 1).is_err() {
        let most = call.context.options.limits.size / replacement.len().max(1) + 1;
        check(regex.count(text, most))?;
    }
    Ok(regex)
}
