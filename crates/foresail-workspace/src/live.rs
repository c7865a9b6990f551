//! The repository that is applied to a real cluster: the work tree, or a commit that is read from its server.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use foresail_engine::{ClusterSettings, Engine, Repository};
use foresail_flux::GitReference;
use foresail_flux::fetch::{Access, GitVerification, KeyServices, Location, Request, SecretData, Verification};
use foresail_kube::ObjectId;
use foresail_source::Client;
use foresail_tree::TreePath;

use crate::Result;
use crate::checkout::{Checkout, Snapshot, State};
use crate::cluster_settings::Purpose;
use crate::error::Error;
use crate::session::{Needs, Session};
use crate::settings::Settings;

/// A git repository on a server.
#[derive(Clone)]
pub struct Remote {
    /// Its address.
    pub url: String,
    /// A branch, a tag or a commit; none for its `HEAD`.
    pub reference: Option<String>,
    /// A mounted Secret with the keys of a GitRepository's `secretRef`.
    pub secret_folder: Option<PathBuf>,
    /// A folder of public keys, one of which must have signed the commit.
    pub trusted_keys: Option<PathBuf>,
    /// Whether its submodules are read too.
    pub recurse_submodules: bool,
}

/// One cluster of a repository, ready to be applied. What `foresail.yaml` sets for previews does not hold for it.
pub struct LiveSource {
    session: Session,
    state: State,
    entry: TreePath,
    /// Without a cache, a clone lives in this client's temporary folder.
    _cloner: Option<Client>,
}

impl LiveSource {
    /// The work tree, or else a clone of `remote`, in which the entry is then a path. There must be one cluster.
    pub fn open(settings: Settings, remote: Option<&Remote>) -> Result<Self> {
        let needs = Needs { purpose: Purpose::Apply, ..Needs::default() };
        let Some(remote) = remote else {
            let checkout = Checkout::open(settings.root.as_deref())?;
            let state = checkout.work_state()?;
            let session = Session::start(settings, Some(&checkout), &state.config, needs)?;
            return Ok(Self { entry: only(session.entries(&state)?)?, session, state, _cloner: None });
        };
        let named = settings.entries.iter().map(|entry| TreePath::new(&entry.to_string_lossy()));
        let named = named.collect::<std::result::Result<Vec<_>, _>>().map_err(Error::RemoteEntry)?;
        let mut options = settings.downloads.clone();
        // The policy is for what manifests name, and this address is the user's own.
        options.policy.allow_local_paths = true;
        options.progress = None;
        let cloner = Client::new(options);
        let state = Snapshot(remote.clone_with(&cloner)?).configured()?;
        let session = Session::start(settings, None, &state.config, needs)?;
        let entries = if named.is_empty() { session.entries(&state)? } else { named };
        Ok(Self { entry: only(entries)?, session, state, _cloner: Some(cloner) })
    }

    /// The engine to walk it with.
    pub fn engine(&self) -> &Engine {
        &self.session.engine
    }

    /// What asks Vault and AWS KMS for the keys of SOPS files.
    pub fn key_services(&self) -> std::sync::Arc<dyn KeyServices> {
        std::sync::Arc::new(self.session.client.clone())
    }

    /// Its files and its commit.
    pub fn repository(&self) -> &Repository {
        &self.state.repository
    }

    /// The cluster's entry folder.
    pub fn entry(&self) -> &TreePath {
        &self.entry
    }

    /// The cluster's settings.
    pub fn cluster_settings(&self) -> Result<ClusterSettings> {
        self.session.cluster_settings(&self.state, Some(&self.entry))
    }

    /// Whether [`Settings::only`] lets a release or a Kustomization through.
    pub fn is_named(&self, id: &ObjectId) -> bool {
        self.session.selection.names(id)
    }

    /// Fails if one of [`Settings::only`] matches none of `known`.
    pub fn check_names(&self, known: &BTreeSet<ObjectId>) -> Result<()> {
        self.session.selection.check_among(&known.iter().map(|id| (id.clone(), id.clone())).collect())
    }
}

fn only(entries: Vec<TreePath>) -> Result<TreePath> {
    match &entries[..] {
        [entry] => Ok(entry.clone()),
        _ => Err(Error::WhichCluster(entries.iter().map(ToString::to_string).collect())),
    }
}

impl Remote {
    fn clone_with(&self, client: &Client) -> Result<Repository> {
        let location = Location::Git {
            url: self.url.clone(),
            reference: self.reference.as_deref().map_or(GitReference::Head, reference),
            recurse_submodules: self.recurse_submodules,
        };
        let read = |folder: &PathBuf| {
            mounted_secret(folder).map_err(|error| Error::GitSecretUnreadable(folder.clone(), error))
        };
        let keys = self.trusted_keys.as_ref().map(read).transpose()?.map(Option::unwrap_or_default);
        let access = Access {
            secret: self.secret_folder.as_ref().map(read).transpose()?.flatten(),
            verification: keys.map(|keys| Verification { keys, mode: GitVerification::Head }),
            ..Access::default()
        };
        let artifact = client.get(Request { location, access }).map_err(Error::CloneFailed)?;
        let branch = artifact.revision.name.as_deref().map(|name| name.trim_start_matches("refs/heads/").to_owned());
        let repository = Repository::new(artifact.tree).with_revision(artifact.revision);
        Ok(repository.with_origin(Some(self.url.clone()), branch).with_verification(self.trusted_keys.is_some()))
    }
}

fn reference(name: &str) -> GitReference {
    match name {
        _ if name.len() == 40 && name.chars().all(|c| c.is_ascii_hexdigit()) => {
            GitReference::Commit { hash: name.to_owned(), branch: None }
        }
        _ if name.starts_with("refs/") => GitReference::Name(name.to_owned()),
        _ => GitReference::Any(name.to_owned()),
    }
}

/// None if the folder is empty, as that of an optional Secret is.
fn mounted_secret(folder: &Path) -> std::io::Result<Option<SecretData>> {
    let mut data = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.path().is_file() {
            data.push((entry.file_name().to_string_lossy().into_owned(), fs::read(entry.path())?));
        }
    }
    Ok((!data.is_empty()).then(|| data.into_iter().collect()))
}
