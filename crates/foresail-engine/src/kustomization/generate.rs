//! The kustomization that Flux builds: the folder's own or a generated one, with the spec's edits.

use std::collections::BTreeSet;

use foresail_flux::{FluxFeatures, Kustomization};
use foresail_kube::field::text;
use foresail_tree::{EntryKind, Tree, TreePath};
use foresail_yaml::{Node, Origin, kustomize};

use crate::scope::Scope;
use crate::source::{self, Resolver};
use crate::stop::{Step, Stop};
use crate::{Code, Diagnostic};

/// What to make of files when a folder has no kustomization to list them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Unlisted {
    /// As Flux: every YAML file must be Kubernetes objects.
    AllResources,
    /// For a whole repository that no Kustomization describes: pass over charts, other YAML, and bases of overlays.
    PickResources,
}

pub(super) fn failure(error: foresail_kustomize::Error) -> Stop {
    let code = Code::KustomizeFailed.or_limit(error.is_limit());
    let failure = Diagnostic::error(code, error.to_string()).at_origin(error.origin());
    match error.kind() {
        foresail_kustomize::ErrorKind::File(cause) => failure.caused_by(cause).into(),
        _ => failure.into(),
    }
}

pub(super) fn kustomization(tree: &dyn Tree, folder: &TreePath, unlisted: Unlisted) -> Step<Node> {
    let Some((_, mut own)) = foresail_kustomize::find_kustomization(tree, folder).map_err(failure)? else {
        let mut paths = Vec::new();
        scan(tree, folder, unlisted, &mut paths, &mut Vec::new())?;
        if unlisted == Unlisted::PickResources {
            drop_bases(tree, &mut paths);
        }
        let listed = |path: &TreePath| {
            let relative = format!("./{}", path.strip_prefix(folder).unwrap_or_default());
            Node::from(relative).with_origin(Some(Origin::start_of(tree.label(path))))
        };
        let mut generated = Node::null();
        *generated.entry("resources") = paths.iter().map(listed).collect();
        return Ok(generated);
    };
    // Flux's way to keep kustomize from refusing a file that it takes for empty.
    if own["resources"].items().is_empty() {
        *own.entry("resources") = Vec::new().into();
        *own.entry("buildMetadata") = vec![Node::from("originAnnotations")].into();
    }
    Ok(own)
}

/// A warning for each file that [`Unlisted::PickResources`] leaves out of the build of `root`, and that may be a
/// broken object.
pub(crate) fn passed_over(scope: Scope, root: &Node) -> Step<Vec<Diagnostic>> {
    let source = Resolver::new(scope, &mut Vec::new()).files(Kustomization(root).source_ref())?;
    let tree = source::open(scope, &source)?;
    let folder = TreePath::new(Kustomization(root).path())?;
    let mut doubtful = Vec::new();
    if foresail_kustomize::find_kustomization(&*tree, &folder).map_err(failure)?.is_none() {
        scan(&*tree, &folder, Unlisted::PickResources, &mut Vec::new(), &mut doubtful)?;
    }
    let warning = |file: &TreePath| {
        let start = Origin::start_of(tree.label(file));
        let message = format!("`{}` is passed over, since it can't be read as Kubernetes objects", start.file.name());
        let warning = Diagnostic::warning(Code::KustomizeFailed, message).at_origin(Some(start));
        warning.with_hint("mend it, or list it in .sourceignore").sensitive(true)
    };
    Ok(doubtful.iter().map(warning).collect())
}

/// Flux edits the file itself, with no overlay: its patches run before this level's namespace and prefix.
pub(super) fn edit(
    kustomization: &mut Node,
    spec: Kustomization,
    tree: &dyn Tree,
    folder: &TreePath,
    features: FluxFeatures,
) {
    for (field, value) in spec.overrides() {
        *kustomization.entry(field) = value.clone();
    }
    let exists = |component: &&Node| {
        let path = component.as_str().and_then(|path| folder.join(path).ok());
        !spec.ignore_missing_components() || path.is_some_and(|path| matches!(tree.kind(&path), Ok(Some(_))))
    };
    append(kustomization, "patches", spec.patches().iter());
    append(kustomization, "components", spec.components().iter().filter(exists));
    let lacks = |option: &&Node| !kustomization["buildMetadata"].items().contains(option);
    let options: Vec<&Node> = spec.build_metadata().iter().filter(lacks).collect();
    append(kustomization, "buildMetadata", options.into_iter());
    for image in spec.images() {
        let images = kustomization.get_mut("images").and_then(Node::as_list_mut);
        match images.and_then(|images| images.make_mut().iter_mut().find(|own| own["name"] == image["name"])) {
            Some(own) if features.merges_images => merge_image(own, image),
            Some(own) => *own = image.clone(),
            None => append(kustomization, "images", std::iter::once(image)),
        }
    }
}

