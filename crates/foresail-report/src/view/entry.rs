//! One change, as a row of the table and a section below it.

use std::collections::{BTreeMap, BTreeSet};

use foresail_diff::{Change, ChangeKind, Field, Fold, Image, Resource, RiskCode, Severity, Status};
use serde::Serialize;

use super::lines::{self, Line};
use super::words::{count, group_by, title};

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Entry {
    #[serde(flatten)]
    pub(crate) content: Content,
    pub(crate) clusters: Vec<String>,
    /// Its risks' codes, and `failed` or `skipped`, worst first.
    pub(crate) effects: Vec<Effect>,
    /// Its blocks, less what is [common](super::common).
    #[serde(skip)]
    pub(crate) own: Vec<Block>,
    /// Whether its resources are compared.
    pub(crate) is_compared: bool,
    /// Whether the head could not be rendered, by no fault of its own.
    pub(crate) is_skipped: bool,
    /// The position of the first of its changes.
    #[serde(skip)]
    pub(super) change: usize,
}

/// What must be equal for two clusters to share an entry.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Content {
    /// `namespace/name`, after the kind unless that is HelmRelease.
    pub(crate) title: String,
    pub(crate) kind: String,
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) change: ChangeKind,
    /// "2.3.0 → 2.4.1", or nothing.
    pub(crate) chart: String,
    /// "cart 1.8.2 → 1.9.0".
    pub(crate) images: Vec<String>,
    /// "1 added, 2 changed".
    pub(crate) resources: String,
    pub(crate) blocks: Vec<Block>,
    /// Sentences on what is folded, what was not compared, and the risks that are only information.
    pub(crate) notes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Effect {
    pub(crate) severity: Severity,
    #[serde(skip)]
    rank: Option<RiskCode>,
    pub(crate) code: &'static str,
}

/// The values, or one resource.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Block {
    pub(crate) title: String,
    pub(crate) change: ChangeKind,
    pub(crate) is_applied: bool,
    pub(crate) lines: Vec<Line>,
}

/// A block, before it is made into lines.
pub(super) struct Part<'a> {
    pub(super) title: String,
    pub(super) kind: &'a str,
    pub(super) change: ChangeKind,
    pub(super) is_applied: bool,
    pub(super) fields: Vec<&'a Field>,
}

impl Block {
    /// "added", "not applied", both, or nothing.
    pub(crate) fn remark(&self) -> String {
        match (self.change, self.is_applied) {
            (ChangeKind::Changed, true) => String::new(),
            (ChangeKind::Changed, false) => "not applied".to_owned(),
            (change, true) => change.to_string(),
            (ChangeKind::Removed, false) => "removed from git, and stays".to_owned(),
            (change, false) => format!("{change}, not applied"),
        }
    }
}

/// The entries, and for each change the position of its own.
pub(super) fn group(changes: &[Change]) -> (Vec<Entry>, Vec<usize>) {
    let contents: Vec<(Content, Vec<Effect>)> =
        changes.iter().map(|change| (content(change), effects(change))).collect();
    let mut groups = group_by(0..changes.len(), |&at| {
        let (content, effects) = &contents[at];
        (content, effects.iter().map(|effect| effect.code).collect::<Vec<_>>())
    });
    groups.sort_by_key(|group| {
        let (content, effects) = &contents[group[0]];
        (effects.first().map_or(Severity::Info, |effect| effect.severity), &content.kind, &content.title)
    });
    let mut entry_of = vec![0; changes.len()];
    for (position, group) in groups.iter().enumerate() {
        group.iter().for_each(|&at| entry_of[at] = position);
    }
    let entry = |group: Vec<usize>| {
        let (content, effects) = contents[group[0]].clone();
        Entry {
            content,
            effects,
            clusters: group.iter().map(|&at| changes[at].cluster.clone()).collect(),
            own: Vec::new(),
            is_compared: not_compared(&changes[group[0]]).is_none(),
            is_skipped: changes[group[0]].status.new == Some(Status::Skipped),
            change: group[0],
        }
    };
    (groups.into_iter().map(entry).collect(), entry_of)
}

/// A change's own fields, its values, and each resource that has something to show.
pub(super) fn parts(change: &Change) -> Vec<Part<'_>> {
    let own = [("HelmRelease", &change.spec), ("values", &change.values)].into_iter().map(|(title, fields)| Part {
        title: title.to_owned(),
        kind: title,
        change: ChangeKind::Changed,
        is_applied: true,
        fields: fields.iter().collect(),
    });
    let resources = change.resources.iter().map(|resource| Part {
        title: resource.title(),
        kind: &resource.kind,
        change: resource.change,
        is_applied: resource.applied,
        fields: resource.fields.iter().filter(|field| field.fold.is_none()).collect(),
    });
    own.chain(resources).filter(|part| part.change != ChangeKind::Changed || !part.fields.is_empty()).collect()
}

