//! The values that a release sets and that nothing reads.

use std::rc::Rc;

use foresail_template::Reads;
use foresail_yaml::{Map, Node, Origin, Path, Segment, Text};

use super::{Coalescer, GLOBAL, History, Instance, Nulls, Resolved};
use crate::error::Result;

/// A value that the release sets, and that no template, condition or `map.yaml` read.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct UnreadValue {
    /// Where it is in the values. For a map, nothing in it was read.
    pub path: Path,
    /// Where it was set.
    pub origin: Option<Origin>,
    /// Whether the chart knows the key: its defaults have it, or a template names it in a branch that wasn't taken.
    /// One that isn't known is probably a mistake.
    pub is_known: bool,
    /// For one that isn't known, the real key that was probably meant.
    pub nearest: Option<Path>,
}

pub(crate) fn find_unread(resolved: &Resolved<'_>, reads: &Rc<Reads>) -> Result<Vec<UnreadValue>> {
    let charts = resolved.charts.all();
    for (keys, chart) in &charts {
        let own = note_path(reads, keys.iter().map(Text::as_str));
        for dependency in chart.chart.metadata().declared() {
            for condition in dependency.condition.trim().split(',') {
                note_path(&own, condition.split('.'));
            }
            dependency.tags.iter().for_each(|tag| drop(note_path(reads, ["tags", tag])));
        }
    }
    let defaults =
        Coalescer { nulls: Nulls::Keep, history: History::Forget }.chart(&resolved.charts, Map::new().into())?;
    let mut search = Search { charts: &resolved.charts, defaults: &defaults, path: Path::new(), found: Vec::new() };
    search.map(
        &resolved.given,
        &Place { reads: vec![reads.clone()], defaults: vec![&defaults], chart: Some(&resolved.charts) },
    );
    Ok(search.found)
}

fn note_path<'k>(reads: &Rc<Reads>, keys: impl IntoIterator<Item = &'k str>) -> Rc<Reads> {
    keys.into_iter().fold(reads.clone(), |reads, key| {
        let child = reads.child(key);
        child.note_asked();
        child
    })
}

/// All that is known about one place in the values. A global is in several places at once.
struct Place<'a> {
    reads: Vec<Rc<Reads>>,
    defaults: Vec<&'a Node>,
    /// The chart whose values start here.
    chart: Option<&'a Instance<'a>>,
}

impl<'a> Place<'a> {
    fn child(&self, key: &str) -> Self {
        let mut reads: Vec<_> = self.reads.iter().map(|reads| reads.child(key)).collect();
        let mut defaults: Vec<_> = self.defaults.iter().filter_map(|node| node.get(key)).collect();
        for child in self.chart.iter().filter(|_| key == GLOBAL).flat_map(|chart| &chart.children) {
            let own = self.child(&child.name);
            let global = own.child(GLOBAL);
            if own.reads.iter().any(|reads| reads.was_whole()) {
                global.reads.iter().for_each(|reads| reads.note_whole());
            }
            reads.extend(global.reads);
            defaults.extend(global.defaults);
        }
        Self { reads, defaults, chart: self.chart.and_then(|chart| chart.child(key)) }
    }

    fn any(&self, holds: impl Fn(&Reads) -> bool) -> bool {
        self.reads.iter().any(|reads| holds(reads))
    }

    /// The keys that the defaults have here, or that templates asked for.
    fn real_keys(&self) -> Vec<Text> {
        let defaults = self.defaults.iter().flat_map(|node| node.entries()).map(|(key, _)| key.clone());
        defaults.chain(self.reads.iter().flat_map(|reads| reads.asked_keys())).collect()
    }

    /// Whether `key` holds the values of a subchart that is switched off.
    fn is_switched_off(&self, key: &str) -> bool {
        self.chart.is_some_and(|chart| {
            chart.child(key).is_none()
                && chart.chart.metadata().declared().iter().any(|dependency| dependency.key() == key)
        })
    }
}

struct Search<'a> {
    charts: &'a Instance<'a>,
    defaults: &'a Node,
    path: Path,
    found: Vec<UnreadValue>,
}

