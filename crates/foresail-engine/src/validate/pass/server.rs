//! The API server's answers, as diagnostics.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use foresail_flux::{Kind, Kustomization, Mark, v1};
use foresail_helm::HookEvent;
use foresail_kube::field::text;
use foresail_kube::{ResourceId, api_group, describe};
use foresail_validate::{Answer, Cause, Fault, Hint, Method, Outcome, Request, Unknowns};
use foresail_yaml::{Node, Segment, Text};

use super::owner::{Owner, Site};
use super::{Finding, Recreation, record, trace};
use crate::unknown::Placeholders;
use crate::{Code, Diagnostic, Release, Role, Severity};

#[derive(Default)]
pub(super) struct Judged {
    pub findings: Vec<Finding>,
    pub checked: usize,
    pub without_schema: BTreeMap<String, usize>,
    pub groups_without_schema: BTreeSet<Text>,
    pub recreated: BTreeMap<ResourceId, Recreation>,
}

/// Asks about the chosen objects of the chosen owners. One that the `base` has is sent as an update of that.
pub(super) fn judge(
    site: &Site,
    base: Option<&Site>,
    is_wanted: impl Fn(&Owner) -> bool,
    is_chosen: impl Fn(&Node) -> bool + Sync,
) -> Judged {
    let owners: Vec<&Owner> = site.owners.iter().copied().filter(|owner| is_wanted(owner)).collect();
    let chosen =
        owners.iter().flat_map(|owner| &owner.resources).filter(|(object, _)| base.is_some() && is_chosen(object));
    let names: HashSet<Option<&str>> = chosen.map(|(object, _)| object["metadata"]["name"].as_str()).collect();
    let earlier = base.iter().flat_map(|base| &base.owners).flat_map(|owner| {
        let lasting = owner
            .resources
            .iter()
            .filter(|(object, role)| *role != Role::Hook && names.contains(&object["metadata"]["name"].as_str()));
        lasting.map(move |&(object, role)| (ResourceId::stored(object), (object, *owner, role)))
    });
    let earlier: HashMap<ResourceId, _> = earlier.collect();
    let results = site.graph.inputs.engine.run_all(&owners, |owner| {
        let mut judged = Judged::default();
        for (object, role) in owner.resources.iter().filter(|(object, _)| is_chosen(object)) {
            let is_reinstalled = |was_of: &Owner| {
                was_of.key == owner.key
                    && was_of.release.zip(owner.release).is_some_and(|(old, new)| new.renames(old).is_some())
            };
            let old = earlier
                .get(&ResourceId::stored(object))
                .filter(|(_, was_of, _)| *role != Role::Hook && !is_reinstalled(was_of));
            let old = old.map(|&(object, owner, role)| as_sent(object, owner, role));
            judged.add(site, owner, object, *role, old.as_ref(), base.is_some() && !owner.sends(object));
        }
        let too_large = owner.release.and_then(|release| record::fault(&site.graph.inputs.engine.cache, release));
        judged.findings.extend(too_large.map(|fault| Finding::new(&owner.key, owner.object, fault)));
        Ok(judged)
    });
    let mut all = Judged::default();
    for (owner, result) in owners.iter().zip(results) {
        let judged = result.unwrap_or_else(|stop| Judged {
            findings: vec![Finding::new(&owner.key, owner.object, stop.into_diagnostic())],
            ..Judged::default()
        });
        all.findings.extend(judged.findings);
        all.groups_without_schema.extend(judged.groups_without_schema);
        all.recreated.extend(judged.recreated);
        all.checked += judged.checked;
        judged
            .without_schema
            .into_iter()
            .for_each(|(kind, count)| *all.without_schema.entry(kind).or_default() += count);
    }
    all
}

