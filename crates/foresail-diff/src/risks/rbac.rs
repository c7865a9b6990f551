//! `privilege`: roles that allow more, and bindings that give a role to more subjects.

use std::collections::BTreeMap;

use foresail_kube::ResourceId;
use foresail_yaml::{Maskable, Node, Path};

use super::Surroundings;
use crate::fields::Delta;
use crate::objects::{describe, enumerate, text};
use crate::resources::Changed;
use crate::subject::Subject;
use crate::{Risk, RiskCode};

pub(super) fn check(subject: &Subject<'_>, surroundings: &Surroundings<'_>, risks: &mut Vec<Risk>) {
    for resource in subject.resources.iter().filter(|resource| resource.id().group == "rbac.authorization.k8s.io") {
        let Some(new) = &resource.new else { continue };
        let before = surroundings.predecessors(subject, resource);
        risks.extend(match resource.id().kind.as_str() {
            "Role" | "ClusterRole" => {
                wider_role(subject, resource, new, &before).or_else(|| aggregating(subject, resource, new, &before))
            }
            _ => wider_binding(subject, surroundings, resource, new, &before),
        });
    }
}

/// One verb on one resource or address.
struct Permission<'a> {
    verb: &'a Node,
    group: &'a str,
    resource: &'a Node,
    rule: &'a Node,
}

impl Permission<'_> {
    fn is_allowed_by(&self, rule: &Node) -> bool {
        let covers = |list: &str, wanted: &str| {
            let mut items = rule[list].items().iter().filter_map(Node::as_str);
            items.any(|item| item == wanted || item.strip_suffix('*').is_some_and(|prefix| wanted.starts_with(prefix)))
        };
        let resource = text(self.resource);
        let resource = resource.expose();
        let covers_target = if resource.starts_with('/') || self.rule["resources"].items().is_empty() {
            covers("nonResourceURLs", resource)
        } else {
            covers("apiGroups", self.group) && covers("resources", resource)
        };
        let names = self.rule["resourceNames"].items();
        let allowed = rule["resourceNames"].items();
        let covers_names = allowed.is_empty() || (!names.is_empty() && names.iter().all(|name| allowed.contains(name)));
        covers("verbs", text(self.verb).expose()) && covers_target && covers_names
    }

    /// Whether it is a known way to any other permission.
    fn is_powerful(&self) -> bool {
        let is_built_in = matches!(self.group, "" | "*" | "rbac.authorization.k8s.io");
        let is_about_roles =
            matches!(text(self.resource).expose(), "roles" | "clusterroles" | "users" | "groups" | "serviceaccounts");
        matches!(text(self.verb).expose(), "escalate" | "bind" | "impersonate")
            || (is_built_in && is_about_roles && text(self.verb) == "*")
            || (is_built_in
                && self.rule["resourceNames"].items().is_empty()
                && matches!(
                    text(self.resource).expose(),
                    "*" | "secrets" | "pods/exec" | "nodes/proxy" | "serviceaccounts/token"
                ))
    }
}

fn permissions(rule: &Node) -> Vec<Permission<'_>> {
    let in_groups = rule["apiGroups"].items().iter().flat_map(|group| {
        rule["resources"].items().iter().map(|resource| (group.as_str().unwrap_or_default(), resource))
    });
    let targets = in_groups.chain(rule["nonResourceURLs"].items().iter().map(|address| ("", address)));
    targets
        .flat_map(|(group, resource)| {
            rule["verbs"].items().iter().map(move |verb| Permission { verb, group, resource, rule })
        })
        .collect()
}

