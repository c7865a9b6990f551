//! The last word on what a diff shows.

use std::collections::BTreeSet;

use foresail_yaml::{MASK, Node};

use crate::nodes::{any_text, each_scalar};
use crate::{Comparison, Kind, Pair};

/// The characters and the length of the hash that kustomize appends to a generated name.
const HASH_ALPHABET: &str = "2456789bcdfghkmt";
const HASH_LENGTH: usize = 10;

/// Takes every mask off if secrets are shown. Else hides generated Secrets' hashes, on which guesses could be tried.
pub(crate) fn settle_masks(comparison: &mut Comparison, shows_secrets: bool) {
    if shows_secrets {
        return each_node(comparison, Node::unmask);
    }
    let built = comparison
        .kustomizations
        .iter()
        .flat_map(|pair| pair.base.iter().chain(&pair.head))
        .flat_map(|built| &built.resources);
    let names = built
        .filter(|object| Kind::of(object) == Some(Kind::Secret))
        .filter_map(|secret| secret["metadata"]["name"].as_str());
    let generated: BTreeSet<String> = names.filter(|name| stem(name).is_some()).map(str::to_owned).collect();
    if generated.is_empty() {
        return;
    }
    each_node(comparison, |node| {
        if any_text(node, &|text| generated.contains(text)) {
            each_scalar(node, |scalar| {
                let name = scalar.as_str().filter(|text| scalar.mask().is_none() && generated.contains(*text));
                if let Some(shown) = name.and_then(stem).map(|stem| format!("{stem}-{MASK}")) {
                    scalar.set_mask(shown);
                }
            });
        }
    });
}

fn stem(name: &str) -> Option<&str> {
    let (stem, hash) = name.rsplit_once('-')?;
    (hash.len() == HASH_LENGTH && hash.chars().all(|c| HASH_ALPHABET.contains(c))).then_some(stem)
}

fn each_node(comparison: &mut Comparison, mut change: impl FnMut(&mut Node)) {
    fn sides<T>(pair: &mut Pair<T>) -> impl Iterator<Item = &mut T> {
        pair.base.iter_mut().chain(&mut pair.head)
    }
    for built in comparison.kustomizations.iter_mut().flat_map(sides) {
        built.resources.iter_mut().chain([&mut built.object]).for_each(&mut change);
    }
    for release in comparison.releases.iter_mut().flat_map(sides) {
        let resources = release.resources.iter_mut().map(|resource| &mut resource.object);
        resources.chain([&mut release.object, &mut release.values]).for_each(&mut change);
    }
}
