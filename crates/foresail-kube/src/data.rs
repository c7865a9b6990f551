//! The objects that take data with them when they are deleted.

use foresail_yaml::Node;

use crate::ResourceId;

/// How an object holds data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    /// A PersistentVolumeClaim.
    Claim,
    /// A PersistentVolume.
    Volume,
    /// A Namespace.
    Namespace,
    /// A `CustomResourceDefinition`.
    Definition,
    /// A StatefulSet whose retention policy deletes its claims with it.
    StatefulSet,
    /// A custom resource whose operator owns storage for it.
    Custom,
}

/// By API group, the custom kinds whose operators delete, or can be set to delete, their storage along with them.
const CUSTOM: &[(&str, &[&str])] = &[
    ("acid.zalan.do", &["postgresql"]),
    ("apps.kubeblocks.io", &["Cluster"]),
    ("cassandra.datastax.com", &["CassandraDatacenter"]),
    ("cdi.kubevirt.io", &["DataVolume"]),
    ("ceph.rook.io", &["CephBlockPool", "CephCluster", "CephFilesystem", "CephObjectStore"]),
    ("clickhouse.altinity.com", &["ClickHouseInstallation"]),
    ("cluster.x-k8s.io", &["Cluster"]),
    ("databases.spotahome.com", &["RedisFailover"]),
    ("elasticsearch.k8s.elastic.co", &["Elasticsearch"]),
    ("k8s.mariadb.com", &["Database", "MariaDB"]),
    ("k8ssandra.io", &["K8ssandraCluster"]),
    ("kafka.strimzi.io", &["Kafka", "KafkaNodePool", "KafkaTopic"]),
    ("kubevirt.io", &["VirtualMachine"]),
    ("longhorn.io", &["Volume"]),
    ("minio.min.io", &["Tenant"]),
    ("objectbucket.io", &["ObjectBucketClaim"]),
    ("pgv2.percona.com", &["PerconaPGCluster"]),
    ("postgres-operator.crunchydata.com", &["PostgresCluster"]),
    ("postgresql.cnpg.io", &["Cluster"]),
    ("psmdb.percona.com", &["PerconaServerMongoDB"]),
    ("pxc.percona.com", &["PerconaXtraDBCluster"]),
    ("rabbitmq.com", &["RabbitmqCluster"]),
    ("redis.redis.opstreelabs.in", &["Redis", "RedisCluster", "RedisReplication"]),
    ("snapshot.storage.k8s.io", &["VolumeSnapshot", "VolumeSnapshotContent"]),
];

/// The kinds that hold data: those that are known, and those that a repository adds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Holders {
    /// Each as its group and its kind.
    added: Vec<(String, String)>,
}

impl Holders {
    /// Adds a custom kind.
    pub fn add(&mut self, group: &str, kind: &str) {
        self.added.push((group.to_owned(), kind.to_owned()));
    }

    /// Adds all that `other` has.
    pub fn extend(&mut self, other: &Self) {
        self.added.extend_from_slice(&other.added);
    }

    /// How a manifest's object holds data, if it is known to.
    pub fn of(&self, object: &Node) -> Option<Holder> {
        let retention = &object["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"];
        self.with_retention(&ResourceId::of(object), retention.as_str())
    }

    /// The same, of an object as the API server answers it.
    pub fn of_json(&self, object: &serde_json::Value) -> Option<Holder> {
        let id = ResourceId::new(object["apiVersion"].as_str()?, object["kind"].as_str()?, "", "");
        let retention = &object["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"];
        self.with_retention(&id, retention.as_str())
    }

    fn with_retention(&self, id: &ResourceId, when_deleted: Option<&str>) -> Option<Holder> {
        match (id.group.as_str(), id.kind.as_str()) {
            ("", "PersistentVolumeClaim") => Some(Holder::Claim),
            ("", "PersistentVolume") => Some(Holder::Volume),
            ("", "Namespace") => Some(Holder::Namespace),
            ("apiextensions.k8s.io", "CustomResourceDefinition") => Some(Holder::Definition),
            _ if is_stateful_set(id) && when_deleted == Some("Delete") => Some(Holder::StatefulSet),
            (group, kind) => {
                let is_known = CUSTOM.iter().any(|(known, kinds)| *known == group && kinds.contains(&kind));
                (is_known || self.added.iter().any(|(group, kind)| id.is(group, kind))).then_some(Holder::Custom)
            }
        }
    }
}

