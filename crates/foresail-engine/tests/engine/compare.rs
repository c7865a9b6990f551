//! What a diff renders, and what it takes from earlier runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use foresail_engine::{ClusterSettings, Code, Comparison, Engine, Options, ResultStore, Thoroughness, compare};
use foresail_flux::fetch::{Artifact, FetchError, Fetcher, Location, Request, Revision};
use foresail_tree::MemoryTree;

use crate::rig::*;

/// A Helm repository whose charts have one template each, and that notes which are asked for.
#[derive(Default)]
struct Charts {
    templates: BTreeMap<String, String>,
    asked: Mutex<BTreeSet<String>>,
}

impl Fetcher for Charts {
    fn fetch(&self, request: Request, done: Box<dyn FnOnce(Result<Artifact, FetchError>) + Send>) {
        let Location::Chart { name, .. } = request.location else { panic!("only charts are here") };
        self.asked.lock().unwrap().insert(name.clone());
        let artifact = |template| {
            let text = format!(
                "-- Chart.yaml --\n{{apiVersion: v2, name: {name}, version: 1.0.0}}\n-- templates/all.yaml --\n{template}"
            );
            Artifact { tree: Arc::new(MemoryTree::from_text(&text).unwrap()), revision: Revision::default() }
        };
        done(self.templates.get(&name).map(artifact).ok_or_else(|| FetchError::Failed("it is gone".to_owned())));
    }
}

#[derive(Default)]
struct Disk(Mutex<BTreeMap<[u8; 32], Vec<u8>>>);

impl ResultStore for Disk {
    fn get(&self, key: &[u8; 32]) -> Option<Vec<u8>> {
        self.0.lock().unwrap().get(key).cloned()
    }

    fn put(&self, key: &[u8; 32], result: &[u8]) {
        self.0.lock().unwrap().insert(*key, result.to_vec());
    }
}

/// Runs that share a Helm repository and a disk.
#[derive(Default)]
struct Runs {
    charts: Arc<Charts>,
    disk: Arc<Disk>,
    memory_budget: Option<usize>,
}

impl Runs {
    fn with_charts(templates: &[(&str, &str)]) -> Self {
        let templates = templates.iter().map(|&(name, template)| (name.to_owned(), template.to_owned())).collect();
        Self { charts: Arc::new(Charts { templates, ..Charts::default() }), ..Self::default() }
    }

    fn engine(&self) -> Engine {
        self.charts.asked.lock().unwrap().clear();
        let mut options = Options::default();
        options.result_store = Some(self.disk.clone());
        options.memory_budget = self.memory_budget;
        Engine::new(options, self.charts.clone()).unwrap()
    }

    fn render_all(&self, files: &Files) {
        Built::of(self.engine().walk(&files.repository(), &entry(), &ClusterSettings::default()), |_| true);
    }

    fn diff(&self, base: &Files, head: &Files) -> Comparison {
        self.diff_as(Thoroughness::SkipProven, base, head)
    }

    fn diff_as(&self, thoroughness: Thoroughness, base: &Files, head: &Files) -> Comparison {
        let engine = self.engine();
        let walk = |files: &Files| Some(engine.walk(&files.repository(), &entry(), &ClusterSettings::default()));
        compare(walk(base), walk(head), |_| true, thoroughness)
    }

    /// The charts that the last run downloaded.
    fn downloads(&self) -> String {
        Vec::from_iter(self.charts.asked.lock().unwrap().iter().cloned()).join(" ")
    }
}

fn remote(name: &str, more: &str) -> String {
    let chart = format!(
        "chart: {{spec: {{chart: {name}, version: 1.0.0, sourceRef: {{kind: HelmRepository, name: charts}}}}}}"
    );
    bare_release(name, &format!("{chart}\n{more}"))
}

fn with_repository(releases: String) -> Files {
    let repository =
        flux_object("source.toolkit.fluxcd.io/v1", "HelmRepository", "shop/charts", "url: https://charts.example.com");
    Files::new().with("cluster/charts.yaml", repository + &releases)
}

fn changed(comparison: &Comparison) -> String {
    let names = comparison.releases.iter().filter_map(|pair| Some(pair.latest()?.id.name.as_str()));
    names.collect::<Vec<_>>().join(" ")
}

fn codes(comparison: &Comparison) -> Vec<Code> {
    comparison.diagnostics.iter().map(|diagnostic| diagnostic.code).collect()
}

const CRD: &str = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.example.com}, \
                   spec: {group: example.com, scope: Cluster, names: {kind: Thing}, versions: [{name: v1}]}}";
const READS_APIS: &str = r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: reader}, data: {a: '{{ contains "example.com" (toJson .Capabilities) }}'}}"#;
const HAS_THING: &str = "{apiVersion: example.com/v1, kind: Thing, metadata: {name: thing}}";

#[test]
fn an_unchanged_remote_chart_leads_to_the_folder_that_changes() {
    let runs = Runs::with_charts(&[("umbrella", &kustomization("tenant", "tenant", "")), ("plain", ECHO)]);
    let base =
        with_repository(remote("umbrella", "") + &remote("plain", "")).with("tenant/a.yaml", release("a", "echo", ""));
    let head = base.clone().with("tenant/a.yaml", release("a", "echo", "values: {b: 1}"));
    assert_eq!(changed(&runs.diff(&base, &head)), "a");
    assert_eq!(runs.downloads(), "plain umbrella");
    assert_eq!(changed(&runs.diff(&base, &head)), "a");
    assert_eq!(runs.downloads(), "umbrella");
}

