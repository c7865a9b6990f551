//! Which tags an image may have, and which of them is the newest.

use std::cmp::Ordering;

use foresail_compat::{Constraint, Regex, Version, quote_meta};
use foresail_flux::{ImagePolicy, ImagePolicyChoice, ImageRepository, SortOrder};

use crate::reference::is_tag;
use crate::scalar::text_of;
use crate::version::TagVersion;

#[derive(Debug)]
pub(crate) struct Policy {
    /// As it is shown.
    pub text: String,
    pattern: Option<Regex>,
    /// What of a matching tag is compared, as in `$ts`.
    extract: String,
    excluded: Vec<Regex>,
    allows_latest: bool,
    order: Order,
}

#[derive(Debug)]
enum Order {
    /// By version, among the tags that are shaped like the present one.
    SameShape,
    Created,
    /// Flux v2 takes only versions with all three numbers.
    Semver {
        range: Constraint,
        needs_all_numbers: bool,
    },
    Alphabetical(SortOrder),
    Numerical(SortOrder),
}

impl Policy {
    fn new(text: String, order: Order) -> Self {
        Self { text, pattern: None, extract: String::new(), excluded: Vec::new(), allows_latest: false, order }
    }

    /// The policy of an image that has no filter.
    pub(crate) fn same_shape() -> Self {
        Self::new("same shape".to_owned(), Order::SameShape)
    }

    /// A filter of Flux v1.
    pub(crate) fn parse(filter: &str) -> Result<Self, String> {
        let (kind, rest) = filter.split_once(':').unwrap_or(("glob", filter));
        let pattern = match kind {
            _ if rest.is_empty() => return Err("it is empty".to_owned()),
            "semver" => {
                return Ok(Self::new(
                    filter.to_owned(),
                    Order::Semver { range: range(rest)?, needs_all_numbers: false },
                ));
            }
            "regexp" | "regex" => rest.to_owned(),
            "glob" => format!("^{}$", rest.split('*').map(quote_meta).collect::<Vec<_>>().join(".*")),
            _ => return Err(format!("`{kind}:` is no kind of filter")),
        };
        let allows_latest = (kind, rest) == ("glob", "latest");
        Ok(Self {
            pattern: Some(regex(&pattern)?),
            allows_latest,
            ..Self::new(format!("{kind}:{rest}"), Order::Created)
        })
    }

    /// A policy of Flux v2.
    pub(crate) fn of_objects(policy: ImagePolicy, repository: ImageRepository) -> Result<Self, String> {
        let direction = |order| if order == SortOrder::Descending { "desc" } else { "asc" };
        let (order, text) = match policy.policy().ok_or("it has no `policy`")? {
            ImagePolicyChoice::Semver(written) => {
                let written = text_of(written);
                (Order::Semver { range: range(&written)?, needs_all_numbers: true }, format!("semver:{written}"))
            }
            ImagePolicyChoice::Alphabetical(order) => {
                (Order::Alphabetical(order), format!("alphabetical:{}", direction(order)))
            }
            ImagePolicyChoice::Numerical(order) => (Order::Numerical(order), format!("numerical:{}", direction(order))),
            ImagePolicyChoice::Unknown(kind) => return Err(format!("`{kind}` is no kind of policy")),
        };
        let pattern = Some(text_of(policy.pattern_node())).filter(|pattern| !pattern.is_empty());
        let limit = pattern.as_ref().map(|pattern| format!(" of regexp:{pattern}")).unwrap_or_default();
        Ok(Self {
            pattern: pattern.as_deref().map(regex).transpose()?,
            extract: text_of(policy.extract_node()),
            excluded: repository
                .exclusion_list()
                .iter()
                .map(|pattern| regex(&text_of(pattern)))
                .collect::<Result<_, _>>()?,
            allows_latest: true,
            ..Self::new(text + &limit, order)
        })
    }

    pub(crate) fn orders_by_creation(&self) -> bool {
        matches!(self.order, Order::Created)
    }

    pub(crate) fn is_filter(&self) -> bool {
        !matches!(self.order, Order::SameShape)
    }

    /// Whether there is a way to tell what follows `current`.
    pub(crate) fn can_follow(&self, current: &str) -> bool {
        self.is_filter() || TagVersion::parse(current).is_some_and(|version| !version.names_a_commit())
    }

