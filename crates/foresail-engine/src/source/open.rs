//! The files and the revision that source-controller would hand out.

use std::sync::Arc;

use foresail_flux::fetch::{Artifact, Location, Request, Revision};
use foresail_tree::{SubTree, Tree, TreePath};

use super::model::{Include, Place, Source};
use super::{generator, ignore, mount, sparse};
use crate::cache::{Key, Weigh};
use crate::scope::Scope;
use crate::stop::Step;
use crate::{Code, Diagnostic};

/// An open source is a view of a tree that is held elsewhere.
impl Weigh for dyn Tree {
    fn weight(&self) -> usize {
        0
    }
}

/// The files of `source`.
pub(crate) fn open(scope: Scope, source: &Source) -> Step<Arc<dyn Tree>> {
    scope.engine.cache.get_or_try(&Key::of(&(scope.repository.serial, source)), || {
        let filtered = |tree| -> Step<Arc<dyn Tree>> {
            Ok(Arc::new(ignore::Filtered::new(sparse::checked_out(source, tree)?, source.ignore.as_deref())))
        };
        let mut tree = match &source.place {
            Place::Here { folder, submodules, .. } => {
                let whole = submodules.apply(scope.repository.tree().clone());
                if folder.is_root() {
                    filtered(whole)?
                } else {
                    whole.list(folder)?;
                    filtered(Arc::new(SubTree::new(whole, folder.clone())))?
                }
            }
            Place::Remote(request) => {
                let tree = download(scope, source, request)?.tree;
                // A packaged chart is passed on as it is.
                let is_chart = match request.location {
                    Location::Chart { .. } => true,
                    Location::Oci { .. } => packaged_chart_folder(&*tree).is_some(),
                    _ => false,
                };
                if is_chart { tree } else { filtered(tree)? }
            }
            Place::ChartDir(index) => {
                let (tree, folder) = scope.engine.options.chart_dirs[*index].clone();
                Arc::new(SubTree::new(tree, folder))
            }
            Place::Generated(recipe) => Arc::new(generator::generate(recipe, |source| open(scope, source))?),
        };
        for Include { source, from, to } in &source.includes {
            let included = Arc::new(SubTree::new(open(scope, source)?, from.clone()));
            tree = Arc::new(mount::Mounted::new(tree, to.clone(), included));
        }
        Ok(tree)
    })
}

/// The revision of `source`. `commit` stands for that of the tree under review.
pub(crate) fn revision(scope: Scope, source: &Source, commit: Option<&Revision>) -> Step<Revision> {
    match &source.place {
        Place::Here { branch, .. } => {
            let own = commit.unwrap_or_else(|| scope.repository.revision());
            let name = branch.as_deref().or(scope.repository.default_branch()).unwrap_or("main");
            Ok(Revision { name: Some(name.to_owned()), ..own.clone() })
        }
        Place::Remote(request) => Ok(download(scope, source, request)?.revision),
        Place::ChartDir(_) => Ok(Revision::default()),
        Place::Generated(recipe) => match &recipe.revision {
            Some(source) => revision(scope, source, commit),
            None => {
                let digest = crate::digest::of_folder(&*open(scope, source)?, &TreePath::root());
                Ok(Revision { name: Some("latest".to_owned()), digest: format!("sha256:{digest}"), time: None })
            }
        },
    }
}

/// The folder that stands in for the remote chart called `name`, if one was given.
pub(crate) fn chart_stand_in(scope: Scope, name: &str) -> Option<(Source, TreePath)> {
    let path = TreePath::new(name.trim_end_matches('/').rsplit('/').next()?).ok().filter(|path| !path.is_root())?;
    let holds = |(tree, folder): &(Arc<dyn Tree>, TreePath)| matches!(tree.kind(&folder.append(&path)), Ok(Some(_)));
    let index = scope.engine.options.chart_dirs.iter().position(holds)?;
    Some((Source::new("`--chart-dir`".to_owned(), Place::ChartDir(index)), path))
}

/// Must come before anything of `source` is downloaded.
pub(crate) fn guard_address(scope: Scope, source: &Source) {
    if source.sensitive && scope.masks_secrets() {
        scope.engine.downloads.withhold_addresses();
    }
}

fn download(scope: Scope, source: &Source, request: &Request) -> Step<Artifact> {
    guard_address(scope, source);
    scope.engine.downloads.get(request, &source.name).map_err(|stop| {
        stop.map(|failure| match failure.code {
            Code::FetchFailed if source.sensitive && scope.masks_secrets() => {
                let message = format!("{} can't be read; its address is secret, and so is the cause", source.name);
                Diagnostic { message, ..failure }
            }
            _ => failure,
        })
    })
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
