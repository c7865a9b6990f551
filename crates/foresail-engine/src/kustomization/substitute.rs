//! `postBuild` substitution in one resource: written as YAML, substituted as text, and read again.

use std::collections::{BTreeMap, BTreeSet};

use foresail_yaml::{MASK, Map, Node, Origin, helm};

use super::variables::{Use, Variables};
use crate::envsubst::{self, Syntax};
use crate::nodes::{any_text, each_text, integers_for_kubernetes, origin_within, restore_history};
use crate::object::{describe, is_marked};
use crate::scope::Scope;
use crate::secrets::decoy::Decoy;
use crate::secrets::{mask_content, mask_resources};
use crate::stop::Step;
use crate::{Code, Diagnostic, Kind, Severity};

const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";

enum Failure {
    Syntax(envsubst::SyntaxError),
    NoLongerYaml,
}

pub(super) fn resource(
    scope: Scope,
    resource: &mut Node,
    variables: &Variables,
    unknown: &mut BTreeSet<String>,
    notes: &mut Vec<Diagnostic>,
) -> Step<()> {
    if !any_text(resource, &has_syntax) || is_marked(resource, OPT_OUT, "disabled") {
        return Ok(());
    }
    let syntax = if scope.has_extensions() { Syntax::KeepSourceVariables } else { Syntax::Flux };
    let substitution = Substitution { variables, syntax };
    let is_sensitive = Kind::of(resource) == Some(Kind::Secret) || resource.has_secrets();
    let text = helm::to_yaml(resource);

    let mut uses = BTreeMap::new();
    let result = substitution.run(&text, None, &mut uses);
    for (name, &outcome) in &uses {
        let Some(complaint) = variables.complaint(name, outcome, scope.is_flux_2_9()) else { continue };
        let complaint = complaint.at_origin(substitution.place_of(resource, name)).at(resource).sensitive(is_sensitive);
        if complaint.severity == Severity::Error {
            return Err(complaint.into());
        }
        unknown.extend((outcome == Use::Unknown).then(|| name.clone()));
        notes.push(complaint);
    }
    let mut fresh = result.map_err(|failure| substitution.explain(resource, &failure).sensitive(is_sensitive))?;
    notes.extend(unescaped_source_variable(resource).map(|note| note.sensitive(is_sensitive)));

    restore_history(&mut fresh, resource, &mut |changed, original| {
        if original.has_secrets() {
            changed.set_mask(MASK);
        }
        for name in substitution.names(original.as_str().unwrap_or_default()) {
            changed.add_note(variables.explain(&name));
        }
    });
    if uses.keys().any(|name| variables.is_secret(name)) {
        for kind in Decoy::BOTH {
            match substitution.run(&text, Some(kind), &mut BTreeMap::new()) {
                Ok(decoy) => mask_resources([&mut fresh], &[&decoy], kind),
                Err(_) => mask_content(&mut fresh),
            }
        }
    }
    *resource = fresh;
    Ok(())
}

fn has_syntax(text: &str) -> bool {
    text.contains('$') && (text.contains("${") || text.contains("$$"))
}

struct Substitution<'a> {
    variables: &'a Variables,
    syntax: Syntax,
}

impl Substitution<'_> {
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
                format!("write `$${{` to keep it as text, or annotate the resource with `{OPT_OUT}: disabled`"),
            ),
            Failure::NoLongerYaml => {
                let names: Vec<String> = names.iter().map(|name| format!("`${{{name}}}`")).collect();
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
