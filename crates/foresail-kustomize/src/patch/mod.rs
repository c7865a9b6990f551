//! Patches: reading them, finding their targets, and keeping a resource's identity through them.

mod json;
mod keyed_list;
mod merge;

use foresail_yaml::{MASK, Node, Origin, Value};

use self::json::JsonPatch;
use self::merge::{Field, Merger};
use crate::build::{File, Folder};
use crate::error::{At, Result, invalid};
use crate::id::Id;
use crate::resource::{History, Resource, is_internal_annotation, parse_objects, tidy_metadata};
use crate::resources::{Resources, Slot, at_most_one};
use crate::schema::Schemas;
use crate::selector::Selector;
use crate::setting::Setting;

pub(crate) const FIELDS: [&str; 4] = ["path", "patch", "target", "options"];

/// A patch before it is known which kind it is.
struct Source {
    text: String,
    start: Option<Origin>,
    is_secret: bool,
}

impl Source {
    fn from_file(file: &File) -> Result<Self> {
        Ok(Self { text: file.text()?.into(), start: Some(file.start.clone()), is_secret: file.was_encrypted })
    }

    fn inline(setting: Setting) -> Result<Self> {
        Ok(Self {
            text: setting.text()?.into(),
            start: setting.node.embedded_origin(),
            is_secret: setting.node.mask().is_some(),
        })
    }

    /// The patch in the file `path` of `entry`, or in its field `inline`.
    fn of(entry: Setting, inline: &str, folder: &Folder) -> Result<Self> {
        let source = Self::inline(entry.get(inline))?;
        match (entry.get("path").text()?.is_empty(), source.text.trim().is_empty()) {
            (true, false) => Ok(source),
            (false, true) => Self::from_file(&folder.read_secret(entry.get("path"))?),
            _ => Err(entry.invalid(format!("a patch needs exactly one of `path` and `{inline}`"))),
        }
    }

    fn trimmed(self) -> Self {
        let lead = &self.text[..self.text.len() - self.text.trim_start().len()];
        let start = self.start.map(|start| start.offset(lead.matches('\n').count(), 0));
        Self { text: self.text.trim().into(), start, ..self }
    }

    /// Whether it reads like a list of operations.
    fn is_list(&self) -> bool {
        let is_content = |line: &&str| !line.is_empty() && !line.starts_with(['#', '%']) && !line.starts_with("---");
        let first = self.text.lines().map(str::trim).find(is_content);
        first.is_some_and(|line| line.starts_with(['[', '-']))
    }

    fn merge_patches(&self) -> Result<Vec<Node>> {
        let mut patches = parse_objects(&self.text, self.start.as_ref())?;
        for patch in patches.iter_mut().filter(|_| self.is_secret) {
            let payload = patch
                .make_map()
                .iter_mut()
                .filter(|(key, _)| !matches!(key.as_str(), "apiVersion" | "kind" | "metadata"));
            payload.for_each(|(_, value)| mask_scalars(value));
        }
        Ok(patches)
    }
}

fn mask_scalars(node: &mut Node) {
    match &mut node.value {
        Value::List(items) => items.make_mut().iter_mut().for_each(mask_scalars),
        Value::Map(map) => map.iter_mut().for_each(|(_, value)| mask_scalars(value)),
        _ => node.set_mask(MASK),
    }
}

/// What a merge patch may change of a resource's identity.
#[derive(Clone, Copy, Default)]
struct Allowed {
    name: bool,
    kind: bool,
}

/// Applies an item of `patches`.
pub(crate) fn apply(entry: Setting, folder: &Folder, resources: &mut Resources) -> Result<()> {
    let options = entry.with_fields(&FIELDS)?.get("options").with_fields(&["allowNameChange", "allowKindChange"])?;
    let allowed =
        Allowed { name: options.get("allowNameChange").flag()?, kind: options.get("allowKindChange").flag()? };
    let source = Source::of(entry, "patch", folder)?;
    let source = if entry.get("path").text()?.is_empty() { source.trimmed() } else { source };
    let target = entry.get("target");
    let targets =
        target.is_set().then(|| Selector::read(target)).transpose()?.map(|selector| selector.patch_targets(resources));
    if targets.as_ref().is_some_and(Vec::is_empty) {
        folder.note_unmatched(target.node);
    }
    let budget = resources.budget;
    if source.is_list() {
        let patch = JsonPatch::parse(&source)?;
        if patch.is_empty() {
            return Ok(());
        }
        let targets = targets.ok_or_else(|| invalid("a JSON patch needs a `target`"))?;
        return targets.into_iter().try_for_each(|slot| {
            resources.edit(slot, |resource| {
                resource.remember_id();
                patch.apply(resource, budget)
            })
        });
    }
    let mut patches = source.merge_patches()?;
    for _ in 0..targets.as_ref().map_or(1, Vec::len) {
        patches.iter().try_for_each(|patch| budget.write(patch))?;
    }
    if allowed.name || allowed.kind {
        // kustomize notes these options in the patch's annotations, which makes text of the others.
        patches.iter_mut().for_each(|patch| tidy_metadata(patch, "annotations", |_| false));
    }
    match (&patches[..], targets) {
        ([], _) => Ok(()),
        ([patch], Some(targets)) => merge_into_each(patch, &targets, allowed, resources),
        (_, Some(_)) => Err(invalid("a patch with a `target` can hold only one document; give each its own entry")),
        (patches, None) => patches.iter().try_for_each(|patch| {
            let schemas = resources.schemas;
            resources.edit(own_target(patch, resources)?, |resource| merge(patch, resource, allowed, schemas)).at(patch)
        }),
    }
}

