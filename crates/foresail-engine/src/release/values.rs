//! `valuesFrom` and `spec.values`, merged as helm-controller merges them.

use std::collections::BTreeSet;

use foresail_compat::nearest;
use foresail_flux::{DataReference, HelmRelease, ObjectKey};
use foresail_helm::set;
use foresail_yaml::{MASK, Map, Node, Note, Value, helm};

use crate::environment::Presence;
use crate::index::data;
use crate::nodes::{any_text, floats_for_helm};
use crate::scope::Scope;
use crate::secrets::decoy::Decoy;
use crate::secrets::sops;
use crate::secrets::trace::mask_differences;
use crate::secrets::written::{mask_scalars, mask_values};
use crate::stop::{Need, Step};
use crate::unknown::{Placeholders, Remedy, placeholder};
use crate::{Code, Diagnostic, Severity};

const USE_LITERAL: &str = "set `literal: true` on the reference to take the text as it is";

#[derive(Clone, Default)]
pub(super) struct Values {
    layers: Vec<Layer>,
    /// What the release hands to Helm, before source variables are replaced.
    pub merged: Node,
    /// What was issued for the values that `valuesFrom` or SOPS keeps from a preview.
    pub placeholders: Placeholders,
    /// What would give the values that are left out, with no placeholder: any value at all may be among those.
    pub missing: BTreeSet<Remedy>,
}

/// One reference, read.
#[derive(Clone)]
struct Layer {
    reference: Node,
    /// As messages name it.
    name: String,
    content: Content,
}

#[derive(Clone)]
enum Content {
    File(Node),
    /// Text for the `--set` parser.
    Parsed {
        path: String,
        text: Node,
    },
    Literal {
        path: String,
        text: Node,
    },
}

impl Values {
    /// `spec.values` alone.
    pub(super) fn inline(release: HelmRelease) -> Self {
        Self { merged: for_helm(release.values()), ..Self::default() }
    }

