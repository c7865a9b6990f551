//! Finding a folder's kustomization, and checking its outline.

use foresail_tree::{EntryKind, Tree, TreePath};
use foresail_yaml::{Node, helm};

use super::File;
use crate::error::{Error, ErrorKind};
use crate::setting::Setting;

/// The names that a kustomization file may have.
pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The top-level fields of a kustomization. kustomize matches them in any case.
const FIELDS: [&str; 34] = [
    "apiVersion",
    "kind",
    "metadata",
    "bases",
    "buildMetadata",
    "commonAnnotations",
    "commonLabels",
    "components",
    "configMapGenerator",
    "configurations",
    "crds",
    "generatorOptions",
    "generators",
    "helmChartInflationGenerator",
    "helmCharts",
    "helmGlobals",
    "imageTags",
    "images",
    "labels",
    "namePrefix",
    "nameSuffix",
    "namespace",
    "openapi",
    "patches",
    "patchesJson6902",
    "patchesStrategicMerge",
    "replacements",
    "replicas",
    "resources",
    "secretGenerator",
    "sortOptions",
    "transformers",
    "validators",
    "vars",
];

/// The kustomization file in `dir` and its content, if there is one.
pub fn find_kustomization(tree: &dyn Tree, dir: &TreePath) -> Result<Option<(TreePath, Node)>, Error> {
    let Some(path) = find_file(tree, dir)? else { return Ok(None) };
    let kustomization = parse(&File::read(tree, &path)?)?;
    Ok(Some((path, kustomization)))
}

pub(super) fn find_file(tree: &dyn Tree, dir: &TreePath) -> Result<Option<TreePath>, Error> {
    let mut found = None;
    for name in FILE_NAMES {
        let path = dir.join(name)?;
        if tree.kind(&path)? == Some(EntryKind::File) && found.replace(path).is_some() {
            return Err(ErrorKind::SeveralKustomizations(tree.label(dir)).into());
        }
    }
    Ok(found)
}

/// The error for a folder in which [`find_file`] found none.
pub(super) fn absent(tree: &dyn Tree, dir: &TreePath) -> Error {
    let entries = match tree.list(dir) {
        Ok(entries) => entries,
        Err(error) => return error.into(),
    };
    let files = || entries.iter().filter(|entry| entry.kind == EntryKind::File).map(|entry| entry.name.as_str());
    let nearest = FILE_NAMES.iter().find_map(|name| foresail_compat::nearest(name, files())).map(str::to_owned);
    ErrorKind::NoKustomization { folder: tree.label(dir), nearest }.into()
}

/// Unlike resources, a kustomization is YAML 1.1.
pub(super) fn parse(file: &File) -> Result<Node, Error> {
    file.parse(helm::parse_keeping_integers)
}

pub(super) fn is_component(kustomization: Setting) -> bool {
    kustomization.get("kind").node.as_str() == Some("Component")
}

pub(super) fn check(kustomization: Setting) -> Result<(), Error> {
    kustomization.with_fields(&FIELDS)?.get("metadata").with_fields(&["name", "namespace", "labels", "annotations"])?;
    let kind = kustomization.get("kind");
    let version = kustomization.get("apiVersion");
    let expected = match kind.text()?.as_str() {
        "" | "Kustomization" => "kustomize.config.k8s.io/v1beta1",
        "Component" => "kustomize.config.k8s.io/v1alpha1",
        _ => return Err(kind.invalid("`kind` must be `Kustomization` or `Component`")),
    };
    if !["", expected].contains(&version.text()?.as_str()) {
        return Err(version.invalid(format!("`apiVersion` must be `{expected}`")));
    }
    let says_something =
        |&field: &&str| kustomization.get(field).is_set() && kustomization.get(field).node.as_str() != Some("");
    if !FIELDS.iter().filter(|&&field| field != "apiVersion" && field != "kind").any(says_something) {
        return Err(kustomization.invalid("the kustomization is empty; write `resources: []` if that is meant"));
    }
    for field in ["helmCharts", "helmChartInflationGenerator"] {
        if !kustomization.get(field).items()?.is_empty() {
            return Err(Error::from(ErrorKind::Plugin(format!("`{field}`"))).at(kustomization.get(field).node));
        }
    }
    Ok(())
}
