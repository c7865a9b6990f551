//! A Kustomization's `postBuild` variables.

use std::collections::BTreeMap;

use foresail_yaml::{MASK, Node, Text};

use crate::diagnostic::did_you_mean;
use crate::index::{Need, data};
use crate::object::{is_true, text};
use crate::scope::Scope;
use crate::secrets::decoy::Decoy;
use crate::secrets::sops;
use crate::stop::Step;
use crate::unknown::{self, placeholder};
use crate::{Code, Diagnostic, Kind, ObjectId, ObjectKey, Severity};

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Variables {
    named: BTreeMap<Text, Variable>,
    /// Objects that live only in the cluster, any of which could set any variable.
    unseen: Vec<ObjectKey>,
}

#[derive(Debug, PartialEq)]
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

impl Variables {
    /// None if Flux would not substitute at all.
    pub(super) fn of(scope: Scope, kustomization: &Node, notes: &mut Vec<Diagnostic>) -> Step<Option<Self>> {
        let post_build = &kustomization["spec"]["postBuild"];
        let namespace = ObjectId::of(kustomization).namespace;
        let mut variables = Self::default();
        let given = || scope.settings.vars.iter().map(|(name, value)| (Text::from(name), Variable::given(value)));
        for reference in post_build["substituteFrom"].items() {
            let kind = if reference["kind"].as_str() == Some("Secret") { Kind::Secret } else { Kind::ConfigMap };
            let key = ObjectKey::new(kind, ObjectId::new(&namespace, text(&reference["name"]).unwrap_or_default()));
            let Some(object) = scope.index.require(Need::Variables, &key)? else {
                match scope.live {
                    Some(_) if is_true(&reference["optional"]) => continue,
                    Some(_) => return Err(scope.index.absent(&key).at(reference).into()),
                    None => {}
                }
                variables.named.extend(given());
                notes.push(unseen(scope, &key, reference));
                variables.unseen.push(key);
                continue;
            };
            for (name, value) in data(object) {
                let variable =
                    match (value.as_str().is_some_and(sops::is_encrypted), scope.settings.vars.get(name.as_str())) {
                        (true, Some(given)) => Variable::given(given),
                        (is_encrypted, _) => {
                            Variable { value: (!is_encrypted).then(|| value.clone()), from: key.to_string() }
                        }
                    };
                variables.set(name, variable, &value)?;
            }
        }
        for (name, value) in post_build["substitute"].entries() {
            let is_encrypted = value.as_str().is_some_and(sops::is_encrypted);
            let variable =
                Variable { value: (!is_encrypted).then(|| value.clone()), from: "`postBuild.substitute`".to_owned() };
            variables.set(name.clone(), variable, value)?;
        }
        let is_forced = post_build["substituteStrategy"].as_str() == Some("Always");
        if variables.named.is_empty() && variables.unseen.is_empty() && !is_forced {
            return Ok(None);
        }
        for (name, variable) in given() {
            variables.named.entry(name).or_insert(variable);
        }
        Ok(Some(variables))
    }

    fn set(&mut self, name: Text, variable: Variable, place: &Node) -> Step<()> {
        if !name.starts_with(|c: char| !c.is_ascii_digit())
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            let message =
                format!("`{name}` in {} can't be a variable's name, and Flux refuses it even unused", variable.from);
            let failure = Diagnostic::error(Code::SubstitutionFailed, message).at(place).sensitive(place.has_secrets());
            return Err(failure.with_hint("use letters, digits and `_`").into());
        }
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

    pub(crate) fn is_secret(&self, name: &str) -> bool {
        self.named.get(name).and_then(|variable| variable.value.as_ref()).is_some_and(Node::has_secrets)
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

    /// What to say of a use that had no real value. An unset variable is an error from Flux 2.9.
    pub(crate) fn complaint(&self, name: &str, outcome: Use, is_flux_2_9: bool) -> Option<Diagnostic> {
        match outcome {
            Use::Set | Use::Defaulted => None,
            Use::Unknown => {
                let unseen: Vec<String> = self.unseen.iter().map(ObjectKey::to_string).collect();
                let why = match self.named.get(name) {
                    Some(variable) => format!("is encrypted in {}", variable.from),
                    None => format!("may be set by {}, which is not in git", unseen.join(" or ")),
                };
                let message = format!("`${{{name}}}` {why}, so `{}` stands in for it", placeholder(name));
                let hint = format!("give its value with {}", unknown::variable_remedy(name));
                Some(Diagnostic::warning(Code::UnknownVariable, message).with_hint(hint))
            }
            Use::Unset => {
                let (severity, effect) = match is_flux_2_9 {
                    true => (Severity::Error, "which Flux 2.9 refuses"),
                    false => (Severity::Warning, "so Flux puts nothing in its place"),
                };
                let hint = did_you_mean(name, self.named.keys().map(Text::as_str))
                    .unwrap_or_else(|| format!("set it in `postBuild`, or write `$${{{name}}}` to keep it as text"));
                Some(
                    Diagnostic::new(severity, Code::UnsetVariable, format!("`${{{name}}}` is not set, {effect}"))
                        .with_hint(hint),
                )
            }
        }
    }
}

impl Variable {
    fn given(value: &str) -> Self {
        Self { value: Some(value.into()), from: "`--var` or foresail.yaml".to_owned() }
    }
}

fn unseen(scope: Scope, key: &ObjectKey, reference: &Node) -> Diagnostic {
    let severity = if is_true(&reference["optional"]) { Severity::Info } else { Severity::Warning };
    Diagnostic::new(
        severity,
        Code::UnknownObject,
        format!("{key} is not in git, so the variables that it sets are unknown"),
    )
    .at(reference)
    .with_hint(
        scope.index.hint(key, &format!("give them with `--var NAME=VALUE`, or with {}", unknown::object_remedy(key))),
    )
}