/// Applies an item of `patchesJson6902`, whose text is in the field `inline`.
pub(crate) fn apply_json(entry: Setting, inline: &str, folder: &Folder, resources: &mut Resources) -> Result<()> {
    entry.get("target").required("name").at(entry.node)?;
    let patch = JsonPatch::parse(&Source::of(entry, inline, folder)?)?;
    if patch.is_empty() {
        return Err(invalid("the patch is empty; remove its entry"));
    }
    let targets = Selector::read(entry.get("target"))?.patch_targets(resources);
    if targets.is_empty() {
        folder.note_unmatched(entry.get("target").node);
    }
    let budget = resources.budget;
    targets.into_iter().try_for_each(|slot| resources.edit(slot, |resource| patch.apply(resource, budget)))
}

/// Applies `patchesStrategicMerge`, where each item is a patch or the path of a file.
pub(crate) fn apply_merges(items: &[Setting], folder: &Folder, resources: &mut Resources) -> Result<()> {
    let mut patches = Vec::new();
    for &item in items {
        patches.extend(match Source::inline(item)?.merge_patches() {
            Ok(inline) => inline,
            Err(error) if item.text()?.contains('\n') => return Err(error.at(item.node)),
            Err(_) => Source::from_file(&folder.read_secret(item)?)?.merge_patches()?,
        });
    }
    patches.iter().try_for_each(|patch| resources.budget.write(patch))?;
    if patches.is_empty() {
        return Err(invalid("the patches are empty; remove their entries"));
    }
    patches
        .iter()
        .try_for_each(|patch| merge_into_each(patch, &[own_target(patch, resources)?], Allowed::default(), resources))
}

/// The resource that a patch names itself.
fn own_target(patch: &Node, resources: &Resources) -> Result<Slot> {
    const PURPOSE: &str = "a patch without a `target`";
    let id = Id::of(patch, resources.schemas);
    let found = at_most_one(PURPOSE, resources.known_as(&id)).at(patch)?;
    found.map(|(slot, _)| slot).ok_or_else(|| resources.no_match(PURPOSE, &id).at(patch))
}

fn merge_into_each(patch: &Node, targets: &[Slot], allowed: Allowed, resources: &mut Resources) -> Result<()> {
    // On this route kustomize makes text of the patch's labels and annotations, so a null there deletes nothing.
    let mut patch = patch.clone();
    tidy_metadata(&mut patch, "labels", |_| false);
    tidy_metadata(&mut patch, "annotations", is_internal_annotation);
    let schemas = resources.schemas;
    for &slot in targets {
        resources
            .edit(slot, |resource| {
                let mut patch = patch.clone();
                match resource.node.get("apiVersion") {
                    Some(version) => patch.make_map().insert("apiVersion", version.clone()),
                    None => patch.make_map().remove("apiVersion"),
                };
                merge(&patch, resource, allowed, schemas)
            })
            .at(&patch)?;
    }
    targets.iter().try_for_each(|&slot| resources.check_unique(slot))
}

fn merge(patch: &Node, resource: &mut Resource, allowed: Allowed, schemas: &Schemas) -> Result<()> {
    /// Stands for the annotations in which kustomize keeps a resource's history, which a patch can wipe out.
    const HISTORY: &str = "internal.config.kubernetes.io/previousNames";
    if allowed.name || allowed.kind {
        resource.remember_id();
    }
    let has_history = !resource.history.is_empty();
    if has_history {
        resource.annotations_mut().insert(HISTORY, "");
    }
    let kept = |node: &Node, key| node.get(key).filter(|node| !node.is_null()).cloned();
    let kind = kept(&resource.node, "kind");
    let name = kept(&resource.node["metadata"], "name");
    let namespace = kept(&resource.node["metadata"], "namespace").filter(|_| !resource.id.namespace.is_empty());
    let merger = Merger { schemas, was_json: resource.was_json };
    resource.node =
        merger.merge(Some(std::mem::take(&mut resource.node)), Some(patch), Field::default())?.unwrap_or_default();
    if resource.node.is_null() {
        return Ok(());
    }
    if !allowed.kind {
        restore(&mut resource.node, "kind", kind);
    }
    if !allowed.name {
        restore(resource.node.entry("metadata"), "name", name);
    }
    restore(resource.node.entry("metadata"), "namespace", namespace);
    if has_history && resource.annotations_mut().remove(HISTORY).is_none() {
        resource.history = History::default();
    }
    Ok(())
}

fn restore(parent: &mut Node, key: &str, value: Option<Node>) {
    match value {
        Some(value) => parent.make_map().insert(key, value),
        None => parent.make_map().remove(key),
    };
}
