//! The `crds` field: OpenAPI definitions whose extensions mark fields for the transformers.

use foresail_yaml::Node;

use super::{FieldSpec, FieldSpecs, Purpose, Tables};
use crate::error::Result;
use crate::gvk::Gvk;
use crate::limits;
use crate::setting::Setting;

/// Definitions refer to each other, so a small file can describe very many fields.
const MAX_FIELDS: usize = 100_000;

impl Tables {
    pub(crate) fn from_definitions(file: &Node) -> Result<Self> {
        let mut search = Search { file: Setting::lenient(file).with_fields(&[])?, tables: Self::default(), fields: 0 };
        for (name, _) in file.entries() {
            Setting::lenient(file).get(name).with_fields(&[])?;
            let properties = search.properties(name);
            if ["apiVersion", "kind", "metadata"].iter().all(|key| properties.get(key).is_some()) {
                search.definition(&Gvk::new("", name.rsplit('.').next().unwrap_or(name)), &mut vec![name], "")?;
            }
        }
        Ok(search.tables)
    }
}

struct Search<'a> {
    file: Setting<'a>,
    tables: Tables,
    fields: usize,
}

impl<'a> Search<'a> {
    fn properties(&self, name: &'a str) -> &'a Node {
        self.file.get(name).get("Schema").get("properties").node
    }

    /// Looks through the last of `chain`, the definitions that lead to the field at `prefix`.
    fn definition(&mut self, kind: &Gvk, chain: &mut Vec<&'a str>, prefix: &str) -> Result<()> {
        limits::check_depth(chain.len())?;
        for (name, property) in self.properties(chain[chain.len() - 1]).entries() {
            self.fields += 1;
            limits::check("fields in a file of `crds`", self.fields, MAX_FIELDS)?;
            let path = format!("{prefix}{name}");
            self.property(kind, property, &path)?;
            if let Some(next) = property["$ref"].as_str().filter(|next| !chain.contains(next)) {
                chain.push(next);
                self.definition(kind, chain, &format!("{path}/"))?;
                chain.pop();
            }
        }
        Ok(())
    }

    fn property(&mut self, kind: &Gvk, property: &Node, path: &str) -> Result<()> {
        let extension = |name: &str| property.get(&format!("x-kubernetes-{name}")).and_then(Node::as_str);
        let spec = |path: &str| FieldSpecs(vec![FieldSpec::new(kind.clone(), path, false)]);
        for (name, purpose) in [
            ("annotation", Purpose::Annotations),
            ("label-selector", Purpose::CommonLabels),
            ("identity", Purpose::Prefix),
        ] {
            if extension(name).is_some() {
                self.tables.fields[purpose as usize].merge(&spec(path))?;
            }
        }
        if let (Some(version), Some(target)) = (extension("object-ref-api-version"), extension("object-ref-kind")) {
            let target = Gvk { version: version.into(), ..Gvk::new("", target) };
            self.tables.add_references(
                &target,
                &spec(&format!("{path}/{}", extension("object-ref-name-key").unwrap_or("name"))),
            )?;
        }
        Ok(())
    }
}
