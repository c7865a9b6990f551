//! What the CRDs of Flux's kinds refuse, by the table in `fields.yaml`.

mod shape;

use std::collections::BTreeMap;

use foresail_compat::nearest;
use foresail_kube::describe;
use foresail_yaml::{Node, Origin, Path, Segment};

use self::shape::{Presence, SPECS, Shape};
use crate::{FluxVersion, HelmRelease, Kind, Object, v1};

/// The API versions that are gone, with the minor version of Flux 2 that first refuses them.
const REMOVED: [(&str, u32); 7] = [
    ("source.toolkit.fluxcd.io/v1beta1", 7),
    ("kustomize.toolkit.fluxcd.io/v1beta1", 7),
    ("helm.toolkit.fluxcd.io/v2beta1", 7),
    ("image.toolkit.fluxcd.io/v1beta1", 7),
    ("source.toolkit.fluxcd.io/v1beta2", 8),
    ("kustomize.toolkit.fluxcd.io/v1beta2", 8),
    ("helm.toolkit.fluxcd.io/v2beta2", 8),
];

/// One thing that is wrong with an object.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    /// Which rule it breaks.
    pub rule: Rule,
    /// What is wrong. It quotes no value.
    pub message: String,
    /// Where.
    pub origin: Option<Origin>,
}

/// A rule that an object can break.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Rule {
    /// A field has the wrong type or value, or a required one is absent.
    Invalid,
    /// The CRD has no such field.
    UnknownField {
        /// The field that was probably meant.
        nearest: Option<String>,
    },
    /// A required field is absent, though nothing rendered depends on it.
    MissingUnused,
    /// The field came with a later Flux than the cluster's.
    TooNew,
    /// The cluster's Flux no longer serves the API version.
    RemovedVersion,
}

/// Checks an object of any kind; only Flux's can have violations. A text that `is_unknown` stands for a value that may
/// well fit.
pub fn check(object: &Node, version: Option<FluxVersion>, is_unknown: &dyn Fn(&str) -> bool) -> Vec<Violation> {
    let Some(kind) = Kind::of(object).filter(|_| v1::Release::of(object).is_none()) else { return Vec::new() };
    let mut checker = Checker { object, version, is_unknown, path: Path::new(), violations: Vec::new() };
    checker.api_version();
    if let Some(shape) = SPECS.get(&kind) {
        let known = ["apiVersion", "kind", "metadata", "spec", "status"];
        for (field, node) in object.entries().filter(|(field, _)| !known.contains(&field.as_str())) {
            checker.unknown_field(field, node, known);
        }
        checker.path.push("spec");
        checker.node(shape, Object(object).spec());
    }
    if kind == Kind::HelmRelease {
        checker.one_chart();
    }
    checker.violations
}

struct Checker<'a> {
    object: &'a Node,
    version: Option<FluxVersion>,
    is_unknown: &'a dyn Fn(&str) -> bool,
    path: Path,
    violations: Vec<Violation>,
}

impl Checker<'_> {
    fn report(&mut self, rule: Rule, message: String, node: &Node) {
        self.violations.push(Violation { rule, message, origin: node.origin.clone() });
    }

    fn api_version(&mut self) {
        let written = &self.object["apiVersion"];
        if let Some((api, since)) = REMOVED.iter().find(|(api, _)| written.as_str() == Some(api))
            && let Some(FluxVersion { minor }) = self.version.filter(|version| version.minor >= *since)
        {
            self.report(
                Rule::RemovedVersion,
                format!("this cluster's Flux 2.{minor} no longer serves `{api}`"),
                written,
            );
        }
    }

    fn one_chart(&mut self) {
        let release = HelmRelease(self.object);
        let reference = release.chart_ref_node();
        if release.chart_node().is_null() == reference.is_null() {
            let message = format!("{} must have exactly one of `chart` and `chartRef`", describe(self.object));
            let place = if reference.origin.is_some() { reference } else { release.object().spec() };
            self.report(Rule::Invalid, message, place);
        }
    }

    fn node(&mut self, shape: &Shape, node: &Node) {
        if !shape.fits(node) {
            if !node.as_str().is_some_and(self.is_unknown) {
                let message =
                    format!("`{}` of {} must be {}", self.path, describe(self.object), shape.expectation(node));
                self.report(Rule::Invalid, message, node);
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
        let is_beta = self.object["apiVersion"].as_str().is_some_and(|api| api.contains("beta"));
        for (name, child) in node.entries() {
            let field = fields.get(name.as_str()).filter(|(presence, _)| *presence != Presence::BetaOnly || is_beta);
            let Some((presence, shape)) = field else {
                self.unknown_field(name, child, fields.keys().map(String::as_str).filter(|known| known != name));
                continue;
            };
            if *presence == Presence::Since2_9
                && let Some(FluxVersion { minor }) = self.version.filter(|version| version.minor < 9)
            {
                let path = self.path.join(name.as_str());
                let message = format!("`{path}` came with Flux 2.9, and this cluster's 2.{minor} would refuse it");
                self.report(Rule::TooNew, message, child);
            }
            self.child(name.as_str(), shape, child);
        }
        for (name, (presence, _)) in fields {
            let rule = match presence {
                Presence::Required if node[name].is_null() => Rule::Invalid,
                Presence::RequiredButUnused if node[name].is_null() => Rule::MissingUnused,
                _ => continue,
            };
            let path = self.path.join(name.as_str());
            self.report(rule, format!("{} lacks `{path}`, which its CRD requires", describe(self.object)), node);
        }
    }

    fn unknown_field<'k>(&mut self, name: &str, node: &Node, known: impl IntoIterator<Item = &'k str>) {
        let path = self.path.join(name);
        let message = format!("{} has no field `{path}`, so the API server would refuse it", describe(self.object));
        self.report(Rule::UnknownField { nearest: nearest(name, known).map(str::to_owned) }, message, node);
    }
}
