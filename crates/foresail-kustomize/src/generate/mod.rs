//! ConfigMaps and Secrets from literals and files.

mod env_file;

use std::collections::BTreeMap;

use base64::Engine;
use foresail_tree::Bytes;
use foresail_yaml::{MASK, Map, Node, Origin, Style, Text};

use crate::build::{File, Folder, ORIGIN_ANNOTATION};
use crate::error::{At, ErrorKind, Result, invalid};
use crate::resource::Resource;
use crate::resources::{Resources, at_most_one};
use crate::scalar::{as_texts, replace};
use crate::setting::Setting;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    ConfigMap,
    Secret,
}

/// A value of the data, and a node that holds where it came from.
struct Datum {
    bytes: Bytes,
    source: Node,
}

/// An item of `configMapGenerator` or `secretGenerator`, or a file that configures one.
pub(crate) struct Generator<'a> {
    pub(crate) kind: Kind,
    pub(crate) entry: Setting<'a>,
    /// The kustomization's `generatorOptions`.
    pub(crate) shared_options: Setting<'a>,
}

impl Generator<'_> {
    /// Makes the resource, and adds it or merges it into an earlier one. `label` is its origin annotation.
    pub(crate) fn run(&self, folder: &Folder, label: Option<String>, resources: &mut Resources) -> Result<()> {
        const FIELDS: [&str; 9] =
            ["name", "namespace", "behavior", "literals", "files", "envs", "env", "options", "type"];
        self.entry.with_fields(&FIELDS[..FIELDS.len() - usize::from(self.kind == Kind::ConfigMap)])?;
        let mut resource = Resource::new(self.object(folder)?, resources.schemas);
        resources.budget.write(&resource.node["metadata"])?;
        resource.history.is_generated = true;
        resource.note_generated_keys();
        resource.history.needs_hash = !self.option("disableNameSuffixHash")?;
        if let Some(label) = label {
            resource.annotations_mut().insert(ORIGIN_ANNOTATION, label);
        }
        let behavior = self.entry.get("behavior").text()?;
        let purpose = match behavior.as_str() {
            "merge" => "`behavior: merge`",
            "replace" => "`behavior: replace`",
            _ => "",
        };
        let earlier = at_most_one("a generator", resources.known_as(&resource.id))?.map(|(slot, _)| slot);
        match (earlier, purpose) {
            (None, "") => resources.push(resource),
            (None, _) => Err(resources.no_match(purpose, &resource.id)),
            (Some(_), "") => {
                Err(invalid(format!("{} exists already; add `behavior: merge` or `behavior: replace`", resource.id)))
            }
            (Some(slot), _) => resources.edit(slot, |earlier| {
                supersede(earlier, resource, behavior == "merge");
                earlier.note_generated_keys();
                Ok(())
            }),
        }
    }

    fn options(&self) -> Result<[Setting<'_>; 2]> {
        const FIELDS: [&str; 4] = ["labels", "annotations", "disableNameSuffixHash", "immutable"];
        Ok([self.shared_options.with_fields(&FIELDS)?, self.entry.get("options").with_fields(&FIELDS)?])
    }

    fn option(&self, name: &str) -> Result<bool> {
        let [shared, own] = self.options()?;
        Ok(shared.get(name).flag()? | own.get(name).flag()?)
    }

    fn object(&self, folder: &Folder) -> Result<Node> {
        let here = |node: Node| node.with_origin(self.entry.node.origin.clone());
        let kind = if self.kind == Kind::Secret { "Secret" } else { "ConfigMap" };
        let mut object = here(Map::from_iter([("apiVersion", here("v1".into())), ("kind", here(kind.into()))]).into());
        *object.entry("metadata") = here(self.metadata()?.into());
        if self.option("immutable")? {
            *object.entry("immutable") = here(true.into());
        }
        if self.kind == Kind::Secret {
            let written = self.entry.get("type");
            *object.entry("type") =
                if written.text()?.is_empty() { here("Opaque".into()) } else { written.text_node()? };
            *object.entry("data") = here(Map::new().into());
        }
        for (key, Datum { bytes, mut source }) in self.data(folder)? {
            let (field, text) = match (self.kind, str::from_utf8(&bytes)) {
                (Kind::ConfigMap, Ok(text)) => ("data", text.into()),
                (Kind::ConfigMap, Err(_)) => ("binaryData", wrapped_base64(&bytes)),
                (Kind::Secret, _) => ("data", wrapped_base64(&bytes)),
            };
            source.value = foresail_yaml::Value::String(text);
            let data = object.entry(field);
            data.origin.clone_from(&self.entry.node.origin);
            *data.entry(&key) = source;
        }
        Ok(object)
    }

    fn metadata(&self) -> Result<Map> {
        let mut metadata = Map::new();
        for key in ["name", "namespace"] {
            // A generator in a file of its own may have these in its metadata.
            for setting in [self.entry.get("metadata").get(key), self.entry.get(key)] {
                if !setting.text()?.is_empty() {
                    metadata.insert(key, setting.text_node()?);
                }
            }
        }
        if !metadata.contains_key("name") {
            return Err(invalid("`name` is missing"));
        }
        for key in ["labels", "annotations"] {
            for options in self.options()? {
                for (name, value) in options.get(key).pairs()?.iter() {
                    *metadata.entry(key).entry(name) = value.clone();
                }
            }
        }
        Ok(metadata)
    }

    fn data(&self, folder: &Folder) -> Result<BTreeMap<Text, Datum>> {
        let read =
            |path: &str| if self.kind == Kind::Secret { folder.read_secret_at(path) } else { folder.read_at(path) };
        let mut data = BTreeMap::new();
        let mut add = |key: Text, datum: Datum, written_at: &Node| {
            let shown = if datum.source.has_secret_key() { MASK.into() } else { key.clone() };
            match data.insert(key, datum) {
                Some(_) => Err(invalid(format!("the key `{shown}` is given twice")).at(written_at)),
                None => Ok(()),
            }
        };
        for path in
            self.entry.get("envs").items()?.into_iter().chain(Some(self.entry.get("env")).filter(|env| env.is_set()))
        {
            for mut line in env_file::lines(&read(&path.text()?).at(path.node)?)? {
                if line.is_stray && self.kind == Kind::Secret {
                    line.source.mask_with_key();
                }
                add(
                    line.key,
                    Datum { bytes: line.value.as_bytes().into(), source: line.source.clone() },
                    &line.source,
                )?;
            }
        }
        for item in self.entry.get("literals").items()? {
            let (key, datum) = self.literal(item)?;
            add(key, datum, item.node)?;
        }
        for item in self.entry.get("files").items()? {
            let text = item.text()?;
            let (key, path) = text.split_once('=').unwrap_or((text.rsplit('/').next().unwrap_or_default(), &text));
            if key.is_empty() || path.is_empty() || path.contains('=') {
                return Err(item.invalid("an item of `files` must be `path` or `key=path`"));
            }
            let file = read(path).map_err(|error| match error.kind() {
                // `password=…` is an easy thing to put under the wrong list.
                ErrorKind::File(_) if self.kind == Kind::Secret && text.contains('=') => {
                    invalid(format!("the file for the key `{key}` can't be read; a value goes under `literals`"))
                }
                _ => error,
            });
            let File { bytes, start, .. } = file.at(item.node)?;
            add(key.into(), Datum { bytes, source: source(Some(start), Style::File) }, item.node)?;
        }
        Ok(data)
    }

    fn literal(&self, item: Setting) -> Result<(Text, Datum)> {
        let text = item.text()?;
        let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
        let (key, value) = pair.ok_or_else(|| item.invalid("an item of `literals` must be `key=value`"))?;
        let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        let mut source = source(item.node.embedded_origin(), Style::None);
        if self.kind == Kind::Secret && !env_file::is_meant_as_key(key, value) {
            source.mask_with_key();
        } else if item.node.mask().is_some() {
            source.set_mask(MASK);
        }
        Ok((key.into(), Datum { bytes: unquoted.unwrap_or(value).as_bytes().into(), source }))
    }
}