impl Holder {
    /// What is lost with it, as a sentence.
    pub fn loss(self) -> &'static str {
        match self {
            Self::Claim => "Its data goes with it, unless its volume is retained.",
            Self::Volume => "Its data goes with it, unless its reclaim policy is `Retain`.",
            Self::Namespace => "Everything in it goes with it, volumes too.",
            Self::Definition => "Every object of that kind goes with it.",
            Self::StatefulSet => "Its claims and their data go with it.",
            Self::Custom => "The data that its operator keeps for it may go with it.",
        }
    }
}

/// Whether updating a StatefulSet from `before` to `after` has Kubernetes delete the claims of replicas that it gives
/// up, as it does under `whenScaled: Delete`.
pub fn loses_claims(before: &Node, after: &Node) -> bool {
    let had = ordinals(before);
    let has = ordinals(after);
    let gives_some_up = !had.is_empty() && (has.start > had.start || has.end < had.end);
    is_stateful_set(&ResourceId::of(after))
        && after["spec"]["persistentVolumeClaimRetentionPolicy"]["whenScaled"].as_str() == Some("Delete")
        && !after["spec"]["volumeClaimTemplates"].items().is_empty()
        && gives_some_up
}

/// Whether it is Kubernetes' StatefulSet, or one with the same retention policy.
pub fn is_stateful_set(id: &ResourceId) -> bool {
    matches!((id.group.as_str(), id.kind.as_str()), ("apps" | "apps.kruise.io", "StatefulSet"))
}

/// The numbers that a StatefulSet gives its pods and their claims.
fn ordinals(set: &Node) -> std::ops::Range<i64> {
    let start = set["spec"]["ordinals"]["start"].as_i64().unwrap_or(0);
    start..start.saturating_add(set["spec"]["replicas"].as_i64().unwrap_or(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_go_with_any_ordinal_that_is_given_up() {
        let set = |fields: &str| {
            let storage = "volumeClaimTemplates: [{}], persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}";
            let text = format!("{{apiVersion: apps/v1, kind: StatefulSet, spec: {{{storage}, {fields}}}}}");
            foresail_yaml::helm::parse(&text, None).unwrap()
        };
        let cases = [
            ("replicas: 3", "replicas: 2", true),
            ("replicas: 3", "", true),
            ("replicas: 3", "replicas: 4, ordinals: {start: 1}", true),
            ("replicas: 3", "replicas: 4", false),
            ("replicas: 2, ordinals: {start: 1}", "replicas: 3", false),
            ("replicas: 0", "replicas: 0, ordinals: {start: 1}", false),
        ];
        for (before, after, expected) in cases {
            assert_eq!(loses_claims(&set(before), &set(after)), expected, "{before} to {after}");
        }
    }

    #[test]
    fn a_manifest_and_a_live_object_get_one_answer() {
        let deleting = "{persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}";
        let cases = [
            ("v1", "PersistentVolume", "{}", Some(Holder::Volume)),
            ("v1", "ConfigMap", "{}", None),
            ("example.com/v1", "Namespace", "{}", None),
            ("apps/v1", "StatefulSet", "{}", None),
            ("apps/v1", "StatefulSet", deleting, Some(Holder::StatefulSet)),
            ("postgresql.cnpg.io/v1", "Cluster", "{}", Some(Holder::Custom)),
            ("example.com/v1", "Cluster", "{}", None),
        ];
        for (api_version, kind, spec, expected) in cases {
            let text = format!("{{apiVersion: {api_version}, kind: {kind}, spec: {spec}}}");
            let object = foresail_yaml::helm::parse(&text, None).unwrap();
            assert_eq!(Holders::default().of(&object), expected, "{text}");
            assert_eq!(Holders::default().of_json(&serde_json::to_value(&object).unwrap()), expected, "{text}");
        }
    }
}
