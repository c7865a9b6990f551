//! `replacements`: a field of one resource, copied into fields of others.

mod embedded;
pub(crate) mod path;

use foresail_yaml::{MASK, Node, Text, Value, helm, kustomize};

use self::path::FieldPath;
use crate::build::Folder;
use crate::error::{At, ErrorKind, Result, invalid, mismatch};
use crate::gvk::Gvk;
use crate::id::Id;
use crate::limits;
use crate::resource::is_nothing;
use crate::resources::{Resources, at_most_one};
use crate::scalar::{is_scalar, is_text, replace, text_of, with_text};
use crate::selector::Selector;
use crate::setting::Setting;

pub(crate) fn apply_all(list: Setting, folder: &Folder, resources: &mut Resources) -> Result<()> {
    for entry in list.items()? {
        let path = entry.with_fields(&["path", "source", "sourceValue", "targets"])?.get("path");
        if path.text()?.is_empty() {
            apply(entry, folder, resources).at(entry.node)?;
            continue;
        }
        if entry.get("source").is_set() || !entry.get("targets").items()?.is_empty() {
            return Err(entry.invalid("a replacement has either a `path`, or a `source` and `targets`"));
        }
        let file = folder.read(path)?.parse(helm::parse_keeping_integers)?;
        for entry in file.as_list().unwrap_or(std::slice::from_ref(&file)) {
            apply(Setting::lenient(entry), folder, resources).at(entry).at(path.node)?;
        }
    }
    Ok(())
}

struct FieldOptions {
    delimiter: Text,
    index: i64,
    create: bool,
}

impl FieldOptions {
    fn read(setting: Setting) -> Result<Self> {
        setting.with_fields(&["delimiter", "index", "encoding", "create"])?;
        Ok(Self {
            delimiter: setting.get("delimiter").text()?,
            index: setting.get("index").integer()?,
            create: setting.get("create").flag()?,
        })
    }
}

fn apply(replacement: Setting, folder: &Folder, resources: &mut Resources) -> Result<()> {
    let source = replacement.get("source");
    let literal = replacement.get("sourceValue");
    let targets = replacement.get("targets");
    if source.is_set() == literal.is_set() || !targets.is_set() {
        return Err(invalid("a replacement needs `targets`, and one of `source` and `sourceValue`"));
    }
    let value =
        if source.is_set() { read_source(source, folder, resources).at(source.node)? } else { literal.text_node()? };
    targets.items()?.into_iter().try_for_each(|target| write_target(target, &value, resources).at(target.node))
}

fn read_source(source: Setting, folder: &Folder, resources: &Resources) -> Result<Node> {
    const PURPOSE: &str = "a replacement's `source`";
    source.with_fields(&["group", "version", "kind", "name", "namespace", "fieldPath", "options"])?;
    let name = source.get("name").text()?;
    let namespace = source.get("namespace").text()?;
    let wanted = Id { gvk: Gvk::read(source)?, name, namespace, is_cluster_scoped: false };
    let fits = |id: &Id| {
        id.gvk.fits(&wanted.gvk)
            && (wanted.name.is_empty() || id.name == wanted.name)
            && (wanted.namespace.is_empty() || id.scope() == wanted.scope())
    };
    let candidates: Vec<_> =
        if wanted.name.is_empty() { resources.iter().collect() } else { resources.named(&wanted.name, "").collect() };
    let found = at_most_one(PURPOSE, candidates.into_iter().filter(|(_, resource)| resource.ids().any(fits)))?;
    let (_, resource) = found.ok_or_else(|| resources.no_match(PURPOSE, &wanted))?;
    let path = source.get("fieldPath").text()?;
    let resource = resource.as_source(folder.mask_secrets());
    let value = FieldPath::new(&path).read(&resource).filter(|value| !is_nothing(value));
    let value = value.ok_or(ErrorKind::NoSuchPath(path.to_string())).at(source.get("fieldPath").node)?;

    let options = FieldOptions::read(source.get("options"))?;
    if options.delimiter.is_empty() {
        return Ok(value);
    }
    let text = delimited_text(&value, &path)?;
    let part = usize::try_from(options.index).ok().and_then(|index| text.split(options.delimiter.as_str()).nth(index));
    Ok(with_text(
        &value,
        part.ok_or_else(|| invalid(format!("`{path}` has no part with the index {}", options.index)))?,
    ))
}

