//! A cluster with one Kustomization, `flux-system/apps`, that applies the folder `apps`.

use std::sync::Arc;

use foresail_diff::{Change, Diff, Edits, IgnoreRule};
use foresail_engine::{ClusterSettings, Engine, Options, Repository, Thoroughness, compare};
use foresail_flux::fetch::Offline;
use foresail_kube::ObjectId;
use foresail_tree::{MemoryTree, TreePath};

use crate::sides::sides;

/// A repository in the form of `MemoryTree::from_text`, with `«old→new»` where its sides differ.
pub(crate) struct Fleet(pub(crate) String);

pub(crate) fn kustomization(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec: {{interval: 1h, path: {name}, sourceRef: {{kind: GitRepository, name: flux-system}}, {spec}}}\n"
    )
}

impl Fleet {
    /// `objects` under a Kustomization that prunes.
    pub(crate) fn of(objects: &str) -> Self {
        Self::under("prune: true", objects)
    }

    pub(crate) fn under(spec: &str, objects: &str) -> Self {
        Self(format!("-- cluster/apps.yaml --\n{}-- apps/all.yaml --\n{objects}\n", kustomization("apps", spec)))
    }

    /// The release `shop/cart` of a chart in the repository. `spec` is on lines of its own, from line 7.
    pub(crate) fn release(spec: &str, template: &str) -> Self {
        Self::of(&release(spec)).with_chart("1.0.0", template)
    }

    pub(crate) fn with_chart(self, version: &str, template: &str) -> Self {
        self.with("chart/Chart.yaml", &format!("{{apiVersion: v2, name: app, version: {version}}}"))
            .with("chart/templates/all.yaml", template)
    }

    pub(crate) fn with(self, file: &str, content: &str) -> Self {
        Self(format!("{}-- {file} --\n{content}\n", self.0))
    }

    pub(crate) fn diff(&self) -> Diff {
        self.diff_of(|_| true, &[])
    }

    pub(crate) fn diff_of(&self, wanted: impl Fn(&ObjectId) -> bool, ignore: &[IgnoreRule]) -> Diff {
        self.compared(Options::default(), wanted, ignore)
    }

    pub(crate) fn diff_with_secrets_shown(&self) -> Diff {
        let mut options = Options::default();
        options.show_secrets = true;
        options.repeatable = true;
        self.compared(options, |_| true, &[])
    }

    fn compared(&self, mut options: Options, wanted: impl Fn(&ObjectId) -> bool, ignore: &[IgnoreRule]) -> Diff {
        options.jobs = 1;
        options.track_reads = true;
        let engine = Engine::new(options, Arc::new(Offline)).unwrap();
        let repositories = sides(&self.0).map(|text| Repository::new(Arc::new(MemoryTree::from_text(&text).unwrap())));
        let (entry, settings) = (TreePath::new("cluster").unwrap(), ClusterSettings::default());
        let [base, head] = repositories.each_ref().map(|repository| Some(engine.walk(repository, &entry, &settings)));
        let edits = Edits::between(repositories[0].tree().clone(), repositories[1].tree().clone());
        Diff::of(&compare(base, head, wanted, Thoroughness::SkipProven), &edits, ignore)
    }

    /// The one change that there is.
    #[track_caller]
    pub(crate) fn change(&self) -> Change {
        let mut diff = self.diff();
        assert_eq!(diff.changes.len(), 1, "{diff:#?}");
        diff.changes.remove(0)
    }
}

pub(crate) fn release(spec: &str) -> String {
    format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: cart, namespace: shop}}\nspec:\n  interval: 1h\n  \
         chart: {{spec: {{chart: chart, sourceRef: {{kind: GitRepository, name: flux-system, namespace: flux-system}}}}}}\n  {}\n",
        spec.replace('\n', "\n  ")
    )
}

/// An object called `web`.
pub(crate) fn object(kind: &str, fields: &str) -> String {
    let api_version = match kind {
        "Deployment" | "StatefulSet" | "DaemonSet" => "apps/v1",
        "Job" => "batch/v1",
        "NetworkPolicy" => "networking.k8s.io/v1",
        "CustomResourceDefinition" => "apiextensions.k8s.io/v1",
        _ if kind.contains("Role") => "rbac.authorization.k8s.io/v1",
        _ => "v1",
    };
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: web\n  namespace: shop\n{fields}\n")
}

/// A Deployment with more fields for its one container.
pub(crate) fn deployment(container: &str) -> String {
    object(
        "Deployment",
        &format!("spec:\n  template:\n    spec:\n      containers:\n      - name: app\n        {container}"),
    )
}
