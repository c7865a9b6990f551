//! What git has, as plain data.

use std::collections::{BTreeMap, HashMap};

use foresail_flux::prune::{self, Fate};
use foresail_flux::{DataLossLeave, ObjectKey};
use foresail_kube::data::Holders;

use crate::api::Identity;
use crate::installation::Installation;
use crate::leave::Leave;
use crate::lineage::Link;
use crate::release::{Address, Entry, Owner, Provenance};
use crate::settings::Settings;

#[derive(Debug, Default)]
pub(crate) struct Desired {
    pub installation: Installation,
    pub holders: Holders,
    /// Every Kustomization, `ResourceSet` and HelmRelease.
    pub declared: BTreeMap<ObjectKey, Declared>,
    /// The HelmReleases that are stored at each address. More than one is a fault.
    pub addresses: BTreeMap<Address, Vec<ObjectKey>>,
    /// The HelmReleases that mark their objects alike. More than one is a fault.
    pub marks: BTreeMap<Owner, Vec<ObjectKey>>,
    /// The objects that the Kustomizations hold, and whether each asks to be kept. It is filled only under `--all`.
    pub objects: HashMap<Identity, bool>,
    /// A fault that may make something look as if it had been removed.
    pub incomplete_walk: Option<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Declared {
    /// Itself, what applies it, and so on up to the root.
    pub links: Vec<Link>,
    /// The Kustomization that stands for a plain folder is in none, and so can't be annotated.
    pub is_in_a_file: bool,
    pub share: Share,
    pub skip_reason: Option<SkipReason>,
    /// Whether it, an owner or a source of theirs is suspended, so that it deletes nothing for now.
    pub is_paused: bool,
    /// Whether the walk has seen all that it holds, so that what the walk lacks of it is really gone.
    pub are_contents_known: bool,
    pub service_account: Option<String>,
    pub release: Option<DeclaredRelease>,
}

#[derive(Debug, Default)]
pub(crate) struct DeclaredRelease {
    pub address: Address,
    pub provenance: Provenance,
    /// The digest of what it asks for, which needs no chart.
    pub request_digest: String,
}

/// Who applies something.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Share {
    #[default]
    Own,
    OtherShard,
    /// `--only` leaves it out.
    Nobody,
}

/// Why something is left alone.
#[derive(Debug, Clone)]
pub(crate) enum SkipReason {
    Suspended(String),
    /// Flux looks after it.
    Managed(String),
}

impl SkipReason {
    pub(crate) fn message(&self) -> &str {
        let (Self::Suspended(reason) | Self::Managed(reason)) = self;
        reason
    }
}

impl DeclaredRelease {
    /// What its objects name as their owner.
    pub(crate) fn mark(&self) -> Owner {
        Owner { namespace: self.provenance.target_namespace.clone(), name: self.address.name.clone() }
    }
}

impl Desired {
    pub(crate) fn has(&self, key: &ObjectKey) -> bool {
        self.declared.contains_key(key)
    }

    pub(crate) fn release(&self, key: &ObjectKey) -> Option<&DeclaredRelease> {
        self.declared.get(key)?.release.as_ref()
    }

    pub(crate) fn share(&self, key: &ObjectKey) -> Share {
        self.declared.get(key).map_or(Share::Nobody, |declared| declared.share)
    }

    pub(crate) fn skip_reason(&self, key: &ObjectKey) -> Option<&SkipReason> {
        self.declared.get(key)?.skip_reason.as_ref()
    }

    /// The nearest of `owners` that git still has: the one whose turn it is to delete.
    pub(crate) fn survivor(&self, owners: &[Link]) -> Option<ObjectKey> {
        owners.iter().filter_map(Link::key).find(|key| self.has(key))
    }

    /// `owners` are as an earlier run stored them. An owner that git still has may have changed its settings or its own
    /// owners since, so from the first such one upwards the chain is git's.
    pub(super) fn refreshed(&self, owners: &[Link]) -> Vec<Link> {
        let mut refreshed = Vec::new();
        for owner in owners {
            match owner.key().and_then(|key| self.declared.get(&key)) {
                Some(survivor) => return [refreshed, survivor.links.clone()].concat(),
                None => refreshed.push(owner.clone()),
            }
        }
        refreshed
    }

    /// Whether the walk has seen all that the nearest of `owners` in git holds. Only then is what it lacks really gone.
    pub(super) fn are_contents_known(&self, owners: &[Link]) -> bool {
        self.survivor(owners).is_some_and(|key| self.declared[&key].are_contents_known)
    }

    /// Whether Flux would delete what `owners` held and git no longer has.
    pub(super) fn deletes(&self, owners: &[Link]) -> bool {
        let as_owner = |link: &Link| prune::Owner {
            is_in_git: link.key().is_some_and(|key| self.has(&key)),
            prunes: link.prunes,
            cascades: link.cascades,
            is_marked: link.is_marked,
        };
        prune::fate(&self.refreshed(owners).iter().map(as_owner).collect::<Vec<_>>()) == Fate::Deleted
    }

    /// What the first of `owners` may delete: what any of them allows, as git has it or last had it.
    pub(crate) fn leave(&self, settings: &Settings, owners: &[Link]) -> Leave {
        let owners = self.refreshed(owners);
        let lists = owners.iter().filter_map(|owner| owner.allow_data_loss.as_deref());
        let lists = lists.chain(settings.allow_data_loss.then_some("*"));
        let is_in_a_file = |key: &ObjectKey| self.declared.get(key).is_some_and(|declared| declared.is_in_a_file);
        let annotate_at = owners.iter().filter_map(Link::key).find(is_in_a_file);
        Leave { allowed: lists.map(DataLossLeave::parse).collect(), holders: self.holders.clone(), annotate_at }
    }

    /// What may be deleted of the release of `entry`.
    pub(crate) fn leave_of(&self, settings: &Settings, entry: &Entry) -> Leave {
        let provenance = &entry.provenance;
        let own = Link {
            kind: provenance.key().kind.to_string(),
            namespace: provenance.namespace.clone(),
            name: provenance.name.clone(),
            allow_data_loss: provenance.allow_data_loss.clone(),
            ..Link::default()
        };
        self.leave(settings, &[&[own], &provenance.owners[..]].concat())
    }
}