impl Judged {
    fn add(&mut self, site: &Site, owner: &Owner, object: &Node, role: Role, old: Option<&Node>, is_held: bool) {
        let request = Request {
            object: &as_sent(object, owner, role),
            default_namespace: owner.default_namespace,
            // helm-controller reads `crds/` into Go types.
            method: if role == Role::Crd { Method::Create } else { owner.method },
            is_partial: owner.release.is_none() && Mark::SsaMerge.is_on(object),
            unknowns: &site.hidden,
        };
        let is_forced = owner.key.kind == Kind::Kustomization && Kustomization(owner.object).forces(object);
        let forced_over = old.filter(|old| is_forced && *old != request.object);
        // What the server refuses as an update is then sent as a new object.
        let old = old.filter(|_| !is_forced);
        let answer = ask(site, &request, old);
        if let Some(old) = forced_over.filter(|_| !is_held && Mark::freezing(object).is_none()) {
            let refusal = site.server.update(old, &request).faults.into_iter().find(Fault::is_of_content);
            let recreation =
                refusal.map(|fault| Recreation { reason: fault.message, comes_back: !answer.is_refusal() });
            self.recreated.extend(recreation.map(|recreation| (ResourceId::stored(object), recreation)));
        }
        let Answer { had_schema, mut faults, .. } = answer;
        if had_schema {
            self.checked += 1;
        } else if v1::Release::of(object).is_none() {
            self.groups_without_schema.insert(api_group(object).into());
            let group = object["apiVersion"].maskable().part(foresail_kube::group_of);
            let kind = format!("{}.{group}", object["kind"].maskable().hidden_if(object.mask().is_some()));
            *self.without_schema.entry(kind.trim_end_matches('.').to_owned()).or_default() += 1;
        }
        if faults.is_empty() || is_faulted_by_walk(site, owner, object) {
            return;
        }
        if super::super::resource(object, &Placeholders::default()).next().is_some() {
            let is_told = |fault: &Fault| {
                fault.cause == Cause::NotServed || fault.path.segments().contains(&Segment::from("metadata"))
            };
            faults.retain(|fault| !is_told(fault) || fault.cause == Cause::NoNamespace);
        }
        faults.retain(|fault| role != Role::Crd || fault.outcome != Outcome::Dropped);
        let as_a_part =
            may_be_a_part(site, owner, object).then(|| ask(site, &Request { is_partial: true, ..request }, old));
        let is_put_off = is_held || (role == Role::Hook && !runs_on_rollout(object));
        for mut fault in faults {
            if is_put_off || as_a_part.as_ref().is_some_and(|answer| !answer.faults.contains(&fault)) {
                fault.doubt();
            }
            let found = diagnostic(&fault, object, owner, &site.hidden);
            self.findings.push(Finding::of_fault(&owner.key, object, &fault, found));
        }
    }
}

fn ask(site: &Site, request: &Request, old: Option<&Node>) -> Answer {
    let Some(old) = old else { return site.server.create(request) };
    let mut answer = site.server.update(old, request);
    if old == request.object {
        // The server lets an object that is there break a new rule, until it must be made again.
        let mut when_new = site.server.create(request).faults;
        when_new.retain(|fault| !answer.faults.contains(fault));
        when_new.iter_mut().for_each(Fault::doubt);
        answer.faults.extend(when_new);
    }
    answer
}

/// A hook for a deletion or a rollback keeps no release from becoming ready.
fn runs_on_rollout(hook: &Node) -> bool {
    HookEvent::all_of(hook).into_iter().flatten().any(|event| event.is_of_install() || event.is_of_upgrade())
}

fn as_sent(object: &Node, owner: &Owner, role: Role) -> Node {
    owner.release.map_or_else(|| object.clone(), |release| release.as_marked(object, role))
}

/// The walk has reported a Flux object that it can't read.
fn is_faulted_by_walk(site: &Site, owner: &Owner, object: &Node) -> bool {
    let is_walked = Kind::of(object).is_some_and(|kind| kind.is_flux() && (owner.release.is_none() || kind.is_owner()));
    let mut notes = Vec::new();
    is_walked
        && (super::super::flux_object(site.graph.scope(), object, &mut notes).is_err()
            || notes.iter().any(|note| note.code.fails_check()))
}

