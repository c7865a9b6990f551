//! Which requests a policy or a webhook is for.

use foresail_kube::selects;
use foresail_yaml::{Map, Node};

use crate::request::{Unknowns, has_unknowns};

/// What a request is matched by.
#[derive(Clone, Copy)]
pub(crate) struct Attributes<'a> {
    pub(crate) group: &'a str,
    pub(crate) version: &'a str,
    pub(crate) kind: &'a str,
    /// The kind's plural.
    pub(crate) resource: &'a str,
    /// `CREATE` or `UPDATE`.
    pub(crate) operation: &'static str,
    /// `None` for a kind that has none.
    pub(crate) namespace: Option<&'a str>,
    /// Its Namespace, if git has that.
    pub(crate) namespace_object: Option<&'a Node>,
    pub(crate) object: &'a Node,
    pub(crate) unknowns: &'a dyn Unknowns,
}

/// The least of several is what they say together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Match {
    fn from(is_match: bool) -> Self {
        if is_match { Self::Yes } else { Self::No }
    }
}

impl Attributes<'_> {
    /// For a webhook, or the `matchConstraints` or `matchResources` of a policy. With no rules, any resource matches.
    pub(super) fn matched_by(&self, constraints: &Node, rules: &str) -> Match {
        if has_unknowns(&constraints[rules], self.unknowns)
            || has_unknowns(&constraints["excludeResourceRules"], self.unknowns)
        {
            return Match::Maybe;
        }
        let by_rules = |rules: &[Node]| rules.iter().map(|rule| self.matched_by_rule(rule, constraints)).max();
        let included = by_rules(constraints[rules].items()).unwrap_or(Match::Yes);
        let not_excluded = match by_rules(constraints["excludeResourceRules"].items()) {
            None | Some(Match::No) => Match::Yes,
            Some(Match::Maybe) => Match::Maybe,
            Some(Match::Yes) => Match::No,
        };
        if included.min(not_excluded) == Match::No {
            return Match::No;
        }
        let selected = self.selected(&constraints["objectSelector"], self.object);
        included.min(not_excluded).min(selected).min(self.namespace_selected(&constraints["namespaceSelector"]))
    }

    fn matched_by_rule(&self, rule: &Node, constraints: &Node) -> Match {
        let has = |list: &str, wanted: &str| {
            rule[list].items().iter().filter_map(Node::as_str).any(|item| item == "*" || item == wanted)
        };
        let scope = if self.namespace.is_some() { "Namespaced" } else { "Cluster" };
        let names = rule["resourceNames"].items();
        let is_for_resource = has("apiGroups", self.group)
            && has("operations", self.operation)
            && (has("resources", self.resource)
                || has("resources", "*/*")
                || has("resources", &format!("{}/*", self.resource)))
            && rule["scope"].as_str().is_none_or(|wanted| wanted == "*" || wanted == scope)
            && (names.is_empty() || names.contains(&self.object["metadata"]["name"]));
        // Under another version it sees the object converted, which can't be done here.
        let by_version = match constraints["matchPolicy"].as_str() {
            _ if has("apiVersions", self.version) => Match::Yes,
            Some("Exact") => Match::No,
            _ => Match::Maybe,
        };
        by_version.min(is_for_resource.into())
    }

    pub(super) fn selected(&self, selector: &Node, object: &Node) -> Match {
        let labels = &object["metadata"]["labels"];
        let is_unknown = keys_of(selector).any(|key| self.unknowns.hide(&labels[key]))
            || (keys_of(selector).next().is_some() && labels.entries().any(|(key, _)| self.unknowns.hide_key(key)));
        if is_unknown || has_unknowns(selector, self.unknowns) {
            Match::Maybe
        } else {
            selects(selector, object).into()
        }
    }

    fn namespace_selected(&self, selector: &Node) -> Match {
        const NAME: &str = "kubernetes.io/metadata.name";
        let (name, object) = match self.namespace {
            Some(name) => (name, self.namespace_object),
            None if self.kind == "Namespace" => {
                (self.object["metadata"]["name"].as_str().unwrap_or_default(), Some(self.object))
            }
            None => return Match::Yes,
        };
        // Of a Namespace that git doesn't have, only the name is known.
        if object.is_none() && keys_of(selector).any(|key| key != NAME) {
            return Match::Maybe;
        }
        let mut namespace = object.cloned().unwrap_or(Map::new().into());
        *namespace.entry("metadata").entry("labels").entry(NAME) = name.into();
        self.selected(selector, &namespace)
    }
}

fn keys_of(selector: &Node) -> impl Iterator<Item = &str> {
    let of_expressions =
        selector["matchExpressions"].items().iter().filter_map(|expression| expression["key"].as_str());
    selector["matchLabels"].entries().map(|(key, _)| key.as_str()).chain(of_expressions)
}