fn delimited_text(node: &Node, path: &str) -> Result<Text> {
    if is_scalar(node) { Ok(text_of(node)) } else { Err(mismatch(path, "a scalar to cut at the `delimiter`", node)) }
}

fn write_target(target: Setting, value: &Node, resources: &mut Resources) -> Result<()> {
    if !target.with_fields(&["select", "reject", "fieldPaths", "options"])?.get("select").is_set() {
        return Err(invalid("a replacement's target needs a `select`"));
    }
    let rejects = target.get("reject").items()?.into_iter().map(Selector::read).collect::<Result<Vec<_>>>()?;
    let options = FieldOptions::read(target.get("options"))?;
    let mut paths: Vec<_> = target.get("fieldPaths").texts()?.iter().map(|path| FieldPath::new(path)).collect();
    if paths.is_empty() {
        paths.push(FieldPath::new(""));
    }
    let budget = resources.budget;
    for slot in Selector::read(target.get("select"))?.replacement_targets(resources, &rejects) {
        resources.edit(slot, |resource| {
            paths.iter().try_for_each(|path| {
                let create = options.create.then_some(value);
                if !embedded::write(path, &mut resource.node, value, create, budget)? {
                    path.write(&mut resource.node, create, &mut |field| {
                        set(field, value, &options, path)?;
                        budget.write(field)
                    })?;
                }
                limits::check_size(&resource.node)
            })
        })?;
    }
    Ok(())
}

fn set(field: &mut Node, value: &Node, options: &FieldOptions, path: &FieldPath) -> Result<()> {
    if options.delimiter.is_empty() {
        return assign(field, value, path);
    }
    let old = if is_new(field) { Text::new() } else { delimited_text(field, &path.text)? };
    let new = text_of(value);
    let mut parts: Vec<&str> = old.split(options.delimiter.as_str()).collect();
    match usize::try_from(options.index) {
        Err(_) => parts.insert(0, &new),
        Ok(index) if index < parts.len() => parts[index] = &new,
        Ok(_) => parts.push(&new),
    }
    let mut joined = with_text(value, parts.join(&options.delimiter));
    if field.mask().is_some() {
        joined.set_mask(MASK);
    }
    assign(field, &joined, path)
}

/// Whether `create` has just made the field.
fn is_new(field: &Node) -> bool {
    field.is_null() && field.style == foresail_yaml::Style::None
}

/// A scalar gets the value's text, but keeps its own type, which for an annotation is always text.
/// A new one has the type that the text has without quotes.
fn assign(field: &mut Node, value: &Node, path: &FieldPath) -> Result<()> {
    let mut new = value.clone();
    if is_text(field) || (is_scalar(field) && path.text.starts_with("metadata.annotations.")) {
        new = with_text(value, text_of(value));
    } else if is_scalar(field) {
        let read = kustomize::plain_scalar(&text_of(value));
        let is_number = matches!((&field.value, &read.value), (Value::Float(_), Value::Int(_)));
        if !is_new(field) && !is_number && std::mem::discriminant(&field.value) != std::mem::discriminant(&read.value) {
            return Err(mismatch(path.text.as_str(), read.type_name(), field));
        }
        new.forget_spelling();
        if let Some(spelling) = read.spelling() {
            new.set_spelling(spelling);
        }
        new.value = read.value;
        new.style = if is_text(value) && read.style != foresail_yaml::Style::Empty { value.style } else { read.style };
    }
    replace(field, new);
    Ok(())
}
