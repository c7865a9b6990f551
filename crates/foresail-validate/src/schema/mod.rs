//! OpenAPI schemas, as a CRD has them and as `kubernetes.tsv` has those of the built-in kinds.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::{LazyLock, OnceLock};

use foresail_kube::field::is_true;
use foresail_yaml::{Node, Text, json};

/// What a value must be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Type {
    Any,
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    IntOrString,
    Quantity,
}

/// What tells the items of a list apart.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum ListType {
    Atomic,
    Set,
    Map(Vec<Text>),
}

#[derive(Debug)]
pub(crate) struct Schema {
    /// The name of a built-in type, such as `core.v1.Container`. Empty for any other.
    pub(crate) name: &'static str,
    pub(crate) of: Type,
    pub(crate) properties: BTreeMap<Text, Schema>,
    /// Its `additionalProperties`.
    pub(crate) values: Option<Box<Schema>>,
    pub(crate) items: Option<Box<Schema>>,
    pub(crate) list_type: ListType,
    pub(crate) keeps_unknown_fields: bool,
    /// Whether it is a whole object, with a kind and metadata.
    pub(crate) is_resource: bool,
    pub(crate) is_nullable: bool,
    pub(crate) default: Option<Node>,
    /// The minor versions that have it.
    pub(crate) versions: RangeInclusive<u64>,
    pub(crate) all_of: Vec<Schema>,
    pub(crate) any_of: Vec<Schema>,
    pub(crate) one_of: Vec<Schema>,
    pub(crate) not: Option<Box<Schema>>,
    /// Whether it, or any schema below it, has CEL rules.
    pub(crate) has_rules: bool,
    /// As it was written, for the keywords that are read where they are used.
    pub(crate) source: Node,
    reference: Option<Text>,
}

/// The schema of what may be anything.
pub(crate) static ANY: LazyLock<Schema> =
    LazyLock::new(|| Schema { keeps_unknown_fields: true, is_nullable: true, ..Schema::read(&Node::null()) });

/// Each line of the table, which is parsed when it is first needed.
static BUILT_IN: LazyLock<HashMap<&str, (&str, OnceLock<Schema>)>> = LazyLock::new(|| {
    let lines = include_str!("kubernetes.tsv").lines().filter_map(|line| line.split_once('\t'));
    lines.map(|(name, text)| (name, (text, OnceLock::new()))).collect()
});

impl Schema {
    pub(crate) fn read(node: &Node) -> Self {
        let boxed = |key: &str| node[key].as_map().map(|_| Box::new(Self::read(&node[key])));
        let listed = |key: &str| node[key].items().iter().map(Self::read).collect();
        let minor = |key: &str| node[key].as_i64().and_then(|minor| minor.try_into().ok());
        let properties: BTreeMap<Text, Self> =
            node["properties"].entries().map(|(name, field)| (name.clone(), Self::read(field))).collect();
        let values = boxed("additionalProperties");
        let items = boxed("items");
        let has_rules = !node["x-kubernetes-validations"].items().is_empty()
            || properties.values().chain(values.as_deref()).chain(items.as_deref()).any(|below| below.has_rules);
        Self {
            name: "",
            of: type_of(node),
            properties,
            values,
            items,
            list_type: list_type_of(node),
            keeps_unknown_fields: is_true(&node["x-kubernetes-preserve-unknown-fields"])
                || is_true(&node["additionalProperties"]),
            is_resource: is_true(&node["x-kubernetes-embedded-resource"]),
            is_nullable: is_true(&node["nullable"]),
            default: node.get("default").filter(|default| !default.is_null()).cloned(),
            versions: minor("x-since").unwrap_or(0)..=minor("x-until").unwrap_or(u64::MAX),
            all_of: listed("allOf"),
            any_of: listed("anyOf"),
            one_of: listed("oneOf"),
            not: boxed("not"),
            has_rules,
            source: node.clone(),
            reference: node["$ref"].as_str().map(Text::from),
        }
    }

    /// A built-in type by its name, or a built-in kind as `apiVersion kind`.
    pub(crate) fn built_in(name: &str) -> Option<&'static Self> {
        let (name, (text, schema)) = BUILT_IN.get_key_value(name)?;
        let parse = || json::parse(text, None).expect("the table is part of the source");
        Some(schema.get_or_init(|| Self { name, ..Self::read(&parse()) }))
    }

    pub(crate) fn metadata() -> &'static Self {
        Self::built_in("meta.v1.ObjectMeta").expect("every kind has metadata")
    }

    /// The type that it refers to, or itself.
    pub(crate) fn resolved(&self) -> &Self {
        self.reference.as_ref().map_or(self, |name| Self::built_in(name).unwrap_or(&ANY))
    }

    pub(crate) fn format(&self) -> &str {
        self.source["format"].as_str().unwrap_or_default()
    }

    /// The schema of what it has under `key`.
    pub(crate) fn below(&self, key: &str) -> Option<&Self> {
        self.properties.get(key).or(self.values.as_deref())
    }

    pub(crate) fn item(&self) -> &Self {
        self.items.as_deref().unwrap_or(&ANY)
    }
}

fn type_of(node: &Node) -> Type {
    match (node["type"].as_str(), node["format"].as_str()) {
        _ if is_true(&node["x-kubernetes-int-or-string"]) => Type::IntOrString,
        (Some("object"), _) => Type::Object,
        (Some("array"), _) => Type::Array,
        (Some("string"), _) => Type::String,
        (Some("integer"), _) => Type::Integer,
        (Some("number"), _) => Type::Number,
        (Some("boolean"), _) => Type::Boolean,
        (_, Some("int-or-string")) => Type::IntOrString,
        (_, Some("quantity")) => Type::Quantity,
        _ => Type::Any,
    }
}

fn list_type_of(node: &Node) -> ListType {
    match node["x-kubernetes-list-type"].as_str() {
        Some("set") => ListType::Set,
        Some("map") => ListType::Map(
            node["x-kubernetes-list-map-keys"].items().iter().filter_map(Node::as_str).map(Text::from).collect(),
        ),
        _ => ListType::Atomic,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_that_the_table_names_is_in_it() {
        fn follow(schema: &Schema) {
            assert!(schema.reference.as_ref().is_none_or(|name| Schema::built_in(name).is_some()), "{schema:?}");
            schema.properties.values().chain(schema.values.as_deref()).chain(schema.items.as_deref()).for_each(follow);
        }
        BUILT_IN.keys().for_each(|name| follow(Schema::built_in(name).unwrap()));
    }
}
