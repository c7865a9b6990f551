//! The CRDs of Flux, which a cluster has even where git doesn't.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use std::ops::RangeInclusive;
use std::sync::{LazyLock, OnceLock};

use foresail_yaml::json;

use super::definition::Served;
use crate::versions::Versions;

/// One version of one kind, with the minor versions of Flux 2 that serve it.
type Row = (Served, RangeInclusive<u64>);

/// Each line of the table by its `apiVersion kind`, parsed when it is first needed.
static TABLE: LazyLock<BTreeMap<&str, (&str, OnceLock<Row>)>> = LazyLock::new(|| {
    let lines = include_str!("flux.tsv").lines().filter_map(|line| line.split_once('\t'));
    lines.map(|(name, text)| (name, (text, OnceLock::new()))).collect()
});

fn row((text, row): &'static (&str, OnceLock<Row>)) -> &'static Row {
    row.get_or_init(|| {
        let version = json::parse(text, None).expect("the table is part of the source");
        let minor = |key: &str| version[key].as_i64().and_then(|minor| minor.try_into().ok());
        let served = Served::new(&version, &version).expect("each line has a schema");
        (served, minor("x-since").unwrap_or(0)..=minor("x-until").unwrap_or(u64::MAX))
    })
}

/// What one version of Flux serves, or what any may.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct FluxApis {
    pub(crate) minor: Option<u64>,
}

impl FluxApis {
    /// The minor versions of Flux 2 whose CRDs are embedded.
    const KNOWN: RangeInclusive<u64> = 2..=10;

    pub(crate) fn versions(self) -> Versions {
        self.minor.map_or(Versions::between(Self::KNOWN), Versions::only)
    }

    /// Whether it may allow more than the table knows of.
    pub(crate) fn is_newer(self) -> bool {
        self.minor.is_some_and(|minor| minor > *Self::KNOWN.end())
    }

    /// The schema of this version of the kind, whichever Flux serves it.
    pub(crate) fn served(api_version: &str, kind: &str) -> Option<&'static Served> {
        TABLE.get(format!("{api_version} {kind}").as_str()).map(|line| &row(line).0)
    }

    /// The versions of a kind that this Flux serves. `None` unless they are known, and there are some.
    pub(crate) fn served_versions(self, group: &str, kind: &str) -> Option<Vec<&'static str>> {
        let minor = self.minor.filter(|minor| Self::KNOWN.contains(minor))?;
        let is_of_kind = |name: &str| {
            name.split_once('/').is_some_and(|(own, rest)| own == group && rest.split(' ').nth(1) == Some(kind))
        };
        let of_group =
            TABLE.range::<str, _>((Included(group), Unbounded)).take_while(|(name, _)| name.starts_with(group));
        let rows = of_group.filter(|(name, _)| is_of_kind(name)).map(|(_, line)| row(line));
        let served: Vec<&str> =
            rows.filter(|(_, minors)| minors.contains(&minor)).map(|(served, _)| served.version.as_str()).collect();
        Some(served).filter(|served| !served.is_empty())
    }
}
