//! The fields that `reconcile` refuses, since going on without them would apply something else than Flux does.

use foresail_yaml::Node;

use crate::{Kind, Object};

/// A dotted path below `spec`, through every item of a list on the way, and the values that ask for nothing special.
pub type UnsupportedField = (&'static str, &'static [&'static str]);

impl Kind {
    /// Its fields that `reconcile` doesn't honour.
    pub fn unsupported_fields(self) -> &'static [UnsupportedField] {
        match self {
            Self::HelmRelease => &[
                ("kubeConfig", &[]),
                ("chart.spec.serviceAccountName", &[]),
                ("install.serverSideApply", &["true"]),
                ("upgrade.serverSideApply", &["enabled", "auto"]),
                ("rollback.serverSideApply", &["enabled", "auto"]),
            ],
            Self::Kustomization => {
                &[("kubeConfig", &[]), ("decryption.serviceAccountName", &[]), ("buildMetadata", &[]), ("ignore", &[])]
            }
            Self::ResourceSet => &[("dependsOn.readyExpr", &[])],
            Self::ResourceSetInputProvider => &[("schedule", &[]), ("serviceAccountName", &[])],
            Self::GitRepository => &[("provider", &["generic", "azure", "github"]), ("serviceAccountName", &[])],
            Self::Bucket => &[("sts", &[]), ("serviceAccountName", &[])],
            Self::OCIRepository | Self::ArtifactGenerator => &[("serviceAccountName", &[])],
            _ => &[],
        }
    }
}

impl<'a> Object<'a> {
    /// The first of [`Kind::unsupported_fields`] with which it asks for something.
    pub fn unsupported_field(self, kind: Kind) -> Option<(&'static str, &'a Node)> {
        kind.unsupported_fields().iter().find_map(|&(path, harmless)| {
            let asks = |node: &&Node| match node.scalar_text() {
                _ if node.is_null() || node.as_list().is_some_and(<[Node]>::is_empty) => false,
                Some(text) => !text.is_empty() && !harmless.contains(&text.as_ref()),
                None => true,
            };
            Some((path, self.nodes_at(path).into_iter().find(asks)?))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_refused_only_if_it_asks_for_something() {
        let cases = [
            (Kind::HelmRelease, "install: {serverSideApply: false}", Some("install.serverSideApply")),
            (Kind::HelmRelease, "upgrade: {serverSideApply: auto}, kubeConfig: null", None),
            (Kind::Kustomization, "buildMetadata: []", None),
            (Kind::ResourceSet, "dependsOn: [{name: a}, {name: b, readyExpr: x}]", Some("dependsOn.readyExpr")),
            (Kind::GitRepository, "provider: aws", Some("provider")),
            (Kind::OCIRepository, "provider: aws", None),
            (Kind::Bucket, "sts: {}", Some("sts")),
        ];
        for (kind, spec, expected) in cases {
            let object = foresail_yaml::helm::parse(&format!("spec: {{{spec}}}"), None).unwrap();
            assert_eq!(Object(&object).unsupported_field(kind).map(|(path, _)| path), expected, "{spec}");
        }
    }
}
