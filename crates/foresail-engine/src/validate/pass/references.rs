//! Names that lead nowhere. Much lives outside git, so one counts only if it used to hold or a near name exists.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use foresail_flux::{DataReference, HelmRelease, Kind, Kustomization, prune};
use foresail_kube::field::text;
use foresail_kube::{ResourceId, describe};
use foresail_validate::Unknowns;
use foresail_validate::references::{Inventory, Lookup, Reference, near_name};
use foresail_yaml::{Node, json};

use super::Finding;
use super::owner::{Owner, Site, objects};
use crate::{Code, Diagnostic, Status};

pub(super) fn findings(site: &Site, base: Option<&Site>) -> Vec<Finding> {
    let inventory = Inventory::new(objects(&site.owners, site.stand_ins), &site.hidden);
    // Most names lead somewhere, and then the base is not asked.
    let earlier = LazyCell::new(|| {
        let base = base?;
        let owners: Vec<&Owner> =
            base.owners.iter().copied().filter(|owner| !is_out_of_sight(owner, base, site)).collect();
        Some(Inventory::new(objects(&owners, base.stand_ins).collect::<Vec<_>>().into_iter(), &base.hidden))
    });
    let was_there =
        |reference: &Reference| earlier.as_ref().is_some_and(|earlier| earlier.find(reference) == Lookup::Found);
    let left_behind =
        LazyCell::new(|| base.map(|base| Inventory::new(left_behind(base, site).into_iter(), &base.hidden)));
    let mut findings = unmatched_patches(site, base);
    for owner in &site.owners {
        let of_objects = owner.objects().flat_map(|(object, namespace)| {
            Reference::all_in(object, namespace).into_iter().map(move |reference| (object, reference))
        });
        // The walk has told of an input that git lacks, so only one that the change takes away is news.
        let is_taken_away =
            |(_, reference): &(&Node, Reference)| inventory.find(reference) != Lookup::Found && was_there(reference);
        let inputs = owner.objects().flat_map(|(object, namespace)| required_inputs(object, namespace));
        for (object, reference) in of_objects.chain(health_checks(owner)).chain(inputs.filter(is_taken_away)) {
            let (missing, near, place) = match inventory.find(&reference) {
                Lookup::Found | Lookup::Undecided => continue,
                Lookup::NoTarget(near) => (reference.describe_target(), near, reference.name),
                Lookup::NoPart(near) => (reference.describe_part(), near, reference.part.unwrap_or(reference.name)),
            };
            if left_behind.as_ref().is_some_and(|left| left.find(&reference) == Lookup::Found) {
                continue;
            }
            let held = was_there(&reference);
            if !held && near.is_none() {
                continue;
            }
            let why = if held { "this change takes away" } else { "is not in git" };
            let message = format!("{} refers to {missing}, which {why}", describe(object));
            let diagnostic = Diagnostic::warning(Code::ReferenceMissing, message).at(place).at(object);
            findings.push(Finding::new(
                &owner.key,
                object,
                diagnostic.suggesting_or(near, "change the reference too, or keep what it names"),
            ));
        }
    }
    findings
}

/// The objects that leave git, and that their owners don't delete.
fn left_behind<'a>(base: &Site<'a>, head: &Site) -> Vec<(&'a Node, &'a str)> {
    let in_head: HashSet<ResourceId> = objects(&head.owners, &[]).map(|(object, _)| ResourceId::of(object)).collect();
    let kept = |owner: &&'a Owner<'a>| {
        let prunes = prune::prunes(head.graph.object(&owner.key).unwrap_or(owner.object));
        let kind = owner.key.kind;
        owner.objects().filter(move |(object, _)| !prunes || prune::keep_mark(kind, *object).is_some())
    };
    base.owners.iter().flat_map(kept).filter(|(object, _)| !in_head.contains(&ResourceId::of(object))).collect()
}

/// Whether an owner of the base can't be rendered in the head, so that what it had is not gone but unseen.
fn is_out_of_sight(owner: &Owner, base: &Site, head: &Site) -> bool {
    base.graph.lineage(&owner.key).any(|key| match key.kind {
        Kind::HelmRelease => head.graph.object(key).is_some() && head.owners.iter().all(|other| other.key != *key),
        _ => head
            .graph
            .kustomizations
            .get(key)
            .and_then(|entry| entry.built.as_ref())
            .is_some_and(|built| built.status != Status::Rendered),
    })
}

