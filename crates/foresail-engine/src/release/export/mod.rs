//! A release for stock Flux: a plain chart, and the HelmRelease as it is typed with what the extensions add to its values.
//!
//! A preview fills in what it can't know, and none of that may be written. So the HelmRelease keeps its variables and
//! its references, and [`values`] adds a value only once it has shown that the cluster would get the same.

mod probes;
mod refusal;
mod symbols;
mod tree;
mod values;

use foresail_flux::{HelmRelease, Kind, Mark, ObjectKey};
use foresail_helm::ChartFiles;
use foresail_tree::TreePath;
use foresail_yaml::{Node, helm};

use self::refusal::impossible;
use self::symbols::{Symbols, has_syntax};
use super::chart::{Prepared, commit, parse, values_files};
use super::job::ClusterApis;
use super::variables::{Outcome, Replacer, Site};
use super::{Plan, RenderMode};
use crate::envsubst::Syntax;
use crate::kustomization::Variables;
use crate::nodes::any_text;
use crate::scope::Scope;
use crate::secrets::written::holds_written;
use crate::secrets::{Gate, Redacted, sops};
use crate::stop::Step;
use crate::unknown::Remedy;
use crate::{Diagnostic, SourceMapping};

/// A release with its extensions resolved. It holds no secret, no placeholder and no seeded value.
#[derive(Debug, Clone)]
pub struct Export {
    /// The chart, with its dependencies and its final version.
    pub chart: ChartFiles,
    /// The HelmRelease, which still names its old chart.
    object: Node,
    /// The source that reads this repository, and the folder that it starts at.
    source: ObjectKey,
    source_folder: TreePath,
    /// The files that it was made from, as messages name them.
    pub inputs: Vec<String>,
}

/// A HelmRelease as git has it, with the variables that Flux puts into it.
#[derive(Clone, Copy)]
pub(crate) struct Typed<'a> {
    pub object: &'a Node,
    /// None if Flux substitutes nothing in it.
    pub variables: Option<&'a Variables>,
}

impl Export {
    /// The HelmRelease, once the chart is in this folder of the repository.
    pub fn helm_release(&self, chart_folder: &TreePath) -> Redacted<Node> {
        let folder = chart_folder.strip_prefix(&self.source_folder).unwrap_or_else(|| chart_folder.clone());
        let mut object = self.object.clone();
        foresail_flux::set_chart(&mut object, &self.source, &format!("./{folder}"));
        Gate::default().node(&object)
    }
}

impl Plan {
    pub(crate) fn export(&self, scope: Scope, apis: &ClusterApis, typed: Typed) -> Step<Export> {
        let rendering = self.rendering(scope, apis, RenderMode::Preview)?;
        self.check_chart_is_real(scope)?;
        self.check_as_typed(scope, typed.object)?;

        let mut symbols = Symbols::default();
        let inline = self.symbolic_values(scope, &rendering.prepared, typed, &mut symbols)?;
        let defaults = self.symbolic_defaults(scope, &rendering.prepared, typed, &mut symbols)?;
        let chart = plain_chart(&rendering.prepared, defaults.as_ref().map(|defaults| symbols.as_typed(defaults)));
        let own_files = rendering.prepared.stored.own.iter().map(|file| file.label.clone());
        let inputs = own_files.chain(typed.object.origin.iter().map(|origin| origin.file.name().to_owned())).collect();

        let mut object = typed.object.clone();
        let resolved = values::resolve(rendering, &symbols, inline, defaults)?;

        for (keys, value) in &resolved.edits {
            let value = if typed.variables.is_some() { symbols.for_substitution(value) } else { value.clone() };
            *tree::entry(foresail_flux::values_mut(&mut object), keys) = value;
        }
        let mut is_kept = resolved.keeps_reference.iter();
        foresail_flux::retain_values_from(&mut object, || is_kept.next() != Some(&false));
        remove_our_metadata(&mut object);
        // A value that an extension has copied may be one that is secret wherever it stands.
        self.check_as_typed(scope, &object)?;
        if typed.variables.is_none() && any_text(&object, &has_syntax) {
            // Its text is final, wherever the file is put.
            let (key, value) = Mark::SubstituteDisabled.entry();
            *object.entry("metadata").entry("annotations").entry(key) = value.into();
        }

        let is_from_here = self.chart.as_ref().is_ok_and(|chart| chart.is_from_git && chart.source.reads_repository());
        let own = HelmRelease(&self.object).chart().source_ref().key().filter(|_| is_from_here);
        let source = own.unwrap_or_else(|| scope.root_source.clone());
        let source_folder = match scope.settings.sources.get(&source) {
            Some(SourceMapping::Folder(folder)) => folder.clone(),
            _ => TreePath::root(),
        };
        Ok(Export { chart, object, source, source_folder, inputs })
    }

    /// A folder that `foresail.yaml` gives for a chart in previews may be a stub.
    fn check_chart_is_real(&self, scope: Scope) -> Step<()> {
        let is_stub = |key: &ObjectKey| {
            let is_part =
                matches!(scope.settings.sources.get(key), Some(SourceMapping::Folder(folder)) if !folder.is_root());
            is_part && key != scope.root_source && scope.settings.preview_sources.contains(key)
        };
        let mut sources = HelmRelease(&self.object).object().sources();
        let charts = sources.iter().filter(|key| key.kind == Kind::HelmChart).filter_map(|key| scope.index.get(key));
        sources.extend(charts.flat_map(|chart| foresail_flux::Object(chart).sources()).collect::<Vec<_>>());
        let Some(key) = sources.into_iter().find(is_stub) else { return Ok(()) };
        let hint = "if that folder holds the real chart, add `reconcile: true` to its entry of `sources`";
        Err(impossible(format_args!("foresail.yaml maps {key} to a folder for previews"), hint).into())
    }

