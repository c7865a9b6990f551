//! `postBuild` substitution in one resource: written as YAML, substituted as text, and read again.

use std::collections::{BTreeMap, BTreeSet};

use foresail_flux::Mark;
use foresail_kube::describe;
use foresail_yaml::{MASK, Map, Node, Origin, helm};

use super::variables::{Naming, Use, Variables};
use crate::envsubst::{self, Syntax};
use crate::nodes::{any_text, each_text, integers_for_kubernetes, origin_within, restore_history};
use crate::scope::Scope;
use crate::secrets::decoy::Decoy;
use crate::secrets::trace::{mask_content, mask_resources};
use crate::secrets::written::mask_written;
use crate::stop::Step;
use crate::unknown::{Placeholders, placeholder};
use crate::{Code, Diagnostic, Severity};

enum Failure {
    Syntax(envsubst::SyntaxError),
    NoLongerYaml,
}

pub(super) fn resource(
    scope: Scope,
    resource: &mut Node,
    variables: &Variables,
    placeholders: &mut Placeholders,
    notes: &mut Vec<Diagnostic>,
) -> Step<()> {
    if !any_text(resource, &has_syntax) || Mark::SubstituteDisabled.is_on(resource) {
        return Ok(());
    }
    let syntax = if scope.has_extensions() { Syntax::KeepSourceVariables } else { Syntax::Flux };
    let mut shown = resource.clone();
    mask_written(&mut shown);
    let is_sensitive = shown.has_secrets();
    let mut substitution = Substitution { variables, syntax, public_names: None };
    if is_sensitive && scope.masks_secrets() {
        let mut names = BTreeSet::new();
        each_text(&shown.redacted(), &mut |text, _| names.extend(substitution.names(text)));
        substitution.public_names = Some(names);
    }
    let text = helm::to_yaml(resource);
    let mut uses = BTreeMap::new();
    let result = substitution.run(&text, None, &mut uses);
    for (name, &outcome) in &uses {
        let naming = substitution.naming(name);
        let Some(complaint) = variables.complaint(name, naming, outcome, scope.features()) else { continue };
        let complaint = complaint.at_origin(substitution.place_of(resource, name)).at(resource).sensitive(is_sensitive);
        if complaint.severity == Severity::Error {
            return Err(complaint.into());
        }
        if outcome == Use::Unknown {
            placeholders.issue(placeholder(name), naming.remedy(name));
        }
        notes.push(complaint);
    }
    let mut fresh = result.map_err(|failure| substitution.explain(resource, &failure).sensitive(is_sensitive))?;
    notes.extend(unescaped_source_variable(resource).map(|note| note.sensitive(is_sensitive)));
    restore_history(&mut fresh, resource, &mut |changed, original| {
        if original.has_secret_key() {
            changed.mask_with_key();
        } else if original.has_secrets() {
            changed.set_mask(MASK);
        }
        for name in substitution.names(original.as_str().unwrap_or_default()) {
            if let Some(text) = changed.as_str().filter(|_| uses.get(&name) == Some(&Use::Unknown)) {
                placeholders.issue_derived(&placeholder(&name), text);
            }
            if substitution.naming(&name) == Naming::Named {
                changed.add_note(variables.explain(&name));
            }
        }
    });
    if uses.keys().any(|name| variables.is_secret(name)) {
        for kind in Decoy::BOTH {
            match substitution.run(&text, Some(kind), &mut BTreeMap::new()) {
                Ok(decoy) => mask_resources([&mut fresh], &[&decoy], kind),
                Err(_) => mask_all_but_typed_names(&mut fresh, resource),
            }
        }
    }
    *resource = fresh;
    Ok(())
}

fn mask_all_but_typed_names(substituted: &mut Node, typed: &Node) {
    mask_content(substituted);
    for field in ["name", "namespace"] {
        if let Some(name) = typed["metadata"].get(field).filter(|name| **name == substituted["metadata"][field]) {
            *substituted.entry("metadata").entry(field) = name.clone();
        }
    }
}

fn has_syntax(text: &str) -> bool {
    text.contains('$') && (text.contains("${") || text.contains("$$"))
}

struct Substitution<'a> {
    variables: &'a Variables,
    syntax: Syntax,
    /// In a resource that has secrets, the variables that it uses outside of them.
    public_names: Option<BTreeSet<String>>,
}