impl Search<'_> {
    fn map(&mut self, given: &Node, place: &Place<'_>) {
        let has_defaults = place.defaults.iter().flat_map(|node| node.entries()).any(|(_, node)| !node.is_null());
        let is_any_asked = || given.entries().any(|(key, _)| place.child(key).any(Reads::was_asked));
        // Without its keys, a map that was tested might have been empty.
        if place.any(Reads::was_whole) || place.any(Reads::was_tested) && !has_defaults && !is_any_asked() {
            return;
        }
        let real_keys = place.real_keys();
        // A null takes a default away, which matters to whoever doesn't find it.
        for (key, node) in given.entries().filter(|(key, node)| !node.is_null() && !place.is_switched_off(key)) {
            let inner = place.child(key);
            let was_asked = inner.any(Reads::was_asked);
            let has_default = !inner.defaults.is_empty();
            self.path.push(key);
            let is_known =
                was_asked || has_default || real_keys.is_empty() || key == GLOBAL || self.is_named_in_a_template();
            if is_known && node.mask().is_none() && node.entries().next().is_some() {
                self.map(node, &inner);
            } else if !was_asked && !inner.any(Reads::was_whole) {
                let nearest = if is_known { None } else { self.nearest(key, &real_keys) };
                self.found.push(UnreadValue {
                    path: self.path.clone(),
                    origin: node.origin.clone(),
                    is_known,
                    nearest,
                });
            }
            self.path.pop();
        }
    }

    /// Whether a template of the chart that the path leads into has its last two keys, as in `.ingress.className`.
    fn is_named_in_a_template(&self) -> bool {
        let mut keys: Vec<&str> = self.path.segments().iter().filter_map(key_of).collect();
        let mut chart = self.charts;
        while let Some(child) = keys.first().and_then(|key| chart.child(key)) {
            chart = child;
            keys = keys.split_off(1);
        }
        let wanted = match keys[..] {
            [] => return true,
            [.., key] if key.contains('.') => return false,
            [key] => format!(".Values.{key}"),
            [.., parent, key] => format!(".{parent}.{key}"),
        };
        let finder = memchr::memmem::Finder::new(&wanted);
        chart.all().iter().flat_map(|(_, chart)| chart.chart.templates()).any(|file| {
            let ends_here =
                |at: usize| file.content.get(at + wanted.len()).is_none_or(|next| !next.is_ascii_alphanumeric());
            finder.find_iter(&file.content).any(ends_here)
        })
    }

    /// The nested keys that a dotted one spells, a misspelling of a key beside it, or the same key at another level.
    fn nearest(&self, key: &str, real_keys: &[Text]) -> Option<Path> {
        let mut parent = self.path.clone();
        parent.pop();
        if key.split_once('.').is_some_and(|(first, _)| real_keys.iter().any(|real| real == first)) {
            return Some(key.split('.').fold(parent, |path, step| path.join(step)));
        }
        let beside = |real: &Text| parent.join(real);
        let is_renamed =
            |real: &&Text| key.len().min(real.len()) >= 4 && (real.starts_with(key) || key.starts_with(real.as_str()));
        foresail_compat::nearest(key, real_keys.iter().map(Text::as_str))
            .map(|real| parent.join(real))
            .or_else(|| self.elsewhere(key))
            .or_else(|| real_keys.iter().find(is_renamed).map(beside))
    }

    /// The place of `key` in the defaults that the fewest steps lead to from here.
    fn elsewhere(&self, key: &str) -> Option<Path> {
        let mut places = Vec::new();
        let mut pending = vec![(Path::new(), self.defaults)];
        while let Some((path, node)) = pending.pop() {
            places.extend(node.get(key).map(|_| path.join(key)));
            pending.extend(
                node.entries()
                    .filter(|(_, inner)| inner.as_map().is_some())
                    .map(|(key, inner)| (path.join(key), inner)),
            );
        }
        let steps = |place: &Path| {
            let shared = place.segments().iter().zip(self.path.segments()).take_while(|(a, b)| a == b).count();
            (place.segments().len() - shared, self.path.segments().len() - shared)
        };
        // A key such as `enabled` is everywhere, so only one that is straight above or below counts.
        places.retain(|place| steps(place).0 == 1 || steps(place).1 == 1);
        places.into_iter().rev().min_by_key(|place| steps(place).0 + steps(place).1)
    }
}

fn key_of(segment: &Segment) -> Option<&str> {
    if let Segment::Key(key) = segment { Some(key) } else { None }
}
