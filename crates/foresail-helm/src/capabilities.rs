use std::sync::Arc;

use foresail_template::{KubeVersion, Value};
use foresail_yaml::Text;

use crate::error::Result;
use crate::{Error, ErrorKind};

/// The Kubernetes version that Helm 4.2 assumes without a cluster.
pub const DEFAULT_KUBE_VERSION: &str = "v1.36.0";

/// What Helm 4.2 lists without a cluster, whatever the version, in its order.
const OFFLINE_API_VERSIONS: &str = "\
    v1 admissionregistration.k8s.io/v1 admissionregistration.k8s.io/v1alpha1 admissionregistration.k8s.io/v1beta1 \
    internal.apiserver.k8s.io/v1alpha1 apps/v1 apps/v1beta1 apps/v1beta2 authentication.k8s.io/v1 \
    authentication.k8s.io/v1alpha1 authentication.k8s.io/v1beta1 authorization.k8s.io/v1 \
    authorization.k8s.io/v1beta1 autoscaling/v1 autoscaling/v2 batch/v1 batch/v1beta1 certificates.k8s.io/v1 \
    certificates.k8s.io/v1beta1 certificates.k8s.io/v1alpha1 coordination.k8s.io/v1alpha2 \
    coordination.k8s.io/v1beta1 coordination.k8s.io/v1 discovery.k8s.io/v1 discovery.k8s.io/v1beta1 \
    events.k8s.io/v1 events.k8s.io/v1beta1 extensions/v1beta1 flowcontrol.apiserver.k8s.io/v1 \
    flowcontrol.apiserver.k8s.io/v1beta1 flowcontrol.apiserver.k8s.io/v1beta2 flowcontrol.apiserver.k8s.io/v1beta3 \
    networking.k8s.io/v1 networking.k8s.io/v1beta1 node.k8s.io/v1 node.k8s.io/v1alpha1 node.k8s.io/v1beta1 \
    policy/v1 policy/v1beta1 rbac.authorization.k8s.io/v1 rbac.authorization.k8s.io/v1beta1 \
    rbac.authorization.k8s.io/v1alpha1 resource.k8s.io/v1 resource.k8s.io/v1beta2 resource.k8s.io/v1beta1 \
    resource.k8s.io/v1alpha3 scheduling.k8s.io/v1alpha2 scheduling.k8s.io/v1beta1 scheduling.k8s.io/v1 \
    storage.k8s.io/v1beta1 storage.k8s.io/v1 storage.k8s.io/v1alpha1 storagemigration.k8s.io/v1beta1 \
    apiextensions.k8s.io/v1beta1 apiextensions.k8s.io/v1";

/// What templates see as `.Capabilities`. Cheap to clone.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Capabilities {
    pub(crate) kube_version: KubeVersion,
    api_versions: Arc<[Text]>,
}

impl Capabilities {
    /// A cluster of this version (`1.33`, `v1.33.4-gke.1`) that serves exactly these APIs (`apps/v1`,
    /// `apps/v1/Deployment`).
    pub fn new<T: Into<Text>>(kube_version: &str, api_versions: impl IntoIterator<Item = T>) -> Result<Self> {
        let invalid = || {
            Error::new(
                ErrorKind::Incompatible,
                format_args!("`{kube_version}` is no Kubernetes version such as 1.34.0"),
            )
        };
        let api_versions = api_versions.into_iter().map(Into::into).collect();
        Ok(Self { kube_version: parse(kube_version).ok_or_else(invalid)?, api_versions })
    }

    /// What `helm template` has: a fixed list of API versions without kinds, and by default Helm's own version.
    pub fn offline(kube_version: Option<&str>) -> Result<Self> {
        Self::new(kube_version.unwrap_or(DEFAULT_KUBE_VERSION), OFFLINE_API_VERSIONS.split(' '))
    }

    /// These capabilities with more APIs at the end of the list, as `--api-versions` adds them.
    #[must_use]
    pub fn with_api_versions<T: Into<Text>>(&self, more: impl IntoIterator<Item = T>) -> Self {
        let api_versions = self.api_versions.iter().cloned().chain(more.into_iter().map(Into::into)).collect();
        Self { kube_version: self.kube_version.clone(), api_versions }
    }

    /// The version, with its `v`.
    pub fn kube_version(&self) -> &str {
        &self.kube_version.full
    }

    /// The APIs.
    pub fn api_versions(&self) -> &[Text] {
        &self.api_versions
    }

    pub(crate) fn to_value(&self) -> Value {
        Value::capabilities(&self.kube_version, &self.api_versions)
    }
}

/// Two or more numbers, then anything.
fn parse(version: &str) -> Option<KubeVersion> {
    let bare = version.strip_prefix('v').unwrap_or(version);
    let numeric = bare.split(|rune: char| !rune.is_ascii_digit() && rune != '.').next()?;
    let numbers: Vec<String> =
        numeric.split('.').map_while(|part| Some(part.parse::<u64>().ok()?.to_string())).collect();
    let [major, minor, ..] = &numbers[..] else { return None };
    let full = format!("v{bare}").into();
    let plain = format!("v{}", numbers.join(".")).into();
    bare.starts_with(major).then(|| KubeVersion { full, plain, major: major.into(), minor: minor.into() })
}