/// Whether it may only add to an object that something else has made, although it isn't marked as a part.
fn may_be_a_part(site: &Site, owner: &Owner, object: &Node) -> bool {
    let is_add_on = text(&object["metadata"]["namespace"]) == Some("kube-system") && !api_group(object).contains('.');
    let is_shared = || {
        let id = ResourceId::of(object);
        let mut others = site.owners.iter().filter(|other| other.key != owner.key).flat_map(|other| other.objects());
        others.any(|(other, _)| other["metadata"]["name"] == object["metadata"]["name"] && ResourceId::of(other) == id)
    };
    let is_bare = object.entries().all(|(field, _)| matches!(field.as_str(), "apiVersion" | "kind" | "metadata"));
    owner.release.is_none() && (is_add_on || is_bare || Mark::PruneDisabled.is_on(object) || is_shared())
}

fn diagnostic(fault: &Fault, object: &Node, owner: &Owner, hidden: &dyn Unknowns) -> Diagnostic {
    let name = describe(object);
    let message = &fault.message;
    let value = owner.release.and_then(|release| trace::to_values(fault, object, &release.values));
    let rests_on_unknowns =
        owner.release.is_some_and(|release| may_rest_on_unknowns(fault, object, release, value, hidden));
    let info = |message| Diagnostic::new(Severity::Info, Code::NotJudged, message);
    let mut diagnostic = match fault.outcome {
        Outcome::Undecided => info(format!("{name} is not wholly checked: {message}")),
        _ if rests_on_unknowns => {
            info(format!("{name} is rendered without values that only the cluster has, and as it is here, {message}"))
        }
        Outcome::Refused => Diagnostic::error(Code::Refused, format!("the API server would refuse {name}: {message}")),
        Outcome::MayBeRefused => {
            Diagnostic::warning(Code::Refused, format!("the API server may refuse {name}: {message}"))
        }
        Outcome::PodsRefused => Diagnostic::warning(
            Code::PodsRefused,
            format!("{name} is accepted, but its pods would be refused: {message}"),
        ),
        Outcome::Dropped => Diagnostic::warning(
            Code::DroppedField,
            format!("a field of {name} is dropped, and has no effect: {message}"),
        ),
    };
    diagnostic = match (&fault.hint, fault.cause) {
        (Some(Hint::Meant(word)), _) => diagnostic.suggesting(Some(word)),
        (Some(Hint::Advice(advice)), _) => diagnostic.with_hint(advice),
        (None, Cause::NoNamespace) => {
            diagnostic.with_hint("set `metadata.namespace`, a kustomization's `namespace`, or `targetNamespace`")
        }
        (None, _) => diagnostic,
    };
    let is_near_secrets =
        owner.object.has_secrets() || owner.release.is_some_and(|release| release.values.has_secrets());
    let places = value.into_iter().chain(fault.places(object));
    places.fold(diagnostic, Diagnostic::at).sensitive(is_near_secrets)
}

/// A template can turn a placeholder or an empty `lookup` into anything, and a missing file can set any value. So such a release's fault is
/// certain only where it is plainly not made from them. `value` is what it was traced to.
fn may_rest_on_unknowns(
    fault: &Fault,
    object: &Node,
    release: &Release,
    value: Option<&Node>,
    hidden: &dyn Unknowns,
) -> bool {
    let has_looked_up = release.diagnostics.iter().any(|note| note.code == Code::Lookup);
    if release.placeholders.is_empty() && !release.lacks_values && !has_looked_up {
        return false;
    }
    let Some(node) = object.at(&fault.path) else { return true };
    let inline = foresail_flux::HelmRelease(&release.object).values();
    let has_last_word = || value.is_some_and(|value| trace::holds(inline, value));
    let is_plain = match node.as_str() {
        Some(text) => !text.is_empty() && !hidden.hide_key(text) && value.is_some(),
        None => node.as_i64().is_some_and(|number| number != 0) || node.as_bool() == Some(true) || node.count() > 1,
    };
    match fault.cause {
        _ if release.lacks_values && !has_last_word() => true,
        Cause::UnknownField | Cause::OtherVersion | Cause::NotServed => false,
        Cause::Invalid | Cause::PodSecurity => !is_plain,
        Cause::Missing | Cause::Rule | Cause::NoNamespace | Cause::Policy => true,
    }
}
