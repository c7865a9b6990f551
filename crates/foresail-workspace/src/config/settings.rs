//! The settings that the file has.

use std::collections::BTreeMap;

use foresail_diff::{IgnoreRule, Verdict};
use foresail_engine::SourceMapping;
use foresail_tree::{Tree, TreePath};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::maps::{Merged, fields};
use super::scalars::{Choice, DataKind, Flux, InRepository, KubeVersion, Scalar, SourceKey, variant};
use crate::error::Error;

pub(crate) const FILE_NAME: &str = "foresail.yaml";

/// Declares the settings that can stand at the top and under a cluster.
macro_rules! with_cluster_settings {
    ($(#[$meta:meta])* struct $name:ident { $($own:tt)* } keys { $($keys:tt)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, JsonSchema)]
        #[schemars(default, deny_unknown_fields, rename_all = "camelCase")]
        pub(crate) struct $name {
            /// The Kubernetes version, such as 1.33.4. By default templates see Helm's own, 1.36.
            pub kube_version: Option<KubeVersion>,
            /// APIs that are served beyond the built-in ones and those in git, as group/version or group/version/Kind.
            pub api_versions: Vec<String>,
            /// The Flux version, such as 2.10, where git doesn't show it.
            pub flux_version: Option<Flux>,
            /// Turns the extensions off.
            pub stock_flux: Option<bool>,
            /// Substitution variables that live only in the cluster.
            #[schemars(with = "BTreeMap<String, Scalar>")]
            pub vars: BTreeMap<String, String>,
            /// Files of ConfigMaps, Secrets and CRDs that live only in the cluster.
            pub stand_ins: Vec<InRepository>,
            /// Where sources really are, by Kind/namespace/name.
            pub sources: BTreeMap<SourceKey, Mapping>,
                        /// What applies the releases: `flux`, or `reconcile` for foresail's CronJob. A diff follows its rules.
            pub applied_by: Option<AppliedBy>,
            /// More custom kinds whose objects take data with them when they are deleted, as Kind.group.
            pub data_kinds: Vec<DataKind>,
            $($own)*
        }

        fields!($name {
            "kubeVersion" => kube_version,
            "apiVersions" => api_versions,
            "fluxVersion" => flux_version,
            "stockFlux" => stock_flux,
            "vars" => vars as Merged<_>,
            "standIns" => stand_ins,
            "sources" => sources as Merged<_>,
            "appliedBy" => applied_by as Choice<_>,
            "dataKinds" => data_kinds,
            $($keys)*
        });
    };
}

with_cluster_settings! {
    /// The settings of foresail for one repository.
    struct Config {
        /// The folders that clusters start from, instead of those that are found.
        pub entries: Vec<InRepository>,
        /// Settings for one cluster, by its entry folder. They win over those for all.
        pub clusters: BTreeMap<InRepository, ClusterConfig>,
        /// The only hosts that may be asked, as host, host:port or *.domain. A diff reads this from its base.
        pub allowed_hosts: Option<Vec<String>>,
        /// Previews use no network. `reconcile` heeds only `--offline`.
        pub offline: bool,
        /// The number of threads.
        pub jobs: Option<u8>,
        /// What a diff does not show. A diff reads this from its base.
        pub ignore: Vec<IgnoreRule>,
        /// The review of a pull request, which reads this from its base.
        pub review: ReviewConfig,
    }
    keys {
        "entries" => entries,
        "clusters" => clusters as Merged<_>,
        "allowedHosts" => allowed_hosts,
        "offline" => offline,
        "jobs" => jobs,
        "ignore" => ignore as IgnoreRules,
        "review" => review,
    }
}

/// The settings of `foresail review`.
#[derive(Debug, Clone, Default, JsonSchema)]
#[schemars(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct ReviewConfig {
    /// The mildest verdict that fails the job.
    pub fail_on: Option<FailOn>,
    /// A minijinja template for the comment.
    pub template: Option<InRepository>,
    /// Asks each new image's registry whether it is there.
    pub check_images: bool,
}

