//! Which fields each transformer changes: the built-in tables, and what `configurations` and `crds` add.

mod crds;
mod defaults;
mod field_spec;

use std::borrow::Cow;
use std::sync::LazyLock;

pub(crate) use self::field_spec::{FieldSpec, FieldSpecs, Missing, split_escaped};
use crate::error::{At, Result};
use crate::id::Gvk;
use crate::setting::Setting;
use crate::transform::sort::gvk_key;

/// What a list of fields is for. The order is that of [`Purpose::KEYS`].
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Prefix,
    Suffix,
    Namespace,
    CommonLabels,
    Labels,
    TemplateLabels,
    Annotations,
    Variables,
    Images,
    Replicas,
}

impl Purpose {
    const KEYS: [&str; 10] = [
        "namePrefix",
        "nameSuffix",
        "namespace",
        "commonLabels",
        "labels",
        "templateLabels",
        "commonAnnotations",
        "varReference",
        "images",
        "replicas",
    ];
}

#[derive(Clone, Default)]
pub(crate) struct Tables {
    fields: [FieldSpecs; Purpose::KEYS.len()],
    /// For each kind, the fields that name a resource of that kind.
    pub(crate) references: Vec<(Gvk, FieldSpecs)>,
}

/// The tables in force. They stay borrowed from the built-in ones until a kustomization adds to them.
pub(crate) type Config = Cow<'static, Tables>;

pub(crate) fn builtin() -> Config {
    static BUILTIN: LazyLock<Tables> = LazyLock::new(defaults::tables);
    Cow::Borrowed(&BUILTIN)
}

impl Tables {
    /// Reads a file of `configurations`.
    pub(crate) fn read(file: Setting) -> Result<Self> {
        file.with_fields(&[&Purpose::KEYS[..], &["nameReference"]].concat())?;
        let mut tables = Self::default();
        for (specs, key) in tables.fields.iter_mut().zip(Purpose::KEYS) {
            *specs = FieldSpecs::read(file.get(key))?.sorted();
        }
        for reference in file.get("nameReference").items()? {
            reference.with_fields(&["group", "version", "kind", "fieldSpecs"])?;
            tables
                .add_references(&Gvk::read(reference)?, &FieldSpecs::read(reference.get("fieldSpecs"))?)
                .at(reference.node)?;
        }
        Ok(tables)
    }

    pub(crate) fn fields(&self, purpose: Purpose) -> &FieldSpecs {
        &self.fields[purpose as usize]
    }

    pub(crate) fn merge(&mut self, other: &Self) -> Result<()> {
        self.fields.iter_mut().zip(&other.fields).try_for_each(|(specs, more)| specs.merge(more))?;
        other.references.iter().try_for_each(|(target, referrers)| self.add_references(target, referrers))
    }

    fn add_references(&mut self, target: &Gvk, referrers: &FieldSpecs) -> Result<()> {
        match self.references.binary_search_by_key(&gvk_key(target), |(other, _)| gvk_key(other)) {
            Ok(position) => return self.references[position].1.merge(referrers),
            Err(position) => self.references.insert(position, (target.clone(), referrers.clone())),
        }
        Ok(())
    }
}
