use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use foresail_tree::{DirTree, MemoryTree, Tree, TreePath};
use serde_json::Value;
use tempfile::TempDir;

/// A chart that puts its values, as JSON, into a ConfigMap named after the release.
const ECHO_CHART: &str = "\
-- charts/echo/Chart.yaml --
{apiVersion: v2, name: echo, version: 1.2.3}
-- charts/echo/templates/values.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {values: {{ toJson .Values | quote }}, version: {{ quote .Chart.Version }}}
";

/// The reference to the source that reads the repository itself.
pub(crate) const HERE: &str = "{kind: GitRepository, name: flux-system, namespace: flux-system}";

/// A HelmRelease in `shop` of the chart in `charts/<chart>`. `more` is further lines of its `spec`, unindented.
pub(crate) fn release(name: &str, chart: &str, more: &str) -> String {
    bare_release(name, &format!("chart: {{spec: {{chart: charts/{chart}, sourceRef: {HERE}}}}}\n{more}"))
}

/// Its `spec` starts on line 6.
pub(crate) fn bare_release(name: &str, spec: &str) -> String {
    flux_object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", name, spec)
}

pub(crate) fn kustomization(name: &str, path: &str, more: &str) -> String {
    let spec = format!("path: {path}\nprune: true\nsourceRef: {HERE}\n{more}");
    flux_object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", name, &spec)
}

pub(crate) fn source(kind: &str, name: &str, spec: &str) -> String {
    flux_object("source.toolkit.fluxcd.io/v1", kind, "shop", name, spec)
}

pub(crate) fn flux_object(api: &str, kind: &str, namespace: &str, name: &str, spec: &str) -> String {
    let spec: String = spec.lines().map(|line| format!("  {line}\n")).collect();
    format!(
        "apiVersion: {api}\nkind: {kind}\nmetadata: {{name: {name}, namespace: {namespace}}}\nspec:\n  interval: 1m\n{spec}---\n"
    )
}

/// `id` is `namespace/name`, and `data` a flow map.
pub(crate) fn config_map(id: &str, data: &str) -> String {
    core_object("ConfigMap", id, &format!("data: {data}"))
}

pub(crate) fn secret(id: &str, data: &str) -> String {
    core_object("Secret", id, &format!("stringData: {data}"))
}

fn core_object(kind: &str, id: &str, body: &str) -> String {
    let (namespace, name) = id.split_once('/').unwrap();
    format!("apiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: {namespace}}}\n{body}\n---\n")
}

pub(crate) fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A repository in a scratch folder, with room beside it.
pub(crate) struct Repo(TempDir);

impl Repo {
    /// One with the `echo` chart and nothing else.
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap()).with_files(ECHO_CHART)
    }

    /// A copy of a folder of `fixtures/`.
    pub(crate) fn fixture(name: &str) -> Self {
        Self(tempfile::tempdir().unwrap()).with_tree(&DirTree::new(project().join("fixtures").join(name)))
    }

    /// A cluster whose Kustomization `apps`, with `more` in its spec, applies the folder `apps`.
    pub(crate) fn cluster(more: &str) -> Self {
        Self::new().with("cluster/apps.yaml", kustomization("apps", "apps", more))
    }

    /// Adds the files of a text in which `-- path --` starts each.
    pub(crate) fn with_files(self, text: &str) -> Self {
        self.with_tree(&MemoryTree::from_text(text).unwrap())
    }

    fn with_tree(self, tree: &dyn Tree) -> Self {
        tree.files(&TreePath::root())
            .unwrap()
            .iter()
            .fold(self, |repo, path| repo.with(path.as_str(), tree.read(path).unwrap()))
    }

    pub(crate) fn with(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
        self
    }

    /// Adds a chart with one template.
    pub(crate) fn with_chart(self, name: &str, template: &str) -> Self {
        self.with(&format!("charts/{name}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"))
            .with(&format!("charts/{name}/templates/all.yaml"), template)
    }

    #[track_caller]
    pub(crate) fn edit(self, path: &str, old: &str, new: &str) -> Self {
        let text = self.read(path);
        assert!(text.contains(old), "{path} lacks {old}");
        self.with(path, text.replace(old, new))
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        let root = self.0.path().join("repo");
        fs::create_dir_all(&root).unwrap();
        root.join(path)
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// foresail with arguments that spaces separate, at the root, with a home of its own.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_foresail"));
        command.args(line.split_whitespace()).current_dir(self.path("")).env_clear().env("HOME", self.0.path());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Output {
        Output::of(&mut self.command(line))
    }

    /// `build --offline --format json`, with more arguments.
    pub(crate) fn build(&self, more: &str) -> Output {
        self.run(&format!("build --offline --format json {more}"))
    }
}

#[derive(Debug)]
pub(crate) struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let output = Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        };
        assert!((0..=3).contains(&output.status) && !output.stderr.contains("panicked"), "{}", output.stderr);
        output
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "standard error lacks `{text}`:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "standard output lacks `{text}`:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn never_shows(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "`{text}` shows:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}\n{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub(crate) fn release(&self, name: &str) -> Value {
        let found = self.json()["releases"].as_array().unwrap().iter().find(|item| item["name"] == name).cloned();
        found.unwrap_or_else(|| panic!("there is no release `{name}`:\n{}\n{}", self.stdout, self.stderr))
    }

    /// One field of each item of a list, as text.
    #[track_caller]
    pub(crate) fn column(&self, list: &str, field: &str) -> Vec<String> {
        self.json()[list].as_array().unwrap().iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
    }

    /// The one resource of `kind` and `name`, whoever applies it.
    #[track_caller]
    pub(crate) fn resource(&self, kind: &str, name: &str) -> Value {
        let json = self.json();
        let owners = ["kustomizations", "releases"].into_iter().flat_map(|list| json[list].as_array().unwrap());
        let all = owners.flat_map(|owner| owner["resources"].as_array().unwrap());
        let found: Vec<&Value> =
            all.filter(|object| object["kind"] == kind && object["metadata"]["name"] == name).collect();
        assert_eq!(found.len(), 1, "{kind} {name}:\n{}\n{}", self.stdout, self.stderr);
        found[0].clone()
    }

    /// What the `echo` chart saw for this release.
    #[track_caller]
    pub(crate) fn seen(&self, name: &str) -> Value {
        serde_json::from_str(self.resource("ConfigMap", name)["data"]["values"].as_str().unwrap()).unwrap()
    }

    /// Asserts a diagnostic given as `severity code file:line`, and gives its message.
    #[track_caller]
    pub(crate) fn diagnostic(&self, expected: &str) -> String {
        let json = self.json();
        let short = |found: &Value| {
            format!("{} {} {}:{}", found["severity"], found["code"], found["file"], found["line"]).replace('"', "")
        };
        let all = json["diagnostics"].as_array().unwrap();
        let found = all.iter().find(|found| short(found) == expected);
        let found = found.unwrap_or_else(|| {
            panic!("no `{expected}` in {:?}\n{}", all.iter().map(short).collect::<Vec<_>>(), self.stderr)
        });
        found["message"].as_str().unwrap().to_owned()
    }
}