fn effects(change: &Change) -> Vec<Effect> {
    let status = match change.status.new {
        Some(Status::Failed) => Some(Effect { severity: Severity::Error, rank: None, code: "failed" }),
        Some(Status::Skipped) => Some(Effect { severity: Severity::Info, rank: None, code: "skipped" }),
        _ => None,
    };
    let risks = change.risks.iter().map(|risk| Effect {
        severity: risk.severity,
        rank: Some(risk.code),
        code: risk.code.as_str(),
    });
    let mut seen = BTreeSet::new();
    status
        .into_iter()
        .chain(risks)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter(|effect| seen.insert(effect.code))
        .collect()
}

fn content(change: &Change) -> Content {
    let block = |Part { title, change, is_applied, fields, .. }| Block {
        title,
        change,
        is_applied,
        lines: lines::of_fields(fields),
    };
    let tally = |word: &str, is_counted: &dyn Fn(&Resource) -> bool| {
        let number = change.resources.iter().filter(|resource| is_counted(resource)).count();
        (number > 0).then(|| format!("{number} {word}"))
    };
    let applied = ChangeKind::ALL
        .iter()
        .filter_map(|kind| tally(kind.as_str(), &|resource| resource.applied && resource.change == *kind));
    let informative =
        change.risks.iter().filter(|risk| risk.severity == Severity::Info).map(|risk| risk.message.clone());
    Content {
        title: title(change),
        kind: change.kind.clone(),
        namespace: change.namespace.clone(),
        name: change.name.clone(),
        change: change.change,
        chart: match (&change.chart.old, &change.chart.new) {
            (Some(old), Some(new)) if old != new => match [old, new].map(|version| version.split('+').next()) {
                [Some(old), Some(new)] if old != new => format!("{old} → {new}"),
                _ => format!("{old} → {new}"),
            },
            (None, Some(new)) if change.change == ChangeKind::Added => new.clone(),
            _ => String::new(),
        },
        images: change.images.iter().filter(|_| change.change != ChangeKind::Removed).map(image).collect(),
        resources: applied.chain(tally("not applied", &|resource| !resource.applied)).collect::<Vec<_>>().join(", "),
        blocks: parts(change).into_iter().map(block).collect(),
        notes: not_compared(change).into_iter().chain(folded(change)).chain(informative).collect(),
    }
}

fn image(image: &Image) -> String {
    let short = |reference: &str| {
        let (named, digest) = reference.split_once("sha256:").unwrap_or((reference, ""));
        let tail = named.rsplit('/').next().unwrap_or_default();
        format!("{tail}{}", digest.chars().take(7).collect::<String>())
    };
    match (image.retagged(), image.old.as_deref(), image.new.as_deref()) {
        (Some((repository, old, new)), ..) => format!("{} {} → {}", short(repository), short(old), short(new)),
        (_, Some(old), Some(new)) => format!("{old} → {new}"),
        (_, Some(old), None) => format!("− {}", short(old)),
        (_, None, new) => format!("+ {}", short(new.unwrap_or_default())),
    }
}

fn not_compared(change: &Change) -> Option<String> {
    let event = match (change.status.old, change.status.new) {
        (Some(Status::Failed), Some(Status::Failed)) => "It fails, as it did before",
        (_, Some(Status::Failed)) => return Some("It fails, so its resources were not compared.".to_owned()),
        (_, Some(Status::Skipped)) => "It was not rendered",
        (Some(Status::Failed), _) => "It failed before this change",
        (Some(Status::Skipped), _) => "It could not be rendered before this change",
        _ => return None,
    };
    Some(format!(
        "{event}, so its resources were not compared: {}",
        change.message.as_deref().unwrap_or("no reason is known")
    ))
}

fn folded(change: &Change) -> impl Iterator<Item = String> {
    let mut folds: BTreeMap<Fold, Vec<&str>> = BTreeMap::new();
    for resource in change.resources.iter().filter(|resource| resource.change == ChangeKind::Changed) {
        for fold in resource.fields.iter().filter_map(|field| field.fold).collect::<BTreeSet<_>>() {
            folds.entry(fold).or_default().push(&resource.name);
        }
    }
    folds.into_iter().map(|(fold, names)| match fold {
        Fold::CrdSchema if names.len() <= 3 => format!("The schema changes in CRD {}.", names.join(", ")),
        Fold::CrdSchema => format!("Schemas change in {}.", count(names.len(), "CRD")),
        Fold::Anew => format!("What each upgrade makes anew, such as a random value, changes in {}.", names.join(", ")),
        Fold::Checksum => format!("Checksum annotations change in {}.", count(names.len(), "resource")),
        _ => format!("Version labels change in {}.", count(names.len(), "resource")),
    })
}
