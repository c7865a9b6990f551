use std::rc::Rc;

use foresail_compat::Version;
use foresail_yaml::Text;

use super::{List, ListKind, Str, Value};
use crate::time::Time;

/// A Go struct, or a pointer to one: a time, a version, a certificate, `.Capabilities`.
pub struct Object(pub(crate) Shape);

pub(crate) enum Shape {
    Time(Time),
    Version { version: Version, pointer: bool },
    Struct(Struct),
}

/// A struct that is nothing but its fields.
pub(crate) struct Struct {
    pub(crate) type_name: &'static str,
    pub(crate) fields: Vec<Field>,
}

pub(crate) struct Field {
    pub(crate) name: &'static str,
    pub(crate) json_name: &'static str,
    pub(crate) value: Value,
}

impl Struct {
    pub(crate) const CAPABILITIES: &str = "*common.Capabilities";
    pub(crate) const CERTIFICATE: &str = "sprig.certificate";
    pub(crate) const KUBE_VERSION: &str = "common.KubeVersion";

    fn new<const N: usize>(type_name: &'static str, fields: [(&'static str, Value); N]) -> Self {
        Self { type_name, fields: fields.map(|(name, value)| Field { name, json_name: name, value }).into() }
    }

    /// The fields that templates and encoders see.
    pub(crate) fn exported(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| field.name.starts_with(char::is_uppercase))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Value> {
        self.exported().find(|field| field.name == name).map(|field| &field.value)
    }

    /// What the `String` method of `.Capabilities.KubeVersion` gives.
    pub(crate) fn plain_kube_version(&self) -> Option<&Value> {
        self.fields.iter().find(|field| field.name == "normalizedVersion").map(|field| &field.value)
    }
}

impl Object {
    pub(crate) fn type_name(&self) -> &'static str {
        match &self.0 {
            Shape::Time(_) => "time.Time",
            Shape::Version { pointer: true, .. } => "*semver.Version",
            Shape::Version { pointer: false, .. } => "semver.Version",
            Shape::Struct(fields) => fields.type_name,
        }
    }

    pub(crate) fn is_pointer(&self) -> bool {
        self.type_name().starts_with('*')
    }
}

/// The parts of `.Capabilities.KubeVersion`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct KubeVersion {
    /// As the cluster gives it: `v1.33.4-gke.100`.
    pub full: Text,
    /// Without its suffix: `v1.33.4`.
    pub plain: Text,
    /// `1`.
    pub major: Text,
    /// `33`.
    pub minor: Text,
}

/// `.Capabilities.HelmVersion`, as (field, JSON key, value).
const HELM_BUILD: [(&str, &str, &str); 5] = [
    ("Version", "version", "v4.2.0"),
    ("GitCommit", "git_commit", "943523e04bde90bfbd5b6f2aa1fe7089749e6bbd"),
    ("GitTreeState", "git_tree_state", "clean"),
    ("GoVersion", "go_version", "go1.26.3"),
    ("KubeClientVersion", "kube_client_version", "v1.36"),
];

impl Value {
    /// Helm's `.Capabilities`.
    pub fn capabilities(version: &KubeVersion, api_versions: &[Text]) -> Self {
        let KubeVersion { full, plain, major, minor } = version.clone();
        let parts = [("Version", full), ("normalizedVersion", plain), ("Major", major), ("Minor", minor)];
        let kube = Struct::new(Struct::KUBE_VERSION, parts.map(|(name, text)| (name, text.into())));
        let apis = List::of(ListKind::ApiVersions, api_versions.iter().cloned().map(Self::from).collect());
        let build = HELM_BUILD.map(|(name, json_name, text)| Field { name, json_name, value: text.into() });
        let helm = Struct { type_name: "version.BuildInfo", fields: build.into() };
        let fields = [("KubeVersion", kube.into()), ("APIVersions", apis.into()), ("HelmVersion", helm.into())];
        Struct::new(Struct::CAPABILITIES, fields).into()
    }

    /// Whether this is a [`Value::capabilities`] whose list of APIs a template has looked into, in any way.
    pub fn were_api_versions_read(&self) -> bool {
        let Some(Shape::Struct(fields)) = self.shape() else { return false };
        matches!(fields.get("APIVersions"), Some(Self::List(apis)) if apis.was_read())
    }

    pub(crate) fn certificate(certificate: Str, key: Str) -> Self {
        Struct::new(Struct::CERTIFICATE, [("Cert", certificate.into()), ("Key", key.into())]).into()
    }

    pub(crate) fn shape(&self) -> Option<&Shape> {
        if let Self::Object(object) = self { Some(&object.0) } else { None }
    }
}

impl From<Shape> for Value {
    fn from(shape: Shape) -> Self {
        Self::Object(Rc::new(Object(shape)))
    }
}

impl From<Struct> for Value {
    fn from(fields: Struct) -> Self {
        Shape::Struct(fields).into()
    }
}

impl From<Time> for Value {
    fn from(time: Time) -> Self {
        Shape::Time(time).into()
    }
}
