//! The entry points, and what happens once at the top of a build.

mod folder;
mod kustomization;
mod level;
mod plugins;
mod provenance;
mod steps;

use foresail_tree::{MemoryTree, Tree, TreePath};
use foresail_yaml::{Map, Node, helm};

use self::folder::Build;
pub(crate) use self::folder::{File, Folder};
pub use self::kustomization::{FILE_NAMES, find_kustomization};
use self::level::Level;
pub(crate) use self::provenance::ORIGIN_ANNOTATION;
use self::provenance::TRANSFORMATIONS_ANNOTATION;
use crate::config::{FieldSpecs, Purpose};
use crate::error::{Error, invalid};
use crate::limits::Budget;
use crate::resource::{check_object, is_internal_annotation, objects, tidy_metadata};
use crate::resources::Resources;
use crate::scalar::reads_as_text;
use crate::schema::Schemas;
use crate::setting::Setting;
use crate::transform::{add_pairs, hash, references, sort};
use crate::{Options, Order};

/// The resources of the kustomization in `dir`, as `kustomize build --load-restrictor LoadRestrictionsNone` gives them.
pub fn build(tree: &dyn Tree, dir: &TreePath, options: &Options) -> Result<Vec<Node>, Error> {
    let (path, kustomization) = find_kustomization(tree, dir)?.ok_or_else(|| kustomization::absent(tree, dir))?;
    run(tree, dir, path.name(), Setting::strict(&kustomization), Vec::new(), options)
}

/// As [`build`], as if `dir` held `kustomization`.
///
/// It is read as one that a Go program has decoded and written again: unknown fields at any depth are ignored, and a
/// number or a boolean may stand for text. The kustomizations that it includes are read strictly.
pub fn build_with(tree: &dyn Tree, dir: &TreePath, kustomization: Node, options: &Options) -> Result<Vec<Node>, Error> {
    let path = kustomization::find_file(tree, dir)?;
    run(
        tree,
        dir,
        path.as_ref().map_or(FILE_NAMES[0], TreePath::name),
        Setting::lenient(&kustomization),
        Vec::new(),
        options,
    )
}

/// As [`build_with`] on resources in memory, in their order. The kustomization can name no files.
pub fn transform(resources: Vec<Node>, kustomization: &Node) -> Result<Vec<Node>, Error> {
    let mut kustomization = kustomization.clone();
    // It counts as listing its resources, and so is never empty.
    *kustomization.entry("resources") = Vec::new().into();
    let options = Options { order: Order::Input, ..Options::default() };
    run(&MemoryTree::default(), &TreePath::root(), FILE_NAMES[0], Setting::lenient(&kustomization), resources, &options)
}

/// What is left of `documents` after kustomize has read and written them: empty ones are dropped, lists expanded and
/// annotations made text. One without a kind or a name is refused, and so are two with one id.
///
/// Unlike a build, it keeps resources that are marked as local configuration.
pub fn normalize(documents: Vec<Node>) -> Result<Vec<Node>, Error> {
    let schemas = Schemas::default();
    let budget = Budget::default();
    let mut resources = Resources::new(&schemas, &budget);
    resources.push_nodes(objects(documents)?)?;
    let tidy = |mut node| {
        tidy_metadata(&mut node, "annotations", is_internal_annotation);
        node
    };
    Ok(resources.into_vec().into_iter().map(|resource| tidy(resource.node)).collect())
}

/// The resources as `kustomize build` prints them.
pub fn to_yaml(resources: &[Node]) -> String {
    let mut text = String::new();
    for resource in resources {
        if !text.is_empty() {
            text.push_str("---\n");
        }
        helm::write_yaml(resource, &mut text);
    }
    text
}

fn run(
    tree: &dyn Tree,
    dir: &TreePath,
    file_name: &str,
    root: Setting,
    given: Vec<Node>,
    options: &Options,
) -> Result<Vec<Node>, Error> {
    let metadata = root.get("buildMetadata").texts()?;
    let wants = |option: &str| metadata.iter().any(|wanted| wanted == option);
    let build = Build::new(*options, !metadata.is_empty());
    let mut level = Level::new(&build.schemas, &build.budget);
    level.resources.push_nodes(objects(given)?)?;
    level.run(&Folder::root(&build, tree, dir), file_name, root)?;

    let Level { mut resources, config, variables } = level;
    hash::apply(&mut resources)?;
    references::apply(config.tables(), &mut resources)?;
    variables.apply(config.tables().fields(Purpose::Variables), &mut resources)?;
    if wants("managedByLabel") {
        let label = Map::from_iter([("app.kubernetes.io/managed-by", "kustomize-v5.8.1")]);
        add_pairs(&label, &FieldSpecs::everywhere("metadata/labels"), &mut resources)?;
    }
    let is_unwanted = |key: &str| match key {
        ORIGIN_ANNOTATION => !wants("originAnnotations"),
        TRANSFORMATIONS_ANNOTATION => !wants("transformerAnnotations"),
        _ => is_internal_annotation(key),
    };
    let mut result = Vec::new();
    for mut resource in sort::sorted(resources, root.get("sortOptions"), options.order)? {
        check_object(&resource.node)?;
        if resource.annotation("config.kubernetes.io/local-config").is_none_or(|value| value == "false") {
            tidy_metadata(&mut resource.node, "annotations", is_unwanted);
            check_annotation_keys(&resource.node)?;
            resource.check_generated_keys()?;
            result.push(resource.node);
        }
    }
    Ok(result)
}

/// kustomize writes an annotation's key without its quotes, and then can't read one like `"80"`.
fn check_annotation_keys(resource: &Node) -> Result<(), Error> {
    match resource["metadata"]["annotations"].entries().find(|(key, _)| !reads_as_text(key)) {
        Some((key, value)) => {
            Err(invalid(format!("kustomize can't write the annotation `{key}`; start its name with a word")).at(value))
        }
        None => Ok(()),
    }
}