fn wider_role(subject: &Subject<'_>, resource: &Changed, role: &Node, before: &[&Node]) -> Option<Risk> {
    let old_rules = || before.iter().flat_map(|old| old["rules"].items());
    let mut gained: Vec<Permission<'_>> = role["rules"].items().iter().flat_map(permissions).collect();
    gained.retain(|permission| !old_rules().any(|rule| permission.is_allowed_by(rule)));
    // Nearly every chart brings a role, so a new one is an alarm only for what is powerful.
    let is_alarming = !before.is_empty() || gained.iter().any(Permission::is_powerful);
    if before.is_empty() && is_alarming {
        gained.retain(Permission::is_powerful);
    }
    let first = gained.first()?;
    let mut verbs: BTreeMap<Maskable, Vec<Maskable>> = BTreeMap::new();
    for permission in &gained {
        let known = verbs.entry(text(permission.resource)).or_default();
        if !known.contains(&text(permission.verb)) {
            known.push(text(permission.verb));
        }
    }
    let joined = |verbs: &[Maskable]| verbs.iter().map(Maskable::shown).collect::<Vec<_>>().join(", ");
    let list = enumerate(verbs.iter().map(|(resource, verbs)| format!("`{}` on `{resource}`", joined(verbs))));
    let message = format!(
        "{} {} {list}.",
        describe(role),
        if before.is_empty() { "is new, and allows" } else { "now also allows" }
    );
    let is_new_verb = old_rules().any(|rule| rule["resources"].items().contains(first.resource));
    let cause = Delta::new(
        Path::from_iter(["rules"]),
        None,
        Some(if is_new_verb { first.verb } else { first.resource }.clone()),
    );
    let risk = Risk::new(RiskCode::Privilege, message, subject.blame(resource, Some(&cause)));
    Some(if is_alarming { risk } else { risk.informative() })
}

/// What such a role allows depends on the other roles in the cluster.
fn aggregating(subject: &Subject<'_>, resource: &Changed, role: &Node, before: &[&Node]) -> Option<Risk> {
    let rule = role
        .get("aggregationRule")
        .filter(|rule| !rule.is_null() && before.iter().all(|old| old["aggregationRule"] != **rule))?;
    let cause = Delta::new(Path::from_iter(["aggregationRule"]), None, Some(rule.clone()));
    let message = format!("{} takes on whatever the roles that its `aggregationRule` selects allow.", describe(role));
    Some(Risk::new(RiskCode::Privilege, message, subject.blame(resource, Some(&cause))))
}

fn wider_binding(
    subject: &Subject<'_>,
    surroundings: &Surroundings<'_>,
    resource: &Changed,
    binding: &Node,
    before: &[&Node],
) -> Option<Risk> {
    let kind = text(&binding["roleRef"]["kind"]);
    let role = &binding["roleRef"]["name"];
    let is_it = |id: &&&ResourceId| {
        kind == id.kind.as_str()
            && text(role) == id.name.as_str()
            && (kind == "ClusterRole" || id.namespace == resource.id().namespace)
    };
    let is_new_role = surroundings.added.keys().filter(is_it).any(|id| !surroundings.removed.contains_key(*id));
    // What a new role allows is told of there, and nearly every chart gives one to its own account.
    if is_new_role && binding["subjects"].items().iter().all(|member| text(&member["kind"]) == "ServiceAccount") {
        return None;
    }
    let member = |node: &Node| ["kind", "namespace", "name"].map(|field| text(&node[field]));
    let same_role =
        before.iter().filter(|old| old["roleRef"]["name"] == *role && text(&old["roleRef"]["kind"]) == kind);
    let known: Vec<_> = same_role.flat_map(|old| old["subjects"].items()).map(member).collect();
    let gained: Vec<&Node> = binding["subjects"].items().iter().filter(|node| !known.contains(&member(node))).collect();
    let cause = if known.is_empty() { role } else { &gained.first()?["name"] };
    let names = enumerate(gained.iter().map(|node| format!("{} `{}`", text(&node["kind"]), text(&node["name"]))));
    let message = format!("{} gives {kind} `{}` to {names}.", describe(binding), text(role));
    let cause = Delta::new(Path::from_iter(["subjects"]), None, Some(cause.clone()));
    (!gained.is_empty()).then(|| Risk::new(RiskCode::Privilege, message, subject.blame(resource, Some(&cause))))
}
