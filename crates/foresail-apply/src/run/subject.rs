use std::collections::BTreeSet;
use std::sync::Arc;

use foresail_engine::{ClusterSettings, Engine, Repository};
use foresail_flux::fetch::KeyServices;
use foresail_kube::ObjectId;
use foresail_tree::TreePath;

type CheckNames<'a> = dyn Fn(&BTreeSet<ObjectId>) -> Result<(), String> + Sync + 'a;

/// The cluster to apply, as git has it.
#[non_exhaustive]
pub struct Subject<'a> {
    /// The engine to resolve it with.
    pub engine: &'a Engine,
    /// The repository. With `entry`, its [identity](Repository::identity) tells installations of one name apart.
    pub repository: &'a Repository,
    /// The folder that the cluster starts from.
    pub entry: &'a TreePath,
    /// Its settings. Those that stand in for the cluster are ignored: variables, stand-ins, its version and its APIs.
    pub settings: ClusterSettings,
    /// Whether a release or a Kustomization is to be applied at all.
    pub is_named: &'a (dyn Fn(&ObjectId) -> bool + Sync),
    /// Is shown all releases and Kustomizations before anything is written, and may end the run with a message.
    pub check_names: &'a CheckNames<'a>,
    /// Who is asked for the keys of SOPS files that are not encrypted for age.
    pub key_services: Option<Arc<dyn KeyServices>>,
}

impl<'a> Subject<'a> {
    /// All that `entry` leads to.
    pub fn new(engine: &'a Engine, repository: &'a Repository, entry: &'a TreePath, settings: ClusterSettings) -> Self {
        Self { engine, repository, entry, settings, is_named: &|_| true, check_names: &|_| Ok(()), key_services: None }
    }
}