    pub(super) fn resolve<'r>(
        scope: Scope,
        release: HelmRelease,
        references: impl Iterator<Item = DataReference<'r>>,
        notes: &mut Vec<Diagnostic>,
    ) -> Step<Self> {
        let mut values = Self::default();
        for reference in references {
            let key = reference.key(release.object().namespace());
            let layer = values.read(scope, &key, reference, notes).map_err(|stop| stop.at(reference.node()))?;
            notes.extend(layer.as_ref().and_then(Layer::mangling));
            values.layers.extend(layer);
        }
        let inline = release.values();
        if is_encrypted(inline) {
            let message = "`spec.values` is encrypted: placeholders stand in for its texts, and the rest is left out";
            notes.push(Diagnostic::warning(Code::UnknownObject, message).at(inline));
            values.note_encrypted(sops::replace_ciphertext(&mut inline.clone()), Remedy::InlineValues);
        }
        values.merged = values.merge(inline)?;

        Ok(values)
    }

    fn note_encrypted(&mut self, replaced: sops::Replaced, remedy: Remedy) {
        for word in replaced.placeholders {
            self.placeholders.issue(word, remedy.clone());
        }
        if replaced.has_dropped_values {
            self.missing.insert(remedy);
        }
    }

    fn read(
        &mut self,
        scope: Scope,
        key: &ObjectKey,
        entry: DataReference,
        notes: &mut Vec<Diagnostic>,
    ) -> Step<Option<Layer>> {
        let reference = entry.node();
        let field = entry.values_key();
        let path = entry.target_path();
        let name = format!("`{field}` of {key}");
        let layer = |content| Some(Layer { reference: reference.clone(), name: name.clone(), content });
        let remedy = Remedy::StandIn(key.clone());
        let unknown = |why: &str, severity| {
            let effect = match path.filter(|_| severity != Severity::Info) {
                Some(path) => format!("`{}` stands in for `{path}`", placeholder(path)),
                None => "the values that it sets are unknown".to_owned(),
            };
            Diagnostic::new(severity, Code::UnknownObject, format!("{key} {why}, so {effect}"))
                .at(reference)
                .suggesting(scope.index.nearest(key))
                .with_hint(format!("give it with {remedy}"))
        };
        let object = match scope.index.require(Need::Values, key)? {
            Presence::Found(object) => object,
            Presence::Absent if entry.is_optional() => return Ok(None),
            Presence::Absent => return Err(scope.index.absent(key).into()),
            Presence::Unknown if entry.is_optional() => {
                notes.push(unknown("is not in git", Severity::Info));
                return Ok(None);
            }
            Presence::Unknown => {
                notes.push(unknown("is not in git", Severity::Warning));
                return Ok(self.stand_in(reference, &name, path, None, remedy).and_then(layer));
            }
        };
        let data = data(object);
        let Some(mut datum) = data.get(field).cloned() else {
            if entry.is_optional() {
                return Ok(None);
            }
            let keys = data.iter().filter(|(_, datum)| !datum.has_secret_key()).map(|(key, _)| key.as_str());
            let missing = Diagnostic::error(Code::ValuesFromMissingKey, format!("{key} has no key `{field}`"));
            let hint = "set `valuesKey` to one of its keys, or `optional: true`";
            return Err(missing.at(entry.values_key_node()).suggesting_or(nearest(field, keys), hint).into());
        };
        if datum.as_str().is_some_and(sops::is_encrypted) {
            if scope.environment.is_live() {
                return Err(Diagnostic::error(Code::SopsUndecrypted, format!("{name} is still encrypted")).into());
            }
            notes.push(unknown("is encrypted", Severity::Warning));
            return Ok(self.stand_in(reference, &name, path, Some(&datum), remedy).and_then(layer));
        }
        let Some(path) = path.map(str::to_owned) else { return Ok(layer(Content::File(parse_file(&datum, &name)?))) };
        datum.add_note(Note::ValuesFrom(name.as_str().into()));
        if entry.is_literal() {
            datum.add_note(Note::Literal);
            return Ok(layer(Content::Literal { path, text: datum }));
        }
        if datum.has_secrets() {
            datum.set_mask(MASK);
        }
        Ok(layer(Content::Parsed { path, text: datum }))
    }

    /// What takes the place of an unknown text. The keys of a SOPS file can be read, though its values can't.
    fn stand_in(
        &mut self,
        reference: &Node,
        name: &str,
        path: Option<&str>,
        encrypted: Option<&Node>,
        remedy: Remedy,
    ) -> Option<Content> {
        if let Some(path) = path {
            self.placeholders.issue(placeholder(path), remedy);
            let mut text = Node::from(placeholder(path)).with_origin(reference.origin.clone());
            text.add_note(Note::ValuesFrom(name.into()));
            return Some(Content::Literal { path: path.to_owned(), text });
        }
        let Some(mut file) = encrypted.and_then(parse_encrypted) else {
            self.missing.insert(remedy);
            return None;
        };
        self.note_encrypted(sops::replace_ciphertext(&mut file), remedy);
        file.add_note_throughout(&Note::ValuesFrom(name.into()));
        Some(Content::File(file))
    }

    /// The references in order, then `inline`.
    pub(super) fn merge(&self, inline: &Node) -> Result<Node, Diagnostic> {
        let mut inline = for_helm(inline);
        if self.layers.is_empty() {
            return Ok(inline);
        }
        let mut merged = Node::from(Map::new());
        for layer in &self.layers {
            if let Content::File(file) = &layer.content {
                helm::merge_values(&mut merged, file);
                continue;
            }
            let before = merged.clone();
            helm::merge_values(&mut merged, &inline);
            layer.write(&mut merged)?;
            write_through(&mut inline, &before, &merged);
        }
        helm::merge_values(&mut merged, &inline);
        Ok(merged)
    }
}

impl Layer {
    fn write(&self, values: &mut Node) -> Result<(), Diagnostic> {
        let written = match &self.content {
            Content::File(_) => Ok(()),
            Content::Literal { path, text } => set::assign(values, path, text.clone()),
            Content::Parsed { path, text } => {
                // After a comma, a secret's text goes on as keys.
                if text.has_secrets() && parsed_alone(text).is_some_and(|all| all.entries().count() > 1) {
                    values.set_mask(MASK);
                }
                parse_into(values, path, text)
            }
        };
        written.map_err(|error| {
            let failure = Diagnostic::error(
                Code::ValuesFromUnparsable,
                format!("{} can't be set at its `targetPath`: {error}", self.name),
            );
            let is_the_text = matches!(&self.content, Content::Parsed { text, .. } if parsed_alone(text).is_none());
            let hint =
                if is_the_text { USE_LITERAL } else { "make `targetPath` fit the maps and lists that are there" };
            failure.at(&self.reference).with_hint(hint)
        })
    }

