//! The same edit to many objects, or to one object in several clusters, so that it is shown once.

use std::collections::{BTreeSet, HashSet};

use foresail_diff::{Change, ChangeKind, Field};
use serde::Serialize;

use super::entry::{Block, Entry, Part, parts};
use super::lines::{self, Line};
use super::words::{abridged, count, group_by, without_names};

/// Fewer objects are as easily read one by one.
const FEWEST: usize = 3;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Common {
    /// "The same in 28 Deployments".
    pub(crate) title: String,
    /// Which they are.
    pub(crate) about: String,
    #[serde(skip)]
    pub(crate) lines: Vec<Line>,
    /// The positions of the entries that have it.
    pub(crate) entries: BTreeSet<usize>,
}

/// A part of an entry, by their positions.
type Holder = (usize, usize);

/// One field of one part.
#[derive(Clone, Copy)]
struct Instance<'a> {
    holder: Holder,
    position: usize,
    field: &'a Field,
}

/// Takes what is common out of each entry's `own` blocks.
pub(super) fn lift(entries: &mut [Entry], changes: &[Change]) -> Vec<Common> {
    let all: Vec<Vec<Part<'_>>> = entries.iter().map(|entry| parts(&changes[entry.change])).collect();
    let part = |(entry, part): Holder| &all[entry][part];
    let mut instances = Vec::new();
    for (entry, parts) in all.iter().enumerate() {
        // What is removed is not spelled out, and no two new objects are read as one.
        for (at, part) in parts.iter().enumerate().filter(|(_, part)| part.change != ChangeKind::Removed) {
            instances.extend(part.fields.iter().enumerate().map(|(position, field)| Instance {
                holder: (entry, at),
                position,
                field,
            }));
        }
    }
    let likeness = |instance: &Instance<'_>| {
        let part = part(instance.holder);
        let text = serde_json::to_string(instance.field).unwrap_or_default();
        let is_added = part.change == ChangeKind::Added;
        let name = &entries[instance.holder.0].content.name;
        (
            part.kind,
            part.is_applied,
            is_added.then_some(&part.title),
            if is_added { text } else { without_names(&text, &[name]) },
        )
    };
    let object = |holder: Holder| (&entries[holder.0].content.title, &part(holder).title);
    let is_common = |alike: &Vec<Instance<'_>>| {
        let objects: BTreeSet<_> = alike.iter().map(|instance| object(instance.holder)).collect();
        objects.len() >= FEWEST || (objects.len() == 1 && alike[0].holder != alike[alike.len() - 1].holder)
    };
    let common: Vec<Vec<Instance<'_>>> = group_by(instances, likeness).into_iter().filter(is_common).collect();
    let lifted: HashSet<(Holder, usize)> =
        common.iter().flatten().map(|instance| (instance.holder, instance.position)).collect();

    let holders = |alike: &&Vec<Instance<'_>>| alike.iter().map(|instance| instance.holder).collect::<Vec<_>>();
    let describe = |fields: Vec<&Vec<Instance<'_>>>| {
        let holders = holders(&fields[0]);
        let objects: BTreeSet<_> = holders.iter().map(|holder| object(*holder)).collect();
        let owners = Vec::from_iter(objects.iter().map(|(owner, _)| String::clone(owner)).collect::<BTreeSet<_>>());
        let first = part(holders[0]);
        let has_own_names = fields.iter().any(|alike| alike.iter().any(|other| other.field != alike[0].field));
        let (title, about) = if objects.len() == 1 {
            let clusters: Vec<String> =
                holders.iter().flat_map(|(entry, _)| entries[*entry].clusters.clone()).collect();
            (format!("The same in {}", count(clusters.len(), "cluster")), format!("{} of {}", first.title, owners[0]))
        } else {
            let example = if has_own_names { ", each with its own name" } else { "" };
            (format!("The same in {} × {}{example}", first.kind, objects.len()), abridged(&owners, 4))
        };
        let lines = lines::of_fields(fields.iter().map(|alike| alike[0].field));
        Common { title, about, lines, entries: holders.iter().map(|(entry, _)| *entry).collect() }
    };
    let common = group_by(&common, holders).into_iter().map(describe).collect();

    for (at, (entry, parts)) in entries.iter_mut().zip(&all).enumerate() {
        let own = |(number, part): (usize, &Part<'_>)| {
            let rest =
                part.fields.iter().enumerate().filter(|(position, _)| !lifted.contains(&((at, number), *position)));
            let rest: Vec<&Field> = rest.map(|(_, field)| *field).collect();
            let block = &entry.content.blocks[number];
            match rest.len() {
                length if length == part.fields.len() => Some(block.clone()),
                0 if part.change == ChangeKind::Changed => None,
                _ => Some(Block { lines: lines::of_fields(rest), ..block.clone() }),
            }
        };
        entry.own = parts.iter().enumerate().filter_map(own).collect();
    }
    common
}
