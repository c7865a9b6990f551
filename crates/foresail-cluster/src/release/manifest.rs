//! A revision's objects, ready to be applied.

use std::collections::HashSet;

use foresail_engine::live::{Package, Template};
use foresail_yaml::Node;
use serde_json::Value;

use super::history::History;
use super::hooks::Hooks;
use super::ownership::{Owner, is_kept};
use super::record::{Record, documents};
use super::storage::Storage;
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
        let nodes = |made: &[Template]| made.iter().map(|made| made.object.clone()).collect::<Vec<_>>();
        let hooks = nodes(&package.hooks).into_iter().map(|hook| vec![hook]).collect();
        Self::new(api, owner, nodes(&package.manifests), hooks, false)
    }

    pub(super) fn stored(api: &Api, record: &Record) -> Result<Self> {
        let owner = Owner { namespace: record.namespace().into(), name: text(&record.content["name"]).into() };
        let read = |holder: &Value| documents(text(&holder["manifest"]));
        let hooks = items(&record.content["hooks"]).iter().map(read).collect::<Result<_>>()?;
        Self::new(api, owner, read(&record.content)?, hooks, record.may_hold_secrets())
    }

    fn new(api: &Api, owner: Owner, manifest: Vec<Node>, hooks: Vec<Vec<Node>>, is_opaque: bool) -> Result<Self> {
        let objects_of = |documents: &Vec<Node>| -> Result<Vec<Object>> {
            let lists = documents.iter().map(|document| Object::all_in(api, document, &owner.namespace, is_opaque));
            Ok(lists.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
        };
        let (mut objects, hooks) = (objects_of(&manifest)?, hooks.iter().map(objects_of).collect::<Result<_>>()?);
        objects.iter_mut().for_each(|object| owner.mark(object));
        Ok(Self { owner, objects, hooks: Hooks(hooks) })
    }
}

/// What earlier revisions have put in the cluster, less `wanted`, and may be deleted: as it is there, last first.
pub(super) fn leftovers(storage: &Storage, history: &History, wanted: &[Object]) -> Result<Vec<Value>> {
    let mut seen: HashSet<_> = wanted.iter().map(|object| object.reference.identity()).collect();
    let mut leftovers = Vec::new();
    for revision in history.in_effect().collect::<Vec<_>>().into_iter().rev() {
        let Manifest { owner, objects, .. } = Manifest::stored(storage.api, &storage.read(revision.number)?)?;
        for object in objects.iter().rev() {
            if seen.insert(object.reference.identity()) && !is_kept(&object.body) {
                leftovers.extend(object.live(storage.api)?.filter(|live| owner.may_delete(live)));
            }
        }
    }
    Ok(leftovers)
}
