//! What a change is to blame for: the findings of the head that the base lacks.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use foresail_flux::ObjectKey;
use foresail_kube::apis::Definition;
use foresail_kube::{ObjectId, ResourceId};
use foresail_validate::Cluster;
use foresail_validate::references::takes_a_name_away;
use foresail_yaml::{Node, Text};

use super::owner::{Owner, Site, State};
use super::{Essence, Finding, Recreation, order, references, server};
use crate::{ClusterGraph, Code, Diagnostic, Release, Severity};

/// One state of a cluster, with those of its releases that have been rendered.
pub(crate) struct Side<'a> {
    pub graph: &'a ClusterGraph,
    pub releases: Vec<&'a Release>,
}

impl<'a> Side<'a> {
    fn into_state(self) -> State<'a> {
        State::new(self.graph, self.releases.into_iter())
    }
}

#[derive(Default)]
pub(crate) struct Judgement {
    /// What the base has alike is only information.
    pub diagnostics: Vec<Diagnostic>,
    /// The errors of the base's objects that the change mends or removes.
    pub fixed: Vec<Diagnostic>,
    pub recreated: BTreeMap<ResourceId, Recreation>,
    /// What else could bear on it. If a release that the sides lack has any of that, judge again with it.
    pub interest: Interest,
}

/// Which objects a judgement is about, told by their names alone.
#[derive(Default)]
pub(crate) struct Interest {
    /// Whether any object is new or changed, so that admission policies bear on it.
    pub has_requests: bool,
    is_in_all: bool,
    /// Their objects and their CRDs.
    groups: BTreeSet<Text>,
    /// The groups whose CRDs alone count.
    definitions: BTreeSet<Text>,
    /// All that is in them, and the routes that may lead there.
    namespaces: BTreeSet<Text>,
    is_in_admission: bool,
}

impl Interest {
    pub(crate) fn is_empty(&self) -> bool {
        !self.is_in_all
            && !self.is_in_admission
            && self.groups.is_empty()
            && self.definitions.is_empty()
            && self.namespaces.is_empty()
    }

    pub(crate) fn is_in(&self, id: &ResourceId) -> bool {
        let defined = id.name.split_once('.').map(|(_, group)| group).filter(|_| id.is_definition());
        self.is_in_all
            || self.groups.contains(&id.group)
            || defined.is_some_and(|group| self.groups.contains(group) || self.definitions.contains(group))
            || self.namespaces.contains(if id.is("", "Namespace") { &id.name } else { &id.namespace })
            || (!self.namespaces.is_empty() && id.kind.ends_with("Route"))
            || (self.is_in_admission && (id.kind.starts_with("Mutating") || id.group == "kyverno.io"))
    }

    /// For an object that has changed, and by which the server judges others.
    fn add_bearing(&mut self, object: &Node) {
        let id = ResourceId::of(object);
        match (Definition::of(object), id.built_in_kind()) {
            (Some(definition), _) => drop(self.groups.insert(definition.group.into())),
            (None, "Namespace") => drop(self.namespaces.insert(id.name.clone())),
            (None, "LimitRange") => drop(self.namespaces.insert(id.namespace.clone())),
            _ => self.is_in_all = true,
        }
    }
}

/// The objects that differ between two states.
#[derive(Default)]
struct Changes<'a> {
    /// Those of the head that are new or are sent otherwise.
    sent: HashSet<ResourceId>,
    /// Each object of the base that is gone or changed, with what it has become.
    replaced: Vec<(&'a Node, Option<&'a Node>)>,
    added: Vec<&'a Node>,
    /// The owners whose objects differ.
    edited_owners: HashSet<ObjectKey>,
    has_other_owners: bool,
}

