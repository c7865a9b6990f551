//! What a `ResourceSet` takes from elsewhere: the tags of a registry, and checksums of data.

use foresail_compat::{Constraint, Regex, Version};
use foresail_kube::ObjectId;
use foresail_kube::field::text;
use foresail_yaml::Node;

use crate::{Kind, ObjectKey};

const DEFAULT_LIMIT: usize = 100;

/// An input provider's `filter`, for tags.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TagFilter {
    include: Option<String>,
    exclude: Option<String>,
    semver: Option<String>,
    limit: usize,
}

impl TagFilter {
    /// The `filter` of a provider.
    pub fn of(filter: &Node) -> Self {
        let field = |name: &str| text(&filter[name]).map(str::to_owned);
        let limit = filter["limit"].as_i64().and_then(|limit| usize::try_from(limit).ok()).filter(|limit| *limit > 0);
        Self {
            include: field("includeTag"),
            exclude: field("excludeTag"),
            semver: field("semver"),
            limit: limit.unwrap_or(DEFAULT_LIMIT),
        }
    }

    /// The tags that it takes, the highest first: as versions if it has a range, and else as text.
    pub fn select<'t>(&self, tags: &'t [String]) -> Result<Vec<&'t str>, String> {
        let compile = |name: &str, pattern: &Option<String>| {
            pattern.as_deref().map(Regex::new).transpose().map_err(|error| format!("`{name}`: {error}"))
        };
        let include = compile("includeTag", &self.include)?;
        let exclude = compile("excludeTag", &self.exclude)?;
        let mut taken: Vec<&str> = tags.iter().map(String::as_str).collect();
        taken.retain(|tag| include.as_ref().is_none_or(|pattern| pattern.is_match(tag)));
        taken.retain(|tag| exclude.as_ref().is_none_or(|pattern| !pattern.is_match(tag)));
        if let Some(range) = &self.semver {
            let range = Constraint::parse(range).map_err(|_| format!("`{range}` is not a range of versions"))?;
            taken.retain(|tag| Version::parse_complete(tag).is_ok_and(|version| range.matches(&version)));
            taken.sort_by_cached_key(|tag| std::cmp::Reverse(Version::parse_complete(tag).ok()));
        } else {
            taken.sort_unstable_by(|a, b| b.cmp(a));
        }
        taken.truncate(self.limit);
        Ok(taken)
    }
}

/// The annotation by which a `ResourceSet` has a checksum of ConfigMaps and Secrets written beside it.
#[derive(Debug, Clone, Copy)]
pub struct ChecksumFrom<'a>(&'a Node);

impl<'a> ChecksumFrom<'a> {
    /// The annotation that gets the checksum.
    pub const RESULT: &'static str = "fluxcd.controlplane.io/checksum";

    /// That of anything with `metadata`, such as a pod's template.
    pub fn of(holder: &'a Node) -> Option<Self> {
        let annotation = &holder["metadata"]["annotations"]["fluxcd.controlplane.io/checksumFrom"];
        text(annotation).map(|_| Self(annotation))
    }

    /// The annotation as written.
    pub fn node(self) -> &'a Node {
        self.0
    }

    /// What it lists, in order. None if an entry is not `ConfigMap/namespace/name` or `Secret/namespace/name`.
    pub fn keys(self) -> Option<Vec<ObjectKey>> {
        let key = |entry: &str| match entry.split('/').collect::<Vec<_>>()[..] {
            [kind @ ("ConfigMap" | "Secret"), namespace, name] if !namespace.is_empty() && !name.is_empty() => {
                Some(ObjectKey::new(Kind::named(kind)?, ObjectId::new(namespace, name)))
            }
            _ => None,
        };
        text(self.0)?.split(',').map(str::trim).filter(|entry| !entry.is_empty()).map(key).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_are_filtered_and_ordered_as_by_the_operator() {
        let tags = ["1.9.0", "1.10.0", "v2.0.0", "2.1.0-rc.1", "main-a", "main-b"].map(String::from);
        let cases = [
            ("{limit: 3}", "v2.0.0 main-b main-a"),
            ("{semver: '>=1'}", "v2.0.0 1.10.0 1.9.0"),
            ("{semver: '>=1.0.0-0', limit: 1}", "2.1.0-rc.1"),
            ("{includeTag: ^main, excludeTag: b$}", "main-a"),
        ];
        for (filter, expected) in cases {
            let filter = TagFilter::of(&foresail_yaml::helm::parse(filter, None).unwrap());
            assert_eq!(filter.select(&tags).unwrap().join(" "), expected);
        }
    }
}
