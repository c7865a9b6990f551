//! The transformers, apart from patches and replacements.

pub(crate) mod hash;
pub(crate) mod images;
pub(crate) mod names;
pub(crate) mod references;
pub(crate) mod shared;
pub(crate) mod sort;
pub(crate) mod value_add;
pub(crate) mod variables;

use foresail_yaml::{Map, Node, Text, Value};

use self::shared::{Place, Shared};
use crate::config::{FieldSpecs, Missing};
use crate::error::{ErrorKind, Result, mismatch};
use crate::limits::Budget;
use crate::resource::Resource;
use crate::resources::Resources;
use crate::scalar::{is_quoted, is_scalar, replace, text_of, with_text};
use crate::setting::Setting;

/// Adds labels or annotations to the maps at `specs`.
pub(crate) fn add_pairs(pairs: &Map, specs: &FieldSpecs, resources: &mut Resources) -> Result<()> {
    if pairs.is_empty() {
        return Ok(());
    }
    let budget = resources.budget;
    resources
        .edit_all(|resource| pairs.iter().try_for_each(|(key, value)| add_pair(key, value, specs, resource, budget)))
}

fn add_pair(key: &Text, value: &Node, specs: &FieldSpecs, resource: &mut Resource, budget: &Budget) -> Result<()> {
    let mut new_in = Vec::new();
    for spec in &specs.0 {
        let mut maps = Vec::new();
        let mut ordinal = 0;
        resource.visit(spec, Missing::Map, &mut |field| {
            match &mut field.value {
                Value::Map(map) => {
                    budget.write_bytes(key.len())?;
                    budget.write(value)?;
                    if !map.contains_key(key) {
                        maps.push(ordinal);
                    }
                    replace(map.entry(key), value.clone());
                }
                Value::Null => {}
                _ => return Err(mismatch(spec.path.as_str(), "a map", field).at(field)),
            }
            ordinal += 1;
            Ok(())
        })?;
        if !maps.is_empty() {
            new_in.push(Place { spec: spec.clone(), maps });
        }
    }
    resource.shared.extend(Shared::new(key, value, new_in));
    Ok(())
}

/// Applies an item of `replicas`.
pub(crate) fn set_replicas(entry: Setting, specs: &FieldSpecs, resources: &mut Resources) -> Result<()> {
    let name = entry.with_fields(&["name", "count"])?.get("name").text()?;
    let count = Node::from(entry.get("count").integer()?).with_origin(entry.get("count").node.origin.clone());
    let mut found = false;
    for spec in &specs.0 {
        let named = resources
            .named(&name, "")
            .filter(|(_, resource)| resource.ids().any(|id| id.name == name && id.gvk.fits(&spec.gvk)));
        for slot in named.map(|(slot, _)| slot).collect::<Vec<_>>() {
            found = true;
            resources.edit(slot, |resource| {
                resource.visit(spec, Missing::Scalar, &mut |field| {
                    let count = if is_quoted(field) { with_text(&count, text_of(&count)) } else { count.clone() };
                    set_scalar(field, count, &spec.path)
                })
            })?;
        }
    }
    let missing =
        || ErrorKind::NoMatch { purpose: "`replicas`", resource: format!("a workload named {name}"), nearest: None };
    if found { Ok(()) } else { Err(missing().into()) }
}

fn require_scalar(field: &Node, path: &str) -> Result<()> {
    if is_scalar(field) { Ok(()) } else { Err(mismatch(path, "a scalar", field).at(field)) }
}

fn set_scalar(field: &mut Node, value: Node, path: &str) -> Result<()> {
    require_scalar(field, path).map(|()| replace(field, value))
}
