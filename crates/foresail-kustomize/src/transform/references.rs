//! Lets references follow a resource that got a prefix, a hash or another namespace.

use std::collections::HashMap;

use foresail_yaml::{Node, Text, Value};

use crate::config::{Missing, Tables};
use crate::error::{At, ErrorKind, Result, mismatch};
use crate::gvk::Gvk;
use crate::id::Id;
use crate::resource::{History, Resource};
use crate::resources::Resources;
use crate::scalar::{text_of, with_text};

/// A resource that once had another id, or may have.
struct Moved {
    id: Id,
    history: History,
}

pub(crate) fn apply(tables: &Tables, resources: &mut Resources) -> Result<()> {
    resources.iter().try_for_each(|(_, resource)| check_subjects(resource))?;
    let with_past = resources.iter().filter(|(_, resource)| !resource.history.earlier.is_empty());
    let moved: Vec<_> =
        with_past.map(|(_, resource)| Moved { id: resource.id.clone(), history: resource.history.clone() }).collect();
    if moved.is_empty() {
        return Ok(());
    }
    let index = Index::new(&moved);
    resources.edit_all(|resource| {
        let referrer = Referrer::new(resource, &index);
        let original = resource.original_id().gvk.clone();
        for (target, specs) in &tables.references {
            for spec in specs.0.iter().filter(|spec| original.fits(&spec.gvk)) {
                let role = referrer.role.as_ref().filter(|_| spec.path.ends_with("roleRef/name"));
                let reference = Reference { referrer: &referrer, target, role, path: &spec.path };
                spec.visit_node(&mut resource.node, Missing::Skip, &mut |field| reference.update(field))?;
            }
        }
        Ok(())
    })
}

fn check_subjects(resource: &Resource) -> Result<()> {
    let subjects = if resource.id.gvk.kind == "RoleBinding" { resource.node["subjects"].items() } else { &[] };
    let accounts = subjects.iter().filter(|subject| subject["kind"].as_str() == Some("ServiceAccount"));
    match accounts.filter_map(|account| account.get("namespace")).find(|namespace| namespace.as_str().is_none()) {
        Some(namespace) => Err(mismatch("subjects/namespace", "text", namespace).at(namespace)),
        None => Ok(()),
    }
}

/// The moved resources by each earlier name and their present scope, and again with no scope.
struct Index<'a> {
    by_name: HashMap<(Text, Text), Vec<&'a Moved>>,
    /// For each namespace in which a resource began, the scopes in which such resources are now.
    destinations: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Index<'a> {
    fn new(moved: &'a [Moved]) -> Self {
        let mut index = Self { by_name: HashMap::new(), destinations: HashMap::new() };
        for resource in moved {
            index.destinations.entry(resource.history.earlier[0].scope()).or_default().push(resource.id.scope());
            let scope = if resource.id.is_cluster_scoped { CLUSTER } else { resource.id.scope() };
            for key in resource
                .history
                .earlier
                .iter()
                .flat_map(|id| [scope, ANYWHERE].map(|scope| (id.name.clone(), scope.into())))
            {
                let known = index.by_name.entry(key).or_default();
                if !known.last().is_some_and(|&last| std::ptr::eq(last, resource)) {
                    known.push(resource);
                }
            }
        }
        for scopes in index.destinations.values_mut() {
            scopes.sort_unstable();
            scopes.dedup();
        }
        index
    }
}

const ANYWHERE: &str = "";
const CLUSTER: &str = "/";

struct Referrer<'a> {
    index: &'a Index<'a>,
    id: Id,
    prefixes: Vec<Text>,
    suffixes: Vec<Text>,
    /// The scopes whose resources it can name.
    reach: Vec<Text>,
    /// What its `roleRef` says the role is.
    role: Option<Gvk>,
}

impl<'a> Referrer<'a> {
    fn new(resource: &Resource, index: &'a Index) -> Self {
        let Resource { id, node, history, .. } = resource;
        let mut reach: Vec<Text> =
            if id.is_cluster_scoped { vec![ANYWHERE.into()] } else { vec![CLUSTER.into(), id.scope().into()] };
        if id.gvk.kind == "RoleBinding" {
            let accounts =
                node["subjects"].items().iter().filter(|subject| subject["kind"].as_str() == Some("ServiceAccount"));
            reach.extend(
                accounts
                    .filter_map(|account| account["namespace"].as_str())
                    .filter(|name| !name.is_empty())
                    .map(Text::from),
            );
            reach.sort();
            reach.dedup();
        }
        let role = node["roleRef"].get("apiGroup").zip(node["roleRef"].get("kind"));
        let role = role.map(|(group, kind)| Gvk { group: text_of(group), version: Text::new(), kind: text_of(kind) });
        Self {
            index,
            id: id.clone(),
            prefixes: history.prefixes.clone(),
            suffixes: history.suffixes.clone(),
            reach,
            role,
        }
    }