fields!(ReviewConfig { "failOn" => fail_on as Choice<_>, "template" => template, "checkImages" => check_images, });

/// What applies a cluster's releases.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum AppliedBy {
    Flux,
    Reconcile,
}

/// The mildest verdict that fails a review.

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "they are the verdicts, and the schema lists them as plain names")]
pub enum FailOn {
    Never,
    Broken,
    Risky,
    Changes,
    Routine,
}

impl FailOn {
    /// How they are written.
    pub const NAMES: [&str; 5] = ["never", "broken", "risky", "changes", "routine"];

    /// That verdict; none if none fails.
    pub fn verdict(self) -> Option<Verdict> {
        match self {
            Self::Never => None,
            Self::Broken => Some(Verdict::Broken),
            Self::Risky => Some(Verdict::Risky),
            Self::Changes => Some(Verdict::Changes),
            Self::Routine => Some(Verdict::Routine),
        }
    }
}

impl std::str::FromStr for FailOn {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        variant(name)
    }
}

with_cluster_settings! {
    /// The settings of one cluster.
    struct ClusterConfig {}
    keys {}
}

impl Config {
    /// The file's content, if it is there.
    pub(crate) fn text(tree: &dyn Tree) -> crate::Result<Option<String>> {
        let path = TreePath::new(FILE_NAME)?;
        let Some(bytes) = tree.kind(&path)?.map(|_| tree.read(&path)).transpose()? else { return Ok(None) };
        let text = foresail_yaml::decode(&bytes, None).map_err(|error| Error::invalid_yaml(FILE_NAME, &error))?;
        Ok(Some(text.into_owned()))
    }

    pub(crate) fn parse(text: &str) -> crate::Result<Self> {
        let invalid =
            |line, message: &str| Error::InvalidFile { file: FILE_NAME.to_owned(), line, message: message.to_owned() };
        // serde_yaml does not bound what aliases expand to, so the file must first keep the limits of every other one.
        let documents = foresail_yaml::kustomize::parse_all(text, None);
        if documents.map_err(|error| Error::invalid_yaml(FILE_NAME, &error))?.len() > 1 {
            return Err(invalid(None, "it must hold one document"));
        }
        let mut all = serde_yaml::Deserializer::from_str(text);
        let first = all.find_map(|document| Option::<Self>::deserialize(document).transpose());
        first.unwrap_or_else(|| Ok(Self::default())).map_err(|error| {
            let message = error.to_string();
            let Some(place) = error.location() else { return invalid(None, &message) };
            // serde_yaml gives its message only with the place at its end.
            let suffix = format!(" at line {} column {}", place.line(), place.column());
            invalid(Some(place.line()), message.strip_suffix(&suffix).unwrap_or(&message))
        })
    }

    /// Whether any cluster has `file` among its stand-ins.
    pub(crate) fn names_as_stand_in(&self, file: &TreePath) -> bool {
        let of_clusters = self.clusters.values().flat_map(|cluster| &cluster.stand_ins);
        self.stand_ins.iter().chain(of_clusters).any(|stand_in| stand_in.0 == *file)
    }

    /// The settings for all clusters, then those of the one at `entry`.
    pub(crate) fn layers(&self, entry: Option<&TreePath>) -> Vec<ClusterConfig> {
        let Self {
            kube_version,
            api_versions,
            flux_version,
            stock_flux,
            vars,
            stand_ins,
            sources,
            applied_by,
            data_kinds,
            ..
        } = self.clone();
        let own = entry.and_then(|entry| self.clusters.get(&InRepository(entry.clone())));
        let shared = ClusterConfig {
            kube_version,
            api_versions,
            flux_version,
            stock_flux,
            vars,
            stand_ins,
            sources,
            applied_by,
            data_kinds,
        };
        std::iter::once(shared).chain(own.cloned()).collect()
    }
}

/// The JSON Schema of `foresail.yaml`.
pub fn config_schema() -> schemars::Schema {
    schemars::schema_for!(Config)
}

/// One of `ignore`, as it is read.
#[derive(Default)]
struct Rule {
    rule: IgnoreRule,
}

