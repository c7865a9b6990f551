//! `vars`: `$(NAME)` in a few fields stands for a field of another resource.

use std::collections::{BTreeMap, HashMap};

use foresail_yaml::{MASK, Node, Text, Value, float};

use crate::build::Folder;
use crate::config::{FieldSpecs, Missing};
use crate::error::{At, ErrorKind, Result, invalid, mismatch};
use crate::gvk::Gvk;
use crate::id::Id;
use crate::limits::{self, Budget};
use crate::replacement::path::FieldPath;
use crate::resources::{Resources, at_most_one};
use crate::scalar::{is_scalar, is_text, replace, text_of, with_text};
use crate::setting::Setting;

struct Variable {
    source: Id,
    path: Text,
    declaration: Node,
    mask_secrets: Option<fn(&mut Node)>,
}

/// The variables declared so far. Their values are read only when all else is done.
#[derive(Default)]
pub(crate) struct Variables(BTreeMap<Text, Variable>);

const PURPOSE: &str = "a variable";

impl Variables {
    pub(crate) fn declare(&mut self, entry: Setting, folder: &Folder, resources: &mut Resources) -> Result<()> {
        let name = entry.with_fields(&["name", "objref", "fieldref"])?.get("name").text()?;
        let object =
            entry.get("objref").with_fields(&["apiVersion", "group", "version", "kind", "name", "namespace"])?;
        let mut gvk = Gvk::read(object)?;
        if object.get("apiVersion").is_set() {
            let named = Gvk::new(&object.get("apiVersion").text()?, &gvk.kind);
            gvk = Gvk { group: if named.group.is_empty() { gvk.group } else { named.group }, ..named };
        }
        let source = Id {
            gvk,
            name: object.get("name").text()?,
            namespace: object.get("namespace").text()?,
            is_cluster_scoped: false,
        };
        let is_source =
            |id: &Id| id.name == source.name && id.gvk == source.gvk && (source.namespace.is_empty() || *id == source);
        let matches = resources.named(&source.name, "").filter(|(_, resource)| resource.ids().any(is_source));
        if let Some((slot, _)) = at_most_one(PURPOSE, matches)? {
            resources.edit(slot, |resource| {
                resource.variables.push(name.clone());
                Ok(())
            })?;
        }
        let path = entry.get("fieldref").with_fields(&["fieldPath"])?.get("fieldPath").text()?;
        self.insert(
            name,
            Variable { source, path, declaration: entry.node.clone(), mask_secrets: folder.mask_secrets() },
        )
    }

    fn insert(&mut self, name: Text, variable: Variable) -> Result<()> {
        if self.0.contains_key(&name) {
            return Err(invalid(format!("the variable `{name}` is declared twice")).at(&variable.declaration));
        }
        self.0.insert(name, variable);
        Ok(())
    }

    pub(crate) fn merge(&mut self, other: Self) -> Result<()> {
        other.0.into_iter().try_for_each(|(name, variable)| self.insert(name, variable))
    }

    pub(crate) fn apply(&self, specs: &FieldSpecs, resources: &mut Resources) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let values = self.values(resources)?;
        let budget = resources.budget;
        resources.edit_all(|resource| {
            specs.0.iter().try_for_each(|spec| {
                resource.visit(spec, Missing::Skip, &mut |field| match &mut field.value {
                    Value::Map(map) => map.iter_mut().try_for_each(|(_, value)| expand(value, &values, budget)),
                    Value::List(items) => items.make_mut().iter_mut().try_for_each(|item| match item.as_str() {
                        Some(_) => expand(item, &values, budget),
                        None => Err(mismatch(spec.path.as_str(), "text", item).at(item)),
                    }),
                    _ => expand(field, &values, budget),
                })
            })
        })
    }

    /// The variables that hold a scalar; the others are left as typed.
    fn values(&self, resources: &Resources) -> Result<HashMap<&str, Node>> {
        let sources: HashMap<_, _> = resources
            .iter()
            .flat_map(|(_, resource)| resource.variables.iter().map(move |name| (name, resource)))
            .collect();
        let mut values = HashMap::new();
        for (name, Variable { source, path, declaration, mask_secrets }) in &self.0 {
            let resource = sources.get(name).ok_or_else(|| resources.no_match(PURPOSE, source)).at(declaration)?;
            let value = FieldPath::with_indexes(path)
                .read(&resource.as_source(*mask_secrets))
                .ok_or(ErrorKind::NoSuchPath(path.to_string()))
                .at(declaration)?;
            if is_scalar(&value) {
                let is_typed = matches!(value.value, Value::Bool(_) | Value::Int(_) | Value::Float(_));
                values.insert(name.as_str(), if is_typed { value } else { with_text(&value, text_of(&value)) });
            }
        }
        Ok(values)
    }
}

fn expand(field: &mut Node, values: &HashMap<&str, Node>, budget: &Budget) -> Result<()> {
    let Some(mut rest) = field.as_str().filter(|text| is_text(field) && text.contains('$')) else { return Ok(()) };
    if let Some(value) = rest.strip_prefix("$(").and_then(|rest| values.get(rest.strip_suffix(')')?)) {
        replace(field, value.clone());
        return budget.write_bytes(value.text_len());
    }
    let mut text = String::new();
    let mut is_secret = false;
    while let Some((before, after)) = rest.split_once('$') {
        text.push_str(before);
        let named = after.strip_prefix('(').and_then(|inside| inside.split_once(')'));
        rest = named.map_or(after.strip_prefix('$').unwrap_or(after), |(_, rest)| rest);
        match named.map(|(name, _)| (name, values.get(name))) {
            Some((_, Some(value))) => {
                is_secret |= value.mask().is_some();
                text.push_str(&if let Value::Float(number) = value.value {
                    float::to_go(number).into()
                } else {
                    text_of(value)
                });
            }
            Some((name, None)) => text.extend(["$(", name, ")"]),
            None => text.push('$'),
        }
        limits::check_bytes(text.len())?;
    }
    budget.write_bytes(text.len())?;
    *field = with_text(field, text + rest);
    if is_secret {
        field.set_mask(MASK);
    }
    Ok(())
}
