//! Checks a Flux object's fields against the table in `flux_fields.yaml`.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use foresail_compat::{Duration, Regex};
use foresail_yaml::{Node, Path, Segment, Value, helm};

use crate::diagnostic::nearest;
use crate::object::describe;
use crate::secrets::sops;
use crate::unknown::Placeholders;
use crate::{Code, Diagnostic, FluxVersion, Kind};

enum Shape {
    Any,
    Bool,
    Int,
    Duration,
    Text { max_length: usize },
    OneOf(Vec<String>),
    Matching(String, OnceLock<Option<Regex>>),
    List(Box<Shape>),
    Map(Box<Shape>),
    Fields(BTreeMap<String, (Presence, Shape)>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    Optional,
    Required,
    RequiredButUnused,
    Since2_9,
    BetaOnly,
}

static SPECS: LazyLock<BTreeMap<Kind, Shape>> = LazyLock::new(|| {
    let table = helm::parse(include_str!("flux_fields.yaml"), None).expect("the table is part of the source");
    table.entries().filter_map(|(kind, spec)| Some((Kind::named(kind)?, Shape::read(spec)))).collect()
});

impl Shape {
    fn read(node: &Node) -> Self {
        match (node.as_str(), node.items().first(), node.get("*")) {
            (Some("any"), ..) => Self::Any,
            (Some("bool"), ..) => Self::Bool,
            (Some("int"), ..) => Self::Int,
            (Some("duration"), ..) => Self::Duration,
            (Some(word), ..) if word.starts_with('/') => {
                Self::Matching(word[1..word.len() - 1].to_owned(), OnceLock::new())
            }
            (Some(word), ..) if word.contains('|') => Self::OneOf(word.split('|').map(str::to_owned).collect()),
            (Some(word), ..) => Self::Text { max_length: word.trim_start_matches("<=").parse().unwrap_or(usize::MAX) },
            (_, Some(item), _) => Self::List(Box::new(Self::read(item))),
            (.., Some(value)) => Self::Map(Box::new(Self::read(value))),
            _ => Self::Fields(node.entries().map(|(name, shape)| Self::read_field(name, shape)).collect()),
        }
    }

    fn read_field(written: &str, shape: &Node) -> (String, (Presence, Self)) {
        use Presence::*;
        let marks = [('!', Required), ('~', RequiredButUnused), ('+', Since2_9), ('-', BetaOnly)];
        let marked = marks.into_iter().find_map(|(mark, presence)| Some((written.strip_suffix(mark)?, presence)));
        let (name, presence) = marked.unwrap_or((written, Optional));
        (name.to_owned(), (presence, Self::read(shape)))
    }

    fn fits(&self, node: &Node) -> bool {
        match (self, &node.value) {
            (Self::Any, _) | (Self::Bool, Value::Bool(_)) | (Self::List(_), Value::List(_)) => true,
            (Self::Map(_) | Self::Fields(_), Value::Map(_)) => true,
            (Self::Int, _) => node.as_i64().is_some(),
            (Self::Duration, Value::String(text)) => Duration::parse(text).is_ok(),
            (Self::Text { max_length }, Value::String(text)) => text.len() <= *max_length,
            (Self::OneOf(words), Value::String(text)) => words.iter().any(|word| word == text.as_str()),
            (Self::Matching(pattern, compiled), Value::String(text)) => compiled
                .get_or_init(|| Regex::new(pattern).ok())
                .as_ref()
                .is_some_and(|regex| regex.is_match(text.as_str())),
            _ => false,
        }
    }