    /// A warning if the `--set` parser does something to the text that its author is unlikely to want.
    fn mangling(&self) -> Option<Diagnostic> {
        let Content::Parsed { text, .. } = &self.content else { return None };
        let all = parsed_alone(text)?;
        let (typed, _) = unquoted(text.as_str()?);
        let effect = match &all[PROBE].value {
            _ if all.entries().count() > 1 => "is cut at a comma, and the rest sets other values",
            Value::List(_) if typed.contains(['"', ':', '=', '\n']) => "becomes a list, because it starts with `{`",
            Value::String(result) if result.as_str() != typed.replace("\\,", ",").replace("\\{", "{") => {
                "loses a backslash or a comma"
            }
            _ => return None,
        };
        let message = format!("Flux reads {} as `--set` would, so it {effect}", self.name);
        Some(Diagnostic::warning(Code::ValuesFromMangled, message).at(&self.reference).with_hint(USE_LITERAL))
    }
}

/// A key that no text would name.
const PROBE: &str = "\u{1}";

fn parsed_alone(text: &Node) -> Option<Node> {
    let mut values = Node::null();
    parse_into(&mut values, PROBE, text).ok().map(|()| values)
}

fn parse_into(values: &mut Node, path: &str, source: &Node) -> Result<(), foresail_helm::Error> {
    let (text, kind) = unquoted(source.as_str().unwrap_or_default());
    set::apply_from(values, kind, &format!("{path}={text}"), source)
}

fn unquoted(text: &str) -> (&str, set::Kind<'static>) {
    let is_quoted = ['\'', '"'].iter().any(|&quote| text.starts_with(quote) && text.ends_with(quote));
    if is_quoted { (text.trim_matches(['\'', '"']), set::Kind::String) } else { (text, set::Kind::Typed) }
}

/// Flux's merge shares the maps and lists of `spec.values` that it needn't copy, so a write to `written` lands there too.
fn write_through(inline: &mut Node, before: &Node, written: &Node) {
    let Some(entries) = inline.as_map_mut() else { return };
    for (key, own) in entries.iter_mut() {
        let now = &written[key.as_str()];
        match (&own.value, &now.value) {
            (Value::Map(_), Value::Map(_)) if before[key.as_str()].as_map().is_some() => {
                write_through(own, &before[key.as_str()], now)
            }
            (Value::Map(_), Value::Map(_)) => *own = now.clone(),
            // A list that had to grow, or that was replaced, is another list.
            (Value::List(old), Value::List(new)) if old.len() == new.len() && own.origin == now.origin => {
                *own = now.clone()
            }
            _ => {}
        }
    }
}

/// Whether SOPS encrypted any of it, and it has not been decrypted.
fn is_encrypted(inline: &Node) -> bool {
    inline.has_secrets() && any_text(inline, &sops::is_encrypted)
}

pub(super) fn for_helm(inline: &Node) -> Node {
    let mut values = inline.clone();
    values.make_map();
    floats_for_helm(&mut values);
    if is_encrypted(&values) {
        sops::replace_ciphertext(&mut values);
    }
    values
}

fn parse_file(datum: &Node, name: &str) -> Step<Node> {
    let parse = |datum: &Node| helm::parse(datum.as_str().unwrap_or_default(), datum.embedded_origin().as_ref());
    let invalid = |cause: String| {
        Diagnostic::error(Code::ValuesFromInvalid, format!("{name} {cause}")).sensitive(datum.has_secrets())
    };
    let mut file = parse(datum).map_err(|error| {
        let cause =
            if datum.has_secrets() { "is not valid YAML".to_owned() } else { format!("is not valid YAML: {error}") };
        let code = Code::ValuesFromInvalid.or_limit(error.is_limit());
        Diagnostic { code, ..invalid(cause) }.at_origin(error.origin().cloned())
    })?;
    if !file.is_null() && file.as_map().is_none() {
        let failure = invalid(format!("must hold a map of values, but holds {}", file.type_name()));
        return Err(failure.with_hint("to set one value, give the reference a `targetPath`").into());
    }
    file.make_map();
    match datum.mask() {
        None => {}
        Some(MASK) => mask_values(&mut file),
        Some(_) => {
            for kind in Decoy::BOTH {
                match parse(&kind.of(datum)) {
                    Ok(decoy) => mask_differences(&mut file, &decoy, kind),
                    Err(_) => mask_scalars(&mut file),
                }
            }
        }
    }
    file.add_note_throughout(&Note::ValuesFrom(name.into()));
    Ok(file)
}

fn parse_encrypted(datum: &Node) -> Option<Node> {
    let mut file =
        helm::parse(datum.as_str()?, datum.embedded_origin().as_ref()).ok().filter(sops::is_encrypted_document)?;
    file.make_map().remove("sops");
    if datum.has_secrets() {
        mask_scalars(&mut file);
    }

    Some(file)
}
