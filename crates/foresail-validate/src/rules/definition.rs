//! CustomResourceDefinitions themselves.

use foresail_compat::Regex;

use super::extension;
use crate::field::Field;
use crate::form::{self, Form};

pub(super) fn definition(definition: Field) {
    let spec = definition.get("spec");
    let group = spec.get("group").required().is(form::SUBDOMAIN);
    if group.filled_text().is_some_and(|group| !group.contains('.')) {
        group.must("have a dot");
    }
    let is_protected = |group: &str| {
        ["k8s.io", "kubernetes.io"].iter().any(|own| group == *own || group.ends_with(&format!(".{own}")))
    };
    if group.text().is_some_and(is_protected) {
        definition.at("metadata.annotations").get("api-approved.kubernetes.io").required();
    }
    spec.get("scope").present().one_of(&["Namespaced", "Cluster"]);
    spec.get("preserveUnknownFields").forbidden("in a new CRD: use `x-kubernetes-preserve-unknown-fields`");
    names(spec.get("names"));
    let name = definition.at("metadata.name");
    let parts = spec.at("names.plural").filled_text().zip(group.filled_text());
    if parts.is_some_and(|(plural, group)| name.differs(&format!("{plural}.{group}"))) {
        name.must("be `spec.names.plural`, a dot and `spec.group`");
    }
    let versions = spec.get("versions").required().distinct_by("name");
    let storage: Vec<Field> = versions.items().map(|version| version.get("storage")).collect();
    if versions.is_filled()
        && storage.iter().filter(|flag| flag.is_true()).count() != 1
        && !storage.iter().any(|flag| flag.is_unknown())
    {
        versions.refuse("must have exactly one version with `storage: true`");
    }
    spec.each("versions", version);
    let webhook = spec.at("conversion.webhook");
    match spec.at("conversion.strategy").present().one_of(&["None", "Webhook"]).text() {
        Some("Webhook") => {
            extension::client(webhook.get("clientConfig"));
            extension::review_versions(webhook.get("conversionReviewVersions"));
        }
        Some("None") => webhook.get("clientConfig").absent("unless `strategy` is `Webhook`"),
        _ => {}
    }
}

fn names(names: Field) {
    names.get("plural").required().is(form::LETTER_LABEL);
    names.get("singular").is(form::LETTER_LABEL);
    names.get("shortNames").all_are(form::LETTER_LABEL);
    names.get("categories").all_are(form::LETTER_LABEL);
    let kind = names.get("kind").required().is(form::KIND);
    let list_kind = names.get("listKind").is(form::KIND);
    if kind.filled_text().is_some_and(|kind| list_kind.equals(kind)) {
        list_kind.must("differ from `kind`");
    }
}

fn version(version: Field) {
    const JSON_PATH: Form = Form { fits: |path| path.starts_with('.'), rule: "start with a dot" };
    version.get("name").required().is(form::LETTER_LABEL);
    if version.get("deprecated").is_zero() {
        version.get("deprecationWarning").absent("unless the version is `deprecated`");
    }
    version.each("additionalPrinterColumns", |column| {
        column.get("name").required();
        column.get("type").present().one_of(&["string", "integer", "number", "boolean", "date"]);
        column.get("format").one_of(&[
            "",
            "int32",
            "int64",
            "float",
            "double",
            "byte",
            "date",
            "date-time",
            "password",
        ]);
        column.get("jsonPath").required().is(JSON_PATH);
    });
    version.get("subresources").with("scale", |scale| {
        scale
            .get("specReplicasPath")
            .required()
            .is(Form { fits: |path| path.starts_with(".spec."), rule: "start with `.spec.`" });
        let status = Form { fits: |path| path.starts_with(".status."), rule: "start with `.status.`" };
        scale.get("statusReplicasPath").required().is(status);
    });
    let root = version.at("schema.openAPIV3Schema").present();
    if root.is_set() {
        root.get("type").one_of(&["", "object"]);
        for (_, field) in root
            .at("properties.metadata.properties")
            .known_entries()
            .filter(|(name, _)| !matches!(name.as_str(), "name" | "generateName"))
        {
            field.refuse_key("a CRD may restrict only `name` and `generateName` of the metadata");
        }
        schema(root);
    }
}

/// One schema of the structural ones: those that say what a value is, unlike those in `anyOf` and its like.
fn schema(node: Field) {
    if node.node.as_map().is_none() || node.is_unknown() {
        return;
    }
    let is_untyped = |flag| !node.node[flag].is_null() && !node.get(flag).is_zero();
    let of_type = node.get("type").one_of(&["", "object", "array", "string", "integer", "number", "boolean"]);
    if !is_untyped("x-kubernetes-int-or-string") && !is_untyped("x-kubernetes-preserve-unknown-fields") {
        of_type.required();
    }
    if node.get("x-kubernetes-embedded-resource").is_true() {
        of_type.required().one_of(&["object"]);
        if !is_untyped("x-kubernetes-preserve-unknown-fields") {
            node.get("properties").required();
        }
    }
    if of_type.equals("array") {
        node.get("items").present();
    }
    for (keyword, _) in node.node.entries() {
        match keyword.as_str() {
            "type" | "description" => {}
            "properties" => node.get("properties").entries().for_each(|(_, property)| schema(property)),
            "items" => schema(node.get("items")),
            other => self::keyword(node, other),
        }
    }
}

fn keyword(node: Field, keyword: &str) {
    let value = node.key(keyword);
    match keyword {
        "$ref" | "id" | "definitions" | "dependencies" | "patternProperties" | "uniqueItems" => {
            value.forbidden("in a CRD")
        }
        "additionalProperties" => {
            if node.get("properties").is_filled() && value.is_set() && !value.is_true() {
                value.absent("together with `properties`");
            }
            schema(value);
        }
        "pattern"
            if value.text().is_some_and(|pattern| Regex::translate(pattern).is_err_and(|error| !error.is_limit())) =>
        {
            value.must("be a regular expression as Go reads them");
        }
        "default" if value.is_set() && !value.has_unknowns() => {
            let allowed = node.get("enum");
            if value.text().is_some()
                && allowed.is_filled()
                && !allowed.has_unknowns()
                && !allowed.node.items().contains(value.node)
            {
                value.must("be one of the `enum`");
            }
            if value.node.as_map().is_none() && value.node.as_list().is_none() {
                crate::decode::has_type(value, &crate::schema::Schema::read(node.node), crate::decode::Family::Custom);
            }
        }
        "x-kubernetes-preserve-unknown-fields" if value.bool() == Some(false) => value.must("be `true`, or left out"),
        "x-kubernetes-map-type" => _ = value.one_of(&["atomic", "granular"]),
        "x-kubernetes-list-type" if value.one_of(&["atomic", "set", "map"]).equals("map") => list_keys(node),
        "x-kubernetes-list-map-keys" if node.get("x-kubernetes-list-type").differs("map") => {
            value.forbidden("unless `x-kubernetes-list-type` is `map`");
        }
        "x-kubernetes-validations" => value.items().for_each(|rule| _ = rule.get("rule").required()),
        _ => {}
    }
}

fn list_keys(list: Field) {
    let item = list.get("items");
    for key in list.get("x-kubernetes-list-map-keys").required().distinct().items() {
        let Some(property) = key.text().map(|name| item.get("properties").key(name)) else { continue };
        let required = item.get("required");
        if property.is_unset() {
            key.must("be a property of the items");
        } else if property.get("default").is_unset()
            && !required.has_unknowns()
            && !required.node.items().contains(key.node)
        {
            key.must("be a property that is required or has a default");
        }
    }
}
