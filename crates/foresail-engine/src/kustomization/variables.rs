//! A Kustomization's `postBuild` variables.

use std::collections::BTreeMap;

use foresail_compat::nearest;
use foresail_flux::{self as flux, DataReference, FluxFeatures, Kind, ObjectKey};
use foresail_yaml::{Exact, MASK, Node, Text};

use crate::diagnostic::Topic;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::environment::Presence;
use crate::index::data;
use crate::scope::Scope;
use crate::secrets::decoy::Decoy;
use crate::secrets::sops;
use crate::stop::{Need, Step};
use crate::unknown::{Remedy, placeholder};

#[derive(Debug, Default, Hash)]
pub(crate) struct Variables {
    named: BTreeMap<Text, Variable>,
    /// Objects that live only in the cluster, any of which could set any variable.
    unseen: Vec<ObjectKey>,
}

#[derive(Debug, Hash)]
struct Variable {
    /// None where it is encrypted.
    value: Option<Node>,
    /// What sets it, as a message says it.
    from: String,
}

/// What became of one use of a variable.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Set,
    Defaulted,
    Unknown,
    Unset,
}

/// Whether a variable may be named in a message. In a password, `${…}` may be just more of the password.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Naming {
    Named,
    Masked,
}

impl Variables {
    /// None if Flux would not substitute at all.
    pub(super) fn of(
        scope: Scope,
        kustomization: flux::Kustomization,
        notes: &mut Vec<Diagnostic>,
    ) -> Step<Option<Self>> {
        let post_build = kustomization.post_build();
        let mut variables = Self::default();
        for reference in post_build.substitute_from() {
            let key = reference.key(kustomization.object().namespace());
            match scope.index.require(Need::Variables, &key)? {
                Presence::Found(object) => {
                    for (name, value) in data(object) {
                        variables.set(scope, name, &value, key.to_string())?;
                    }
                }
                Presence::Absent if reference.is_optional() => {}
                Presence::Absent => return Err(scope.index.absent(&key).at(reference.node()).into()),
                Presence::Unknown => {
                    notes.push(unseen(scope, &key, reference));
                    variables.add_unseen(scope, key);
                }
            }
        }
        for (name, value) in post_build.substitute() {
            variables.set(scope, name.clone(), value, "`postBuild.substitute`".to_owned())?;
        }
        if variables.named.is_empty() && variables.unseen.is_empty() && !post_build.substitutes_always() {
            return Ok(None);
        }
        for (name, value) in &scope.settings.vars {
            variables.named.entry(name.into()).or_insert_with(|| Variable::given(value, false));
        }
        Ok(Some(variables))
    }

