//! Flux's sources: where each really is, and the files that source-controller would hand out.

mod address;
mod generator;
mod ignore;
mod mount;
mod resolve;
mod submodules;

use std::sync::Arc;

use foresail_tree::{SubTree, Tree, TreePath};

use self::submodules::Submodules;
pub(crate) use self::submodules::lacks_submodule;
use crate::fetch::{Artifact, Location, Request, Revision};
use crate::scope::Scope;
use crate::stop::Step;
use crate::{Code, Diagnostic};

/// A source with every reference followed. Equal sources give equal files, given an equal repository.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    /// As messages name it.
    pub name: String,
    pub place: Place,
    /// `spec.ignore`.
    pub ignore: Option<String>,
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
    Generated(Arc<generator::Recipe>),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Include {
    source: Source,
    from: TreePath,
    to: TreePath,
}

impl Source {
    pub(crate) fn new(name: String, place: Place) -> Self {
        Self { name, place, ignore: None, includes: Vec::new(), sensitive: false }
    }

    /// The whole tree under review.
    pub(crate) fn here(name: String) -> Self {
        Self::folder(name, TreePath::root())
    }

    fn folder(name: String, folder: TreePath) -> Self {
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

    pub(crate) fn request(&self) -> Option<&Request> {
        if let Place::Remote(request) = &self.place { Some(request) } else { None }
    }
}

impl Scope<'_> {
    /// The files of `source`.
    pub(crate) fn open(&self, source: &Source) -> Step<Arc<dyn Tree>> {
        self.repository.sources.get_or_try(source, || {
            let filtered = |tree| -> Arc<dyn Tree> { Arc::new(ignore::Filtered::new(tree, source.ignore.as_deref())) };
            let mut tree = match &source.place {
                Place::Here { folder, submodules, .. } => {
                    let whole = submodules.apply(self.repository.tree().clone());
                    if folder.is_root() {
                        filtered(whole)
                    } else {
                        whole.list(folder)?;
                        filtered(Arc::new(SubTree::new(whole, folder.clone())))
                    }
                }
                Place::Remote(request) => {
                    let tree = self.download(source, request)?.tree;
                    // A packaged chart is passed on as it is.
                    let is_chart = match request.location {
                        Location::Chart { .. } => true,
                        Location::Oci { .. } => packaged_chart_folder(&*tree).is_some(),
                        _ => false,
                    };
                    if is_chart { tree } else { filtered(tree) }
                }
                Place::ChartDir(index) => {
                    let (tree, folder) = self.engine.options.chart_dirs[*index].clone();
                    Arc::new(SubTree::new(tree, folder))
                }
                Place::Generated(recipe) => Arc::new(self.generate(recipe)?),
            };
            for Include { source, from, to } in &source.includes {
                let included = Arc::new(SubTree::new(self.open(source)?, from.clone()));
                tree = Arc::new(mount::Mounted::new(tree, to.clone(), included));
            }
            Ok(tree)
        })
    }

    /// The revision of `source`. `commit` stands for that of the tree under review.
    pub(crate) fn revision(&self, source: &Source, commit: Option<&Revision>) -> Step<Revision> {
        match &source.place {
            Place::Here { branch, .. } => {
                let own = commit.unwrap_or_else(|| self.repository.revision());
                let name = branch.as_deref().or(self.repository.default_branch()).unwrap_or("main");
                Ok(Revision { name: Some(name.to_owned()), ..own.clone() })
            }
            Place::Remote(request) => Ok(self.download(source, request)?.revision),
            Place::ChartDir(_) => Ok(Revision::default()),
            Place::Generated(recipe) => match &recipe.revision {
                Some(source) => self.revision(source, commit),
                None => {
                    let digest = crate::digest::of_folder(&*self.open(source)?, &TreePath::root());
                    Ok(Revision { name: Some("latest".to_owned()), digest: format!("sha256:{digest}"), time: None })
                }
            },
        }
    }

    /// The folder that stands in for the remote chart called `name`, if one was given.
    pub(crate) fn chart_stand_in(&self, name: &str) -> Option<(Source, TreePath)> {
        let path = TreePath::new(name.trim_end_matches('/').rsplit('/').next()?).ok().filter(|path| !path.is_root())?;
        let holds =
            |(tree, folder): &(Arc<dyn Tree>, TreePath)| matches!(tree.kind(&folder.append(&path)), Ok(Some(_)));
        let index = self.engine.options.chart_dirs.iter().position(holds)?;
        Some((Source::new("`--chart-dir`".to_owned(), Place::ChartDir(index)), path))
    }

    /// Must come before anything of `source` is downloaded.
    pub(crate) fn guard_address(&self, source: &Source) {
        if source.sensitive && self.masks_secrets() {
            self.engine.downloads.withhold_addresses();
        }
    }

    fn download(&self, source: &Source, request: &Request) -> Step<Artifact> {
        self.guard_address(source);
        self.engine.downloads.get(request, &source.name).map_err(|stop| {
            stop.map(|failure| match failure.code {
                Code::FetchFailed if source.sensitive && self.masks_secrets() => {
                    let message = format!("{} can't be read; its address is secret, and so is the cause", source.name);
                    Diagnostic::error(Code::FetchFailed, message)
                }
                _ => failure,
            })
        })
    }
}

/// `tree` without what its `.sourceignore` files and Flux's defaults leave out.
pub(crate) fn as_flux_sees(tree: Arc<dyn Tree>) -> impl Tree {
    ignore::Filtered::new(tree, None)
}

/// The one folder at the root of an artifact, if it is all there is and holds a chart.
pub(crate) fn packaged_chart_folder(tree: &dyn Tree) -> Option<TreePath> {
    let listing = tree.list(&TreePath::root()).ok()?;
    let [only] = &*listing else { return None };
    let folder = TreePath::new(&only.name).ok()?;
    tree.kind(&folder.join("Chart.yaml").ok()?).ok()?.map(|_| folder)
}