    /// What is in it before its own Kustomization substitutes can't be turned back into a variable.
    fn check_as_typed(&self, scope: Scope, typed: &Node) -> Step<()> {
        // Its name is also that of its files.
        let is_named_secretly = ["name", "namespace"].iter().any(|field| self.object["metadata"][*field].has_secrets());
        if typed.has_secrets() || holds_written(typed) || is_named_secretly || sops::is_encrypted_document(typed) {
            let hint = "give it to the chart as a value, through `valuesFrom` or a variable in `spec.values`";
            return Err(impossible("its HelmRelease holds a secret", hint).into());
        }
        let metadata = &self.object["metadata"];
        let remedies = scope.placeholders.within([typed, &metadata["name"], &metadata["namespace"]]).remedies();
        if remedies.is_empty() {
            return Ok(());
        }
        let hint = format!("give the value with {}", Remedy::listed(&remedies));
        Err(impossible("its HelmRelease holds a placeholder", hint).into())
    }

    /// `spec.values` as Helm gets them, but with a symbol for each of Flux's variables.
    fn symbolic_values(&self, scope: Scope, prepared: &Prepared, typed: Typed, symbols: &mut Symbols) -> Step<Node> {
        let mut values = HelmRelease(typed.object).values().clone();
        if let Some(variables) = typed.variables {
            values = symbols::unescaped(&symbols.put_in(&values, variables, Syntax::KeepSourceVariables));
        }
        self.replace_variables(scope, prepared, &mut values, Site::Release)?;
        Ok(values)
    }

    /// What takes the place of the chart's `values.yaml`, if anything does. Flux substitutes nothing in a chart, so
    /// a variable that git sets is replaced there for good. One that is secret or unknown becomes a symbol.
    fn symbolic_defaults(
        &self,
        scope: Scope,
        prepared: &Prepared,
        typed: Typed,
        symbols: &mut Symbols,
    ) -> Step<Option<Node>> {
        let spec = self.chart.as_ref().map_err(Diagnostic::clone)?;
        let Some(variables) = self.opted_in.substitute.as_deref().filter(|_| spec.is_from_git) else {
            return Ok(prepared.defaults.clone());
        };
        let file = |name| prepared.stored.own.get(name).map(parse).transpose();
        if let Some(metadata) = file("Chart.yaml")?
            && symbols.put_in(&metadata, variables, Syntax::Chart) != metadata
        {
            let cause = "a variable in its `Chart.yaml` is secret or unknown";
            return Err(impossible(cause, "set that variable in git, outside a Secret").into());
        }
        let written = match values_files(scope, spec, &prepared.stored)? {
            Some(merged) => merged,
            None => file("values.yaml")?.unwrap_or_default(),
        };
        let mut defaults = symbols.put_in(&written, variables, Syntax::Chart);
        if defaults == written {
            return Ok(prepared.defaults.clone());
        }
        if typed.variables.is_none() {
            let cause = "its chart needs a secret or unknown variable, and Flux substitutes nothing in its HelmRelease";
            return Err(impossible(cause, "bring that value in through `valuesFrom`").into());
        }
        self.replace_variables(scope, prepared, &mut defaults, Site::ChartWith(variables))?;
        Ok(Some(defaults))
    }

    fn replace_variables(&self, scope: Scope, prepared: &Prepared, node: &mut Node, site: Site) -> Step<()> {
        let spec = self.chart.as_ref().map_err(Diagnostic::clone)?;
        let mut replacer = Replacer {
            revision: &|| commit(scope, spec, RenderMode::Preview),
            content_hash: &|| Ok(prepared.stored.content_hash().to_owned()),
            decoy: None,
            features: scope.features(),
            outcome: Outcome::default(),
        };
        replacer.replace(node, site).map(drop)
    }
}

fn plain_chart(prepared: &Prepared, defaults: Option<Node>) -> ChartFiles {
    let mut chart = prepared.stored.files(&prepared.rewrites);
    let text = chart.get("Chart.yaml").and_then(|file| foresail_yaml::decode(&file.content, None).ok());
    let mut metadata = text.and_then(|text| helm::parse_keeping_integers(&text, None).ok()).unwrap_or_default();
    *metadata.entry("version") = prepared.chart.metadata().version.clone().into();
    metadata.make_map().remove("expandValues");
    chart.insert("Chart.yaml", helm::to_yaml(&metadata).as_bytes());
    chart.remove("map.yaml");
    if let Some(defaults) = defaults {
        chart.insert("values.yaml", helm::to_yaml(&defaults).as_bytes());
    }
    chart
}

/// Takes out what turns extensions on, and the labels that kustomize-controller adds by itself.
fn remove_our_metadata(object: &mut Node) {
    let is_ours = |key: &str| {
        key.starts_with("foresail/")
            || matches!(key, "kustomize.toolkit.fluxcd.io/name" | "kustomize.toolkit.fluxcd.io/namespace")
    };
    let metadata = object.entry("metadata");
    for field in ["labels", "annotations"] {
        metadata.entry(field).make_map().retain(|key, _| !is_ours(key));
    }
    metadata.make_map().retain(|_, value| value.as_map().is_none_or(|map| !map.is_empty()));
}
