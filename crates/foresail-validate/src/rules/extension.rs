//! What extends the server: webhooks, admission policies and aggregated APIs.

use super::metadata;
use crate::field::Field;
use crate::form::{self, Form};

pub(super) fn webhooks(configuration: Field) {
    const NAME: Form = Form {
        fits: |name| (form::SUBDOMAIN.fits)(name) && name.split('.').count() >= 3,
        rule: "be a domain of at least three parts, in lower case",
    };
    configuration.get("webhooks").distinct_by("name");
    configuration.each("webhooks", |webhook| {
        webhook.get("name").required().is(NAME);
        webhook.get("failurePolicy").one_of(&["Fail", "Ignore"]);
        webhook.get("sideEffects").present().one_of(&["None", "NoneOnDryRun"]);
        webhook.get("reinvocationPolicy").one_of(&["Never", "IfNeeded"]);
        webhook.get("timeoutSeconds").between(1, 30);
        webhook.each("rules", rule);
        selection(webhook);
        conditions(webhook);
        client(webhook.get("clientConfig"));
        review_versions(webhook.get("admissionReviewVersions"));
    });
}

pub(super) fn review_versions(versions: Field) {
    versions.required().distinct().all_are(form::LETTER_LABEL);
    if versions.is_filled() && versions.items().all(|version| version.differs("v1") && version.differs("v1beta1")) {
        versions.refuse("must have `v1` or `v1beta1`");
    }
}

pub(super) fn client(client: Field) {
    const URL: Form = Form {
        fits: |url| {
            let rest = url.get(..8).filter(|scheme| scheme.eq_ignore_ascii_case("https://")).map(|_| &url[8..]);
            let host = rest.and_then(|rest| rest.split('/').next());
            host.is_some_and(|host| !host.is_empty() && !host.contains(['@', ' ']))
                && !url.trim_end_matches(['?', '#']).contains(['?', '#'])
        },
        rule: "be an `https` URL with no user, query or fragment",
    };
    const PATH: Form = Form {
        fits: |path| {
            let steps = path.strip_prefix('/').map(|rest| rest.strip_suffix('/').unwrap_or(rest));
            path == "/" || steps.is_some_and(|steps| steps.split('/').all(form::SUBDOMAIN.fits))
        },
        rule: "start with `/`, and have steps of lower-case letters, digits, `-` and `.`",
    };
    client.exactly_one(&["url", "service"]);
    let url = client.get("url").not_empty();
    // It may hold a password, so it is not quoted.
    if url.filled_text().is_some_and(|url| !(URL.fits)(url)) {
        url.refuse(format!("must {}", URL.rule));
    }
    client.with("service", |service| {
        service.get("name").required();
        service.get("namespace").required();
        service.get("port").port();
        service.get("path").is(PATH);
    });
}

fn rule(rule: Field) {
    rule.get("operations").all_of(&["CREATE", "UPDATE", "DELETE", "CONNECT", "*"]);
    for field in ["operations", "apiGroups", "apiVersions"] {
        let list = rule.get(field).required();
        if list.node.items().len() > 1 && list.items().any(|item| item.equals("*")) {
            list.refuse("can't have anything beside `*`");
        }
    }
    rule.each("apiVersions", |version| _ = version.required());
    let resources = rule.get("resources").required();
    rule.each("resources", |resource| _ = resource.required());
    let has = |wildcard| resources.items().any(|resource| resource.equals(wildcard));
    let is_named_last = resources
        .items()
        .filter_map(Field::text)
        .filter(|name| !name.contains('/'))
        .last()
        .is_some_and(|name| name != "*");
    if (has("*/*") && resources.node.items().len() > 1) || (has("*") && is_named_last) {
        resources.refuse("can't name a resource that a wildcard in it covers");
    }
    rule.get("scope").one_of(&["Cluster", "Namespaced", "*"]);
}

