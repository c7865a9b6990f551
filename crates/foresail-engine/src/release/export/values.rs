//! What an exported HelmRelease must set beyond what it sets today.
//!
//! The extensions run twice: on the preview's values, and on the same with [symbols](super::symbols) for Flux's
//! variables. Where the first run changes a value, the second one's result is written if substituting in it gives the
//! same, so that a copy of `${password}` is `${password}`. Otherwise the value itself is written, unless it is secret.
//! Last, [`probes`](super::probes) look for anything that a preview only guesses.

use foresail_flux::{DataReference, HelmRelease, Kind};
use foresail_yaml::{Map, Node, Text};

use super::super::render::Rendering;
use super::super::values::Values;
use super::probes::Probes;
use super::refusal::impossible;
use super::symbols::Symbols;
use super::tree::{at, below, differences, entry, open_at, path};
use crate::index::data;
use crate::nodes::integers_for_kubernetes;
use crate::secrets::sops;
use crate::stop::Step;
use crate::unknown::Remedy;
use crate::{Diagnostic, Extension};

/// A value for `spec.values`, with the keys that lead to it.
pub(super) type Edit = (Vec<Text>, Node);

pub(super) struct Resolved {
    pub edits: Vec<Edit>,
    /// For each entry of `valuesFrom`, whether it stays.
    pub keeps_reference: Vec<bool>,
}

/// `inline` and `defaults` are `spec.values` and the chart's own values, with symbols.
pub(super) fn resolve(
    mut rendering: Rendering,
    symbols: &Symbols,
    inline: Node,
    defaults: Option<Node>,
) -> Step<Resolved> {
    let plan = rendering.plan;
    let release = HelmRelease(&plan.object);
    let computes_values =
        rendering.prepared.extensions.iter().any(|used| matches!(used, Extension::Map | Extension::ExpandValues));
    let keeps_reference: Vec<bool> =
        release.values_from().map(|reference| !gives_way(&rendering, reference, computes_values)).collect();
    let kept = release.values_from().zip(&keeps_reference).filter(|(_, is_kept)| **is_kept);

    let stock = Values::resolve(rendering.scope, release, kept.map(|(reference, _)| reference), &mut Vec::new())?;

    let real = extended(&rendering, computes_values)?;
    if computes_values {
        check_files_are_known(&rendering)?;
        Probes::of(&rendering, symbols).check_context(&real)?;
    }
    let real_defaults = rendering.prepared.defaults.clone().unwrap_or_default();
    let prepared = &mut rendering.prepared;
    prepared.values = plan.values.merge(&inline)?;
    if let Some(defaults) = &defaults {
        prepared.chart = prepared.chart.with_default_values(defaults.clone());
    }
    prepared.defaults = defaults;
    prepared.replaced.used_secrets = false;
    // A template may well fail on a symbol, which only means that it does more than copy it.
    let symbolic = extended(&rendering, computes_values).unwrap_or_default();

    let mut edits = Vec::new();
    for keys in differences(&real, &stock.merged) {
        let value = choose(&rendering, symbols, &real, &symbolic, &keys)?;
        edits.push((keys, value));
    }
    let mut exported = inline;
    for (keys, value) in &edits {
        *entry(&mut exported, keys) = value.clone();
    }
    check_precedence(&stock, symbols, &exported, &real)?;
    if computes_values {
        Probes::of(&rendering, symbols).check_unknowns(&stock.merge(&exported)?)?;
    }

    let moved = moved_defaults(&rendering, symbols, &real, &real_defaults)?;
    if !moved.is_empty() {
        check_files_are_known(&rendering)?;
    }
    edits.extend(moved);
    edits.iter_mut().for_each(|(_, value)| integers_for_kubernetes(value));
    Ok(Resolved { edits, keeps_reference })
}

/// The values with which Helm alone renders what the extensions do, with those that depend on a secret masked.
fn extended(rendering: &Rendering, computes_values: bool) -> Step<Node> {
    if !computes_values {
        return Ok(rendering.prepared.values.clone());
    }
    rendering.masked_values(foresail_helm::stock_values).map_err(|stop| {
        stop.map(|failure| {
            let hint = "set that value in the release, or apply it with `reconcile`";
            impossible(&failure.message, hint).at_origin(failure.origin)
        })
    })
}