fn source(origin: Option<Origin>, style: Style) -> Node {
    let mut node = Node::null().with_origin(origin);
    node.style = style;
    node
}

/// Base64 that fills a line of 70 is cut into such lines, each with its newline.
fn wrapped_base64(bytes: &[u8]) -> Text {
    const LINE: usize = 70;
    let encoded = base64::engine::general_purpose::STANDARD.encode(bytes);
    if encoded.len() < LINE {
        return encoded.into();
    }
    (0..encoded.len())
        .step_by(LINE)
        .flat_map(|start| [&encoded[start..encoded.len().min(start + LINE)], "\n"])
        .collect::<String>()
        .into()
}

/// Puts `new` in the place of `earlier`, whose name, labels and annotations stay, and with `merges` its data too.
fn supersede(earlier: &mut Resource, new: Resource, merges: bool) {
    let old = std::mem::replace(&mut earlier.node, new.node);
    let node = &mut earlier.node;
    earlier.history.needs_hash &= new.history.needs_hash;
    earlier.was_json = false;
    earlier.shared.clear();
    for key in ["name", "namespace"] {
        match old["metadata"].get(key).filter(|value| !value.is_null() && value.as_str() != Some("")) {
            Some(value) => node.entry("metadata").make_map().insert(key, value.clone()),
            None => node.entry("metadata").make_map().remove(key),
        };
    }
    for key in ["labels", "annotations"] {
        lay_under(node.entry("metadata"), key, &old["metadata"]);
    }
    if merges {
        ["data", "binaryData"].into_iter().for_each(|key| lay_under(node, key, &old));
        if let Some(label) = old["metadata"]["annotations"].get(ORIGIN_ANNOTATION) {
            *node.entry("metadata").entry("annotations").entry(ORIGIN_ANNOTATION) = label.clone();
        }
    }
}

/// Adds the entries of `old[key]` that `parent[key]` lacks.
fn lay_under(parent: &mut Node, key: &str, old: &Node) {
    let mut merged = as_texts(&old[key]);
    parent[key].entries().for_each(|(name, value)| replace(merged.entry(name), value.clone()));
    if merged.is_empty() {
        parent.make_map().remove(key);
    } else {
        *parent.entry(key).make_map() = merged;
    }
}
