//! What kustomize knows of kinds: which have no namespace, and which lists merge by a key.

mod builtin;
mod openapi;

use std::cell::OnceCell;

use foresail_yaml::{Node, Path, Segment};

use self::builtin::Shape;
use self::openapi::OpenApi;
use crate::gvk::Gvk;

/// Whether kustomize knows that this kind has no namespace. It knows those of Kubernetes 1.21 and no others.
pub fn is_cluster_scoped(api_version: &str, kind: &str) -> bool {
    builtin::is_cluster_scoped(&Gvk::new(api_version, kind))
}

/// The fields that identify an item of the list at `path`, if a patch merges that list: `["name"]`,
/// `["port", "protocol"]`, or none for a set of scalars. Indexes and selectors in `path` are passed over.
///
/// ```
/// let path = "spec.template.spec.containers[0].volumeMounts".parse()?;
/// assert_eq!(foresail_kustomize::merge_key("apps/v1", "Deployment", &path), Some(&["mountPath"][..]));
/// # Ok::<(), foresail_yaml::InvalidPath>(())
/// ```
pub fn merge_key(api_version: &str, kind: &str, path: &Path) -> Option<&'static [&'static str]> {
    let root = builtin::shape(&Gvk::new(api_version, kind))?;
    let step = |shape: &'static Shape, segment: &Segment| match segment {
        Segment::Key(key) => shape.field(key),
        _ => Some(shape),
    };
    path.segments().iter().try_fold(root, step)?.keys
}

/// The schemas of one build. The first `openapi` file that it meets replaces the built-in merge keys.
#[derive(Default)]
pub(crate) struct Schemas(OnceCell<OpenApi>);

impl Schemas {
    pub(crate) fn offer(&self, document: Node) {
        self.0.get_or_init(|| OpenApi::new(document));
    }

    pub(crate) fn is_cluster_scoped(&self, gvk: &Gvk) -> bool {
        builtin::is_cluster_scoped(gvk) || self.0.get().is_some_and(|custom| custom.is_cluster_scoped(gvk))
    }

    /// The schema of `node`, if it names a known kind.
    pub(crate) fn of(&self, node: &Node) -> Option<Schema<'_>> {
        let gvk = Gvk::new(node["apiVersion"].as_str()?, node["kind"].as_str()?);
        match self.0.get() {
            Some(custom) => Some(Schema::Custom(custom, custom.definition(&gvk)?)),
            None => builtin::shape(&gvk).map(Schema::Builtin),
        }
    }
}

/// The schema of one field.
#[derive(Clone, Copy)]
pub(crate) enum Schema<'a> {
    Builtin(&'static Shape),
    Custom(&'a OpenApi, &'a Node),
}

impl<'a> Schema<'a> {
    pub(crate) fn field(self, key: &str) -> Option<Self> {
        match self {
            Self::Builtin(shape) => shape.field(key).map(Self::Builtin),
            Self::Custom(api, schema) => {
                let field = schema["properties"].get(key).or(schema.get("additionalProperties"))?;
                Some(Self::Custom(api, api.resolve(field)?))
            }
        }
    }

    pub(crate) fn items(self) -> Option<Self> {
        match self {
            Self::Builtin(_) => Some(self),
            Self::Custom(api, schema) => Some(Self::Custom(api, api.resolve(schema.get("items")?)?)),
        }
    }

    /// As [`merge_key`].
    pub(crate) fn merge_keys(self) -> Option<Vec<&'a str>> {
        match self {
            Self::Builtin(shape) => shape.keys.map(<[_]>::to_vec),
            Self::Custom(_, schema) => openapi::merge_keys(schema),
        }
    }
}
