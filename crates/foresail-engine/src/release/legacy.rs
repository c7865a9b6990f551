//! Flux v1's `HelmRelease` and `FluxHelmRelease`, in the terms of today's.

use foresail_tree::TreePath;
use foresail_yaml::{Map, Maskable, Node};

use super::locate::ChartSpec;
use crate::fetch::{Access, Location, Request};
use crate::object::text;
use crate::scope::Scope;
use crate::source::{Place, Source};
use crate::stop::Step;
use crate::{ChartSummary, Code, Diagnostic};

/// Where the operator looked for `chartGitPath`, unless it was told otherwise.
const CHARTS_FOLDER: &str = "charts";

pub(super) fn chart(scope: Scope, object: &Node, requested: &mut ChartSummary) -> Step<ChartSpec> {
    let (spec, chart) = (&object["spec"], &object["spec"]["chart"]);
    if let Some(url) = text(&chart["repository"]) {
        requested.name = chart["name"].maskable();
        requested.ask_for(chart["version"].maskable());
        let name = text(&chart["name"]).unwrap_or_default().to_owned();
        let version =
            chart["version"].scalar_text().filter(|version| !version.is_empty()).map_or("*".to_owned(), Into::into);
        let (source, path) = scope.chart_stand_in(&name).unwrap_or_else(|| {
            let label = format!("chart `{}`", requested.name);
            let request =
                Request { location: Location::Chart { url: url.to_owned(), name, version }, access: Access::default() };
            (Source { sensitive: chart.has_secrets(), ..Source::new(label, Place::Remote(request)) }, TreePath::root())
        });
        return Ok(ChartSpec::new(source, path));
    }
    let (source, path) = match (text(&chart["git"]), text(&spec["chartGitPath"])) {
        (Some(url), _) => {
            let source = scope.resolver(&mut Vec::new()).git_address(url, text(&chart["ref"]));
            (Source { sensitive: chart.has_secrets(), ..source }, TreePath::new(text(&chart["path"]).unwrap_or("."))?)
        }
        (None, Some(path)) => (Source::here("this repository".to_owned()), TreePath::new(CHARTS_FOLDER)?.join(path)?),
        (None, None) => {
            let message = "a Flux v1 release needs `chart.repository`, `chart.git` or `chartGitPath`";
            return Err(Diagnostic::error(Code::InvalidObject, message).at(spec).into());
        }
    };
    requested.name = Maskable::from(path.name()).hidden_if(chart.has_secrets() || spec["chartGitPath"].has_secrets());
    Ok(ChartSpec { is_from_git: true, ..ChartSpec::new(source, path) })
}

pub(super) fn values_from(object: &Node) -> Step<Vec<Node>> {
    let reference = |kind: &str, selector: &Node| {
        let renamed = [("name", "name"), ("namespace", "namespace"), ("valuesKey", "key"), ("optional", "optional")];
        let mut fields: Map =
            renamed.iter().filter_map(|&(new, old)| Some((new, selector.get(old)?.clone()))).collect();
        fields.insert("kind", kind);
        Node::from(fields).with_origin(selector.origin.clone())
    };
    let spec = &object["spec"];
    let files = spec["valueFileSecrets"].items().iter().map(|secret| Ok(reference("Secret", secret)));
    let listed =
        spec["valuesFrom"].items().iter().map(|item| match (item.get("configMapKeyRef"), item.get("secretKeyRef")) {
            (Some(selector), _) => Ok(reference("ConfigMap", selector)),
            (_, Some(selector)) => Ok(reference("Secret", selector)),
            _ => {
                let message = "of Flux v1's `valuesFrom`, only `configMapKeyRef` and `secretKeyRef` are read";
                Err(Diagnostic::warning(Code::Unsupported, message).at(item).into())
            }
        });
    files.chain(listed).collect()
}