/// The ConfigMaps and Secrets without which Flux won't reconcile `object`.
fn required_inputs<'a>(object: &'a Node, default_namespace: &str) -> Vec<(&'a Node, Reference<'a>)> {
    let inputs: Vec<DataReference> = match Kind::of(object) {
        Some(Kind::HelmRelease) => HelmRelease(object).values_from().collect(),
        Some(Kind::Kustomization) => Kustomization(object).post_build().substitute_from().collect(),
        _ => return Vec::new(),
    };
    let namespace = text(&object["metadata"]["namespace"]).unwrap_or(default_namespace);
    let reference = |input: DataReference<'a>| Reference::to("v1", input.kind().as_str(), namespace, input.name_node());
    inputs.into_iter().filter(|input| !input.is_optional()).filter_map(reference).map(|found| (object, found)).collect()
}

fn health_checks<'a>(owner: &Owner<'a>) -> impl Iterator<Item = (&'a Node, Reference<'a>)> {
    let object = owner.object;
    let checks = (owner.key.kind == Kind::Kustomization).then_some(Kustomization(object)).filter(|view| !view.wait());
    let checks = checks.into_iter().flat_map(Kustomization::health_checks);
    checks.filter_map(move |check| {
        Some((object, Reference::to(check.api_version, check.kind, check.namespace, &check.node["name"])?))
    })
}

/// The targets of an owner's patches that select nothing.
fn unmatched_targets(site: &Site, owner: &Owner) -> Vec<Node> {
    if owner.release.is_none() {
        return site
            .graph
            .kustomizations
            .get(&owner.key)
            .map(|entry| entry.unmatched_targets.clone())
            .unwrap_or_default();
    }
    // A patch that deletes or renames its target leaves nothing to select.
    let removes = |patch: &Node| {
        text(&patch["patch"])
            .is_none_or(|text| text.contains("$patch") || text.contains("/metadata/name") || text.contains("/kind"))
    };
    let selects_none = |target: &Node| {
        owner.objects().all(|(object, _)| matches!(foresail_kustomize::selects(target, object), Ok(false)))
    };
    let patches = HelmRelease(owner.object).post_renderers().flat_map(|renderer| renderer.patches());
    let is_plain = |patch: &Node| patch["options"].is_null() && !patch["target"].is_null() && !removes(patch);
    patches.filter(is_plain).map(|patch| patch["target"].clone()).filter(selects_none).collect()
}

fn unmatched_patches(site: &Site, base: Option<&Site>) -> Vec<Finding> {
    let all: Vec<(&Owner, Node)> = site
        .owners
        .iter()
        .flat_map(|owner| unmatched_targets(site, owner).into_iter().map(move |target| (*owner, target)))
        .collect();
    let mut uses = HashMap::new();
    all.iter().for_each(|(_, target)| *uses.entry(&target.origin).or_insert(0) += 1);
    let mut findings = Vec::new();
    for (owner, target) in all.iter().filter(|(_, target)| target.entries().all(|(_, value)| !site.hidden.hide(value)))
    {
        // A component's patch is meant for those of its users that have such an object.
        let is_new = |base: &Site| {
            let before = base.owners.iter().find(|before| before.key == owner.key);
            uses[&target.origin] == 1 && before.is_some_and(|before| !unmatched_targets(base, before).contains(target))
        };
        let near = near_target(owner, target);
        if near.is_none() && !base.is_some_and(is_new) {
            continue;
        }
        let message = format!(
            "a patch has no effect, since nothing matches its target `{}`",
            json::to_string_raw(&target.redacted())
        );
        let diagnostic = Diagnostic::warning(Code::ReferenceMissing, message).at(target);
        findings.push(Finding::new(
            &owner.key,
            owner.object,
            diagnostic.suggesting_or(near, "correct its target, or remove it"),
        ));
    }
    findings
}

/// An object of the target's kind with a near name, or a workload of another kind with that very name.
fn near_target(owner: &Owner, target: &Node) -> Option<String> {
    let is_workload = |kind: &Node| matches!(kind.as_str(), Some("Deployment" | "StatefulSet" | "DaemonSet"));
    let shown = || owner.objects().map(|(object, _)| object).filter(|object| !object["metadata"]["name"].has_secrets());
    let names = shown()
        .filter(|object| object["kind"] == target["kind"])
        .filter_map(|object| object["metadata"]["name"].as_str());
    let is_namesake = |object: &&Node| {
        object["metadata"]["name"] == target["name"]
            && object["kind"] != target["kind"]
            && is_workload(&object["kind"])
            && is_workload(&target["kind"])
    };
    let other_kind = || shown().find(is_namesake).map(|object| format!("kind: {}", object["kind"].maskable()));
    near_name(
        &target["name"],
        names.filter(|name| {
            Some(*name) != target["name"].as_str() && foresail_kube::names::without_hash(name).is_none()
        }),
    )
    .or_else(other_kind)
}
