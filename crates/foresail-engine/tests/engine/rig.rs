use std::collections::BTreeMap;
use std::sync::Arc;

use foresail_engine::{ClusterGraph, ClusterSettings, Diagnostic, Engine, Options, Release, Repository};
use foresail_flux::fetch::Offline;
use foresail_tree::{MemoryTree, TreePath};
use foresail_yaml::{Node, json};

/// Puts its values, as JSON, into a ConfigMap named after the release.
pub(crate) const ECHO: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {values: {{ toJson .Values | quote }} }}";

/// The reference to the source that reads the repository itself.
pub(crate) const HERE: &str = "{kind: GitRepository, name: flux-system, namespace: flux-system}";

/// `spec` is lines, unindented.
pub(crate) fn flux_object(api: &str, kind: &str, id: &str, spec: &str) -> String {
    let spec: String = spec.lines().map(|line| format!("  {line}\n")).collect();
    object(api, kind, id, &format!("spec:\n  interval: 1m\n{spec}"))
}

/// `id` is `namespace/name`.
pub(crate) fn object(api: &str, kind: &str, id: &str, body: &str) -> String {
    let (namespace, name) = id.split_once('/').unwrap();
    format!("---\napiVersion: {api}\nkind: {kind}\nmetadata: {{name: {name}, namespace: {namespace}}}\n{body}\n")
}

pub(crate) fn bare_release(name: &str, spec: &str) -> String {
    flux_object("helm.toolkit.fluxcd.io/v2", "HelmRelease", &format!("shop/{name}"), spec)
}

/// A HelmRelease in `shop` of the chart in `charts/<chart>`.
pub(crate) fn release(name: &str, chart: &str, more: &str) -> String {
    bare_release(name, &format!("chart: {{spec: {{chart: charts/{chart}, sourceRef: {HERE}}}}}\n{more}"))
}

pub(crate) fn kustomization(name: &str, path: &str, more: &str) -> String {
    let spec = format!("path: {path}\nprune: true\nsourceRef: {HERE}\n{more}");
    flux_object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", &format!("flux-system/{name}"), &spec)
}

pub(crate) fn config_map(id: &str, data: &str) -> String {
    object("v1", "ConfigMap", id, &format!("data: {data}"))
}

pub(crate) fn parse(text: &str) -> Node {
    foresail_yaml::kustomize::parse_all(text, None).unwrap().remove(0)
}

pub(crate) fn entry() -> TreePath {
    TreePath::new("cluster").unwrap()
}

pub(crate) fn engine() -> Engine {
    Engine::new(Options::default(), Arc::new(Offline)).unwrap()
}

/// A repository whose cluster starts at the folder `cluster`.
#[derive(Clone)]
pub(crate) struct Files(pub BTreeMap<String, String>);

impl Files {
    /// One with its own source and the chart `echo`.
    pub(crate) fn new() -> Self {
        let source = "url: https://git.example.com/fleet";
        let source = flux_object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system/flux-system", source);
        Self(BTreeMap::new()).with("cluster/source.yaml", source).with_chart("echo", ECHO)
    }

    /// One whose Kustomization `apps`, with `more` in its spec, applies the folder `apps`.
    pub(crate) fn with_apps(more: &str) -> Self {
        Self::new().with("cluster/apps.yaml", kustomization("apps", "apps", more))
    }

    pub(crate) fn with(mut self, path: &str, content: impl Into<String>) -> Self {
        self.0.insert(path.to_owned(), content.into());
        self
    }

    /// Adds a chart with one template.
    pub(crate) fn with_chart(self, name: &str, template: &str) -> Self {
        self.with(&format!("charts/{name}/Chart.yaml"), format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}"))
            .with(&format!("charts/{name}/templates/all.yaml"), template)
    }

    pub(crate) fn repository(&self) -> Repository {
        let text: String = self.0.iter().map(|(path, content)| format!("-- {path} --\n{content}\n")).collect();
        Repository::new(Arc::new(MemoryTree::from_text(&text).unwrap()))
    }

    pub(crate) fn walk(&self) -> ClusterGraph {
        engine().walk(&self.repository(), &entry(), &ClusterSettings::default())
    }

    /// Walks it and renders every release.
    pub(crate) fn build(&self) -> Built {
        Built::of(self.walk(), |_| true)
    }
}

pub(crate) struct Built {
    pub graph: ClusterGraph,
    pub releases: Vec<Release>,
}

impl Built {
    pub(crate) fn of(mut graph: ClusterGraph, is_wanted: impl Fn(&str) -> bool) -> Self {
        let releases = graph.resolve(|id| is_wanted(&id.name), |release| release);
        Self { graph, releases }
    }

    #[track_caller]
    pub(crate) fn release(&self, name: &str) -> &Release {
        self.releases.iter().find(|release| release.id.name == name).expect("no such release")
    }

    /// What a release of `echo` got, as JSON.
    #[track_caller]
    pub(crate) fn values_seen_by(&self, name: &str) -> &str {
        let release = self.release(name);
        let echoed = release.resources.first().unwrap_or_else(|| panic!("{:?}", release.status));
        echoed.object["data"]["values"].as_str().unwrap()
    }

    /// A top-level field of the object of this kind and name, as JSON.
    #[track_caller]
    pub(crate) fn field(&self, kind: &str, name: &str, field: &str) -> String {
        let applied = self.graph.kustomizations().flat_map(|built| &built.resources);
        let rendered = self.releases.iter().flat_map(|release| &release.resources).map(|resource| &resource.object);
        let is_it =
            |object: &&Node| object["kind"].as_str() == Some(kind) && object["metadata"]["name"].as_str() == Some(name);
        json::to_string(&applied.chain(rendered).find(is_it).expect("no such object")[field])
    }

    pub(crate) fn diagnostics(&self) -> Vec<Diagnostic> {
        let of_kustomizations = self.graph.kustomizations().flat_map(|built| &built.diagnostics);
        let of_releases = self.releases.iter().flat_map(|release| &release.diagnostics);
        of_kustomizations.chain(of_releases).cloned().chain(self.graph.diagnostics()).collect()
    }

    pub(crate) fn codes(&self) -> Vec<&'static str> {
        self.diagnostics().iter().map(|diagnostic| diagnostic.code.as_str()).collect()
    }
}
