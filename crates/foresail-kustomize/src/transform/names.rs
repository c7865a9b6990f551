//! Namespaces, prefixes and suffixes.

use foresail_yaml::{Node, Text};

use super::{require_scalar, set_scalar};
use crate::config::{FieldSpecs, Missing};
use crate::error::Result;
use crate::limits::Budget;
use crate::resource::Resource;
use crate::resources::Resources;
use crate::scalar::{text_of, with_text};
use crate::setting::Setting;

/// Which subjects of a role binding move along.
#[derive(Clone, Copy, Default)]
enum Subjects {
    #[default]
    NamedDefault,
    ServiceAccounts,
    None,
}

#[derive(Default)]
pub(crate) struct Namespace {
    name: Node,
    subjects: Subjects,
    unset_only: bool,
}

impl Namespace {
    pub(crate) fn new(name: Node) -> Self {
        Self { name, ..Self::default() }
    }

    /// Reads a `NamespaceTransformer`.
    pub(crate) fn read(config: Setting) -> Result<Self> {
        let mode = config.get("setRoleBindingSubjects");
        let subjects = match mode.text()?.as_str() {
            "" | "defaultOnly" => Subjects::NamedDefault,
            "allServiceAccounts" => Subjects::ServiceAccounts,
            "none" => Subjects::None,
            _ => {
                return Err(
                    mode.invalid("`setRoleBindingSubjects` must be `defaultOnly`, `allServiceAccounts` or `none`")
                );
            }
        };
        Ok(Self {
            name: config.get("metadata").get("namespace").text_node()?,
            subjects,
            unset_only: config.get("unsetOnly").flag()?,
        })
    }

    pub(crate) fn apply(&self, specs: &FieldSpecs, resources: &mut Resources) -> Result<()> {
        if self.name.as_str() == Some("") {
            return Ok(());
        }
        let budget = resources.budget;
        resources.edit_all(|resource| {
            resource.remember_id();
            self.apply_to(resource, specs, budget)
        })?;
        resources.check_all_unique()
    }

    pub(super) fn apply_to(&self, resource: &mut Resource, specs: &FieldSpecs, budget: &Budget) -> Result<()> {
        budget.write_bytes(self.name.text_len())?;
        if !resource.id.is_cluster_scoped {
            self.set(resource.node.entry("metadata").entry("namespace"), "metadata/namespace")?;
        }
        let is_binding = |kind: &str| matches!(kind, "RoleBinding" | "ClusterRoleBinding");
        if is_binding(&resource.id.gvk.kind) {
            self.move_subjects(&mut resource.node)?;
        }
        let is_core = resource.id.gvk.group.is_empty() && resource.id.gvk.version == "v1";
        for spec in &specs.0 {
            let is_left_out = match spec.path.as_str() {
                "metadata/namespace" => true,
                "metadata/name" => !is_core,
                "subjects/namespace" => is_binding(&spec.gvk.kind),
                _ => false,
            };
            if !is_left_out {
                resource.visit(spec, Missing::Scalar, &mut |field| self.set(field, &spec.path))?;
            }
        }
        Ok(())
    }

    fn move_subjects(&self, binding: &mut Node) -> Result<()> {
        let (key, wanted) = match self.subjects {
            Subjects::NamedDefault => ("name", "default"),
            Subjects::ServiceAccounts => ("kind", "ServiceAccount"),
            Subjects::None => return Ok(()),
        };
        let Some(subjects) = binding.get_mut("subjects").and_then(Node::as_list_mut) else { return Ok(()) };
        let mut moving = subjects.make_mut().iter_mut().filter(|subject| subject[key].as_str() == Some(wanted));
        moving.try_for_each(|subject| self.set(subject.entry("namespace"), "subjects/namespace"))
    }

    fn set(&self, field: &mut Node, path: &str) -> Result<()> {
        let is_set = !field.is_null() && !text_of(field).is_empty();
        if (self.unset_only && is_set) || *field == self.name {
            Ok(())
        } else {
            set_scalar(field, self.name.clone(), path)
        }
    }
}

/// The end of a name at which text is added.
#[derive(Clone, Copy)]
pub(crate) enum Affix {
    Prefix,
    Suffix,
}

pub(crate) fn add_affix(affix: Affix, text: &Text, specs: &FieldSpecs, resources: &mut Resources) -> Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let budget = resources.budget;
    resources.edit_all(|resource| {
        let original = resource.original_id().gvk.clone();
        if matches!(
            (original.group.as_str(), original.kind.as_str()),
            (_, "CustomResourceDefinition" | "Namespace") | ("apiregistration.k8s.io", "APIService")
        ) {
            return Ok(());
        }
        for spec in specs.0.iter().filter(|spec| original.fits(&spec.gvk)) {
            if spec.path == "metadata/name" {
                resource.remember_id();
                match affix {
                    Affix::Prefix => resource.history.prefixes.push(text.clone()),
                    Affix::Suffix => resource.history.suffixes.push(text.clone()),
                }
            }
            resource.visit(spec, Missing::Scalar, &mut |field| {
                require_scalar(field, &spec.path)?;
                let name = if field.is_null() { "".into() } else { text_of(field) };
                budget.write_bytes(text.len() + name.len())?;
                *field = match affix {
                    Affix::Prefix => with_text(field, [text.as_str(), &name].concat()),
                    Affix::Suffix => with_text(field, [name.as_str(), text].concat()),
                };
                Ok(())
            })?;
        }
        Ok(())
    })
}