/// A tag and a digest count as one field.
fn merge_image(own: &mut Node, image: &Node) {
    if text(&image["newTag"]).or(text(&image["digest"])).is_some() {
        own.make_map().retain(|field, _| field != "newTag" && field != "digest");
    }
    for (field, value) in image.entries().filter(|(_, value)| text(value).is_some()) {
        own.make_map().insert(field.clone(), value.clone());
    }
}

fn append<'a>(kustomization: &mut Node, field: &str, more: impl Iterator<Item = &'a Node>) {
    let mut more = more.cloned().peekable();
    if more.peek().is_some() {
        let all = kustomization[field].items().iter().cloned().chain(more).collect();
        *kustomization.entry(field) = all;
    }
}

/// What a YAML file is to a build.
enum Content {
    Resources,
    /// Not objects, but it may be meant to be.
    Doubtful,
    Other,
}

fn scan(
    tree: &dyn Tree,
    folder: &TreePath,
    unlisted: Unlisted,
    paths: &mut Vec<TreePath>,
    doubtful: &mut Vec<TreePath>,
) -> Step<()> {
    for entry in tree.list(folder)?.iter() {
        let path = folder.join(&entry.name)?;
        if entry.kind == EntryKind::Folder {
            let holds = |name: &str| path.join(name).is_ok_and(|file| tree.kind(&file) == Ok(Some(EntryKind::File)));
            if foresail_kustomize::FILE_NAMES.into_iter().any(holds) {
                paths.push(path);
            } else if unlisted == Unlisted::AllResources || !holds("Chart.yaml") {
                scan(tree, &path, unlisted, paths, doubtful)?;
            }
        } else if is_yaml(&entry.name) {
            match content(tree, &path, unlisted)? {
                Content::Resources => paths.push(path),
                Content::Doubtful => doubtful.push(path),
                Content::Other => {}
            }
        }
    }
    Ok(())
}

pub(crate) fn is_yaml(name: &str) -> bool {
    name.ends_with(".yaml") || name.ends_with(".yml")
}

fn content(tree: &dyn Tree, file: &TreePath, unlisted: Unlisted) -> Step<Content> {
    let bytes = tree.read(file)?;
    let start = Origin::start_of(tree.label(file));
    let decoded = foresail_yaml::decode(&bytes, Some(&start));
    let text = decoded.as_deref().unwrap_or_default();
    let has_field = |field: &str| text.lines().any(|line| line.starts_with(field));
    // What looks like an object is left to kustomize, which reads it anyway and explains any fault.
    if has_field("apiVersion:") && has_field("kind:") && (has_field("metadata:") || has_field("items:")) {
        return Ok(Content::Resources);
    }
    let documents = decoded.clone().and_then(|text| kustomize::parse_all(&text, Some(&start)));
    let is_object = |document: &&Node| {
        document.get("kind").is_some() && document.get("metadata").or(document.get("items")).is_some()
    };
    match (documents.as_deref().map(|documents| documents.iter().find(|document| !is_object(document))), unlisted) {
        (Ok(None), _) | (Err(_), Unlisted::AllResources) => Ok(Content::Resources),
        (Ok(_), Unlisted::PickResources) if !text.contains("apiVersion") && !text.contains("fluxcd.io/v") => {
            Ok(Content::Other)
        }
        (_, Unlisted::PickResources) => Ok(Content::Doubtful),
        (Ok(Some(stray)), Unlisted::AllResources) => {
            let message =
                format!("`{}` is not Kubernetes objects, and Flux builds every YAML file here", start.file.name());
            let hint = "list the resources in a kustomization.yaml, or the file in .sourceignore";
            Err(Diagnostic::error(Code::KustomizeFailed, message).at(stray).with_hint(hint).sensitive(true).into())
        }
    }
}

/// The files and folders that the kustomization of `folder` builds on.
pub(crate) fn listed(folder: &TreePath, kustomization: &Node) -> impl Iterator<Item = TreePath> {
    let items = ["resources", "bases", "components"].into_iter().flat_map(|field| kustomization[field].items());
    items.filter_map(|item| folder.join(item.as_str()?).ok())
}

/// Drops components, and what another kustomization already builds on.
fn drop_bases(tree: &dyn Tree, paths: &mut Vec<TreePath>) {
    let mut used = BTreeSet::new();
    for folder in paths.iter() {
        let Ok(Some((_, own))) = foresail_kustomize::find_kustomization(tree, folder) else { continue };
        used.extend(listed(folder, &own));
        if own["kind"].as_str() == Some("Component") {
            used.insert(folder.clone());
        }
    }
    paths.retain(|path| !used.contains(path));
}
