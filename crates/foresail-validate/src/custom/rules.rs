//! The CEL rules of a CRD.

use foresail_kube::field::{is_true, text};
use foresail_yaml::{Node, Path, Text};

use crate::answer::{Cause, Outcome};
use crate::cel::{Budget, Scope, Verdict, compile};
use crate::field::{Field, one_line};
use crate::schema::{ListType, Schema};

/// How many characters of a rule or its message are shown.
const MAX_SHOWN: usize = 300;

/// Applies the rules to a decoded value and all that it holds. `old` is the value that it replaces.
pub(crate) fn check(field: Field, schema: &Schema, old: Option<&Node>, budget: &Budget) {
    if !schema.has_rules || !field.is_set() {
        return;
    }
    let old = old.filter(|old| !old.is_null());
    let rules = schema.source["x-kubernetes-validations"].items();
    if !rules.is_empty() {
        let mut scope = Scope::new(field.review.unknowns, budget);
        scope.bind("self", field.node, schema);
        rules.iter().for_each(|rule| apply(rule, field, schema, old, &mut scope));
    }
    for (key, child) in field.known_entries() {
        if let Some(below) = schema.below(key) {
            check(child, below, old.and_then(|old| old.get(key)), budget);
        }
    }
    let Some(item_schema) = schema.items.as_deref().filter(|items| items.has_rules) else { return };
    // Only the items of a map list have predecessors: those with the same keys.
    let keys: &[Text] = if let ListType::Map(keys) = &schema.list_type { keys } else { &[] };
    let identity = |item: &Node| foresail_yaml::json::to_string(&keys.iter().map(|key| item[key].clone()).collect());
    let olds = old.into_iter().filter(|_| !keys.is_empty()).flat_map(Node::items);
    let olds: std::collections::HashMap<String, &Node> = olds.map(|item| (identity(item), item)).collect();
    for item in field.items() {
        let old = if olds.is_empty() { None } else { olds.get(&identity(item.node)).copied() };
        check(item, item_schema, old, budget);
    }
}

fn apply(rule: &Node, field: Field, schema: &Schema, old: Option<&Node>, scope: &mut Scope) {
    let Some(source) = text(&rule["rule"]).filter(|_| !field.review.unknowns.hide(&rule["rule"])) else { return };
    let expression = compile(source);
    let is_transition = expression.as_ref().is_some_and(|expression| expression.uses_old_self);
    match old {
        // The server lets an update keep a value that a newer rule would refuse.
        Some(old) if !is_transition && old == field.node => return,
        _ if !is_transition => {}
        _ if is_true(&rule["optionalOldSelf"]) => scope.bind_optional("oldSelf", old, schema),
        Some(old) => scope.bind("oldSelf", old, schema),
        None => return,
    }
    let shown_rule =
        || one_line(&rule["rule"].maskable().shown().split_whitespace().collect::<Vec<_>>().join(" "), MAX_SHOWN);
    let stated = || text(&rule["message"]).map(|_| one_line(rule["message"].maskable().shown().trim(), MAX_SHOWN));
    match scope.test(expression.as_deref()) {
        Verdict::True | Verdict::Unknown => {}
        Verdict::False | Verdict::NoSuchKey => {
            let may_quote = !field.has_secrets() && !old.is_some_and(Node::has_secrets);
            let made = text(&rule["messageExpression"]).filter(|_| may_quote).and_then(|source| scope.text(source));
            let place = place_of(rule, field);
            place.report(Outcome::Refused, Cause::Rule, || {
                let why = made
                    .map(|made| one_line(&made, MAX_SHOWN))
                    .or_else(stated)
                    .unwrap_or_else(|| format!("`{}`", shown_rule()));
                (format!("{} breaks a rule of its CRD: {why}", place.name()), None)
            });
        }
        Verdict::Undecided(why) => field.report(Outcome::Undecided, Cause::Rule, || {
            (format!("a rule for {} {why}: `{}`", field.name(), shown_rule()), None)
        }),
    }
}

/// The field that a rule blames, if it names one.
fn place_of<'a>(rule: &Node, field: Field<'a>) -> Field<'a> {
    let path =
        text(&rule["fieldPath"]).and_then(|path| path.strip_prefix('.')?.parse::<Path>().ok()).unwrap_or_default();
    path.segments().iter().fold(field, |field, segment| match segment {
        foresail_yaml::Segment::Key(key) if !field.key(key).is_unknown() => field.key(key),
        _ => field,
    })
}
