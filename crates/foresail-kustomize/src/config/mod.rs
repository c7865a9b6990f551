//! Which fields each transformer changes: the built-in tables, and what `configurations` and `crds` add.

mod crds;
mod defaults;
mod field_spec;

use std::borrow::Cow;
use std::sync::LazyLock;

pub(crate) use self::field_spec::{FieldSpec, FieldSpecs, Missing, Visitor, split_escaped};
use crate::error::{At, Result};
use crate::gvk::{Gvk, gvk_key};
use crate::setting::Setting;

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

/// The tables in force: none before a kustomization's own are added, and mostly just the built-in ones.
#[derive(Default)]
pub(crate) struct Config(Option<Cow<'static, Tables>>);

static BUILTIN: LazyLock<Tables> = LazyLock::new(defaults::tables);

impl Config {
    pub(crate) fn builtin() -> Self {
        Self(Some(Cow::Borrowed(&BUILTIN)))
    }

    pub(crate) fn tables(&self) -> &Tables {
        self.0.as_deref().unwrap_or(&BUILTIN)
    }

    /// Even a merge into nothing can drop fields: see [`FieldSpecs::merge`].
    pub(crate) fn merge(&mut self, other: Self) -> Result<()> {
        match (&self.0, other.0) {
            (_, None) => {}
            (None | Some(Cow::Borrowed(_)), builtin @ Some(Cow::Borrowed(_))) => self.0 = builtin,
            (_, Some(tables)) => self.add(&tables)?,
        }
        Ok(())
    }

    pub(crate) fn add(&mut self, tables: &Tables) -> Result<()> {
        self.0.get_or_insert_default().to_mut().merge(tables)
    }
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

    fn merge(&mut self, other: &Self) -> Result<()> {
        for (specs, more) in self.fields.iter_mut().zip(&other.fields) {
            let known = specs.0.len();
            specs.merge(more)?;
            if specs.0.len() > known {
                *specs = std::mem::take(specs).sorted();
            }
        }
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
