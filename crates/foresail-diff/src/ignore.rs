//! What a team has chosen not to be shown.

use foresail_compat::fits_wildcard;
use foresail_kube::{ObjectId, ResourceId};
use foresail_yaml::Path;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::RiskCode;

/// Hides resources, fields or a kind of risk. Every part that is given must match; `*` stands for any text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, remote = "Self")]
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
    /// A kind of risk. The rule then hides that and nothing else, and takes only `cluster` and `owner` beside it.
    pub risk: Option<RiskCode>,
}

impl<'de> Deserialize<'de> for IgnoreRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let rule = Self::deserialize(deserializer)?;
        rule.check().map_err(D::Error::custom)?;
        Ok(rule)
    }
}

impl IgnoreRule {
    /// Refuses a rule that would seem to be about one resource, and hide the risk of all.
    pub fn check(&self) -> Result<(), &'static str> {
        let names_resource = [&self.kind, &self.namespace, &self.name, &self.path].iter().any(|part| part.is_some());
        if self.risk.is_some() && names_resource {
            return Err("a rule with `risk` takes only `cluster` and `owner` beside it");
        }
        Ok(())
    }
}

/// The rules that apply to one release or Kustomization.
pub(crate) struct Ignored<'a>(Vec<&'a IgnoreRule>);

impl<'a> Ignored<'a> {
    pub(crate) fn new(rules: &'a [IgnoreRule], cluster: &str, owner: &ObjectId) -> Self {
        let owner = format!("{}/{}", owner.namespace, owner.name);
        // A rule with nothing in it is a slip, and must not hide everything.
        let applies = |rule: &&IgnoreRule| {
            **rule != IgnoreRule::default() && allows(&rule.cluster, cluster) && allows(&rule.owner, &owner)
        };
        Self(rules.iter().filter(applies).collect())
    }

    pub(crate) fn risk(&self, code: RiskCode) -> bool {
        self.0.iter().any(|rule| rule.risk == Some(code))
    }

    pub(crate) fn resource(&self, id: &ResourceId) -> bool {
        self.about(id).any(|rule| rule.path.is_none())
    }

    /// Whether a rule names the HelmRelease itself, by its kind.
    pub(crate) fn release(&self, id: &ResourceId) -> bool {
        self.about(id).any(|rule| rule.path.is_none() && rule.kind.is_some())
    }

    pub(crate) fn field(&self, id: &ResourceId, path: &Path) -> bool {
        self.about(id).filter_map(|rule| rule.path.as_deref()).any(|pattern| {
            let prefix = |length| path.segments()[..length].iter().cloned().collect::<Path>().to_string();
            (1..=path.segments().len()).any(|length| fits_wildcard(pattern, &prefix(length)))
        })
    }

    fn about(&self, id: &ResourceId) -> impl Iterator<Item = &&IgnoreRule> {
        self.0.iter().filter(move |rule| {
            rule.risk.is_none()
                && allows(&rule.kind, &id.kind)
                && allows(&rule.namespace, &id.namespace)
                && allows(&rule.name, &id.name)
        })
    }
}

fn allows(pattern: &Option<String>, text: &str) -> bool {
    pattern.as_deref().is_none_or(|pattern| fits_wildcard(pattern, text))
}