impl Substitution<'_> {
    fn naming(&self, name: &str) -> Naming {
        let is_public = self.public_names.as_ref().is_none_or(|names| names.contains(name));
        if is_public || self.variables.declares(name) { Naming::Named } else { Naming::Masked }
    }

    fn run(&self, yaml: &str, decoy: Option<Decoy>, uses: &mut BTreeMap<String, Use>) -> Result<Node, Failure> {
        let mut lookup = |name: &str, has_default| {
            let (value, outcome) = self.variables.value(name, has_default, decoy);
            let noted = uses.entry(name.to_owned()).or_insert(outcome);
            if outcome != Use::Defaulted {
                *noted = outcome;
            }
            value
        };
        let text = envsubst::substitute(yaml, self.syntax, &mut lookup).map_err(Failure::Syntax)?;
        let mut node = helm::parse(&text, None).map_err(|_| Failure::NoLongerYaml)?;
        integers_for_kubernetes(&mut node);
        Ok(node)
    }

    fn names(&self, text: &str) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        // A fault in the text is reported where the whole resource is substituted.
        let _ = envsubst::substitute(text, self.syntax, &mut |name: &str, _| {
            names.insert(name.to_owned());
            None
        });
        names
    }

    fn place_of(&self, resource: &Node, name: &str) -> Option<Origin> {
        let mut places = Vec::new();
        each_text(resource, &mut |text, node| {
            if text.contains(name) && self.names(text).contains(name) {
                let offset =
                    [format!("${{{name}}}"), format!("${{{name}")].iter().find_map(|needle| unescaped(text, needle));
                places.extend(origin_within(node, offset.unwrap_or(0)));
            }
        });
        places.into_iter().min()
    }

    /// Flux knows only a line of the built text. Trying each string alone finds the user's.
    fn explain(&self, resource: &Node, failure: &Failure) -> Diagnostic {
        let mut culprit = None;
        each_text(resource, &mut |text, node| {
            if culprit.is_some() || !has_syntax(text) {
                return;
            }
            let offset = match failure {
                Failure::Syntax(_) => {
                    envsubst::substitute(text, self.syntax, &mut |_: &str, _| None).err().map(|error| error.offset)
                }
                Failure::NoLongerYaml => {
                    let alone = helm::to_yaml(&Map::from_iter([("key", text)]).into());
                    self.run(&alone, None, &mut BTreeMap::new()).err().map(|_| 0)
                }
            };
            culprit = offset.map(|offset| (origin_within(node, offset), self.names(text)));
        });
        let (origin, names) = culprit.unwrap_or_default();
        let (cause, hint) = match failure {
            Failure::Syntax(error) => (
                error.to_string(),
                format!(
                    "write `$${{` to keep it as text, or annotate the resource with `{}`",
                    Mark::SubstituteDisabled
                ),
            ),
            Failure::NoLongerYaml => {
                let public = names.iter().filter(|name| self.naming(name) == Naming::Named);
                let names: Vec<String> = public.map(|name| format!("`${{{name}}}`")).collect();
                let names = if names.is_empty() { "a variable".to_owned() } else { names.join(", ") };
                let hint = "kustomize drops quotes before Flux substitutes, so put the quotes in a variable";
                (format!("with the value of {names} it is no longer YAML"), hint.to_owned())
            }
        };
        let message = format!("Flux can't substitute in {}: {cause}", describe(resource));
        let code = Code::SubstitutionFailed.or_limit(matches!(failure, Failure::Syntax(error) if error.is_limit()));
        Diagnostic::error(code, message).at_origin(origin).at(resource).with_hint(hint)
    }
}

/// Where `needle`, which starts with `$`, stands with no `$` to escape it.
fn unescaped(text: &str, needle: &str) -> Option<usize> {
    let is_live = |&at: &usize| text[..at].bytes().rev().take_while(|&byte| byte == b'$').count() % 2 == 0;
    text.match_indices(needle).map(|(at, _)| at).find(is_live)
}

fn unescaped_source_variable(resource: &Node) -> Option<Diagnostic> {
    let mut place = None;
    each_text(resource, &mut |text, node| {
        if place.is_none() && envsubst::has_source_variable(text) {
            let found = envsubst::SOURCE_PREFIXES.iter().find_map(|prefix| unescaped(text, &format!("${{{prefix}")));
            place = found.map(|offset| origin_within(node, offset));
        }
    });
    let message = "kustomize-controller's substitution refuses `${source.…}` and `${chart.…}`";
    let hint = "beside Flux, write it as `$${source.…}`, which foresail replaces too";
    Some(Diagnostic::warning(Code::SourceVariableUnescaped, message).at_origin(place?).with_hint(hint))
}
