//! What a caller chooses.

use std::time::Duration;

use foresail_engine::Shard;

use crate::api::Api;

/// The choices of one run.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The installation's name. Runs of one installation take turns, and prune only what it made.
    pub name: String,
    /// Where the Lease, the ledger and the inventories are kept; by default, the namespace of the context or of the pod.
    pub namespace: Option<String>,
    /// Works out what would change, and writes nothing.
    pub dry_run: bool,
    /// Also applies the Kustomizations' own resources.
    pub all: bool,
    /// Deletes what this installation made and git no longer has.
    pub prune: bool,
    /// The greatest share of what it made, in percent, that one run may prune. One thing may always go. What was
    /// made after they left git doesn't count.
    pub prune_limit: u8,
    /// Deletes holders of data, such as claims and namespaces, that no annotation allows to go.
    pub allow_data_loss: bool,
    /// Takes over objects that belong to another release, and whatever another installation made.
    pub take_ownership: bool,
    /// Tries again those releases whose retries are used up.
    pub retry: bool,
    /// Gives the one release that is named a new revision, even if nothing has changed.
    pub force: bool,
    /// Fails what refers to a source or a dependency in another namespace.
    pub no_cross_namespace_refs: bool,
    /// The account to impersonate for what names none, in that object's namespace.
    pub default_service_account: Option<String>,
    /// How many releases are applied at once.
    pub concurrency: usize,
    /// This process's share of the releases. The first also applies Kustomizations and prunes.
    pub shard: Option<Shard>,
    /// How long a Lease outlives a run that has crashed.
    pub lease_duration: Duration,
    /// How long to wait for another run to end.
    pub lease_wait: Duration,
    /// Private age keys for SOPS files, as in a key file, beside those that a Kustomization names.
    pub age_keys: crate::sops::AgeKeys,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            name: "foresail".into(),
            namespace: None,
            dry_run: false,
            all: false,
            prune: false,
            prune_limit: 50,
            allow_data_loss: false,
            take_ownership: false,
            retry: false,
            force: false,
            no_cross_namespace_refs: false,
            default_service_account: None,
            concurrency: 16,
            shard: None,
            lease_duration: Duration::from_secs(15),
            lease_wait: Duration::from_secs(300),
            age_keys: Default::default(),
        }
    }
}

impl Settings {
    /// Whether this process applies the Kustomizations, and prunes.
    pub(crate) fn leads(&self) -> bool {
        self.shard.is_none_or(Shard::is_first)
    }

    pub(crate) fn namespace<'a>(&'a self, api: &'a Api) -> &'a str {
        self.namespace.as_deref().unwrap_or(api.namespace())
    }
}
