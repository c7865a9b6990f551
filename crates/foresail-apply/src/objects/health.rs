//! Readiness as an owner's `healthCheckExprs` have it.

use foresail_flux::Object;
use foresail_validate::Condition;
use serde_json::Value;

use super::readiness::{self, Readiness};
use crate::api::Reference;
use crate::json::to_node;

/// By the expressions that `owner` has for the kind of `live`, and without any by the usual rules.
pub(crate) fn judged_by(owner: Object, live: &Value) -> Readiness {
    let reference = Reference::of(live);
    let Some(expressions) = owner.health_check_exprs(reference.group(), &reference.kind) else {
        return readiness::of(live);
    };
    if let Some(waiting) = readiness::unseen(live) {
        return waiting;
    }
    let object = to_node(live);
    let outcomes = [
        ("inProgress", expressions.in_progress, Readiness::Waiting("the expression `inProgress` holds".into())),
        ("failed", expressions.failed, Readiness::Failed("the expression `failed` holds".into())),
        ("current", expressions.current, Readiness::Ready),
    ];
    for (name, source, outcome) in outcomes {
        let Some(condition) = source.and_then(Condition::parse) else { continue };
        match condition.holds_for(object.entries().map(|(field, value)| (field.as_str(), value))) {
            Ok(true) => return outcome,
            Ok(false) => {}
            // A status is filled in bit by bit.
            Err(why) => return Readiness::Waiting(format!("the expression `{name}` {why}")),
        }
    }
    Readiness::Waiting("the expression `current` doesn't hold".into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_first_expression_that_holds_decides() {
        let owner = r#"spec: {healthCheckExprs: [{apiVersion: a.example/v2, kind: Db, inProgress: "status.n == 1", failed: "status.n < 3", current: "status.n < 4"}]}"#;
        let owner = foresail_yaml::helm::parse(owner, None).unwrap();
        let cases = [
            ("Db", json!({"n": 1}), "Waiting(\"the expression `inProgress` holds"),
            ("Db", json!({"n": 2}), "Failed"),
            ("Db", json!({"n": 3}), "Ready"),
            ("Db", json!({"n": 4}), "Waiting(\"the expression `current`"),
            ("Db", json!({"n": 3, "observedGeneration": 1}), "Waiting(\"its controller"),
            ("Db", json!({}), "Waiting(\"the expression `inProgress` reads"),
            ("Other", json!({"n": 2}), "Ready"),
        ];
        for (kind, status, expected) in cases {
            let live =
                json!({"apiVersion": "a.example/v1", "kind": kind, "metadata": {"generation": 2}, "status": status});
            let found = format!("{:?}", judged_by(Object(&owner), &live));
            assert!(found.starts_with(expected), "{live}: {found}");
        }
    }
}