impl<'a> Changes<'a> {
    fn between(base: Option<&State<'a>>, head: &State<'a>, wanted: &dyn Fn(&ObjectId) -> bool) -> Self {
        let mut before: HashMap<&ObjectKey, &Owner> = base
            .iter()
            .flat_map(|base| &base.owners)
            .filter(|owner| wanted(&owner.key.id))
            .map(|owner| (&owner.key, owner))
            .collect();
        let mut changes = Self::default();
        let by_id = |owner: &Owner<'a>| -> HashMap<ResourceId, &'a Node> {
            owner.objects().map(|(object, _)| (ResourceId::of(object), object)).collect()
        };
        for owner in head.owners.iter().filter(|owner| wanted(&owner.key.id)) {
            let earlier = before.remove(&owner.key);
            changes.has_other_owners |= earlier.is_none_or(|earlier| {
                earlier.object != owner.object
                    || earlier.release.map(|release| &release.chart) != owner.release.map(|release| &release.chart)
                    || unmatched(base, owner) != unmatched(Some(head), owner)
            });
            let is_sent_alike = earlier.is_some_and(|earlier| {
                (earlier.method, earlier.default_namespace) == (owner.method, owner.default_namespace)
            });
            if is_sent_alike && earlier.is_some_and(|earlier| earlier.resources == owner.resources) {
                continue;
            }
            changes.edited_owners.insert(owner.key.clone());
            let mut old = earlier.map(by_id).unwrap_or_default();
            for (id, object) in by_id(owner) {
                match old.remove(&id) {
                    Some(was) if was == object && is_sent_alike => continue,
                    Some(was) => changes.replaced.push((was, Some(object))),
                    None => changes.added.push(object),
                }
                changes.sent.insert(id);
            }
            changes.replaced.extend(old.into_values().map(|was| (was, None)));
        }
        changes.replaced.extend(before.into_values().flat_map(Owner::objects).map(|(was, _)| (was, None)));
        changes
    }

    fn is_empty(&self) -> bool {
        self.added.is_empty() && self.replaced.is_empty() && !self.has_other_owners
    }

    /// Those by which objects that stay as they are may get another answer.
    fn bearing_on_others(&self, server: &Cluster) -> Vec<&'a Node> {
        // A new version of a chart changes the labels of all its objects, and only a Namespace's matter.
        let content = |object: &Node| {
            let mut content = object.clone();
            content.make_map().retain(|key, _| key != "metadata" || object["kind"].as_str() == Some("Namespace"));
            content
        };
        let bears = |object: &Node| Cluster::is_bearing(object) || server.is_parameter(object);
        let replaced =
            self.replaced.iter().filter(|(was, now)| bears(was) && now.is_none_or(|now| content(was) != content(now)));
        replaced.map(|(was, _)| *was).chain(self.added.iter().copied().filter(|object| bears(object))).collect()
    }

    /// The namespaces that lose an object, a key or a port that others may name.
    fn namespaces_that_lose_a_name(&self) -> BTreeSet<Text> {
        let losing = self.replaced.iter().filter(|(was, now)| takes_a_name_away(was, *now));
        losing.map(|(was, _)| ResourceId::of(was).namespace).collect()
    }
}

fn unmatched<'a>(state: Option<&State<'a>>, owner: &Owner) -> Option<&'a [Node]> {
    Some(&state?.graph.kustomizations.get(&owner.key)?.unmatched_targets)
}

