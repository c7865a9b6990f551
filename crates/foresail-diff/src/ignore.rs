//! What a team has chosen not to be shown.

use foresail_yaml::Path;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::objects::Identity;
use crate::{Change, RiskCode};

/// Hides resources, fields or a kind of risk. Every part that is given must match; `*` stands for any text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct IgnoreRule {
    /// The cluster's entry folder.
    pub cluster: Option<String>,
    /// The release or Kustomization, as `namespace/name`.
    pub owner: Option<String>,
    /// The resource's kind.
    pub kind: Option<String>,
    /// The resource's namespace.
    pub namespace: Option<String>,
    /// The resource's name.
    pub name: Option<String>,
    /// A field of the resource, with all below it, as a diff writes it. Without one, the whole resource is hidden.
    pub path: Option<String>,
    /// A kind of risk. The rule then hides that and nothing else, wherever `cluster` and `owner` match.
    pub risk: Option<RiskCode>,
}

/// The rules that apply to one release or Kustomization.
pub(crate) struct Ignored<'a>(Vec<&'a IgnoreRule>);

impl<'a> Ignored<'a> {
    pub(crate) fn new(rules: &'a [IgnoreRule], change: &Change) -> Self {
        let owner = format!("{}/{}", change.namespace, change.name);
        // A rule with nothing in it is a slip, and must not hide everything.
        let applies = |rule: &&IgnoreRule| {
            **rule != IgnoreRule::default() && allows(&rule.cluster, &change.cluster) && allows(&rule.owner, &owner)
        };
        Self(rules.iter().filter(applies).collect())
    }

    pub(crate) fn risk(&self, code: RiskCode) -> bool {
        self.0.iter().any(|rule| rule.risk == Some(code))
    }

    pub(crate) fn resource(&self, id: Identity<'_>) -> bool {
        self.about(id).any(|rule| rule.path.is_none())
    }

    pub(crate) fn field(&self, id: Identity<'_>, path: &Path) -> bool {
        self.about(id).filter_map(|rule| rule.path.as_deref()).any(|pattern| {
            let prefix = |length| path.segments()[..length].iter().cloned().collect::<Path>().to_string();
            (1..=path.segments().len()).any(|length| matches(pattern, &prefix(length)))
        })
    }

    fn about(&self, id: Identity<'_>) -> impl Iterator<Item = &&IgnoreRule> {
        self.0.iter().filter(move |rule| {
            rule.risk.is_none()
                && allows(&rule.kind, id.kind)
                && allows(&rule.namespace, id.namespace)
                && allows(&rule.name, id.name)
        })
    }
}

fn allows(pattern: &Option<String>, text: &str) -> bool {
    pattern.as_deref().is_none_or(|pattern| matches(pattern, text))
}

/// Only `*` is special, since paths are full of brackets.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}
