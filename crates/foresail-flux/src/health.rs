//! The expressions in CEL by which a Kustomization or a HelmRelease judges other objects.

use foresail_kube::field::text;
use foresail_kube::group_of;
use foresail_yaml::Node;

use crate::{Dependency, Object};

/// An entry of `healthCheckExprs`. They are tried in the order of these fields, and the first that holds decides.
#[derive(Debug, Clone, Copy)]
pub struct HealthCheckExprs<'a> {
    /// It is still on its way.
    pub in_progress: Option<&'a str>,
    /// It has failed.
    pub failed: Option<&'a str>,
    /// It is ready.
    pub current: Option<&'a str>,
}

impl<'a> Object<'a> {
    /// Those for objects of this kind, in any version. An entry with no `kind` is for the rest of its group.
    pub fn health_check_exprs(self, group: &str, kind: &str) -> Option<HealthCheckExprs<'a>> {
        let entries = self.spec()["healthCheckExprs"].items().iter();
        let mut entries = entries.filter(|entry| group_of(text(&entry["apiVersion"]).unwrap_or_default()) == group);
        let own = entries.clone().find(|entry| text(&entry["kind"]) == Some(kind));
        let entry = own.or_else(|| entries.find(|entry| text(&entry["kind"]).is_none()))?;
        Some(HealthCheckExprs {
            in_progress: text(&entry["inProgress"]),
            failed: text(&entry["failed"]),
            current: text(&entry["current"]),
        })
    }

    /// All of its expressions, as written.
    pub fn expressions(self) -> Vec<&'a Node> {
        let paths = [
            "healthCheckExprs.inProgress",
            "healthCheckExprs.failed",
            "healthCheckExprs.current",
            "dependsOn.readyExpr",
        ];
        paths.into_iter().flat_map(|path| self.nodes_at(path)).filter(|node| text(node).is_some()).collect()
    }

    /// It as its controller leaves it once it is ready, as far as git can tell that.
    pub fn as_ready(self) -> Node {
        let mut ready = self.0.clone();
        *ready.entry("metadata").entry("generation") = 1_i64.into();
        let mut condition = Node::null();
        *condition.entry("type") = "Ready".into();
        *condition.entry("status") = "True".into();
        *condition.entry("observedGeneration") = 1_i64.into();
        *ready.entry("status").entry("observedGeneration") = 1_i64.into();
        *ready.entry("status").entry("conditions") = vec![condition].into();
        ready
    }
}

impl<'a> Dependency<'a> {
    /// What must hold of `dep`, the object that is waited for, and `self`.
    pub fn ready_expr(&self) -> Option<&'a str> {
        text(&self.node["readyExpr"])
    }
}
