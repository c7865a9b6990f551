use foresail_tree::{Bytes, TreePath};
use foresail_yaml::Origin;
use foresail_yaml::kustomize::Lenient;

use crate::Remote;

/// Turns a file's stored bytes into the bytes to use, or says why it can't. A plain file is handed back as it is.
pub type Decrypt<'a> = dyn Fn(&TreePath, Bytes) -> Result<Bytes, String> + 'a;

/// Gives what [`parse_lenient`](foresail_yaml::kustomize::parse_lenient) gives for a text that starts at a place.
pub type Parse<'a> = dyn Fn(&str, &Origin) -> Result<Lenient, foresail_yaml::Error> + 'a;

/// How to build. The default is what `kustomize build` does without a network.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Options<'a> {
    /// The order of the result, unless the kustomization has `sortOptions`.
    pub order: Order,
    /// Where URLs are fetched. Without it, each is an [`ErrorKind::Remote`](crate::ErrorKind::Remote).
    pub remote: Option<&'a dyn Remote>,
    /// Applied to the files of `secretGenerator` and to patch files. The values of a patch that it changed are masked.
    pub decrypt: Option<&'a Decrypt<'a>>,
    /// Reads the files of `resources`, for a caller that has met them in other builds.
    pub parse: Option<&'a Parse<'a>>,
    /// Masks what is secret in a resource, so that a field which a replacement or a variable copies from it stays so.
    pub mask_secrets: Option<fn(&mut foresail_yaml::Node)>,
    /// Is told each `target` of a patch that selects nothing, which kustomize passes over in silence.
    pub unmatched: Option<&'a dyn Fn(&foresail_yaml::Node)>,
}

/// The order of a build's resources.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Order {
    /// By kind, namespace and name, as the `kustomize` program prints them.
    #[default]
    Sorted,
    /// As they were listed.
    Input,
}