/// Validates what differs in the `wanted` owners, and whatever those differences can bear on.
pub(crate) fn judge_change(base: Option<Side>, head: Side, wanted: &dyn Fn(&ObjectId) -> bool) -> Judgement {
    let pool = &head.graph.inputs.engine.pool;
    let (base, head) = pool.join(|| base.map(Side::into_state), || head.into_state());
    let changes = Changes::between(base.as_ref(), &head, wanted);
    let is_other_server = base.as_ref().is_some_and(|base| !is_same_server(base.graph, head.graph));
    if changes.is_empty() && !is_other_server {
        return Judgement::default();
    }
    let losing = changes.namespaces_that_lose_a_name();
    let mut interest = Interest {
        has_requests: !changes.sent.is_empty(),
        is_in_all: is_other_server,
        namespaces: losing.clone(),
        ..Interest::default()
    };
    let mut diagnostics = Vec::new();
    let mut fixed = Vec::new();
    let mut recreated = BTreeMap::new();
    let (base_sites, sites) = pool.join(|| base.as_ref().map(State::sites).unwrap_or_default(), || head.sites());
    for site in sites {
        let base_site = base_sites.iter().find(|base| base.destination == site.destination);
        let bearing = changes.bearing_on_others(&site.server);
        bearing.iter().for_each(|object| interest.add_bearing(object));
        let reaches_all = is_other_server || !bearing.is_empty();
        let is_chosen = |object: &Node| reaches_all || changes.sent.contains(&ResourceId::of(object));
        let mut of_names = Vec::new();
        let judged = pool.in_place_scope(|scope| {
            scope.spawn(|_| of_names = references::findings(&site, base_site));
            server::judge(&site, base_site, |owner| reaches_all || wanted(&owner.key.id), is_chosen)
        });
        interest.definitions.extend(judged.groups_without_schema);
        recreated.extend(judged.recreated);
        fixed.extend(base_site.into_iter().flat_map(|base| mended(base, &changes, &judged.findings)));
        let mut findings = judged.findings;
        findings.extend(order::findings(&site).into_iter().chain(of_names));
        findings.retain(|finding| reaches_all || !losing.is_empty() || wanted(&finding.owner.id));
        let old = base_site.filter(|_| !findings.is_empty()).map(|base| found_in(base, &findings)).unwrap_or_default();
        for Finding { owner, object, mut diagnostic, essence } in findings {
            let is_old = old.contains(&(object.clone(), essence));
            if is_old && (diagnostic.severity != Severity::Error || !changes.sent.contains(&object)) {
                continue;
            }
            if is_old {
                diagnostic.is_old = true;
                diagnostic.severity = Severity::Info;
                diagnostic.message = format!("as in the base, {}", diagnostic.message);
            } else if diagnostic.severity != Severity::Info {
                // Another release may have what is missed, a second CRD, or a webhook that mends it.
                interest.is_in_admission = true;
                interest
                    .namespaces
                    .extend(Some(object.namespace).filter(|_| diagnostic.code == Code::ReferenceMissing));
                interest.definitions.insert(object.group);
            }
            diagnostics.push(site.graph.add_context(diagnostic, &owner));
        }
    }
    Judgement { diagnostics, fixed, recreated, interest }
}

/// The refusals of the base's objects that are replaced, where the head is seen to have nothing to say of them.
fn mended(base: &Site, changes: &Changes, findings: &[Finding]) -> Vec<Diagnostic> {
    let faulted: HashSet<&ResourceId> = findings.iter().map(|finding| &finding.object).collect();
    let replaced = changes.replaced.iter().filter(|(_, now)| now.is_some()).map(|(was, _)| ResourceId::of(was));
    let replaced: HashSet<ResourceId> = replaced.filter(|id| !faulted.contains(id)).collect();
    if replaced.is_empty() {
        return Vec::new();
    }
    let has_other_objects = |owner: &Owner| changes.edited_owners.contains(&owner.key);
    let judged = server::judge(base, None, has_other_objects, |object| replaced.contains(&ResourceId::of(object)));
    let errors = judged.findings.into_iter().filter(|finding| finding.diagnostic.severity == Severity::Error);
    let errors = errors.filter(|finding| replaced.contains(&finding.object));
    errors.map(|finding| base.graph.add_context(finding.diagnostic, &finding.owner)).collect()
}

fn is_same_server(base: &ClusterGraph, head: &ClusterGraph) -> bool {
    let [before, after] = [base, head].map(|graph| &graph.inputs.settings);
    before.kube_version == after.kube_version
        && before.stand_ins == after.stand_ins
        && base.flux_version == head.flux_version
        && base.controllers == head.controllers
}

/// What the base has to say about the objects of these findings, whoever applied them there.
fn found_in(base: &Site, findings: &[Finding]) -> HashSet<(ResourceId, Essence)> {
    let ids: HashSet<&ResourceId> = findings.iter().map(|finding| &finding.object).collect();
    let judged = server::judge(base, None, |_| true, |object| ids.contains(&ResourceId::of(object)));
    let all = judged.findings.into_iter().chain(order::findings(base)).chain(references::findings(base, None));
    all.flat_map(|Finding { object, essence, .. }| essence.with_doubted().map(move |form| (object.clone(), form)))
        .collect()
}