    /// Its values with their lines and masks, which its own hash leaves out.
    pub(super) fn exact_values(&self) -> Vec<Exact<'_>> {
        self.named.values().filter_map(|variable| variable.value.as_ref()).map(Exact).collect()
    }

    /// A value that the user gives stands for that of the object, and is as secret as the object's data would be.
    fn add_unseen(&mut self, scope: Scope, key: ObjectKey) {
        for (name, value) in &scope.settings.vars {
            let is_secret = key.kind == Kind::Secret || self.is_secret(name);
            self.named.insert(name.into(), Variable::given(value, is_secret));
        }
        self.unseen.push(key);
    }

    fn set(&mut self, scope: Scope, name: Text, value: &Node, from: String) -> Step<()> {
        let is_valid = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_valid {
            let name = if value.has_secret_key() { MASK } else { &name };
            let message = format!("`{name}` in {from} can't be a variable's name, and Flux refuses it even unused");
            let failure = Diagnostic::error(Code::SubstitutionFailed, message).at(value).sensitive(value.has_secrets());
            return Err(failure.with_hint("use letters, digits and `_`").into());
        }
        let is_encrypted = value.as_str().is_some_and(sops::is_encrypted);
        let variable = match scope.settings.vars.get(name.as_str()) {
            Some(given) if is_encrypted => Variable::given(given, true),
            _ => Variable { value: (!is_encrypted).then(|| value.clone()), from },
        };
        self.named.insert(name, variable);
        Ok(())
    }

    /// The text for one use of `name`, with a secret's changed if `decoy` is given.
    pub(crate) fn value(&self, name: &str, has_default: bool, decoy: Option<Decoy>) -> (Option<String>, Use) {
        match self.named.get(name).map(|variable| &variable.value) {
            Some(Some(node)) => {
                let real = node.scalar_text().filter(|_| !node.is_null()).unwrap_or_default().replace('\n', "");
                let changed = decoy.filter(|_| node.has_secrets()).map(|decoy| decoy.of_text(&real, MASK));
                (changed.or(Some(real)), Use::Set)
            }
            None if has_default => (None, Use::Defaulted),
            None if self.unseen.is_empty() => (None, Use::Unset),
            Some(None) | None => (Some(placeholder(name).to_string()), Use::Unknown),
        }
    }

    pub(crate) fn has_secrets(&self) -> bool {
        self.named.keys().any(|name| self.is_secret(name))
    }

    pub(crate) fn is_secret(&self, name: &str) -> bool {
        self.named.get(name).and_then(|variable| variable.value.as_ref()).is_some_and(Node::has_secrets)
    }

    /// Whether something declares `name`, which is then a variable's name beyond doubt.
    pub(crate) fn declares(&self, name: &str) -> bool {
        self.named.contains_key(name)
    }

    /// Where a variable's value comes from, for `values --explain`.
    pub(crate) fn explain(&self, name: &str) -> String {
        match self.named.get(name) {
            Some(Variable { value: Some(Node { origin: Some(origin), .. }), from }) => {
                format!("${{{name}}} from {from}, at {origin}")
            }
            Some(Variable { value: Some(_), from }) => format!("${{{name}}} from {from}"),
            Some(Variable { value: None, from }) => format!("${{{name}}} is encrypted in {from}"),
            None if self.unseen.is_empty() => format!("${{{name}}} is not set"),
            None => format!("${{{name}}} is not set by anything in git"),
        }
    }

    /// What to say of a use that had no real value.
    pub(crate) fn complaint(
        &self,
        name: &str,
        naming: Naming,
        outcome: Use,
        features: FluxFeatures,
    ) -> Option<Diagnostic> {
        let shown = if naming == Naming::Named { name } else { MASK };
        match outcome {
            Use::Set | Use::Defaulted => None,
            Use::Unknown => {
                let unseen: Vec<String> = self.unseen.iter().map(ObjectKey::to_string).collect();
                let why = match self.named.get(name) {
                    Some(variable) => format!("is encrypted in {}", variable.from),
                    None => format!("may be set by {}, which is not in git", unseen.join(" or ")),
                };
                let word = match naming {
                    Naming::Named => format!("`{}`", placeholder(name)),
                    Naming::Masked => "a placeholder".to_owned(),
                };
                let message = format!("`${{{shown}}}` {why}, so {word} stands in for it");
                let hint = format!("give its value with {}", naming.remedy(name));
                let warning = Diagnostic::warning(Code::UnknownVariable, message).with_hint(hint);
                Some(warning.about((naming == Naming::Named).then(|| Topic::Placeholder(placeholder(name).into()))))
            }
            Use::Unset => {
                let complaint = if features.strict_substitution {
                    Diagnostic::error(
                        Code::UnsetVariable,
                        format!("`${{{shown}}}` is not set, which strict substitution refuses"),
                    )
                } else {
                    let message = format!("`${{{shown}}}` is not set, so Flux puts nothing in its place");
                    Diagnostic::warning(Code::UnsetVariable, message)
                };
                let is_open = |variable: &Variable| !variable.value.as_ref().is_some_and(Node::has_secret_key);
                let names = self.named.iter().filter(|(_, variable)| is_open(variable)).map(|(name, _)| name.as_str());
                let meant = nearest(name, names).filter(|_| naming == Naming::Named);
                let hint = format!("set it in `postBuild`, or write `$${{{shown}}}` to keep it as text");
                Some(complaint.suggesting_or(meant, hint))
            }
        }
    }
}

impl Naming {
    /// What would give the variable `name` a value.
    pub(crate) fn remedy(self, name: &str) -> Remedy {
        match self {
            Self::Named => Remedy::Variable(name.into()),
            Self::Masked => Remedy::UnnamedVariable,
        }
    }
}

impl Variable {
    fn given(text: &str, is_secret: bool) -> Self {
        let mut value = Node::from(text);
        if is_secret {
            value.set_mask(MASK);
        }
        Self { value: Some(value), from: "`--var` or foresail.yaml".to_owned() }
    }
}

fn unseen(scope: Scope, key: &ObjectKey, reference: DataReference) -> Diagnostic {
    let severity = if reference.is_optional() { Severity::Info } else { Severity::Warning };
    let message = format!("{key} is not in git, so the variables that it sets are unknown");
    Diagnostic::new(severity, Code::UnknownObject, message)
        .at(reference.node())
        .suggesting(scope.index.nearest(key))
        .with_hint(format!("give them with `--var NAME=VALUE`, or with {}", Remedy::StandIn(key.clone())))
}
