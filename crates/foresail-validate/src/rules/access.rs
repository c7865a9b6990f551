//! Who may ask what of the server, and how much of it they get: RBAC and flow control.

use super::metadata;
use crate::field::Field;
use crate::form;

const GROUP: &str = "rbac.authorization.k8s.io";

pub(super) fn role(role: Field) {
    role.each("rules", |each| {
        each.get("nonResourceURLs").forbidden("except in a ClusterRole");
        rule(each);
    });
}

pub(super) fn cluster_role(role: Field) {
    role.each("rules", rule);
    role.with("aggregationRule", |aggregation| {
        aggregation.get("clusterRoleSelectors").required();
        aggregation.each("clusterRoleSelectors", metadata::selector);
    });
}

fn rule(rule: Field) {
    rule.get("verbs").required();
    let urls = rule.get("nonResourceURLs");
    if urls.is_zero() {
        rule.get("apiGroups").required();
        rule.get("resources").required();
    } else if urls.is_filled() {
        for field in ["apiGroups", "resources", "resourceNames"] {
            rule.get(field).forbidden("together with `nonResourceURLs`");
        }
    }
}

pub(super) fn role_binding(object: Field) {
    binding(object, &["Role", "ClusterRole"]);
}

pub(super) fn cluster_role_binding(object: Field) {
    binding(object, &["ClusterRole"]);
    object.each("subjects", |subject| {
        if subject.get("kind").equals("ServiceAccount") {
            subject.get("namespace").required();
        }
    });
}

fn binding(binding: Field, kinds: &[&str]) {
    let role = binding.get("roleRef");
    role.get("apiGroup").one_of(&[GROUP]);
    role.get("kind").present().one_of(kinds);
    role.get("name").required().is(form::PATH_SEGMENT);
    binding.each("subjects", |subject| {
        let name = subject.get("name").required();
        match subject.get("kind").present().one_of(&["ServiceAccount", "User", "Group"]).text() {
            Some("ServiceAccount") => {
                name.is(form::SUBDOMAIN);
                subject.get("apiGroup").forbidden("for a ServiceAccount");
            }
            Some("User" | "Group") => _ = subject.get("apiGroup").one_of(&[GROUP]),
            _ => {}
        }
    });
}

pub(super) fn flow_schema(schema: Field) {
    let spec = schema.get("spec");
    spec.get("matchingPrecedence").between(0, 10_000);
    spec.at("priorityLevelConfiguration.name").required().is(form::SUBDOMAIN);
    spec.with("distinguisherMethod", |method| _ = method.get("type").present().one_of(&["ByUser", "ByNamespace"]));
    spec.each("rules", |rule| {
        rule.get("subjects").required();
        rule.each("subjects", |subject| {
            let field = match subject.get("kind").present().one_of(&["ServiceAccount", "User", "Group"]).text() {
                Some("ServiceAccount") => "serviceAccount",
                Some("User") => "user",
                Some("Group") => "group",
                _ => return,
            };
            subject.get(field).get("name").required();
            subject.at_most_one(&["serviceAccount", "user", "group"]);
            subject.with("serviceAccount", |account| {
                account.get("namespace").required().is(form::DNS_LABEL);
                if account.get("name").differs("*") {
                    account.get("name").is(form::SUBDOMAIN);
                }
            });
        });
        if rule.get("resourceRules").is_zero() && rule.get("nonResourceRules").is_zero() {
            rule.lacks("needs `resourceRules` or `nonResourceRules`");
        }
        let verbs = |rule: Field| {
            let known =
                ["*", "get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "proxy"];
            rule.get("verbs").required().all_of(&known);
        };
        rule.each("resourceRules", |rule| {
            verbs(rule);
            rule.get("apiGroups").required();
            rule.get("resources").required();
            rule.get("namespaces")
                .items()
                .filter(|name| name.differs("*"))
                .for_each(|name| _ = name.required().is(form::DNS_LABEL));
            if rule.get("clusterScope").is_zero() {
                rule.get("namespaces").required();
            }
        });
        rule.each("nonResourceRules", |rule| {
            verbs(rule);
            rule.get("nonResourceURLs")
                .required()
                .items()
                .filter(|url| url.differs("*"))
                .for_each(|url| _ = url.required().is(form::ABSOLUTE_PATH));
        });
    });
}

pub(super) fn priority_level(level: Field) {
    let spec = level.get("spec");
    if spec.get("type").present().one_of(&["Limited", "Exempt"]).equals("Limited") {
        spec.get("limited").present();
    }
    spec.with("limited", |limited| {
        limited.get("nominalConcurrencyShares").at_least(0);
        limited.get("lendablePercent").between(0, 100);
        limited.get("borrowingLimitPercent").at_least(0);
        let queuing = limited.at("limitResponse.queuing");
        match limited.at("limitResponse.type").present().one_of(&["Queue", "Reject"]).text() {
            Some("Queue") => _ = queuing.present(),
            Some("Reject") => queuing.absent("when `type` is `Reject`"),
            _ => {}
        }
        ["queues", "handSize", "queueLengthLimit"].into_iter().for_each(|field| _ = queuing.get(field).at_least(0));
    });
}
