//! Where a source's files are.

use std::hash::Hash;
use std::sync::Arc;

use foresail_compat::without_credentials;
use foresail_flux::CopyStrategy;
use foresail_flux::fetch::Request;
use foresail_tree::TreePath;

use super::submodules::Submodules;

/// A source with every reference followed. Equal sources give equal files, given an equal repository.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    /// As messages name it.
    pub name: String,
    pub place: Place,
    /// `spec.ignore`.
    pub ignore: Option<String>,
    /// `spec.sparseCheckout`.
    pub sparse: Vec<TreePath>,
    pub includes: Vec<Include>,
    /// Its address depends on a secret, which the cause of a failure might repeat.
    pub sensitive: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    /// A folder of the tree under review, and the branch that the source follows, if it names one.
    Here {
        folder: TreePath,
        branch: Option<String>,
        submodules: Submodules,
    },
    Remote(Request),
    /// One of [`crate::Options::chart_dirs`].
    ChartDir(usize),
    Generated(Arc<Recipe>),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Include {
    pub source: Source,
    pub from: TreePath,
    pub to: TreePath,
}

impl Source {
    pub(crate) fn new(name: String, place: Place) -> Self {
        Self { name, place, ignore: None, sparse: Vec::new(), includes: Vec::new(), sensitive: false }
    }

    /// The whole tree under review.
    pub(crate) fn here(name: String) -> Self {
        Self::folder(name, TreePath::root())
    }

    pub(super) fn folder(name: String, folder: TreePath) -> Self {
        Self::new(name, Place::Here { folder, branch: None, submodules: Submodules::Included })
    }

    /// Whether any of its files come from the tree under review.
    pub(crate) fn reads_repository(&self) -> bool {
        self.includes.iter().any(|include| include.source.reads_repository())
            || match &self.place {
                Place::Here { .. } => true,
                Place::Remote(_) | Place::ChartDir(_) => false,
                Place::Generated(recipe) => recipe.sources().any(Self::reads_repository),
            }
    }

    /// Whether its revision is the commit of the tree under review.
    pub(crate) fn has_own_commit(&self) -> bool {
        match &self.place {
            Place::Here { .. } => true,
            Place::Remote(_) | Place::ChartDir(_) => false,
            Place::Generated(recipe) => recipe.revision.as_ref().is_some_and(Self::has_own_commit),
        }
    }

    /// Tells apart what is worked out from its files. Many objects may name one download, and share that work.
    pub(crate) fn content_key(&self) -> impl Hash {
        (&self.place, &self.ignore, &self.sparse, &self.includes, self.request().is_none().then_some(&self.name))
    }

    /// Whether a secret says where any of its files are, or how to get at them.
    pub(crate) fn has_secrets(&self) -> bool {
        self.sensitive
            || self.includes.iter().any(|include| include.source.has_secrets())
            || match &self.place {
                Place::Here { .. } | Place::ChartDir(_) => false,
                Place::Remote(Request { location, access }) => {
                    access.secret.is_some()
                        || access.cert_secret.is_some()
                        || access.proxy_secret.is_some()
                        || without_credentials(location.url()) != location.url()
                }
                Place::Generated(recipe) => recipe.sources().any(Self::has_secrets),
            }
    }

    pub(crate) fn request(&self) -> Option<&Request> {
        if let Place::Remote(request) = &self.place { Some(request) } else { None }
    }
}

/// How an `ArtifactGenerator` copies an artifact together.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Recipe {
    pub(super) copies: Vec<CopyOperation>,
    /// The source whose revision the artifact takes.
    pub(super) revision: Option<Source>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct CopyOperation {
    pub(super) source: Source,
    pub(super) from: String,
    pub(super) to: String,
    pub(super) exclude: Vec<String>,
    pub(super) strategy: CopyStrategy,
}

impl Recipe {
    pub(super) fn sources(&self) -> impl Iterator<Item = &Source> {
        self.copies.iter().map(|copy| &copy.source)
    }
}
