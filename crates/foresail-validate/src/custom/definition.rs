//! A CRD, as far as it says what its objects must be.

use std::sync::OnceLock;

use foresail_kube::apis;
use foresail_kube::field::{is_true, text};
use foresail_yaml::{Node, Text};

use crate::schema::Schema;

/// One version of a custom kind.
#[derive(Debug)]
pub(crate) struct Served {
    pub(crate) version: Text,
    pub(crate) plural: Text,
    pub(crate) is_namespaced: bool,
    /// Whether its `status` is a subresource, which is dropped from what is applied.
    pub(crate) has_own_status: bool,
    source: Node,
    schema: OnceLock<Schema>,
}

impl Served {
    /// `version` is an item of `spec.versions`, and `spec` has its names and scope.
    pub(super) fn new(spec: &Node, version: &Node) -> Option<Self> {
        let source = &version["schema"]["openAPIV3Schema"];
        source.as_map()?;
        Some(Self {
            version: text(&version["name"])?.into(),
            plural: text(&spec["names"]["plural"])?.into(),
            is_namespaced: spec["scope"].as_str() != Some("Cluster"),
            has_own_status: !version["subresources"]["status"].is_null(),
            source: source.clone(),
            schema: OnceLock::new(),
        })
    }

    /// Most kinds that a cluster has are not used in git, so a schema is read when it is first needed.
    pub(crate) fn schema(&self) -> &Schema {
        self.schema.get_or_init(|| Schema::read(&self.source))
    }
}

#[derive(Debug)]
pub(crate) struct Definition {
    pub(crate) group: Text,
    pub(crate) kind: Text,
    pub(crate) served: Vec<Served>,
    /// Whether anything of it is masked, so that no message may quote it.
    pub(crate) is_secret: bool,
}

impl Definition {
    /// `None` for anything but a whole CRD: a part of one only adds to what the cluster has.
    pub(crate) fn read(object: &Node) -> Option<Self> {
        let names = apis::Definition::of(object)?;
        let spec = &object["spec"];
        let versions = spec["versions"].as_list().filter(|versions| !versions.is_empty())?;
        let served = versions.iter().filter(|version| is_true(&version["served"]));
        Some(Self {
            group: names.group.into(),
            kind: names.kind.into(),
            served: served.map(|version| Served::new(spec, version)).collect::<Option<_>>()?,
            is_secret: object.mask().is_some() || spec.mask().is_some() || spec["versions"].has_secrets(),
        })
    }
}
