//! The generators and transformers that a kustomization's own fields stand for, in kustomize's order.

use super::Folder;
use super::provenance::{Place, note_transformer};
use crate::config::{FieldSpecs, Purpose, Tables};
use crate::error::{At, Result};
use crate::generate::{Generator, Kind};
use crate::resource::is_nothing;
use crate::resources::Resources;
use crate::setting::Setting;
use crate::transform::names::{Affix, Namespace, add_affix};
use crate::transform::{add_pairs, images, set_replicas};
use crate::{patch, replacement};

pub(super) struct Steps<'a> {
    pub(super) folder: &'a Folder<'a>,
    pub(super) kustomization: Setting<'a>,
    /// Where the kustomization file is, if `buildMetadata` needs that.
    pub(super) place: Option<Place>,
}

impl Steps<'_> {
    fn label(&self, kind: &str) -> Option<String> {
        self.place.as_ref().map(|place| place.label_of(kind, "", ""))
    }

    pub(super) fn generate(&self, resources: &mut Resources) -> Result<()> {
        let shared_options = self.kustomization.get("generatorOptions");
        for (field, name, kind) in [
            ("configMapGenerator", "ConfigMapGenerator", Kind::ConfigMap),
            ("secretGenerator", "SecretGenerator", Kind::Secret),
        ] {
            for entry in self.kustomization.get(field).items()? {
                Generator { kind, entry, shared_options }
                    .run(self.folder, self.label(name), resources)
                    .at(entry.node)?;
            }
        }
        Ok(())
    }

    pub(super) fn transform(&self, tables: &Tables, resources: &mut Resources) -> Result<()> {
        let folder = self.folder;
        let mut run = Runner { steps: self, resources };
        run.whole("patchesStrategicMerge", "PatchStrategicMergeTransformer", |list, all| {
            patch::apply_merges(&list.items()?, folder, all)
        })?;
        run.each("patches", "PatchTransformer", |entry, all| patch::apply(entry, folder, all))?;
        run.whole("namespace", "NamespaceTransformer", |name, all| {
            Namespace::new(name.text_node()?).apply(tables.fields(Purpose::Namespace), all)
        })?;
        run.whole("namePrefix", "PrefixTransformer", |text, all| {
            add_affix(Affix::Prefix, &text.text()?, tables.fields(Purpose::Prefix), all)
        })?;
        run.whole("nameSuffix", "SuffixTransformer", |text, all| {
            add_affix(Affix::Suffix, &text.text()?, tables.fields(Purpose::Suffix), all)
        })?;
        run.each("labels", "LabelTransformer", |entry, all| {
            add_pairs(&entry.get("pairs").pairs()?, &label_fields(entry, tables)?, all)
        })?;
        if !is_unset(self.kustomization.get("labels")) || !is_unset(self.kustomization.get("commonLabels")) {
            let labels = self.kustomization.get("commonLabels");
            run.step(labels, "LabelTransformer", |pairs, all| {
                add_pairs(&pairs.pairs()?, tables.fields(Purpose::CommonLabels), all)
            })?;
        }
        run.whole("commonAnnotations", "AnnotationsTransformer", |pairs, all| {
            add_pairs(&pairs.pairs()?, tables.fields(Purpose::Annotations), all)
        })?;
        run.each("patchesJson6902", "PatchJson6902Transformer", |entry, all| {
            patch::apply_json(entry.with_fields(&patch::FIELDS)?, "patch", folder, all)
        })?;
        run.each("replicas", "ReplicaCountTransformer", |entry, all| {
            set_replicas(entry, tables.fields(Purpose::Replicas), all)
        })?;
        for field in ["images", "imageTags"] {
            run.each(field, "ImageTagTransformer", |entry, all| {
                images::apply(entry, tables.fields(Purpose::Images), all)
            })?;
        }
        run.whole("replacements", "ReplacementTransformer", |list, all| replacement::apply_all(list, folder, all))
    }
}

fn is_unset(setting: Setting) -> bool {
    is_nothing(setting.node) || setting.node.as_str() == Some("")
}

/// Runs transformers, places their errors, and notes them for `buildMetadata`.
struct Runner<'a, 'r> {
    steps: &'a Steps<'a>,
    resources: &'a mut Resources<'r>,
}

impl Runner<'_, '_> {
    fn step(
        &mut self,
        setting: Setting,
        kind: &str,
        apply: impl FnOnce(Setting, &mut Resources) -> Result<()>,
    ) -> Result<()> {
        apply(setting, self.resources).at(setting.node)?;
        note_transformer(self.steps.label(kind), self.resources)
    }

    /// One transformer for the whole of `field`, if that is set.
    fn whole(
        &mut self,
        field: &'static str,
        kind: &str,
        apply: impl FnOnce(Setting, &mut Resources) -> Result<()>,
    ) -> Result<()> {
        let setting = self.steps.kustomization.get(field);
        if is_unset(setting) { Ok(()) } else { self.step(setting, kind, apply) }
    }

    /// One transformer for each item of `field`.
    fn each(
        &mut self,
        field: &'static str,
        kind: &str,
        apply: impl Fn(Setting, &mut Resources) -> Result<()>,
    ) -> Result<()> {
        self.steps.kustomization.get(field).items()?.into_iter().try_for_each(|entry| self.step(entry, kind, &apply))
    }
}

/// The fields that an item of `labels` reaches.
fn label_fields(entry: Setting, tables: &Tables) -> Result<FieldSpecs> {
    let mut specs = FieldSpecs::read(
        entry.with_fields(&["pairs", "includeSelectors", "includeTemplates", "fields"])?.get("fields"),
    )?;
    specs.merge(tables.fields(Purpose::Labels))?;
    if entry.get("includeSelectors").flag()? {
        specs.merge(tables.fields(Purpose::CommonLabels))?;
        return Ok(specs);
    }
    if entry.get("includeTemplates").flag()? {
        specs.merge(tables.fields(Purpose::TemplateLabels))?;
    }
    specs.merge(&FieldSpecs::everywhere("metadata/labels"))?;
    Ok(specs)
}