    /// What a `node` that doesn't fit would have to be.
    fn expectation(&self, node: &Node) -> String {
        match self {
            Self::Bool => "`true` or `false`".into(),
            Self::Int => "a whole number".into(),
            Self::Duration => "a duration such as `10m` or `1h30m`".into(),
            Self::OneOf(words) => format!("one of {}", words.join(", ")),
            Self::Text { .. } | Self::Matching(..) if node.as_str().is_none() => {
                format!("text in quotes, not {}", node.type_name())
            }
            Self::Text { max_length } => format!("at most {max_length} characters long"),
            Self::Matching(pattern, _) => format!("of the form `{pattern}`"),
            Self::List(_) => "a list".into(),
            Self::Any | Self::Map(_) | Self::Fields(_) => "a map".into(),
        }
    }
}

pub(super) fn check(
    kind: Kind,
    object: &Node,
    flux_version: Option<FluxVersion>,
    placeholders: &Placeholders,
) -> Vec<Diagnostic> {
    let Some(shape) = SPECS.get(&kind) else { return Vec::new() };
    let mut checker = Checker { object, flux_version, placeholders, path: Path::new(), faults: Vec::new() };
    let known = ["apiVersion", "kind", "metadata", "spec", "status"];
    for (field, node) in object.entries().filter(|(field, _)| !known.contains(&field.as_str())) {
        checker.unknown_field(field, node, known);
    }
    checker.path.push("spec");
    checker.node(shape, &object["spec"]);
    checker.faults
}

struct Checker<'a> {
    object: &'a Node,
    flux_version: Option<FluxVersion>,
    placeholders: &'a Placeholders,
    path: Path,
    faults: Vec<Diagnostic>,
}

impl Checker<'_> {
    fn node(&mut self, shape: &Shape, node: &Node) {
        if !shape.fits(node) {
            // What a placeholder stands for may well fit.
            if !node.as_str().is_some_and(|text| self.placeholders.are_in_text(text) || sops::is_encrypted(text)) {
                let message =
                    format!("`{}` of {} must be {}", self.path, describe(self.object), shape.expectation(node));
                self.faults.push(Diagnostic::error(Code::InvalidObject, message).at(node));
            }
            return;
        }
        match shape {
            Shape::List(item) => {
                node.items().iter().enumerate().for_each(|(index, child)| self.child(index, item, child))
            }
            Shape::Map(value) => node.entries().for_each(|(key, child)| self.child(key.as_str(), value, child)),
            Shape::Fields(fields) => self.fields(fields, node),
            _ => {}
        }
    }

    /// The API server drops a null before it validates.
    fn child(&mut self, step: impl Into<Segment>, shape: &Shape, node: &Node) {
        if !node.is_null() {
            self.path.push(step);
            self.node(shape, node);
            self.path.pop();
        }
    }

    fn fields(&mut self, fields: &BTreeMap<String, (Presence, Shape)>, node: &Node) {
        let is_beta = || self.object["apiVersion"].as_str().is_some_and(|api| api.contains("beta"));
        for (name, child) in node.entries() {
            let Some((presence, shape)) =
                fields.get(name.as_str()).filter(|(presence, _)| *presence != Presence::BetaOnly || is_beta())
            else {
                self.unknown_field(name, child, fields.keys().map(String::as_str).filter(|known| known != name));
                continue;
            };
            if let Some(FluxVersion { minor }) =
                self.flux_version.filter(|version| version.minor < 9 && *presence == Presence::Since2_9)
            {
                let path = self.path.join(name.as_str());
                let message = format!("`{path}` came with Flux 2.9, and this cluster's 2.{minor} would refuse it");
                self.faults.push(Diagnostic::warning(Code::FluxVersion, message).at(child));
            }
            self.child(name.as_str(), shape, child);
        }
        for (name, (presence, _)) in fields {
            let fault = match presence {
                Presence::Required if node[name].is_null() => |message| Diagnostic::error(Code::InvalidObject, message),
                Presence::RequiredButUnused if node[name].is_null() => {
                    |message: String| Diagnostic::warning(Code::MissingField, message)
                }
                _ => continue,
            };
            let path = self.path.join(name.as_str());
            self.faults
                .push(fault(format!("{} lacks `{path}`, which its CRD requires", describe(self.object))).at(node));
        }
    }

    fn unknown_field<'k>(&mut self, name: &str, node: &Node, known: impl IntoIterator<Item = &'k str>) {
        let path = self.path.join(name);
        let message = format!("{} has no field `{path}`, so the API server would refuse it", describe(self.object));
        let fault = Diagnostic::error(Code::InvalidObject, message).at(node);
        self.faults.push(fault.suggesting_or(nearest(name, known), "check its spelling and indentation"));
    }
}
