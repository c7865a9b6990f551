//! A revision's objects, ready to be applied.

use foresail_engine::live::Package;
use serde_json::Value;

use super::hooks::Hooks;
use super::ownership::Owner;
use super::record::{Record, documents};
use crate::api::Api;
use crate::error::Result;
use crate::json::{items, text};
use crate::objects::Object;

pub(super) struct Manifest {
    pub owner: Owner,
    /// In the order of installation, and marked as the release's.
    pub objects: Vec<Object>,
    pub hooks: Hooks,
}

impl Manifest {
    pub(super) fn rendered(api: &Api, owner: Owner, package: &Package) -> Result<Self> {
        let lists = package.manifests.iter().map(|made| Object::all_in(api, &made.object, &owner.namespace, false));
        let lists = lists.collect::<Result<_>>()?;
        let documents = package.hooks.iter().map(|hook| Ok(vec![hook.object.clone()])).collect();
        let hooks = Hooks { documents, namespace: owner.namespace.clone(), is_opaque: false };
        Ok(Self::new(owner, lists, hooks))
    }

    /// `owner` is the release as git or the ledger names it. What the record calls itself is passed over.
    pub(super) fn stored(api: &Api, owner: Owner, record: &Record) -> Result<Self> {
        record.secret_names().for_each(|name| api.secret_names().add(name));
        let read = |holder: &Value| documents(text(&holder["manifest"]));
        let is_opaque = record.revision.may_hold_secrets();
        let objects_of = |document| Object::named_or_not(api, &document, &owner.namespace, is_opaque);
        let lists = read(&record.content)?.into_iter().map(objects_of).collect::<Result<_>>()?;
        let documents = items(&record.content["hooks"]).iter().map(read).collect();
        let hooks = Hooks { documents, namespace: owner.namespace.clone(), is_opaque };
        Ok(Self::new(owner, lists, hooks))
    }

    /// What Helm has created with `generateName` can't be found again.
    fn new(owner: Owner, lists: Vec<Vec<Object>>, hooks: Hooks) -> Self {
        let mut objects: Vec<Object> = lists.into_iter().flatten().filter(Object::is_named).collect();
        objects.iter_mut().for_each(|object| owner.mark(object));
        Self { owner, objects, hooks }
    }
}
