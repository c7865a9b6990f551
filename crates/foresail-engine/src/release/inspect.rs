//! Looking into a release short of rendering it: its effective values, and its form for stock Flux.

use foresail_helm::ChartFiles;
use foresail_yaml::{Node, Path, helm};

use super::job::{Job, Served};
use super::render::Rendering;
use super::{Occasion, Plan};
use crate::scope::Scope;
use crate::secrets::decoy::Decoy;
use crate::secrets::{mask_differences, mask_scalars};
use crate::stop::Step;
use crate::{Code, Diagnostic, Kind, ObjectId, ObjectKey, unknown};

/// A release with its extensions resolved. It holds no secret.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Export {
    /// The chart, with its dependencies and its final version.
    pub chart: ChartFiles,
    /// The source that reads this repository.
    pub source: ObjectKey,
    /// What `spec.values` must be.
    pub values: Node,
    /// What `spec.valuesFrom` must be: the references that bring secrets, or something unknown.
    pub values_from: Vec<Node>,
}

type Resolve = fn(&foresail_helm::Chart, &Node, &foresail_helm::Context) -> Result<Node, foresail_helm::Error>;

impl Rendering<'_> {
    fn masked_values(&self, resolve: Resolve) -> Step<Node> {
        let work = |job: Job| job.with_context(|context| resolve(&job.prepared.chart, &job.values, context));
        let mut values = work(self.job()).map_err(|failure| self.explain(failure, work))?;
        for kind in Decoy::BOTH {
            match self.with_decoy(kind, work) {
                None => {}
                Some(Ok(decoy)) => mask_differences(&mut values, &decoy, kind),
                Some(Err(_)) => mask_scalars(&mut values),
            }
        }
        Ok(values)
    }
}

impl Plan {
    pub(crate) fn effective_values(&self, scope: Scope, served: &Served) -> Step<Node> {
        self.rendering(scope, served, Occasion::default())?.masked_values(foresail_helm::effective_values)
    }

    pub(crate) fn export(&self, scope: Scope, served: &Served) -> Step<Export> {
        let rendering = self.rendering(scope, served, Occasion::default())?;
        let prepared = &rendering.prepared;
        let impossible =
            |what: String| Diagnostic::error(Code::ExportImpossible, format!("it can't be exported: {what}"));
        if prepared.replaced.used_secrets || self.object.has_secrets() {
            let failure = impossible("a variable puts a secret into its chart or its HelmRelease".to_owned());
            return Err(failure.with_hint("bring the secret in through `valuesFrom` instead").into());
        }
        let mut remedies = scope.unknown_variables.remedies(&self.object);
        remedies.extend(scope.unknown_variables.remedies(&prepared.values));
        remedies.extend(prepared.replaced.remedies.iter().cloned());
        if !remedies.is_empty() {
            let remedies = remedies.into_iter().collect::<Vec<_>>().join(" and ");
            return Err(impossible("it holds a placeholder".to_owned())
                .with_hint(format!("give the value with {remedies}"))
                .into());
        }

        let mut values = rendering.masked_values(foresail_helm::stock_values).map_err(|stop| {
            stop.map(|failure| {
                impossible(failure.message)
                    .at_origin(failure.origin)
                    .with_hint("set that value in the release, or apply it with `reconcile`")
            })
        })?;
        let is_hidden = |node: &Node| {
            node.has_secrets()
                || (!self.values.remedies.is_empty()
                    && crate::nodes::any_text(node, &|text| text.contains(unknown::PREFIX)))
        };
        if let Some(path) = take_out(&mut values, &prepared.values, &mut Path::new(), &is_hidden) {
            let failure = impossible(format!(
                "`{path}` is made from a secret or an unknown value, which only an extension can do"
            ));
            return Err(failure.with_hint("set it by a reference of its own in `valuesFrom`").into());
        }
        let namespace = ObjectId::of(&self.object).namespace;
        let stays = |reference: &&Node| {
            let key = ObjectKey::referenced(reference, &namespace);
            key.is_none_or(|key| key.kind == Kind::Secret || scope.index.get(&key).is_none_or(Node::has_secrets))
        };
        let values_from = self.object["spec"]["valuesFrom"].items().iter().filter(stays).cloned().collect();

        let mut chart = prepared.stored.files(&prepared.rewrites);
        let text = chart.get("Chart.yaml").and_then(|file| foresail_yaml::decode(&file.content, None).ok());
        let mut metadata = text.and_then(|text| helm::parse_keeping_integers(&text, None).ok()).unwrap_or_default();
        *metadata.entry("version") = prepared.chart.metadata().version.clone().into();
        metadata.make_map().remove("expandValues");
        chart.insert("Chart.yaml", helm::to_yaml(&metadata).as_bytes());
        chart.remove("map.yaml");
        if let Some(defaults) = &prepared.defaults {
            chart.insert("values.yaml", helm::to_yaml(defaults).as_bytes());
        }
        let own = ObjectKey::referenced(&self.object["spec"]["chart"]["spec"]["sourceRef"], &namespace);
        let reads_here = self.chart.as_ref().is_ok_and(|chart| chart.is_from_git && chart.source.reads_repository());
        let source = own.filter(|_| reads_here).unwrap_or_else(|| scope.home.clone());
        Ok(Export { chart, source, values, values_from })
    }
}

/// Removes what is hidden from `values`, since a reference will bring it. Gives the path of what none would bring.
fn take_out(values: &mut Node, given: &Node, path: &mut Path, is_hidden: &impl Fn(&Node) -> bool) -> Option<Path> {
    if values.mask().is_some() {
        return Some(path.clone());
    }
    let mut stranded = None;
    values.make_map().retain(|key, value| {
        if !is_hidden(value) {
            return true;
        }
        if given.get(key) == Some(value) && value.as_map().is_none() {
            return false;
        }
        path.push(key);
        let below = if value.as_map().is_some() {
            take_out(value, &given[key.as_str()], path, is_hidden)
        } else {
            Some(path.clone())
        };
        stranded = stranded.take().or(below);
        path.pop();
        value.entries().next().is_some()
    });
    stranded
}