/// What to write at `keys`.
fn choose(rendering: &Rendering, symbols: &Symbols, real: &Node, symbolic: &Node, keys: &[Text]) -> Step<Node> {
    let writable = |values| open_at(values, keys).filter(|value| !rendering.placeholders.are_in(value));
    let is_faithful = |value: &&Node| symbols.are_in(value) && symbols.substituted(value).as_ref() == at(real, keys);
    let chosen = writable(symbolic).filter(is_faithful).or_else(|| writable(real));
    Ok(chosen.cloned().ok_or_else(|| made_from_hidden(keys))?)
}

fn made_from_hidden(keys: &[Text]) -> Diagnostic {
    let cause = format!("`{}` is made from a secret or an unknown value, which only an extension can do", path(keys));
    impossible(cause, "set it by a variable or a reference of its own")
}

/// The chart's defaults that hold a secret or unknown variable, which Flux can replace only in the HelmRelease.
fn moved_defaults(rendering: &Rendering, symbols: &Symbols, real: &Node, real_defaults: &Node) -> Step<Vec<Edit>> {
    let Some(defaults) = &rendering.prepared.defaults else { return Ok(Vec::new()) };
    let mut moved = Vec::new();
    let mut pending = vec![(Vec::new(), defaults)];
    while let Some((keys, value)) = pending.pop() {
        let given = at(real, &keys);
        let is_overridden = given.is_some_and(|given| given.as_map().is_none() || value.as_map().is_none());
        if is_overridden || !symbols.are_in(value) {
            continue;
        }
        if value.as_map().is_some() {
            pending.extend(value.entries().map(|(key, child)| (below(&keys, key), child)));
        } else if symbols.substituted(value).as_ref() == at(real_defaults, &keys) {
            moved.push((keys, value.clone()));
        } else {
            let cause = format!("Flux's substitution would not give `{}` the same text as its chart has", path(&keys));
            return Err(impossible(cause, "bring that value in through `valuesFrom`").into());
        }
    }
    Ok(moved)
}

/// Whether a ConfigMap's text for a `targetPath` must be written to `spec.values` instead.
fn gives_way(rendering: &Rendering, reference: DataReference, computes_values: bool) -> bool {
    let is_one_value = reference.kind() == Kind::ConfigMap && reference.target_path().is_some();
    let Some(text) = text_of(rendering, reference).filter(|_| is_one_value) else { return false };
    if reference.is_literal() {
        return !rendering.scope.features().literal_values;
    }
    // The reference beats `spec.values`, so a template would beat its own result.
    computes_values && text.contains("{{")
}

fn text_of(rendering: &Rendering, reference: DataReference) -> Option<String> {
    let object = rendering.scope.index.get(&reference.key(&rendering.plan.id.namespace))?;
    Some(data(object).get(reference.values_key()).and_then(Node::as_str).unwrap_or_default().to_owned())
}

/// What is written to `spec.values` beats a file of values, so it must be known that the file sets nothing there.
fn check_files_are_known(rendering: &Rendering) -> Step<()> {
    let mut files = HelmRelease(&rendering.plan.object).values_from().filter(|file| file.target_path().is_none());
    let Some(unknown) = files.find(|file| text_of(rendering, *file).is_none_or(|text| sops::is_encrypted(&text)))
    else {
        return Ok(());
    };
    let key = unknown.key(&rendering.plan.id.namespace);
    let cause = format!("the values in {key} are unknown, and may bear on those that it would write");
    Err(impossible(cause, format!("give them with {}", Remedy::StandIn(key.clone()))).at(unknown.node()).into())
}

/// Whether Flux's merge lets each of the edits through.
fn check_precedence(stock: &Values, symbols: &Symbols, exported: &Node, real: &Node) -> Step<()> {
    let merged = stock.merge(&symbols.substituted(exported).unwrap_or_else(|| Map::new().into()))?;
    let Some(keys) = differences(real, &merged).pop().filter(|_| real.mask().is_none()) else { return Ok(()) };
    let cause = format!("a reference in `valuesFrom` would override what the extensions make of `{}`", path(&keys));
    Err(impossible(cause, "set that value in `spec.values`").into())
}
