//! One change, as a row of the table and a section below it.

use std::collections::{BTreeMap, BTreeSet};

use foresail_diff::{Change, ChangeKind, Field, Fold, Image, Resource, RiskCode, Severity, Status};
use serde::Serialize;

use super::lines::{self, Line};
use super::{count, group_by, title};

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Entry {
    #[serde(flatten)]
    pub(crate) content: Content,
    pub(crate) clusters: Vec<String>,
    /// Its risks' codes, and `failed` or `skipped`, worst first.
    pub(crate) effects: Vec<Effect>,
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
    pub(crate) lines: Vec<Line>,
}

pub(super) fn group(changes: &[Change]) -> Vec<Entry> {
    let contents: Vec<(Content, Vec<Effect>)> =
        changes.iter().map(|change| (content(change), effects(change))).collect();
    let codes = |effects: &[Effect]| effects.iter().map(|effect| effect.code).collect::<Vec<_>>();
    let groups = group_by(contents.iter().zip(changes), |&((content, effects), _)| (content, codes(effects)));
    let entry = |group: Vec<(&(Content, Vec<Effect>), &Change)>| {
        let (content, effects) = group[0].0.clone();
        Entry { content, effects, clusters: group.iter().map(|(_, change)| change.cluster.clone()).collect() }
    };
    let mut entries: Vec<Entry> = groups.into_iter().map(entry).collect();
    entries.sort_by_cached_key(|entry| {
        let worst = entry.effects.first().map_or(Severity::Info, |effect| effect.severity);
        (worst, entry.content.kind.clone(), entry.content.title.clone())
    });
    entries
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
    let own = [("HelmRelease", &change.spec), ("values", &change.values)]
        .into_iter()
        .filter(|(_, fields)| !fields.is_empty());
    let own = own.map(|(title, fields)| Block {
        title: title.to_owned(),
        change: ChangeKind::Changed,
        lines: lines::of_fields(fields),
    });
    let tally = |kind: &ChangeKind| {
        let number = change.resources.iter().filter(|resource| resource.change == *kind).count();
        (number > 0).then(|| format!("{number} {kind}"))
    };
    let informative =
        change.risks.iter().filter(|risk| risk.severity == Severity::Info).map(|risk| risk.message.clone());
    Content {
        title: title(change),
        kind: change.kind.clone(),
        namespace: change.namespace.clone(),
        name: change.name.clone(),
        change: change.change,
        chart: match (&change.chart.old, &change.chart.new) {
            (Some(old), Some(new)) if old != new => format!("{old} → {new}"),
            (None, Some(new)) if change.change == ChangeKind::Added => new.clone(),
            _ => String::new(),
        },
        images: change.images.iter().filter(|_| change.change != ChangeKind::Removed).map(image).collect(),
        resources: ChangeKind::ALL.iter().filter_map(tally).collect::<Vec<_>>().join(", "),
        blocks: own.chain(change.resources.iter().filter_map(block)).collect(),
        notes: not_compared(change).into_iter().chain(folded(change)).chain(informative).collect(),
    }
}

fn block(resource: &Resource) -> Option<Block> {
    let shown: Vec<&Field> = resource.fields.iter().filter(|field| field.fold.is_none()).collect();
    let namespace = resource.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
    let title = format!("{} {namespace}{}", resource.kind, resource.name);
    (resource.change != ChangeKind::Changed || !shown.is_empty()).then(|| Block {
        title,
        change: resource.change,
        lines: lines::of_fields(shown),
    })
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
        (_, Some(Status::Failed)) => "It fails",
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
        Fold::Checksum => format!("Checksum annotations change in {}.", count(names.len(), "resource")),
        _ => format!("Version labels change in {}.", count(names.len(), "resource")),
    })
}