    fn reaches(&self, scope: &str) -> bool {
        self.id.is_cluster_scoped || self.reach.iter().any(|reached| reached == scope)
    }

    /// Whether both got the same last prefixes and suffixes. Leniently, having none agrees with any.
    fn shares_affixes(&self, other: &History, leniently: bool) -> bool {
        let agree = |a: &[Text], b: &[Text]| match (a.is_empty(), b.is_empty()) {
            (true, false) | (false, true) => leniently,
            _ => a.ends_with(b) || b.ends_with(a),
        };
        agree(&self.prefixes, &other.prefixes) && agree(&self.suffixes, &other.suffixes)
    }
}

/// A field that names a resource of the kind `target`.
struct Reference<'a> {
    referrer: &'a Referrer<'a>,
    target: &'a Gvk,
    role: Option<&'a Gvk>,
    path: &'a str,
}

impl Reference<'_> {
    fn update(&self, field: &mut Node) -> Result<()> {
        match &mut field.value {
            Value::Null => {}
            Value::List(items) => items.make_mut().iter_mut().try_for_each(|item| self.update(item))?,
            Value::Map(_) => self.update_map(field)?,
            _ => {
                if let Some(id) = self.find(&text_of(field), None, |a, b| a.name == b.name).at(field)? {
                    rename(field, &id.name);
                }
            }
        }
        Ok(())
    }

    fn update_map(&self, field: &mut Node) -> Result<()> {
        let name = field.get("name").ok_or_else(|| mismatch(self.path, "a map with a `name`", field).at(field))?;
        let namespace = field.get("namespace").map(text_of);
        let is_same = |a: &Id, b: &Id| a.name == b.name && a.namespace == b.namespace;
        if let Some(id) = self.find(&text_of(name), namespace.as_deref(), is_same).at(field)? {
            rename(field.entry("name"), &id.name);
            if !id.namespace.is_empty() {
                rename(field.entry("namespace"), &id.namespace);
            }
        }
        Ok(())
    }

    /// The resource that was called `name`. Several are as good as one if they are all `alike`.
    fn find(&self, name: &Text, namespace: Option<&str>, alike: impl Fn(&Id, &Id) -> bool) -> Result<Option<&Id>> {
        let Referrer { index, id: own, reach, .. } = self.referrer;
        // A namespace means the original one if any resource within reach began there, and else the present one.
        let began_there = namespace.and_then(|namespace| index.destinations.get(namespace));
        let means_original = began_there.is_some_and(|scopes| scopes.iter().any(|scope| self.referrer.reaches(scope)));
        let is_candidate = |Moved { id, history }: &Moved| {
            let was = |gvk: &Gvk| history.earlier.iter().any(|earlier| earlier.gvk.fits(gvk));
            let placed = if means_original { &history.earlier[0] } else { id };
            was(self.target)
                && self.role.is_none_or(was)
                && namespace.is_none_or(|namespace| placed.scope() == namespace)
                && (own.is_cluster_scoped
                    || id.is_cluster_scoped
                    || id.gvk.kind == "ServiceAccount"
                    || id.scope() == own.scope())
        };
        let named = reach.iter().filter_map(|scope| index.by_name.get(&(name.clone(), scope.clone()))).flatten();
        let mut candidates: Vec<&Moved> = named.copied().filter(|moved| is_candidate(moved)).collect();
        for leniently in [true, false] {
            if candidates.len() > 1 {
                candidates.retain(|moved| self.referrer.shares_affixes(&moved.history, leniently));
            }
        }
        let Some(first) = candidates.first().map(|moved| &moved.id) else { return Ok(None) };
        match candidates.iter().find(|other| !alike(first, &other.id)) {
            None => Ok(Some(first)),
            Some(other) => Err(ErrorKind::SeveralMatches {
                purpose: "a reference",
                resources: vec![first.to_string(), other.id.to_string()],
            }
            .into()),
        }
    }
}

fn rename(field: &mut Node, name: &Text) {
    if field.is_null() || text_of(field) != *name {
        *field = with_text(field, name.clone());
    }
}