#[test]
fn a_chart_that_cant_be_had_is_not_checked() {
    let files = with_repository(remote("gone", ""));
    let comparison = Runs::default().diff(&files, &files);
    assert_eq!(codes(&comparison), [Code::NotChecked]);
    assert!(comparison.diagnostics[0].message.contains("shop/gone") && comparison.releases.is_empty());
}

#[test]
fn a_new_api_reaches_only_the_releases_that_read_it() {
    let runs = Runs::with_charts(&[("reader", READS_APIS), ("user", HAS_THING), ("plain", ECHO)]);
    let base = with_repository(remote("reader", "") + &remote("user", "") + &remote("plain", ""));
    let head = base.clone().with("cluster/crd.yaml", CRD);
    assert_eq!(changed(&runs.diff_as(Thoroughness::RenderAll, &base, &head)), "reader user");
    assert_eq!(changed(&runs.diff(&base, &head)), "reader user");
    assert_eq!(runs.downloads(), "reader user");
}

#[test]
fn a_releases_crds_reach_those_that_wait_for_it() {
    let runs = Runs::with_charts(&[("reader", READS_APIS), ("stranger", READS_APIS)]);
    let releases = remote("reader", "dependsOn: [{name: operator}]")
        + &remote("stranger", "")
        + &release("operator", "operator", "");
    let base = with_repository(releases).with_chart("operator", "");
    let head = base.clone().with_chart("operator", CRD);
    assert_eq!(changed(&runs.diff(&base, &head)), "operator reader");
}

#[test]
fn a_run_on_the_base_spares_the_next_the_search_for_a_missing_object() {
    let maker = config_map("shop/made", "{values.yaml: 'by: chart'}");
    let runs = Runs::with_charts(&[("maker", &maker), ("plain", ECHO)]);
    let reader = |more| release("a", "echo", &format!("valuesFrom: [{{kind: ConfigMap, name: made}}]\n{more}"));
    let base = with_repository(remote("maker", "") + &remote("plain", "")).with("cluster/a.yaml", reader(""));
    runs.render_all(&base);
    runs.diff(&base, &base);
    let comparison = runs.diff(&base, &base.clone().with("cluster/a.yaml", reader("values: {b: 1}")));
    assert_eq!(comparison.releases[0].head.as_ref().unwrap().values["by"].as_str(), Some("chart"));
    assert_eq!(runs.downloads(), "maker");
}

#[test]
fn nothing_made_from_a_secret_is_kept() {
    let named_by_value = "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Values.name }} }}";
    let is_kept = |source: String, kind: &str| {
        let runs = Runs::default();
        let reader = release("a", "named", &format!("valuesFrom: [{{kind: {kind}, name: v}}]"));
        runs.render_all(&Files::new().with_chart("named", named_by_value).with("cluster/a.yaml", reader + &source));
        runs.disk.0.lock().unwrap().values().any(|kept| String::from_utf8_lossy(kept).contains("hunter2"))
    };
    assert!(is_kept(config_map("shop/v", "{values.yaml: 'name: hunter2'}"), "ConfigMap"));
    assert!(!is_kept(object("v1", "Secret", "shop/v", "stringData: {values.yaml: 'name: hunter2'}"), "Secret"));
}

#[test]
fn an_object_that_an_unchanged_release_has_too_is_found() {
    let twins = release("a", "fixed", "") + &release("b", "fixed", "") + &release("c", "echo", "");
    let base = Files::new().with_chart("fixed", &config_map("shop/old", "{}")).with("cluster/a.yaml", twins);
    let head = base.clone().with("cluster/c.yaml", config_map("shop/c", "{}"));
    let comparison = Runs::default().diff(&base, &head);
    assert_eq!(codes(&comparison), [Code::TwoOwners]);
    assert!(comparison.diagnostics[0].message.starts_with("ConfigMap shop/c "));
}

#[test]
fn a_change_that_passes_the_budget_ends_with_its_name() {
    let large = r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {a: {{ repeat 400000 "a" }} }}"#;
    let base = Files::new().with_chart("large", large);
    let head = |count| {
        base.clone()
            .with("cluster/a.yaml", (0..count).map(|at| release(&format!("r{at}"), "large", "")).collect::<String>())
    };
    let runs = Runs { memory_budget: Some(2), ..Runs::default() };
    assert_eq!(changed(&runs.diff(&base, &head(2))), "r0 r1");
    let refused = runs.diff(&base, &head(3));
    assert_eq!(codes(&refused), [Code::Limit]);
    assert!(refused.releases.is_empty() && refused.diagnostics[0].message.contains("2 MiB"));
    assert_eq!(codes(&runs.diff_as(Thoroughness::RenderAll, &head(9), &head(9))), []);
}

#[test]
fn a_cluster_that_passes_the_budget_is_not_validated() {
    let large = r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {a: {{ repeat 400000 "a" }} }}"#;
    let codes = |count| {
        let releases: String = (0..count).map(|at| release(&format!("r{at}"), "large", "")).collect();
        let files = Files::new().with_chart("large", large).with("cluster/a.yaml", releases);
        let engine = Runs { memory_budget: Some(2), ..Runs::default() }.engine();
        let mut graph = engine.walk(&files.repository(), &entry(), &ClusterSettings::default());
        let (releases, validation) = graph.resolve_and_validate(|_| true);
        assert_eq!(releases.len(), count);
        Vec::from_iter(validation.diagnostics.iter().map(|diagnostic| diagnostic.code))
    };
    assert_eq!(codes(2), []);
    assert_eq!(codes(3), [Code::Limit]);
}