fn selection(holder: Field) {
    holder.get("matchPolicy").one_of(&["Equivalent", "Exact"]);
    holder.with("namespaceSelector", metadata::selector);
    holder.with("objectSelector", metadata::selector);
}

fn conditions(holder: Field) {
    holder.get("matchConditions").max_items(64);
    holder.each("matchConditions", |condition| {
        condition.get("name").required().is(form::LABEL_KEY);
        condition.get("expression").required();
    });
}

fn matched_resources(matched: Field) {
    selection(matched);
    for list in ["resourceRules", "excludeResourceRules"] {
        matched.each(list, |each| {
            rule(each);
            each.get("resourceNames").distinct();
        });
    }
}

pub(super) fn policy(policy: Field) {
    let spec = policy.get("spec");
    spec.get("failurePolicy").one_of(&["Fail", "Ignore"]);
    spec.at("matchConstraints.resourceRules").required();
    spec.with("matchConstraints", matched_resources);
    conditions(spec);
    spec.with("paramKind", |kind| {
        kind.get("apiVersion").required();
        kind.get("kind").required().is(form::KIND);
    });
    if spec.get("validations").is_zero() && spec.get("auditAnnotations").is_zero() {
        spec.lacks("needs `validations` or `auditAnnotations`");
    }
    spec.each("variables", |variable| {
        variable.get("name").required();
        variable.get("expression").required();
    });
    spec.each("validations", |validation| {
        validation.get("expression").required();
        validation.get("reason").one_of(&["Unauthorized", "Forbidden", "Invalid", "RequestEntityTooLarge"]);
        let message = validation.get("message");
        if message.text().is_some_and(|text| text.trim().contains('\n')) {
            message.refuse("must be one line");
        }
    });
    spec.get("auditAnnotations").distinct_by("key");
    spec.each("auditAnnotations", |annotation| {
        annotation.get("key").required().is(form::LABEL_VALUE);
        annotation.get("valueExpression").required();
    });
}

pub(super) fn binding(binding: Field) {
    let spec = binding.get("spec");
    spec.get("policyName").required().is(form::SUBDOMAIN);
    let actions = spec.get("validationActions").required().distinct().all_of(&["Deny", "Warn", "Audit"]);
    if ["Deny", "Warn"].into_iter().all(|action| actions.items().any(|item| item.equals(action))) {
        actions.refuse("can't have both `Deny` and `Warn`");
    }
    spec.with("matchResources", matched_resources);
    spec.with("paramRef", |reference| {
        let name = reference.get("name").is(form::PATH_SEGMENT);
        if name.is_filled() {
            reference.get("selector").absent("together with `name`");
        } else if name.is_zero() && reference.get("selector").is_unset() {
            reference.lacks("needs a `name` or a `selector`");
        }
        reference.with("selector", metadata::selector);
        reference.get("parameterNotFoundAction").present().one_of(&["Allow", "Deny"]);
    });
}

pub(super) fn api_service(object: Field) {
    let spec = object.get("spec");
    let version = spec.get("version").required().is(form::LETTER_LABEL);
    let group = spec.get("group").is(form::SUBDOMAIN);
    if version.differs("v1") {
        group.required();
    }
    let name = object.at("metadata.name");
    if version.text().zip(group.text()).is_some_and(|(version, group)| name.differs(&format!("{version}.{group}"))) {
        name.must("be `spec.version`, a dot and `spec.group`");
    }
    spec.get("groupPriorityMinimum").present().between(1, 20_000);
    spec.get("versionPriority").present().between(1, 1000);
    if spec.get("service").is_unset() {
        ["caBundle", "insecureSkipTLSVerify"]
            .into_iter()
            .for_each(|field| spec.get(field).forbidden("without a `service`"));
    } else if spec.get("caBundle").is_filled() {
        spec.get("insecureSkipTLSVerify").forbidden("together with `caBundle`");
    }
    spec.with("service", |service| {
        service.get("name").required();
        service.get("namespace").required();
        service.get("port").port();
    });
}