    /// Those of `tags` that an image at `current` may have.
    pub(crate) fn allowed<'t>(&self, current: &str, tags: &'t [String]) -> Vec<&'t str> {
        let current = TagVersion::parse(current);
        let has_its_shape = |tag: &str| {
            let both = TagVersion::parse(tag).zip(current.as_ref());
            both.is_some_and(|(version, current)| version.has_shape_of(current))
        };
        let allowed = tags.iter().map(String::as_str).filter(|tag| self.allows(tag));
        allowed.filter(|tag| self.is_filter() || has_its_shape(tag)).collect()
    }

    /// Whether `tag` is a lower version than `current`. Old versions are rebuilt, and `1.9` sorts after `1.10`, so
    /// a filter's own order doesn't rule that out.
    pub(crate) fn goes_back(&self, current: &str, tag: &str) -> bool {
        let is_lower = |current: &str, tag: &str| {
            let both = TagVersion::parse(tag).zip(TagVersion::parse(current));
            both.is_some_and(|(version, current)| version.compare(&current).is_lt())
        };
        // `extract` may find a version where the whole tag shows none. One number alone is just a sort key.
        let extracted = self.compared(tag);
        is_lower(current, tag) || (extracted.contains('.') && is_lower(&self.compared(current), &extracted))
    }

    fn allows(&self, tag: &str) -> bool {
        // cosign keeps signatures and attestations under such tags.
        let is_attachment = tag.starts_with("sha256-") || tag.ends_with(".sig");
        let is_candidate = is_tag(tag) && !is_attachment && (tag != "latest" || self.allows_latest);
        let is_listed = self.pattern.as_ref().is_none_or(|pattern| pattern.is_match(tag))
            && !self.excluded.iter().any(|pattern| pattern.is_match(tag));
        is_candidate
            && is_listed
            && match &self.order {
                Order::Semver { range, needs_all_numbers } => {
                    let parse = if *needs_all_numbers { Version::parse_complete } else { Version::parse };
                    parse(&self.compared(tag)).is_ok_and(|version| range.matches(&version))
                }
                Order::Numerical(_) => self.compared(tag).parse::<f64>().is_ok_and(f64::is_finite),
                Order::SameShape | Order::Created | Order::Alphabetical(_) => true,
            }
    }

    fn compared(&self, tag: &str) -> String {
        let pattern = self.pattern.as_ref().filter(|_| !self.extract.is_empty());
        pattern.and_then(|pattern| pattern.extract(tag, &self.extract)).unwrap_or_else(|| tag.to_owned())
    }

    /// Whether tag `a` is newer than `b`; none if that can't be told.
    pub(crate) fn compare(&self, a: &str, b: &str, created: &impl Fn(&str) -> Option<i64>) -> Option<Ordering> {
        let ours = self.compared(a);
        let theirs = self.compared(b);
        let as_versions = || Some(Version::parse(&ours).ok()?.cmp(&Version::parse(&theirs).ok()?));
        let as_tags = || Some(TagVersion::parse(a)?.compare(&TagVersion::parse(b)?));
        let directed =
            |ordering: Ordering, order| if order == SortOrder::Descending { ordering.reverse() } else { ordering };
        match self.order {
            Order::SameShape => as_tags(),
            // Reproducible builds all claim the same instant.
            Order::Created => match created(a).zip(created(b)).map(|(a, b)| a.cmp(&b)) {
                Some(Ordering::Equal) => as_tags().or(Some(Ordering::Equal)),
                known => known.or_else(as_tags),
            },
            Order::Semver { .. } => as_versions(),
            Order::Alphabetical(order) => Some(directed(ours.cmp(&theirs), order)),
            Order::Numerical(order) => {
                Some(directed(ours.parse::<f64>().ok()?.total_cmp(&theirs.parse().ok()?), order))
            }
        }
    }

    /// Of equals, the longest: `4.0.0` says more than `4.0`.
    pub(crate) fn newest<'t>(&self, allowed: &[&'t str], created: &impl Fn(&str) -> Option<i64>) -> Option<&'t str> {
        let dated = allowed.iter().copied().filter(|tag| !self.orders_by_creation() || created(tag).is_some());
        dated.max_by(|a, b| {
            self.compare(a, b, created).unwrap_or(Ordering::Equal).then_with(|| (a.len(), a).cmp(&(b.len(), b)))
        })
    }
}

fn range(text: &str) -> Result<Constraint, String> {
    Constraint::parse(text).map_err(|error| error.to_string())
}

fn regex(text: &str) -> Result<Regex, String> {
    Regex::new(text).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `tags` are in the order of their creation.
    fn newest(policy: &Policy, tags: &str) -> Option<String> {
        let all: Vec<&str> = tags.split(' ').collect();
        let allowed: Vec<&str> = all.iter().copied().filter(|tag| policy.allows(tag)).collect();
        policy
            .newest(&allowed, &|tag| all.iter().position(|known| *known == tag).map(|at| at as i64))
            .map(str::to_owned)
    }

    #[test]
    fn filters_of_flux_v1() {
        let tags = "2.60.10 2.61.0 2.60.3 2.60.11-rc1 3.27-9 3.27-2 3x27-3 latest sha256-ab.sig";
        let pick = |filter| newest(&Policy::parse(filter).unwrap(), tags);
        assert_eq!(pick("semver:~2.60").unwrap(), "2.60.10");
        assert_eq!(pick("glob:3.27-*").unwrap(), "3.27-2");
        assert_eq!(pick("2.60.*").unwrap(), "2.60.11-rc1");
        assert_eq!(pick(r"regex:^2\.\d+\.\d+$").unwrap(), "2.60.3");
        assert_eq!((pick("glob:*").unwrap(), pick("glob:latest").unwrap()), ("3x27-3".to_owned(), "latest".to_owned()));
        assert_eq!(pick("semver:9.x"), None);
        assert!(["semver:new", "regexp:(", "sevmer:1", "glob:"].iter().all(|filter| Policy::parse(filter).is_err()));
    }

    #[test]
    fn policies_of_flux_v2() {
        let pick = |spec: &str, tags| {
            let repository = foresail_yaml::helm::parse("spec: {exclusionList: [bad]}", None).unwrap();
            let policy = foresail_yaml::helm::parse(&format!("spec:\n  {spec}"), None).unwrap();
            newest(&Policy::of_objects(ImagePolicy(&policy), ImageRepository(&repository)).unwrap(), tags).unwrap()
        };
        assert_eq!(pick("policy: {semver: {range: 1.x}}", "v1.2.0 1.3 1.1.0"), "v1.2.0");
        assert_eq!(pick("policy: {alphabetical: {order: desc}}", "c bad bb"), "bb");
        assert_eq!(
            pick(
                r"{policy: {numerical: {}}, filterTags: {pattern: 'main-\w+-(?P<ts>\d+)', extract: $ts}}",
                "main-f-9 main-a-10 dev-a-11"
            ),
            "main-a-10"
        );
    }

    #[test]
    fn a_registry_cannot_smuggle_text_into_a_file() {
        assert_eq!(newest(&Policy::parse("*").unwrap(), "1 2\nkind:x \"3\" -4"), Some("1".to_owned()));
    }
}
