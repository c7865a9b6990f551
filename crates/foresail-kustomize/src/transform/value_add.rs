//! `ValueAddTransformer`: one value, by default the folder's name, set in fields or inserted into paths.

use foresail_yaml::{Node, helm, kustomize};

use super::names::Namespace;
use super::set_scalar;
use crate::build::Folder;
use crate::config::{FieldSpecs, split_escaped};
use crate::error::{At, Result};
use crate::replacement::path::FieldPath;
use crate::resources::Resources;
use crate::scalar::text_of;
use crate::selector::Selector;
use crate::setting::Setting;

pub(crate) fn apply(config: Setting, folder: &Folder, resources: &mut Resources) -> Result<()> {
    let written = config.get("value").text()?;
    let value = if written.trim().is_empty() { folder.dir.name() } else { written.trim() };
    let path = config.get("targetFilePath");
    let file = if path.is_set() { folder.read(path)?.parse(helm::parse_keeping_integers)? } else { Node::null() };
    let targets = [config.get("targets").items()?, Setting::lenient(&file).get("targets").items()?].concat();
    if targets.is_empty() {
        return Err(config.invalid("`targets` is missing"));
    }
    targets.into_iter().try_for_each(|target| add(value, target, resources).at(target.node))
}

fn add(value: &str, target: Setting, resources: &mut Resources) -> Result<()> {
    let path = target.required("fieldPath")?;
    let position = usize::try_from(target.get("filePathPosition").integer()?);
    let position = position.map_err(|_| target.invalid("`filePathPosition` can't be negative"))?;
    let budget = resources.budget;
    for slot in Selector::read(target.get("selector"))?.patch_targets(resources) {
        resources.edit(slot, |resource| {
            if path == "metadata/namespace" {
                return Namespace::new(value.into()).apply_to(resource, &FieldSpecs::default(), budget);
            }
            let steps = FieldPath::from_parts(&path, split_escaped(&path, '/'));
            steps.write(&mut resource.node, Some(&Node::null()), &mut |field| {
                let text = position.checked_sub(1).map_or(value.into(), |index| insert_part(field, index, value));
                budget.write_bytes(text.len())?;
                set_scalar(field, kustomize::plain_scalar(&text).with_origin(target.node.origin.clone()), &path)
            })
        })?;
    }
    Ok(())
}

fn insert_part(field: &Node, index: usize, part: &str) -> String {
    let path = if field.is_null() { "".into() } else { text_of(field) };
    let mut parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    parts.insert(index.min(parts.len()), part);
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}