fields!(Rule {
    "cluster" => rule.cluster,
    "owner" => rule.owner,
    "kind" => rule.kind,
    "namespace" => rule.namespace,
    "name" => rule.name,
    "path" => rule.path,
    "risk" => rule.risk as Choice<_>,
} checked by |read: &Rule| read.rule.check());

struct IgnoreRules(Vec<IgnoreRule>);

impl<'de> Deserialize<'de> for IgnoreRules {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Vec::<Rule>::deserialize(deserializer)?.into_iter().map(|read| read.rule).collect()))
    }
}

/// Where a source really is.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "MappingFields")]
#[schemars(with = "MappingFields")]
pub(crate) struct Mapping {
    pub target: Option<SourceMapping>,
    pub checks_digests: bool,
    pub reconcile: Option<bool>,
}

/// One of `path` and `url`, or `checkDigests` alone.
#[derive(Default, JsonSchema)]
#[schemars(deny_unknown_fields)]
struct MappingFields {
    /// A folder of this repository.
    path: Option<InRepository>,
    /// A mirror's address.
    url: Option<String>,
    /// Whether `reconcile` follows this mapping too, or the source as git defines it. Until this is set, it does neither.
    reconcile: Option<bool>,
    /// `false` takes a HelmRepository's archives even if they differ from the digests in its index, as Flux does.
    #[schemars(rename = "checkDigests")]
    check_digests: Option<bool>,
}

fields!(MappingFields { "path" => path, "url" => url, "mirror" => url, "reconcile" => reconcile, "checkDigests" => check_digests, });

impl TryFrom<MappingFields> for Mapping {
    type Error = &'static str;

    fn try_from(fields: MappingFields) -> Result<Self, Self::Error> {
        let target = match (fields.path, fields.url) {
            (Some(InRepository(folder)), None) => Some(SourceMapping::Folder(folder)),
            (None, Some(url)) => Some(SourceMapping::Mirror(url)),
            (None, None) if fields.check_digests.is_some() => None,
            _ => return Err("a source needs one of `path` and `url`"),
        };
        Ok(Self { target, checks_digests: fields.check_digests != Some(false), reconcile: fields.reconcile })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn own_keys_win_over_merged_ones_and_earlier_maps_over_later() {
        let text = "clusters:
  a: {vars: &a {A: a, B: a, C: a}}
  b: {vars: &b {<<: {E: inner}, C: b, D: 010}}
  c:
    vars: {A: own, <<: [*a, *b, {E: last}], B: own}";
        let config = Config::parse(text).unwrap();
        let vars = &config.clusters[&"c".parse::<InRepository>().unwrap()].vars;
        let vars: Vec<String> = vars.iter().map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(vars, ["A=own", "B=own", "C=a", "D=010", "E=inner"]);
    }

    #[test]
    fn a_fault_has_its_line_in_a_file_with_merge_keys() {
        let fault = |text: &str| Config::parse(text).unwrap_err().to_string();
        assert_eq!(
            fault("clusters:\n  a: &a {}\n  b:\n    <<: *a\n    varz: {}"),
            "foresail.yaml:5: clusters.b: unknown field `varz`; did you mean `vars`?"
        );
        assert_eq!(
            fault("ignore:\n- &a {kind: Job}\n- {<<: *a, risk: data-loss}"),
            "foresail.yaml:3: ignore[1]: a rule with `risk` takes only `cluster` and `owner` beside it"
        );
    }

    /// The keys that are read are listed apart from the fields that the schema is made from.
    #[test]
    fn every_key_of_the_schema_is_read() {
        fn check<T: crate::config::maps::Fields>(schema: &schemars::Schema) {
            let keys = schema.get("properties").unwrap().as_object().unwrap().keys();
            keys.for_each(|key| assert!(T::key(key).is_ok(), "{key}"));
        }
        check::<Config>(&config_schema());
        check::<ReviewConfig>(&schemars::schema_for!(ReviewConfig));
        check::<MappingFields>(&schemars::schema_for!(MappingFields));
        check::<Rule>(&schemars::schema_for!(IgnoreRule));
    }
}
